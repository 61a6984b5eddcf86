//! A project: its directory, its settings, and where its things are kept.

mod config;
mod endpoints;
mod vars;

use std::collections::BTreeSet;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::{env, fs, io};

use delonix_plan::{
    Code, Diagnostic, Errors, Schema, check_name, overlay, raise_limit, read_typed,
};
use delonix_sandbox::HostFiles;
use delonix_yaml::{Document, Place, Source, SourceMap};
use serde_json::{Value, json};

pub use self::config::{Config, Limits, Setting};
pub use self::vars::{Var, Vars};

use crate::discretion::{mask, masked, speaks_of_secrets};
use crate::state::{KeySource, Location, Stores, without_password};
use crate::watch::locked;

pub const CONFIG_FILE: &str = "delonix.yaml";
pub const LOCK_FILE: &str = "delonix.lock";
pub const HIDDEN_DIR: &str = ".delonix";

/// What the command line says of the project.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Options {
    #[serde(skip)]
    pub dir: PathBuf,
    pub stack: Option<String>,
    #[serde(serialize_with = "state_to_save")]
    pub state: Option<String>,
    pub env: Option<String>,
    pub kinds: Option<PathBuf>,
    pub vars: Vec<(String, String)>,
    pub var_files: Vec<PathBuf>,
    /// Do without the state's key, and compare no sensitive value.
    #[serde(skip)]
    pub no_secrets: bool,
}

impl Options {
    pub fn argument_path(&self, path: &Path) -> PathBuf {
        argument_path(&self.dir, path)
    }
}

fn state_to_save<S: serde::Serializer>(state: &Option<String>, to: S) -> Result<S::Ok, S::Error> {
    let open = |state: &String| match state.contains("://") {
        true => without_password(state),
        false => Some(state.clone()),
    };
    serde::Serialize::serialize(&state.as_ref().and_then(open), to)
}

/// Whether a text may hold the state's password.
fn names_a_database(text: &str) -> bool {
    ["postgres:", "postgresql:"].iter().any(|scheme| text.contains(scheme))
}

/// A path from the command line starts at the project, or failing that where the user stands.
fn argument_path(project: &Path, path: &Path) -> PathBuf {
    let inside = project.join(path);
    match inside.symlink_metadata().is_err() && path.exists() {
        true => std::path::absolute(path).unwrap_or(inside),
        false => inside,
    }
}

pub struct Project {
    /// Canonical.
    pub dir: PathBuf,
    pub config: Config,
    pub vars: Vars,
    pub options: Options,
    pub kinds_dir: PathBuf,
    pub cache_dir: Option<PathBuf>,
    pub data_dir: PathBuf,
    /// The documents come from others, who may use neither its files nor its sensitive variables.
    pub serves_strangers: bool,
    config_map: Option<SourceMap>,
    files_read: Mutex<BTreeSet<PathBuf>>,
}

impl Project {
    pub fn open(options: Options) -> Result<Self, Errors> {
        let dir = Path::new(".").join(&options.dir);
        let dir = fs::read_dir(&dir).and_then(|_| dir.canonicalize());
        let dir = dir.map_err(|error| unreadable(&options.dir, &error))?;
        let kept = |variable: &str, base: Option<PathBuf>| {
            let named = env::var_os(variable).filter(|path| !path.is_empty());
            named.and_then(|path| std::path::absolute(path).ok()).or(base)
        };
        let own = |base: Option<PathBuf>| base.map(|base| base.join("delonix-host"));
        let mut project = Self {
            kinds_dir: dir.join("kinds"),
            cache_dir: kept("DELONIX_CACHE", own(dirs::cache_dir())),
            data_dir: kept("DELONIX_DATA", own(dirs::data_dir())).ok_or_else(|| {
                Diagnostic::new(Code::BadConfig, "this user has no home directory")
                    .help("set DELONIX_DATA to the directory where Kinds may keep their data")
            })?,
            dir,
            config: Config::default(),
            vars: Vars::default(),
            options,
            serves_strangers: false,
            config_map: None,
            files_read: Mutex::default(),
        };
        if let Some(kinds) = &project.options.kinds {
            project.kinds_dir = project.argument_path(kinds);
            fs::read_dir(&project.kinds_dir).map_err(|error| unreadable(kinds, &error))?;
        }
        let read = project.read_config().and_then(|()| Vars::gather(&project));
        let text = || fs::read(project.dir.join(CONFIG_FILE)).unwrap_or_default();
        project.vars = read.map_err(|errors| {
            let text = String::from_utf8_lossy(&text()).into_owned();
            match speaks_of_secrets(&text) || names_a_database(&text) {
                true => errors.into_iter().map(mask).collect(),
                false => errors,
            }
        })?;
        Ok(project)
    }

    fn read_config(&mut self) -> Result<(), Errors> {
        let path = self.dir.join(CONFIG_FILE);
        if path.symlink_metadata().is_err() && path.with_extension("yml").exists() {
            let message = format!("delonix.yml is not read: the file's name is {CONFIG_FILE}");
            return Err(Diagnostic::new(Code::BadConfig, message).help("rename it").into());
        }
        let document = match path.symlink_metadata() {
            Ok(_) => self.read_single(&path)?,
            Err(_) => None,
        };
        let (mut value, map) = match document {
            Some(Document { value, map }) => (value, Some(map)),
            None if self.options.env.is_none() => return Ok(()),
            None => (json!({}), None),
        };
        self.config_map = map;
        let schema = Schema::new(schemars::schema_for!(Config).to_value())
            .map_err(|problem| Diagnostic::new(Code::BadConfig, problem))?;
        let read = |value| {
            read_typed::<Config>(&schema, value).map_err(|findings| {
                let map = self.config_map.as_ref();
                findings.into_iter().filter_map(|it| Some(it.locate(map?))).collect::<Errors>()
            })
        };
        let mut config = read(value.clone())?;
        if let Some(name) = &self.options.env {
            let Some(own) = config.environments.get(name) else {
                let message = format!("{CONFIG_FILE} has no environment `{name}`");
                let known = config.environments.keys().map(String::as_str);
                return Err(Diagnostic::new(Code::BadConfig, message).suggest(name, known).into());
            };
            let stack = own.stack.clone().or(config.stack.map(|base| format!("{base}-{name}")));
            let top = value["environments"][name].take();
            if let (Value::Object(base), Value::Object(top)) = (&mut value, top) {
                overlay(base, top);
            }
            config = Config { stack, ..read(value)? };
        }
        self.config = config;
        Ok(())
    }

    /// The stack's name, if the command line or `delonix.yaml` gives it.
    pub fn named_stack(&self) -> Result<Option<String>, Diagnostic> {
        let Some(name) = self.options.stack.as_ref().or(self.config.stack.as_ref()) else {
            return Ok(None);
        };
        check_name(name).map_err(|problem| {
            let place = self.config_place("/stack").filter(|_| self.options.stack.is_none());
            Diagnostic::new(Code::BadConfig, format!("bad stack name: {problem}")).at(place)
        })?;
        Ok(Some(name.clone()))
    }

    pub fn state(&self) -> Result<Location, Diagnostic> {
        let location = match (&self.options.state, &self.config.state) {
            (Some(argument), _) => argument.clone(),
            (None, Some(setting)) => self.setting(setting).map_err(|problem| {
                Diagnostic::new(Code::BadConfig, format!("`state` has no value: {problem}"))
                    .at(self.config_place("/state"))
            })?,
            (None, None) => format!("{HIDDEN_DIR}/state.db"),
        };
        let place = || self.config_place("/state").filter(|_| self.options.state.is_none());
        Location::parse(&location, &self.dir).map_err(|error| error.at(place()))
    }

    pub fn stores(&self) -> Result<Arc<dyn Stores>, Diagnostic> {
        let state = self.state()?;
        // Every project that named none would be the stack `default`, and prune the others' resources.
        if state.is_shared() && self.named_stack()?.is_none() {
            let message =
                format!("the state {} is shared, so the stack needs a name", state.name());
            let help = format!("set `stack` in {CONFIG_FILE}, or give --stack");
            return Err(Diagnostic::new(Code::BadConfig, message).help(help));
        }
        Ok(state.stores())
    }

    pub(crate) fn key_source(&self) -> KeySource {
        match &self.config.state_key {
            Some(setting) => KeySource::Given(self.setting(setting)),
            None if self.state().is_ok_and(|state| state.is_shared()) => KeySource::Given(Err(
                format!("all who share a state need the same, so set `stateKey` in {CONFIG_FILE}"),
            )),
            None => KeySource::Kept(self.dir.join(HIDDEN_DIR).join("state.key")),
        }
    }

    pub fn setting(&self, setting: &Setting) -> Result<String, String> {
        match setting {
            Setting::Text(text) => Ok(text.clone()),
            Setting::Env { env } => env::var(env)
                .map_err(|_| format!("the environment variable {env} is not set, or is not text")),
            Setting::Secret { .. } => Err("it cannot come from a secret".into()),
            Setting::File { file } => {
                let source = self.read(&self.dir.join(file), 1 << 20).map_err(|e| e.message)?;
                Ok(source.text().trim_end_matches('\n').into())
            }
        }
    }

    /// Where a key of `delonix.yaml` stands.
    pub fn config_place(&self, pointer: &str) -> Option<Place> {
        let place = self.config_map.as_ref()?.key(pointer);
        Some(if names_a_database(&place.text) { masked(place) } else { place })
    }

    pub fn argument_path(&self, path: &Path) -> PathBuf {
        argument_path(&self.dir, path)
    }

    /// A path as messages and the state spell it: relative, if inside the project.
    pub fn name_of(&self, path: &Path) -> String {
        let path: PathBuf = path.strip_prefix(&self.dir).unwrap_or(path).components().collect();
        path.to_string_lossy().into_owned()
    }

    pub(crate) fn note_read(&self, path: &Path) {
        locked(&self.files_read).insert(path.into());
    }

    /// Those that were read so far, or looked for.
    pub(crate) fn files_read(&self) -> BTreeSet<PathBuf> {
        locked(&self.files_read).clone()
    }

    /// Reads a text file of at most `limit` bytes.
    pub fn read(&self, path: &Path, limit: usize) -> Result<Arc<Source>, Diagnostic> {
        self.note_read(path);
        let name = self.name_of(path);
        let file = fs::File::open(path).map_err(|error| unreadable(name.as_ref(), &error))?;
        let size = file.metadata().map_or(0, |metadata| metadata.len());
        read_source(&name, file, size, limit)
    }

    /// Reads a YAML file that holds one document, or none.
    pub fn read_single(&self, path: &Path) -> Result<Option<Document>, Diagnostic> {
        let limits = delonix_yaml::Limits::default();
        let source = self.read(path, limits.document_bytes)?;
        let mut documents = delonix_yaml::parse(&source, &limits);
        match (documents.next().transpose()?, documents.next().transpose()?) {
            (first, None) => Ok(first),
            (_, Some(second)) => {
                let message = format!("{} must hold one document, and has more", source.name());
                Err(Diagnostic::new(Code::BadConfig, message).at(second.map.value("")))
            }
        }
    }

    /// The host's own files, less the manifests.
    pub fn host_files(&self) -> Result<HostFiles, Diagnostic> {
        let mut files = HostFiles::new(&self.dir);
        let own = [CONFIG_FILE, LOCK_FILE, HIDDEN_DIR, "kinds"].map(|name| self.dir.join(name));
        let settings =
            self.config.state.iter().chain(&self.config.state_key).chain(self.vars.settings());
        let kept_in_files = settings.filter_map(|setting| match setting {
            Setting::File { file } => Some(self.dir.join(file)),
            _ => None,
        });
        let configs = self.config.environments.values().chain([&self.config]);
        let endpoints = configs.flat_map(|config| config.endpoints.values());
        (own.into_iter().chain(self.state()?.files()).chain(kept_in_files))
            .chain(endpoints.flat_map(|it| it.files()).map(|file| self.dir.join(file)))
            .chain(self.kubeconfig_files())
            .chain(self.options.var_files.iter().map(|file| self.argument_path(file)))
            .chain([self.kinds_dir.clone()])
            .chain(self.cache_dir.clone())
            .chain(env::current_exe().ok())
            .for_each(|path| files.protect(&path));
        Ok(files)
    }
}

/// `size` is what is known beforehand; a pipe has none.
pub fn read_source(
    name: &str,
    input: impl Read,
    size: u64,
    limit: usize,
) -> Result<Arc<Source>, Diagnostic> {
    let mut bytes = Vec::new();
    if size <= limit as u64 {
        let mut capped = input.take((limit as u64).saturating_add(1));
        capped.read_to_end(&mut bytes).map_err(|error| unreadable(name.as_ref(), &error))?;
    }
    if size.max(bytes.len() as u64) > limit as u64 {
        let room = bytesize::ByteSize(limit as u64);
        let message = format!("{name} is too large: the limit leaves room for {room}");
        return Err(Diagnostic::new(Code::InputTooLarge, message));
    }
    Ok(Source::decode(name, bytes)?)
}

pub fn unreadable(path: &Path, error: &io::Error) -> Diagnostic {
    Diagnostic::new(Code::Unreadable, format!("cannot read {}: {error}", path.display()))
}

/// Names the limit to raise, if that is what went wrong.
pub fn under_limit(limit: &'static str) -> impl Fn(Diagnostic) -> Diagnostic {
    move |error| match error.code {
        Code::InputTooLarge if error.help.is_none() => error.help(raise_limit(limit)),
        _ => error,
    }
}

//! A project: its directory and its settings.

mod config;
mod endpoints;
mod inventory;
mod options;
mod places;
mod read;
mod setting;
mod vars;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::{env, fs};

use delonix_linux::{read_bytes, unreadable};
use delonix_manifest::Vars;
use delonix_model::{
    Code, Diagnostic, Errors, Schema, check_name, mask, masked, overlay, read_typed,
    speaks_of_secrets,
};
use delonix_yaml::{Place, SourceMap, YamlDocument};
use serde_json::{Value, json};

pub use self::config::{Config, WebhookConfig};
pub use self::endpoints::is_database_url;
pub use self::options::Options;
pub use self::read::{read_source, under_limit};
pub use self::setting::Setting;
use crate::signature::TrustedKeys;

pub const CONFIG_FILE: &str = "delonix.yaml";
pub const LOCK_FILE: &str = "delonix.lock";

/// Whether a text may hold the state's password.
fn names_a_database(text: &str) -> bool {
    ["postgres:", "postgresql:"].iter().any(|scheme| text.contains(scheme))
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
    /// The names under `vars`, before an environment adds to them.
    base_vars: BTreeSet<String>,
    config_map: Option<SourceMap>,
    pub(crate) files_read: Arc<Mutex<BTreeSet<PathBuf>>>,
}

/// This user's cache, if it can have one, and its data directory.
pub fn own_directories() -> Result<(Option<PathBuf>, PathBuf), Diagnostic> {
    let find = |own: &str, base: &str, usual: &str| {
        let named = env::var_os(own).filter(|path| !path.is_empty());
        named.and_then(|path| std::path::absolute(path).ok()).or_else(|| {
            let base = env::var_os(base).map(PathBuf::from).filter(|path| path.is_absolute());
            Some(base.or_else(|| Some(env::home_dir()?.join(usual)))?.join("delonix-host"))
        })
    };
    let data = find("DELONIX_DATA", "XDG_DATA_HOME", ".local/share").ok_or_else(|| {
        Diagnostic::new(Code::BadConfig, "this user has no home directory")
            .help("set DELONIX_DATA to the directory where Kinds may keep their data")
    })?;
    Ok((find("DELONIX_CACHE", "XDG_CACHE_HOME", ".cache"), data))
}

impl Project {
    pub fn open(options: Options) -> Result<Self, Errors> {
        let dir = Path::new(".").join(&options.dir);
        let dir = fs::read_dir(&dir).and_then(|_| dir.canonicalize());
        let dir = dir.map_err(|error| unreadable(&options.dir, &error))?;
        let (cache_dir, data_dir) = own_directories()?;
        let mut project = Self {
            kinds_dir: dir.join("kinds"),
            cache_dir,
            data_dir,
            dir,
            config: Config::default(),
            vars: Vars::default(),
            options,
            serves_strangers: false,
            base_vars: BTreeSet::new(),
            config_map: None,
            files_read: Arc::default(),
        };
        if let Some(kinds) = &project.options.kinds {
            project.kinds_dir = project.argument_path(kinds);
            fs::read_dir(&project.kinds_dir).map_err(|error| unreadable(kinds, &error))?;
        }
        let read = project.read_config().and_then(|()| vars::gather(&project));
        let text = || {
            read_bytes(
                &project.dir.join(CONFIG_FILE),
                delonix_yaml::YamlLimits::default().document_bytes,
            )
            .unwrap_or_default()
        };
        project.vars = read.map_err(|errors| {
            let text = String::from_utf8_lossy(&text()).into_owned();
            let discreetly = |error: Diagnostic| match &error.place {
                Some(it) if it.file == CONFIG_FILE && holds_no_secret(&text, it.line) => error,
                _ => mask(error),
            };
            match speaks_of_secrets(&text) || names_a_database(&text) {
                true => errors.into_iter().map(discreetly).collect(),
                false => errors,
            }
        })?;
        project.take_inventory()?;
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
            Some(YamlDocument { value, map }) => (value, Some(map)),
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
        self.base_vars = config.vars.keys().cloned().collect();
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

    pub fn setting(&self, setting: &Setting) -> Result<String, String> {
        match setting {
            Setting::Text(text) => Ok(text.clone()),
            Setting::Env { env } => env::var(env)
                .map_err(|_| format!("the environment variable {env} is not set, or is not text")),
            Setting::Secret { .. } => Err("it cannot come from a secret".into()),
            Setting::Output { .. } => Err("it cannot come from an output".into()),
            Setting::File { file } => {
                let source = self.read(&self.dir.join(file), 1 << 20).map_err(|e| e.message)?;
                Ok(source.text().trim_end_matches('\n').into())
            }
        }
    }

    pub fn trusted_keys(&self) -> Result<TrustedKeys, Diagnostic> {
        let mut keys = TrustedKeys::default();
        for file in &self.config.trusted_keys {
            let path = self.dir.join(file);
            keys.add(&self.name_of(&path), self.read(&path, 1 << 20)?.text())?;
        }
        Ok(keys)
    }

    /// Where a key of `delonix.yaml` stands.
    pub fn config_place(&self, pointer: &str) -> Option<Place> {
        let place = self.config_map.as_ref()?.key(pointer);
        Some(if names_a_database(&place.text) { masked(place) } else { place })
    }

    pub fn modules_dir(&self) -> PathBuf {
        self.dir.join("modules")
    }

    pub fn argument_path(&self, path: &Path) -> PathBuf {
        options::argument_path(&self.dir, path)
    }

    /// A path as messages and the state spell it: relative, if inside the project.
    pub fn name_of(&self, path: &Path) -> String {
        let path: PathBuf = path.strip_prefix(&self.dir).unwrap_or(path).components().collect();
        path.to_string_lossy().into_owned()
    }
}

/// Whether a line of `delonix.yaml` is in a section that has no place for a secret.
fn holds_no_secret(config: &str, line: usize) -> bool {
    let heading = config.lines().take(line).filter(|it| it.starts_with(char::is_alphabetic)).last();
    let key = heading.and_then(|it| it.split_once(':')).map(|(key, _)| key);
    key.is_some_and(|key| ["grants", "limits", "manifests", "policies", "stack"].contains(&key))
}

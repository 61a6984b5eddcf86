//! `completion`, and the answers to the script that it prints.

use std::collections::BTreeSet;
use std::env;
use std::ffi::OsStr;
use std::path::PathBuf;
use std::sync::Arc;

use clap::{Arg, ArgMatches, Command, CommandFactory, FromArgMatches};
use clap_complete::engine::ValueCompleter;
use clap_complete::env::Shells;
use clap_complete::{ArgValueCompleter, CompleteEnv, CompletionCandidate, PathCompleter};
use delonix_engine::Goal;
use delonix_model::{Code, Diagnostic, Errors, FieldOutline, Key, check_name};
use delonix_project::{Catalogue, Inputs, Options, Project, Session};
use serde_json::json;

use super::tree::Cli;
use super::{Context, Exit, explain};
use crate::args::Global;
use crate::args::manual::CompletionArgs;
use crate::render;

const PROGRAM: &str = "delonix-host";
/// The script sets it to the shell's name, and calls `PROGRAM -- WORDS…`.
const VARIABLE: &str = "DELONIX_COMPLETE";

pub fn run(context: &Context, CompletionArgs { shell }: CompletionArgs) -> Result<Exit, Errors> {
    let (shells, mut script) = (Shells::builtins(), Vec::new());
    let written = shells.completer(&shell).and_then(|it| {
        it.write_registration(VARIABLE, PROGRAM, PROGRAM, PROGRAM, &mut script).ok()
    });
    written
        .ok_or_else(|| Diagnostic::new(Code::Usage, format!("there is no script for {shell}")))?;
    let script = String::from_utf8_lossy(&script);
    match context.wants_json() {
        true => render::print_json(&json!({"shell": shell, "script": script})),
        false => render::print(&script),
    }
    Ok(Exit::Done)
}

/// Answers the script, if that is who called. A fault only means fewer candidates.
pub fn answer() -> bool {
    if env::var_os(VARIABLE).is_none_or(|shell| shell.is_empty()) {
        return false;
    }
    let line = Arc::new(PartialArgs::read().unwrap_or_default());
    let dir = env::current_dir().ok().map(|dir| dir.join(&line.options.dir));
    let engine = CompleteEnv::with_factory(|| with_completers(Cli::command(), &line)).var(VARIABLE);
    engine.try_complete(env::args_os(), dir.as_deref()).unwrap_or(true)
}

#[derive(Clone, Copy)]
enum CompletionTarget {
    Kind,
    KindOrKey,
    Name,
    Key,
    Namespace,
    Field,
    Schema,
    Environment,
    Endpoint,
    Machine,
    KindOrPackage,
    /// Of those that are built in.
    Package,
}

/// Arguments are known by the names of their values, so a new command needs nothing here.
fn with_completers(command: Command, line: &Arc<PartialArgs>) -> Command {
    let takes_names = command.get_positionals().any(|arg| arg.get_id() == "names");
    let complete = |arg: Arg| {
        let value = arg.get_value_names().and_then(<[_]>::first).map_or("", |it| it.as_str());
        let wanted = match (arg.get_id().as_str(), value) {
            ("dir", _) if arg.is_global_set() => {
                return arg.add(ArgValueCompleter::new(PathCompleter::dir()));
            }
            (_, "KIND") if takes_names => CompletionTarget::KindOrKey,
            (_, "KIND") => CompletionTarget::Kind,
            (_, "Kind/name" | "Kind/name|SELECTOR" | "Kind/name[.OUTPUT]") => CompletionTarget::Key,
            (_, "KIND[.FIELD]|CODE") => CompletionTarget::Field,
            (_, "manifests|config|kind|KIND") => CompletionTarget::Schema,
            (_, "KIND|PACKAGE" | "FILE|DIR|KIND|PACKAGE") => CompletionTarget::KindOrPackage,
            ("names", _) => CompletionTarget::Name,
            ("namespace", _) => CompletionTarget::Namespace,
            ("env", _) => CompletionTarget::Environment,
            ("endpoint" | "endpoints", _) => CompletionTarget::Endpoint,
            ("machine", _) => CompletionTarget::Machine,
            _ if value.contains("DIR|") => CompletionTarget::Package,
            _ => return arg,
        };
        let (line, takes_paths) = (line.clone(), value.contains("DIR|"));
        arg.add(ArgValueCompleter::new(move |typed: &OsStr| {
            let mut found = line.complete(wanted, typed).unwrap_or_default();
            if takes_paths {
                found.extend(PathCompleter::any().complete(typed));
            }
            found
        }))
    };
    command.mut_args(complete).mut_subcommands(|command| with_completers(command, line))
}

/// What the unfinished command line says so far.
#[derive(Default)]
struct PartialArgs {
    options: Options,
    inputs: Inputs,
    kind: String,
    namespace: Option<String>,
}

impl PartialArgs {
    fn read() -> Option<Self> {
        let words = env::args_os().skip(2).filter(|word| !word.is_empty());
        let whole = Cli::command().ignore_errors(true).try_get_matches_from(words).ok()?;
        let last = std::iter::successors(Some(&whole), |it| Some(it.subcommand()?.1)).last()?;
        let mut options =
            Options { no_secrets: true, ..Global::from_arg_matches(&whole).ok()?.options() };
        // The shell has not expanded the words.
        if let (Ok(below), Some(home)) = (options.dir.strip_prefix("~"), env::home_dir()) {
            options.dir = home.join(below);
        }
        // Reading a pipe or the terminal would hang the shell.
        let is_stored = |path: &PathBuf| {
            options.argument_path(path).metadata().is_ok_and(|it| it.is_file() || it.is_dir())
        };
        let paths = last.try_get_many("paths").ok().flatten().into_iter().flatten().cloned();
        let paths = paths.filter(is_stored).collect();
        options.var_files = options.var_files.iter().filter(|it| is_stored(it)).cloned().collect();
        Some(Self {
            inputs: Inputs { paths, recursive: given(last, "recursive").unwrap_or_default() },
            kind: given(last, "kind").unwrap_or_default(),
            namespace: given(last, "namespace"),
            options,
        })
    }

    fn complete(
        &self,
        wanted: CompletionTarget,
        typed: &OsStr,
    ) -> Option<Vec<CompletionCandidate>> {
        let (typed, runtime) = (typed.to_str()?, tokio::runtime::Runtime::new().ok()?);
        let words = runtime.block_on(self.words(wanted, typed));
        runtime.shutdown_background();
        // Bash puts a candidate on the line unquoted, and a Kind names its fields as it likes.
        let is_plain = |word: &String| word.split('/').all(|part| check_name(part).is_ok());
        let words: BTreeSet<_> =
            words.ok()?.into_iter().filter(|it| it.starts_with(typed)).collect();
        Some(words.into_iter().filter(is_plain).map(CompletionCandidate::new).collect())
    }

    async fn words(&self, wanted: CompletionTarget, typed: &str) -> Result<Vec<String>, Errors> {
        Ok(match (wanted, typed.rsplit_once('.')) {
            (CompletionTarget::Key, _) => self.keys().await?.iter().map(Key::to_string).collect(),
            (CompletionTarget::KindOrKey, _) if typed.contains('/') => {
                let kind = typed.split('/').next().unwrap_or_default();
                let spelt = |key: Key| key.with_kind(kind).to_string();
                self.keys_of(kind).await?.into_iter().map(spelt).collect()
            }
            (CompletionTarget::Name, _) => {
                let namespace =
                    |it: &Option<String>| it.clone().unwrap_or(Key::DEFAULT_NAMESPACE.into());
                let keys = self.keys_of(&self.kind).await?.into_iter();
                keys.filter(|it| namespace(&it.namespace) == namespace(&self.namespace))
                    .map(|it| it.name.clone())
                    .collect()
            }
            (CompletionTarget::Namespace, _) => {
                let named = self.keys().await?.into_iter().filter_map(|key| key.namespace.clone());
                named.chain([Key::DEFAULT_NAMESPACE.into()]).collect()
            }
            (CompletionTarget::Environment, _) => {
                let project = Project::open(Options { env: None, ..self.options.clone() })?;
                project.config.environments.into_keys().collect()
            }
            (CompletionTarget::Endpoint, _) => {
                Project::open(self.options.clone())?.config.endpoints.into_keys().collect()
            }
            (CompletionTarget::Machine, _) => {
                Project::open(self.options.clone())?.config.machines.into_keys().collect()
            }
            (CompletionTarget::Package, _) => self.packages().collect(),
            (CompletionTarget::KindOrPackage, _) => {
                self.kinds(typed).await?.into_iter().chain(self.packages()).collect()
            }
            (CompletionTarget::Field, Some((above, _))) => {
                let below = |_: &_, path: &str, outline: &FieldOutline| {
                    let parts = ["spec", "metadata"].into_iter().filter(|_| path.is_empty());
                    let names = outline.fields.iter().map(|it| it.name).chain(parts);
                    names.map(|name| format!("{above}.{name}")).collect()
                };
                explain::look_up(&mut self.catalogue().await?, above, below).await?
            }
            (CompletionTarget::Schema, _) => {
                let files = ["manifests", "config", "kind"].map(String::from);
                self.kinds(typed).await.unwrap_or_default().into_iter().chain(files).collect()
            }
            (CompletionTarget::Kind | CompletionTarget::KindOrKey | CompletionTarget::Field, _) => {
                self.kinds(typed).await?
            }
        })
    }

    fn packages(&self) -> impl Iterator<Item = String> {
        self.options.stock.packages.iter().map(|it| it.name.into())
    }

    async fn catalogue(&self) -> Result<Catalogue, Errors> {
        Catalogue::open(Arc::new(Project::open(self.options.clone())?)).await
    }

    async fn kinds(&self, typed: &str) -> Result<Vec<String>, Errors> {
        let (mut catalogue, mut words) = (self.catalogue().await?, Vec::new());
        drop(catalogue.own().await?);
        for listing in catalogue.listings() {
            words.extend(listing.words().filter(|it| it.0 == "name").map(|it| it.1.to_owned()));
            words.extend((!typed.is_empty()).then(|| listing.kind.to_lowercase()));
        }
        Ok(words)
    }

    async fn session(&self) -> Result<Session, Errors> {
        Session::open(self.options.clone(), &self.inputs, Goal::Manifests).await
    }

    async fn keys(&self) -> Result<BTreeSet<Key>, Errors> {
        Ok(self.session().await?.known_keys().await)
    }

    async fn keys_of(&self, kind: &str) -> Result<Vec<Key>, Errors> {
        let mut session = self.session().await?;
        let kind = session.facts(kind).await?.kind;
        Ok(session.known_keys().await.into_iter().filter(|key| key.kind == kind).collect())
    }
}

fn given<T: Clone + Send + Sync + 'static>(matches: &ArgMatches, id: &str) -> Option<T> {
    matches.try_get_one(id).ok().flatten().cloned()
}

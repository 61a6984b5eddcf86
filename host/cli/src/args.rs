//! The command line.

use std::path::PathBuf;

use clap::{ArgAction, Args, Parser, Subcommand, ValueEnum};
use delonix_engine::{Inputs, Options, Request};
use delonix_plan::Key;

use crate::commands::kind::KindCommand;

/// Makes a Linux node and any REST API match YAML manifests.
#[derive(Parser)]
#[command(name = "delonix-host", version, max_term_width = 100)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub global: Global,
}

#[derive(Args)]
#[command(next_help_heading = "Options of every command")]
pub struct Global {
    /// The project's directory
    #[arg(short = 'C', global = true, value_name = "DIR")]
    pub dir: Option<PathBuf>,
    /// The stack that owns the resources
    #[arg(long, global = true, value_name = "NAME")]
    pub stack: Option<String>,
    /// Where the state is kept
    #[arg(long, global = true, value_name = "PATH")]
    pub state: Option<String>,
    /// Lay one of the environments in delonix.yaml over the rest
    #[arg(long, global = true, value_name = "NAME")]
    pub env: Option<String>,
    /// Load third-party Kinds from here, not from kinds/
    #[arg(long, global = true, value_name = "DIR")]
    pub kinds: Option<PathBuf>,
    /// The form of the output
    #[arg(short, long, global = true, value_enum, default_value_t, value_name = "FORM")]
    pub output: Format,
    /// Say more: what is unchanged, and what the Kinds log
    #[arg(short, long, global = true, action = ArgAction::Count)]
    pub verbose: u8,
    /// Set a variable
    #[arg(long = "var", global = true, value_name = "NAME=VALUE", value_parser = assignment)]
    pub vars: Vec<(String, String)>,
    /// Set variables from a YAML map
    #[arg(long = "var-file", global = true, value_name = "FILE")]
    pub var_files: Vec<PathBuf>,
    /// Set by the commands that do without the state's key.
    #[arg(skip)]
    pub no_secrets: bool,
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
}

#[derive(Subcommand)]
pub enum Command {
    #[command(flatten)]
    Verb(Verb),
    /// List the Kinds
    ApiResources,
    /// Write, test, ship and install Kinds
    #[command(subcommand)]
    Kind(KindCommand),
    /// The same as the plain verbs
    #[command(subcommand, hide = true)]
    Stack(Verb),
}

#[derive(Subcommand)]
pub enum Verb {
    /// Show what `apply` would do, and write nothing
    Plan(PlanArgs),
    /// Make the machine match the manifests
    Apply(ApplyArgs),
    /// Remove all that the stack owns
    Destroy(DestroyArgs),
    /// Tie a document to a resource that exists, by its id
    Import(ImportArgs),
    /// Drop a resource from the state, and leave it be
    Forget(ForgetArgs),
}

#[derive(Args, Default)]
pub struct Files {
    /// A manifest, a directory of them, or - for standard input
    #[arg(short = 'f', long = "filename", value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Also read the subdirectories
    #[arg(short = 'R', long)]
    recursive: bool,
}

#[derive(Args)]
pub struct Wishes {
    /// Delete what the stack owns and no manifest declares
    #[arg(long)]
    prune: bool,
    /// Take over what exists and no stack owns: `--adopt=Kind/name`, or all
    #[arg(long, value_name = "Kind/name", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "*", value_parser = key_or_all)]
    adopt: Vec<Option<Key>>,
    /// Allow a resource to be removed and made again, if a field cannot change in place
    #[arg(long, value_name = "Kind/name")]
    replace: Vec<Key>,
    /// Accept that a machine or an endpoint has another identity than the state remembers
    #[arg(long)]
    rehome: bool,
}

#[derive(Args)]
pub struct PlanArgs {
    #[command(flatten)]
    pub files: Files,
    #[command(flatten)]
    pub wishes: Wishes,
    /// Exit with 2 if there are differences
    #[arg(long)]
    pub detailed_exitcode: bool,
    /// Do without the state's key, and compare no sensitive value
    #[arg(long)]
    pub no_secrets: bool,
}

#[derive(Args)]
pub struct ApplyArgs {
    #[command(flatten)]
    pub files: Files,
    #[command(flatten)]
    pub wishes: Wishes,
    #[command(flatten)]
    pub pace: Pace,
}

#[derive(Args)]
pub struct DestroyArgs {
    #[command(flatten)]
    pub files: Files,
    /// Do not ask
    #[arg(short, long)]
    pub yes: bool,
    #[command(flatten)]
    pub pace: Pace,
}

#[derive(Args)]
pub struct ImportArgs {
    #[arg(value_name = "Kind/name")]
    pub resource: Key,
    /// Its id, with or without the type that starts it
    pub id: String,
    #[command(flatten)]
    pub files: Files,
}

#[derive(Args)]
pub struct ForgetArgs {
    #[arg(value_name = "Kind/name", required_unless_present = "lost_key")]
    pub resources: Vec<Key>,
    /// Drop every sealed value instead, because the state's key is lost for good
    #[arg(long, conflicts_with = "resources")]
    pub lost_key: bool,
    #[command(flatten)]
    pub files: Files,
}

#[derive(Args)]
pub struct Pace {
    /// How many changes may run at once
    #[arg(long, value_name = "N", default_value_t = 16, value_parser = clap::value_parser!(u16).range(1..=256))]
    pub parallel: u16,
}

impl Global {
    pub fn options(&self) -> Options {
        Options {
            dir: self.dir.clone().unwrap_or_default(),
            stack: self.stack.clone(),
            state: self.state.clone(),
            env: self.env.clone(),
            kinds: self.kinds.clone(),
            vars: self.vars.clone(),
            var_files: self.var_files.clone(),
            no_secrets: self.no_secrets,
        }
    }
}

impl Files {
    pub fn inputs(&self) -> Inputs {
        Inputs { paths: self.paths.clone(), recursive: self.recursive }
    }
}

impl Wishes {
    pub fn request(&self) -> Request {
        Request {
            prune: self.prune,
            adopt_all: self.adopt.contains(&None),
            adopt: self.adopt.iter().flatten().cloned().collect(),
            replace: self.replace.clone(),
            rehome: self.rehome,
            ..Request::default()
        }
    }
}

fn key_or_all(text: &str) -> Result<Option<Key>, String> {
    (text != "*").then(|| text.parse()).transpose()
}

fn assignment(text: &str) -> Result<(String, String), String> {
    let (name, value) = text.split_once('=').ok_or("write it as NAME=VALUE")?;
    Ok((name.into(), value.into()))
}

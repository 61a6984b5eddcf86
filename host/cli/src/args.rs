//! The command line.

use std::path::PathBuf;

use clap::{ArgAction, Args, Parser, Subcommand, ValueEnum};
use delonix_engine::{Inputs, Options, Request};
use delonix_plan::{Key, Period};

use crate::commands::{
    DeleteArgs, Pick, WaitArgs, cases, completion, explain, export, grants, graph, logs, operator,
    reference, schema, state, watch,
};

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
    /// Where the state is kept: a file, or postgres://…
    #[arg(long, global = true, value_name = "PATH|URL")]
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
    /// The language of plans and tables [default: $DELONIX_LANG, else en]
    // Text, because `kind new` has a `--lang` of its own, and clap gives both the one value.
    #[arg(long, global = true, value_parser = ["en", "pt"], ignore_case = true)]
    pub lang: Option<String>,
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
    /// For lists of resources
    Yaml,
    /// For `get`
    Name,
    /// For a plan
    Markdown,
    /// For `graph`
    Dot,
    /// For `graph`
    Mermaid,
}

#[derive(Subcommand)]
pub enum Command {
    #[command(flatten)]
    Verb(Verb),
    #[command(flatten)]
    Documents(DocumentVerb),
    /// List the stack's resources of a Kind
    Get(Pick),
    /// Show resources in full
    Describe(Pick),
    /// Show what a resource has printed
    Logs(logs::LogsArgs),
    /// Remove resources that the stack owns
    Delete(DeleteArgs),
    /// The same as the plain verbs
    #[command(subcommand, hide = true)]
    Manifest(DocumentVerb),
    /// List the Kinds
    ApiResources,
    /// Describe a Kind, one of its fields, or an error's code
    Explain(explain::ExplainArgs),
    /// Show what each Kind imports, and what it is granted
    Grants(grants::GrantsArgs),
    /// Print the script that lets a shell complete commands, Kinds and names
    Completion(completion::CompletionArgs),
    /// Print a page of the manual
    #[command(hide = true)]
    Reference(reference::ReferenceArgs),
    /// Run the Kinds as custom resources of a Kubernetes cluster
    Operator(operator::OperatorArgs),
    /// Write the Kubernetes objects of the manifests as Kustomize directories
    Export(export::ExportArgs),
    /// Work on the state itself
    #[command(subcommand)]
    State(state::StateCommand),
    /// Write, test, ship and install Kinds
    #[command(subcommand)]
    Kind(KindCommand),
    /// The same as the plain verbs
    #[command(subcommand, hide = true)]
    Stack(StackVerb),
}

#[derive(Subcommand)]
pub enum StackVerb {
    #[command(flatten)]
    Verb(Verb),
    #[command(flatten)]
    Documents(DocumentVerb),
}

#[derive(Subcommand)]
pub enum DocumentVerb {
    /// Check the manifests, reading no machine
    Validate(Files),
    /// Print the documents, with variables filled in and Stacks expanded
    Render(Files),
    /// Show what depends on what: as a tree, or with `-o dot` or `-o mermaid`
    Graph(graph::GraphArgs),
    /// Print a JSON Schema, for an editor
    Schema(schema::SchemaArgs),
}

#[derive(Subcommand)]
pub enum Verb {
    /// Show what `apply` would do, and write nothing
    Plan(PlanArgs),
    /// Make the machine match the manifests
    Apply(ApplyArgs),
    /// Remove all that the stack owns
    Destroy(DestroyArgs),
    /// Set the machine against what was last applied
    Drift(Files),
    /// Show whether each declared resource is there, and ready
    Ls(Files),
    /// Wait until the declared resources are ready
    Wait(WaitArgs),
    /// Keep the machine matching the manifests, until stopped
    Watch(watch::WatchArgs),
    /// List what needs a person
    Cases(cases::CasesArgs),
    /// Close a resource's cases, and let `watch` try it again
    Release(cases::ReleaseArgs),
    /// List past runs; with -v, their changes
    History(Files),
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
    #[command(flatten)]
    scope: Scope,
}

#[derive(Args)]
pub struct Scope {
    /// Only this resource, and what it needs
    #[arg(long, value_name = "Kind/name")]
    target: Vec<Key>,
    /// Not this resource, nor what needs it
    #[arg(long, value_name = "Kind/name")]
    exclude: Vec<Key>,
}

impl Scope {
    pub fn request(&self) -> Request {
        Request { target: self.target.clone(), exclude: self.exclude.clone(), ..Request::default() }
    }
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
    /// Save the plan, for `apply --plan`
    #[arg(long, value_name = "FILE", conflicts_with = "no_secrets")]
    pub out: Option<PathBuf>,
    /// Show what each Kind compares, and what can change in place, and no plan
    #[arg(long, conflicts_with = "out")]
    pub fields: bool,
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
    /// Carry out a saved plan, unless it is stale
    #[arg(long, value_name = "FILE")]
    #[arg(conflicts_with_all = ["paths", "prune", "adopt", "replace", "target", "exclude", "rehome"])]
    pub plan: Option<PathBuf>,
    /// Print the documents with their defaults filled in, and change nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Then wait until the resources are ready
    #[arg(long)]
    pub wait: bool,
    /// How long --wait waits
    #[arg(long, default_value = "5m", value_name = "TIME")]
    pub timeout: Period,
    #[command(flatten)]
    pub pace: Pace,
}

#[derive(Args)]
pub struct DestroyArgs {
    #[command(flatten)]
    pub files: Files,
    #[command(flatten)]
    pub scope: Scope,
    /// Do not ask
    #[arg(short, long)]
    pub yes: bool,
    #[command(flatten)]
    pub pace: Pace,
}

#[derive(Args)]
pub struct ImportArgs {
    /// The document
    #[arg(value_name = "Kind/name")]
    pub resource: Key,
    /// Its id, with or without the type that starts it
    pub id: String,
    #[command(flatten)]
    pub files: Files,
}

#[derive(Args)]
pub struct ForgetArgs {
    /// The resources to drop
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
            ..self.scope.request()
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

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn the_two_meanings_of_lang_live_together() {
        Cli::command().debug_assert();
        for line in ["x kind new a --lang yaml", "x --lang pt kind new a", "x plan --lang pt"] {
            assert!(Cli::try_parse_from(line.split(' ')).is_ok(), "{line}");
        }
    }
}

//! The command line.

mod reconcile;
mod shared;

use std::path::PathBuf;

use clap::{ArgAction, Args, Parser, Subcommand, ValueEnum};
use delonix_engine::Options;

pub use self::reconcile::{ApplyArgs, DestroyArgs, ForgetArgs, ImportArgs, PlanArgs};
pub use self::shared::{Files, Pace, Wishes};
use crate::commands::kind::KindCommand;
use crate::commands::{
    DeleteArgs, ShowArgs, WaitArgs, cases, completion, explain, export, grants, graph, logs,
    operator, reference, schema, state, watch,
};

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
    /// List the stack's resources of a Kind
    Get(ShowArgs),
    /// Show resources in full
    Describe(ShowArgs),
    /// Show what a resource has printed
    Logs(logs::LogsArgs),
    /// Remove resources that the stack owns
    Delete(DeleteArgs),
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

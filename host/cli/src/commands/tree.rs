//! Every command, as clap parses it.

use clap::{Parser, Subcommand};

use crate::args::manual::{CompletionArgs, ReferenceArgs};
use crate::args::{ApplyArgs, DestroyArgs, FileArgs, ForgetArgs, Global, ImportArgs, PlanArgs};
use crate::commands::kind::KindCommand;
use crate::commands::{
    DeleteArgs, ShowArgs, WaitArgs, cases, convert, explain, export, grants, graph, image, init,
    operate, operator, output, schema, state, watch,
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

#[derive(Subcommand)]
pub enum Command {
    /// Start a project, with its settings and a first manifest
    Init(init::InitArgs),
    #[command(flatten)]
    Verb(StackCommand),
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
    Completion(CompletionArgs),
    /// Print a page of the manual
    #[command(hide = true)]
    Reference(ReferenceArgs),
    /// Serve a controller, on the standard input and output
    #[command(hide = true)]
    Agent,
    /// Run the Kinds as custom resources of a Kubernetes cluster
    Operator(operator::OperatorArgs),
    /// Write the Kubernetes objects of the manifests as Kustomize directories
    Export(export::ExportArgs),
    /// Work on the state itself
    #[command(subcommand)]
    State(state::StateCommand),
    /// Work on the stack's secrets
    #[command(subcommand)]
    Secret(operate::SecretCommand),
    /// Print manifests for a compose file, to be saved beside it
    Convert(convert::ConvertArgs),
    /// Look after the cache of container images
    #[command(subcommand)]
    Image(image::ImageCommand),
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
    Verb(StackCommand),
    #[command(flatten)]
    Documents(DocumentVerb),
}

#[derive(Subcommand)]
pub enum DocumentVerb {
    /// Check the manifests, reading no machine
    Validate(FileArgs),
    /// Print the documents, with variables filled in and Stacks expanded
    Render(FileArgs),
    /// Show what depends on what: as a tree, or with `-o dot` or `-o mermaid`
    Graph(graph::GraphArgs),
    /// Print a JSON Schema, for an editor
    Schema(schema::SchemaArgs),
}

#[derive(Subcommand)]
pub enum StackCommand {
    /// Show what `apply` would do, and write nothing
    Plan(PlanArgs),
    /// Make the machine match the manifests
    Apply(ApplyArgs),
    /// Remove all that the stack owns
    Destroy(DestroyArgs),
    /// Set the machine against what was last applied
    Drift(FileArgs),
    /// Show whether each declared resource is there, and ready
    Ls(FileArgs),
    /// List the project's machines, with their facts and whether they answer
    Machines(FileArgs),
    /// Wait until the declared resources are ready
    Wait(WaitArgs),
    /// Keep the machine matching the manifests, until stopped
    Watch(watch::WatchArgs),
    /// List what needs a person
    Cases(cases::CasesArgs),
    /// Close a resource's cases, and let `watch` try it again
    Release(cases::ReleaseArgs),
    /// List past runs; with -v, their changes
    History(FileArgs),
    /// Tie a document to a resource that exists, by its id
    Import(ImportArgs),
    /// Print manifests for all that exists and no stack owns
    Discover(super::discover::DiscoverArgs),
    /// Drop a resource from the state, and leave it be
    Forget(ForgetArgs),
    /// List the stack's resources of a Kind
    Get(ShowArgs),
    /// Show resources in full
    Describe(ShowArgs),
    /// Print an output from the state, for scripts
    Output(output::OutputArgs),
    /// Show what a resource has printed
    Logs(operate::LogsArgs),
    /// Run a command inside a resource, and exit with its status
    Exec(operate::ExecArgs),
    /// Start what `stop` has stopped
    Start(operate::SubjectArgs),
    /// Stop a resource, until `start` or a change of its document
    Stop(operate::SubjectArgs),
    /// Start a resource afresh
    Restart(operate::SubjectArgs),
    /// Remove resources that the stack owns
    Delete(DeleteArgs),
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

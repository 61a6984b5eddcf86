//! `kind`: the commands of a Kind's author, and of whoever installs one.

mod add;
mod build;
mod changes;
mod docs;
mod generate;
mod inspect;
mod new;
mod push;
mod remove;
mod subject;
mod suggest;
mod test;

use clap::{Args, Subcommand};
use delonix_author::Transport;
use delonix_model::Errors;

use super::{Context, Exit, answer};

#[derive(Subcommand)]
pub enum KindCommand {
    /// Start a Kind that works as it stands
    New(new::NewArgs),
    /// Write a package of Kinds from an OpenAPI description
    Generate(generate::GenerateArgs),
    /// Build a Kind's source into a component
    Build(build::BuildArgs),
    /// Check a Kind or a package against the ten laws, then run its author's cases
    Test(test::TestArgs),
    /// Show a Kind's facts, fields and imports, and the grant that it would need
    Inspect(inspect::InspectArgs),
    /// Copy a Kind or a package into kinds/ and pin it in delonix.lock, or restore all that are pinned
    Add(add::AddArgs),
    /// Fetch what is pinned again, and show what changes in fields and in needed grants
    Update(add::UpdateArgs),
    /// Take a Kind or a package out of kinds/ and delonix.lock
    Remove(remove::RemoveArgs),
    /// Push a Kind or a package to an OCI registry
    Push(push::PushArgs),
    /// Write a package's reference pages
    Docs(docs::DocsArgs),
}

pub async fn run(context: &mut Context, command: KindCommand) -> Result<Exit, Errors> {
    match command {
        KindCommand::New(args) => new::run(context, args),
        KindCommand::Build(args) => build::run(context, args).await,
        KindCommand::Test(args) => test::run(context, args).await,
        KindCommand::Inspect(args) => inspect::run(context, args).await,
        KindCommand::Add(args) => add::run(context, args).await,
        KindCommand::Update(args) => add::update(context, args).await,
        KindCommand::Remove(args) => remove::run(context, args).await,
        KindCommand::Generate(args) => generate::run(context, args).await,
        KindCommand::Docs(args) => docs::run(context, args).await,
        KindCommand::Push(args) => push::run(context, args).await,
    }
}

#[derive(Args)]
struct Network {
    /// Allow HTTP without TLS to a host other than loopback
    #[arg(long)]
    plain_http: bool,
}

impl Network {
    fn transport(&self) -> Transport {
        if self.plain_http { Transport::PlainHttp } else { Transport::Secure }
    }
}

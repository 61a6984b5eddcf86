//! `kind`: the commands of a Kind's author, and of whoever installs one.

mod add;
mod build;
mod inspect;
mod new;
mod push;
mod test;

use clap::{Args, Subcommand};
use delonix_author::Transport;
use delonix_model::Errors;
use serde_json::Value;

use super::{Context, Exit};
use crate::render;

#[derive(Subcommand)]
pub enum KindCommand {
    /// Start a Kind that works as it stands
    New(new::NewArgs),
    /// Build a Kind's source into a component
    Build(build::BuildArgs),
    /// Check a Kind against the ten laws, then run its author's cases
    Test(test::TestArgs),
    /// Show a Kind's facts, fields and imports, and the grant that it would need
    Inspect(inspect::InspectArgs),
    /// Copy a Kind into kinds/ and pin it in delonix.lock, or restore all that are pinned
    Add(add::AddArgs),
    /// Push a Kind to an OCI registry
    Push(push::PushArgs),
}

pub async fn run(context: &mut Context, command: KindCommand) -> Result<Exit, Errors> {
    match command {
        KindCommand::New(args) => new::run(context, args).await,
        KindCommand::Build(args) => build::run(context, args).await,
        KindCommand::Test(args) => test::run(context, args).await,
        KindCommand::Inspect(args) => inspect::run(context, args).await,
        KindCommand::Add(args) => add::run(context, args).await,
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

/// Prints a result in the form that was asked for.
fn answer(context: &Context, json: &Value, text: &str) -> Exit {
    if context.wants_json() {
        render::print_json(json);
    } else {
        render::print(&text.lines().map(|line| render::clean(line) + "\n").collect::<String>());
    }
    Exit::Done
}

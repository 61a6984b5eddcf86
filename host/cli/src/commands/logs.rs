//! `logs`.

use clap::Args;
use delonix_engine::{Goal, Request};
use delonix_model::{Errors, Key};
use serde_json::json;

use super::{Context, Exit};
use crate::args::FileArgs;
use crate::render;

#[derive(Args)]
pub struct LogsArgs {
    /// A resource that the stack owns
    #[arg(value_name = "Kind/name")]
    resource: Key,
    /// Only the last lines
    #[arg(long, value_name = "N")]
    tail: Option<u32>,
    #[command(flatten)]
    files: FileArgs,
}

pub async fn run(context: &mut Context, args: LogsArgs) -> Result<Exit, Errors> {
    let mut session = context.open(&args.files, Goal::Remembered).await?;
    let kind = Some(session.facts(&args.resource.kind).await?.kind);
    let plan =
        session.plan(&Request { goal: Goal::Remembered, kind, ..Request::default() }).await?;
    let text = plan.logs(&args.resource, args.tail).await?;
    if !context.print_items(text.lines().map(|line| json!(line))) {
        // A workload must not be able to drive the terminal.
        let lines = text
            .lines()
            .map(|line| Vec::from_iter(line.split('\t').map(render::clean)).join("\t") + "\n");
        render::print(&lines.collect::<String>());
    }
    Ok(Exit::Done)
}

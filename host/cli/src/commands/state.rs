use clap::Subcommand;
use delonix_plan::Errors;

use crate::commands::{Context, Exit};

#[derive(Subcommand)]
pub enum StateCommand {}

pub async fn run(_: &mut Context, _: StateCommand) -> Result<Exit, Errors> {
    Ok(Exit::Error)
}

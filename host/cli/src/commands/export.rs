use clap::Args;
use delonix_plan::Errors;

use crate::commands::{Context, Exit};

#[derive(Args)]
pub struct ExportArgs {}

pub async fn run(_: &mut Context, _: ExportArgs) -> Result<Exit, Errors> {
    Ok(Exit::Error)
}

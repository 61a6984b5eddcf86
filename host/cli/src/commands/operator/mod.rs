use clap::Args;
use delonix_plan::Errors;

use crate::commands::{Context, Exit};

#[derive(Args)]
pub struct OperatorArgs {}

pub async fn run(_: &mut Context, _: OperatorArgs) -> Result<Exit, Errors> {
    Ok(Exit::Error)
}

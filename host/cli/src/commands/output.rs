//! `output`.

use std::io::Write;

use clap::Args;
use delonix_engine::Goal;
use delonix_model::Errors;
use serde_json::Value;

use super::{Context, Exit};
use crate::args::FileArgs;
use crate::render;

#[derive(Args)]
pub struct OutputArgs {
    /// An output of a resource, a lookup or a module's instance; with no OUTPUT, all of them
    #[arg(value_name = "Kind/name[.OUTPUT]")]
    name: String,
    /// Print sensitive values too
    #[arg(long)]
    reveal: bool,
    #[command(flatten)]
    files: FileArgs,
}

pub async fn run(context: &mut Context, args: OutputArgs) -> Result<Exit, Errors> {
    let mut session = context.open(&args.files, Goal::Remembered).await?;
    match session.output(&args.name, args.reveal).await? {
        value if context.wants_json() => render::print_json(&value),
        // A script needs it exactly as it is.
        Value::String(text) => _ = writeln!(std::io::stdout(), "{text}"),
        value @ (Value::Array(_) | Value::Object(_)) => {
            render::print(&delonix_yaml::to_string(&value))
        }
        Value::Null => render::print("\n"),
        value => render::print(&format!("{value}\n")),
    }
    Ok(Exit::Done)
}

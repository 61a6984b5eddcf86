//! `discover`.

use clap::Args;
use delonix_engine::{Goal, Report};
use delonix_model::Errors;
use delonix_project::Inputs;
use delonix_project::discovery::{Discovery, discover};

use super::{Context, Exit};
use crate::render;

#[derive(Args)]
pub struct DiscoverArgs {
    /// Children refer to their parents if those are named too, or are in the stack
    #[arg(value_name = "KIND|PACKAGE", required = true)]
    names: Vec<String>,
    /// Which of the granted endpoints to ask. The documents then name it
    #[arg(long, value_name = "NAME")]
    endpoint: Option<String>,
    /// Which machine to look at, in place of this one. The documents then name it
    #[arg(long, value_name = "NAME", conflicts_with = "endpoint")]
    machine: Option<String>,
}

pub async fn run(
    context: &mut Context,
    DiscoverArgs { names, endpoint, machine }: DiscoverArgs,
) -> Result<Exit, Errors> {
    let mut session =
        context.open_with(context.global.options(), &Inputs::default(), Goal::Remembered).await?;
    let Discovery { documents, warnings, errors } =
        discover(&mut session, &names, endpoint.as_deref(), machine.as_deref()).await?;
    let report = Report { warnings, ..Report::failure(context.stack.clone(), errors) };
    if documents.is_empty() && report.errors.is_empty() {
        render::say(
            "Found nothing that no stack owns. If there should be something, check how the endpoint's URL ends.\n",
        );
    }
    if context.wants_json() {
        let mut json = serde_json::json!(render::json::report(&report));
        json["items"] = documents.into();
        render::print_json(&json);
    } else {
        render::print_documents(documents);
    }
    render::diagnostics(&report);
    Ok(if report.errors.is_empty() { Exit::Done } else { Exit::Error })
}

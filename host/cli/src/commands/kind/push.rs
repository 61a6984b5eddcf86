//! `kind push`.

use clap::Args;
use delonix_author::{KindSource, Pushed, push};
use delonix_model::Errors;
use delonix_project::Catalogue;
use serde_json::json;

use super::{Context, Exit, Network, answer};

#[derive(Args)]
pub struct PushArgs {
    /// The component
    file: String,
    /// Where it goes. The login is Docker's
    #[arg(value_name = "oci://HOST/NAME:TAG")]
    target: String,
    #[command(flatten)]
    network: Network,
}

pub async fn run(
    context: &Context,
    PushArgs { file, target, network }: PushArgs,
) -> Result<Exit, Errors> {
    let project = context.project()?;
    let (stock, source) = (Catalogue::stock(project.clone())?, KindSource::parse(&project, &file)?);
    let Pushed { entry, manifest } =
        push(&project, &stock, &source, &target, network.transport()).await?;

    let (kind, version, digest) =
        (&entry.facts().kind, &entry.facts().version, entry.component.digest());
    let json = json!({
        "kind": kind, "version": version, "reference": target, "digest": digest, "manifest": manifest,
    });
    let text = format!(
        "Pushed {kind} {version} to {target}\n  component {digest}\n  manifest  {manifest}"
    );
    Ok(answer(context, &json, &text))
}

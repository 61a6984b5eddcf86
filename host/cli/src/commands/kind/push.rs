//! `kind push`.

use std::path::PathBuf;

use clap::Args;
use delonix_author::{KindSource, PushOptions, Pushed, SigningKey, push};
use delonix_model::Errors;
use delonix_project::Catalogue;
use serde_json::json;

use super::{Context, Exit, Network, answer};

#[derive(Args)]
pub struct PushArgs {
    /// A Kind's file, or a package's folder
    #[arg(value_name = "FILE|DIR")]
    file: String,
    /// Where it goes. The login is Docker's
    #[arg(value_name = "oci://HOST/NAME:TAG")]
    target: String,
    /// Sign it with this key of cosign's, whose password is in COSIGN_PASSWORD
    #[arg(long, value_name = "KEY")]
    sign: Option<PathBuf>,
    /// Move the tag, if another version has it
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    network: Network,
}

pub async fn run(
    context: &Context,
    PushArgs { file, target, sign, force, network }: PushArgs,
) -> Result<Exit, Errors> {
    let project = context.project()?;
    let (stock, source) = (Catalogue::stock(project.clone())?, KindSource::parse(&project, &file)?);
    let key = sign.map(|file| SigningKey::read(&project.argument_path(&file))).transpose()?;
    let options = PushOptions { transport: network.transport(), key, overwrites: force };
    let Pushed { name, version, digest, manifest } =
        push(&project, &stock, &source, &target, &options).await?;

    let is_signed = options.key.is_some();
    let json = json!({ "kind": name, "version": version, "reference": target, "digest": digest, "manifest": manifest, "signed": is_signed });
    let signed = if is_signed { ", and signed it" } else { "" };
    let text = format!(
        "Pushed {name} {version} to {target}{signed}\n  contents  {digest}\n  manifest  {manifest}"
    );
    Ok(answer(context, &json, &text))
}

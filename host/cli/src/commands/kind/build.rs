//! `kind build`.

use std::path::PathBuf;

use clap::Args;
use delonix_author::{Built, build};
use delonix_model::Errors;
use delonix_project::Catalogue;
use serde_json::json;

use super::{Context, Exit, answer};

#[derive(Args)]
pub struct BuildArgs {
    /// The Kind's source
    #[arg(value_name = "DIR", default_value = ".")]
    source: PathBuf,
    /// Where the component goes [default: DIR/NAME.wasm]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

pub async fn run(context: &Context, args: BuildArgs) -> Result<Exit, Errors> {
    let project = context.project()?;
    let (dir, out) =
        (project.argument_path(&args.source), args.out.map(|out| project.dir.join(out)));
    let Built { entry, path, size } = build(&Catalogue::stock(project.clone())?, &dir, out).await?;

    let (kind, version) = (&entry.facts().kind, &entry.facts().version);
    let (file, digest) = (project.name_of(&path), entry.component.digest());
    let json =
        json!({ "kind": kind, "version": version, "file": file, "size": size, "digest": digest });
    let text = format!("Built {kind} {version}: {file}, {} KB, {digest}", size.div_ceil(1000));
    Ok(answer(context, &json, &text))
}

//! `export`.

use std::path::PathBuf;

use clap::Args;
use delonix_engine::Goal;
use delonix_model::{Code, Diagnostic, Errors, Key};
use delonix_project::export::{Exported, write_kustomize};
use serde_json::json;

use super::{Context, Exit};
use crate::args::FileArgs;
use crate::language::fill;
use crate::render::{self, tr};

#[derive(Args)]
pub struct ExportArgs {
    /// Write base/, to commit, and local/, with what is this cluster's, into this directory
    #[arg(long, value_name = "DIR")]
    kustomize: PathBuf,
    /// Take up the passwords that the state kept when their Secrets were removed
    #[arg(long)]
    adopt: bool,
    #[command(flatten)]
    files: FileArgs,
}

pub async fn run(context: &mut Context, args: ExportArgs) -> Result<Exit, Errors> {
    let mut session = context.open(&args.files, Goal::Manifests).await?;
    let Exported { objects, stored, left_out } = session.export(args.adopt).await?;
    if objects.is_empty() {
        return Err(Diagnostic::new(Code::Usage, "the manifests declare no Kubernetes object")
            .help("only a Suite and a KubernetesObject can be exported")
            .into());
    }
    let dir = context.global.options().argument_path(&args.kustomize);
    let written = write_kustomize(&dir, objects)?;

    let names = |keys: &[Key]| Vec::from_iter(keys.iter().map(Key::to_string));
    let (stored, left_out) = (names(&stored), names(&left_out));
    if context.wants_json() {
        render::print_json(&json!({
            "base": written.base, "local": written.local,
            "stored": stored, "leftOut": left_out, "pushed": false,
        }));
        return Ok(Exit::Done);
    }
    let line =
        |label: &str, value: &dyn std::fmt::Display| render::print(&format!("{label}: {value}\n"));
    line(&fill(tr("Objects in {}"), dir.join("base").display()), &written.base);
    line(&fill(tr("Objects in {}"), dir.join("local").display()), &written.local);
    if !stored.is_empty() {
        line(tr("Secrets stored in the state"), &stored.join(", "));
    }
    if !left_out.is_empty() {
        line(tr("Not Kubernetes objects, and left out"), &left_out.join(", "));
    }
    let command = format!("kubectl apply -k {}", dir.join("local").display());
    line(tr("Nothing was pushed, committed or sent to a cluster. To deploy it"), &command);
    Ok(Exit::Done)
}

//! `kind remove`.

use clap::Args;
use delonix_author::{pinned, remove};
use delonix_engine::Goal;
use delonix_model::{Code, Diagnostic, Errors};
use delonix_project::{Catalogue, Dependencies, Lockfile, Session};
use serde_json::json;

use super::{Context, Exit, answer};

#[derive(Args)]
pub struct RemoveArgs {
    /// A Kind or a package of delonix.lock
    name: String,
    /// Even if the stack has resources of it, which nothing could then remove
    #[arg(long)]
    force: bool,
}

pub async fn run(
    context: &mut Context,
    RemoveArgs { name, force }: RemoveArgs,
) -> Result<Exit, Errors> {
    context.global.no_secrets = true;
    let project = context.project()?;
    let lock = Lockfile::read(&project)?;
    let path = project.kinds_dir.join(&pinned(&lock, &name)?.file);
    if !force {
        let (mut catalogue, _) = Catalogue::salvage(project.clone(), &lock).await?;
        let own = catalogue
            .own()
            .await?
            .filter(|it| it.file.as_ref().is_some_and(|file| file.starts_with(&path)));
        let kinds = Vec::from_iter(own.map(|it| it.facts().kind.clone()).chain([name.clone()]));
        let dependencies = Dependencies::new(catalogue, project.stores()?.open()?);
        let session =
            Session::assemble(project.clone(), dependencies, &Default::default(), Goal::Remembered)
                .await?;
        let records = session.snapshot().await?.records;
        let mut used =
            records.iter().filter(|(key, record)| !record.unowned && kinds.contains(&key.kind));
        if let Some((key, _)) = used.next() {
            let more = match used.count() {
                0 => String::new(),
                count => format!(" and {count} more"),
            };
            let error = Diagnostic::new(
                Code::StillNeeded,
                format!("the stack `{}` still has {key}{more}", session.stack()),
            );
            return Err(error.help("`delete` or `forget` those first; or add --force").into());
        }
    }
    let (pin, is_deleted) = remove(&project, &name).await?;
    let file = project.name_of(&path);
    let mut text = match is_deleted {
        true => format!("Removed {name} {}, and {file}.", pin.version),
        false => format!(
            "{name} {} is no longer pinned. {file} is its own source, so it stays.",
            pin.version
        ),
    };
    if is_deleted && project.config.grants.contains_key(&name) {
        text += "\nIts grant is still in delonix.yaml.";
    }
    Ok(answer(
        context,
        &json!({ "kind": name, "version": pin.version, "file": pin.file, "deleted": is_deleted }),
        &text,
    ))
}

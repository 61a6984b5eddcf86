//! `kind add`.

use clap::Args;
use delonix_author::{
    Added, KindSource, Restored, Transport, add, grant_lines, needed_grant, restore,
};
use delonix_engine::Report;
use delonix_model::Errors;
use delonix_project::{Pin, Project};
use serde_json::{Value, json};

use super::{Context, Exit, Network, answer};
use crate::render;

#[derive(Args)]
pub struct AddArgs {
    /// With none, restore what delonix.lock names
    #[arg(value_name = "FILE|URL|oci://…")]
    source: Option<String>,
    #[command(flatten)]
    network: Network,
}

pub async fn run(context: &Context, args: AddArgs) -> Result<Exit, Errors> {
    let (project, transport) = (context.project()?, args.network.transport());
    let Some(source) = args.source else { return restore_all(context, &project, transport).await };
    let source = KindSource::parse(&project, &source)?;
    let Added { entry, pin, previous, gained, warnings } =
        add(&project, &source, transport).await?;

    let kind = &entry.facts().kind;
    let mut text = format!("Added {}, {}\n", describe(&project, kind, &pin), pin.digest);
    if let Some(Pin { version, source, .. }) =
        previous.as_ref().filter(|old| old.digest != pin.digest)
    {
        text += &format!("It replaces {version}, from {source}.\n");
    }
    if !gained.is_empty() {
        text += &format!("This version imports more than the last: {}.\n", gained.join(", "));
    }
    text += &match (grant_lines(&entry), project.config.grants.contains_key(kind)) {
        (None, _) => "It needs no grant.".into(),
        (Some(lines), true) => {
            format!("It keeps its grant in delonix.yaml. It needs one like this:\n\n{lines}")
        }
        (Some(lines), false) => {
            format!("It has no grant yet. To give it one, add to delonix.yaml:\n\n{lines}")
        }
    };
    let mut json = item(kind, &pin);
    json["previous"] = json!(previous);
    json["gained"] = json!(gained);
    json["grant"] = json!(needed_grant(&entry));
    render::diagnostics(&Report { warnings, ..Report::failure(None, Vec::new()) });
    Ok(answer(context, &json, &text))
}

async fn restore_all(
    context: &Context,
    project: &Project,
    transport: Transport,
) -> Result<Exit, Errors> {
    let (mut items, mut text, mut errors) = (Vec::new(), String::new(), Vec::new());
    for result in restore(project, transport).await? {
        match result {
            Ok(Restored { kind, pin, fetched }) => {
                let verb = if fetched { "Restored" } else { "Kept" };
                text += &format!("{verb} {}\n", describe(project, &kind, &pin));
                let mut item = item(&kind, &pin);
                item["restored"] = fetched.into();
                items.push(item);
            }
            Err(error) => errors.push(error),
        }
    }
    if items.is_empty() && errors.is_empty() {
        text += "No Kind is pinned in delonix.lock.";
    }
    // A failure prints a JSON object of its own.
    if errors.is_empty() || !context.wants_json() {
        answer(context, &json!({ "items": items }), &text);
    }
    if errors.is_empty() { Ok(Exit::Done) } else { Err(errors) }
}

fn describe(project: &Project, kind: &str, pin: &Pin) -> String {
    format!("{kind} {} as {}", pin.version, project.name_of(&project.kinds_dir.join(&pin.file)))
}

fn item(kind: &str, pin: &Pin) -> Value {
    let mut item = json!(pin);
    item["kind"] = kind.into();
    item
}

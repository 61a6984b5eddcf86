//! `kind inspect`.

use std::slice::from_ref;
use std::sync::Arc;

use clap::Args;
use delonix_author::{KindSource, grant_lines, needed_grant};
use delonix_model::{Errors, FieldOutline};
use delonix_project::{Catalogue, Entry, Package};
use serde_json::{Value, json};

use super::subject::named;
use super::{Context, Exit, Network, answer};
use crate::commands::kinds;
use crate::render::{self, fields};

#[derive(Args)]
pub struct InspectArgs {
    /// A Kind's file or a package, or the name of either
    #[arg(value_name = "FILE|KIND|URL|oci://…")]
    subject: String,
    #[command(flatten)]
    network: Network,
}

pub async fn run(
    context: &Context,
    InspectArgs { subject, network }: InspectArgs,
) -> Result<Exit, Errors> {
    let project = context.project()?;
    let path = project.argument_path(subject.as_ref());
    let entries = if subject.contains(['/', '.', ':']) || path.is_file() || Package::is_in(&path) {
        let (source, stock) =
            (KindSource::parse(&project, &subject)?, Catalogue::stock(project.clone())?);
        source.load(&project, &stock, network.transport()).await?.0
    } else {
        named(&project, &subject).await?.entries
    };
    let (mut items, texts): (Vec<_>, Vec<_>) =
        entries.iter().map(describe).collect::<Result<_, _>>()?;
    let json = if items.len() == 1 { items.remove(0) } else { json!({ "items": items }) };
    Ok(answer(context, &json, &texts.join("\n\n")))
}

fn describe(entry: &Arc<Entry>) -> Result<(Value, String), Errors> {
    let (facts, schema) = (entry.facts(), entry.schema()?);
    let outline = schema.outline();

    let mut json = kinds::item(entry);
    json["description"] = json!(schema.json().get("description"));
    json["lifecycle"] = json!(facts.form.behaviour().map(|it| &it.reach));
    json["presence"] = json!(facts.form.behaviour().map(|it| it.presence));
    json["outputs"] = json!(facts.extras.outputs);
    json["extras"] = json!(facts.extras);
    json["fields"] = fields::json(&outline);
    json["grant"] = json!(needed_grant(from_ref(entry)));
    json["schema"] = schema.json().clone();
    let text = text(entry, &json, &outline);
    Ok((json, text))
}

fn text(entry: &Arc<Entry>, json: &Value, outline: &FieldOutline) -> String {
    let facts = entry.facts();
    let word = |key: &str| json[key].as_str().unwrap_or_default().to_owned();
    let rows = [
        ("Kind", format!("{} {}", facts.kind, facts.version)),
        ("About", fields::first_paragraph(outline.description)),
        ("Names", facts.names().skip(1).collect::<Vec<_>>().join(", ")),
        ("API versions", facts.api_versions.join(", ")),
        ("Form", kinds::form(facts)),
        ("Domain", facts.domain.clone()),
        ("Namespaced", word("namespaced")),
        ("Stack groups", facts.groups().join(", ")),
        ("Presence", word("presence")),
        ("Never removed", facts.reach().limit().unwrap_or_default().into()),
        ("Outputs", facts.extras.outputs.keys().cloned().collect::<Vec<_>>().join(", ")),
        (
            "Imports",
            Some(entry.component.capabilities().join(", "))
                .filter(|it| !it.is_empty())
                .unwrap_or("nothing".into()),
        ),
        ("Source", entry.source.clone()),
        ("Digest", entry.component.digest().into()),
    ];
    let rows = rows.iter().filter(|(_, value)| !value.is_empty());
    let facts: String =
        rows.map(|(title, value)| format!("{title:15}{}\n", render::clean(value))).collect();
    let fields = fields::table(outline);
    let grant = grant_lines(entry.package.as_ref().unwrap_or(&entry.facts().kind), from_ref(entry))
        .map(|lines| format!("It needs a grant like this:\n\n{lines}"));
    format!("{facts}\n{fields}\n{}", grant.as_deref().unwrap_or("It needs no grant."))
}

//! `kind inspect`.

use std::sync::Arc;

use clap::Args;
use delonix_author::{Source, grant_lines, needed_grant};
use delonix_engine::{Catalogue, Entry};
use delonix_plan::{Errors, Marks};
use serde::Serialize;
use serde_json::{Value, json};

use super::{Context, Exit, Network, answer, project};
use crate::commands::kinds;
use crate::render;

#[derive(Args)]
pub struct InspectArgs {
    /// A component, or the name of a loaded Kind
    #[arg(value_name = "FILE|KIND|URL|oci://…")]
    subject: String,
    #[command(flatten)]
    network: Network,
}

#[derive(Serialize)]
struct Field {
    name: String,
    marks: Vec<String>,
    description: Option<String>,
}

pub async fn run(
    context: &Context,
    InspectArgs { subject, network }: InspectArgs,
) -> Result<Exit, Errors> {
    let project = project(context)?;
    let entry = if subject.contains(['/', '.']) || project.argument_path(subject.as_ref()).is_file()
    {
        let source = Source::parse(&project, &subject)?;
        let stock = Catalogue::stock(project.clone())?;
        Arc::new(source.load(&project, &stock, network.transport()).await?.0)
    } else {
        let mut catalogue = Catalogue::open(project).await?;
        catalogue.find(&subject).await?.ok_or_else(|| catalogue.unknown(&subject))?
    };
    let (facts, schema) = (entry.facts(), entry.schema()?);
    let fields = fields("", schema.marks(), schema.json(), schema.json());

    let mut json = kinds::item(&entry);
    json["description"] = json!(schema.json().get("description"));
    json["lifecycle"] = json!(facts.form.behaviour().map(|it| &it.reach));
    json["presence"] = json!(facts.form.behaviour().map(|it| it.presence));
    json["outputs"] = json!(facts.extras.outputs);
    json["extras"] = json!(facts.extras);
    json["fields"] = json!(fields);
    json["grant"] = json!(needed_grant(&entry));
    json["schema"] = schema.json().clone();
    let text = text(&entry, &json, fields);
    Ok(answer(context, &json, &text))
}

/// Every field below `schema`, nested ones by their dotted paths.
fn fields(prefix: &str, marks: &Marks, schema: &Value, root: &Value) -> Vec<Field> {
    let referred = schema["$ref"].as_str().and_then(|to| root.pointer(to.strip_prefix('#')?));
    let schema = referred.unwrap_or(schema);
    let mut found = Vec::new();
    for (key, marks) in &marks.fields {
        let (name, own) = (format!("{prefix}{key}"), &schema["properties"][key]);
        let is_required =
            schema["required"].as_array().is_some_and(|all| all.contains(&json!(key)));
        let flags = [
            (is_required, "required"),
            (marks.hot, "hot"),
            (marks.set, "set"),
            (marks.sensitive, "sensitive"),
            (marks.write_only, "write-only"),
        ];
        let flags = flags.into_iter().filter(|flag| flag.0).map(|flag| flag.1.to_owned());
        let renamed = marks.renamed_from.iter().map(|old| format!("renamed from {old}"));
        let description = own["description"].as_str().map(Into::into);
        found.push(Field {
            name: name.clone(),
            marks: flags.chain(renamed).collect(),
            description,
        });
        found.extend(fields(&format!("{name}."), marks, own, root));
        if let Some(others) = &marks.others {
            let each = own.get("items").unwrap_or(&own["additionalProperties"]);
            found.extend(fields(&format!("{name}[]."), others, each, root));
        }
    }
    found
}

fn text(entry: &Entry, json: &Value, fields: Vec<Field>) -> String {
    let facts = entry.facts();
    let word = |key: &str| json[key].as_str().unwrap_or_default().to_owned();
    let rows = [
        ("Kind", format!("{} {}", facts.kind, facts.version)),
        ("About", first_paragraph(&word("description"))),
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
    let row = |field: Field| {
        vec![
            field.name,
            field.marks.join(", "),
            first_paragraph(&field.description.unwrap_or_default()),
        ]
    };
    let fields =
        render::table(&["FIELD", "MARKS", "DESCRIPTION"], fields.into_iter().map(row).collect());
    let grant = grant_lines(entry).map(|lines| format!("It needs a grant like this:\n\n{lines}"));
    format!("{facts}\n{fields}\n{}", grant.as_deref().unwrap_or("It needs no grant."))
}

fn first_paragraph(text: &str) -> String {
    text.lines().take_while(|line| !line.is_empty()).collect::<Vec<_>>().join(" ")
}

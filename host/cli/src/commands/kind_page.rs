//! The reference of one Kind, in Markdown.

use delonix_model::{Errors, FieldOutline, Namespaced};
use delonix_project::Entry;

use super::{grants, kinds};
use crate::render::fields;

pub fn kind(entry: &Entry) -> Result<String, Errors> {
    let (facts, schema) = (entry.facts(), entry.schema()?);
    let outline = schema.outline();
    let namespaced = match facts.namespaced {
        Namespaced::Never => "no",
        Namespaced::Always => "yes",
        Namespaced::PerDocument => "if the document gives a namespace",
    };
    let about = [
        ("apiVersion", quoted(&facts.api_versions)),
        ("Other names", quoted(&Vec::from_iter(facts.names().skip(1).map(String::from)))),
        ("Form", kinds::form(facts)),
        ("Namespaced", namespaced.into()),
        ("Stack group", quoted(facts.groups())),
        ("Never removed", facts.reach().limit().unwrap_or_default().into()),
        (
            "Default grant",
            if entry.file.is_some() {
                String::new()
            } else {
                quoted(&grants::lines(&entry.grant.to_fields()))
            },
        ),
    ];
    let about = about.iter().filter(|it| !it.1.is_empty());
    let about: String = about.map(|(title, value)| format!("- {title}: {value}\n")).collect();
    let field = |(path, field): (String, &FieldOutline)| {
        let rules = fields::rules(field).into_iter().filter(|it| it.0 != "minLength");
        let rules: String = rules.map(|(word, value)| format!(" ({word}: `{value}`)")).collect();
        let meaning = format!("{}{rules}", field.description.unwrap_or_default());
        vec![format!("`{path}`"), format!("`{}`", field.type_name), fields::marks(field), meaning]
    };
    let fields = table(
        &["Field", "Type", "Marks", "Meaning"],
        outline.flatten().into_iter().map(field).collect(),
    );
    let outputs =
        facts.extras.outputs.iter().map(|(name, about)| vec![format!("`{name}`"), about.clone()]);
    let outputs = table(&["Output", "Meaning"], outputs.collect());
    let description = outline.description.unwrap_or_default();
    Ok(format!("\n## {}\n\n{description}\n\n{about}{fields}{outputs}", facts.kind))
}

pub fn quoted(words: &[String]) -> String {
    words.iter().map(|word| format!("`{word}`")).collect::<Vec<_>>().join(", ")
}

/// Nothing, if there are no rows.
pub fn table(heading: &[&str], rows: Vec<Vec<String>>) -> String {
    let cell = |text: &String| format!(" {} |", text.replace('|', r"\|").replace('\n', " "));
    let body: String =
        rows.iter().map(|row| format!("|{}\n", row.iter().map(cell).collect::<String>())).collect();
    match body.is_empty() {
        true => body,
        false => {
            format!("\n| {} |\n|{}\n{body}", heading.join(" | "), "---|".repeat(heading.len()))
        }
    }
}

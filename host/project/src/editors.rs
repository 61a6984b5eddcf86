//! The JSON Schemas that editors check files against.

use std::collections::BTreeMap;
use std::sync::Arc;

use delonix_manifest::Heading;
use delonix_model::{Bundle, BundledSchema, Code, Diagnostic, Facts, Fields, Form, Schema};
use serde_json::{Value, json};

use crate::catalogue::Entry;
use crate::project::{CONFIG_FILE, Config};

/// A document's `metadata`, as it is written.
pub fn metadata() -> Result<Schema, Diagnostic> {
    let mut schema = schemars::schema_for!(Heading).to_value();
    schema["description"] = "The resource's name, and how it is to be treated.".into();
    schema["properties"]["forEach"] = json!({
        "type": ["array", "object"],
        "description": "Makes one document for each entry, with `${each.key}` and `${each.value}`.",
    });
    schema["properties"]["machines"] = json!({
        "type": ["array", "string"],
        "description": "Makes one copy on each of these machines: a name, `all`, a selector, or a list of those.",
    });
    schema["properties"]["when"] = json!({
        "type": ["boolean", "string"],
        "description": "A condition. The document is left out unless it holds.",
    });
    schema["properties"]["requires"] = json!({
        "type": "array",
        "description": "Conditions that must hold, each with the message that is given if it does not.",
        "items": {
            "type": "object", "required": ["condition", "message"], "additionalProperties": false,
            "properties": {"condition": {"type": ["boolean", "string"]}, "message": {"type": "string"}},
        },
    });
    Schema::new(schema).map_err(|problem| Diagnostic::new(Code::BadDocument, problem))
}

/// Whether its spec is made of the other Kinds' groups, which its own schema cannot list.
pub fn holds_groups(facts: &Facts) -> bool {
    facts.form == Form::Aggregate && facts.extras.names_stack
}

pub fn config() -> Value {
    single(CONFIG_FILE, &schemars::schema_for!(Config).to_value(), false)
}

/// For a Kind that is written in YAML, and a file of its primitives.
pub fn definition() -> Result<Value, Diagnostic> {
    Ok(single(
        "A Kind for delonix-host",
        &delonix_plugin::file_schema().map_err(|error| *error)?,
        true,
    ))
}

fn single(title: &str, schema: &Value, takes_references: bool) -> Value {
    let mut bundle = Bundle::new(takes_references);
    let root = bundle.add("file", schema).schema();
    bundle.finish(title, root)
}

/// For documents of the `wanted` Kinds. A group may be that of any in `all`.
pub fn manifests(all: &[Arc<Entry>], wanted: &[Arc<Entry>]) -> Result<Value, Diagnostic> {
    let mut bundle = Bundle::new(true);
    let metadata = bundle.add("metadata", metadata()?.json());
    let needed = if wanted.iter().any(|it| holds_groups(it.facts())) { all } else { wanted };
    let mut specs = BTreeMap::new();
    let mut groups = Fields::new();
    for facts in needed.iter().map(|it| it.facts()).filter(|it| !holds_groups(it)) {
        let spec = bundle.add(&facts.kind, &facts.schema);
        let group = group(&bundle, facts, &metadata, &spec);
        groups.extend(facts.groups().iter().map(|key| (key.clone(), group.clone())));
        specs.insert(&facts.kind, spec);
    }
    let groups = bundle.define_fields("groups", groups);

    let rule = |entry: &Arc<Entry>| {
        let facts = entry.facts();
        json!({
            "if": {"required": ["kind"], "properties": {"kind": any_case(facts.names())}},
            "then": document(&bundle, facts, specs.get(&facts.kind).unwrap_or(&groups)),
        })
    };
    let kinds: Vec<_> = wanted.iter().map(|it| it.facts().kind.as_str()).collect();
    let names = wanted.iter().flat_map(|it| it.facts().names());
    let document = json!({
        "type": "object",
        "required": ["apiVersion", "kind", "metadata"],
        "properties": {
            "kind": {"anyOf": [{"enum": kinds}, any_case(names)]},
            "metadata": bundle.loosened(metadata.schema(), false),
        },
        "allOf": wanted.iter().map(rule).collect::<Value>(),
    });
    let list = json!({"type": "array", "items": {"$ref": "#/$defs/manifest"}});
    let manifest = json!({
        "if": {"type": "array"},
        "then": list,
        "else": {
            "if": {"type": "object", "required": ["kind"], "properties": {"kind": any_case(["List"])}},
            "then": {"required": ["items"], "properties": {"items": list}},
            "else": document,
        },
    });
    let root = bundle.define("manifest", manifest);
    Ok(bundle.finish("Manifests for delonix-host", root))
}

fn document(bundle: &Bundle, facts: &Facts, spec: &BundledSchema) -> Value {
    let envelope = ["apiVersion", "kind", "metadata", "spec"];
    json!({
        "description": about(facts),
        "properties": {
            "apiVersion": {"enum": facts.api_versions},
            "spec": {"if": {"type": "null"}, "else": bundle.loosened(spec.schema(), false)},
        },
        "if": {"required": ["spec"], "properties": {"spec": {"not": {"type": "null"}}}},
        "then": {"propertyNames": {"enum": envelope}},
        "else": spec.beside(&envelope),
    })
}

/// A list of items, each with its `spec` beside the keys of `metadata`.
fn group(bundle: &Bundle, facts: &Facts, metadata: &BundledSchema, spec: &BundledSchema) -> Value {
    let mut item = metadata.beside(&["spec"]);
    item["properties"] = json!({"spec": bundle.loosened(spec.schema(), true)});
    let items = json!({"type": "array", "items": bundle.loosened(item, false)});
    let mut group = bundle.loosened(items, true);
    group["description"] = about(facts).into();
    group
}

fn about(facts: &Facts) -> &str {
    facts.schema["description"].as_str().unwrap_or(&facts.kind)
}

/// JSON Schema's patterns have no flag for this. A name holds no `]`, `^` or `\`.
fn any_case<'a>(names: impl IntoIterator<Item = &'a str>) -> Value {
    let letter = |c: char| match c.is_ascii_alphabetic() {
        true => format!("[{}{}]", c.to_ascii_uppercase(), c.to_ascii_lowercase()),
        false => format!("[{c}]"),
    };
    let names: Vec<String> = names.into_iter().map(|it| it.chars().map(letter).collect()).collect();
    json!({"type": "string", "pattern": format!("^({})$", names.join("|"))})
}

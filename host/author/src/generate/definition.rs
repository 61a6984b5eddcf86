//! From a schema to the field of a YAML Kind.

use delonix_model::{Fields, is_secret_name};
use serde_json::{Value, json};

use super::examples;
use super::shape::ApiShape;

const DEEPEST: usize = 4;

/// What takes its value away. Null does so in a merge patch; a server that ignores it fails the apply.
pub fn cleared(shape: &ApiShape) -> Value {
    let is_free_text = ["enum", "format", "pattern", "minLength"]
        .iter()
        .all(|it| !shape.keywords.contains_key(*it));
    match (shape.keywords.get("default"), shape.type_name.as_str()) {
        (Some(default), _) => default.clone(),
        (_, "array") => json!([]),
        _ if shape.is_nullable => Value::Null,
        (_, "string") if is_free_text => "".into(),
        _ => Value::Null,
    }
}

pub fn definition(name: &str, shape: &ApiShape, depth: usize, prose: bool) -> Fields {
    let values = shape.keywords.get("enum").and_then(Value::as_array).into_iter().flatten();
    let values = Vec::from_iter(
        values.filter(|it| it.is_i64() || it.as_str().is_some_and(|it| !it.is_empty())).cloned(),
    );
    let inner = |shape: &ApiShape| Value::from(definition(name, shape, depth + 1, false));
    let is_plain = shape.properties.keys().all(|it| is_field_name(it));
    let mut own = match (shape.type_name.as_str(), &shape.items) {
        _ if !values.is_empty() => json!({ "type": "enum", "values": values }),
        (word, _) if shape.is_scalar() => json!({ "type": word }),
        _ if depth >= DEEPEST => json!({ "type": "any" }),
        ("array", Some(item)) => json!({ "type": "list", "item-type": inner(item) }),
        ("array", None) => json!({ "type": "list" }),
        ("object", Some(value)) if shape.properties.is_empty() => {
            json!({ "type": "map", "value-type": inner(value) })
        }
        ("object", None) if is_plain && !shape.properties.is_empty() => {
            let written = shape.properties.iter().filter(|(_, it)| !it.flag("readOnly"));
            let fields = written.map(|(name, it)| {
                let mut field = definition(name, it, depth + 1, prose);
                match shape.required.contains(name) {
                    true => field.insert("required".into(), true.into()),
                    false => field.insert("clearWith".into(), cleared(it)),
                };
                (name.clone(), field.into())
            });
            json!({ "type": "object", "fields": Fields::from_iter(fields) })
        }
        ("object" | "recursive", _) => json!({ "type": "object" }),
        _ => json!({ "type": "any" }),
    };
    let limits: &[_] = match own["type"].as_str() {
        Some("string") => {
            &[("minLength", "minLength"), ("maxLength", "maxLength"), ("pattern", "pattern")]
        }
        Some("integer" | "number") => &[("minimum", "min"), ("maximum", "max")],
        Some("list") => {
            &[("minItems", "minItems"), ("maxItems", "maxItems"), ("uniqueItems", "set")]
        }
        _ => &[],
    };
    for (theirs, ours) in limits {
        let is_usable = |it: &&Value| {
            *theirs != "pattern" || it.as_str().is_some_and(|it| regex::Regex::new(it).is_ok())
        };
        if let Some(limit) = shape.keywords.get(*theirs).filter(is_usable) {
            own[*ours] = limit.clone();
        }
    }
    // In a list or a map, it is the text that gets the mark.
    let may_be_secret =
        own["type"] == "string" || shape.type_name == "object" && shape.items.is_none();
    if may_be_secret && (shape.text("format") == "password" || is_secret_name(name)) {
        own["sensitive"] = true.into();
    }
    if prose && !shape.text("description").is_empty() {
        own["description"] = shape.text("description").trim().into();
    }
    let mut own = if let Value::Object(own) = own { own } else { Fields::new() };
    examples::add(
        name,
        &mut own,
        shape.text("format"),
        shape.keywords.get("example").filter(|_| prose),
    );
    own
}

pub fn is_field_name(name: &str) -> bool {
    name.len() < 64
        && name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
}

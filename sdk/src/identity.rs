//! The id of a resource whose `desired` gives none.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::document::touches;
use crate::{Fields, Key};

/// Where an id comes from when [`Kind::desired`](crate::Kind::desired) gives none. Two documents
/// with one id clash, and a renamed document that keeps its id plans as a move.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Identity {
    /// From the fields that are neither hot nor sensitive, as in `banner:out/motd`. From the key
    /// if there are none. This is the default.
    Fields,
    /// From the namespace and name.
    Key,
    /// The document does not decide it, as when a server assigns ids. `converge` and `actual`
    /// report it with [`Observed::id`](crate::Observed::id).
    Assigned,
}

/// The parts of a document, other than its spec, that bear on its id.
#[allow(missing_docs, reason = "hidden, and as in `Document`")]
pub struct Origin {
    pub key: Key,
    pub unknown: Vec<String>,
    pub sensitive: Vec<String>,
}

impl Origin {
    /// From the namespace and name.
    pub fn id_by_key(&self, kind: &str) -> String {
        self.id(kind, &self.key.name)
    }

    /// `None` while a field that it rests on is unknown.
    pub fn id_by_fields(&self, kind: &str, schema: &Value, fields: &Fields) -> Option<String> {
        let mut parts = Vec::new();
        collect(schema, Some(fields), "", "", &mut parts);
        let rests_on = |pointers| parts.iter().any(|part| touches(pointers, &part.pointer));
        if rests_on(&self.unknown) {
            return None;
        }
        if rests_on(&self.sensitive) || parts.iter().all(|part| part.value.is_none()) {
            return Some(self.id_by_key(kind));
        }
        let name = match parts.as_slice() {
            [Part { value: Some(Value::String(text)), .. }] => text.clone(),
            [Part { value: Some(value), .. }] => value.to_string(),
            _ => joined(parts.iter().filter_map(|part| {
                Some(format!("{}={}", part.label.strip_prefix('.')?, part.value.as_ref()?))
            })),
        };
        Some(self.id(kind, &name))
    }

    fn id(&self, kind: &str, name: &str) -> String {
        let namespace = self.key.namespace.as_ref().map(|namespace| format!("{namespace}/"));
        format!("{}:{}{name}", kind.to_ascii_lowercase(), namespace.unwrap_or_default())
    }
}

/// A field that may identify a resource.
struct Part {
    pointer: String,
    /// Its name in an id: the old one of a renamed field, so that the id stays as it was.
    label: String,
    value: Option<Value>,
}

fn collect(
    schema: &Value,
    fields: Option<&Fields>,
    pointer: &str,
    label: &str,
    parts: &mut Vec<Part>,
) {
    let properties = schema["properties"].as_object().into_iter().flatten();
    for (name, schema) in properties.filter(|(_, schema)| !is_marked(schema)) {
        let pointer = format!("{pointer}/{name}");
        let label =
            format!("{label}.{}", schema["x-delonix-renamed-from"].as_str().unwrap_or(name));
        let value = fields.and_then(|fields| fields.get(name));
        if schema.get("properties").is_some() {
            collect(schema, value.and_then(Value::as_object), &pointer, &label, parts);
        } else if !holds_mark(schema) {
            let value = match value {
                Some(Value::Array(items)) if schema["x-delonix-set"] == true => {
                    Some(joined(items.iter().map(Value::to_string)).into())
                }
                value => value.cloned(),
            };
            parts.push(Part { pointer, label, value });
        }
    }
}

fn joined(items: impl Iterator<Item = String>) -> String {
    let mut sorted = BTreeSet::new();
    sorted.extend(items);
    Vec::from_iter(sorted).join(",")
}

fn is_marked(schema: &Value) -> bool {
    schema["x-delonix-hot"] == true || schema["x-delonix-sensitive"] == true
}

/// A list or map with a hot or sensitive part cannot go into an id whole.
fn holds_mark(schema: &Value) -> bool {
    match schema {
        Value::Object(parts) => is_marked(schema) || parts.values().any(holds_mark),
        Value::Array(parts) => parts.iter().any(holds_mark),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn origin() -> Origin {
        Origin { key: Key::new("Banner", "motd"), unknown: Vec::new(), sensitive: Vec::new() }
    }

    fn id(origin: &Origin, properties: Value, fields: Value) -> Option<String> {
        let schema = json!({ "properties": properties });
        origin.id_by_fields("Banner", &schema, fields.as_object().unwrap())
    }

    #[test]
    fn hot_and_sensitive_fields_stay_out_of_an_id() {
        let properties = json!({
            "path": {},
            "text": { "x-delonix-hot": true },
            "login": { "properties": { "password": { "x-delonix-sensitive": true } } },
            "keys": { "items": { "x-delonix-sensitive": true } },
        });
        let fields =
            json!({ "path": "out/motd", "text": "a", "login": { "password": "b" }, "keys": ["c"] });
        assert_eq!(id(&origin(), properties, fields).unwrap(), "banner:out/motd");
    }

    #[test]
    fn several_fields_are_named_and_a_set_has_no_order() {
        let properties = json!({ "a": {}, "b": {}, "c": { "x-delonix-set": true } });
        let id = |fields| id(&origin(), properties.clone(), fields);
        assert_ne!(id(json!({ "a": "x" })), id(json!({ "b": "x" })));
        assert_eq!(id(json!({ "c": [1, 2] })), id(json!({ "c": [2, 1] })));
        assert_eq!(id(json!({})).unwrap(), "banner:motd");
    }

    #[test]
    fn renaming_a_field_keeps_the_id() {
        let renamed = json!({ "z": { "x-delonix-renamed-from": "a" }, "b": {} });
        assert_eq!(
            id(&origin(), renamed, json!({ "z": 1, "b": 2 })),
            id(&origin(), json!({ "a": {}, "b": {} }), json!({ "a": 1, "b": 2 })),
        );
    }

    #[test]
    fn an_unknown_value_gives_no_id_and_a_secret_one_gives_the_key() {
        let id = |origin| id(&origin, json!({ "path": {} }), json!({ "path": "x" }));
        assert_eq!(id(Origin { unknown: vec!["/path".into()], ..origin() }), None);
        assert_eq!(
            id(Origin { sensitive: vec!["/path".into()], ..origin() }).unwrap(),
            "banner:motd"
        );
    }
}

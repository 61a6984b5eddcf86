//! The spec of a lookup, which needs only the fields that say which resource is meant.

use delonix_expr::{child_pointer, escaped};
use delonix_model::Kind;
use serde_json::{Value, json};

/// A Kind cannot read a spec that lacks a required field. So each of those that can change in place,
/// and is no name, gets a stand-in. Gives the pointers to them.
pub fn add_stand_ins(spec: &mut Value, kind: &Kind) -> Vec<String> {
    let (schema, mut pointers) = (kind.schema.json(), Vec::new());
    let Some(spec) = spec.as_object_mut() else { return pointers };
    for field in schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str) {
        let may_identify =
            !kind.schema.marks().child(field).hot || field.to_ascii_lowercase().ends_with("name");
        if may_identify || spec.get(field).is_some_and(|it| !it.is_null()) {
            continue;
        }
        let own = &schema["properties"][field];
        let example =
            [&schema["examples"][0][field], &own["enum"][0]].into_iter().find(|it| !it.is_null());
        let empty = match own["type"].as_str() {
            Some("string") => json!(""),
            Some("integer" | "number") => json!(0),
            Some("boolean") => json!(false),
            Some("array") => json!([]),
            _ => json!({}),
        };
        spec.insert(field.into(), example.cloned().map_or(empty, escaped));
        pointers.push(child_pointer("", field));
    }
    pointers
}

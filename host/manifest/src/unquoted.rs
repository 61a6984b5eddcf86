//! For a Kind that passes its spec to a reader of YAML 1.1, where `0400` and `yes` are no text.

use delonix_expr::child_pointer;
use delonix_model::Kind;
use serde_json::Value;

use crate::origin::Origin;

/// If the Kind's schema names a field for them, lists there the pointers to the words that were
/// written without quotes and are held as text.
pub fn note(spec: &mut Value, kind: &Kind, origin: &Origin) {
    let Some(field) = kind.schema.json()["x-delonix-unquoted"].as_str() else { return };
    let mut found = Vec::new();
    walk(spec, "", &mut |pointer, text| {
        let is_word = text.len() <= 64 && !text.contains(char::is_whitespace);
        if is_word && origin.is_unquoted(&format!("/spec{pointer}"), text) {
            found.push(Value::from(pointer));
        }
    });
    if let Some(spec) = spec.as_object_mut().filter(|_| !found.is_empty()) {
        spec.entry(field).or_insert(found.into());
    }
}

fn walk(value: &Value, pointer: &str, visit: &mut impl FnMut(&str, &str)) {
    match value {
        Value::String(text) => visit(pointer, text),
        Value::Object(map) => {
            map.iter().for_each(|(key, it)| walk(it, &child_pointer(pointer, key), visit));
        }
        Value::Array(items) => {
            let items = items.iter().enumerate();
            items.for_each(|(index, it)| walk(it, &format!("{pointer}/{index}"), visit));
        }
        _ => {}
    }
}

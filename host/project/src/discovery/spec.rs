//! From what was found to the spec that a person would write: no secret, and no default.

use delonix_model::{Fields, Marks, Observed, Schema, Scrubber, is_empty};
use serde_json::Value;

pub struct DiscoveredSpec {
    pub fields: Fields,
    /// Why some fields are not among them.
    pub misfits: Vec<String>,
    /// Why no document can describe it.
    pub refusal: Option<String>,
}

pub fn of(found: &Observed, schema: &Schema, scrubber: &Scrubber) -> DiscoveredSpec {
    let mut fields = found.fields.open();
    fields.retain(|name, value| !found.remarks.private.contains(name) && !scrubber.finds_in(value));
    tidy(&mut fields, schema.marks(), schema.json());

    let (mut spec, mut misfits) = (Value::from(fields), Vec::new());
    for finding in schema.conform(&mut spec, &[], &[]).into_iter().filter(|it| !it.is_warning()) {
        let field = finding.pointer.split('/').nth(1).unwrap_or_default();
        if spec.as_object_mut().and_then(|fields| fields.remove(field)).is_some() {
            misfits.push(finding.message);
        }
    }
    let left = schema.conform(&mut spec, &[], &[]).into_iter().find(|it| !it.is_warning());
    let refusal = left.map(|it| misfits.first().cloned().unwrap_or(it.message));
    DiscoveredSpec {
        fields: if let Value::Object(fields) = spec { fields } else { Fields::new() },
        misfits,
        refusal,
    }
}

fn tidy(fields: &mut Fields, marks: &Marks, schema: &Value) {
    fields.retain(|name, value| {
        let (own, marks) = (&schema["properties"][name], marks.child(name));
        let is_required =
            schema["required"].as_array().is_some_and(|all| all.iter().any(|it| it == name));
        // A list is written whole or not at all.
        if value.is_null() || marks.sensitive || value.is_array() && marks.holds_sensitive() {
            return false;
        } else if let Value::Object(inner) = value {
            tidy(inner, marks, own);
        }
        // An empty value in a map is an entry like any other.
        let is_blank = !own.is_null()
            && is_empty(value)
            && !value.is_boolean()
            && !value.is_number()
            && !marks.has_other_default;
        is_required || !(is_blank || own.get("default") == Some(value))
    });
}

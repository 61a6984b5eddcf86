//! From what was found to the spec that a person would write: no secret, and no default.

use delonix_model::{
    Fields, Marks, Observed, Schema, Scrubber, holds_credential, is_empty, is_secret_name,
};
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
    let mut misfits = Vec::new();
    drop_suspects(&mut fields, schema.json(), &mut misfits);

    let mut spec = Value::from(fields);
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
        } else if let (Value::Array(items), true) = (&mut *value, marks.set) {
            items.sort_by_cached_key(Value::to_string);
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

/// What no mark says is a secret, and yet looks like one, or like a server's mask for one.
fn drop_suspects(fields: &mut Fields, schema: &Value, dropped: &mut Vec<String>) {
    fields.retain(|name, value| {
        let own = &schema["properties"][name];
        if let Value::Object(inner) = value {
            drop_suspects(inner, own, dropped);
            return true;
        }
        // Of a field that it knows, the Kind has had its say.
        let is_suspect = is_suspect(Some(name).filter(|_| own.is_null()), value);
        dropped.extend(is_suspect.then(|| format!("`{name}` seems to hold a secret")));
        !is_suspect
    });
}

fn is_suspect(name: Option<&String>, value: &Value) -> bool {
    match value {
        Value::String(text) => {
            !text.is_empty() && name.is_some_and(|it| is_secret_name(it))
                || holds_credential(text)
                || delonix_expr::is_mask(text)
        }
        Value::Array(items) => items.iter().any(|it| is_suspect(name, it)),
        Value::Object(map) => map.iter().any(|(name, it)| is_suspect(Some(name), it)),
        _ => false,
    }
}

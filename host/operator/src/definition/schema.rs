//! A Kind's schema in the "structural" form that a CustomResourceDefinition needs.
//!
//! It gives names, shapes and descriptions, and no rules or defaults. The engine applies those,
//! once it has resolved the references. No field is pruned, so a misspelt one is reported.

use delonix_model::FieldOutline;
use serde_json::{Map, Value, json};

const PRESERVE: &str = "x-kubernetes-preserve-unknown-fields";
/// `kubectl apply` repeats a definition in an annotation, and those take 256 KiB.
const LARGEST: usize = 200 << 10;
const DEEPEST: usize = 10;

/// Describes as many levels of fields as fit.
pub fn of_spec(outline: &FieldOutline) -> Value {
    let mut ever_shallower = (0..=DEEPEST).rev().map(|depth| described(outline, "object", depth));
    ever_shallower
        .find(|it| it.to_string().len() <= LARGEST)
        .unwrap_or_else(|| json!({"type": "object", PRESERVE: true}))
}

pub fn of_object(spec: &Value) -> Value {
    let description = "The Ready condition, and what the operator remembers of the resource.";
    let status = json!({"type": "object", PRESERVE: true, "description": description});
    let mut object = json!({"type": "object", "properties": {"spec": spec, "status": status}});
    spec.get("description").into_iter().for_each(|it| object["description"] = it.clone());
    object
}

fn described(field: &FieldOutline, type_name: &str, depth: usize) -> Value {
    let mut schema = shape(type_name, &field.fields, depth);
    let values = Vec::from_iter(field.values.iter().map(|it| it.to_string()));
    let sentences = [
        field.description.map(Into::into),
        (!values.is_empty()).then(|| format!("Values: {}.", values.join(", "))),
        field.default.map(|it| format!("Default: {it}.")),
    ];
    let text = Vec::from_iter(sentences.into_iter().flatten()).join(" ");
    if !text.is_empty() {
        schema["description"] = text.into();
    }
    schema
}

/// `type_name` is an [`FieldOutline`]'s.
fn shape(type_name: &str, fields: &[FieldOutline], depth: usize) -> Value {
    let is_union = type_name.contains('|');
    if let Some(each) = type_name.strip_prefix("[]").filter(|_| !is_union) {
        return json!({"type": "array", "items": shape(each, fields, depth)});
    } else if let Some(each) = type_name.strip_prefix("map[string]").filter(|_| !is_union) {
        return json!({"type": "object", "additionalProperties": shape(each, fields, depth)});
    }
    match type_name {
        "string" => json!({"type": "string"}),
        // Any other scalar must leave room for a `${…}`.
        "integer" => json!({"x-kubernetes-int-or-string": true}),
        "object" if depth == 0 || fields.is_empty() => json!({"type": "object", PRESERVE: true}),
        "object" => {
            json!({"type": "object", PRESERVE: true, "properties": properties(fields, depth - 1)})
        }
        _ => json!({PRESERVE: true}),
    }
}

fn properties(fields: &[FieldOutline], depth: usize) -> Map<String, Value> {
    let renamed = fields.iter().filter_map(|it| {
        Some((
            it.renamed_from?.into(),
            json!({PRESERVE: true, "description": format!("Now `{}`.", it.name)}),
        ))
    });
    renamed
        .chain(fields.iter().map(|it| (it.name.into(), described(it, &it.type_name, depth))))
        .collect()
}

#[cfg(test)]
mod tests {
    use delonix_model::Schema;

    use super::*;

    fn converted(schema: Value) -> Value {
        of_spec(&Schema::new(schema).unwrap().outline())
    }

    #[test]
    fn references_are_written_out_and_only_shapes_and_descriptions_stay() {
        let found = converted(json!({
            "type": "object", "required": ["ports"], "additionalProperties": false,
            "properties": {
                "ports": {"type": "array", "x-delonix-set": true, "items": {"$ref": "#/$defs/port"}},
                "mode": {"type": "string", "enum": ["a"], "default": "a", "x-delonix-renamed-from": "way"},
                "either": {"anyOf": [{"type": "array", "items": {"type": "string"}}, {"type": "string"}]},
                "flags": {"type": "object", "additionalProperties": {"type": "boolean"}},
            },
            "$defs": {"port": {"type": "object", "properties": {"number": {"type": "integer", "minimum": 1}}}},
        }));
        let port = json!({"number": {"x-kubernetes-int-or-string": true}});
        let expected = json!({
            "ports": {"type": "array", "items": {"type": "object", PRESERVE: true, "properties": port}},
            "mode": {"type": "string", "description": r#"Values: "a". Default: "a"."#},
            "way": {PRESERVE: true, "description": "Now `mode`."},
            "either": {PRESERVE: true},
            "flags": {"type": "object", "additionalProperties": {PRESERVE: true}},
        });
        assert_eq!(found, json!({"type": "object", PRESERVE: true, "properties": expected}));
    }

    #[test]
    fn a_recursive_schema_ends_and_fits() {
        let again = Value::from_iter((0..6).map(|at| (format!("field{at}"), json!({"$ref": "#"}))));
        let found = converted(
            json!({"type": "object", "description": "long ".repeat(200), "properties": again}),
        );
        assert!(found.to_string().len() <= LARGEST);
        assert_eq!(found["properties"]["field0"]["properties"]["field1"][PRESERVE], true);
    }
}

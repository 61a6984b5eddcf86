//! The JSON Schema of a Kind's `spec`, with its marks.

use serde_json::{Map, Value, json};

use crate::expr::Expr;
use crate::field::{Field, FieldShape, Fields};
use crate::header::PluginHeader;

/// The most specs that a schema gives as examples.
const MOST_EXAMPLES: usize = 8;

/// `read` holds the `fields` of each `observe` of `actual-state`.
pub(crate) fn spec(spec: &Field, read: &[&Expr]) -> Value {
    let mut schema = spec.schema();
    if let FieldShape::Object(fields) = &spec.shape {
        mark(&mut schema, fields, read, false);
        schema["additionalProperties"] = false.into();
        let count = example_count(spec).clamp(1, MOST_EXAMPLES);
        if let Some(examples) = (0..count).map(|index| example(fields, index)).collect() {
            schema["examples"] = examples;
        }
    }
    schema
}

pub(crate) fn name(schema: &mut Value, header: &PluginHeader) {
    schema["$schema"] = "https://json-schema.org/draft/2020-12/schema".into();
    schema["title"] = header.kind.as_str().into();
    if let Some(description) = &header.description {
        schema["description"] = description.as_str().into();
    }
    if !header.needs.is_empty() {
        let mut needs = header.needs.clone();
        for document in needs.iter_mut().filter_map(Value::as_object_mut) {
            document.entry("apiVersion").or_insert_with(|| header.api_version.as_str().into());
        }
        schema["x-delonix-needs"] = needs.into();
    }
}

impl Field {
    /// Without the marks that depend on the steps.
    pub(crate) fn schema(&self) -> Value {
        let mut schema = match &self.shape {
            FieldShape::Any => json!({}),
            FieldShape::Scalar(name) => json!({ "type": name }),
            FieldShape::List(item) => json!({ "type": "array", "items": item.schema() }),
            FieldShape::Map(item) => {
                json!({ "type": "object", "additionalProperties": item.schema() })
            }
            FieldShape::Object(fields) if fields.is_empty() => json!({ "type": "object" }),
            FieldShape::Object(fields) => {
                let all: Map<_, _> =
                    fields.iter().map(|it| (it.0.clone(), it.1.schema())).collect();
                let required = fields.iter().filter(|(_, it)| it.required && it.default.is_none());
                json!({
                    "type": "object", "properties": all, "additionalProperties": false,
                    "required": required.map(|(name, _)| name).collect::<Vec<_>>(),
                })
            }
        };
        for (keyword, value) in &self.keywords {
            schema[keyword] = value.clone();
        }
        if let Some(default) = &self.default {
            schema["default"] = default.clone();
        }
        if self.sensitive {
            schema["x-delonix-sensitive"] = true.into();
        }
        schema
    }
}

/// A mark covers all that is below it, so an object that is mixed leaves the marks to its fields.
fn mark(schema: &mut Value, fields: &Fields, read: &[&Expr], is_frozen: bool) {
    for (name, field) in fields {
        let schema = &mut schema["properties"][name];
        let read: Vec<_> = read.iter().filter_map(|whole| part(whole, name)).collect();
        if !is_frozen && !field.holds_immutable() {
            schema["x-delonix-hot"] = true.into();
        }
        if read.is_empty() {
            schema["writeOnly"] = true.into();
        }
        if let FieldShape::Object(inner) = &field.shape {
            mark(schema, inner, &read, is_frozen || field.immutable);
        }
    }
}

/// What an observed value gives for one of its keys. Only a written map can leave one out.
fn part<'a>(whole: &'a Expr, name: &str) -> Option<&'a Expr> {
    match whole {
        Expr::Unset => None,
        Expr::Map(entries) => {
            let at = entries.binary_search_by(|(key, _)| key.as_str().cmp(name)).ok()?;
            entries.get(at).map(|(_, part)| part)
        }
        _ => Some(whole),
    }
}

fn example_count(field: &Field) -> usize {
    let below = match &field.shape {
        FieldShape::Object(fields) => fields.values().map(example_count).max(),
        _ => None,
    };
    field.examples.len().max(below.unwrap_or_default())
}

/// `None` if a required field has no example.
fn example(fields: &Fields, index: usize) -> Option<Value> {
    let mut spec = Map::new();
    for (name, field) in fields {
        let own = field.examples.get(index).or(field.examples.last()).cloned();
        let value = own.or_else(|| match &field.shape {
            FieldShape::Object(inner) if field.required || example_count(field) > 0 => {
                example(inner, index)
            }
            _ => None,
        });
        if value.is_none() && field.required && field.default.is_none() {
            return None;
        }
        spec.extend(value.map(|value| (name.clone(), value)));
    }
    Some(spec.into())
}

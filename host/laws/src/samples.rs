//! Specs to try: the schema's examples, else values made from the schema.

use delonix_model::{Fields, Marks, Schema, SchemaFinding};
use serde_json::{Value, json};

/// A recursive schema has no smallest value.
const DEEPEST: usize = 8;
/// Of values in one that is made up, since nested lists and objects multiply.
const MOST_VALUES: usize = 10_000;
const MARKER: &str = "Marked-5ecret-Value";

pub struct Samples {
    pub specs: Vec<Fields>,
    /// Whether the author gave them.
    pub are_examples: bool,
    /// The values of the fields that are marked sensitive.
    pub secrets: Vec<String>,
}

/// Two specs that differ in one field.
#[derive(Clone)]
pub struct Variation {
    pub from: Fields,
    pub to: Fields,
    /// The author never wrote `to`, so the Kind may rightly refuse it.
    pub is_guess: bool,
    /// The names of the host calls that the change was seen to make.
    pub calls: Vec<String>,
}

impl Samples {
    pub fn of(schema: &Schema) -> Self {
        let root = schema.json();
        let examples = root["examples"].as_array().into_iter().flatten();
        let mut specs: Vec<Value> = examples.filter(|it| it.is_object()).cloned().collect();
        let are_examples = !specs.is_empty();
        if !are_examples {
            specs.push(invent(root, root, "example", 0));
        }
        let mut secrets = Vec::new();
        for spec in specs.iter_mut().filter(|spec| spec.is_object()) {
            // The marker is sure to be told from other text, where the schema allows it.
            let mut marked = spec.clone();
            for (name, _) in
                properties(root).filter(|(name, _)| schema.marks().child(name).sensitive)
            {
                let mut with = marked.clone();
                with[name] = MARKER.into();
                marked = Some(with).filter(|with| fits(schema, with)).unwrap_or(marked);
            }
            gather_secrets(&marked, schema.marks(), &mut secrets);
            *spec = marked;
        }
        let specs = specs.iter().filter_map(Value::as_object).cloned().collect();
        Self { specs, are_examples, secrets }
    }

    /// Ways to change one field, the likeliest first.
    pub fn variations(&self, schema: &Schema, field: &str) -> Vec<Variation> {
        let (root, node) = (schema.json(), &schema.json()["properties"][field]);
        let listed = node["examples"].as_array().into_iter().flatten();
        let written: Vec<_> =
            self.specs.iter().filter_map(|spec| spec.get(field)).chain(listed).collect();
        let mut bases: Vec<_> = self.specs.iter().collect();
        bases.sort_by_key(|spec| !spec.contains_key(field));

        let mut variations = Vec::new();
        for from in bases {
            let now = from.get(field).cloned().unwrap_or_else(|| invent(root, node, field, 0));
            let guesses = [now.clone()].into_iter().chain(neighbours(root, node, &now));
            let values = written.iter().map(|&value| (value.clone(), false));
            for (value, is_guess) in values.chain(guesses.map(|value| (value, true))) {
                let mut to = from.clone();
                if to.insert(field.into(), value.clone()) != Some(value) && fits(schema, &json!(to))
                {
                    variations.push(Variation {
                        from: from.clone(),
                        to,
                        is_guess,
                        calls: Vec::new(),
                    });
                }
            }
        }
        // A made-up id names nothing, or a stranger's.
        variations.retain(|it| !it.is_guess || node.get("x-delonix-refers-to").is_none());
        variations.sort_by_key(|variation| variation.is_guess);
        variations
    }
}

pub fn properties(node: &Value) -> impl Iterator<Item = (&String, &Value)> {
    node["properties"].as_object().into_iter().flatten()
}

pub fn fits(schema: &Schema, spec: &Value) -> bool {
    findings(schema, spec).iter().all(SchemaFinding::is_warning)
}

/// A reference to what the example needs may stand for any value.
pub fn findings(schema: &Schema, spec: &Value) -> Vec<SchemaFinding> {
    let mut unknown = Vec::new();
    delonix_expr::references(spec, &["ref"], &mut |_, pointer| unknown.push(pointer.to_owned()));
    schema.conform(&mut spec.clone(), &unknown, &[])
}

pub fn gather_secrets(value: &Value, marks: &Marks, secrets: &mut Vec<String>) {
    match value {
        // A shorter one would turn up in other words by chance.
        Value::String(text) if marks.sensitive && text.len() >= 6 => secrets.push(text.clone()),
        Value::Array(items) => {
            items.iter().for_each(|it| gather_secrets(it, marks.child("0"), secrets))
        }
        Value::Object(map) => {
            map.iter().for_each(|(k, it)| gather_secrets(it, marks.child(k), secrets))
        }
        _ => {}
    }
}

/// Follows `$ref`, and takes the first of several shapes that is not null.
fn shape<'a>(root: &'a Value, node: &'a Value) -> &'a Value {
    let step = |node: &&'a Value| {
        let referred = node["$ref"].as_str().and_then(|to| root.pointer(to.strip_prefix('#')?));
        let shapes =
            ["anyOf", "oneOf", "allOf"].iter().filter_map(|key| node[key].as_array()).flatten();
        let is_own = node.get("properties").is_some();
        referred.or({ shapes }.find(|shape| shape["type"] != "null")).filter(|_| !is_own)
    };
    std::iter::successors(Some(node), step).take(DEEPEST).last().unwrap_or(node)
}

fn invent(root: &Value, outer: &Value, name: &str, depth: usize) -> Value {
    invent_counted(root, outer, name, depth, &mut 0)
}

fn invent_counted(
    root: &Value,
    outer: &Value,
    name: &str,
    depth: usize,
    made: &mut usize,
) -> Value {
    *made += 1;
    let node = shape(root, outer);
    let given = [outer, node]
        .into_iter()
        .flat_map(|it| [&it["examples"][0], &it["default"], &it["const"], &it["enum"][0]]);
    if let Some(value) = { given }.find(|value| !value.is_null()) {
        return value.clone();
    }
    let types = node["type"].as_array().map_or(std::slice::from_ref(&node["type"]), Vec::as_slice);
    let at_least = |key: &str| node[key].as_u64().unwrap_or(0).min(256) as usize;
    match types.iter().filter_map(Value::as_str).find(|it| *it != "null") {
        _ if depth > DEEPEST || *made > MOST_VALUES => Value::Null,
        Some("boolean") => false.into(),
        Some("integer" | "number") => {
            let least = node["minimum"].as_i64().unwrap_or(1).max(1);
            least.min(node["maximum"].as_i64().unwrap_or(least)).into()
        }
        Some("array") => (0..at_least("minItems").max(1))
            .map(|_| invent_counted(root, &node["items"], name, depth + 1, made))
            .collect(),
        Some("object") => {
            let is_required = |key: &str| {
                node["required"].as_array().is_some_and(|all| all.iter().any(|it| it == key))
            };
            let fields = properties(node).filter(|(key, _)| is_required(key));
            let others =
                Some(&node["additionalProperties"]).filter(|it| it.is_object() && depth > 0);
            let fields =
                fields.map(|(key, it)| (key.as_str(), it)).chain(others.map(|it| ("key", it)));
            fields
                .map(|(key, field)| (key, invent_counted(root, field, key, depth + 1, made)))
                .collect()
        }
        _ => {
            let text =
                format!("{:x<1$}", format!("some-{}", name.to_lowercase()), at_least("minLength"));
            text.chars()
                .take(node["maxLength"].as_u64().map_or(usize::MAX, |it| it as usize))
                .collect::<String>()
                .into()
        }
    }
}

/// Values a little different from `value`.
fn neighbours(root: &Value, node: &Value, value: &Value) -> Vec<Value> {
    let shaped = shape(root, node);
    let mut found = shaped["enum"].as_array().cloned().unwrap_or_default();
    match value {
        Value::Bool(flag) => found.push((!flag).into()),
        Value::Number(number) => {
            found.extend(
                [1, -1]
                    .iter()
                    .filter_map(|step| number.as_i64()?.checked_add(*step))
                    .map(Value::from),
            );
        }
        Value::String(text) => found.push(format!("{text}2").into()),
        Value::Array(items) => {
            let last =
                items.last().cloned().unwrap_or_else(|| invent(root, &shaped["items"], "item", 1));
            let more = neighbours(root, &shaped["items"], &last).into_iter();
            found.extend(more.map(|item| items.iter().cloned().chain([item]).collect::<Value>()));
        }
        Value::Object(map) => {
            for (key, inner) in map {
                let others =
                    neighbours(root, &shaped["properties"][key], inner).into_iter().take(2);
                found.extend(others.map(|other| {
                    let mut changed = map.clone();
                    changed.insert(key.clone(), other);
                    Value::Object(changed)
                }));
            }
        }
        Value::Null => {}
    }
    found
}

/// The name of the document under test.
pub const NAME: &str = "example";

#[cfg(test)]
mod tests {
    use super::*;

    fn schema() -> Schema {
        let schema = json!({
            "type": "object",
            "required": ["title", "period", "level", "owner"],
            "properties": {
                "title": {"type": "string", "maxLength": 6},
                "period": {"type": "integer", "minimum": 10, "maximum": 11},
                "level": {"enum": ["low", "high"]},
                "owner": {"$ref": "#/$defs/Owner"},
                "password": {"type": "string", "x-delonix-sensitive": true},
            },
            "$defs": {"Owner": {"type": "object", "required": ["id"], "properties": {"id": {"type": "boolean"}}}},
        });
        Schema::new(schema).unwrap()
    }

    #[test]
    fn with_no_examples_a_spec_is_made_that_fits_and_holds_the_marker() {
        let samples = Samples::of(&schema());
        let expected = json!({"title": "some-t", "period": 10, "level": "low", "owner": {"id": false}, "password": MARKER});
        assert_eq!(
            (json!(samples.specs), samples.secrets),
            (json!([expected]), vec![MARKER.to_owned()])
        );
    }

    #[test]
    fn a_schema_with_no_type_gives_no_spec_to_mark() {
        let password = json!({"type": "string", "x-delonix-sensitive": true});
        let schema = Schema::new(json!({"properties": {"password": password}})).unwrap();
        assert!(Samples::of(&schema).specs.is_empty());
    }

    #[test]
    fn nested_lists_do_not_multiply_without_bound() {
        let list = |items: Value| json!({"type": "array", "minItems": 64, "items": items});
        let node = list(list(list(json!({"type": "boolean"}))));
        let made = invent(&node, &node, "cube", 0).to_string().matches("false").count();
        assert!((1..=MOST_VALUES).contains(&made), "{made}");
    }

    #[test]
    fn a_variation_changes_one_field_within_its_schema() {
        let samples = Samples::of(&schema());
        let first =
            |field| samples.variations(&schema(), field).first().map(|it| it.to[field].clone());
        assert_eq!(first("period"), Some(json!(11)));
        assert_eq!(first("level"), Some(json!("high")));
        assert_eq!(first("owner"), Some(json!({"id": true})));
    }
}

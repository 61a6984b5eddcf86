//! A schema, with `$ref`, `allOf` and the ways to say "or null" worked out.

use std::collections::{BTreeMap, BTreeSet};

use delonix_model::Fields;
use serde_json::Value;

/// Below this, a value is of any shape. It also ends a schema that holds itself.
const DEEPEST: usize = 6;
/// How many schemas one shape may be made of.
const MOST_STEPS: usize = 20_000;
/// How many may be read inside one another, by any keyword.
const MOST_NESTED: usize = 64;
const KEYWORDS: [&str; 16] = [
    "default",
    "deprecated",
    "description",
    "enum",
    "example",
    "format",
    "maxItems",
    "maxLength",
    "maximum",
    "minItems",
    "minLength",
    "minimum",
    "pattern",
    "readOnly",
    "uniqueItems",
    "writeOnly",
];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ApiShape {
    /// JSON Schema's word, or empty for any.
    pub type_name: String,
    /// The last part of the `$ref` that led to it.
    pub name: Option<String>,
    pub is_nullable: bool,
    pub properties: BTreeMap<String, ApiShape>,
    pub required: BTreeSet<String>,
    /// A list's items, or a map's values.
    pub items: Option<Box<ApiShape>>,
    pub keywords: Fields,
}

/// A reference that leads nowhere, or to another file, gives null.
pub fn resolve<'a>(root: &'a Value, mut node: &'a Value) -> &'a Value {
    for _ in 0..32 {
        let Some(target) = node["$ref"].as_str() else { return node };
        node = follow(root, target);
    }
    &Value::Null
}

/// The JSONPath to a member of the root.
pub fn json_path(key: &str) -> String {
    match key.starts_with(|c: char| !c.is_ascii_digit())
        && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    {
        true => format!("$.{key}"),
        false => format!("$[{}]", Value::from(key)),
    }
}

fn follow<'a>(root: &'a Value, target: &str) -> &'a Value {
    let pointer = target
        .strip_prefix('#')
        .map(|it| percent_encoding::percent_decode_str(it).decode_utf8_lossy());
    pointer.and_then(|pointer| root.pointer(&pointer)).unwrap_or(&Value::Null)
}

impl ApiShape {
    pub fn of(root: &Value, schema: &Value) -> Self {
        ShapeReader { root, open: Vec::new(), steps: 0, nested: 0 }.read(schema, 0)
    }

    pub fn flag(&self, keyword: &str) -> bool {
        self.keywords.get(keyword).is_some_and(|it| *it == true)
    }

    pub fn text(&self, keyword: &str) -> &str {
        self.keywords.get(keyword).and_then(Value::as_str).unwrap_or_default()
    }

    pub fn is_scalar(&self) -> bool {
        ["string", "integer", "number", "boolean"].contains(&self.type_name.as_str())
    }

    /// It says nothing of what is in it.
    pub fn is_vague(&self) -> bool {
        ["", "object"].contains(&self.type_name.as_str())
            && self.properties.is_empty()
            && self.items.is_none()
    }

    /// The shape of a list's items; else its own.
    pub fn element(&self) -> &Self {
        self.items.as_deref().filter(|_| self.type_name == "array").unwrap_or(self)
    }

    /// The part at a path with dots.
    pub fn at(&self, path: &str) -> Option<&Self> {
        path.split('.')
            .filter(|key| !key.is_empty())
            .try_fold(self, |shape, key| shape.properties.get(key))
    }

    /// For the answer of a listing: the path to its items, and their shape.
    pub fn listed(&self) -> Option<(String, &Self)> {
        const USUAL: [&str; 5] = ["results", "items", "data", "value", "content"];
        if self.type_name == "array" {
            return Some(("$".into(), self.element()));
        }
        let inner = self.properties.iter().filter_map(|(key, it)| Some((key, it.listed()?)));
        let best = inner.min_by_key(|(key, (path, item))| {
            (!USUAL.contains(&key.as_str()), item.is_scalar(), path.len())
        });
        best.map(|(key, (path, item))| (json_path(key) + &path[1..], item))
    }

    /// Takes in what it does not say itself.
    fn absorb(&mut self, other: Self) {
        if self.type_name.is_empty() {
            self.type_name = other.type_name;
        }
        self.name = self.name.take().or(other.name);
        self.is_nullable |= other.is_nullable;
        for (name, shape) in other.properties {
            self.properties.entry(name).or_default().absorb(shape);
        }
        self.required.extend(other.required);
        self.items = self.items.take().or(other.items);
        for (key, value) in other.keywords {
            self.keywords.entry(key).or_insert(value);
        }
    }
}

struct ShapeReader<'a> {
    root: &'a Value,
    /// The references that are being followed.
    open: Vec<&'a str>,
    steps: usize,
    nested: usize,
}

impl<'a> ShapeReader<'a> {
    fn read(&mut self, schema: &'a Value, depth: usize) -> ApiShape {
        self.steps += 1;
        if depth > DEEPEST || self.steps > MOST_STEPS || self.nested == MOST_NESTED {
            return ApiShape::default();
        }
        self.nested += 1;
        let shape = self.read_keywords(schema, depth);
        self.nested -= 1;
        shape
    }

    fn read_keywords(&mut self, schema: &'a Value, depth: usize) -> ApiShape {
        let types =
            schema["type"].as_array().map_or(std::slice::from_ref(&schema["type"]), Vec::as_slice);
        let named =
            Vec::from_iter(types.iter().filter_map(Value::as_str).filter(|it| *it != "null"));
        let mut shape = ApiShape {
            type_name: if let [only] = named[..] { only.into() } else { String::new() },
            is_nullable: types.iter().any(|it| it == "null")
                || schema["nullable"] == true
                || schema["x-nullable"] == true,
            required: schema["required"]
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(|it| it.as_str().map(Into::into))
                .collect(),
            keywords: KEYWORDS
                .iter()
                .filter_map(|&key| Some((key.into(), schema.get(key)?.clone())))
                .collect(),
            ..ApiShape::default()
        };
        shape
            .keywords
            .extend(schema.get("const").map(|only| ("enum".into(), vec![only.clone()].into())));
        for (name, property) in schema["properties"].as_object().into_iter().flatten() {
            shape.properties.insert(name.clone(), self.read(property, depth + 1));
        }
        let inner =
            schema.get("items").or(schema.get("additionalProperties")).filter(|it| it.is_object());
        shape.items = inner.map(|it| Box::new(self.read(it, depth + 1)));

        if let Some(target) = schema["$ref"].as_str() {
            shape.name = target.rsplit('/').next().map(Into::into);
            let referred = follow(self.root, target);
            if self.open.contains(&target) {
                // A shape that holds itself keeps what a reference to it needs.
                let id = referred["properties"]
                    .get("id")
                    .map(|id| ("id".into(), self.read(id, DEEPEST)));
                shape.properties.extend(id);
                shape.type_name = "recursive".into();
            } else {
                self.open.push(target);
                shape.absorb(self.read(referred, depth));
                self.open.pop();
            }
        }
        for part in schema["allOf"].as_array().into_iter().flatten() {
            shape.absorb(self.read(part, depth));
        }
        let alternatives =
            ["oneOf", "anyOf"].iter().flat_map(|key| schema[key].as_array()).flatten();
        let alternatives = Vec::from_iter(alternatives.map(|it| self.read(it, depth)));
        shape.absorb(choose(alternatives, depth == 0));

        if shape.type_name.is_empty() && !shape.properties.is_empty() {
            shape.type_name = "object".into();
        }
        shape
    }
}

/// One shape for several. A body that may be one object or many is that object. A field that may be an
/// id or an object is the id.
fn choose(mut alternatives: Vec<ApiShape>, is_body: bool) -> ApiShape {
    let is_null = |it: &ApiShape| {
        it.type_name.is_empty()
            && (it.is_nullable || it.keywords.get("enum").is_some_and(|it| it[0].is_null()))
    };
    let is_nullable = alternatives.iter().any(|it| it.is_nullable || is_null(it));
    alternatives.retain(|it| !is_null(it));
    let is_preferred = |it: &ApiShape| {
        if is_body {
            it.type_name == "object"
        } else {
            it.type_name == "integer" || it.is_scalar() && it.text("format") == "uuid"
        }
    };
    if alternatives.iter().any(is_preferred)
        && alternatives.iter().any(|it| it.type_name == "object")
    {
        alternatives.retain(is_preferred);
    }
    let merge = |mut all: ApiShape, other: ApiShape| {
        if all.type_name != other.type_name {
            return None;
        }
        let required = all.required.intersection(&other.required).cloned().collect();
        let values =
            [&all, &other].map(|it| it.keywords.get("enum").and_then(Value::as_array).cloned());
        all.absorb(other);
        all.keywords.retain(|key, _| key == "description");
        if let [Some(one), Some(other)] = values {
            all.keywords.insert("enum".into(), [one, other].concat().into());
        }
        Some(ApiShape { required, ..all })
    };
    let mut rest = alternatives.into_iter();
    let chosen = rest.next().and_then(|first| rest.try_fold(first, merge));
    ApiShape { is_nullable, ..chosen.unwrap_or_default() }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_id_of_the_shape_that_holds_it_is_not_followed_for_ever() {
        let itself = json!({ "$ref": "#/note" });
        let root =
            json!({ "note": { "properties": { "id": itself, "title": { "type": "string" } } } });
        let shape = ApiShape::of(&root, &itself);
        let ids = std::iter::successors(Some(&shape), |it| it.properties.get("id"));
        assert!(ids.count() <= MOST_NESTED);
        assert_eq!(shape.properties["id"].type_name, "recursive");
        assert_eq!(shape.properties["title"].type_name, "string");
    }
}

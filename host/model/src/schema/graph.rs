//! A schema as a graph of its subschemas, with each `$ref` resolved.

use std::collections::{BTreeMap, HashMap};
use std::ops::Index;

use jsonschema::{JsonType, JsonTypeSet};
use serde_json::Value;

use super::keywords::{referred, texts, under};

const MOST_NODES: usize = 50_000;

pub(super) type Id = usize;
pub(super) const ROOT: Id = 0;

pub(super) struct SchemaGraph {
    pub nodes: Vec<Subschema>,
}

#[derive(Default)]
pub(super) struct Subschema {
    pub types: Option<JsonTypeSet>,
    /// `enum` or `const`.
    pub values: Option<Vec<Value>>,
    pub has_pattern: bool,

    pub properties: Option<BTreeMap<String, Id>>,
    pub required: Vec<String>,
    pub additional: Option<Id>,
    pub patterned: Vec<Id>,
    /// It says that fields beside `properties` are allowed.
    pub is_open: bool,
    /// It says that they are not.
    pub is_closed: bool,
    pub prefix_items: Vec<Id>,
    pub items: Option<Id>,
    /// What may apply to any field or item: `contains`, `unevaluatedProperties` and the like.
    pub loose: Vec<Id>,
    pub names: Option<Id>,

    /// `$ref` and `allOf`.
    pub all: Vec<Id>,
    /// The branches of `anyOf`, and of `oneOf`.
    pub choices: Vec<Vec<Id>>,
    /// `then`, `else` and `dependentSchemas`.
    pub conditional: Vec<Id>,
    /// `if` and `not`.
    pub tests: Vec<Id>,

    pub hot: bool,
    pub set: bool,
    pub sensitive: bool,
    pub write_only: bool,
    pub has_other_default: bool,
    pub renamed_from: Option<String>,
    pub normal: Option<Vec<delonix_expr::NormalForm>>,
}

impl Subschema {
    /// The subschemas that may describe the same value.
    pub fn alternatives(&self) -> impl Iterator<Item = Id> {
        self.all.iter().chain(self.choices.iter().flatten()).chain(&self.conditional).copied()
    }

    /// The subschemas that are applied to the same value.
    pub fn in_place(&self) -> impl Iterator<Item = Id> {
        self.alternatives().chain(self.tests.iter().copied())
    }

    pub fn listed(&self) -> impl Iterator<Item = (&str, Id)> {
        self.properties.iter().flatten().map(|(name, &id)| (name.as_str(), id))
    }

    /// The subschemas of items, and of fields that are not listed.
    pub fn unlisted(&self) -> impl Iterator<Item = Id> {
        let lists = [&self.patterned, &self.prefix_items, &self.loose];
        lists.into_iter().flatten().chain(&self.additional).chain(&self.items).copied()
    }

    pub fn property(&self, key: &str) -> Option<Id> {
        self.properties.as_ref()?.get(key).copied()
    }

    /// The subschema of a field, where that is certain with no pattern matched.
    pub fn field(&self, key: &str) -> Option<Id> {
        self.property(key).or(match self.patterned.as_slice() {
            [] if !self.is_closed => self.additional,
            [only] if self.is_closed => Some(*only),
            _ => None,
        })
    }

    pub fn item(&self, index: usize) -> Option<Id> {
        self.prefix_items.get(index).copied().or(self.items)
    }
}

impl Index<Id> for SchemaGraph {
    type Output = Subschema;

    fn index(&self, id: Id) -> &Subschema {
        &self.nodes[id]
    }
}

impl SchemaGraph {
    pub fn new(root: &Value) -> Result<Self, String> {
        let mut builder = GraphBuilder { root, found: Vec::new(), ids: HashMap::new() };
        builder.id(root);
        let mut nodes = Vec::new();
        while let Some(&schema) = builder.found.get(nodes.len()) {
            if nodes.len() == MOST_NODES {
                return Err(format!("it has more than {MOST_NODES} subschemas"));
            }
            nodes.push(builder.node(schema)?);
        }
        Ok(Self { nodes })
    }

    pub fn patterns(&self) -> usize {
        self.nodes.iter().map(|node| usize::from(node.has_pattern) + node.patterned.len()).sum()
    }

    /// `ids`, and all that may describe the same value as they do.
    pub fn with_alternatives(&self, ids: impl IntoIterator<Item = Id>) -> Vec<Id> {
        let mut seen = std::collections::BTreeSet::new();
        let mut pending: Vec<_> = ids.into_iter().collect();
        while let Some(id) = pending.pop() {
            if seen.insert(id) {
                pending.extend(self[id].alternatives());
            }
        }
        seen.into_iter().collect()
    }
}

struct GraphBuilder<'a> {
    root: &'a Value,
    found: Vec<&'a Value>,
    /// By address, so that a subschema is one node however it is reached.
    ids: HashMap<*const Value, Id>,
}

impl<'a> GraphBuilder<'a> {
    fn id(&mut self, schema: &'a Value) -> Id {
        *self.ids.entry(schema).or_insert_with(|| {
            self.found.push(schema);
            self.found.len() - 1
        })
    }

    fn each(&mut self, schema: &'a Value, keywords: &[&str]) -> Vec<Id> {
        under(schema, keywords).into_iter().map(|schema| self.id(schema)).collect()
    }

    fn named(&mut self, schema: &'a Value, keyword: &str) -> Option<BTreeMap<String, Id>> {
        let map = schema.get(keyword)?.as_object()?;
        Some(map.iter().map(|(name, schema)| (name.clone(), self.id(schema))).collect())
    }

    fn values_of(&mut self, schema: &'a Value, keywords: &[&str]) -> Vec<Id> {
        let maps = keywords.iter().filter_map(|keyword| self.named(schema, keyword));
        maps.flat_map(BTreeMap::into_values).collect()
    }

    fn node(&mut self, schema: &'a Value) -> Result<Subschema, String> {
        // These would make the validator resolve a `$ref` otherwise than we do.
        let is_root = std::ptr::eq(schema, self.root);
        let moved = ["$id", "id"].into_iter().filter(|_| !is_root);
        let mut refused = moved.chain(["$dynamicRef", "$recursiveRef"]);
        if let Some(keyword) = refused.find(|&keyword| schema[keyword].is_string()) {
            return Err(format!("`{keyword}` is not supported in a subschema"));
        }
        // Unused definitions are checked too.
        self.values_of(schema, &["$defs", "definitions"]);

        let mut all = self.each(schema, &["allOf"]);
        if let Some(reference) = schema["$ref"].as_str() {
            let target = referred(schema, self.root);
            all.push(self.id(target.ok_or_else(|| {
                format!("the `$ref` {reference:?} is not a pointer to a part of this schema")
            })?));
        }
        let (prefix_items, items) = match schema["items"] {
            Value::Array(_) => ("items", "additionalItems"),
            _ => ("prefixItems", "items"),
        };
        let flag = |keyword: &str| schema[keyword] == true;
        let allows = |keyword: &str| schema.get(keyword).is_some_and(|others| others != false);
        let types =
            texts(schema, "type").into_iter().filter_map(|name| name.parse::<JsonType>().ok());
        let choices = ["anyOf", "oneOf"].map(|keyword| self.each(schema, &[keyword]));
        let mut conditional = self.each(schema, &["then", "else"]);
        conditional.extend(self.values_of(schema, &["dependentSchemas", "dependencies"]));
        Ok(Subschema {
            types: (schema == false || schema.get("type").is_some())
                .then(|| types.fold(JsonTypeSet::empty(), JsonTypeSet::insert)),
            values: (schema.get("const").map(|value| vec![value.clone()]))
                .or_else(|| schema["enum"].as_array().cloned()),
            has_pattern: schema.get("pattern").is_some(),
            properties: self.named(schema, "properties"),
            required: texts(schema, "required").into_iter().map(String::from).collect(),
            additional: self.each(schema, &["additionalProperties"]).pop(),
            patterned: self.values_of(schema, &["patternProperties"]),
            is_open: flag("x-kubernetes-preserve-unknown-fields")
                || ["additionalProperties", "patternProperties", "unevaluatedProperties"]
                    .into_iter()
                    .any(allows),
            is_closed: schema["additionalProperties"] == false,
            prefix_items: self.each(schema, &[prefix_items]),
            items: self.each(schema, &[items]).pop(),
            loose: self.each(schema, &["contains", "unevaluatedItems", "unevaluatedProperties"]),
            names: self.each(schema, &["propertyNames"]).pop(),
            all,
            choices: choices.into_iter().filter(|branches| !branches.is_empty()).collect(),
            conditional,
            tests: self.each(schema, &["if", "not"]),
            hot: flag("x-delonix-hot"),
            set: flag("x-delonix-set"),
            sensitive: flag("x-delonix-sensitive"),
            write_only: flag("writeOnly"),
            has_other_default: !crate::fields::is_empty(&schema["default"]),
            normal: delonix_expr::NormalForm::all_of(&schema["x-delonix-normal"]),
            renamed_from: schema["x-delonix-renamed-from"].as_str().map(String::from),
        })
    }
}

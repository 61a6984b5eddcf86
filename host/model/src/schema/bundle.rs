//! Many schemas in one for editors, which see a value before [`super::Schema::conform`] does.
//!
//! So a null, a reference, an old name and a number for text must pass, and an unknown field must
//! not. Rules that such a value could mislead, like `not` and `if`, are left to the host.

use std::collections::{BTreeSet, HashMap};

use serde_json::{Value, json};

use super::keywords::{alternatives, branches, named, referred, texts, under};
use super::outline::BOUNDS;
use crate::Fields;

/// What tells a reader about a value, and judges nothing.
const NOTES: [&str; 4] = ["title", "description", "default", "examples"];
const RULES: [&str; 4] = ["type", "enum", "const", "maxProperties"];

pub struct Bundle {
    definitions: Fields,
    takes_references: bool,
}

/// One schema of a bundle.
pub struct BundledSchema {
    reference: Value,
    /// The only fields that it takes, if it is closed.
    fields: Option<BTreeSet<String>>,
}

impl BundledSchema {
    pub fn schema(&self) -> Value {
        match &self.fields {
            Some(fields) => json!({"allOf": [self.reference], "propertyNames": {"enum": fields}}),
            None => self.reference.clone(),
        }
    }

    /// For a map that holds its fields beside `others`. An open schema would judge those too.
    pub fn beside(&self, others: &[&str]) -> Value {
        let Some(mut fields) = self.fields.clone() else { return json!({}) };
        fields.extend(others.iter().map(|&it| it.into()));
        Self { reference: self.reference.clone(), fields: Some(fields) }.schema()
    }
}

impl Bundle {
    /// With `takes_references`, text that holds `${…}` may stand for any value.
    pub fn new(takes_references: bool) -> Self {
        Self { definitions: Fields::new(), takes_references }
    }

    /// `name` has no `.`, and starts the name of each definition that `root` needs.
    pub fn add(&mut self, name: &str, root: &Value) -> BundledSchema {
        let mut copier =
            Copier { bundle: self, name, root, numbers: HashMap::new(), pending: Vec::new() };
        let reference = copier.refer(root);
        let mut copies = Fields::new();
        while let Some((name, schema)) = copier.pending.pop() {
            copies.insert(name, copier.copy(schema));
        }
        self.definitions.extend(copies);
        BundledSchema { reference, fields: closed_fields(root, root) }
    }

    /// Keeps a schema that is already fit for editors, and gives a `$ref` to it.
    pub fn define(&mut self, name: &str, schema: Value) -> Value {
        self.definitions.insert(name.into(), schema);
        reference(name)
    }

    /// The same for a map of these fields and no others.
    pub fn define_fields(&mut self, name: &str, fields: Fields) -> BundledSchema {
        let names = Some(fields.keys().cloned().collect());
        let reference = self.define(name, json!({"type": "object", "properties": fields}));
        BundledSchema { reference, fields: names }
    }

    /// `schema`, or what else may be written in its place.
    pub fn loosened(&self, schema: Value, is_optional: bool) -> Value {
        let unset = is_optional.then(|| json!({"type": "null"}));
        let later = self.takes_references.then(|| json!({"type": "string", "pattern": r"\$\{"}));
        json!({"anyOf": Vec::from_iter([schema].into_iter().chain(unset).chain(later))})
    }

    /// An empty document passes too.
    pub fn finish(self, title: &str, root: Value) -> Value {
        json!({
            "$schema": "https://json-schema.org/draft/2020-12/schema", "title": title,
            "if": {"type": "null"}, "else": root, "$defs": self.definitions,
        })
    }
}

fn reference(name: &str) -> Value {
    json!({"$ref": format!("#/$defs/{name}")})
}

struct Copier<'a> {
    bundle: &'a Bundle,
    name: &'a str,
    root: &'a Value,
    /// A `$ref` may point anywhere, and a copy has another shape, so each target is set apart.
    numbers: HashMap<*const Value, usize>,
    pending: Vec<(String, &'a Value)>,
}

impl<'a> Copier<'a> {
    fn refer(&mut self, target: &'a Value) -> Value {
        let next = self.numbers.len();
        let number = *self.numbers.entry(target).or_insert(next);
        let name = format!("{}.{number}", self.name);
        if number == next {
            self.pending.push((name.clone(), target));
        }
        reference(&name)
    }

    /// The schema of a field or an item.
    fn value(&mut self, schema: &'a Value, is_optional: bool) -> Value {
        let mut copy = self.copy(schema);
        let Some(keywords) = copy.as_object_mut() else { return copy };
        if let Some(fields) = closed_fields(schema, self.root) {
            keywords.insert("propertyNames".into(), json!({"enum": fields}));
        }
        let notes = NOTES.map(|note| keywords.remove_entry(note));
        let mut loose = self.bundle.loosened(copy, is_optional);
        notes.into_iter().flatten().for_each(|(note, value)| loose[note] = value);
        loose
    }

    fn copy(&mut self, schema: &'a Value) -> Value {
        if !schema.is_object() {
            return schema.clone();
        }
        let kept = NOTES.iter().chain(&RULES).chain(&BOUNDS);
        let mut copy: Fields =
            kept.filter_map(|&key| Some((key.into(), schema.get(key)?.clone()))).collect();
        let mut types = texts(schema, "type");
        if types.contains(&"string") && schema.get("pattern").is_none() {
            types.extend(["number", "boolean"]);
            copy.insert("type".into(), json!(BTreeSet::from_iter(types)));
        }

        let mut all = Vec::from_iter(referred(schema, self.root).map(|it| self.refer(it)));
        all.extend(under(schema, &["allOf"]).into_iter().map(|it| self.copy(it)));
        // A reference fits every branch, so none can be the only one.
        for choice in ["anyOf", "oneOf"].into_iter().filter(|it| schema.get(it).is_some()) {
            let branches = under(schema, &[choice]).into_iter().map(|it| self.copy(it));
            all.push(json!({"anyOf": Vec::from_iter(branches)}));
        }
        if let Some(items) = schema.get("items").filter(|it| it.is_object())
            && schema.get("prefixItems").is_none()
        {
            copy.insert("items".into(), self.value(items, false));
        }
        self.fields(schema, &mut copy, &mut all);
        copy.extend((!all.is_empty()).then(|| ("allOf".into(), all.into())));
        copy.into()
    }

    fn fields(&mut self, schema: &'a Value, copy: &mut Fields, all: &mut Vec<Value>) {
        let mut required = BTreeSet::from_iter(texts(schema, "required"));
        let mut fields = Fields::new();
        for (name, field) in named(schema, "properties") {
            fields.insert(name.clone(), self.value(field, !required.contains(name.as_str())));
            let Some(old) = old_name(field, self.root) else { continue };
            let note = json!({"deprecated": true, "description": format!("Now `{name}`.")});
            fields.entry(old).or_insert(note);
            if required.remove(name.as_str()) {
                all.push(json!({"anyOf": [{"required": [name]}, {"required": [old]}]}));
            }
        }
        let patterned: Fields = named(schema, "patternProperties")
            .map(|(pattern, field)| (pattern.clone(), self.value(field, true)))
            .collect();
        let others = schema.get("additionalProperties");
        if let Some(others) = others.filter(|it| it.is_object() || !patterned.is_empty()) {
            copy.insert("additionalProperties".into(), self.value(others, true));
        }
        let maps = [("properties", fields), ("patternProperties", patterned)].into_iter();
        copy.extend(maps.filter(|it| !it.1.is_empty()).map(|(key, map)| (key.into(), map.into())));
        copy.extend((!required.is_empty()).then(|| ("required".into(), json!(required))));
    }
}

fn old_name<'a>(field: &'a Value, root: &'a Value) -> Option<&'a str> {
    alternatives(vec![field], root).iter().find_map(|it| it["x-delonix-renamed-from"].as_str())
}

/// As for the host, a schema that lists fields takes no others unless it says so.
fn closed_fields(schema: &Value, root: &Value) -> Option<BTreeSet<String>> {
    let all = alternatives(vec![schema], root);
    let lists = |it: &Value| it.get("properties").is_some() || it["additionalProperties"] == false;
    let is_open = |it: &Value| {
        let others = ["additionalProperties", "patternProperties", "unevaluatedProperties"];
        it["x-kubernetes-preserve-unknown-fields"] == true
            || others.iter().filter_map(|key| it.get(key)).any(|others| others != false)
            || texts(it, "type").contains(&"object") && !lists(it) && branches(it, root).is_empty()
    };
    let is_closed = all.iter().any(|it| lists(it)) && !all.iter().any(|it| is_open(it));
    let fields = all.iter().flat_map(|it| named(it, "properties"));
    let names = fields.flat_map(|(name, it)| [Some(name.as_str()), old_name(it, root)]).flatten();
    is_closed.then(|| names.map(Into::into).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn passes(schemas: &[Value], value: Value) -> bool {
        let mut bundle = Bundle::new(true);
        let part = |(index, schema)| bundle.add(&format!("K{index}"), schema).schema();
        let parts: Vec<_> = schemas.iter().enumerate().map(part).collect();
        let whole = bundle.finish("test", json!({"prefixItems": parts}));
        jsonschema::options().offline().build(&whole).unwrap().is_valid(&value)
    }

    #[test]
    fn definitions_of_one_name_are_kept_apart() {
        let of = |name| json!({"properties": {"a": {"$ref": "#/$defs/A"}}, "$defs": {"A": {"type": name}}});
        let both = [of("integer"), of("array")];
        assert!(passes(&both, json!([{"a": 1}, {"a": []}])));
        assert!(!passes(&both, json!([{"a": []}, {"a": []}])));
        assert!(!passes(&both, json!([{"a": 1}, {"a": 1}])));
    }

    #[test]
    fn what_the_host_tidies_passes_and_a_mistake_does_not() {
        let schema = [json!({
            "required": ["port"],
            "properties": {
                "port": {"type": "integer", "x-delonix-renamed-from": "number"},
                "backup": {"$ref": "#/properties/port"},
                "note": {"type": "string"},
                "way": {"oneOf": [{"properties": {"by": {"const": "a"}}}, {"properties": {"by": {"const": "b"}}}]},
                "next": {"$ref": "#"},
            },
        })];
        for good in [
            json!({"port": "${var.p}", "note": null, "way": {"by": "${var.w}"}}),
            json!({"number": 1, "note": 5, "backup": 2, "next": {"port": 3}}),
        ] {
            assert!(passes(&schema, json!([good])), "{good}");
        }
        for bad in [
            json!({}),
            json!({"port": null}),
            json!({"port": 1, "backup": "many"}),
            json!({"port": 1, "way": {"bye": "a"}}),
            json!({"port": 1, "next": {"port": 1, "noet": ""}}),
        ] {
            assert!(!passes(&schema, json!([bad])), "{bad}");
        }
    }
}

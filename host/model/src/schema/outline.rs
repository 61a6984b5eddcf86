//! A schema as a tree of fields, for people to read.

use std::collections::BTreeSet;

use serde::Serialize;
use serde_json::Value;

use super::keywords::{alternatives, named, referred, texts, under};
use super::{Marks, Schema};

#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct FieldOutline<'a> {
    pub name: &'a str,
    /// As kubectl writes it: `string`, `[]integer`, `map[string]string`, `object`.
    #[serde(rename = "type")]
    pub type_name: String,
    pub description: Option<&'a str>,
    pub default: Option<&'a Value>,
    #[serde(rename = "enum")]
    pub values: Vec<&'a Value>,
    /// Such as `minimum` and `pattern`.
    pub bounds: std::collections::BTreeMap<&'static str, &'a Value>,
    pub marks: Vec<FieldMark>,
    pub renamed_from: Option<&'a str>,
    /// Whether `fields` are those of each item of a list, or each value of a map.
    pub repeats: bool,
    pub fields: Vec<FieldOutline<'a>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum FieldMark {
    Required,
    Hot,
    Set,
    Sensitive,
    WriteOnly,
}

pub(super) const BOUNDS: [&str; 9] = [
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
    "pattern",
];

impl Schema {
    pub fn outline(&self) -> FieldOutline<'_> {
        FieldOutline::new(vec![&self.json], &self.marks, &self.json)
    }
}

impl<'a> FieldOutline<'a> {
    /// The marks are a finite tree even where the schema is recursive, so the walk follows them.
    fn new(own: Vec<&'a Value>, marks: &'a Marks, root: &'a Value) -> Self {
        let all = alternatives(own.clone(), root);
        let first = |keyword| all.iter().map(|&it| &it[keyword]).find(|it| !it.is_null());
        let each = marks.others.as_deref().map(|marks| {
            let keywords = ["items", "prefixItems", "additionalProperties"];
            let patterned = all.iter().flat_map(|it| named(it, "patternProperties")).map(|it| it.1);
            let unlisted = all.iter().flat_map(|it| under(it, &keywords)).chain(patterned);
            Self::new(unlisted.collect(), marks, root)
        });
        let required = required(own, root);
        let field = |(name, marks): (&'a String, &'a Marks)| {
            let own = all.iter().filter_map(|it| it["properties"].get(name)).collect();
            let mut field = Self { name, ..Self::new(own, marks, root) };
            if required.contains(name.as_str()) {
                field.marks.insert(0, FieldMark::Required);
            }
            field
        };
        let flags = [
            (marks.hot, FieldMark::Hot),
            (marks.set, FieldMark::Set),
            (marks.sensitive, FieldMark::Sensitive),
            (marks.write_only, FieldMark::WriteOnly),
        ];
        let values = all.iter().flat_map(|it| under(it, &["enum", "const"]));
        let mut outline = Self {
            type_name: type_name(&all, each.as_ref().filter(|_| marks.fields.is_empty())),
            description: first("description").and_then(Value::as_str),
            default: first("default"),
            values: values.filter(|value| !value.is_null()).collect(),
            bounds: BOUNDS.into_iter().filter_map(|key| Some((key, first(key)?))).collect(),
            marks: flags.into_iter().filter_map(|(is_set, mark)| is_set.then_some(mark)).collect(),
            renamed_from: marks.renamed_from.as_deref(),
            fields: marks.fields.iter().map(field).collect(),
            ..Self::default()
        };
        if let Some(each) = each.filter(|_| outline.fields.is_empty()) {
            (outline.repeats, outline.fields) = (true, each.fields);
            outline.values.extend(each.values);
        }
        outline
    }

    /// The field of this name, or the one that used to have it.
    pub fn field(&self, name: &str) -> Option<&Self> {
        let successor = || self.fields.iter().find(|it| it.renamed_from == Some(name));
        self.fields.iter().find(|it| it.name == name).or_else(successor)
    }

    /// Every field below this one, each with its path, such as `ports[].name`.
    pub fn flatten(&self) -> Vec<(String, &Self)> {
        let mut found = Vec::new();
        self.collect("", &mut found);
        found
    }

    fn collect<'s>(&'s self, prefix: &str, found: &mut Vec<(String, &'s Self)>) {
        for field in &self.fields {
            let path = format!("{prefix}{}", field.name);
            let below = format!("{path}{}.", if field.repeats { "[]" } else { "" });
            found.push((path, field));
            field.collect(&below, found);
        }
    }
}

/// The fields that are needed whichever branch is taken. A branch for null is no choice.
fn required<'a>(mut pending: Vec<&'a Value>, root: &'a Value) -> BTreeSet<&'a str> {
    let (mut names, mut seen) = (BTreeSet::new(), BTreeSet::new());
    while let Some(schema) = pending.pop() {
        if seen.insert(std::ptr::from_ref(schema)) {
            names.extend(texts(schema, "required"));
            let mut choices = under(schema, &["anyOf", "oneOf"]);
            choices.retain(|it| it["type"] != "null");
            pending.extend(choices.first().filter(|_| choices.len() == 1));
            pending.extend(under(schema, &["allOf"]).into_iter().chain(referred(schema, root)));
        }
    }
    names
}

fn type_name(all: &[&Value], each: Option<&FieldOutline>) -> String {
    let written: BTreeSet<_> = all.iter().flat_map(|it| texts(it, "type")).collect();
    // Cut short, so that a list or map of lists or maps does not double at each level.
    let each = each.map(|it| if it.type_name.contains('|') { "any" } else { &it.type_name });
    let name = |name| match (name, each) {
        ("array", each) => format!("[]{}", each.unwrap_or("any")),
        ("object", Some(each)) => format!("map[string]{each}"),
        (name, _) => name.to_owned(),
    };
    let names: Vec<_> = written.into_iter().filter(|&it| it != "null").map(name).collect();
    if names.is_empty() { "any".into() } else { names.join("|") }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn fields_are_found_behind_references_and_a_recursive_schema_ends() {
        let schema = Schema::new(json!({
            "type": "object",
            "properties": {
                "ports": {"type": "array", "x-delonix-set": true, "items": {"$ref": "#/$defs/port"}},
                "next": {"anyOf": [{"$ref": "#/$defs/port"}, {"type": "null"}]},
                "env": {"type": "object", "additionalProperties": {"type": "string"}},
                "again": {"$ref": "#"},
            },
            "$defs": {"port": {
                "type": "object", "required": ["number"], "properties": {"number": {"type": "integer"}},
            }},
        }));
        let schema = schema.unwrap();
        let outline = schema.outline();
        let line =
            |(path, it): (String, &FieldOutline)| format!("{path} {} {:?}", it.type_name, it.marks);
        let mut lines: Vec<_> = outline.flatten().into_iter().map(line).collect();
        lines.retain(|line| !line.starts_with("again."));
        let expected = [
            "again object []",
            "env map[string]string []",
            "next object []",
            "next.number integer [Required]",
            "ports []object [Set]",
            "ports[].number integer [Required]",
        ];
        assert_eq!(lines, expected);
    }
}

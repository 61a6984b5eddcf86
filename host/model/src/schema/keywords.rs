//! Reads the keywords of a schema's JSON.

use std::collections::HashSet;

use percent_encoding::percent_decode_str;
use serde_json::Value;

/// What the `$ref` of `schema` points to. Only `#` with a JSON Pointer is followed.
pub(super) fn referred<'a>(schema: &Value, root: &'a Value) -> Option<&'a Value> {
    let fragment = schema["$ref"].as_str()?.strip_prefix('#')?;
    root.pointer(&percent_decode_str(fragment).decode_utf8().ok()?)
}

fn one_or_many(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

/// The subschemas under `keywords`, each of which holds one, or a list.
pub(super) fn under<'a>(schema: &'a Value, keywords: &[&str]) -> Vec<&'a Value> {
    keywords.iter().filter_map(|keyword| schema.get(keyword)).flat_map(one_or_many).collect()
}

pub(super) fn named<'a>(
    schema: &'a Value,
    keyword: &str,
) -> impl Iterator<Item = (&'a String, &'a Value)> + use<'a> {
    schema[keyword].as_object().into_iter().flatten()
}

pub(super) fn texts<'a>(schema: &'a Value, keyword: &str) -> Vec<&'a str> {
    one_or_many(&schema[keyword]).iter().filter_map(Value::as_str).collect()
}

/// The subschemas right below `schema` that may describe the same value.
pub(super) fn branches<'a>(schema: &'a Value, root: &'a Value) -> Vec<&'a Value> {
    let mut found = under(schema, &["allOf", "anyOf", "oneOf", "then", "else"]);
    found.extend(named(schema, "dependentSchemas").map(|(_, schema)| schema));
    found.extend(referred(schema, root));
    found
}

/// `schemas`, and all that may describe the same value, the nearest first.
pub(super) fn alternatives<'a>(mut schemas: Vec<&'a Value>, root: &'a Value) -> Vec<&'a Value> {
    let mut seen: HashSet<_> = schemas.iter().map(|&it| std::ptr::from_ref(it)).collect();
    let mut next = 0;
    while let Some(schema) = schemas.get(next) {
        let below = branches(schema, root).into_iter();
        schemas.extend(below.filter(|&it| seen.insert(std::ptr::from_ref(it))));
        next += 1;
    }
    schemas
}

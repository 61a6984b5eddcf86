//! Small operations on a spec's fields.

use serde_json::Value;

use crate::{Fields, Marks};

/// Lays `top` over `base`: maps key by key, anything else whole.
pub fn overlay(base: &mut Fields, top: Fields) {
    for (key, value) in top {
        match (base.get_mut(&key), value) {
            (Some(Value::Object(below)), Value::Object(above)) => overlay(below, above),
            (_, value) => drop(base.insert(key, value)),
        }
    }
}

/// Whether it is the zero value of its type.
pub fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Bool(flag) => !flag,
        Value::Number(number) => number.as_f64() == Some(0.0),
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(map) => map.is_empty(),
    }
}

/// Whether the JSON Pointer `inner` is `outer`, or lies below it.
pub fn within(inner: &str, outer: &str) -> bool {
    inner.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// The JSON Pointer for a field as people write it: `ports[0].name` is `/ports/0/name`.
pub fn field_pointer(field: &str) -> String {
    let keys = field.split(['.', '[', ']']).filter(|key| !key.is_empty());
    keys.fold(String::new(), |pointer, key| delonix_expr::child_pointer(&pointer, key))
}

/// The fields that find the resource that we made: `wanted`, with each field that is not hot as
/// it was last applied.
pub fn locating(wanted: &Fields, applied: &Fields, marks: &Marks) -> Fields {
    let keys = wanted.keys().chain(applied.keys().filter(|key| !wanted.contains_key(*key)));
    let located = |key: &String| {
        let marks = marks.child(key);
        let value = match (wanted.get(key), applied.get(key)) {
            (wanted, _) if marks.hot => wanted?.clone(),
            (Some(Value::Object(wanted)), Some(Value::Object(applied))) => {
                Value::Object(locating(wanted, applied, marks))
            }
            (_, applied) => applied?.clone(),
        };
        Some((key.clone(), value))
    };
    keys.filter_map(located).collect()
}

/// Gives the field at the dotted `path` the value that it has in `source`, if it has one.
pub fn carry_over(fields: &mut Fields, source: &Fields, path: &str) {
    let nested = path.split_once('.').filter(|_| !fields.contains_key(path));
    if let Some((key, rest)) = nested.filter(|_| !source.contains_key(path)) {
        if let (Some(Value::Object(fields)), Some(Value::Object(source))) =
            (fields.get_mut(key), source.get(key))
        {
            carry_over(fields, source, rest);
        }
    } else if let Some(value) = source.get(path) {
        fields.insert(path.into(), value.clone());
    }
}

/// Removes the field at the dotted `path`. False if there was none.
pub fn take_out(fields: &mut Fields, path: &str) -> bool {
    fields.remove(path).is_some()
        || path.split_once('.').is_some_and(|(key, rest)| {
            fields.get_mut(key).and_then(Value::as_object_mut).is_some_and(|it| take_out(it, rest))
        })
}

pub fn each_leaf(value: &mut Value, visit: &mut impl FnMut(&mut Value)) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| each_leaf(item, visit)),
        Value::Object(map) => map.values_mut().for_each(|item| each_leaf(item, visit)),
        leaf => visit(leaf),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::{fields, marks};

    #[test]
    fn a_resource_is_located_by_its_old_cold_fields_and_new_hot_ones() {
        let wanted = fields(json!({"path": "new", "zone": "added", "text": "new"}));
        let applied = fields(json!({"path": "old", "text": "old", "tags": ["gone"]}));
        let located = locating(&wanted, &applied, &marks());
        assert_eq!(located, fields(json!({"path": "old", "text": "new"})));
    }

    #[test]
    fn a_pointer_is_not_within_a_mere_prefix() {
        assert!(within("/env/A", "/env") && within("/env", "/env"));
        assert!(!within("/environment", "/env"));
    }

    #[test]
    fn a_nested_field_is_carried_over_alone() {
        let mut wanted = fields(json!({"env": {"a.b": 1, "c": 1}}));
        carry_over(&mut wanted, &fields(json!({"env": {"a.b": 2, "c": 2}})), "env.a.b");
        assert_eq!(wanted, fields(json!({"env": {"a.b": 2, "c": 1}})));
    }
}

//! When two values mean the same.

use delonix_model::Marks;
use serde_json::Value;

pub(crate) fn same(one: &Value, other: &Value, marks: &Marks) -> bool {
    one == other || canonical(one, marks) == canonical(other, marks)
}

/// One spelling for values that mean the same: sets sorted, nulls dropped, `1.0` as `1`.
pub(crate) fn canonical(value: &Value, marks: &Marks) -> Value {
    match value {
        Value::Array(items) => {
            let mut items: Vec<_> = items.iter().map(|v| canonical(v, marks.child("0"))).collect();
            if marks.set {
                items.sort_by_cached_key(Value::to_string);
                items.dedup();
            }
            Value::Array(items)
        }
        Value::Object(fields) => (fields.iter().filter(|(_, value)| !value.is_null()))
            .map(|(key, value)| (key.clone(), canonical(value, marks.child(key))))
            .collect(),
        _ if !marks.normal.is_empty() => delonix_expr::normalise(value, &marks.normal),
        Value::Number(number) if number.is_f64() => match number.as_f64() {
            Some(float) if float.fract() == 0.0 && float.abs() < 1e15 => (float as i64).into(),
            _ => value.clone(),
        },
        _ => value.clone(),
    }
}

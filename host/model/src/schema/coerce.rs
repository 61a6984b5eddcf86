//! Converts a scalar to the type that is wanted, where its meaning is plain.

use jsonschema::JsonType;
use serde_json::{Number, Value};

use super::graph::{Id, SchemaGraph};

/// Up to here, a float holds every whole number.
const EXACT: f64 = (1u64 << 53) as f64;

pub(super) enum Coercion {
    Fits,
    To(Value),
    /// A number where text of some pattern is wanted: `644` may have been meant as `0644`.
    Ambiguous,
    Misfit,
}

pub(super) fn coerce(graph: &SchemaGraph, ids: &[Id], value: &Value) -> Coercion {
    let fits = |value: &Value, patterns| ids.iter().all(|&id| accepts(graph, id, value, patterns));
    if fits(value, true) {
        return Coercion::Fits;
    }
    let converted = match value {
        Value::Bool(_) | Value::Number(_) => Some(value.to_string().into()),
        Value::String(text) => {
            delonix_expr::boolean(value).map(Value::Bool).or_else(|| decimal(text))
        }
        _ => None,
    };
    let whole = value.as_f64().and_then(whole);
    match whole.into_iter().chain(converted).find(|converted| fits(converted, true)) {
        Some(text) if value.is_number() && !fits(&text, false) => Coercion::Ambiguous,
        Some(converted) => Coercion::To(converted),
        None => Coercion::Misfit,
    }
}

/// Whether the type of `value` is allowed, and a scalar is among those listed. Without
/// `patterns`, a subschema that has a pattern allows no text.
pub(super) fn accepts(graph: &SchemaGraph, id: Id, value: &Value, patterns: bool) -> bool {
    let node = &graph[id];
    let accepts = |&id: &Id| accepts(graph, id, value, patterns);
    let is_scalar = !value.is_array() && !value.is_object();
    let is_integer = value.is_i64() || value.is_u64();
    node.types.is_none_or(|types| {
        types.contains(JsonType::from(value)) || is_integer && types.contains(JsonType::Integer)
    }) && node.values.as_ref().is_none_or(|values| !is_scalar || values.contains(value))
        && (patterns || !node.has_pattern || !value.is_string())
        && node.all.iter().all(accepts)
        && node.choices.iter().all(|branches| branches.iter().any(accepts))
}

/// A number as JSON writes it, so with no leading zero, if it can be held.
fn decimal(text: &str) -> Option<Value> {
    if text.trim() != text {
        return None;
    }
    let number: Number = text.parse().ok()?;
    if !number.is_f64() {
        return Some(number.into());
    }
    let float: f64 = text.parse().ok()?;
    let digits = text.split(['e', 'E']).next()?.replace(['-', '.'], "");
    let significant = digits.trim_matches('0').len();
    let is_lost = if float == 0.0 { significant > 0 } else { !text.contains(['.', 'e', 'E']) };
    if is_lost || significant > 17 {
        return None;
    }
    whole(float).or_else(|| Number::from_f64(float).map(Value::Number))
}

fn whole(float: f64) -> Option<Value> {
    (float.fract() == 0.0 && float.abs() < EXACT).then(|| (float as i64).into())
}

//! The comparisons of conditions, which are stricter about types than Jinja's, and lenient about null.

use std::cmp::Ordering;

use minijinja::{Environment, State};
use serde_json::{Number, Value};

use super::{refusal, to_json};
use crate::reference::describe;

type Operand<'a> = &'a minijinja::Value;

/// The functions that a condition is translated into.
pub fn add_comparisons(jinja: &mut Environment) {
    jinja.add_function(
        "_compare",
        |state: &mut State, left: Operand, sign: &str, right: Operand, is_strict: bool| {
            compare(&to_json(state, left)?, sign, &to_json(state, right)?, is_strict)
                .map_err(refusal)
        },
    );
    jinja.add_function("_holds", |state: &mut State, value: Operand| {
        match to_json(state, value)? {
            Value::Null => Ok(false),
            other => boolean(&other)
                .ok_or_else(|| refusal(format!("{} is neither true nor false", describe(&other)))),
        }
    });
    jinja.add_function("_text", |state: &mut State, parts: Operand| {
        let mut text = String::new();
        for part in parts.try_iter()? {
            match to_json(state, &part)? {
                Value::Null => return Ok(None),
                Value::String(part) => text += &part,
                part @ (Value::Bool(_) | Value::Number(_)) => text += &part.to_string(),
                other => {
                    return Err(refusal(format!("{} cannot be part of a text", describe(&other))));
                }
            }
        }
        Ok(Some(text))
    });
}

/// Unless `is_strict`, values of types that cannot be compared merely differ.
fn compare(left: &Value, sign: &str, right: &Value, is_strict: bool) -> Result<bool, String> {
    if left.is_null() || right.is_null() {
        return Ok(sign == "==" && left == right);
    }
    let mistake = match (sign, left, right) {
        ("==" | "!=", ..) => mismatch(left, right, is_strict),
        ("in", one, Value::Array(all)) | ("contains", Value::Array(all), one) => {
            let each = all.iter().map(|item| mismatch(one, item, is_strict));
            each.collect::<Option<Vec<_>>>().and_then(|mut all| all.pop())
        }
        _ => None,
    };
    mistake.map_or(Ok(()), Err)?;
    Ok(match sign {
        "==" => equal(left, right),
        "!=" => !equal(left, right),
        "<" => order(left, right)?.is_lt(),
        "<=" => order(left, right)?.is_le(),
        ">" => order(left, right)?.is_gt(),
        ">=" => order(left, right)?.is_ge(),
        "in" => contains(right, left)?,
        _ => contains(left, right)?,
    })
}

/// A boolean, or text that spells one as YAML 1.2 does.
pub fn boolean(value: &Value) -> Option<bool> {
    match value.as_str() {
        Some("true" | "True" | "TRUE") => Some(true),
        Some("false" | "False" | "FALSE") => Some(false),
        _ => value.as_bool(),
    }
}

/// Why comparing the two can only be a mistake.
fn mismatch(left: &Value, right: &Value, is_strict: bool) -> Option<String> {
    let is_mistake = match (left, right) {
        (Value::Null, _) | (_, Value::Null) => false,
        (Value::Bool(_), other) | (other, Value::Bool(_)) => {
            let is_older = |it: &str| ["yes", "no", "on", "off"].contains(&&*it.to_lowercase());
            let hint = "write `true` or `false`";
            let is_mistake =
                boolean(other).is_none() && is_strict || other.as_str().is_some_and(is_older);
            return is_mistake
                .then(|| format!("a boolean is compared with {}; {hint}", describe(other)));
        }
        // Such as `08`, which looks like a number and is none, or the version `1.10` beside `1.1`.
        (Value::Number(_), Value::String(text)) | (Value::String(text), Value::Number(_)) => {
            let may_mislead = |order: Ordering| order.is_eq() && is_version(text);
            text.trim().parse::<f64>().is_ok_and(f64::is_finite)
                && by_number(left, right).is_none_or(may_mislead)
        }
        _ => std::mem::discriminant(left) != std::mem::discriminant(right),
    };
    (is_mistake && is_strict)
        .then(|| format!("{} is compared with {}", describe(left), describe(right)))
}

/// Whether it would lose a digit that matters, if it were read as a number.
pub fn is_version(text: &str) -> bool {
    text.split_once('.').is_some_and(|(_, minor)| minor.ends_with('0') && !minor.starts_with('0'))
}

fn equal(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::Array(left), Value::Array(right)) => {
            left.len() == right.len() && left.iter().zip(right).all(|(a, b)| equal(a, b))
        }
        (Value::Object(left), Value::Object(right)) => {
            left.len() == right.len()
                && left.iter().all(|(key, a)| right.get(key).is_some_and(|b| equal(a, b)))
        }
        (Value::Bool(_), _) | (_, Value::Bool(_)) => boolean(left) == boolean(right),
        (Value::Number(_), _) | (_, Value::Number(_)) => {
            by_number(left, right).is_some_and(Ordering::is_eq)
        }
        _ => left == right,
    }
}

fn order(left: &Value, right: &Value) -> Result<Ordering, String> {
    let by_text = || Some(left.as_str()?.cmp(right.as_str()?));
    by_number(left, right)
        .or_else(by_text)
        .ok_or_else(|| format!("{} and {} have no order", describe(left), describe(right)))
}

/// Headers and ids hold their numbers as text.
fn by_number(left: &Value, right: &Value) -> Option<Ordering> {
    let number = |value: &Value| match value {
        Value::Number(number) => Some(number.clone()),
        other => other.as_str()?.parse::<Number>().ok(),
    };
    let (left, right) = (number(left)?, number(right)?);
    match (left.as_i128(), right.as_i128()) {
        (Some(left), Some(right)) => Some(left.cmp(&right)),
        _ => left.as_f64()?.partial_cmp(&right.as_f64()?),
    }
}

fn contains(whole: &Value, part: &Value) -> Result<bool, String> {
    match (whole, part) {
        (Value::Array(items), _) => Ok(items.iter().any(|item| equal(item, part))),
        (Value::Object(map), Value::String(key)) => Ok(map.contains_key(key)),
        (Value::String(text), Value::String(part)) => Ok(text.contains(part)),
        (Value::String(text), Value::Number(part)) => Ok(text.contains(&part.to_string())),
        _ => Err(format!("{} cannot be looked for in {}", describe(part), describe(whole))),
    }
}

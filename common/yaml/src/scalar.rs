//! The type of a scalar.

use serde_json::{Number, Value};

/// How a plain scalar is typed. Whatever would not print back as typed stays text.
pub fn scalar(text: &str) -> Value {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "true" => Value::Bool(true),
        "false" => Value::Bool(false),
        _ => exact_number(text).map_or_else(|| text.into(), Value::Number),
    }
}

fn exact_number(text: &str) -> Option<Number> {
    if !text.starts_with(|c: char| c.is_ascii_digit() || c == '-') {
        return None;
    }
    integer(text, 10).or_else(|| float(text)).filter(|number| number.to_string() == text)
}

fn integer(digits: &str, radix: u32) -> Option<Number> {
    Number::from_i128(i128::from_str_radix(digits, radix).ok()?)
}

fn float(text: &str) -> Option<Number> {
    Number::from_f64(text.parse().ok()?)
}

/// The value of `text` under the core tag `!!name`, if it has one.
pub(crate) fn tagged(name: &str, text: &str) -> Option<Value> {
    match (name, text) {
        ("str", _) => Some(text.into()),
        ("null", _) => Some(scalar(text)).filter(Value::is_null),
        ("bool", "true" | "True" | "TRUE") => Some(true.into()),
        ("bool", "false" | "False" | "FALSE") => Some(false.into()),
        ("float", _) => float(text).map(Value::Number),
        ("int", _) => match text.trim_start_matches(['+', '-']).as_bytes() {
            [b'0', b'x', ..] => integer(text.strip_prefix("0x")?, 16),
            [b'0', b'o', ..] => integer(text.strip_prefix("0o")?, 8),
            // Octal in YAML 1.1, and decimal in 1.2.
            [b'0', _, ..] => None,
            _ => integer(text, 10),
        }
        .map(Value::Number),
        _ => None,
    }
}

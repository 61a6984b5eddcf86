//! Numbers and booleans as kubectl reads them, which is by YAML 1.1.

use delonix_sdk::prelude::*;

const TRUE: [&str; 11] = ["y", "Y", "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON"];
const FALSE: [&str; 11] =
    ["n", "N", "no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF"];

/// What the text is to kubectl without quotes, unless that is text.
pub fn unquoted(text: &str) -> Option<Value> {
    let is_true = TRUE.contains(&text);
    if is_true || FALSE.contains(&text) {
        return Some(is_true.into());
    }
    if !text.starts_with(|first: char| first.is_ascii_digit() || "+-.".contains(first)) {
        return None;
    }
    let text = text.replace('_', "");
    let digits = text.strip_prefix(['+', '-']).unwrap_or(&text);
    let (radix, rest) = match digits.split_at_checked(2) {
        Some(("0x" | "0X", rest)) => (16, rest),
        Some(("0o" | "0O", rest)) => (8, rest),
        Some(("0b" | "0B", rest)) => (2, rest),
        _ => (if digits.starts_with('0') { 8 } else { 10 }, digits),
    };
    let sign = if text.starts_with('-') { -1 } else { 1 };
    let whole = i64::from_str_radix(rest, radix).ok().filter(|_| !rest.starts_with(['+', '-']));
    let float = || {
        let float = text.parse::<f64>().ok().filter(|float| float.is_finite())?;
        let is_whole = float.fract() == 0.0 && float.abs() < 1e15;
        Some(if is_whole { (float as i64).into() } else { float.into() })
    };
    whole.map(|whole| (sign * whole).into()).or_else(float)
}

/// A number or a boolean as it was typed.
pub fn text(value: &Value) -> Option<String> {
    (value.is_number() || value.is_boolean()).then(|| value.to_string())
}

/// Whether one is the other, in the type that its field has.
pub fn is_retyped(sent: &Value, live: &Value) -> bool {
    match (sent.as_str(), live.as_str()) {
        (Some(sent), None) => unquoted(sent).is_some_and(|it| it == *live),
        (None, Some(live)) => text(sent).is_some_and(|it| it == live),
        _ => false,
    }
}

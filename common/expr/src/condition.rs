//! Conditions: `${result.found.status} in [200, 201] and not ${spec.paused}`.
//!
//! The text is parsed before any reference is resolved, so a value is only ever one operand.

mod parse;

use std::borrow::Cow;
use std::cmp::Ordering;

use serde_json::{Number, Value};

use crate::reference::{Reference, Segment, describe};
use crate::template::{Part, Template};

/// Gives a reference's value: null if it is unset.
pub type Resolver<'r, 'v> = dyn FnMut(&Reference) -> Result<Cow<'v, Value>, String> + 'r;

#[derive(Clone, Debug, PartialEq)]
pub struct Condition(ConditionExpr);

#[derive(Clone, Debug, PartialEq)]
enum ConditionExpr {
    Any(Vec<ConditionExpr>),
    All(Vec<ConditionExpr>),
    Not(Box<ConditionExpr>),
    Compare(Operand, Comparator, Operand),
    Holds(Operand),
}

#[derive(Clone, Debug, PartialEq)]
enum Operand {
    Literal(Value),
    Reference(Reference),
    Text(Template),
    List(Vec<Operand>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Comparator {
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
    In,
    Contains,
}

impl Condition {
    /// A reference must start with one of `roots`.
    pub fn parse(text: &str, roots: &[&str]) -> Result<Self, String> {
        parse::condition(text, roots).map(Self)
    }

    /// In the order in which they are written.
    pub fn references(&self) -> Vec<&Reference> {
        let mut found = Vec::new();
        self.0.references(&mut found);
        found
    }

    /// `and` and `or` stop at the first part that decides. An error never quotes a value.
    pub fn evaluate(&self, resolve: &mut Resolver) -> Result<bool, String> {
        self.0.evaluate(resolve)
    }
}

impl ConditionExpr {
    fn references<'a>(&'a self, found: &mut Vec<&'a Reference>) {
        match self {
            Self::Any(parts) | Self::All(parts) => parts.iter().for_each(|it| it.references(found)),
            Self::Not(inner) => inner.references(found),
            Self::Compare(left, _, right) => {
                left.references(found);
                right.references(found);
            }
            Self::Holds(operand) => operand.references(found),
        }
    }

    fn evaluate(&self, resolve: &mut Resolver) -> Result<bool, String> {
        match self {
            Self::Any(parts) | Self::All(parts) => {
                let decisive = matches!(self, Self::Any(_));
                for part in parts {
                    if part.evaluate(resolve)? == decisive {
                        return Ok(decisive);
                    }
                }
                Ok(!decisive)
            }
            Self::Not(inner) => Ok(!inner.evaluate(resolve)?),
            Self::Compare(set, Comparator::Unequal, Operand::Literal(Value::Null))
            | Self::Compare(Operand::Literal(Value::Null), Comparator::Unequal, set) => {
                Ok(!set.value(resolve)?.is_null())
            }
            Self::Compare(left, operator, right) => {
                let is_strict = !left.is_foreign() && !right.is_foreign();
                operator.apply(&*left.value(resolve)?, &*right.value(resolve)?, is_strict)
            }
            Self::Holds(operand) => match &*operand.value(resolve)? {
                Value::Null => Ok(false),
                other => boolean(other)
                    .ok_or_else(|| format!("{} is neither true nor false", describe(other))),
            },
        }
    }
}

impl Operand {
    /// Whether a server may have given it, in any type that it likes.
    fn is_foreign(&self) -> bool {
        let Self::Reference(Reference { root, path }) = self else { return false };
        let is_status = matches!(&path[..], [_, Segment::Field(last)] if last == "status");
        match root.as_str() {
            "result" => !is_status,
            root => ["item", "param", "self"].contains(&root),
        }
    }

    fn references<'a>(&'a self, found: &mut Vec<&'a Reference>) {
        match self {
            Self::Literal(_) => {}
            Self::Reference(reference) => found.push(reference),
            Self::Text(text) => found.extend(text.parts.iter().filter_map(|part| match part {
                Part::Reference(reference) => Some(reference),
                Part::Text(_) => None,
            })),
            Self::List(items) => items.iter().for_each(|item| item.references(found)),
        }
    }

    fn value<'a, 'v: 'a>(
        &'a self,
        resolve: &mut Resolver<'_, 'v>,
    ) -> Result<Cow<'a, Value>, String> {
        Ok(match self {
            Self::Literal(value) => Cow::Borrowed(value),
            Self::Reference(reference) => resolve(reference)?,
            Self::Text(template) => Cow::Owned(fill(template, resolve)?),
            Self::List(items) => {
                let items = items.iter().map(|item| item.value(resolve).map(Cow::into_owned));
                Cow::Owned(items.collect::<Result<_, _>>()?)
            }
        })
    }
}

/// Null if any of its references is.
fn fill(template: &Template, resolve: &mut Resolver) -> Result<Value, String> {
    let mut text = String::new();
    for part in &template.parts {
        match part {
            Part::Text(written) => text += written,
            Part::Reference(reference) => match &*resolve(reference)? {
                Value::Null => return Ok(Value::Null),
                Value::String(value) => text += value,
                value @ (Value::Bool(_) | Value::Number(_)) => text += &value.to_string(),
                other => {
                    let what = describe(other);
                    return Err(format!("`{reference}` is {what}, which cannot be part of a text"));
                }
            },
        }
    }
    Ok(text.into())
}

impl Comparator {
    /// Unless `is_strict`, values of types that cannot be compared merely differ.
    fn apply(self, left: &Value, right: &Value, is_strict: bool) -> Result<bool, String> {
        if left.is_null() || right.is_null() {
            return Ok(self == Self::Equal && left == right);
        }
        let mistake = match (self, left, right) {
            (Self::Equal | Self::Unequal, ..) => mismatch(left, right, is_strict),
            (Self::In, one, Value::Array(all)) | (Self::Contains, Value::Array(all), one) => {
                let each = all.iter().map(|item| mismatch(one, item, is_strict));
                each.collect::<Option<Vec<_>>>().and_then(|mut all| all.pop())
            }
            _ => None,
        };
        mistake.map_or(Ok(()), Err)?;
        Ok(match self {
            Self::Equal => equal(left, right),
            Self::Unequal => !equal(left, right),
            Self::Less => order(left, right)?.is_lt(),
            Self::AtMost => order(left, right)?.is_le(),
            Self::Greater => order(left, right)?.is_gt(),
            Self::AtLeast => order(left, right)?.is_ge(),
            Self::In => contains(right, left)?,
            Self::Contains => contains(left, right)?,
        })
    }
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
fn is_version(text: &str) -> bool {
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

#[cfg(test)]
mod tests;

//! MiniJinja as expressions and templates have it: strict, on limited fuel, and with Ansible's filters.

mod compare;
mod edit;
mod filters;
mod mutable;
mod network;
mod operators;
mod patterns;
pub mod rewrite;
mod strict;
mod text;

use std::error::Error as _;

use minijinja::value::{Value, ValueKind};
use minijinja::{AutoEscape, Environment, Error, ErrorKind, State, UndefinedBehavior};
pub(crate) use serde_json::Value as Json;

pub use self::compare::boolean;
pub(crate) use self::compare::{add_comparisons, is_version};
pub(crate) use self::text::refuse_nulls;
use crate::failure::Failure;

/// For one expression or template. A step is an instruction, or 64 bytes of text.
const FUEL: u64 = 2_000_000;
const DEEPEST_VALUE: usize = 100;

/// Nothing in it reads a clock, a file or chance.
pub fn environment() -> Environment<'static> {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_auto_escape_callback(|_| AutoEscape::None);
    environment.set_fuel(Some(FUEL));
    environment.set_recursion_limit(100);
    // Else a release build would not say which value is undefined.
    environment.set_debug(true);
    environment.remove_global("debug");
    filters::add(&mut environment);
    network::add(&mut environment);
    operators::add(&mut environment);
    patterns::add(&mut environment);
    text::add(&mut environment);
    strict::add(&mut environment);
    // What a rewritten template calls.
    environment
        .add_filter("_at", |value: &Value, key: &Value| value.get_item(key).unwrap_or_default());
    environment.add_filter("_mutable", mutable::mutable);
    environment.add_filter("_shallow", shallow);
    environment
}

pub fn from_json(json: &Json) -> Value {
    match json {
        Json::Null => ().into(),
        Json::Bool(holds) => (*holds).into(),
        Json::Number(it) => it.as_i128().map_or_else(|| it.as_f64().into(), Value::from),
        Json::String(text) => text.into(),
        Json::Array(items) => items.iter().map(from_json).collect(),
        Json::Object(map) => Value::from_pairs(map.iter().map(|(key, it)| (key, from_json(it)))),
    }
}

/// It takes fuel, since a small value may stand for a huge one, as `[0] * 10000000` does.
pub(crate) fn to_json(state: &mut State, value: &Value) -> Result<Json, Error> {
    nested_json(state, value, 0)
}

fn nested_json(state: &mut State, value: &Value, depth: usize) -> Result<Json, Error> {
    spend(state, value.as_str().map_or(0, str::len))?;
    Ok(match value.kind() {
        _ if depth > DEEPEST_VALUE => return Err(too_deep()),
        // This fails for all but the gap that an `if` with no `else` leaves.
        ValueKind::Undefined => state.format(value.clone()).map(|_| Json::Null)?,
        ValueKind::None => Json::Null,
        ValueKind::Bool => value.is_true().into(),
        ValueKind::String => value.as_str().into(),
        ValueKind::Number => {
            let number = value.to_string().parse::<serde_json::Number>().ok();
            let exact = number.filter(|it| it.is_f64() != value.is_integer());
            exact.ok_or_else(|| refusal("a number is out of range"))?.into()
        }
        ValueKind::Seq | ValueKind::Iterable => {
            let items = value.try_iter()?.checked();
            items.map(|it| nested_json(state, &it?, depth + 1)).collect::<Result<_, _>>()?
        }
        ValueKind::Map => {
            let entry = |key: Value| {
                Ok((key.to_string(), nested_json(state, &value.get_item(&key)?, depth + 1)?))
            };
            value.try_iter()?.map(entry).collect::<Result<_, Error>>()?
        }
        other => return Err(refusal(format!("a {other} is no value; a function needs `()`"))),
    })
}

/// Gives the value back unless it nests too deep, or has an undefined part. Two of its parts count as a step.
pub fn shallow(state: &mut State, value: &Value) -> Result<Value, Error> {
    fn walk(state: &mut State, value: &Value, depth: usize) -> Result<(), Error> {
        let is_map = match value.kind() {
            ValueKind::Map => true,
            ValueKind::Seq | ValueKind::Iterable => false,
            ValueKind::Undefined if depth > 0 => return state.format(value.clone()).map(drop),
            _ => return Ok(()),
        };
        if depth > DEEPEST_VALUE {
            return Err(too_deep());
        }
        value.try_iter().into_iter().flatten().enumerate().try_for_each(|(index, item)| {
            state.consume_fuel((index % 2 == 0).into())?;
            if is_map {
                walk(state, &value.get_item(&item)?, depth + 1)?;
            }
            walk(state, &item, depth + 1)
        })
    }
    walk(state, value, 0).map(|()| value.clone())
}

fn too_deep() -> Error {
    refusal(format!("a value nests deeper than the limit of {DEEPEST_VALUE}"))
}

/// Takes a step, and fuel for so many bytes.
fn spend(state: &State, bytes: usize) -> Result<(), Error> {
    state.consume_fuel(1 + bytes as u64 / 64)
}

/// An error of ours, which quotes no value.
pub fn refusal(failure: impl Into<Failure>) -> Error {
    Error::from(ErrorKind::InvalidOperation).with_source(failure.into())
}

/// The error itself, and those that led to it, as from an included template.
pub fn causes(error: &Error) -> impl Iterator<Item = &Error> {
    std::iter::successors(Some(error), |&it| it.source()?.downcast_ref())
}

pub fn is_undefined(error: &Error) -> bool {
    causes(error).any(|it| it.kind() == ErrorKind::UndefinedError)
}

pub fn failure(error: &Error) -> Failure {
    let cause = causes(error).last().unwrap_or(error);
    if let Some(ours) = cause.source().and_then(|it| it.downcast_ref::<Failure>()) {
        return ours.clone();
    }
    let detail = cause.detail().map(str::to_owned);
    match cause.kind() {
        ErrorKind::OutOfFuel => Failure {
            is_runaway: true,
            ..format!("it takes more than the limit of {FUEL} steps").into()
        },
        // These are about the text as it was written.
        ErrorKind::UndefinedError => {
            Failure::unset(detail.unwrap_or("a value is undefined".into()))
        }
        ErrorKind::SyntaxError
        | ErrorKind::UnknownFilter
        | ErrorKind::UnknownTest
        | ErrorKind::UnknownFunction
        | ErrorKind::UnknownMethod => detail.unwrap_or(cause.kind().to_string()).into(),
        kind => Failure { detail, ..kind.to_string().into() },
    }
}

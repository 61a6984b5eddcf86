//! A list or a map that a template adds to, as in `{% set _ = hosts.append(name) %}`.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use minijinja::value::{Enumerator, Object, ObjectRepr, Value};
use minijinja::{Error, ErrorKind, State};

use super::{Json, from_json, to_json};

/// It holds copies, so it can never hold itself.
#[derive(Debug)]
struct Mutable(Mutex<Json>);

pub(super) fn mutable(state: &mut State, value: Value) -> Value {
    // A map with numbers for keys would not come back the same.
    match to_json(state, &value).ok().filter(|json| from_json(json) == value) {
        Some(json @ (Json::Array(_) | Json::Object(_))) => Value::from_object(Mutable(json.into())),
        _ => value,
    }
}

impl Mutable {
    fn json(&self) -> MutexGuard<'_, Json> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Object for Mutable {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        if self.json().is_array() { ObjectRepr::Seq } else { ObjectRepr::Map }
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        match &*self.json() {
            Json::Array(items) => items.get(key.as_usize()?).map(from_json),
            map => map.get(key.to_string()).map(from_json),
        }
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        match &*self.json() {
            Json::Object(map) => Enumerator::Values(map.keys().map(Value::from).collect()),
            list => Enumerator::Seq(list.as_array().map_or(0, Vec::len)),
        }
    }

    fn call_method(
        self: &Arc<Self>,
        state: &mut State,
        name: &str,
        arguments: &[Value],
    ) -> Result<Value, Error> {
        let ("append" | "extend" | "update", [added]) = (name, arguments) else {
            return Err(ErrorKind::UnknownMethod.into());
        };
        let added = to_json(state, added)?;
        match (&mut *self.json(), name, added) {
            (Json::Array(items), "append", item) => items.push(item),
            (Json::Array(items), "extend", Json::Array(more)) => items.extend(more),
            (Json::Object(map), "update", Json::Object(more)) => map.extend(more),
            _ => return Err(ErrorKind::UnknownMethod.into()),
        }
        Ok(().into())
    }
}

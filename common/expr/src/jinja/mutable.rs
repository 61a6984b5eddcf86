//! A list or a map that a template adds to, as in `{% set _ = hosts.append(name) %}`.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use minijinja::value::{Enumerator, Object, ObjectRepr, Value};
use minijinja::{Error, ErrorKind, State};

use super::{Json, from_json, to_json};

/// It holds copies, so it can never hold itself.
#[derive(Debug)]
struct Mutable(Mutex<Growable>);

#[derive(Debug)]
enum Growable {
    List(Vec<Value>),
    /// A loop over it shares it.
    Map(Arc<BTreeMap<Value, Value>>),
}

pub(super) fn mutable(state: &mut State, value: Value) -> Value {
    // A map with numbers for keys would not come back the same.
    let growable = match to_json(state, &value).ok().filter(|json| from_json(json) == value) {
        Some(Json::Array(items)) => Growable::List(items.iter().map(from_json).collect()),
        Some(Json::Object(map)) => Growable::Map(Arc::new(entries(&map).collect())),
        _ => return value,
    };
    Value::from_object(Mutable(growable.into()))
}

fn entries(map: &serde_json::Map<String, Json>) -> impl Iterator<Item = (Value, Value)> {
    map.iter().map(|(key, it)| (key.into(), from_json(it)))
}

impl Mutable {
    fn lock(&self) -> MutexGuard<'_, Growable> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Object for Mutable {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        match *self.lock() {
            Growable::List(_) => ObjectRepr::Seq,
            Growable::Map(_) => ObjectRepr::Map,
        }
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        match &*self.lock() {
            Growable::List(items) => items.get(key.as_usize()?).cloned(),
            Growable::Map(map) => map.get(&key.to_string().into()).cloned(),
        }
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        match &*self.lock() {
            Growable::List(items) => Enumerator::Seq(items.len()),
            Growable::Map(map) => map.enumerate(),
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
        match (&mut *self.lock(), name, added) {
            (Growable::List(items), "append", item) => items.push(from_json(&item)),
            (Growable::List(items), "extend", Json::Array(more)) => {
                items.extend(more.iter().map(from_json));
            }
            (Growable::Map(map), "update", Json::Object(more)) => {
                let copied = if Arc::strong_count(map) > 1 { map.len() } else { 0 };
                state.consume_fuel(copied as u64)?;
                Arc::make_mut(map).extend(entries(&more));
            }
            _ => return Err(ErrorKind::UnknownMethod.into()),
        }
        Ok(().into())
    }
}

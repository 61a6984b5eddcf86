use std::marker::PhantomData;

use serde::Serialize;
use serde_json::Value;

use crate::bindings::reconcile;
pub use crate::bindings::reconcile::Status;
use crate::{Fields, Result, json};

/// A resource as it was found, or as it was left.
#[derive(Debug)]
pub struct Observed<S> {
    fields: Result<Fields>,
    id: Option<String>,
    outputs: Fields,
    owner: Option<String>,
    pub(crate) drift: Option<String>,
    cold: Vec<String>,
    /// `loss`, `losses`, `stays`, `private` and `unread`.
    extras: Fields,
    spec: PhantomData<S>,
}

impl<S: Serialize> Observed<S> {
    /// A resource with these fields. A field that is `None` is not there.
    pub fn new(spec: S) -> Self {
        Self::of(&spec)
    }

    pub(crate) fn of(spec: &impl Serialize) -> Self {
        Self {
            fields: json::to_fields(spec),
            id: None,
            outputs: Fields::new(),
            owner: None,
            drift: None,
            cold: Vec::new(),
            extras: Fields::new(),
            spec: PhantomData,
        }
    }

    /// A resource whose fields do not fit the spec's type, such as one that lacks a required field.
    pub fn from_fields(fields: Fields) -> Self {
        Self::of(&fields)
    }

    /// Sets the physical identity. It may be left out where `desired` gave it.
    pub fn id(self, id: impl Into<String>) -> Self {
        Self { id: Some(id.into()), ..self }
    }

    /// Adds a value that other documents may refer to. One of `desired` needs repeating only if a
    /// field that is ignored could make it another.
    pub fn output(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.outputs.insert(name.into(), value.into());
        self
    }

    /// Reports the stack that is stamped on the resource itself.
    pub fn owner(self, stack: impl Into<String>) -> Self {
        Self { owner: Some(stack.into()), ..self }
    }

    /// Says why it must converge although no field shows it.
    pub fn drift(self, reason: impl Into<String>) -> Self {
        Self { drift: Some(reason.into()), ..self }
    }

    /// Names a field that cannot change live on this one resource, although it is marked hot.
    pub fn cold(mut self, field: impl Into<String>) -> Self {
        self.cold.push(field.into());
        self
    }

    /// Says what removing it would destroy, such as "its data will be deleted". A plan shows this,
    /// and neither `--prune` nor `watch` will remove it.
    pub fn loss(mut self, warning: impl Into<String>) -> Self {
        self.extras.insert("loss".into(), warning.into().into());
        self
    }

    /// Says what an update of `field` would destroy. A plan shows this, and the update needs
    /// `--replace`, or `--adopt` where it takes the resource over.
    pub fn loss_in(mut self, field: &str, warning: impl Into<String>) -> Self {
        self.extras.entry("losses").or_insert(serde_json::Value::Null)[field] =
            warning.into().into();
        self
    }

    /// Says what a removal does, if it leaves the resource, such as "its mode is put back". A plan
    /// shows this.
    pub fn stays(mut self, how: impl Into<String>) -> Self {
        self.extras.insert("stays".into(), how.into().into());
        self
    }

    /// Names the fields whose values, as found, are someone else's secret: they are compared, and
    /// neither shown nor stored.
    pub fn private(mut self, fields: &[&str]) -> Self {
        self.extras.insert("private".into(), fields.into());
        self
    }

    /// For a lookup: says why a field that has a value is left out. To use it is then an error,
    /// where a field that is merely missing would be null.
    pub fn unread(mut self, field: &str, why: impl Into<String>) -> Self {
        self.extras.entry("unread").or_insert(serde_json::Value::Null)[field] = why.into().into();
        self
    }

    pub(crate) fn into_wire(self) -> Result<reconcile::Observed> {
        Ok(reconcile::Observed {
            fields: json::text(self.fields?),
            id: self.id,
            outputs: json::text(self.outputs),
            owner: self.owner,
            drift: self.drift,
            cold: self.cold,
            extras: if self.extras.is_empty() { String::new() } else { json::text(self.extras) },
        })
    }
}

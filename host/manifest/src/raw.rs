//! A document that no Kind has seen yet.

use std::sync::Arc;

use delonix_model::{Code, Diagnostic, Errors, Key, Packed, SmolStr, ThinVec};
use serde_json::Value;

use crate::instance::{Instance, Locals};
use crate::machines::{Machine, Machines};
use crate::origin::Origin;

/// A document as it was written, or as a Kind lowered it.
#[derive(Clone)]
pub struct Raw {
    /// `None` if it is no map.
    pub(crate) body: Option<Packed>,
    pub(crate) kind: Option<SmolStr>,
    /// It has `forEach` or `when`.
    pub(crate) may_repeat: bool,
    /// It has `machines`, and so is yet to be copied for each.
    pub(crate) spreads: bool,
    /// The project's, and the one that this copy is for.
    pub(crate) machines: Option<Arc<Machines>>,
    pub(crate) machine: Option<Arc<Machine>>,
    pub(crate) origin: Origin,
    /// How many lowerings led to it.
    pub(crate) depth: u32,
    /// The documents that it was lowered from, the nearest first.
    pub(crate) origins: ThinVec<Key>,
    /// The instance whose module it is written in.
    pub(crate) instance: Option<Arc<Instance>>,
    pub(crate) premises: ThinVec<Premise>,
    /// That of its instance; see [`crate::Declared::entry`].
    pub(crate) entry: Option<u64>,
}

/// Something that a document rests on, and that needs outputs: a condition under `requires`, or a
/// reference that its `forEach` or `when` has used.
#[derive(Clone)]
pub struct Premise {
    /// In template form.
    pub text: String,
    /// For a condition, what to say if it is false.
    pub message: Option<String>,
}

impl Raw {
    /// Neither a file nor a Kind can give a `body` that is too deep to pack.
    pub(crate) fn new(body: &Value, origin: Origin) -> Self {
        Self {
            body: body.as_object().map(Packed::from),
            kind: body["kind"].as_str().map(Into::into),
            may_repeat: ["forEach", "when"].iter().any(|key| !body["metadata"][key].is_null()),
            spreads: body["metadata"].get("machines").is_some(),
            machines: None,
            machine: None,
            origin,
            depth: 0,
            instance: None,
            premises: ThinVec::new(),
            entry: None,
            origins: ThinVec::new(),
        }
    }

    pub(crate) fn body(&self) -> Value {
        self.body.as_ref().map(Packed::to_value).unwrap_or_default()
    }

    pub(crate) fn locals<'a>(&'a self, each: Option<&'a Value>) -> Locals<'a> {
        Locals {
            each,
            instance: self.instance.as_deref(),
            machines: self.machines.as_deref(),
            machine: self.machine.as_deref(),
        }
    }

    /// Says in which instance an error is, and for which machine.
    pub(crate) fn blame(&self, errors: Errors) -> Errors {
        let place = |error: Diagnostic| match self
            .machine
            .as_ref()
            .filter(|_| error.code == Code::BadReference)
        {
            Some(machine) => {
                Diagnostic { message: format!("{} (on {})", error.message, machine.name), ..error }
            }
            None => error,
        };
        errors
            .into_iter()
            .map(place)
            .map(|error| self.instance.iter().fold(error, |it, of| of.blame(it)))
            .collect()
    }

    pub(crate) fn kind(&self) -> Option<&str> {
        self.kind.as_deref()
    }
}

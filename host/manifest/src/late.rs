//! Documents whose copies depend on outputs.

use std::sync::Arc;

use delonix_expr::{Failure, Reference};
use delonix_model::{Code, Diagnostic, Key, Kind};
use serde_json::Value;

use crate::names::NamePattern;
use crate::raw::Raw;

/// What a plan knows of outputs.
pub trait Outputs: Sync {
    /// For a document on that machine. `None` if only an apply can tell. Fails for a sensitive one.
    fn get(&self, reference: &Reference, machine: Option<&str>) -> Result<Option<Value>, Failure>;
}

/// A document whose `forEach` or `when` needs an output that is not known yet.
#[derive(Clone)]
pub struct Late {
    pub(crate) raw: Raw,
    pub kind: Arc<Kind>,
    pub awaits: Vec<Reference>,
    /// As it is written, after its instance's prefix.
    name: String,
    pattern: NamePattern,
}

impl Late {
    pub(crate) fn new(raw: Raw, kind: Arc<Kind>, awaits: Vec<Reference>) -> Self {
        let prefix = raw.instance.as_ref().map_or("", |it| &it.prefix);
        let name = prefix.to_owned() + raw.body()["metadata"]["name"].as_str().unwrap_or_default();
        Self { pattern: NamePattern::new(&name, raw.locals(None).roots()), name, raw, kind, awaits }
    }

    /// Whether a resource or an instance of this name may come of it.
    pub fn may_give(&self, key: &Key) -> bool {
        let is_copy = self.kind.facts.is_named(&key.kind) && self.pattern.fits(key.own_name());
        // What a Kind lowers to may have any name.
        is_copy || self.kind.facts.form.behaviour().is_none() && self.kind.module.is_none()
    }

    /// Whether it may turn out to describe a resource of this Kind.
    pub fn may_describe(&self, kind: &str) -> bool {
        self.kind.facts.kind == kind || self.kind.facts.form.behaviour().is_none()
    }

    pub fn machine(&self) -> Option<&str> {
        self.raw.machine.as_ref().map(|it| &*it.name)
    }

    /// The documents that it was lowered from.
    pub fn origins(&self) -> &[Key] {
        &self.raw.origins
    }

    /// Whether it may give one of these, or is a part of one.
    pub fn is_among(&self, written: &[Key]) -> bool {
        written
            .iter()
            .any(|key| self.may_give(key) || self.origins().iter().any(|it| it.answers_to(key)))
    }

    pub fn warning(&self) -> Diagnostic {
        let awaited = self.awaits.first().map(ToString::to_string).unwrap_or_default();
        let message = format!(
            "{}/{} cannot be planned yet: its copies depend on {awaited}, which is known after apply",
            self.kind.facts.kind, self.name
        );
        Diagnostic::new(Code::Unplanned, message).at(self.raw.origin.name())
    }
}

//! What the manifests say of one resource.

use std::sync::Arc;

use delonix_manifest::Declared;
use delonix_model::{Code, Diagnostic, Effects, Fault, Key, Kind};

/// A resource that is declared, remembered or both. No later stage changes it.
pub struct Resource {
    pub key: Key,
    /// `None` for an orphan whose Kind is no longer loaded, or whose machine is no longer declared.
    pub kind: Option<Arc<Kind>>,
    pub declared: Option<Declared>,
    /// It has no document here, and is no orphan: another process has its document.
    pub is_foreign: bool,
    /// It is a lookup now, and the state still has it as ours.
    pub was_owned: bool,
}

impl Resource {
    /// Whether it is only read. Such a resource has no record.
    pub fn is_lookup(&self) -> bool {
        self.declared.as_ref().is_some_and(|it| it.metadata.is_lookup())
    }

    /// Why it has no Kind.
    pub fn lack(&self) -> &'static str {
        match self.key.machine() {
            Some(_) => {
                "its machine is no longer in delonix.yaml, or its Kind in kinds/; put that back until it is removed"
            }
            None => "its Kind is no longer in kinds/",
        }
    }

    /// Whether its Kind has these effects.
    pub fn has(&self, effects: Effects) -> bool {
        self.kind.as_ref().is_some_and(|kind| kind.has(effects))
    }

    /// An error that points at the document, if there is one.
    pub fn error(&self, code: Code, predicate: impl std::fmt::Display) -> Diagnostic {
        self.locate(Diagnostic::about(&self.key, code, predicate))
    }

    pub fn locate(&self, error: Diagnostic) -> Diagnostic {
        match &self.declared {
            Some(declared) => declared.blame(error.at(declared.origin.name())),
            None => error.at(None),
        }
    }

    pub fn fault(&self, fault: Fault, code: Code, doing: &str) -> Diagnostic {
        match &self.declared {
            Some(declared) => declared.fault(fault, code, doing),
            None => Diagnostic::from_fault(&self.key, fault, code, doing),
        }
    }
}

//! A document that no Kind has seen yet.

use delonix_model::{Key, Packed, SmolStr, ThinVec};
use serde_json::Value;

use crate::origin::Origin;

/// A document as it was written, or as a Kind lowered it.
#[derive(Clone)]
pub struct Raw {
    /// `None` if it is no map.
    pub(crate) body: Option<Packed>,
    pub(crate) kind: Option<SmolStr>,
    /// It has `forEach` or `when`.
    pub(crate) may_repeat: bool,
    pub(crate) origin: Origin,
    /// How many lowerings led to it.
    pub(crate) depth: usize,
    /// The documents that it was lowered from, the nearest first.
    pub(crate) origins: ThinVec<Key>,
}

impl Raw {
    /// Neither a file nor a Kind can give a `body` that is too deep to pack.
    pub(crate) fn new(body: &Value, origin: Origin) -> Self {
        Self {
            body: body.as_object().map(Packed::from),
            kind: body["kind"].as_str().map(Into::into),
            may_repeat: ["forEach", "when"].iter().any(|key| !body["metadata"][key].is_null()),
            origin,
            depth: 0,
            origins: ThinVec::new(),
        }
    }

    pub(crate) fn body(&self) -> Value {
        self.body.as_ref().map(Packed::to_value).unwrap_or_default()
    }

    /// Whether it has one copy and no reference, and so cannot grow.
    pub(crate) fn is_plain(&self) -> bool {
        !self.may_repeat && self.body.as_ref().is_some_and(|body| !body.text().contains("${"))
    }

    pub(crate) fn kind(&self) -> Option<&str> {
        self.kind.as_deref()
    }
}

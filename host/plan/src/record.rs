//! What the state remembers of one resource.

use serde::{Deserialize, Serialize};

use crate::metadata::is_default;
use crate::{Fields, Key, Metadata};

/// Stored as JSON. A field may be added, with a default; none may change its meaning.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Record {
    #[serde(skip_serializing_if = "is_default")]
    pub id: Option<String>,
    /// Where the id means something: the project, a machine or an endpoint.
    pub scope: String,
    /// `None` until a first change has finished.
    #[serde(skip_serializing_if = "is_default")]
    pub applied: Option<Fields>,
    #[serde(skip_serializing_if = "is_default")]
    pub outputs: Fields,
    /// Pointers to the fields that came from a secret.
    #[serde(skip_serializing_if = "is_default")]
    pub sensitive: Vec<String>,
    /// What it depends on.
    #[serde(skip_serializing_if = "is_default")]
    pub edges: Vec<Key>,
    #[serde(skip_serializing_if = "is_default")]
    pub metadata: Metadata,
    pub kind_version: String,
    /// The manifest that declared it; `None` for standard input.
    #[serde(skip_serializing_if = "is_default")]
    pub file: Option<String>,
    /// The idempotency key of its create.
    pub token: String,
    #[serde(skip_serializing_if = "is_default")]
    pub intent: Option<Intent>,
}

/// A change that has begun, and whose outcome is not recorded.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Intent {
    /// What is found afterwards may be ours, or someone else's.
    Create(Fields),
    /// A change to something known to be ours. A checkpoint turns a create into this.
    Change(Fields),
    Remove,
}

impl Record {
    /// Every field that we have set, or may have.
    pub fn written(&self) -> Fields {
        let mut fields = match &self.intent {
            Some(Intent::Create(fields) | Intent::Change(fields)) => fields.clone(),
            Some(Intent::Remove) | None => Fields::new(),
        };
        crate::overlay(&mut fields, self.applied.clone().unwrap_or_default());
        fields
    }
}

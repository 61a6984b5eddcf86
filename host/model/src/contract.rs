//! What passes between the host and a Kind, with its JSON parsed. `wit/` describes each part.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::code::Remedy;
use crate::packed::Fields;
use crate::{ArcStr, Code, Empty, Key, Packed, Range, Rare, ThinVec};

pub type Labels = BTreeMap<String, String>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Document {
    pub key: Key,
    pub api_version: String,
    pub metadata: Fields,
    pub spec: Packed,
    pub unknown: Vec<String>,
    pub sensitive: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Lowered {
    pub document: Document,
    pub origins: Vec<Key>,
    pub at: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Wanted {
    pub fields: Packed,
    pub id: Option<ArcStr>,
    pub outputs: Packed,
    pub after: Arc<[Dependency]>,
    /// The Kinds whose every resource comes before it. Those are not among its inputs.
    pub after_kinds: ThinVec<String>,
    /// What it guards, and so comes before.
    pub before: ThinVec<Dependency>,
    pub claims: ThinVec<Range>,
    /// The ids of what it writes or removes besides itself. One that ends in `/` is a prefix.
    pub covers: ThinVec<ArcStr>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Dependency {
    OneOf(Vec<Key>),
    FirstOf(Vec<Key>),
    Claimant(String),
    Maker(String),
    Selected { kinds: Vec<String>, namespace: Option<String>, labels: Labels },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Target {
    pub key: Key,
    pub stack: String,
    pub metadata: Fields,
    pub fields: Packed,
    pub applied: Option<Packed>,
    pub id: Option<ArcStr>,
    pub outputs: Packed,
    pub inputs: Vec<Value>,
    pub token: String,
    pub interrupted: bool,
    pub adopted: bool,
    pub declared: bool,
    pub successor: Option<Packed>,
    /// For the host alone: the Kind is not told.
    #[serde(skip)]
    pub awaited: ThinVec<Awaited>,
    /// Likewise: the names of the secrets that its dependencies store, if it is on another machine.
    #[serde(skip)]
    pub secrets: ThinVec<String>,
}

/// A resource that an endpoint waits for, or takes its credential from.
#[derive(Clone, Debug)]
pub struct Awaited {
    /// As `delonix.yaml` writes it.
    pub key: Key,
    pub outputs: Packed,
    /// This run has changed it, so its server may not be listening yet.
    pub is_starting: bool,
}

/// A resource that a Kind has listed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Found {
    pub observed: Observed,
    /// The fields whose values make a good name for it.
    pub named_by: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Observed {
    pub fields: Packed,
    pub id: Option<ArcStr>,
    pub outputs: Packed,
    pub remarks: Rare<Remarks>,
}

/// What a Kind says of few of the resources that it finds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Remarks {
    pub owner: Option<String>,
    pub drift: Option<String>,
    pub cold: Vec<String>,
    pub loss: Option<String>,
    /// What a removal does, if it leaves the resource.
    pub stays: Option<String>,
    /// By field, what its change would destroy.
    pub losses: BTreeMap<String, String>,
    /// Fields whose values here are neither shown nor stored.
    pub private: Vec<String>,
    /// By field, why a lookup cannot give the value that it has.
    pub unread: BTreeMap<String, String>,
}

impl Empty for Remarks {
    fn empty() -> &'static Self {
        static EMPTY: LazyLock<Remarks> = LazyLock::new(Remarks::default);
        &EMPTY
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Verb {
    Create,
    Adopt,
    Update,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Change {
    pub verb: Verb,
    pub target: Target,
    pub current: Option<Packed>,
    pub diffs: Vec<Value>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Status {
    Ready(String),
    Pending(String),
    Absent,
    Declarative,
}

/// A policy's answer.
#[derive(Clone, Debug, PartialEq)]
pub enum Admission {
    Allow,
    Warn(String),
    Refuse(Fault),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum FaultClass {
    Invalid,
    Denied,
    Transient,
    Conflict,
    Failed,
}

/// Why a call to a Kind gave no answer: its own error, or the sandbox stopping it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fault {
    pub class: FaultClass,
    /// Set where the host knows the cause.
    pub code: Option<Code>,
    pub message: String,
    pub field: Option<String>,
    pub help: Option<String>,
    #[serde(skip)]
    pub remedy: Option<Remedy>,
}

impl Fault {
    pub fn new(class: FaultClass, message: impl Into<String>) -> Self {
        Self { class, code: None, message: message.into(), field: None, help: None, remedy: None }
    }

    /// A failure whose cause the host knows.
    pub fn failed(code: Code, message: impl Into<String>) -> Self {
        Self { code: Some(code), ..Self::new(FaultClass::Failed, message) }
    }

    pub fn with_help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// `help` words the remedy for the command line.
    pub fn advise(self, remedy: Remedy, help: impl Into<String>) -> Self {
        Self { remedy: Some(remedy), ..self.with_help(help) }
    }
}

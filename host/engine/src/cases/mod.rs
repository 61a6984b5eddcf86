//! What needs a person: counts of failures, and the cases that they open.

mod ledger;
mod notice;
mod similar;
mod subject;

use std::collections::BTreeMap;

use delonix_model::{FaultType, Gating, Key, Policies, Remedy};
use delonix_plan::Action;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::ledger::Ledger;
pub use self::notice::{Notice, Topic};
pub use self::subject::idle_signals;
pub(crate) use self::subject::{held, with_cases};

/// Stored as JSON. A field may be added, with a default; none may change its meaning.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Case {
    pub id: u64,
    #[serde(flatten)]
    pub resource: Key,
    pub opened: String,
    /// The last error, or what differs.
    pub failure: String,
    /// What the error says to do.
    pub help: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub remedy: Option<Remedy>,
    pub fault_type: Option<FaultType>,
    /// In a row, when its tier was reached.
    pub failures: u32,
    /// The situation that opened it, if no fault policy did.
    pub situation: Option<String>,
    /// The fault policy's name, and its `reviewNode`'s type and spec.
    pub policy: Option<String>,
    pub review_type: Option<String>,
    pub review: Value,
    pub gating: Gating,
    /// Whether the resource waits for `release`.
    pub held: bool,
    pub subject: Subject,
    pub attempts: Vec<PastAttempt>,
    /// The most alike first.
    pub similar: Vec<Precedent>,
    pub ending: Option<Ending>,
}

/// A resource as its document had it, less sensitive values.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Subject {
    /// Of its spec; keyed, if that may hold a secret. Empty for an orphan.
    digest: String,
    /// Long values are cut short.
    pub spec: BTreeMap<String, Value>,
    pub features: BTreeMap<String, Value>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PastAttempt {
    pub time: String,
    pub action: Action,
    /// `None` for a success.
    pub fault: Option<FaultType>,
    pub detail: String,
    pub features: BTreeMap<String, Value>,
    pub signals: BTreeMap<String, bool>,
}

/// An earlier case like this one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Precedent {
    pub id: u64,
    pub resource: String,
    /// From 0 to 1.
    pub similarity: f64,
    pub failure: String,
    pub ending: Ending,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ending {
    pub time: String,
    pub how: How,
    /// How the spec had changed since the case opened.
    pub changes: Vec<SpecChange>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum How {
    SpecChanged,
    Released,
    Recovered,
    Removed,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SpecChange {
    pub field: String,
    pub from: Value,
    pub to: Value,
}

/// What a pass has to tell the ledger of one resource.
#[derive(Clone)]
pub struct CaseInput {
    pub key: Key,
    pub subject: Subject,
    pub policies: Policies,
    pub action: Action,
    pub fault: Option<FaultType>,
    pub detail: String,
    pub help: Option<String>,
    pub remedy: Option<Remedy>,
    pub signals: BTreeMap<String, bool>,
    /// The situations that are to have a case.
    pub raised: Vec<String>,
    pub is_gone: bool,
}

impl Case {
    pub fn was_released(&self) -> bool {
        self.ending.as_ref().is_some_and(|it| it.how == How::Released)
    }

    /// Whether it holds the resource, were its document to have this digest.
    pub(crate) fn holds(&self, digest: Option<&str>) -> bool {
        self.held && digest.is_none_or(|digest| digest == self.subject.digest)
    }
}

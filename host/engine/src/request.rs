//! What a run is asked to do.

use delonix_model::Key;
use serde::{Deserialize, Serialize};

/// What the operator asks of a run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Request {
    #[serde(skip)]
    pub goal: Goal,
    pub prune: bool,
    pub adopt_all: bool,
    pub adopt: Vec<Key>,
    pub replace: Vec<Key>,
    /// Each resource whose labels fit one of these selectors counts as named in `replace`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub replace_selected: Vec<String>,
    /// These may be pruned, whatever that loses.
    #[serde(skip)]
    pub delete: Vec<Key>,
    /// Accept that a machine or an endpoint has another identity than the state remembers.
    pub rehome: bool,
    /// For [`crate::Plan::import`]: a resource, and the id to look for it under.
    #[serde(skip)]
    pub import: Option<(Key, String)>,
    /// Narrow the run to these and what they need, and leave out those and what needs them.
    pub target: Vec<Key>,
    pub exclude: Vec<Key>,
    /// Narrow it to what is on these machines, each a name or a selector, and to what that needs.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub machines: Vec<String>,
    /// Narrow it further to these machines, less what needs a change on another.
    #[serde(skip)]
    pub batch: Vec<String>,
    /// For `Goal::Nothing`: remove only these.
    #[serde(skip)]
    pub only: Option<Vec<Key>>,
    /// For `Goal::Remembered`: look only at this Kind.
    #[serde(skip)]
    pub kind: Option<String>,
    /// Check the documents, and read neither state nor machine.
    #[serde(skip)]
    pub offline: bool,
    /// What the machine cannot give a resource is a warning, and stops no other.
    #[serde(skip)]
    pub lenient: bool,
    /// Take the lock, so that the plan can be applied.
    #[serde(skip)]
    pub write: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Goal {
    /// What the manifests declare.
    #[default]
    Manifests,
    /// Nothing: all that the stack owns goes.
    Nothing,
    /// What was last applied.
    Remembered,
}

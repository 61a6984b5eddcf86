//! What a session is asked to do, and what it runs on.

use std::path::PathBuf;
use std::sync::Arc;

use delonix_plan::Key;
use delonix_sandbox::http::StandIn;
use delonix_sandbox::{Node, Probe};
use serde::{Deserialize, Serialize};

use crate::catalogue::Catalogue;
use crate::state::Store;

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
    /// Accept that a machine or an endpoint has another identity than the state remembers.
    pub rehome: bool,
    /// For [`crate::Plan::import`]: a resource, and the id to look for it under.
    #[serde(skip)]
    pub import: Option<(Key, String)>,
    /// Narrow the run to these and what they need, and leave out those and what needs them.
    pub target: Vec<Key>,
    pub exclude: Vec<Key>,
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

/// What a session runs on. `kind test` brings its own.
pub struct Rig {
    pub catalogue: Catalogue,
    pub store: Arc<dyn Store>,
    pub probe: Option<Arc<dyn Probe>>,
    /// See [`delonix_sandbox::World::root`].
    pub root: Option<PathBuf>,
    pub stand_in: Option<Arc<dyn StandIn>>,
    /// Takes the place of the project's name for the stack.
    pub stack: Option<String>,
    /// Takes the place of this machine.
    pub node: Option<Node>,
    /// Takes the place of chance in the tokens of creates, so that a recording can be replayed.
    pub nonce: Option<[u8; 12]>,
}

impl Rig {
    /// On this machine, as it is.
    pub fn new(catalogue: Catalogue, store: Arc<dyn Store>) -> Self {
        Self {
            catalogue,
            store,
            probe: None,
            root: None,
            stand_in: None,
            stack: None,
            node: None,
            nonce: None,
        }
    }
}

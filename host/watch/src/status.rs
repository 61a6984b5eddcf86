//! How the watched resources stand, for a page or for metrics. No sensitive value gets in here.

use std::collections::BTreeMap;
use std::time::SystemTime;

use delonix_engine::cases::{Case, Notice, Topic};
use delonix_engine::{PastRun, ShownDiff};
use delonix_model::{Diagnostic, Key};
use serde::Serialize;

#[derive(Clone, Debug, Default)]
pub struct WatchStatus {
    /// `None` until something has loaded.
    pub stack: Option<String>,
    /// Why the files do not load, or the state cannot be used.
    pub problems: Vec<Notice>,
    /// The newest files do not load, and an earlier set is in force.
    pub keeps_last_good: bool,
    pub resources: BTreeMap<Key, ResourceStatus>,
    /// Each with why it did not answer in the last pass.
    pub machines: BTreeMap<String, Option<String>>,
    pub cases: Vec<Case>,
    /// What a person does in place of `release`, where that command cannot reach the state.
    pub how_to_release: Option<String>,
    /// Fits the advice of an error to how this process is run, as in its log.
    pub reword: Option<fn(Notice) -> Notice>,
    /// The newest first.
    pub runs: Vec<PastRun>,
    /// Since the start.
    pub events: BTreeMap<Topic, u64>,
    pub passes: u64,
    pub pass_seconds: f64,
    /// When the last pass ended, in Unix seconds.
    pub last_pass: Option<u64>,
}

#[derive(Clone, Debug, Default)]
pub struct ResourceStatus {
    pub health: Health,
    /// What it depends on.
    pub needs: Vec<Key>,
    /// The Kinds whose every resource it depends on too.
    pub after_kinds: Vec<String>,
    pub detail: String,
    /// While it is failing, or held for that.
    pub error: Option<Diagnostic>,
    /// In a row, since the process began.
    pub failures: u32,
    pub last_tried: Option<SystemTime>,
    /// While it is failing.
    pub next_try: Option<SystemTime>,
    /// While it is waiting: the resource that fails or is held.
    pub blocker: Option<Key>,
    /// See [`crate::Revision::digest`].
    pub digest: Option<u64>,
    /// Its document cannot be applied.
    pub is_invalid: bool,
    /// It is as declared, and not ready yet.
    pub is_starting: bool,
    /// How it last differed from its document, unless an edit of the document was why.
    pub drift: Option<Drift>,
}

#[derive(Clone, Debug)]
pub struct Drift {
    /// When it was found.
    pub time: SystemTime,
    pub is_missing: bool,
    /// What its Kind says, beside the diffs.
    pub reason: Option<String>,
    pub diffs: Vec<ShownDiff>,
    pub is_mended: bool,
}

/// The worst first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Health {
    Held,
    Failing,
    /// It differs, and is left so.
    Drifted,
    /// It needs a change, and something that it depends on fails.
    Waiting,
    Orphan,
    /// Not looked at yet.
    #[default]
    Pending,
    Synced,
}

impl Health {
    pub const ALL: [Self; 7] = [
        Self::Held,
        Self::Failing,
        Self::Drifted,
        Self::Waiting,
        Self::Orphan,
        Self::Pending,
        Self::Synced,
    ];

    /// Whether it is known not to be as declared.
    pub fn is_unwell(self) -> bool {
        self < Self::Pending
    }

    /// Whether what depends on it must wait.
    pub(crate) fn blocks(self) -> bool {
        matches!(self, Self::Held | Self::Failing | Self::Waiting)
    }
}

impl WatchStatus {
    pub fn count(&self, health: Health) -> usize {
        self.resources.values().filter(|it| it.health == health).count()
    }

    /// Everything loads, and every resource has been looked at.
    pub fn is_ready(&self) -> bool {
        let is_seen = |it: &ResourceStatus| it.health != Health::Pending;
        self.stack.is_some() && self.problems.is_empty() && self.resources.values().all(is_seen)
    }
}

//! How changes go.

use delonix_model::Key;
use delonix_plan::{Action, Verdict};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Done,
    Failed,
    /// Something that it depends on failed, or could not be read.
    Skipped,
}

/// Progress, as it happens.
#[derive(Clone, Copy)]
pub enum Event<'a> {
    Started(&'a Key, Action),
    Finished(&'a Key, Action, Outcome),
}

/// What an apply has done about one resource.
#[derive(Clone, Default)]
pub(crate) struct ItemProgress {
    /// The verdict that made it give up its old place, once that is done.
    pub vacated: Option<Box<Verdict>>,
    /// An earlier verdict in this run was a change.
    pub was_due: bool,
    pub outcome: Option<Outcome>,
}

impl ItemProgress {
    /// The verdict to report: a replace stays one while its second half is a create.
    pub fn shown<'a>(&'a self, latest: &'a Verdict) -> &'a Verdict {
        self.vacated.as_deref().filter(|it| it.action == Action::Replace).unwrap_or(latest)
    }
}

//! How one resource came out of a pass.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::time::SystemTime;

use delonix_engine::{Item, Outcome, Outcomes, Row};
use delonix_model::{Diagnostic, FaultType, Key, Status};
use delonix_plan::Action;

use crate::{Drift, ResourceStatus};

pub struct Finding {
    pub row: Row,
    /// It differs from what was applied, and its document does not.
    pub is_drift: bool,
    /// It was not there.
    pub is_missing: bool,
    /// A digest of what its users may refer to.
    pub values: u64,
    pub error: Option<Diagnostic>,
    /// The state no longer has this name.
    pub freed: Option<Key>,
    /// How it stands, if that was asked.
    pub presence: Option<Result<Status, Diagnostic>>,
}

impl Finding {
    pub(crate) fn of(outcomes: &Outcomes, index: usize, is_drift: bool) -> Self {
        let (item, row) = (&outcomes[index], outcomes.row(index));
        let moved = item.rare.moved_from.map(|old| &outcomes[old]);
        let freed =
            Some(item).filter(|it| it.is_orphan()).or(moved.filter(|it| it.declared.is_none()));
        Self {
            presence: None,
            is_drift,
            values: BuildHasherDefault::<DefaultHasher>::new()
                .hash_one(item.observed.as_ref().map(|it| (&it.fields, &it.outputs))),
            is_missing: item.verdict.action == Action::Create
                || item.verdict.action == Action::Unconverged && item.observed.is_none(),
            error: item
                .problem
                .clone()
                .and_then(|error| outcomes.stack().scrub(vec![*error]).pop()),
            freed: freed
                .filter(|it| it.record.is_none() && row.outcome == Some(Outcome::Done))
                .map(|it| it.key.clone()),
            row,
        }
    }

    /// Whether nothing more is to be done.
    pub fn is_well(&self) -> bool {
        self.error.is_none()
            && (self.row.outcome == Some(Outcome::Done)
                || matches!(self.row.action, Action::Noop | Action::Orphan))
    }

    pub(crate) fn fault(&self, item: &Item) -> Option<FaultType> {
        let is_unread =
            |error: &Diagnostic| self.row.action == Action::Unknown && !error.code.is_refusal();
        match &self.error {
            None => (self.row.action == Action::Unconverged).then_some(FaultType::NodeDegraded),
            Some(_) if item.is_orphan() => Some(FaultType::DeprovisionFailed),
            Some(error)
                if is_unread(error)
                    && item.record.as_ref().is_some_and(|it| it.applied.is_some()) =>
            {
                Some(FaultType::NodeDegraded)
            }
            Some(_) => Some(FaultType::ProvisionFailed),
        }
    }

    /// The error, or else what differs.
    pub fn detail(&self) -> String {
        let fields = Vec::from_iter(self.row.diffs.iter().map(|it| format!("`{}`", it.field)));
        let differs = (!fields.is_empty()).then(|| format!("it differs in {}", fields.join(", ")));
        let error = self.error.as_ref().map(|it| it.message.clone());
        error.or(self.row.reason()).or(differs).unwrap_or_default()
    }
}

impl ResourceStatus {
    /// Notes when it was looked at, and how it differed.
    pub(crate) fn take_look(&mut self, finding: &Finding) {
        let (row, now) = (&finding.row, SystemTime::now());
        if row.action != Action::Held {
            self.last_tried = Some(now);
        }
        if finding.is_drift || row.action == Action::Unconverged {
            let since = self.drift.as_ref().filter(|it| !it.is_mended).map(|it| it.time);
            self.drift = Some(Drift {
                time: since.unwrap_or(now),
                is_missing: finding.is_missing,
                reason: row.reason(),
                diffs: row.diffs.clone().into(),
                is_mended: false,
            });
        }
        self.drift.iter_mut().for_each(|drift| drift.is_mended |= finding.is_well());
    }
}

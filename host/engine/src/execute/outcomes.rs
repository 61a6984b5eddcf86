//! What came of an apply.

use std::ops::Deref;

use delonix_model::{Diagnostic, Errors};
use delonix_plan::Action;
use delonix_state::{Sealed, Store};

use crate::assess::{Assessment, Overlay};
use crate::cases::{CaseInput, Ledger};
use crate::check::Plan;
use crate::history::History;
use crate::outcome::{ItemProgress, Outcome};
use crate::report::{Report, Row};
use crate::request::{Goal, Request};

/// How each resource stands after an apply, and how its change went.
pub struct Outcomes {
    pub(super) assessment: Assessment,
    /// By item. Empty if nothing was begun.
    pub(super) progress: Vec<ItemProgress>,
    /// Those that are no single resource's failure.
    pub(super) errors: Errors,
    pub(super) warnings: Errors,
}

impl Deref for Outcomes {
    type Target = Assessment;

    fn deref(&self) -> &Assessment {
        &self.assessment
    }
}

impl Outcomes {
    /// For a plan of which nothing was carried out.
    pub fn unapplied(plan: Plan, errors: Errors) -> Self {
        Self { assessment: plan.assessment, progress: Vec::new(), errors, warnings: plan.warnings }
    }

    pub fn report(&self) -> Report {
        let mut report = Report::of(self, &self.progress, &self.warnings);
        report.errors.extend(self.errors.iter().cloned());
        report
    }

    /// The errors that are about no resource.
    pub fn general_errors(&self) -> Errors {
        self.errors.iter().filter(|error| error.resource.is_none()).cloned().collect()
    }

    pub fn row(&self, index: usize) -> Row {
        Row::of(self, &self[index], self.progress.get(index))
    }

    /// Stores the outputs that resources have gained since their changes, as by becoming ready.
    pub async fn record_outputs(self) -> Result<(), Diagnostic> {
        let mut overlay = Overlay::new(self.assessment);
        let changed = overlay.refresh_outputs().await.into_iter().map(|index| &overlay[index]);
        let records =
            Vec::from_iter(changed.map(|item| (item.key.clone(), item.record.as_deref().cloned())));
        overlay.stack().with_store(move |store, stack| store.write(stack, &records)).await
    }

    /// Adds the run to the history, and closes the cases of what a person's run has put right.
    pub(super) async fn recorded(
        mut self,
        serial: u64,
        request: &Request,
        with_cases: &[usize],
    ) -> Self {
        let command = match (request.goal, &request.only) {
            _ if self.is_watching() => "watch",
            (Goal::Nothing, Some(_)) => "delete",
            (Goal::Nothing, None) => "destroy",
            _ => "apply",
        };
        let mut cured = Vec::new();
        if !self.is_watching() {
            self.errors.extend(self.assessment.holds());
            cured.extend(with_cases.iter().filter_map(|&index| self.cure(index)));
        }
        let report = self.report();
        let has_failed = !report.errors.is_empty();
        let record = move |store: &Sealed, stack: &str| {
            History { store, stack }.end(serial, command, &report)?;
            if cured.is_empty() {
                return Ok(());
            }
            let mut ledger = Ledger::read(store, stack)?;
            cured.iter().try_for_each(|sighting| ledger.note(sighting))?;
            ledger.save().map(drop)
        };
        let failure = self.stack().with_store(record).await.err();
        self.errors.extend(failure.filter(|_| !has_failed));
        self
    }

    fn cure(&self, index: usize) -> Option<CaseInput> {
        let (item, row) = (&self[index], self.row(index));
        let is_well = row.outcome.map_or(row.action == Action::Noop, |it| it == Outcome::Done);
        (is_well && item.is_shown())
            .then(|| self.sighting(item, row.action, &self.policies_of(item), true, String::new()))
    }
}

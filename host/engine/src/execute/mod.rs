//! The last two stages: approving a plan, and carrying it out.

mod executor;
mod expectation;
mod job;
mod outcomes;
mod removal;
mod schedule;

use delonix_model::{Diagnostic, Errors};
use delonix_state::{HOST, Sealed, Store};

use self::executor::{Executor, Stop};
pub use self::outcomes::Outcomes;
use crate::assess::Overlay;
use crate::check::Plan;
use crate::history::History;
use crate::outcome::Event;
use crate::report::Report;
use crate::request::Goal;
use crate::stack::Stack;

/// A plan with nothing in it that is refused. Nothing else can be carried out.
struct Approved(Plan);

/// How an apply is to go.
pub struct Execution<'a> {
    /// The most changes at once, on each machine.
    pub parallel: usize,
    pub notify: &'a (dyn Fn(Event) + Sync),
    pub stop: Stop,
}

impl Execution<'_> {
    /// One change at a time, with no one told.
    pub const SERIAL: Self = Self { parallel: 1, notify: &|_| {}, stop: None };
}

impl Plan {
    /// Changes nothing if anything is refused. The plan must have been made under the state's lock.
    pub async fn apply(self, execution: Execution<'_>) -> Outcomes {
        match approve(self) {
            Ok(approved) => apply(approved, execution).await,
            Err(refused) => *refused,
        }
    }

    /// Ties the resource that the request named to its id, and gives its row. Changes only the state.
    pub async fn import(self) -> Result<Report, Errors> {
        let (stack, mut overlay) = (self.stack().clone(), Overlay::new(self.assessment));
        let imported = overlay.import().await.map_err(|error| stack.scrub(error.into()))?;
        let records = Vec::from_iter(imported.map(|(key, record)| (key, Some(record))));
        let mut report = Report::of(&overlay, &[], &self.warnings);
        report.rows.retain(|row| records.iter().any(|(key, _)| *key == row.key));
        report.errors.clear();
        note_name(&stack).await?;
        stack
            .with_store(move |store, stack| History { store, stack }.amend("import", &records))
            .await?;
        Ok(report)
    }
}

fn approve(plan: Plan) -> Result<Approved, Box<Outcomes>> {
    match plan.refusals() {
        refusals if refusals.is_empty() => Ok(Approved(plan)),
        refusals => Err(Box::new(Outcomes::unapplied(plan, refusals))),
    }
}

async fn apply(Approved(plan): Approved, execution: Execution<'_>) -> Outcomes {
    if plan.items().is_empty() && plan.publications(&plan.request).is_empty() {
        return Outcomes::unapplied(plan, Errors::new());
    }
    let serial = match begin(&plan).await {
        Ok(serial) => serial,
        Err(error) => return Outcomes::unapplied(plan, error.into()),
    };
    let Plan { assessment, successions, consent, data, request, with_cases, warnings, .. } = plan;
    let executor =
        Executor::new(Overlay::new(assessment), &successions, &consent, execution.notify);
    let (assessment, progress, mut errors) =
        executor.run(execution.parallel, &execution.stop).await;
    let published = assessment.publications(&request);
    if errors.is_empty() && !published.is_empty() {
        let write = move |store: &Sealed, stack: &str| store.write(stack, &published);
        errors.extend(assessment.stack().with_store(write).await.err());
    }
    data.claim(assessment.items());
    let outcomes = Outcomes { assessment, progress, errors, warnings };
    match serial {
        Some(serial) => outcomes.recorded(serial, &request, &with_cases).await,
        None => outcomes,
    }
}

/// Readies the state, and gives the run's number.
async fn begin(plan: &Plan) -> Result<Option<u64>, Diagnostic> {
    let stack = plan.stack();
    if plan.items().iter().any(|item| !item.sensitive.is_empty()) {
        stack.with_store(|store, _| store.prepare()).await?;
    }
    if plan.request.goal == Goal::Manifests {
        note_name(stack).await?;
    }
    // A pass with nothing to do is no run, and makes no saved plan stale.
    if plan.is_watching() && !plan.shown().any(|item| item.verdict.action.is_change()) {
        return Ok(None);
    }
    stack.with_store(|store, stack| History { store, stack }.begin().map(Some)).await
}

async fn note_name(stack: &Stack) -> Result<(), Diagnostic> {
    let Some(key) = stack.name_note.clone() else { return Ok(()) };
    let note = move |store: &Sealed, name: &str| match Store::get(store, HOST, &key)? {
        Some(noted) if noted == name => Ok(()),
        _ => Store::set(store, HOST, &key, Some(name)),
    };
    stack.with_store(note).await
}

//! One change to one resource: its intent, and the calls to its Kind.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use delonix_model::{
    Attempt, Change, Intent, Key, Kind, LifecycleSupport, Observed, Progress, Record, Target, Verb,
    locked,
};
use delonix_plan::Consent;
use delonix_state::{Store, fault};

use super::expectation::Expectation;
use super::removal::Removal;
use crate::assess::{Assessment, Learnt, identified};

/// Runs by itself, beside the others.
pub(super) struct Job {
    kind: Arc<Kind>,
    /// With its intent.
    record: Record,
    task: Task,
}

enum Task {
    Converge(Box<Change>, Box<Expectation>),
    Remove(Box<Removal>),
}

pub(super) enum JobResult {
    Converged(Attempt<Observed>, Learnt),
    Removed(Attempt<()>),
}

impl Job {
    pub fn intent(&self) -> Record {
        self.record.clone()
    }

    pub fn converge(assessment: &Assessment, index: usize) -> Option<Self> {
        let (item, change) = (&assessment[index], assessment.change(index));
        let (fields, target) = (item.fields_to_record(), &change.target);
        let mut record = match (&item.record, change.verb) {
            (Some(record), Verb::Update) => {
                Record { applied: Some(record.written()), accepted: false, ..Record::clone(record) }
            }
            _ => Record { token: target.token.as_str().into(), ..Record::default() },
        };
        record.adopted = target.adopted;
        let is_counted = change.verb != Verb::Create || target.adopted || target.interrupted;
        let earlier_changes = item.record.as_ref().map_or(0, |it| it.changes);
        record.changes =
            earlier_changes.wrapping_add(u32::from(is_counted && item.is_to_be_altered()));
        record.intent = Some(match change.verb {
            Verb::Create => Intent::Create(fields),
            Verb::Adopt | Verb::Update => Intent::Change(fields),
        });
        let mut earlier = std::mem::take(&mut record.sensitive);
        let mut record = assessment.describe(index, target.id.clone(), record);
        earlier.retain(|at| !record.sensitive.contains(at));
        record.sensitive.extend(earlier);
        record.edges.extend(assessment.deposed_in_use(index));
        let kind = item.kind.clone()?;
        let expectation = Expectation::new(item, &kind, &change.target);
        Some(Self { kind, record, task: Task::Converge(change.into(), expectation.into()) })
    }

    /// `None` if the resource is only to be forgotten.
    pub fn remove(assessment: &Assessment, index: usize, consent: &Consent) -> Option<Self> {
        let item = &assessment[index];
        let kind =
            item.kind.clone().filter(|kind| *kind.facts().reach() == LifecycleSupport::Full)?;
        let mut record = item
            .record
            .as_deref()
            .cloned()
            .filter(|_| item.declared.is_some() || !item.verdict.on_paper)?;
        // An earlier intent says more: what may have been written, and whether it is ours.
        record.intent.get_or_insert(Intent::Remove);
        let was_seen = record.applied.is_some() && record.unseen_since.is_none();
        // From here on, that it is not found is no sign of a slow server.
        (record.unseen_since, record.accepted) = (None, false);
        let has_successor = item.declared.is_some() && item.unknown.is_empty();
        let successor = has_successor.then(|| item.wanted.fields.clone());
        let removal = Removal {
            target: Target { successor, ..assessment.target(index) },
            checked_id: record.id.clone().or_else(|| item.observed.as_ref()?.id.clone()),
            is_named: consent.names(&item.key),
            was_seen,
            stays: item.observed.as_ref().is_some_and(|it| it.remarks.stays.is_some()),
        };
        Some(Self { kind, record, task: Task::Remove(Box::new(removal)) })
    }

    /// Once the lock is lost another run may begin, so the call to the Kind is cancelled.
    pub async fn run(self, store: Arc<dyn Store>) -> JobResult {
        let removes = matches!(self.task, Task::Remove(_));
        let lost = tokio::select! {
            biased;
            lost = store.lost() => fault(lost),
            ending = self.call(store.clone()) => return ending,
        };
        match removes {
            true => JobResult::Removed(Attempt { result: Err(lost), wrote: true }),
            false => {
                JobResult::Converged(Attempt { result: Err(lost), wrote: true }, Learnt::default())
            }
        }
    }

    async fn call(self, store: Arc<dyn Store>) -> JobResult {
        let Self { kind, record, task } = self;
        let timeout = record.metadata.lifecycle.timeout.map(|period| period.0);
        match task {
            Task::Converge(change, expectation) => {
                let (saved, used) = (
                    Arc::new(Mutex::new(record.clone())),
                    Arc::<Mutex<BTreeSet<String>>>::default(),
                );
                let (stack, key) = (change.target.stack.clone(), change.target.key.clone());
                let checkpoint =
                    checkpoint(store, stack, key, kind.clone(), saved.clone(), used.clone());
                let mut attempt = kind.handle.converge(*change, timeout, checkpoint).await;
                let mut kept = Vec::new();
                if let Ok(answer) = &mut attempt.result {
                    match expectation.await_shown(&kind, answer).await {
                        Ok(fields) => kept = fields,
                        Err(fault) => attempt = Attempt { result: Err(fault), wrote: true },
                    }
                }
                let Record { id, accepted, intent, .. } = locked(&saved).clone();
                let id = id.filter(|id| record.id.as_ref() != Some(id) || intent != record.intent);
                JobResult::Converged(
                    attempt,
                    Learnt { id, accepted, endpoints: locked(&used).clone(), kept },
                )
            }
            Task::Remove(removal) => JobResult::Removed(removal.run(&kind, &record, timeout).await),
        }
    }
}

/// Stores a change's progress in `record` and in the state, and its endpoints in `used`.
fn checkpoint(
    store: Arc<dyn Store>,
    stack: String,
    key: Key,
    kind: Arc<Kind>,
    record: Arc<Mutex<Record>>,
    used: Arc<Mutex<BTreeSet<String>>>,
) -> delonix_model::Checkpoint {
    Box::new(move |progress| {
        let mut stored = locked(&record);
        let next = match (progress, &stored.id) {
            (Progress::Endpoint(name), _) => {
                locked(&used).insert(name.into());
                return Ok(());
            }
            (Progress::Id(id), Some(held)) if held != id && !stored.renaming => {
                return Err(format!("the id is {held}, and cannot become {id}"));
            }
            (Progress::Id(id), _) => identified(&kind, stored.clone(), Some(id.into())),
            (Progress::Accepted, _) if stored.applied.is_some() => return Ok(()),
            (Progress::Accepted, _) => Record { accepted: true, ..stored.clone() },
        };
        store.write(&stack, &[(key.clone(), Some(next.clone()))]).map_err(|error| error.message)?;
        *stored = next;
        Ok(())
    })
}

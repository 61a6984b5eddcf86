//! One change to one resource: its intent, the call to its Kind, and its outcome.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use delonix_plan::{
    Action, Change, Code, Diagnostic, Fault, FaultClass, Holder, Intent, Key, Observed, Reach,
    Record, Rules, Target, Verb, delete,
};
use delonix_sandbox::Attempt;

use super::recording::identified;
use crate::kinds::Kind;
use crate::locked;
use crate::state::{Store, fault};
use crate::survey::{Item, Survey, now};

/// Runs by itself, beside the others.
pub(super) struct Job {
    kind: Arc<Kind>,
    /// With its intent.
    record: Record,
    task: Task,
}

enum Task {
    Converge(Box<Change>),
    Remove(Box<Target>),
}

pub(super) enum Ending {
    /// With the record that a checkpoint stored.
    Converged(Attempt<Observed>, Option<Box<Record>>),
    Removed(Attempt<()>),
}

impl Job {
    pub fn intent(&self) -> Record {
        self.record.clone()
    }

    pub fn converge(survey: &Survey, index: usize) -> Option<Self> {
        let (item, change) = (&survey.items[index], survey.change(index));
        let (fields, target) = (item.fields_to_record(), &change.target);
        let mut record = match (&item.record, change.verb) {
            (Some(record), Verb::Update) => {
                Record { applied: Some(record.written()), ..record.clone() }
            }
            _ => Record { token: target.token.clone(), ..Record::default() },
        };
        record.intent = Some(match change.verb {
            Verb::Create => Intent::Create(fields),
            Verb::Adopt | Verb::Update => Intent::Change(fields),
        });
        let mut earlier = std::mem::take(&mut record.sensitive);
        let mut record = survey.describe(index, target.id.clone(), record);
        earlier.retain(|at| !record.sensitive.contains(at));
        record.sensitive.extend(earlier);
        Some(Self { kind: item.kind.clone()?, record, task: Task::Converge(Box::new(change)) })
    }

    /// `None` if the resource is only to be forgotten.
    pub fn remove(survey: &Survey, index: usize) -> Option<Self> {
        let item = &survey.items[index];
        let kind = item.kind.clone().filter(|kind| *kind.facts().reach() == Reach::Full)?;
        let mut record =
            item.record.clone().filter(|_| item.declared.is_some() || !item.verdict.on_paper)?;
        // An earlier intent says more: what may have been written, and whether it is ours.
        record.intent.get_or_insert(Intent::Remove);
        let has_successor = item.declared.is_some() && item.unknown.is_empty();
        let successor = has_successor.then(|| item.wanted.fields.clone());
        let target = Target { successor, ..survey.target(index) };
        Some(Self { kind, record, task: Task::Remove(Box::new(target)) })
    }

    /// Once the lock is lost another run may begin, so the call to the Kind is cancelled.
    pub async fn run(self, store: Arc<dyn Store>) -> Ending {
        let removes = matches!(self.task, Task::Remove(_));
        let lost = tokio::select! {
            biased;
            lost = store.lost() => fault(lost),
            ending = self.call(store.clone()) => return ending,
        };
        match removes {
            true => Ending::Removed(Attempt { result: Err(lost), wrote: true }),
            false => Ending::Converged(Attempt { result: Err(lost), wrote: true }, None),
        }
    }

    async fn call(self, store: Arc<dyn Store>) -> Ending {
        let Self { kind, record, task } = self;
        let timeout = record.metadata.lifecycle.timeout.map(|period| period.0);
        match task {
            Task::Converge(change) => {
                let saved = Arc::new(Mutex::new(None));
                let (stack, key) = (change.target.stack.clone(), change.target.key.clone());
                let checkpoint = checkpoint(store, stack, key, kind.clone(), record, saved.clone());
                let attempt = kind.plugin.converge(*change, timeout, checkpoint).await;
                let saved = locked(&saved).take();
                Ending::Converged(attempt, saved.map(Box::new))
            }
            Task::Remove(mut target) => {
                Ending::Removed(match still_ours(&kind, &record, &mut target).await {
                    Ok(true) => remove(&kind, *target, timeout).await,
                    looked => Attempt { result: looked.map(drop), wrote: false },
                })
            }
        }
    }
}

/// A server says "not found" to a wrong URL too, so one more look checks on it. That only warns,
/// since some servers remove things in their own time.
async fn remove(kind: &Kind, target: Target, timeout: Option<Duration>) -> Attempt<()> {
    let attempt = kind.plugin.remove(target.clone(), timeout).await;
    if attempt.result.is_ok() && kind.imports("http") {
        let key = target.key.clone();
        if let Some(Ok(Some(_))) = kind.plugin.actual(vec![target]).await.pop() {
            tracing::warn!("{key} is out of the state, but its server still shows it");
        }
    }
    attempt
}

/// A last look at the id and the stamp, since time has passed since the plan.
async fn still_ours(kind: &Kind, record: &Record, target: &mut Target) -> Result<bool, Fault> {
    let found = kind.plugin.actual(vec![target.clone()]).await.pop().transpose()?.flatten();
    let verdict = delete(&target.stack, kind.schema.marks(), record, found.as_ref());
    // A create that was cut short never heard the id and the outputs, which `remove` goes by.
    if let Some(found) = found.filter(|_| record.applied.is_none()) {
        (target.id, target.outputs) = (target.id.take().or(found.id), found.outputs);
    }
    match verdict.action {
        Action::Delete => Ok(!verdict.on_paper),
        _ => Err(Fault::new(FaultClass::Conflict, verdict.reason.unwrap_or_default())),
    }
}

fn checkpoint(
    store: Arc<dyn Store>,
    stack: String,
    key: Key,
    kind: Arc<Kind>,
    record: Record,
    saved: Arc<Mutex<Option<Record>>>,
) -> delonix_sandbox::Checkpoint {
    Box::new(move |id| {
        if let Some(held) = record.id.as_ref().filter(|held| *held != id) {
            return Err(format!("the id is {held}, and cannot become {id}"));
        }
        let record = identified(&kind, record.clone(), Some(id.into()));
        store
            .write(&stack, &[(key.clone(), Some(record.clone()))])
            .map_err(|error| error.message)?;
        *locked(&saved) = Some(record);
        Ok(())
    })
}

impl Survey {
    /// Takes in what `converge` answered, trusting none of it.
    pub(super) fn converged(&mut self, index: usize, answer: Observed) -> Result<(), Diagnostic> {
        let item = &self.items[index];
        let (Some(kind), Some(record)) = (item.kind.clone(), item.record.clone()) else {
            return Ok(());
        };
        let answer = item.complete(answer, false);
        self.learn_outputs(index, &answer.outputs);
        let is_new = item.verdict.action == Action::Create;
        if let Some(id) = &answer.id {
            let problem =
                match (record.id.as_ref().filter(|held| *held != id), self.holder(index, id)) {
                    (Some(held), _) => Some(format!("changed its id from {held} to {id}")),
                    (_, Some(Holder::Resource(other))) => {
                        Some(format!("came back as {id}, which is {other}"))
                    }
                    (_, Some(Holder::Stack(other))) => {
                        Some(format!("came back as {id}, of the stack `{other}`"))
                    }
                    (None, None) => None,
                };
            problem.map_or(Ok(()), |problem| Err(item.error(Code::IdChanged, problem)))?;
        }
        let left = difference_left(item, &kind, &answer);
        self.remember(index, Some(identified(&kind, record, answer.id.clone())));
        left?;
        warn_of_kept_values(&self.items[index], &answer);
        self.items[index].observed = Some(answer);
        let mut record = self.settled_record(index);
        record.unseen_since = (is_new && kind.imports("http")).then(now);
        self.remember(index, Some(record));
        Ok(())
    }
}

/// The value may be the server's default, so this is no failure.
fn warn_of_kept_values(item: &Item, answer: &Observed) {
    let mut taken_out = item.verdict.diffs.iter().filter(|diff| diff.to.is_none()).peekable();
    let now = taken_out.peek().map(|_| answer.fields.to_value()).unwrap_or_default();
    for diff in taken_out.filter(|diff| now.pointer(&diff.pointer) == diff.from.as_ref()) {
        let (key, field) = (&item.key, &diff.field);
        tracing::warn!(
            "{key} still has its value for `{field}`; a YAML Kind clears one by `clearWith`"
        );
    }
}

fn difference_left(item: &Item, kind: &Kind, answer: &Observed) -> Result<(), Diagnostic> {
    let (rules, wanted) = (Rules { unknown: &[], ..item.rules(kind) }, &item.wanted.fields);
    let diffs = rules.diff(wanted, &answer.fields, Some(wanted));
    let fields: Vec<_> = diffs.iter().map(|diff| format!("`{}`", diff.field)).collect();
    let left = answer.drift.clone().or((!fields.is_empty()).then(|| fields.join(", ")));
    left.map_or(Ok(()), |left| {
        Err(item.error(Code::NotConverged, format!("still differs after its change: {left}")).help(
            "the server may store the value in another form; write it as a new plan shows it",
        ))
    })
}

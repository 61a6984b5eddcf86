//! Taking in what a change has shown, trusting none of it.

use std::collections::BTreeSet;

use delonix_model::{ArcStr, Code, Diagnostic, Kind, Observed, Record, now};
use delonix_plan::{Action, Holder, Rules};

use super::item::Item;
use super::overlay::Overlay;
use super::recording::identified;

/// What a change has shown, beside its Kind's answer.
#[derive(Default)]
pub struct Learnt {
    /// The id that a checkpoint stored.
    pub id: Option<ArcStr>,
    /// See [`Record::accepted`].
    pub accepted: bool,
    /// The Kind's names for the endpoints that it used.
    pub endpoints: BTreeSet<String>,
    /// The fields that were to be taken away, and still have their values.
    pub kept: Vec<String>,
}

impl Overlay {
    /// Takes in where the resource is and its checkpoint, whether or not the change has finished.
    pub fn learn(&mut self, index: usize, learnt: Learnt, ended: bool) -> Result<(), Diagnostic> {
        let item = &mut self.0.items[index];
        if let (Some(kind), Some(record)) = (item.kind.clone(), &mut item.record) {
            record.accepted = learnt.accepted && !ended;
            let is_made = record.applied.is_none() && (ended || learnt.id.is_some());
            if is_made && !learnt.endpoints.is_empty() {
                record.endpoints.clear();
            }
            let used = kind.endpoints.iter().filter(|(name, _)| learnt.endpoints.contains(*name));
            record.endpoints.extend(used.map(|(name, url)| (name.clone(), url.clone())));
        }
        learnt.id.map_or(Ok(()), |id| self.identify(index, Some(id)))
    }

    /// Takes in what `converge` answered. `kept`: the fields that it failed to take away.
    pub fn converged(
        &mut self,
        index: usize,
        answer: Observed,
        kept: &[String],
    ) -> Result<(), Diagnostic> {
        let item = &self.items[index];
        let (Some(kind), Some(_)) = (item.kind.clone(), &item.record) else { return Ok(()) };
        let answer = item.complete(answer, false);
        self.learn_outputs(index, &answer.outputs);
        let is_new = item.verdict.action == Action::Create;
        let left = difference_left(item, &kind, &answer).and(values_left(item, kept));
        self.identify(index, answer.id.clone())?;
        left?;
        self.0.items[index].observed = Some(answer);
        let mut record = self.settled_record(index);
        record.unseen_since = (is_new && kind.is_served).then(now);
        self.remember(index, Some(record));
        Ok(())
    }

    /// Gives the record the id that its Kind reports, unless that is not its to have.
    fn identify(&mut self, index: usize, id: Option<ArcStr>) -> Result<(), Diagnostic> {
        let item = &self.items[index];
        let (Some(kind), Some(record)) = (item.kind.clone(), item.record.as_deref().cloned())
        else {
            return Ok(());
        };
        let expected = if record.renaming { &item.wanted.id } else { &record.id };
        let problem = match (expected, &id) {
            (Some(expected), Some(id)) if expected != id => {
                Some(format!("changed its id from {expected} to {id}"))
            }
            (_, Some(id)) if record.id.as_ref() != Some(id) => match self.holder(index, id) {
                Some(Holder::Resource(other)) => {
                    Some(format!("came back as {id}, which is {other}"))
                }
                Some(Holder::Stack(other)) => {
                    Some(format!("came back as {id}, of the stack `{other}`"))
                }
                None => None,
            },
            _ => None,
        };
        // The record stays as it was before the answer, and is stored so over any checkpoint.
        problem.map_or(Ok(()), |problem| Err(item.error(Code::IdChanged, problem)))?;
        self.remember(index, Some(Record { renaming: false, ..identified(&kind, record, id) }));
        Ok(())
    }
}

fn difference_left(item: &Item, kind: &Kind, answer: &Observed) -> Result<(), Diagnostic> {
    let (rules, wanted) = (Rules { unknown: &[], ..item.rules(kind) }, &item.wanted.fields);
    let diffs = rules.diff(wanted, &answer.fields, Some(wanted));
    let fields: Vec<_> = diffs.iter().map(|diff| format!("`{}`", diff.field)).collect();
    let left = answer.remarks.drift.clone().or((!fields.is_empty()).then(|| fields.join(", ")));
    left.map_or(Ok(()), |left| {
        Err(item.error(Code::NotConverged, format!("still differs after its change: {left}")).help(
            "the server may store the value in another form; write it as a new plan shows it",
        ))
    })
}

fn values_left(item: &Item, kept: &[String]) -> Result<(), Diagnostic> {
    if kept.is_empty() {
        return Ok(());
    }
    let problem = format!("still has its value for `{}`, which was taken out", kept.join("`, `"));
    Err(item.error(Code::NotConverged, problem).help(
        "a YAML Kind clears a field by `clearWith`; if the value is the server's default, write it \
         in the manifest, or apply once with the field in `lifecycle.ignore`",
    ))
}

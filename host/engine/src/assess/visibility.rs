//! When a server's word is not taken at once: it may give a stray answer, and may take a while to
//! show what it has just made.

use std::time::Duration;

use delonix_model::{Code, Diagnostic, Record, Remedy, now};
use delonix_plan::{Diff, Rules};
use serde_json::Value;

use super::{Assessment, Item};

/// How long after its create a resource that was never seen counts as unknown, not missing.
const DOUBT: Duration = Duration::from_secs(60);
/// The waits between looks within one run.
const PAUSES_MS: [u64; 6] = [100, 200, 400, 800, 1600, 3200];

impl Item {
    /// Whether what was seen would have something made, replaced or forgotten.
    fn needs_second_look(&self) -> bool {
        let Some(kind) = self.kind.as_ref().filter(|kind| kind.is_fallible) else { return false };
        match (&self.observed, &self.record) {
            _ if self.problem.is_some() => false,
            (None, _) => true,
            (Some(found), Some(record)) => {
                let (rules, written) = (Rules::of(kind), record.written());
                let diffs = rules.diff(&written, &found.fields, Some(&written));
                diffs.iter().any(|diff| !diff.hot || record.applied.is_none())
            }
            (Some(_), None) => false,
        }
    }

    /// Why what was seen twice is still no ground for a create or a replace.
    fn doubt(&self) -> Option<Diagnostic> {
        let kind = self.kind.as_ref().filter(|kind| kind.is_fallible && self.problem.is_none())?;
        let record = self.record.as_ref()?;
        let Some(found) = &self.observed else {
            let problem = "is not there yet, although its server has accepted its create";
            let help =
                format!("try again later; if the server has given up, `forget {}`", self.key);
            // The id that its server gave is proof, whatever the Kind's search says.
            let was_made = record.unseen_since.is_some() && self.has_assigned_id();
            let is_due = record.accepted || was_made && self.declared.is_some();
            return is_due
                .then(|| self.error(Code::Unobservable, problem).advise(Remedy::Forget, help));
        };
        let applied = record.applied.as_ref()?;
        let diffs =
            Rules { unknown: &[], ..self.rules(kind) }.diff(applied, &found.fields, Some(applied));
        let is_text = |value: &Value| value.as_str().is_some_and(|text| !text.is_empty());
        let wanted = self.wanted.fields.to_value();
        let is_renamed = |it: &&Diff| {
            !it.hot
                && kind.requires(&it.field)
                && it
                    .from
                    .iter()
                    .any(|now| is_text(now) && wanted.pointer(&it.pointer) != Some(now))
        };
        if let Some(diff) = diffs.iter().find(is_renamed).filter(|_| self.has_assigned_id()) {
            let problem = format!("may not be what we made: its `{}` is another", diff.field);
            return Some(self.error(Code::IdChanged, problem).advise(Remedy::Forget, format!(
                "a server may give an old id to a new object. If it is still ours, write that value \
                 in its document; if not, `forget {}`",
                self.key
            )));
        }
        let lacking =
            diffs.iter().find(|it| !it.hot && it.from.is_none() && it.to.iter().any(is_text))?;
        let problem = format!("could not be read: its server's answer lacks `{}`", lacking.field);
        Some(
            self.error(Code::Unobservable, problem).help("that may not be the resource; try again"),
        )
    }

    pub fn has_assigned_id(&self) -> bool {
        self.wanted.id.is_none()
            && self.record.as_ref().is_some_and(|record| record.id.is_some())
            && self.kind.as_ref().is_some_and(|kind| kind.goes_by_fields)
    }

    fn is_awaited(&self) -> bool {
        let made = self.record.as_ref().and_then(|record| record.unseen_since);
        self.problem.is_none() && made.is_some_and(|made| now().abs_diff(made) < DOUBT.as_secs())
    }
}

impl Assessment {
    /// Looks, and again wherever one answer is no proof.
    pub(super) async fn look_surely(&mut self, batch: &[usize]) {
        self.look(batch).await;
        let doubted = batch.iter().copied().filter(|&index| self.items[index].needs_second_look());
        self.look(&Vec::from_iter(doubted)).await;
        self.await_new(batch).await;
        for &index in batch {
            let item = &mut self.items[index];
            item.doubt().into_iter().for_each(|doubt| item.give_up(doubt));
        }
    }

    /// Looks again for those of `batch` that were made a moment ago and not found.
    async fn await_new(&mut self, batch: &[usize]) {
        let mut missing = batch.to_vec();
        for pause in PAUSES_MS.map(Some).into_iter().chain([None]) {
            missing.retain(|&index| {
                self.items[index].observed.is_none() && self.items[index].is_awaited()
            });
            let Some(pause) = pause.filter(|_| !missing.is_empty()) else { break };
            tokio::time::sleep(Duration::from_millis(pause)).await;
            self.look(&missing).await;
        }
        for index in missing {
            let item = &mut self.items[index];
            let error = item.error(
                Code::Unobservable,
                "was made a moment ago, and its server does not show it yet",
            );
            item.give_up(error.help("try again in a minute"));
        }
    }

    /// Looks once, in one batch, for all that this run made. Gives the items whose records changed.
    pub(super) async fn confirm_new(&mut self) -> Vec<usize> {
        let targets =
            self.indices(Item::is_awaited).into_iter().map(|at| (at, self.target(at))).collect();
        let found =
            self.actual(targets).await.into_iter().filter(|(_, seen)| matches!(seen, Ok(Some(_))));
        let found: Vec<_> = found.map(|(index, _)| index).collect();
        for &index in &found {
            let record = self.items[index].record.as_deref().cloned();
            self.remember(index, record.map(|record| Record { unseen_since: None, ..record }));
        }
        found
    }
}

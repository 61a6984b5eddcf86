//! Waiting for a change to show. A server's reads may lag behind its writes.

use std::time::Duration;

use delonix_model::{Addition, Fault, Kind, Observed, Packed, Target, overlay};
use delonix_plan::{Diff, Rules};
use serde_json::Value;

use super::removal::look;
use crate::assess::Item;

/// In milliseconds, about five seconds in all.
const PAUSES: [u64; 6] = [100, 200, 400, 800, 1500, 2000];

/// What must be seen once a change is made.
pub(super) struct Expectation {
    target: Target,
    wanted: Packed,
    ignored: Vec<String>,
    /// The diffs that take a field away.
    taken_out: Vec<Diff>,
    /// The additions to lists that the change is to take away, and the names of those lists.
    unwanted: (Vec<Addition>, Vec<String>),
}

impl Expectation {
    pub fn new(item: &Item, kind: &Kind, target: &Target) -> Self {
        let removes_value = |diff: &&Diff| diff.to.is_none() && !diff.from.iter().all(is_empty);
        let additions =
            item.record.as_ref().filter(|it| it.applied.is_some()).map(|it| &it.additions[..]);
        let rules = Rules { additions, ..item.rules(kind) };
        let shown =
            item.observed.iter().flat_map(|it| rules.additions_in(&item.wanted.fields, &it.fields));
        let lists =
            item.verdict.diffs.iter().filter(|diff| diff.to.as_ref().is_some_and(Value::is_array));
        Self {
            unwanted: (
                shown.filter(|&it| rules.is_foreign(it)).collect(),
                lists.map(|diff| diff.field.clone()).collect(),
            ),
            target: target.clone(),
            wanted: item.wanted.fields.clone(),
            ignored: item.rules(kind).ignore.into(),
            taken_out: item.verdict.diffs.iter().filter(removes_value).cloned().collect(),
        }
    }

    /// Brings a stale `answer` up to date, and gives the fields that were taken out and still have
    /// their values. Many Kinds answer with what they sent, so only a fresh look can tell those.
    pub async fn await_shown(
        self,
        kind: &Kind,
        answer: &mut Observed,
    ) -> Result<Vec<String>, Fault> {
        let rules = Rules { ignore: &self.ignored, ..Rules::of(kind) };
        let is_as_wanted = |found: &Observed| {
            let wanted = &self.wanted;
            found.remarks.drift.is_none()
                && rules.diff(wanted, &found.fields, Some(wanted)).is_empty()
        };
        let mut is_stale = kind.is_fallible && !is_as_wanted(answer);
        if !is_stale && self.taken_out.is_empty() && self.unwanted.0.is_empty() {
            return Ok(Vec::new());
        }
        let id = answer.id.clone().or(self.target.id.clone());
        let target = Target { id, ..self.target.clone() };
        let mut pauses = PAUSES.into_iter().filter(|_| kind.is_fallible);
        loop {
            let found = look(kind, &target).await?;
            let fields = found.as_ref().map(|found| found.fields.to_value());
            let is_kept = |diff: &&Diff| {
                fields.as_ref().is_none_or(|now| now.pointer(&diff.pointer) == diff.from.as_ref())
            };
            let kept = self.taken_out.iter().filter(is_kept).map(|diff| diff.field.clone());
            let mut kept = Vec::from_iter(kept);
            let mut shown =
                found.iter().flat_map(|it| rules.additions_in(&self.wanted, &it.fields));
            if shown.any(|addition| self.unwanted.0.contains(&addition)) {
                kept.extend(self.unwanted.1.iter().cloned());
            }
            if let Some(found) =
                found.filter(|it| (is_stale || !self.unwanted.0.is_empty()) && is_as_wanted(it))
            {
                answer.outputs.edit(|outputs| overlay(outputs, found.outputs.open()));
                (answer.fields, answer.remarks.drift, is_stale) = (found.fields, None, false);
            }
            match pauses.next().filter(|_| is_stale || !kept.is_empty()) {
                Some(pause) => tokio::time::sleep(Duration::from_millis(pause)).await,
                None => return Ok(kept),
            }
        }
    }
}

/// Servers show a field that is not set so too.
fn is_empty(value: &Value) -> bool {
    value.as_str().is_some_and(str::is_empty)
        || value.as_array().is_some_and(Vec::is_empty)
        || value.as_object().is_some_and(|map| map.is_empty())
}

//! What a run tells its caller. No sensitive value gets in here.

use delonix_plan::{Action, Diff, Errors, Key, within};
use delonix_sandbox::Scrubber;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::discretion::scrub;
use crate::survey::{Item, Survey};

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

#[derive(Clone, Debug, Default)]
pub struct Report {
    /// `None` if the run failed before the name was known.
    pub stack: Option<String>,
    /// The machine was set against the state, not the manifests.
    pub is_drift: bool,
    pub rows: Vec<Row>,
    pub errors: Errors,
    pub warnings: Errors,
}

#[derive(Clone, Debug)]
pub struct Row {
    pub key: Key,
    pub action: Action,
    /// It is a delete that only drops the resource from the state.
    pub forgets: bool,
    pub diffs: Vec<ShownDiff>,
    pub reason: Option<String>,
    pub outcome: Option<Outcome>,
}

#[derive(Clone, Debug)]
pub struct ShownDiff {
    pub field: String,
    pub from: Shown,
    pub to: Shown,
    pub hot: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub enum Shown {
    Unset,
    Value(Value),
    Sensitive,
    /// Known only after apply.
    Unknown,
}

impl Report {
    pub fn failure(stack: Option<String>, errors: Errors) -> Self {
        Self { stack, errors, ..Self::default() }
    }

    pub fn has_differences(&self) -> bool {
        self.rows.iter().any(|row| row.action.is_difference())
    }

    pub(crate) fn of(survey: &Survey) -> Self {
        let items = survey.shown();
        let problem = |item: &Item| item.problem.as_deref().cloned();
        Self {
            stack: Some(survey.stack.clone()),
            rows: items.clone().map(|item| Row::of(item, &survey.world.scrubber)).collect(),
            errors: scrub(items.filter_map(problem).collect(), &survey.world.scrubber),
            ..Self::default()
        }
    }
}

impl Row {
    pub(crate) fn of(item: &Item, scrubber: &Scrubber) -> Self {
        let verdict = item.shown();
        let secrets: Vec<_> = item.sensitive.iter().chain(&item.was_sensitive).collect();
        let show = |diff: &Diff| {
            let overlaps = |at: &&String| within(at, &diff.pointer) || within(&diff.pointer, at);
            let sensitive = diff.sensitive || secrets.iter().any(overlaps);
            let shown = |value: &Option<Value>| match value {
                None => Shown::Unset,
                Some(value) if sensitive || scrubber.finds_in(value) => Shown::Sensitive,
                Some(value) => Shown::Value(value.clone()),
            };
            let to = if diff.unknown && !sensitive { Shown::Unknown } else { shown(&diff.to) };
            ShownDiff { field: diff.field.clone(), from: shown(&diff.from), to, hot: diff.hot }
        };
        Self {
            key: item.key.clone(),
            action: verdict.action,
            forgets: verdict.action == Action::Delete && verdict.on_paper,
            diffs: verdict.diffs.iter().map(show).collect(),
            reason: verdict.reason.as_ref().map(|reason| scrubber.scrub(reason).into()),
            outcome: item.outcome,
        }
    }
}

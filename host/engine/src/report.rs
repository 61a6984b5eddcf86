//! What a run tells its caller. No sensitive value gets in here.

use std::collections::HashSet;

use delonix_model::{ArcStr, Code, Diagnostic, Errors, Key, ThinVec};
use delonix_plan::{Action, Reason};

use crate::assess::{Assessment, Item};
use crate::outcome::{ItemProgress, Outcome};
use crate::redaction::{Redactor, ShownDiff};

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
    /// The outermost instance of a module that it is a member of.
    pub instance: Option<Key>,
    pub action: Action,
    /// It is a delete that only drops the resource from the state.
    pub forgets: bool,
    pub diffs: ThinVec<ShownDiff>,
    /// What a delete or a replace removes.
    pub id: Option<ArcStr>,
    /// What goes with it that the manifests cannot make again. The reason says so too.
    pub loss: Option<ArcStr>,
    /// Fields that are written again beside the diffs.
    pub sent_along: ThinVec<String>,
    pub reasons: ThinVec<Reason>,
    pub outcome: Option<Outcome>,
}

impl Report {
    pub fn failure(stack: Option<String>, errors: Errors) -> Self {
        Self { stack, errors, ..Self::default() }
    }

    /// Takes in the report of the apply that went on where this one had to stop.
    pub fn append(&mut self, later: Self) {
        self.rows.retain(|row| row.outcome.is_some());
        let done = HashSet::<_>::from_iter(self.rows.iter().map(|row| row.key.clone()));
        self.rows.extend(
            later.rows.into_iter().filter(|row| row.outcome.is_some() || !done.contains(&row.key)),
        );
        (self.errors, self.warnings) = (later.errors, later.warnings);
    }

    pub fn has_differences(&self) -> bool {
        self.rows.iter().any(|row| row.action.is_difference())
    }

    /// `progress` is by item, and empty before an apply.
    pub(crate) fn of(
        assessment: &Assessment,
        progress: &[ItemProgress],
        warnings: &Errors,
    ) -> Self {
        let stack = assessment.stack();
        let shown = assessment.items().iter().enumerate().filter(|(_, item)| item.is_shown());
        let row = |(index, item)| Row::of(assessment, item, progress.get(index));
        // A machine that does not answer gets one error.
        let mut silent = HashSet::new();
        let problems = assessment.shown().filter_map(|item| {
            let is_news = |it: &&Diagnostic| {
                it.code != Code::Unreachable || silent.insert(item.key.machine())
            };
            item.problem.as_deref().filter(is_news).cloned()
        });
        let mut rows = Vec::with_capacity(assessment.items().len());
        rows.extend(shown.map(row));
        Self {
            stack: Some(stack.name.clone()),
            is_drift: assessment.is_drift(),
            rows,
            errors: stack.scrub(problems.collect()),
            warnings: stack.scrub(warnings.clone()),
        }
    }
}

impl Row {
    /// Its reasons in English.
    pub fn reason(&self) -> Option<String> {
        Reason::join(&self.reasons)
    }

    pub(crate) fn of(
        assessment: &Assessment,
        item: &Item,
        progress: Option<&ItemProgress>,
    ) -> Self {
        let (graph, scrubber) = (assessment.graph(), assessment.stack().scrubber());
        let is_instance =
            |key: &&Key| graph.instances.contains(key) || graph.published.contains_key(*key);
        let verdict = progress.map_or(&*item.verdict, |progress| progress.shown(&item.verdict));
        let redactor = Redactor { item, scrubber };
        let scrubbed = |text: &str| scrubber.scrub(text).into_owned();
        Self {
            key: item.key.clone(),
            instance: item.origins().iter().rfind(is_instance).cloned(),
            action: verdict.action,
            forgets: verdict.action == Action::Delete && verdict.on_paper,
            diffs: verdict.diffs.iter().flat_map(|diff| redactor.show(diff)).collect(),
            id: verdict.removes.as_deref().map(|it| scrubbed(it).into()),
            loss: verdict.loss.as_deref().map(|it| scrubbed(it).into()),
            sent_along: verdict.sent_along.clone(),
            reasons: verdict.reasons.iter().map(|reason| reason.map_text(scrubbed)).collect(),
            outcome: progress.and_then(|progress| progress.outcome),
        }
    }
}

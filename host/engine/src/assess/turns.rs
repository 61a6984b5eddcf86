//! A run in which only some resources are due, and in which each fails alone.

use delonix_model::{DriftPolicy, Observed, Record, Wanted};
use delonix_plan::{Action, Reason, Verdict};

use super::item::Turn;
use super::{Assessment, Item, Stage, TurnOf};
use crate::link::astray;

impl Assessment {
    /// Makes this a pass of `watch`.
    pub(super) fn watch(&mut self, turn_of: &TurnOf<'_>) {
        self.is_watching = true;
        for item in &mut self.items {
            let is_settled = item.record.as_ref().is_some_and(|it| it.intent.is_none());
            let turn = if item.is_foreign { Turn::Resting } else { turn_of(&item.key) };
            item.left_out = turn != Turn::Due;
            item.turn = match (item.turn, turn) {
                (Turn::Held, _) => item.turn,
                // It has no record to rest on.
                (_, Turn::Resting) if item.is_lookup() => Turn::Due,
                (_, Turn::Resting) if !is_settled && !item.is_orphan() => Turn::Stalled,
                _ => turn,
            };
        }
    }

    /// What would refuse a whole `apply` stops only the resources that it is about.
    pub(super) fn set_aside_misfits(&mut self) {
        for index in self.indices(|item| !item.is_foreign) {
            let item = &self.items[index];
            let strayed = item.record.as_ref().and_then(|it| astray(&self.graph.stack, item, it));
            if let Some(error) = strayed.or_else(|| item.too_new()) {
                let item = &mut self.items[index];
                item.give_up(error);
                item.turn = Turn::Stalled;
            }
        }
    }

    /// What waits for the outputs of a cycle has not been looked at, and must not pass for well.
    pub(crate) fn with_unreached_stalled(mut self) -> Self {
        let is_unreached = |it: &&mut Item| {
            it.declared.is_some() && it.turn == Turn::Due && it.stage == Stage::Listed
        };
        for item in self.items.iter_mut().filter(is_unreached) {
            let reason = Reason::Other("it needs a value that cannot be known".into());
            (*item.verdict, item.turn) = (Verdict::because(Action::Unknown, reason), Turn::Stalled);
        }
        self
    }

    /// Leaves each error with its resource.
    pub(super) fn isolate_errors(&mut self) {
        for error in std::mem::take(&mut self.errors) {
            if let Some(index) = error.resource.as_ref().and_then(|key| self.graph.names.exact(key))
            {
                self.items[index].give_up(error);
            }
        }
    }

    /// Takes a resting resource's record for its Kind's answers.
    pub(super) fn rest(&mut self, index: usize) {
        let item = &self.items[index];
        let (Some(kind), Some(record)) = (item.kind.clone(), item.record.as_deref().cloned())
        else {
            return;
        };
        let after = record.edges.iter().filter_map(|key| self.end_of_edge(key)).collect();
        record.id.iter().for_each(|id| _ = self.claim(&kind, id, index));
        let item = &mut self.items[index];
        let (fields, claims) = (record.applied.unwrap_or_default(), record.claims);
        let after_kinds = record.after_kinds;
        item.wanted = Wanted { fields, claims, after_kinds, id: record.id, ..Wanted::default() };
        (item.after, item.sensitive) = (after, record.sensitive);
        item.pass_over();
    }
}

impl Item {
    /// Decides it without a look.
    pub(super) fn pass_over(&mut self) {
        let stands = |it: &Record| Observed {
            id: it.id.clone(),
            outputs: it.outputs.clone(),
            ..Observed::default()
        };
        self.observed = self.record.as_deref().filter(|it| it.applied.is_some()).map(stands);
        self.stage = Stage::Decided;
        if self.turn == Turn::Held {
            *self.verdict = Verdict::because(
                Action::Held,
                Reason::Other("it failed too often, and waits for `release`".into()),
            );
        }
    }

    /// Whether the resource differs from what was applied, and its document does not.
    pub fn has_drifted(&self) -> bool {
        let is_applied =
            |it: &Record| it.intent.is_none() && it.applied == Some(self.fields_to_record());
        self.verdict.action.is_difference()
            && self.verdict.action != Action::Held
            && !self.verdict.on_paper
            && self.declared.is_some()
            && self.rare.moved_from.is_none()
            && self.record.as_deref().is_some_and(is_applied)
    }

    /// `lifecycle.drift: report`.
    pub(super) fn leave_drift(&mut self) {
        if self.metadata().lifecycle.drift == DriftPolicy::Report
            && self.verdict.action.is_change()
            && self.has_drifted()
        {
            self.verdict.action = Action::Unconverged;
            self.turn = if self.observed.is_some() { Turn::Resting } else { Turn::Stalled };
        }
    }
}

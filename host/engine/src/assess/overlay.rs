//! How an apply keeps its own assessment up to date.

use std::collections::BTreeSet;
use std::ops::Deref;

use delonix_model::{Diagnostic, Key, Record};
use delonix_plan::{Action, Consent, Verdict};

use super::Assessment;
use super::item::{Item, Stage, Turn};
use super::speculation::SpeculativeAnswers;

/// An assessment that takes in the results of changes, and plans again what they affect.
pub struct Overlay(pub(super) Assessment);

impl Deref for Overlay {
    type Target = Assessment;

    fn deref(&self) -> &Assessment {
        &self.0
    }
}

impl Overlay {
    pub fn new(assessment: Assessment) -> Self {
        Self(assessment)
    }

    pub fn finish(self) -> Assessment {
        self.0
    }

    /// Makes the moves final. Gives the items whose records are newer than the state's.
    pub fn start(&mut self) -> BTreeSet<usize> {
        let mut unsaved = BTreeSet::from_iter(self.0.settle_moves());
        // Another pass may be changing what is not due in this one.
        let is_ours = |&index: &usize| !self.is_watching || self[index].turn == Turn::Due;
        unsaved.extend(self.upgraded.iter().copied().filter(is_ours));
        unsaved.extend(&self.rehomed);
        unsaved
    }

    /// Plans items again, now that what they depend on has changed. Gives those whose records moved.
    pub async fn replan(&mut self, batch: &[usize]) -> Vec<usize> {
        let this = &mut self.0;
        for &index in batch {
            (this.items[index].surprised, this.items[index].problem) = (false, None);
        }
        this.memo.forget_secrets();
        let (desired, _) = this.desire(batch, &mut SpeculativeAnswers::default()).await;
        this.admit(&desired).await;
        this.link(&desired);
        this.observe(&desired).await;
        this.refuse_missing(&desired);
        // What would have stopped the run beforehand now stops one resource.
        this.isolate_errors();
        this.settle_moves()
    }

    pub fn remember(&mut self, index: usize, record: Option<Record>) {
        self.0.remember(index, record);
    }

    /// Notes that its change begins.
    pub fn begin(&mut self, index: usize) {
        self.0.items[index].stage = Stage::Changing;
        if self[index].must_remove() && self[index].record.is_none() {
            self.0.take_over(index);
        }
    }

    /// Whether it is only to be forgotten, since what would be removed is someone else's too.
    pub fn forgets_instead(&mut self, index: usize) -> bool {
        let Some(forget) = self.spare(index) else { return false };
        if self[index].declared.is_none() {
            *self.0.items[index].verdict = forget;
        }
        true
    }

    /// Makes a replace of an update that its server will not make in place, if that is allowed.
    pub fn turn_to_replace(&mut self, index: usize, consent: &Consent) -> bool {
        if std::mem::replace(&mut self.0.items[index].is_immutable, true) {
            return false;
        }
        let update = self[index].verdict.clone();
        self.0.decide(index);
        let item = &mut self.0.items[index];
        // The plan has not said that anything would be lost.
        let is_allowed = item.verdict.action == Action::Replace
            && item.verdict.loss.is_none()
            && consent.refusals(&item.key, &item.verdict, &item.lifecycle()).is_empty();
        if !is_allowed {
            item.verdict = update;
        }
        is_allowed
    }

    /// Decides a declared item anew, now that its old place is given up. Gives the old verdict.
    pub fn vacate(&mut self, index: usize) -> Verdict {
        let item = &mut self.0.items[index];
        let verdict = Verdict::clone(&item.verdict);
        (item.observed, item.rare.moved_from) = (item.successor.take().map(|found| *found), None);
        item.observed.take_if(|_| !verdict.adopts);
        self.0.decide(index);
        verdict
    }

    pub fn fail(&mut self, index: usize, error: Diagnostic) {
        self.0.items[index].problem = Some(Box::new(error));
    }

    /// Notes that nothing more will be done about it.
    pub fn settle(&mut self, index: usize, is_done: bool) {
        (self.0.items[index].stage, self.0.items[index].is_done) = (Stage::Settled, is_done);
    }

    pub async fn confirm_new(&mut self) -> Vec<usize> {
        self.0.confirm_new().await
    }

    pub async fn import(&mut self) -> Result<Option<(Key, Record)>, Diagnostic> {
        self.0.imported_record().await
    }

    /// Looks again at the resources of servers, and gives those whose outputs have changed.
    pub async fn refresh_outputs(&mut self) -> Vec<usize> {
        let stands = |item: &Item| {
            item.declared.is_some()
                && item.lasting().is_some()
                && item.record.as_ref().is_some_and(|record| record.intent.is_none())
                && item.kind.as_ref().is_some_and(|kind| kind.is_fallible && !kind.is_interpreted)
        };
        let targets = self.indices(stands).into_iter().map(|it| (it, self.target(it))).collect();
        let mut changed = Vec::new();
        for (index, found) in self.actual(targets).await {
            let item = &self.items[index];
            let (Ok(Some(found)), Some(record)) = (found, &item.record) else { continue };
            let mut outputs = record.outputs.clone();
            outputs.edit(|outputs| outputs.extend(found.outputs.open()));
            if outputs != record.outputs
                && found.id.as_ref().is_none_or(|id| record.id.as_ref() == Some(id))
            {
                let record = self.describe(
                    index,
                    record.id.clone(),
                    Record { outputs, ..Record::clone(record) },
                );
                self.0.items[index]
                    .observed
                    .iter_mut()
                    .for_each(|it| it.outputs = record.outputs.clone());
                self.remember(index, Some(record));
                changed.push(index);
            }
        }
        changed
    }
}

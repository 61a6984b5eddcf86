//! Taking the resources through `desired` and `actual`, in as few and large batches as references allow.

use std::collections::HashMap;

use delonix_model::{Code, Effects, ThinVec};

use super::item::{Item, Stage, Turn};
use super::speculation::{SHORT_CHAIN, SpeculativeAnswers};
use super::{Assessment, Depth};

impl Assessment {
    /// Gives every item its verdict.
    pub(super) async fn run(&mut self, depth: Depth) {
        self.upgrade().await;
        self.disown_duplicates();
        self.follow_named_moves();
        self.link_named();
        if self.is_watching {
            self.isolate_errors();
        }
        self.depth = if self.errors.is_empty() { depth } else { Depth::Documents };
        let mut declared = self.indices(|item| item.declared.is_some());
        for index in
            Vec::from_iter(declared.extract_if(.., |at| self.items[*at].turn == Turn::Resting))
        {
            self.rest(index);
        }

        // A document waits for the outputs that it uses. Most are known from other documents, so
        // all that can be desired is, and the machine is then read in few and large batches.
        let mut waiters = vec![ThinVec::new(); self.items.len()];
        let mut awaited = vec![0; self.items.len()];
        let (mut ready, mut unobserved, mut rounds) = (declared.clone(), Vec::<usize>::new(), 0);
        let (mut speculation, mut links) = (SpeculativeAnswers::default(), 0);
        while !(ready.is_empty() && unobserved.is_empty()) {
            let advanced = if ready.is_empty() {
                let lookups = unobserved.iter().copied().filter(|&it| self.items[it].is_lookup());
                self.link(&Vec::from_iter(lookups));
                // A guard is told what the documents that it guards say, so it comes last.
                let must_wait = |index: usize| {
                    let item = &self.items[index];
                    let is_unseen =
                        |source: &Item| source.declared.is_some() && source.stage < Stage::Decided;
                    item.is_guard()
                        || self.is_early_lookup(index)
                        || self.awaited_by(item).any(|(_, source)| is_unseen(&self.items[source]))
                };
                let mut batch = Vec::from_iter(unobserved.extract_if(.., |it| !must_wait(*it)));
                if batch.is_empty() {
                    batch = std::mem::take(&mut unobserved);
                }
                self.link(&batch);
                self.observe(&batch).await;
                rounds += 1;
                batch
            } else {
                if links == SHORT_CHAIN {
                    speculation = self.foresee().await;
                }
                links += 1;
                let (desired, postponed) = self.desire(&ready, &mut speculation).await;
                for (index, sources) in postponed {
                    awaited[index] = sources.len();
                    sources.into_iter().for_each(|source| waiters[source].push(index));
                }
                unobserved.extend(&desired);
                desired
            };
            ready = advanced
                .into_iter()
                .flat_map(|index| std::mem::take(&mut waiters[index]))
                .collect();
            ready.retain(|&index| {
                awaited[index] -= 1;
                awaited[index] == 0
            });
        }
        // A Kind may have been told of its dependencies before all about them was known.
        let relinked = if rounds > 1 { self.link(&declared) } else { Vec::new() };
        let misinformed = |index: &usize| {
            let item = &self.items[*index];
            relinked.binary_search(index).is_ok()
                || item.after.iter().any(|&source| self.items[source].surprised)
        };
        let again: Vec<_> = declared.iter().copied().filter(misinformed).collect();
        self.observe(&again).await;
        self.foretell(&declared).await;
        self.refuse_missing(&declared);

        self.observe_orphans().await;
        self.find_policies();
        self.admit(&declared).await;
    }

    /// Asks again about those that are well as things stand, and whose dependencies are to change.
    async fn foretell(&mut self, declared: &[usize]) {
        let follows = |item: &Item| !item.after.is_empty() && item.has(Effects::FOLLOWS_INPUTS);
        let mut calm =
            Vec::from_iter(declared.iter().copied().filter(|&it| follows(&self.items[it])));
        // By item: how many of its dependencies were to change when it was last asked.
        let mut told = HashMap::new();
        loop {
            calm.retain(|&index| self.items[index].lasting().is_some());
            let has_news = |&index: &usize| {
                let due =
                    self.items[index].after.iter().filter_map(|&it| self.items[it].due()).count();
                told.insert(index, due).unwrap_or(0) != due
            };
            let batch = Vec::from_iter(calm.iter().copied().filter(has_news));
            if batch.is_empty() {
                return;
            }
            self.observe(&batch).await;
        }
    }

    /// Sets the machine against what was last applied, for all or for one Kind.
    pub(super) async fn compare_with_state(&mut self, kind: Option<&str>) {
        self.upgrade().await;
        for item in &mut self.items {
            item.left_out = kind.is_some_and(|kind| !item.answers_to(|key| key.kind == kind));
            item.wanted.fields =
                item.record.as_ref().map(|record| record.written()).unwrap_or_default();
            if item.kind.is_none() && !item.left_out {
                item.give_up(
                    item.error(Code::UnknownKind, format!("cannot be read: {}", item.lack())),
                );
            }
        }
        self.depth = Depth::Machine;
        self.observe(&self.indices(|item| !item.left_out)).await;
    }
}

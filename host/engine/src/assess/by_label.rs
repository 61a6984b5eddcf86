//! Finding a resource by its Kind or its labels.

use std::collections::{BTreeSet, HashMap};

use delonix_model::Labels;

use super::Item;

/// Items by [`delonix_model::Key::family`], and by each label that they have or had.
#[derive(Default)]
pub(crate) struct ByLabel {
    kinds: HashMap<String, Vec<usize>>,
    labels: HashMap<(String, String), BTreeSet<usize>>,
}

impl ByLabel {
    pub fn add(&mut self, item: &Item, index: usize) {
        self.kinds.entry(item.key.family().into()).or_default().push(index);
        self.relabel(item, index);
    }

    pub fn relabel(&mut self, item: &Item, index: usize) {
        for label in item.metadata().labels.clone() {
            self.labels.entry(label).or_default().insert(index);
        }
    }

    pub fn of_kind(&self, kind: &str) -> &[usize] {
        self.kinds.get(kind).map_or(&[], Vec::as_slice)
    }

    /// At least those that a selector means. No `kinds` stand for all.
    pub fn candidates(&self, kinds: &[String], labels: &Labels) -> Vec<usize> {
        let with = |label| self.labels.get(&label);
        match labels.clone().into_iter().map(with).min_by_key(|it| it.map_or(0, BTreeSet::len)) {
            Some(rarest) => rarest.into_iter().flatten().copied().collect(),
            None => {
                let is_meant =
                    |family: &str| kinds.iter().any(|kind| family.split('@').next() == Some(kind));
                let meant = self.kinds.iter().filter(|it| kinds.is_empty() || is_meant(it.0));
                meant.flat_map(|(_, items)| items).copied().collect()
            }
        }
    }
}

//! A guard, such as a firewall's policy, is there before what it guards, and until that is gone.

use delonix_model::{Packed, overlay};

use super::{Assessment, Item};

impl Assessment {
    /// Has all that an item guards depend on it.
    pub(super) fn link_guarded(&mut self, guard: usize) {
        let item = &self.items[guard];
        let found = |it| self.matches(item, it);
        let mut guarded = Vec::from_iter(item.wanted.before.iter().flat_map(found));
        if item.is_guard() && (item.problem.is_some() || item.wanted.id.is_none()) {
            // It has not said what it guards, so nothing that it might guard may begin.
            let kinds = item.kind.iter().flat_map(|kind| kind.guards()).collect::<Vec<_>>();
            guarded
                .extend(self.indices(|it| it.record.is_none() && kinds.contains(&&*it.key.kind)));
        }
        guarded.sort_unstable();
        guarded.dedup();
        for &index in &guarded {
            let Some(item) = self.items.get_mut(index).filter(|it| it.declared.is_some()) else {
                continue;
            };
            for list in [&mut item.rare.guards, &mut item.after] {
                _ = list.binary_search(&guard).map_err(|at| list.insert(at, guard));
            }
        }
        if self.items[guard].rare.guarded != guarded {
            self.items[guard].rare.guarded = guarded.into();
        }
    }

    /// What a guard depends on by its manifest. It does not wait for what it guards, unless for a value.
    pub(super) fn named_by(&self, item: &Item) -> Vec<usize> {
        let references = item.declared.iter().flat_map(|it| &it.references);
        let awaited = references.filter(|(it, at)| it.root == "ref" && item.unknown.contains(at));
        let awaited =
            Vec::from_iter(awaited.filter_map(|(it, _)| self.source_of(it, &item.key).ok()));
        let stays = |source: &usize| {
            !item.rare.guarded.contains(source) || awaited.iter().any(|(it, _)| it == source)
        };
        item.named.iter().copied().filter(stays).collect()
    }
}

impl Item {
    pub(super) fn is_guard(&self) -> bool {
        !self.wanted.before.is_empty()
            || self.kind.as_ref().is_some_and(|it| it.guards().next().is_some())
    }

    /// Its outputs as its guard is told them.
    pub(super) fn intended_outputs(&self) -> Packed {
        let mut outputs = self.outputs();
        if self.lasting().is_none() {
            outputs.edit(|outputs| overlay(outputs, self.declared_outputs.open()));
        }
        outputs
    }

    /// Whether it is to be replaced by one that its guards know by other outputs. It must then go
    /// before they turn to its successor.
    pub fn leaves_its_guards(&self) -> bool {
        self.must_remove()
            && self.record.as_ref().is_some_and(|it| it.outputs != self.intended_outputs())
    }
}

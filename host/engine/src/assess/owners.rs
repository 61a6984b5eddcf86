//! One object has one owner: who else has an id, and what follows when two records have the same.

use delonix_model::{ArcStr, Kind, PATH_ID, ThinVec, edited_path};
use delonix_plan::{Action, Holder, Reason, Verdict, forget};

use super::{Assessment, Item};

impl Assessment {
    pub(super) fn holders_of(&self, kind: &Kind, id: &str) -> &[usize] {
        self.holders.get(kind.scope(Some(id)), id).map_or(&[], ThinVec::as_slice)
    }

    /// Notes that an item's document asks for an id, and gives the item that did so before.
    pub(super) fn claim(&mut self, kind: &Kind, id: &ArcStr, index: usize) -> Option<usize> {
        let scope = kind.scope(Some(id));
        if let Some(path) = edited_path(id).filter(|_| !kind.is_served) {
            self.edited.insert(scope, &format!("{PATH_ID}{path}").into(), index);
        }
        self.claimants.insert(scope, id, index)
    }

    /// The other items whose records have an id, on a server where it may mean the same.
    pub(crate) fn other_holders(&self, index: usize, id: &str) -> impl Iterator<Item = usize> {
        let item = &self.items[index];
        let holders = item.kind.as_ref().map_or(&[][..], |kind| self.holders_of(kind, id));
        holders.iter().copied().filter(move |&other| {
            let records = item.record.as_ref().zip(self.items[other].record.as_ref());
            other != index && !records.is_some_and(|(ours, theirs)| ours.is_apart_from(theirs))
        })
    }

    /// Who holds an id, other than the item itself.
    pub fn holder(&self, index: usize, id: &str) -> Option<Holder> {
        match self.other_holders(index, id).next() {
            Some(holder) => Some(Holder::Resource(self.items[holder].key.clone())),
            None => self.other_stack(index, id),
        }
    }

    fn other_stack(&self, index: usize, id: &str) -> Option<Holder> {
        let kind = self.items[index].kind.as_ref()?;
        let stack = self.graph.other_stacks.in_scopes(id, |scope| kind.shares_scope(id, scope))?;
        (!kind.keeps_in_stack(id)).then(|| Holder::Stack(stack.clone()))
    }

    /// Where two documents have one id, as a kill after an upsert leaves them, one keeps it: the
    /// first whose change has finished. An orphan's claim does no harm; see [`Self::spare`].
    pub(super) fn disown_duplicates(&mut self) {
        let shared = self.holders.values().filter(|holders| holders.len() > 1);
        let mut holders = Vec::from_iter(shared.flatten().copied());
        holders.retain(|&index| self.items[index].declared.is_some());
        let is_settled = |item: &Item| item.record.as_ref().is_some_and(|it| it.intent.is_none());
        holders.sort_by_key(|&index| (is_settled(&self.items[index]), std::cmp::Reverse(index)));
        for index in holders {
            let Some(record) = self.items[index].record.as_deref().cloned() else { continue };
            let is_declared = |other: usize| self.items[other].declared.is_some();
            if record.id.as_ref().is_some_and(|id| self.other_holders(index, id).any(is_declared)) {
                self.remember(index, record.applied.is_none().then(|| record.disowned()));
                self.upgraded.push(index);
            }
        }
    }

    /// The verdict in place of a removal, if what would be removed is someone else's too. Every
    /// removal asks this last.
    pub fn spare(&self, index: usize) -> Option<Verdict> {
        let item = &self.items[index];
        let recorded = item.record.as_ref().and_then(|record| record.id.as_ref());
        let lets_go = |other: &Item| {
            other.verdict.action == Action::Delete
                && other.verdict.on_paper
                && !other.metadata().lifecycle.keep
        };
        let holds = |&other: &usize| !lets_go(&self.items[other]);
        let owned = |id: &ArcStr| {
            // What it has only found, by its name or its path, may be what a document wants.
            let finder = || {
                let scope = item.kind.as_ref().filter(|_| recorded != Some(id))?.scope(Some(id));
                self.claimants.get(scope, id).copied().filter(|&other| other != index)
            };
            // An orphan that the manifests now look up, or edit, is let go.
            let reader = || {
                let scope = item.kind.as_ref().filter(|_| item.declared.is_none())?.scope(Some(id));
                let goes = item.observed.as_ref().is_some_and(|it| it.remarks.stays.is_none());
                self.looked_up
                    .get(scope, id)
                    .or(self.edited.get(scope, id).filter(|_| goes))
                    .copied()
            };
            match self.other_holders(index, id).find(holds).or_else(finder).or_else(reader) {
                Some(other) => Some(Holder::Resource(self.items[other].key.clone())),
                None => self.other_stack(index, id),
            }
        };
        let found = item.observed.as_ref().and_then(|found| found.id.as_ref());
        let (id, owner) =
            recorded.into_iter().chain(found).find_map(|id| Some((id, owned(id)?)))?;
        Some(forget(Reason::Other(format!("it is only forgotten: {id} belongs to {owner}"))))
    }

    /// Notes that a document has found, by its name, something that it has no record of.
    pub(super) fn claim_found(&mut self, index: usize) {
        let item = &self.items[index];
        let id = item.found_by_name().filter(|_| item.wanted.id.is_none());
        if let (Some(kind), Some(id), Some(_)) = (&item.kind, id, &item.declared)
            && self.claimants.get(kind.scope(Some(id)), id).is_none()
        {
            self.claimants.insert(kind.scope(Some(id)), id, index);
        }
    }
}

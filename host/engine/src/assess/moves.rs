//! Moves: a record follows its resource to the document that now describes it.
//!
//! Records only change places among the names of one Kind. So when a list loses its first entry,
//! each of the others moves up, and the last name is the orphan, with the first one's record.

use std::collections::{BTreeMap, HashMap};

use delonix_model::{ArcStr, Key, Record};
use delonix_plan::Verdict;

use super::{Assessment, Item, Stage, Turn};

/// The moves that are not in the state yet.
#[derive(Default)]
pub(super) struct Moves {
    /// By the item under whose name a record is stored, the one that has it now.
    now: BTreeMap<usize, usize>,
    /// The reverse.
    stored: HashMap<usize, usize>,
}

impl Moves {
    pub fn now(&self, stored: usize) -> usize {
        self.now.get(&stored).copied().unwrap_or(stored)
    }

    pub fn stored(&self, now: usize) -> usize {
        self.stored.get(&now).copied().unwrap_or(now)
    }

    /// Each as the item under whose name the record is stored, and the one that has it now.
    pub fn all(&self) -> impl Iterator<Item = (usize, usize)> {
        self.now.iter().map(|(&stored, &now)| (stored, now))
    }
}

impl Assessment {
    /// The item that has the record which an edge in the state names.
    pub fn end_of_edge(&self, key: &Key) -> Option<usize> {
        self.graph.names.exact(key).map(|stored| self.moves.now(stored))
    }

    /// Whether an item may take another's record in place of its own.
    pub(super) fn may_take(&self, index: usize) -> bool {
        let item = &self.items[index];
        let is_imported = self.imported.as_ref().is_some_and(|(at, _)| *at == index);
        // The operator keeps each record with its object, and cannot exchange two at once.
        let may_exchange = !self.is_applying && !self.graph.stack.scope.serves_strangers;
        item.is_desired() && !is_imported && (item.record.is_none() || may_exchange)
    }

    /// Whether an item may give its record away.
    pub(super) fn may_give(&self, index: usize) -> bool {
        let item = &self.items[index];
        let may_exchange = !self.is_applying && !self.graph.stack.scope.serves_strangers;
        let is_left = item.is_orphan()
            && (item.stage < Stage::Changing || !item.verdict.action.is_change())
            && self.unread_file(item).is_none();
        item.record.is_some()
            && !item.is_outdated()
            && !item.is_deposed
            && (is_left || may_exchange && item.is_desired())
    }

    /// Gives each item the record of the id that it wants or has found, where the holder has no
    /// more use for it. Gives the declared items whose records changed.
    pub(super) fn follow_ids(&mut self, batch: &[usize]) -> Vec<usize> {
        let mut wishes = Vec::new();
        for &index in batch {
            let item = &self.items[index];
            let held = item.record.as_ref().and_then(|record| record.id.as_ref());
            let id = item.wanted.id.as_ref().or(item.found_by_name());
            if id == held {
                continue;
            }
            wishes.extend(id.map(|id| (index, id.clone())));
            // Whoever wants its id may have been decided before this one was known to leave it.
            if let (Some(kind), Some(held)) = (&item.kind, held)
                && let Some(&other) = self.claimants.get(kind.scope(Some(held)), held)
                && self.items[other].wanted.id.as_ref() == Some(held)
            {
                wishes.push((other, held.clone()));
            }
        }
        let mut changed = Vec::new();
        for (index, id) in wishes {
            let item = &self.items[index];
            let gives = |&other: &usize| {
                let holder = &self.items[other];
                holder.key.kind == item.key.kind && self.may_give(other) && holder.is_adrift()
            };
            let has_it = item.record.as_ref().is_some_and(|it| it.id.as_ref() == Some(&id));
            let holder = self.other_holders(index, &id).find(gives);
            if let Some(holder) =
                holder.filter(|_| !has_it && self.may_take(index) && item.is_adrift())
            {
                self.exchange(index, holder);
                changed.extend([index, holder]);
            }
        }
        changed.retain(|&index| self.items[index].declared.is_some());
        changed.sort_unstable();
        changed.dedup();
        changed
    }

    /// Gives `taker` the record of `giver`, and `giver` that of `taker`, if it has one.
    pub(super) fn exchange(&mut self, taker: usize, giver: usize) {
        let mut moving = [(giver, taker), (taker, giver)]
            .map(|(from, to)| (self.moves.stored(from), self.remember(from, None), to));
        // Where a `createFirst` is taken back, the new one is set aside in place of the old.
        if let [(_, Some(one), _), (_, Some(other), _)] = &mut moving {
            std::mem::swap(&mut one.deposed_by, &mut other.deposed_by);
        }
        for (stored, record, to) in moving {
            self.moves.stored.remove(&to);
            let has_moved = record.is_some() && stored != to;
            if has_moved {
                self.moves.now.insert(stored, to);
                self.moves.stored.insert(to, stored);
            } else if record.is_some() {
                self.moves.now.remove(&stored);
            }
            self.remember(to, record);
            let item = &mut self.items[to];
            item.rare.moved_from = has_moved.then_some(stored);
            item.has_leftover = has_moved && to == giver;
            (item.observed, item.successor) = (None, None);
        }
        let left = &mut self.items[giver];
        if left.declared.is_none() && left.record.is_none() {
            (left.rare.moved_to, *left.verdict, left.problem) =
                (Some(taker), Verdict::default(), None);
        }
    }

    /// Makes the moves final, or takes back those that the run leaves out. Gives the items whose
    /// records must be stored together: both ends of each move, and all that have an edge to one.
    pub(super) fn settle_moves(&mut self) -> Vec<usize> {
        self.is_applying = true;
        let is_made = |&(stored, now): &(usize, usize)| {
            let (old, new) = (&self.items[stored], &self.items[now]);
            !(old.left_out && new.left_out || self.is_failed_rename(now))
        };
        let (made, dropped): (Vec<_>, Vec<_>) = self.moves.all().partition(is_made);
        self.moves = Moves::default();
        let records = Vec::from_iter(dropped.iter().map(|&(_, now)| self.remember(now, None)));
        for (&(stored, now), record) in dropped.iter().zip(records) {
            self.remember(stored, record);
            (self.items[stored].rare.moved_to, self.items[now].rare.moved_from) = (None, None);
        }
        if made.is_empty() {
            return Vec::new();
        }
        made.iter().for_each(|&(_, now)| self.keep_data_key(now));
        let key = |index: usize| self.items[index].key.clone();
        let renamed: HashMap<_, _> = made.iter().map(|&(old, new)| (key(old), key(new))).collect();
        let is_set_aside = |&&(_, now): &&(usize, usize)| self.items[now].is_set_aside();
        let deposed = Vec::from_iter(made.iter().filter(is_set_aside).map(|it| key(it.0)));
        let mut unsaved = Vec::from_iter(made.into_iter().flat_map(<[usize; 2]>::from));
        for (index, item) in self.items.iter_mut().enumerate().filter(|(_, it)| !it.is_foreign) {
            let Some(record) = item.record.as_deref_mut() else { continue };
            let successor = record.deposed_by.as_mut().filter(|it| !deposed.contains(it));
            for edge in record.edges.iter_mut().chain(successor) {
                if let Some(new) = renamed.get(edge) {
                    edge.clone_from(new);
                    unsaved.push(index);
                }
            }
        }
        unsaved
    }
}

impl Item {
    /// Whether its Kind has said what its document wants, and nothing has been done about that.
    fn is_desired(&self) -> bool {
        self.declared.is_some()
            && !self.is_lookup()
            && self.problem.is_none()
            && self.turn == Turn::Due
            && matches!(self.stage, Stage::Desired | Stage::Decided)
    }

    /// Whether its document and its record, as far as it has them, are not of one resource.
    pub(super) fn is_adrift(&self) -> bool {
        self.declared.is_none()
            || self.record.as_deref().is_none_or(Record::is_unidentified)
            || self.relocates()
            || self.has_shifted()
    }

    /// The id of what stands where its document says, unless its record led there.
    pub(crate) fn found_by_name(&self) -> Option<&ArcStr> {
        let is_unrecorded =
            self.record.as_ref().is_none_or(|it| it.id.is_none() && !self.relocates());
        self.successor.as_deref().or(self.observed.as_ref().filter(|_| is_unrecorded))?.id.as_ref()
    }
}

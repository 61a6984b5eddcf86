//! Moves that only the fields show: a server assigns the id, so the document cannot name it.

use std::collections::HashMap;

use delonix_model::{Fields, Key, Kind, Packed, field_pointer};

use super::{Assessment, Item};

/// How much of a document and a record must be the same.
#[derive(Clone, Copy, PartialEq)]
enum Likeness {
    Whole,
    /// The fields that are required or cannot change, where no second resource has the same.
    Identity,
}

impl Assessment {
    /// Gives each item of `batch` the record of what it describes, if another has that to spare.
    pub(super) fn follow_fields(&mut self, batch: &[usize]) {
        for likeness in [Likeness::Whole, Likeness::Identity] {
            for (taker, stored) in self.pairs(batch, likeness) {
                // The last of a ring has its record by the exchanges before.
                let giver = self.moves.now(stored);
                if giver != taker {
                    self.exchange(taker, giver);
                }
            }
        }
    }

    /// Each item that is to take a record, with the item under whose name that is stored.
    fn pairs(&self, batch: &[usize], likeness: Likeness) -> Vec<(usize, usize)> {
        let unlike = batch.iter().copied().filter(|&it| self.items[it].is_unlike_record(likeness));
        let unlike = Vec::from_iter(unlike);
        if unlike.is_empty() {
            return Vec::new();
        }
        let mut alike: HashMap<_, (Vec<usize>, Vec<usize>)> = HashMap::new();
        for &index in unlike.iter().chain(&self.graph.undeclared).filter(|&&it| self.may_give(it)) {
            let item = &self.items[index];
            let print = item.record.as_ref().and_then(|it| item.print(&it.written(), likeness));
            print.into_iter().for_each(|print| alike.entry(print).or_default().0.push(index));
        }
        for &index in unlike.iter().filter(|&&index| self.may_take(index)) {
            let item = &self.items[index];
            let group = item.print(&item.wanted.fields, likeness).and_then(|it| alike.get_mut(&it));
            group.into_iter().for_each(|(_, takers)| takers.push(index));
        }
        let mut pairs = Vec::new();
        for (givers, takers) in alike.into_values() {
            if likeness == Likeness::Whole || (givers.len(), takers.len()) == (1, 1) {
                let fitting = takers.into_iter().zip(givers).filter(|&(taker, giver)| {
                    self.items[taker].may_succeed(&self.items[giver], likeness)
                });
                pairs.extend(fitting.map(|(taker, giver)| (taker, self.moves.stored(giver))));
            }
        }
        pairs.sort_unstable();
        pairs
    }
}

impl Item {
    /// Whether its place in a list now holds what looks like another resource.
    pub(super) fn has_shifted(&self) -> bool {
        let is_indexed = self.declared.as_ref().is_some_and(|it| it.entry.is_some());
        is_indexed && self.record.is_some() && self.is_unlike_record(Likeness::Identity)
    }

    /// Whether its entry has given way to one that names another object than the one found.
    pub(super) fn is_for_another_entry(&self) -> bool {
        let (Some(declared), Some(record), Some(found)) =
            (&self.declared, &self.record, &self.observed)
        else {
            return false;
        };
        let (written, found) = (record.written().open(), found.fields.open());
        let is_new = |(field, wanted): (&String, &serde_json::Value)| {
            is_name(&declared.kind, field)
                && !self.unknown.contains(&field_pointer(field))
                && [&written, &found].iter().all(|it| it.get(field) != Some(wanted))
        };
        record.entry != declared.entry && self.wanted.fields.open().iter().any(is_new)
    }

    fn is_unlike_record(&self, likeness: Likeness) -> bool {
        let differs = |written: Packed| {
            written != self.wanted.fields
                && self.print(&written, likeness) != self.print(&self.wanted.fields, likeness)
        };
        self.declared.is_some()
            && self.wanted.id.is_none()
            && self.record.as_ref().is_none_or(|record| differs(record.written()))
            && self.kind.as_ref().is_some_and(|kind| kind.goes_by_fields)
    }

    /// Equal for two resources that are alike. `None` if the fields tell nothing.
    fn print(&self, fields: &Packed, likeness: Likeness) -> Option<([&str; 2], String)> {
        let (kind, mut fields) = (self.kind.as_ref()?, fields.open());
        if likeness == Likeness::Identity {
            fields.retain(|name, _| kind.requires(name) || !kind.schema.marks().child(name).hot);
        }
        (!fields.is_empty()).then(|| {
            ([&*self.key.kind, kind.scope(None)], serde_json::Value::from(fields).to_string())
        })
    }

    /// Two documents that keep their names keep their resources, whatever values they trade.
    fn may_succeed(&self, giver: &Self, likeness: Likeness) -> bool {
        let is_sure = likeness == Likeness::Whole
            || giver.record.as_ref().is_some_and(|record| record.is_unidentified())
            || self.kind.as_ref().is_some_and(|it| has_name(it, &self.wanted.fields.open()));
        self.is_in_a_list_with(giver) || is_sure && self.is_adrift() && giver.is_adrift()
    }

    /// Whether the two names differ only by an index.
    pub(crate) fn is_in_a_list_with(&self, other: &Self) -> bool {
        let stem = |key: &Key| key.name.replace(|c: char| c.is_ascii_digit(), "");
        let are_neighbours = |one: &Key, other: &Key| one != other && stem(one) == stem(other);
        let origins = self.origins().last().zip(other.origins().last());
        let is_indexed = self.declared.as_ref().is_some_and(|it| it.entry.is_some());
        (is_indexed || origins.is_some_and(|(ours, theirs)| are_neighbours(ours, theirs)))
            && are_neighbours(&self.key, &other.key)
    }
}

/// Whether one of the fields says which resource it is, marked or not.
fn has_name(kind: &Kind, fields: &Fields) -> bool {
    fields.keys().any(|field| !kind.schema.marks().child(field).hot || is_name(kind, field))
}

fn is_name(kind: &Kind, field: &str) -> bool {
    field.to_ascii_lowercase().ends_with("name") && kind.requires(field)
}

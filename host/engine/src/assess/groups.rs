//! Dependencies on every resource of a Kind. In each graph, one node stands for the Kind between its
//! resources and those that come after them, so that there are N + M edges and not N × M.

use std::collections::BTreeMap;

use super::{Assessment, Item};

/// A Kind that some resources come after.
#[derive(Default)]
pub struct Group {
    /// Its resources that stay, and those that are to be deleted or replaced.
    pub staying: Vec<usize>,
    pub removed: Vec<usize>,
    /// What comes after them by its document, and what did by its record.
    pub users: Vec<usize>,
    pub past_users: Vec<usize>,
}

impl Assessment {
    pub fn groups(&self) -> Vec<Group> {
        let mut groups = BTreeMap::<&str, Group>::new();
        for (index, item) in self.items.iter().enumerate() {
            for kind in item.after_kinds().iter().filter(|_| item.declared.is_some()) {
                groups.entry(kind).or_default().users.push(index);
            }
            for kind in item.record.iter().flat_map(|record| &record.after_kinds) {
                groups.entry(kind).or_default().past_users.push(index);
            }
        }
        for (kind, group) in &mut groups {
            for &index in self.labels.of_kind(kind) {
                let item = &self.items[index];
                group.staying.extend(self.stays(item).then_some(index));
                group.removed.extend(item.must_remove().then_some(index));
            }
        }
        let mut groups = Vec::from_iter(groups.into_values());
        self.give_way(&mut groups);
        groups
    }

    /// Takes out of each group the users that one of its members needs, or there would be a circle.
    fn give_way(&self, groups: &mut [Group]) {
        let mut joined =
            vec![Vec::<usize>::new(); if groups.is_empty() { 0 } else { self.items.len() }];
        for at in 0..groups.len() {
            let (mut needed, mut entered) = (vec![false; joined.len()], vec![false; at]);
            let mut pending = groups[at].staying.clone();
            while let Some(index) = pending.pop() {
                if std::mem::replace(&mut needed[index], true) {
                    continue;
                }
                pending.extend(&self.items[index].after);
                for &earlier in &joined[index] {
                    if !std::mem::replace(&mut entered[earlier], true) {
                        pending.extend(&groups[earlier].staying);
                    }
                }
            }
            groups[at].users.retain(|&user| !needed[user]);
            groups[at].past_users.retain(|&user| !needed[user]);
            groups[at].users.iter().for_each(|&user| joined[user].push(at));
        }
    }

    /// Whether it comes after every resource of a Kind, and one of those is yet to be made.
    pub fn awaits_a_group(&self, item: &Item) -> bool {
        let is_unmade = |&member: &usize| {
            self.items[member].record.as_ref().is_none_or(|it| it.applied.is_none())
        };
        item.after_kinds().iter().flat_map(|kind| self.labels.of_kind(kind)).any(is_unmade)
    }
}

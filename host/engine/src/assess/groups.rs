//! Dependencies on every resource of a Kind. In each graph, one node stands for the Kind between its
//! resources and those that come after them, so that there are N + M edges and not N × M.

use std::collections::BTreeMap;

use super::Assessment;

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
        groups.into_values().collect()
    }
}

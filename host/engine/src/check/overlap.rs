//! Resources with different ids that share a file, such as a line and the block that holds it.

use std::collections::HashSet;
use std::path::Path;

use delonix_model::{Effects, PATH_ID, edited_path};

use super::Plan;
use crate::assess::Item;

impl Plan {
    /// Whether a prune touches a file that a declared resource has a part in, and so may undo that.
    pub fn may_undo_declared(&self) -> bool {
        let pruned = self.items().iter().filter(|it| it.is_orphan() && it.due().is_some());
        let touched = HashSet::<_>::from_iter(pruned.filter_map(path).flat_map(Path::ancestors));
        let mut declared = self.shown().filter(|it| it.declared.is_some()).filter_map(path);
        !touched.is_empty() && declared.any(|it| touched.contains(it))
    }
}

fn path(item: &Item) -> Option<&Path> {
    let id = item.wanted.id.as_ref().or(item.record.as_ref().and_then(|it| it.id.as_ref()))?;
    let path = id.strip_prefix(PATH_ID).or_else(|| edited_path(id));
    path.filter(|_| !item.has(Effects::REMOTE)).map(Path::new)
}

//! Resources with different ids that share a file, such as a line and the block that holds it.

use std::collections::HashSet;
use std::path::Path;

use delonix_model::{Code, Errors, PATH_ID, clip, edited_path};

use super::Plan;
use crate::assess::{Assessment, Item};
use crate::link::ById;

/// Refuses a resource that would write or remove what another document declares. The error is that
/// of the one that covers, so where each fails alone it is the one that stops.
pub fn check_covered(assessment: &Assessment, errors: &mut Errors) {
    let mut covered = ById::default();
    let mut clash = |index: usize, other: &Item, id: &str| {
        let problem = format!("would undo {}: both decide on {}", other.key, clip(id));
        let error = assessment[index].error(Code::DuplicateId, problem);
        errors.push(error.help("leave it to one of them, or give one another path"));
    };
    let coverers = assessment.indices(|item| !item.wanted.covers.is_empty());
    for &index in &coverers {
        let item = &assessment[index];
        let Some(kind) = &item.kind else { continue };
        let shared = item.wanted.covers.iter().filter_map(|id| {
            Some((covered.insert(kind.scope(Some(id)), id, index).filter(|&it| it != index)?, id))
        });
        if let Some(&(other, id)) = Vec::from_iter(shared).first() {
            clash(index, &assessment[other], id);
        }
    }
    let is_rival = |item: &Item| item.declared.is_some() && !item.is_lookup();
    for index in assessment.indices(|item| !coverers.is_empty() && is_rival(item)) {
        let item = &assessment[index];
        let (Some(kind), Some(id)) = (&item.kind, &item.wanted.id) else { continue };
        let id = path(item).map_or(id.to_string(), |it| format!("{PATH_ID}{}", it.display()));
        let above = id.match_indices('/').map(|(end, _)| &id[..=end]);
        let mut found = above.chain([&*id]).filter_map(|it| covered.get(kind.scope(Some(&id)), it));
        if let Some(&coverer) = found.find(|&&it| it != index) {
            clash(coverer, item, &id);
        }
    }
}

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
    path.filter(|_| item.kind.as_ref().is_none_or(|kind| !kind.is_served)).map(Path::new)
}

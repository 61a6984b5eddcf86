//! Two resources that would have one id.

use std::collections::HashSet;

use delonix_model::{Code, Errors};
use delonix_plan::Action;

use crate::assess::{Assessment, ONE_DOCUMENT};
use crate::link::ById;

/// An id can be taken only from a resource that gives it up. Gives the failures of single resources.
pub fn check_displaced(assessment: &Assessment, errors: &mut Errors) -> Errors {
    let (mut failures, mut failed) = (Errors::new(), HashSet::new());
    for (index, item) in assessment.items().iter().enumerate() {
        let Some(displaced) = assessment.displaced(index) else { continue };
        let holder = &assessment[displaced];
        let error =
            || item.error(Code::DuplicateId, format!("claims the id that {} holds", holder.key));
        let leaves = holder.must_remove() || holder.verdict.action == Action::Orphan;
        if let Some(file) = assessment.unread_file(holder) {
            errors.push(error().help(format!("that was declared in {file}, which was not read")));
        } else if !leaves || failed.contains(&displaced) {
            failed.insert(index);
            failures.push(error().help(ONE_DOCUMENT));
        }
    }
    failures
}

/// The failures of those that have found what another has found too.
pub fn found_twice(assessment: &Assessment) -> Errors {
    let (mut seen, mut failures) = (ById::default(), Errors::new());
    let mut finders =
        assessment.indices(|item| item.verdict.action.is_change() && item.wanted.id.is_none());
    // What an interrupted create has left is its own first.
    finders.sort_by_key(|&index| assessment[index].verdict.adopts);
    for index in finders {
        let item = &assessment[index];
        let takes_it = item.declared.is_some() && item.verdict.displaces.is_none();
        let id = item.found_by_name().filter(|_| takes_it);
        let (Some(kind), Some(id)) = (&item.kind, id) else { continue };
        if let Some(rival) = seen.insert(kind.scope(Some(id)), id, index) {
            let error = item
                .error(Code::DuplicateId, format!("and {} are both {id}", assessment[rival].key));
            failures.push(error.help(ONE_DOCUMENT));
        }
    }
    failures
}

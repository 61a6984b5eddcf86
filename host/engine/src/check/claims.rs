//! Ranges that no two resources may share, such as subnets and ports.

use std::collections::HashMap;

use delonix_model::{Code, Errors, PATH_ID, Range, Remedy, overlaps};
use delonix_plan::Action;

use crate::assess::{Assessment, Item};

/// By item, the orphans that must be removed first, since they hold what it claims.
pub type Successions = HashMap<usize, Vec<usize>>;

/// Refuses overlaps, and puts a resource after the removal of an orphan that is in its way.
pub fn check_claims(assessment: &Assessment, errors: &mut Errors) -> Successions {
    let held = |ranges: fn(&Item) -> &[Range]| {
        let all = assessment.items().iter().enumerate();
        Vec::from_iter(all.flat_map(|(at, item)| ranges(item).iter().map(move |it| (at, it))))
    };
    let wanted = held(|item| &item.wanted.claims);
    let left = held(|item| match item.record.as_deref() {
        Some(record) if item.is_orphan() => &record.claims,
        _ => &[],
    });
    let clash = |(index, range): (usize, &Range), (other, theirs): (usize, &Range)| {
        let (ours, other) = (&range.label, &assessment[other].key);
        let problem = match *ours == theirs.label {
            true => format!("needs {ours}, which {other} has too"),
            false => format!("needs {ours}, which overlaps {} of {other}", theirs.label),
        };
        assessment[index].error(Code::ClaimsOverlap, problem)
    };
    // Where each fails alone, the one that has its range already must go on.
    let has = |(index, range): (usize, &Range)| {
        assessment[index].record.as_ref().is_some_and(|it| it.claims.contains(range))
    };
    let blame = |&[a, b]: &[_; 2]| if has(b) && !has(a) { clash(a, b) } else { clash(b, a) };
    errors.extend(overlaps(wanted.clone()).iter().map(blame));
    let mut successions = Successions::new();
    for &(orphan, theirs) in &left {
        for &(index, range) in wanted.iter().filter(|(_, range)| range.overlaps(theirs)) {
            match assessment[orphan].must_remove() {
                true => successions.entry(index).or_default().push(orphan),
                false => errors.push(clash((index, range), (orphan, theirs)).advise(
                    Remedy::CommandLine,
                    "that is no longer declared; to remove it, add `--prune`",
                )),
            }
        }
    }
    for index in
        assessment.indices(|item| assessment.graph().prune && item.verdict.action == Action::Create)
    {
        for orphan in paths_above(assessment, index) {
            successions.entry(index).or_default().push(orphan);
        }
    }
    successions
}

/// The orphans of its own Kind that stand where a path needs its parents.
fn paths_above(assessment: &Assessment, index: usize) -> impl Iterator<Item = usize> {
    let item = &assessment[index];
    let id = item.wanted.id.as_deref().filter(|id| id.starts_with(PATH_ID)).unwrap_or_default();
    let holders =
        id.match_indices('/').flat_map(move |(end, _)| assessment.other_holders(index, &id[..end]));
    holders.filter(|&other| {
        let other = &assessment[other];
        other.key.kind == item.key.kind && other.is_orphan() && other.must_remove()
    })
}

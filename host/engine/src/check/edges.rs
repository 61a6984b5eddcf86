//! Dependencies that cannot be met.

use std::collections::{BTreeMap, BTreeSet};

use delonix_model::{Code, Dependency, Errors, Key, project_path};
use delonix_plan::cycles;

use crate::assess::{Assessment, Item};

/// Reports what a Kind needs and no document gives. Runs once all documents are known.
///
/// While some have no copies yet, it gives the items that are in need, and reports nothing.
pub fn check_needs(assessment: &Assessment, errors: &mut Errors) -> Vec<usize> {
    let mut in_need = Vec::new();
    // What is missing may be one of the documents that did not load.
    if assessment.graph().incomplete {
        return in_need;
    }
    let ids_unknown = assessment.items().iter().any(Item::has_unknown_identity);
    for index in assessment.indices(|item| item.unknown.is_empty()) {
        let item = &assessment[index];
        let unmet = |dependency: &Dependency| {
            let found = || assessment.matches(item, dependency).len();
            let problem = match dependency {
                Dependency::Maker(id)
                    if (assessment.reads_machine() || project_path(id).is_some())
                        && !ids_unknown
                        && found() == 0
                        && !assessment.awaits_a_group(item) =>
                {
                    format!("needs {id}, which does not exist, and which no document makes")
                }
                Dependency::OneOf(keys) | Dependency::FirstOf(keys) => {
                    let names = || Vec::from_iter(keys.iter().map(Key::to_string)).join(", ");
                    match (&keys[..], found()) {
                        (_, 1) => return None,
                        ([first, rest @ ..], 0) if rest.iter().all(|it| it.kind == first.kind) => {
                            return assessment
                                .dependency(first, &item.key)
                                .err()
                                .map(|e| item.locate(e));
                        }
                        (_, 0) => format!("needs one of {}, and none is declared", names()),
                        (_, count) => {
                            format!("needs exactly one of {}, and {count} are declared", names())
                        }
                    }
                }
                _ => return None,
            };
            Some(item.error(Code::MissingDependency, problem))
        };
        let mut unmet = item.wanted.after.iter().chain(&item.wanted.before).filter_map(unmet);
        match assessment.graph().late.is_empty() && !assessment.graph().is_on_unmade(&item.key) {
            true => errors.extend(unmet),
            false => in_need.extend(unmet.next().map(|_| index)),
        }
    }
    in_need
}

/// A document may name an orphan, but not the old name of what has moved.
pub fn check_old_names(assessment: &Assessment, errors: &mut Errors) {
    for item in assessment.items() {
        for old in item.named.iter().map(|&source| &assessment[source]) {
            let Some(new) = old.rare.moved_to else { continue };
            let problem = format!("needs {}, which is now {}", old.key, assessment[new].key);
            errors.push(item.error(Code::MissingDependency, problem).help("write the new name"));
        }
    }
}

/// Coming after a whole Kind gives way to a resource's own needs, but two Kinds cannot each be first.
/// One resource stands for each Kind.
fn edges_between_kinds(assessment: &Assessment) -> impl Iterator<Item = (usize, usize)> {
    let declared =
        assessment.indices(|item| item.declared.is_some() && !item.after_kinds().is_empty());
    let first =
        BTreeMap::from_iter(declared.iter().rev().map(|&it| (assessment[it].key.family(), it)));
    let mut edges = BTreeSet::new();
    for item in declared.iter().map(|&it| &assessment[it]) {
        let ends = item.after_kinds().iter().filter_map(|kind| first.get(kind.as_str()));
        edges.extend(ends.map(|&end| (first[&item.key.family()], end)));
    }
    edges.into_iter()
}

pub fn check_cycles(assessment: &Assessment, errors: &mut Errors) {
    let items = assessment.items().iter().enumerate();
    let edges = items.flat_map(|(index, item)| item.after.iter().map(move |&to| (index, to)));
    let count = assessment.items().len();
    for mut circle in
        [cycles(count, edges), cycles(count, edges_between_kinds(assessment))].concat()
    {
        circle.sort_unstable();
        let Some((&first, others)) = circle.split_first() else { continue };
        let names: Vec<_> =
            others.iter().take(10).map(|&it| assessment[it].key.to_string()).collect();
        let problem = match others.len() {
            0 => "depends on itself".into(),
            1..=10 => format!("depends on itself, through {}", names.join(", ")),
            all => {
                format!("depends on itself, through {} and {} more", names.join(", "), all - 10)
            }
        };
        errors.push(assessment[first].error(Code::Cycle, problem));
    }
}

//! The steps of a run, from what the assessment knows of each resource.

use delonix_model::Effects;
use delonix_plan::{Consent, OrderInput, ScheduledStep, schedule};

use crate::assess::{Assessment, Group, Item};
use crate::check::Successions;

pub(super) fn steps(
    assessment: &Assessment,
    successions: &Successions,
    consent: &Consent,
) -> Vec<ScheduledStep> {
    let families = Vec::from_iter(assessment.items().iter().map(|item| item.key.family()));
    let node = |index: usize| {
        let item = &assessment[index];
        let edges = item.record.iter().flat_map(|record| &record.edges);
        let was_after = Vec::from_iter(edges.filter_map(|key| assessment.end_of_edge(key)));
        let outlasts = was_after.iter().copied().filter(|&it| outlasts(item, &assessment[it]));
        let leaving =
            item.rare.guarded.iter().copied().filter(|&it| assessment[it].leaves_its_guards());
        // A service takes in the removal of one of its files, so that comes first.
        let follows =
            item.declared.is_some() && item.kind.as_ref().is_some_and(|it| it.follows_changes());
        let is_pruned = |it: &Item| it.is_orphan() && it.must_remove() && is_plain(it);
        let pruned = Vec::from_iter(
            was_after.iter().copied().filter(|&it| follows && is_pruned(&assessment[it])),
        );
        OrderInput {
            // What someone has asked to remove is succeeded by nothing.
            family: (!consent.delete.contains(&item.key)).then_some(&*families[index]),
            arriving: item.is_arriving(),
            declared: item.declared.is_some(),
            // An orphan that cannot be read keeps what it depends on, such as its credential.
            removed: item.must_remove()
                || item.is_orphan() && (item.problem.is_some() || item.turn.blocks()),
            after: item.after.to_vec(),
            outlasts: outlasts.collect(),
            was_after,
            displaces: assessment
                .displaced(index)
                .into_iter()
                .chain(successions.get(&index).cloned().unwrap_or_default())
                .chain(leaving)
                .chain(pruned)
                .collect(),
        }
    };
    let mut nodes = Vec::from_iter((0..assessment.items().len()).map(node));
    assessment
        .indices(outlives_its_files)
        .into_iter()
        .for_each(|it| go_last(&mut nodes, assessment, it));
    assessment.groups().into_iter().for_each(|group| add_group(&mut nodes, assessment, group));
    let mut steps = schedule(&nodes);
    for step in steps.iter_mut().filter(|step| step.node >= assessment.items().len()) {
        (step.node, step.removal, step.barrier) = (0, false, true);
    }
    steps
}

/// A service that stays is let go of after its files are put back, so that it can take them in.
fn outlives_its_files(item: &Item) -> bool {
    item.is_orphan()
        && item.observed.as_ref().is_some_and(|found| found.remarks.stays.is_some())
        && item.kind.as_ref().is_some_and(|kind| kind.follows_changes())
}

fn is_plain(item: &Item) -> bool {
    !item.has(Effects::KERNEL)
}

fn go_last(nodes: &mut [OrderInput], assessment: &Assessment, index: usize) {
    let files = nodes[index].was_after.extract_if(.., |source| is_plain(&assessment[*source]));
    Vec::from_iter(files).into_iter().for_each(|source| nodes[source].was_after.push(index));
}

/// Adds up to three nodes that act as the group's resources do: for those that stay, those that are
/// replaced, and those that are deleted.
fn add_group(nodes: &mut Vec<OrderInput>, assessment: &Assessment, group: Group) {
    let node = nodes.len();
    group.users.iter().for_each(|&user| nodes[user].after.push(node));
    nodes.push(OrderInput { declared: true, after: group.staying, ..OrderInput::default() });
    for declared in [true, false] {
        let is_alike = |&it: &usize| assessment[it].declared.is_some() == declared;
        let was_after = Vec::from_iter(group.removed.iter().copied().filter(is_alike));
        if !was_after.is_empty() {
            let node = nodes.len();
            let is_before = |&&user: &&usize| {
                !(outlives_its_files(&assessment[user]) && is_plain(&assessment[was_after[0]]))
            };
            group
                .past_users
                .iter()
                .filter(is_before)
                .for_each(|&user| nodes[user].was_after.push(node));
            nodes.push(OrderInput { declared, removed: true, was_after, ..OrderInput::default() });
        }
    }
}

/// An old workload goes on serving while a dependency is replaced, unless it stands on that, as on
/// a network or a volume.
fn outlasts(user: &Item, dependency: &Item) -> bool {
    user.is_orphan()
        && user.has(Effects::WORKLOAD)
        && (dependency.has(Effects::WORKLOAD) || !dependency.has(Effects::CARRIES_WORKLOADS))
}

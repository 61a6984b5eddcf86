//! The steps of a run, from what the survey knows of each resource.

use delonix_plan::{Consent, Node, Step, schedule};

use crate::survey::{Group, Item, Survey};

pub(super) fn steps(survey: &Survey, consent: &Consent) -> Vec<Step> {
    let node = |index: usize| {
        let item = &survey.items[index];
        let edges = item.record.iter().flat_map(|record| &record.edges);
        let was_after = Vec::from_iter(edges.filter_map(|key| survey.end_of_edge(key)));
        let outlasts = was_after.iter().copied().filter(|&it| outlasts(item, &survey.items[it]));
        let leaving =
            item.guarded.iter().copied().filter(|&it| survey.items[it].leaves_its_guards());
        Node {
            // What someone has asked to remove is succeeded by nothing.
            family: (!consent.delete.contains(&item.key)).then_some(&*item.key.kind),
            arriving: item.is_arriving(),
            declared: item.declared.is_some(),
            // An orphan that cannot be read keeps what it depends on, such as its credential.
            removed: item.must_remove()
                || item.is_orphan() && (item.problem.is_some() || item.turn.blocks()),
            after: item.after.clone(),
            outlasts: outlasts.collect(),
            was_after,
            displaces: survey
                .displaced(index)
                .into_iter()
                .chain(item.succeeds.clone())
                .chain(leaving)
                .collect(),
        }
    };
    let mut nodes = Vec::from_iter((0..survey.items.len()).map(node));
    survey.groups().into_iter().for_each(|group| add_group(&mut nodes, survey, group));
    let mut steps = schedule(&nodes);
    for step in steps.iter_mut().filter(|step| step.node >= survey.items.len()) {
        (step.node, step.removal, step.barrier) = (0, false, true);
    }
    steps
}

/// Adds up to three nodes that act as the group's resources do: for those that stay, those that are
/// replaced, and those that are deleted.
fn add_group(nodes: &mut Vec<Node>, survey: &Survey, group: Group) {
    let node = nodes.len();
    group.users.iter().for_each(|&user| nodes[user].after.push(node));
    nodes.push(Node { declared: true, after: group.staying, ..Node::default() });
    for declared in [true, false] {
        let is_alike = |&it: &usize| survey.items[it].declared.is_some() == declared;
        let was_after = Vec::from_iter(group.removed.iter().copied().filter(is_alike));
        if !was_after.is_empty() {
            let node = nodes.len();
            group.past_users.iter().for_each(|&user| nodes[user].was_after.push(node));
            nodes.push(Node { declared, removed: true, was_after, ..Node::default() });
        }
    }
}

/// An old workload goes on serving while a dependency is replaced, unless it stands on that, as on
/// a network or a volume.
fn outlasts(user: &Item, dependency: &Item) -> bool {
    let imports = |item: &Item, name| item.kind.as_ref().is_some_and(|kind| kind.imports(name));
    let carries = ["links", "leases", "mounts"].into_iter().any(|name| imports(dependency, name));
    user.is_orphan()
        && imports(user, "containers")
        && (imports(dependency, "containers") || !carries)
}

//! The order of work: dependencies first, and removal in reverse.

use std::collections::BTreeMap;

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};

/// One resource, as far as order goes. Resources are named by their place in a list.
#[derive(Clone, Debug, Default)]
pub struct OrderInput<'a> {
    /// The resources among which a new one may succeed an orphan: those of one Kind.
    pub family: Option<&'a str>,
    /// It is yet to be made, and may be what succeeds an orphan.
    pub arriving: bool,
    pub declared: bool,
    /// It is to be deleted or replaced.
    pub removed: bool,
    /// What it depends on now.
    pub after: Vec<usize>,
    /// What it depended on when it was last applied.
    pub was_after: Vec<usize>,
    /// Those of `was_after` without which it goes on serving while they are replaced.
    pub outlasts: Vec<usize>,
    /// The resources whose id or claims it takes.
    pub displaces: Vec<usize>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ScheduledStep {
    pub node: usize,
    /// It only removes. A replace has such a step if something waits for the removal; otherwise
    /// its one step removes and creates, which keeps the gap short.
    pub removal: bool,
    /// It does nothing, and `node` means nothing: it stands between many steps and many others.
    pub barrier: bool,
    pub waits_for: Vec<usize>,
}

/// The groups of nodes that depend on each other in a circle.
pub fn cycles(count: usize, edges: impl Iterator<Item = (usize, usize)>) -> Vec<Vec<usize>> {
    let mut graph = DiGraph::<(), ()>::with_capacity(count, 0);
    (0..count).for_each(|_| _ = graph.add_node(()));
    graph.extend_with_edges(edges.map(|(from, to)| (NodeIndex::new(from), NodeIndex::new(to))));
    if graph.edge_count() == 0 {
        return Vec::new();
    }
    let circular = |group: &Vec<NodeIndex>| match group[..] {
        [only] => graph.contains_edge(only, only),
        _ => true,
    };
    let groups = kosaraju_scc(&graph).into_iter().filter(circular);
    groups.map(|group| group.into_iter().map(NodeIndex::index).collect()).collect()
}

/// How much an edge matters, should edges form a circle.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Need {
    /// Removes a user before what it can do without.
    Tidiness,
    /// Keeps the outage short.
    Courtesy,
    /// From the state, whose edges were written by different runs and may disagree.
    Remembered,
    Required,
}

/// The steps for nodes whose `after` edges form no circle. The steps form none either.
pub fn schedule(nodes: &[OrderInput]) -> Vec<ScheduledStep> {
    let mut awaited = vec![false; nodes.len()];
    for (index, node) in nodes.iter().enumerate().filter(|(_, node)| node.removed) {
        awaited[index] |= !node.declared || node.was_after.iter().any(|&old| nodes[old].removed);
    }
    nodes.iter().flat_map(|node| &node.displaces).for_each(|&holder| awaited[holder] = true);

    // Step `n` settles node `n`; the separate removals come after those.
    let step =
        |node, removal| ScheduledStep { node, removal, barrier: false, waits_for: Vec::new() };
    let mut steps: Vec<_> = nodes.iter().enumerate().map(|(n, it)| step(n, !it.declared)).collect();
    let mut removal: Vec<_> = (0..nodes.len()).collect();
    let mut edges = Vec::new();
    for (index, node) in nodes.iter().enumerate() {
        if node.declared && awaited[index] {
            removal[index] = steps.len();
            edges.push((index, steps.len(), Need::Required));
            edges.extend(node.after.iter().map(|&new| (steps.len(), new, Need::Courtesy)));
            steps.push(step(index, true));
        }
    }
    for (index, node) in nodes.iter().enumerate() {
        edges.extend(node.after.iter().map(|&new| (index, new, Need::Required)));
        edges.extend(node.displaces.iter().map(|&holder| (index, removal[holder], Need::Required)));
        for &old in node.was_after.iter().filter(|&&old| nodes[old].removed) {
            if node.removed {
                let may_stay = nodes[old].declared && node.outlasts.contains(&old);
                let need = if may_stay { Need::Tidiness } else { Need::Remembered };
                edges.push((removal[old], removal[index], need));
            }
            // What it used stays until it works without, which a replace may fail to.
            if node.declared && !nodes[old].declared {
                edges.push((old, index, Need::Courtesy));
            }
        }
    }
    // An orphan stays until all that may succeed it has been made.
    let mut barriers = BTreeMap::new();
    for (index, node) in nodes.iter().enumerate().filter(|(_, it)| it.removed && !it.declared) {
        let Some(family) = node.family else { continue };
        let barrier = *barriers.entry(family).or_insert_with(|| {
            steps.push(ScheduledStep { barrier: true, ..step(index, false) });
            steps.len() - 1
        });
        edges.push((index, barrier, Need::Courtesy));
    }
    for (index, node) in nodes.iter().enumerate().filter(|(_, node)| node.arriving) {
        let barrier = node.family.and_then(|family| barriers.get(family));
        edges.extend(barrier.map(|&barrier| (barrier, index, Need::Courtesy)));
    }
    for dispensable in [Need::Tidiness, Need::Courtesy, Need::Remembered] {
        let mut group_of = vec![None; steps.len()];
        let circles = cycles(steps.len(), edges.iter().map(|&(from, to, _)| (from, to)));
        for (group, members) in circles.into_iter().enumerate() {
            members.into_iter().for_each(|member| group_of[member] = Some(group));
        }
        edges.retain(|&(from, to, need)| {
            need > dispensable || group_of[from].is_none() || group_of[from] != group_of[to]
        });
    }
    edges.into_iter().for_each(|(from, to, _)| steps[from].waits_for.push(to));
    steps
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn node(
        declared: bool,
        removed: bool,
        after: &[usize],
        was_after: &[usize],
    ) -> OrderInput<'static> {
        OrderInput {
            declared,
            removed,
            after: after.into(),
            was_after: was_after.into(),
            ..OrderInput::default()
        }
    }

    /// The steps as `+node` and `-node`, lowest first among those that are ready.
    fn script(nodes: &[OrderInput]) -> String {
        let steps = schedule(nodes);
        let mut done = Vec::new();
        while let Some(next) = (0..steps.len())
            .find(|at| !done.contains(at) && steps[*at].waits_for.iter().all(|w| done.contains(w)))
        {
            done.push(next);
        }
        assert_eq!(done.len(), steps.len(), "some steps can never run");
        let word =
            |step: &ScheduledStep| format!("{}{}", if step.removal { '-' } else { '+' }, step.node);
        done.retain(|&at| !steps[at].barrier);
        done.iter().map(|&at| word(&steps[at])).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn removal_runs_in_reverse() {
        let chain = [
            node(false, true, &[], &[]),
            node(false, true, &[], &[0]),
            node(false, true, &[], &[1]),
        ];
        assert_eq!(script(&chain), "-2 -1 -0");
    }

    #[test]
    fn a_replaced_dependent_goes_before_its_replaced_dependency_and_returns_after() {
        assert_eq!(script(&[node(true, true, &[], &[]), node(true, true, &[0], &[0])]), "-1 +0 +1");
    }

    #[test]
    fn a_user_switches_over_before_the_old_dependency_goes() {
        let nodes = [
            node(false, true, &[], &[]),
            node(true, false, &[2], &[0]),
            node(true, false, &[], &[]),
        ];
        assert_eq!(script(&nodes), "+2 +1 -0");
    }

    #[test]
    fn an_orphan_goes_after_what_is_new_of_its_kind() {
        let of = |family, node| OrderInput { family: Some(family), ..node };
        let orphan = || node(false, true, &[], &[]);
        let new = OrderInput { arriving: true, ..node(true, false, &[], &[]) };
        assert_eq!(script(&[of("A", orphan()), of("A", new.clone())]), "+1 -0");
        let displacing = OrderInput { displaces: vec![0], ..new };
        assert_eq!(script(&[of("A", orphan()), of("A", displacing)]), "-0 +1");
    }

    #[test]
    fn what_still_serves_outlasts_a_replaced_dependency_that_it_can_do_without() {
        let rollout = |outlasts: &[usize]| {
            let old = OrderInput { outlasts: outlasts.into(), ..node(false, true, &[], &[1]) };
            let (replaced, new) = (node(true, true, &[], &[]), node(true, false, &[1], &[]));
            script(&[old, replaced, new, node(true, false, &[2], &[0])])
        };
        assert_eq!(rollout(&[1]), "+1 +2 +3 -0");
        assert_eq!(rollout(&[]), "-0 +1 +2 +3");
    }

    #[test]
    fn two_resources_can_swap_ids() {
        let swapping = |other| OrderInput { displaces: vec![other], ..node(true, true, &[], &[]) };
        assert_eq!(script(&[swapping(1), swapping(0)]), "-0 -1 +0 +1");
    }

    #[test]
    fn a_very_long_circle_is_found_without_overflowing_the_stack() {
        let found = cycles(200_000, (0..200_000).map(|at| (at, (at + 1) % 200_000)));
        assert_eq!(found.iter().map(Vec::len).collect::<Vec<_>>(), [200_000]);
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn every_step_can_run_and_dependencies_come_first(
            drawn in prop::collection::vec(
                (any::<(bool, bool)>(), 0..8usize, prop::collection::vec(0..8usize, 0..3), 0..16usize),
                8,
            )
        ) {
            let nodes: Vec<_> = drawn.iter().enumerate().map(|(at, draw)| {
                let ((declared, removed), after, was_after, displaces) = draw.clone();
                let after = (declared && after < at && drawn[after].0.0).then_some(after);
                let displaces = Some(displaces)
                    .filter(|&other| declared && other != at && drawn.get(other).is_some_and(|d| d.0.1));
                let outlasts = was_after.iter().copied().take(1).collect();
                OrderInput {
                    family: Some(["A", "B"][at % 2]), arriving: declared && !removed,
                    declared, removed, after: after.into_iter().collect(), was_after, outlasts,
                    displaces: displaces.into_iter().collect(),
                }
            }).collect();
            let script = script(&nodes);
            for (at, node) in nodes.iter().enumerate() {
                let place = |word: String| script.find(&word).unwrap();
                for dependency in &node.after {
                    let (first, then) = (place(format!("+{dependency}")), place(format!("+{at}")));
                    prop_assert!(first < then);
                }
                for &holder in &node.displaces {
                    let (first, then) = (place(format!("-{holder}")), place(format!("+{at}")));
                    prop_assert!(first < then);
                }
            }
        }
    }
}

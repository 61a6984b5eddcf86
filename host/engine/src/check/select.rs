//! Narrowing a run to some of its resources.

use std::collections::{BTreeMap, HashSet};

use delonix_manifest::NO_MACHINES;
use delonix_model::{Code, Diagnostic, Errors, Key, refuse_any};

use super::claims::Successions;
use crate::assess::{Assessment, Group, Item, Resolver};
use crate::request::Request;

/// The items that a name on the command line means: one, or all that were lowered from it.
pub fn meant(assessment: &Assessment, written: &Key) -> Result<Vec<usize>, Diagnostic> {
    let (graph, copies) = (assessment.graph(), assessment.graph().copies(written, None));
    if !copies.is_empty() {
        return Ok(copies);
    }
    let written = graph.instances.find(written).map_or(written, |(instance, _)| &instance.key);
    let is_meant = |key: &Key| key.answers_to(written);
    match assessment.indices(|item| item.origins().iter().any(is_meant)) {
        members
            if members.is_empty()
                && (graph.may_come(written) || graph.instances.contains(written)) =>
        {
            Ok(Vec::from_iter(assessment.lookup(written)))
        }
        members if members.is_empty() => Ok(vec![assessment.lookup(written)?]),
        members => Ok(members),
    }
}

/// What must be settled before an item: its dependencies, or for a removal its dependents.
/// After the items come nodes that stand for groups.
fn prerequisites(assessment: &Assessment, successions: &Successions) -> Vec<Vec<usize>> {
    let mut before: Vec<_> = assessment.items().iter().map(|item| item.after.to_vec()).collect();
    for (index, item) in assessment.items().iter().enumerate() {
        before[index].extend(
            assessment.displaced(index).iter().chain(successions.get(&index).into_iter().flatten()),
        );
        let edges = item.record.iter().flat_map(|record| &record.edges);
        for source in edges.filter_map(|key| assessment.end_of_edge(key)) {
            if assessment[source].must_remove()
                && (item.must_remove() || assessment[source].is_orphan())
            {
                before[source].push(index);
            }
        }
    }
    for Group { staying, removed, users, past_users } in assessment.groups() {
        let (orphans, replaced): (Vec<_>, _) =
            removed.into_iter().partition(|&it| assessment[it].is_orphan());
        let going = past_users.iter().copied().filter(|&it| assessment[it].must_remove());
        let going = going.collect();
        for (later, earlier) in [(users, staying), (orphans, past_users), (replaced, going)] {
            let node = before.len();
            later.into_iter().for_each(|index| before[index].push(node));
            before.push(earlier);
        }
    }
    for (old, awaited) in assessment.handovers() {
        before[old].extend(awaited);
    }
    // Records that change places do so together.
    for (stored, now) in assessment.moves() {
        before[stored].push(now);
        before[now].push(stored);
    }
    before
}

/// Keeps the targets with their prerequisites, less the excluded and whatever needs those.
pub fn narrow(
    assessment: Assessment,
    successions: &Successions,
    Request { target: targets, exclude: excluded, machines, batch, .. }: &Request,
) -> Result<Assessment, Diagnostic> {
    if targets.is_empty() && excluded.is_empty() && machines.is_empty() && batch.is_empty() {
        return Ok(assessment);
    }
    let before = prerequisites(&assessment, successions);
    let mut named = items(&assessment, targets)?;
    let on_them = on_machines(&assessment, machines)?;
    let is_beyond = |index: &usize| !machines.is_empty() && on_them.binary_search(index).is_err();
    if targets.is_empty() {
        named.clone_from(&on_them);
    } else if let Some(&stray) = named.iter().find(|it| is_beyond(it)) {
        return Err(
            assessment[stray].error(Code::Usage, "is a target, and on none of those machines")
        );
    }
    // A target that is yet to come needs what its document waits for.
    let mut resolver = Resolver::new(&assessment, None);
    let late = assessment.graph().late.iter().filter(|it| it.is_among(targets));
    for late in late {
        resolver.machine = late.machine();
        late.awaits.iter().for_each(|it| _ = resolver.resolve(it));
    }
    named.extend(resolver.sources());
    let mut barred = items(&assessment, excluded)?;
    let in_batch = |item: &Item| item.key.machine().map(|name| batch.iter().any(|it| it == name));
    if !batch.is_empty() {
        let is_early = |it: &Item| in_batch(it) == Some(false) && it.verdict.action.is_change();
        barred.extend(assessment.indices(is_early));
    }
    let (wanted, unwanted) = (reach(named, &before), reach(barred, &reversed(&before)));
    let removals = assessment.indices(|it| it.is_orphan() && it.must_remove());
    if let Some(other) =
        removals.into_iter().find(|it| wanted[*it] && !unwanted[*it] && is_beyond(it))
    {
        let error = assessment[other].error(
            Code::StillNeeded,
            "is elsewhere, and needs what is to be removed from those machines",
        );
        return Err(error.help("delete it first, or apply a manifest in which it does without"));
    }
    let takes_all = targets.is_empty() && machines.is_empty();
    let is_in = |index: usize| !unwanted[index] && (takes_all || wanted[index]);
    let mut now = assessment.indices(|it| batch.is_empty() || in_batch(it) == Some(true));
    now.retain(|&index| takes_all || wanted[index]);
    let now = reach(now, &before);
    Ok(assessment.without(|index| !is_in(index) || !now[index]))
}

fn on_machines(assessment: &Assessment, written: &[String]) -> Result<Vec<usize>, Diagnostic> {
    let (all, mut names) = (assessment.stack().scope.machines.as_ref(), HashSet::new());
    for written in written {
        let meant = all.ok_or(NO_MACHINES.into()).and_then(|all| all.select(written));
        let was_declared = || assessment.items().iter().any(|it| it.key.machine() == Some(written));
        let meant = meant.map_err(|problem| match was_declared() {
            true => Diagnostic::new(Code::Usage, format!("{written} is no longer in delonix.yaml"))
                .help("to clean it, put it back until it is destroyed; to let go, `forget` what is on it"),
            false => Diagnostic::new(Code::Usage, problem),
        })?;
        names.extend(meant.into_iter().map(|it| &*it.name));
    }
    Ok(assessment.indices(|item| item.key.machine().is_some_and(|it| names.contains(it))))
}

/// Unlike Ansible's `--limit`, `--machine` takes in what those machines need.
pub fn drawn_in(assessment: &Assessment, machines: &[String]) -> Option<Diagnostic> {
    let meant = on_machines(assessment, Some(machines).filter(|it| !it.is_empty())?).ok()?;
    let changes = assessment
        .indices(|it| !it.left_out && it.key.machine().is_some() && it.verdict.action.is_change());
    let other = changes.into_iter().find(|it| meant.binary_search(it).is_err())?;
    let warning = Diagnostic::about(
        &assessment[other].key,
        Code::Usage,
        "is on another machine, and changes too, since those that were named need it",
    );
    Some(warning.help("to leave it, add `--exclude` with its name"))
}

/// The machines on which something is to change, each after those whose changes it needs.
pub fn machines_due(assessment: &Assessment, successions: &Successions) -> Vec<String> {
    let before = prerequisites(assessment, successions);
    // By machine: all its items, and those that are to change.
    let mut on = BTreeMap::<&str, (Vec<usize>, Vec<usize>)>::new();
    for (index, item) in assessment.items().iter().enumerate() {
        let Some(machine) = item.key.machine() else { continue };
        let (all, due) = on.entry(machine).or_default();
        all.push(index);
        due.extend((item.is_shown() && item.verdict.action.is_change()).then_some(index));
    }
    on.retain(|_, (_, due)| !due.is_empty());
    let mut names = Vec::from_iter(on.keys().map(|&it| it.to_owned()));
    // One that needs another also needs all that the other does.
    names.sort_by_cached_key(|machine| {
        let needed = reach(on[machine.as_str()].0.clone(), &before);
        on.values().filter(|(_, due)| due.iter().any(|&it| needed[it])).count()
    });
    names
}

/// While some documents have no copies yet, leaves out what may need those, every orphan that may be
/// one, and whatever depends on either. The same goes for all that is on a machine yet to be made.
pub fn postpone(
    assessment: Assessment,
    successions: &Successions,
    mut in_need: Vec<usize>,
) -> Assessment {
    let graph = assessment.graph();
    if !graph.is_partial() {
        return assessment;
    }
    in_need.extend(assessment.indices(|it| {
        it.is_postponed || assessment.may_be_described(it) || graph.is_on_unmade(&it.key)
    }));
    let postponed = reach(in_need, &reversed(&prerequisites(&assessment, successions)));
    assessment.postponing(&postponed)
}

fn reversed(edges: &[Vec<usize>]) -> Vec<Vec<usize>> {
    let mut reversed = vec![Vec::new(); edges.len()];
    for (index, sources) in edges.iter().enumerate() {
        sources.iter().for_each(|&source| reversed[source].push(index));
    }
    reversed
}

/// Keeps only these for removal, and refuses if something else still depends on one.
pub fn single_out(
    assessment: Assessment,
    successions: &Successions,
    doomed: &[Key],
) -> Result<Assessment, Errors> {
    let chosen = reach(items(&assessment, doomed)?, &vec![Vec::new(); assessment.items().len()]);
    let before = prerequisites(&assessment, successions);
    let left = |users: &Vec<usize>| users.iter().copied().find(|&user| !chosen[user]);
    let in_groups = Vec::from_iter(before[chosen.len()..].iter().map(left));
    let refuse = |index: usize| {
        let user = before[index].iter().find_map(|&node| match node.checked_sub(chosen.len()) {
            Some(group) => in_groups[group],
            None => (!chosen[node]).then_some(node),
        });
        let user = &assessment[user?].key;
        let refusal =
            assessment[index].error(Code::StillNeeded, format!("is still needed by {user}"));
        Some(refusal.help(format!("delete {user} first, or `forget` it")))
    };
    let refusals: Errors =
        (0..chosen.len()).filter(|&index| chosen[index]).filter_map(refuse).collect();
    refuse_any(refusals)?;
    Ok(assessment.without(|index| !chosen[index]))
}

fn items(assessment: &Assessment, written: &[Key]) -> Result<Vec<usize>, Diagnostic> {
    let meant: Vec<_> =
        written.iter().map(|key| meant(assessment, key)).collect::<Result<_, _>>()?;
    Ok(meant.into_iter().flatten().map(|at| assessment[at].rare.moved_to.unwrap_or(at)).collect())
}

fn reach(mut unvisited: Vec<usize>, edges: &[Vec<usize>]) -> Vec<bool> {
    let mut reached = vec![false; edges.len()];
    while let Some(index) = unvisited.pop() {
        if !std::mem::replace(&mut reached[index], true) {
            unvisited.extend(&edges[index]);
        }
    }
    reached
}

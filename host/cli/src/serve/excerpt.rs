//! The part of a status that the page shows. It is copied, so that the lock is soon free again.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use delonix_engine::PastRun;
use delonix_engine::cases::{Case, Notice, Topic};
use delonix_model::Key;
use delonix_watch::{Health, ResourceStatus, WatchStatus};

const MOST_DRAWN: usize = 48;
/// In each of the page's lists.
const MOST_LISTED: usize = 20;
const MOST_RUNS: usize = 10;

/// Enough of a stack to tell how it stands.
pub struct StackSummary {
    pub stack: Option<String>,
    /// The worst first, and none that is zero.
    pub counts: Vec<(Health, usize)>,
    pub problems: usize,
    pub cases: usize,
    pub keeps_last_good: bool,
}

pub struct Excerpt {
    pub summary: StackSummary,
    pub problems: Listed<Notice>,
    /// Those that do not answer come first, each with why.
    pub machines: Listed<(String, Option<String>)>,
    pub troubles: Listed<Trouble>,
    pub drifts: Listed<(Key, ResourceStatus)>,
    pub cases: Listed<Case>,
    pub how_to_release: Option<String>,
    pub nodes: Vec<ShownResource>,
    pub runs: Vec<PastRun>,
}

/// A resource that is unwell, with the others that are so for the same cause.
pub struct Trouble {
    pub key: Key,
    pub standing: ResourceStatus,
    pub error: Option<Notice>,
    pub others: Listed<Key>,
}

/// The first items, of so many in all.
pub struct Listed<T> {
    pub items: Vec<T>,
    pub all: usize,
}

pub struct ShownResource {
    pub key: Key,
    pub health: Health,
    /// Places among the nodes.
    pub needs: Vec<usize>,
}

impl<T> Listed<T> {
    fn of<S>(all: impl IntoIterator<Item = S>, copy: impl Fn(S) -> T) -> Self {
        let mut all = all.into_iter().fuse();
        let items = Vec::from_iter(all.by_ref().take(MOST_LISTED).map(copy));
        Self { all: items.len() + all.count(), items }
    }
}

impl StackSummary {
    pub fn of(status: &WatchStatus) -> Self {
        let counts = Health::ALL.into_iter().map(|health| (health, status.count(health)));
        Self {
            stack: status.stack.clone(),
            counts: counts.filter(|(_, count)| *count > 0).collect(),
            problems: status.problems.len(),
            cases: status.cases.len(),
            keeps_last_good: status.keeps_last_good,
        }
    }

    pub fn name(&self) -> &str {
        self.stack.as_deref().unwrap_or_default()
    }

    pub fn count(&self, has: impl Fn(Health) -> bool) -> usize {
        self.counts.iter().filter(|(health, _)| has(*health)).map(|(_, count)| count).sum()
    }
}

impl Excerpt {
    pub fn of(status: &WatchStatus) -> Self {
        let mut ranked = Vec::from_iter(&status.resources);
        ranked.sort_by_key(|(_, it)| it.health);

        let mut machines = Vec::from_iter(status.machines.clone());
        machines.sort_by_key(|(_, problem)| problem.is_none());

        let mut cases = Vec::from_iter(&status.cases);
        cases.sort_by_key(|case| (!case.held, Reverse(case.id)));

        let mut drifts = Vec::from_iter(ranked.iter().filter(|(_, it)| it.drift.is_some()));
        drifts.sort_by_key(|(_, it)| it.drift.as_ref().map(|it| (it.is_mended, Reverse(it.time))));
        Self {
            summary: StackSummary::of(status),
            problems: Listed::of(&status.problems, Notice::clone),
            machines: Listed::of(machines, |it| it),
            troubles: troubles(status, &ranked),
            drifts: Listed::of(drifts, |&(key, it)| (key.clone(), it.clone())),
            cases: Listed::of(cases, Case::clone),
            how_to_release: status.how_to_release.clone(),
            nodes: nodes(&status.resources, &ranked),
            runs: status.runs.iter().take(MOST_RUNS).cloned().collect(),
        }
    }
}

/// A resource's error, as the log has it.
pub fn error_notice(status: &WatchStatus, standing: &ResourceStatus) -> Option<Notice> {
    let notice = Notice::of_error(Topic::LoadFailed, standing.error.as_ref()?);
    Some(status.reword.into_iter().fold(notice, |notice, reword| reword(notice)))
}

/// What has only drifted has a list of its own.
fn troubles(status: &WatchStatus, ranked: &[(&Key, &ResourceStatus)]) -> Listed<Trouble> {
    let (mut groups, mut places) =
        (Vec::<(&Key, &ResourceStatus, Vec<&Key>)>::new(), HashMap::new());
    for &(key, it) in
        ranked.iter().filter(|(_, it)| it.health.is_unwell() && it.health != Health::Drifted)
    {
        let cause = it.error.as_ref().and_then(|error| error.cause()).ok_or(&it.detail);
        let place = *places.entry((it.health, cause)).or_insert(groups.len());
        match groups.get_mut(place) {
            Some((.., others)) => others.push(key),
            None => groups.push((key, it, Vec::new())),
        }
    }
    Listed::of(groups, |(key, it, others)| Trouble {
        key: key.clone(),
        standing: it.clone(),
        error: error_notice(status, it),
        others: Listed::of(others, Key::clone),
    })
}

/// What is unwell; then what that needs; then the rest, each with what it needs.
fn nodes(
    all: &BTreeMap<Key, ResourceStatus>,
    ranked: &[(&Key, &ResourceStatus)],
) -> Vec<ShownResource> {
    let unwell = ranked.iter().take_while(|(_, it)| it.health.is_unwell()).map(|(key, _)| *key);
    let with_needs = ranked.iter().flat_map(|&(key, it)| [key].into_iter().chain(&it.needs));
    let mut chosen = BTreeMap::new();
    for key in unwell.chain(with_needs) {
        chosen.extend(all.get_key_value(key));
        if chosen.len() == MOST_DRAWN {
            break;
        }
    }
    let keys = Vec::from_iter(chosen.keys().copied());
    let node = |(key, it): (&Key, &ResourceStatus)| ShownResource {
        key: key.clone(),
        health: it.health,
        needs: (it.needs.iter().filter_map(|need| keys.binary_search(&need).ok()))
            .chain((0..keys.len()).filter(|&at| it.after_kinds.contains(&keys[at].family().into())))
            .collect(),
    };
    chosen.into_iter().map(node).collect()
}

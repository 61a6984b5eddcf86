//! The part of a status that the page shows. It is copied, so that the lock is soon free again.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use delonix_engine::cases::Case;
use delonix_engine::watch::{Health, Notice, Standing, Status};
use delonix_engine::{PastRun, ShownDiff};
use delonix_plan::Key;

const MOST_DRAWN: usize = 48;
/// In each of the page's lists.
const MOST_LISTED: usize = 20;
const MOST_RUNS: usize = 10;

pub struct Excerpt {
    pub stack: Option<String>,
    /// The worst first, and none that is zero.
    pub counts: Vec<(Health, usize)>,
    pub problems: Listed<Notice>,
    pub nodes: Vec<Node>,
    /// Those that are unwell, and shown neither with a case nor with their drift.
    pub unwell: Listed<(Key, Health, String)>,
    pub drifts: Listed<Drift>,
    pub cases: Listed<Case>,
    pub how_to_release: Option<String>,
    pub runs: Vec<PastRun>,
}

/// The first items, of so many in all.
pub struct Listed<T> {
    pub items: Vec<T>,
    pub all: usize,
}

pub struct Node {
    pub key: Key,
    pub health: Health,
    /// Places among the nodes.
    pub needs: Vec<usize>,
}

pub struct Drift {
    pub key: Key,
    pub health: Health,
    pub detail: String,
    pub time: Option<String>,
    pub diffs: Vec<ShownDiff>,
}

impl<T> Listed<T> {
    fn of<S>(all: impl IntoIterator<Item = S>, copy: impl Fn(S) -> T) -> Self {
        let mut all = all.into_iter().fuse();
        let items = Vec::from_iter(all.by_ref().take(MOST_LISTED).map(copy));
        Self { all: items.len() + all.count(), items }
    }
}

impl Excerpt {
    pub fn of(status: &Status) -> Self {
        let mut ranked = Vec::from_iter(&status.resources);
        ranked.sort_by_key(|(_, it)| it.health);

        let mut cases = Vec::from_iter(&status.cases);
        cases.sort_by_key(|case| (!case.held, Reverse(case.id)));
        let cases = Listed::of(cases, Case::clone);

        let mut drifts = ranked.clone();
        drifts.retain(|(_, it)| it.health == Health::Drifted || it.last_drift.is_some());
        drifts.sort_by_key(|&(_, it)| (it.health, Reverse(it.last_drift.as_ref().map(|it| &it.0))));

        let is_explained = |key: &Key, health| match health {
            Health::Held => cases.items.iter().any(|case| case.resource == *key),
            _ => health == Health::Drifted || !health.is_unwell(),
        };
        let unwell = ranked.iter().filter(|(key, it)| !is_explained(key, it.health));
        let counts = Health::ALL.into_iter().map(|health| (health, status.count(health)));
        Self {
            stack: status.stack.clone(),
            counts: counts.filter(|(_, count)| *count > 0).collect(),
            problems: Listed::of(&status.problems, Notice::clone),
            nodes: nodes(&status.resources, &ranked),
            unwell: Listed::of(unwell, |&(key, it)| (key.clone(), it.health, it.detail.clone())),
            drifts: Listed::of(drifts, drift),
            runs: status.runs.iter().take(MOST_RUNS).cloned().collect(),
            cases,
            how_to_release: status.how_to_release.clone(),
        }
    }

    pub fn count(&self, has: impl Fn(Health) -> bool) -> usize {
        self.counts.iter().filter(|(health, _)| has(*health)).map(|(_, count)| count).sum()
    }
}

fn drift((key, it): (&Key, &Standing)) -> Drift {
    let past = it.last_drift.as_ref();
    let diffs = past.filter(|_| it.health != Health::Drifted).map_or(&it.diffs, |past| &past.1);
    Drift {
        key: key.clone(),
        health: it.health,
        detail: it.detail.clone(),
        time: past.map(|past| past.0.clone()),
        diffs: diffs.clone(),
    }
}

/// What is unwell; then what that needs; then the rest, each with what it needs.
fn nodes(all: &BTreeMap<Key, Standing>, ranked: &[(&Key, &Standing)]) -> Vec<Node> {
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
    let node = |(key, it): (&Key, &Standing)| Node {
        key: key.clone(),
        health: it.health,
        needs: it.needs.iter().filter_map(|need| keys.binary_search(&need).ok()).collect(),
    };
    chosen.into_iter().map(node).collect()
}

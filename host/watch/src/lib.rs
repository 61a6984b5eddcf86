//! Reconciling without end.
//!
//! A pass is the pipeline of `apply`, over the resources that are due. A look needs no lock; what
//! it finds to differ goes to a mend, which plans again under the lock. Passes run side by side,
//! so that a dead server delays only what is linked to it.

mod agenda;
mod continuity;
mod digest;
mod files;
mod finding;
mod lease;
mod pass;
mod pass_results;
mod poll_state;
mod reload;
mod revision;
mod situations;
mod status;
mod submitted_stack;
mod webhook;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use delonix_engine::cases::{Notice, Topic};
use delonix_local::{PathChange, PathWatch};
use delonix_model::{Code, Diagnostic, Errors, Key, locked};
use futures::FutureExt;
use futures::future::OptionFuture;
use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;
use tokio::time::{Instant, MissedTickBehavior, interval, sleep_until};

use self::agenda::Agenda;
pub use self::files::Feed;
use self::pass::{Common, Findings, Pass};
pub use self::revision::Revision;
use self::revision::Toward;
pub use self::status::{Drift, Health, ResourceStatus, WatchStatus};
pub use self::submitted_stack::{Child, Problems, SubmittedStack};
use self::webhook::Webhook;

const RESYNC: Duration = Duration::from_secs(60);
/// How often the state is read for what other runs did, such as `release`.
const POLL: Duration = Duration::from_secs(1);
/// The same with no open case, when only the list of runs can change.
const CALM_POLL: Duration = Duration::from_secs(15);

#[derive(Clone, Copy)]
pub struct Settings {
    /// For a Kind that has no interval of its own. By default it depends on what the Kind reads.
    pub resync: Option<Duration>,
    /// How long an orphan stays before it is pruned.
    pub grace: Duration,
    pub parallel: usize,
    /// Whether to ask if a resource that is as declared is also ready.
    pub asks_presence: bool,
}

impl Settings {
    fn resync(&self) -> Duration {
        self.resync.unwrap_or(RESYNC)
    }
}

pub enum Update {
    Revision(Arc<Revision>),
    /// The documents do not load. The last revision stays, and nothing is pruned.
    Broken(Errors),
}

type Ended = (Pass, Duration, Result<Option<Findings>, Errors>);

pub struct Watcher {
    settings: Settings,
    common: Arc<Common>,
    status: Arc<Mutex<WatchStatus>>,
    changes: watch::Sender<()>,
    tell: Box<dyn Fn(&Notice) + Send + Sync>,
    webhook: Webhook,

    revision: Option<Arc<Revision>>,
    /// Why the newest documents do not load, and why the last pass could not run.
    broken: Errors,
    stuck: Errors,
    /// That the state was lost, until all is well again.
    lost: Option<Diagnostic>,
    agenda: Agenda,
    /// The Kinds whose files have changed, until no pass is under way that may have missed it.
    touched: BTreeMap<String, PathChange>,
    /// [`finding::Finding::values`], as last found of each resource that has users.
    values: HashMap<Key, u64>,
    /// When each orphan's grace ends.
    graces: HashMap<Key, Instant>,
    /// The number of runs that the status has taken in.
    serial: Option<u64>,

    running: JoinSet<Ended>,
    looking: HashSet<Key>,
    mending: HashSet<Key>,
}

impl Watcher {
    /// Once `stop` is true, the changes that have begun are finished, and `run` returns.
    pub fn new(
        settings: Settings,
        stop: watch::Receiver<bool>,
        tell: impl Fn(&Notice) + Send + Sync + 'static,
    ) -> Self {
        let (leases, situations, continuity) = Default::default();
        Self {
            common: Arc::new(Common { leases, situations, continuity, settings, stop }),
            settings,
            status: Arc::default(),
            changes: watch::Sender::default(),
            tell: Box::new(tell),
            webhook: Webhook::start(),
            revision: None,
            broken: Errors::new(),
            stuck: Errors::new(),
            lost: None,
            agenda: Agenda::default(),
            touched: BTreeMap::new(),
            values: HashMap::new(),
            graces: HashMap::new(),
            serial: None,
            running: JoinSet::new(),
            looking: HashSet::new(),
            mending: HashSet::new(),
        }
    }

    pub fn status(&self) -> Arc<Mutex<WatchStatus>> {
        self.status.clone()
    }

    /// Told whenever the status may have changed.
    pub fn changes(&self) -> watch::Receiver<()> {
        self.changes.subscribe()
    }

    pub async fn run(mut self, mut updates: mpsc::Receiver<Update>) {
        let (mut stop, mut polls) = (self.common.stop.clone(), interval(POLL));
        polls.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let mut polled = Instant::now();
        while !*stop.borrow() {
            self.start_due();
            let busy = self.busy();
            let next = self.agenda.next(|key| busy.contains(key));
            let paths = self.revision.as_ref().and_then(|it| it.path_watch());
            tokio::select! {
                _ = stop.changed() => break,
                Some(kinds) = OptionFuture::from(paths.as_deref().map(PathWatch::changed)) => self.take_path_changes(kinds),
                Some(update) = updates.recv() => self.take_update(update),
                Some(Ok(ended)) = self.running.join_next() => self.take_ended(ended),
                () = sleep_until(next.unwrap_or_else(Instant::now)), if next.is_some() => {}
                _ = polls.tick() => {
                    if self.expects_news() || polled.elapsed() >= CALM_POLL {
                        polled = Instant::now();
                        self.poll_state().await;
                    }
                }
            }
            self.changes.send_replace(());
        }
        while let Some(joined) = self.running.join_next().await {
            joined.into_iter().for_each(|ended| self.take_ended(ended));
        }
        self.announce(Notice::new(Topic::Stopped, "stopped"));
        self.webhook.finish().await;
    }

    fn take_path_changes(&mut self, kinds: BTreeMap<String, PathChange>) {
        for (kind, change) in kinds {
            self.touched.entry(kind).and_modify(|it| *it = change.max(*it)).or_insert(change);
        }
    }

    fn expects_news(&self) -> bool {
        self.serial.is_none() || !locked(&self.status).cases.is_empty()
    }

    /// What a pass is changing, and each new document that may be a new name for one of those.
    fn busy(&self) -> HashSet<Key> {
        let is_leaving =
            |key: &&Key| self.revision.as_ref().and_then(|it| it.digest(key)).is_none();
        let kinds =
            HashSet::<_>::from_iter(self.mending.iter().filter(is_leaving).map(|it| &it.kind));
        let mut busy = self.mending.clone();
        if !kinds.is_empty() {
            let pending = self.whose(|health| health == Health::Pending).into_iter();
            busy.extend(pending.filter(|key| kinds.contains(&key.kind)));
        }
        busy
    }

    fn start_due(&mut self) {
        let busy = self.busy();
        let is_under_way =
            |kind: &String| self.looking.iter().chain(&busy).any(|it| it.kind == *kind);
        self.touched
            .extract_if(.., |kind, _| !is_under_way(kind))
            .for_each(|(kind, change)| self.agenda.hasten(&kind, change));
        let mut due = self.agenda.take_due(|key| busy.contains(key));
        let Some(revision) = self.revision.clone() else { return };
        due.kinds.retain(|kind| {
            let is_watched = self.is_watched(&revision, kind);
            self.agenda.begin_resync(kind, is_watched)
        });
        let (mut looks, mut mends) = (BTreeMap::<_, HashSet<Key>>::new(), due.mends);
        for key in due.retries {
            match self.graces.contains_key(&key) {
                true => mends.push(key),
                false => _ = looks.entry(key.kind.clone()).or_default().insert(key),
            }
        }
        if !due.kinds.is_empty() {
            let status = locked(&self.status);
            let resynced = status.resources.iter().filter(|(key, it)| {
                due.kinds.contains(&key.kind)
                    && it.health != Health::Held
                    && !self.agenda.is_backing_off(key)
            });
            for (key, _) in
                resynced.filter(|(key, _)| self.is_declared(key) && !self.looking.contains(key))
            {
                looks.entry(key.kind.clone()).or_default().insert(key.clone());
            }
        }
        self.start_mends(&revision, mends, &busy);
        for mut keys in looks.into_values() {
            keys.retain(|key| !self.mending.contains(key) && !busy.contains(key));
            self.start(&revision, false, keys);
        }
    }

    /// Each mend also takes in what its resources need and what needs them, if that is well.
    fn start_mends(&mut self, revision: &Arc<Revision>, mut keys: Vec<Key>, busy: &HashSet<Key>) {
        let may_prune = revision.may_prune && self.broken.is_empty();
        keys.retain(|key| self.is_declared(key) || may_prune && self.graces.contains_key(key));
        // A failure from when it was declared must not cut an orphan's grace short.
        let now = Instant::now();
        keys.retain(|key| {
            let end = self.graces.get(key).filter(|end| **end > now);
            end.inspect(|end| self.agenda.add_mend(key, **end)).is_none()
        });
        if keys.is_empty() {
            return;
        }
        let mut blockers = self.whose(|health| matches!(health, Health::Held | Health::Failing));
        keys.iter().for_each(|key| _ = blockers.remove(key));
        let blocked = revision.reach(blockers, &[Toward::Users]);
        let mut lanes = BTreeMap::<_, Vec<Key>>::new();
        for key in keys {
            match revision.members.get(&key) {
                Some(member) if member.digest.is_some() && blocked.contains_key(&key) => {
                    self.mark_waiting(&key, blocked.get(&key))
                }
                Some(member) => lanes.entry(member.lane.clone()).or_default().push(key),
                None => {}
            }
        }
        for keys in lanes.into_values() {
            let linked =
                [Toward::Needs, Toward::Users].map(|it| revision.reach(keys.clone(), &[it]));
            let mut due = HashSet::from_iter(linked.into_iter().flat_map(HashMap::into_keys));
            due.retain(|key| {
                self.is_declared(key)
                    && !blocked.contains_key(key)
                    && ![&self.mending, busy].iter().any(|it| it.contains(key))
            });
            due.extend(keys);
            self.start(revision, true, due);
        }
    }

    fn start(&mut self, revision: &Arc<Revision>, mends: bool, due: HashSet<Key>) {
        if due.is_empty() {
            return;
        }
        let mut stalled = self.whose(|health| health.blocks());
        stalled.extend(self.busy());
        let ailing = self.whose(|health| health <= Health::Drifted);
        if mends { &mut self.mending } else { &mut self.looking }.extend(due.iter().cloned());
        let pass = Pass {
            common: self.common.clone(),
            revision: revision.clone(),
            mends,
            due,
            stalled,
            ailing,
        };
        self.running.spawn(async move {
            let began = Instant::now();
            let outcome = catch_panic(pass.run()).await;
            (pass, began.elapsed(), outcome)
        });
    }

    /// Whether all is well with a Kind, its drift would be told, and nobody has set its interval.
    fn is_watched(&self, revision: &Revision, kind: &str) -> bool {
        let own = revision.policies.get(kind).and_then(|it| it.resync_interval);
        let is_calm = |(key, it): (&Key, &ResourceStatus)| {
            key.kind != kind || key.machine().is_none() && it.health == Health::Synced
        };
        (own.is_none() && self.settings.resync.is_none())
            && revision.path_watch().is_some_and(|it| it.covers(kind))
            && locked(&self.status).resources.iter().all(is_calm)
    }

    /// Whether it has a document that can be applied.
    fn is_declared(&self, key: &Key) -> bool {
        let member = self.revision.as_ref().and_then(|it| it.members.get(key));
        member.is_some_and(|it| it.digest.is_some() && it.error.is_none())
    }

    fn whose(&self, has: impl Fn(Health) -> bool) -> HashSet<Key> {
        let status = locked(&self.status);
        status.resources.iter().filter(|it| has(it.1.health)).map(|it| it.0.clone()).collect()
    }

    fn announce(&self, notice: Notice) {
        let notice = Notice { stack: self.revision.as_ref().map(|it| it.stack().into()), ..notice };
        *locked(&self.status).events.entry(notice.event).or_default() += 1;
        (self.tell)(&notice);
        self.revision.iter().for_each(|revision| self.webhook.post(revision, &notice));
    }
}

/// Makes a failure of a panic, so that the pass still ends and its resources are tried again.
async fn catch_panic<T>(pass: impl Future<Output = Result<T, Errors>>) -> Result<T, Errors> {
    let bug =
        |_| Err(Diagnostic::new(Code::ChangeFailed, "a pass ended by a bug in the host").into());
    AssertUnwindSafe(pass).catch_unwind().await.unwrap_or_else(bug)
}

#[cfg(test)]
mod tests {
    #[tokio::test]
    async fn a_pass_that_panics_ends_as_a_failure() {
        let ended = super::catch_panic::<()>(async { panic!("a bug") }).await;
        assert!(ended.unwrap_err()[0].message.contains("a pass ended"));
    }
}

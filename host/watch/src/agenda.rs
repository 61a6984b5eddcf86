//! When each thing is due.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use delonix_local::PathChange;
use delonix_model::Key;
use tokio::time::Instant;

const FIRST_BACKOFF: Duration = Duration::from_secs(1);
/// The pauses grow to half of the Kind's interval, within these bounds.
const LONGEST_BACKOFF: (Duration, Duration) = (Duration::from_secs(30), Duration::from_secs(300));
const SHORTEST_RESYNC: Duration = Duration::from_millis(10);
/// For a Kind whose drift is told by events.
const WATCHED_RESYNC: Duration = Duration::from_secs(600);
/// From an event to its look.
const FIRST_DELAY: Duration = Duration::from_millis(25);
/// An event this soon after a look doubles that delay, so that a busy file costs little.
const SOON: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Agenda {
    /// By Kind.
    resyncs: BTreeMap<String, Resync>,
    /// Each failing resource's last pause, and its end unless it is being tried now.
    backoffs: HashMap<Key, (Duration, Option<Instant>)>,
    /// Resources that are known to need a change.
    mends: HashMap<Key, Instant>,
}

#[derive(Clone, Copy)]
struct Resync {
    interval: Duration,
    last: Instant,
    next: Instant,
    /// The delay after the last event, and whether its look is still to come.
    delay: Duration,
    is_hastened: bool,
    /// Until then, a repeated change doubles the delay. A later one resets it.
    doubles_until: Instant,
}

#[derive(Debug, Default, PartialEq)]
pub struct Due {
    pub kinds: Vec<String>,
    pub retries: Vec<Key>,
    pub mends: Vec<Key>,
}

impl Agenda {
    /// A Kind whose interval is the same keeps its turn.
    pub fn set_resyncs(&mut self, intervals: impl Iterator<Item = (String, Duration)>) {
        let old = std::mem::take(&mut self.resyncs);
        for (kind, interval) in intervals {
            let interval = interval.max(SHORTEST_RESYNC);
            let kept = old.get(&kind).filter(|it| it.interval == interval).copied();
            let (last, next) = (Instant::now(), next_turn(interval));
            let new = Resync {
                interval,
                last,
                next,
                delay: FIRST_DELAY,
                is_hastened: false,
                doubles_until: last,
            };
            self.resyncs.insert(kind, kept.unwrap_or(new));
        }
    }

    /// Brings a Kind's turn forward, since one of its files has changed.
    pub fn hasten(&mut self, kind: &str, change: PathChange) {
        let Some(resync) = self.resyncs.get_mut(kind) else { return };
        let doubles = Instant::now() < resync.doubles_until;
        if change == PathChange::Repeated && !resync.is_hastened {
            resync.delay =
                if doubles { resync.interval.min(resync.delay * 2) } else { FIRST_DELAY };
        }
        let delay = if change == PathChange::Repeated { resync.delay } else { FIRST_DELAY };
        resync.next = resync.next.min(Instant::now() + delay);
        resync.is_hastened = true;
    }

    /// What changed during a pass is told only at its end.
    pub fn end_pass(&mut self, kind: &str) {
        let Some(resync) = self.resyncs.get_mut(kind) else { return };
        resync.doubles_until = Instant::now() + SOON;
    }

    /// Whether a Kind takes the turn that has come. One that `is_watched` passes up most.
    pub fn begin_resync(&mut self, kind: &str, is_watched: bool) -> bool {
        let Some(resync) = self.resyncs.get_mut(kind) else { return false };
        let can_wait = resync.last.elapsed() + resync.interval <= WATCHED_RESYNC;
        if is_watched && can_wait && !resync.is_hastened {
            return false;
        }
        (resync.last, resync.is_hastened) = (Instant::now(), false);
        true
    }

    /// Gives the pause. Those that fail at one `now` are tried again together.
    pub fn back_off(&mut self, key: &Key, now: Instant) -> Duration {
        let interval = self.resyncs.get(&key.kind).map(|it| it.interval).unwrap_or_default();
        let longest = (interval / 2).clamp(LONGEST_BACKOFF.0, LONGEST_BACKOFF.1);
        let pause = self.backoffs.get(key).map_or(FIRST_BACKOFF, |it| longest.min(it.0 * 2));
        self.backoffs.insert(key.clone(), (pause, Some(now + pause)));
        pause
    }

    /// With no failure, so that a first one still has the shortest pause.
    pub fn look_again(&mut self, key: &Key, at: Instant) {
        self.backoffs.insert(key.clone(), (FIRST_BACKOFF / 2, Some(at)));
    }

    pub fn is_backing_off(&self, key: &Key) -> bool {
        self.backoffs.get(key).is_some_and(|it| it.1.is_some())
    }

    pub fn end_backoff(&mut self, key: &Key) {
        self.backoffs.remove(key);
    }

    pub fn add_mend(&mut self, key: &Key, at: Instant) {
        self.mends.insert(key.clone(), at);
    }

    pub fn keep_only(&mut self, exists: impl Fn(&Key) -> bool) {
        self.backoffs.retain(|key, _| exists(key));
        self.mends.retain(|key, _| exists(key));
    }

    /// When something is next due, leaving aside the resources that are busy.
    pub fn next(&self, is_busy: impl Fn(&Key) -> bool) -> Option<Instant> {
        let retries = self.backoffs.iter().filter_map(|(key, it)| Some((key, it.1.as_ref()?)));
        let own = retries.chain(&self.mends).filter(|(key, _)| !is_busy(key)).map(|it| *it.1);
        own.chain(self.resyncs.values().map(|it| it.next)).min()
    }

    pub fn take_due(&mut self, is_busy: impl Fn(&Key) -> bool) -> Due {
        let (now, mut due) = (Instant::now(), Due::default());
        for (kind, resync) in self.resyncs.iter_mut().filter(|it| it.1.next <= now) {
            resync.next = next_turn(resync.interval);
            due.kinds.push(kind.clone());
        }
        for (key, (_, end)) in self.backoffs.iter_mut().filter(|it| !is_busy(it.0)) {
            due.retries.extend(end.take_if(|end| *end <= now).map(|_| key.clone()));
        }
        due.mends
            .extend(self.mends.extract_if(|key, at| *at <= now && !is_busy(key)).map(|it| it.0));
        due
    }
}

/// Up to a tenth early, so that Kinds and machines drift apart, and never late.
fn next_turn(interval: Duration) -> Instant {
    let chance = f64::from(getrandom::u32().unwrap_or(0)) / f64::from(u32::MAX);
    Instant::now() + interval.mul_f64(1.0 - chance / 10.0)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    /// Sleeps until something is due, and gives how long that took.
    async fn wait(agenda: &mut Agenda) -> (Duration, Due) {
        let began = Instant::now();
        tokio::time::sleep_until(agenda.next(|_| false).unwrap()).await;
        (began.elapsed(), agenda.take_due(|_| false))
    }

    #[tokio::test(start_paused = true)]
    async fn a_failing_resource_backs_off_alone_from_a_second_to_half_its_interval() {
        let (mut agenda, key) = (Agenda::default(), Key::new("File", None, "a"));
        for seconds in [1, 2, 4, 8, 16, 30, 30] {
            agenda.back_off(&key, Instant::now());
            assert!(agenda.is_backing_off(&key));
            let due = Due { retries: vec![key.clone()], ..Due::default() };
            assert_eq!(wait(&mut agenda).await, (Duration::from_secs(seconds), due));
        }
        agenda.set_resyncs([("File".into(), Duration::from_secs(3600))].into_iter());
        let pauses = [(); 5].map(|()| agenda.back_off(&key, Instant::now()).as_secs());
        assert_eq!(pauses, [60, 120, 240, 300, 300]);
        assert_eq!(agenda.back_off(&Key::new("File", None, "b"), Instant::now()), FIRST_BACKOFF);
        agenda.end_backoff(&key);
        assert_eq!(agenda.back_off(&key, Instant::now()), FIRST_BACKOFF);
    }

    #[tokio::test(start_paused = true)]
    async fn each_kind_has_its_own_interval_with_jitter_and_is_never_late() {
        let (mut agenda, minute) = (Agenda::default(), Duration::from_secs(60));
        let intervals = || [("Fast".into(), minute), ("Slow".into(), 100 * minute)].into_iter();
        let mut pauses = BTreeSet::new();
        for _ in 0..50 {
            agenda.set_resyncs(intervals());
            let (pause, due) = wait(&mut agenda).await;
            assert_eq!(due.kinds, ["Fast"]);
            assert!((minute.mul_f64(0.9)..=minute).contains(&pause), "{pause:?}");
            pauses.insert(pause);
        }
        assert!(pauses.len() > 10);
        let slow = agenda.resyncs["Slow"].next - Instant::now();
        assert!(slow < 60 * minute, "a reload put off the slow Kind's turn");
    }

    #[tokio::test(start_paused = true)]
    async fn a_watched_kind_is_looked_at_seldom_and_at_an_event_but_no_more_often_for_a_busy_file()
    {
        let (mut agenda, minute) = (Agenda::default(), Duration::from_secs(60));
        agenda.set_resyncs([("File".into(), minute)].into_iter());
        let next_look = async |agenda: &mut Agenda| {
            let began = Instant::now();
            while !wait(agenda).await.1.kinds.iter().any(|it| agenda.begin_resync(it, true)) {}
            agenda.end_pass("File");
            began.elapsed()
        };
        assert!((9 * minute..=10 * minute).contains(&next_look(&mut agenda).await));
        let mut pauses = Vec::new();
        for _ in 0..14 {
            agenda.hasten("File", PathChange::Repeated);
            pauses.push(next_look(&mut agenda).await);
        }
        assert!(pauses[0] < SOON && (minute / 2..=minute).contains(&pauses[13]), "{pauses:?}");
        for change in [PathChange::Repeated, PathChange::Fresh] {
            agenda.hasten("File", change);
        }
        assert_eq!(
            next_look(&mut agenda).await,
            FIRST_DELAY,
            "another file waits for the busy one"
        );
        tokio::time::advance(SOON).await;
        agenda.hasten("File", PathChange::Repeated);
        assert_eq!(next_look(&mut agenda).await, FIRST_DELAY);
    }

    #[tokio::test(start_paused = true)]
    async fn a_mend_waits_for_its_time_and_for_its_resource_to_be_free() {
        let (mut agenda, key) = (Agenda::default(), Key::new("File", None, "a"));
        agenda.add_mend(&key, Instant::now() + Duration::from_secs(60));
        tokio::time::advance(Duration::from_secs(59)).await;
        assert_eq!(agenda.take_due(|_| false), Due::default());
        tokio::time::advance(Duration::from_secs(1)).await;
        assert_eq!((agenda.next(|_| true), agenda.take_due(|_| true)), (None, Due::default()));
        assert_eq!(agenda.take_due(|_| false).mends, [key]);
    }
}

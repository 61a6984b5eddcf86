//! Taking in the end of a pass.

use std::collections::{BTreeSet, HashSet};
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, SystemTime};

use delonix_engine::Outcome;
use delonix_engine::cases::{Case, Notice, Topic};
use delonix_model::{Diagnostic, Errors, Key, Status, locked};
use delonix_plan::Action;
use tokio::time::Instant;

use crate::finding::Finding;
use crate::pass::Pass;
use crate::revision::Toward;
use crate::{Ended, Health, ResourceStatus, Revision, Watcher};

/// Before a pass that could not run is tried again.
const PAUSE: Duration = Duration::from_secs(1);
/// Between looks at what is not ready yet.
const STARTING: Duration = Duration::from_secs(3);
/// Of one load's errors, and of its warnings.
const MOST_TOLD: usize = 100;

impl Watcher {
    pub(crate) fn take_ended(&mut self, (pass, took, outcome): Ended) {
        self.serial.take_if(|_| pass.mends);
        let busy = if pass.mends { &mut self.mending } else { &mut self.looking };
        pass.due.iter().for_each(|key| _ = busy.remove(key));
        BTreeSet::from_iter(pass.due.iter().map(|key| &key.kind))
            .into_iter()
            .for_each(|kind| self.agenda.end_pass(kind));
        let now = Instant::now();
        let findings = match outcome {
            Ok(Some(findings)) => findings,
            Ok(None) => return pass.due.iter().for_each(|key| self.try_again(key, now + PAUSE)),
            Err(errors) => {
                pass.due.iter().for_each(|key| _ = self.agenda.back_off(key, now));
                return self.set_stuck(errors);
            }
        };
        self.set_stuck(Errors::new());
        {
            let mut status = locked(&self.status);
            status.machines = pass.revision.machines();
            status.passes += 1;
            status.pass_seconds += took.as_secs_f64();
            status.last_pass = Some(delonix_model::now());
        }
        findings.loss.into_iter().for_each(|error| self.take_loss(error));
        let mut settled = Vec::new();
        for finding in &findings.all {
            if self.take_finding(&pass, finding, now) {
                settled.push(&finding.row.key);
            }
        }
        // A user may have come while the pass ran.
        let revision = self.revision.clone().unwrap_or_else(|| pass.revision.clone());
        for user in revision.users_of(&settled).filter(|user| !pass.due.contains(user)) {
            self.try_again(user, now);
        }
        // Another run has removed these.
        let found = HashSet::<_>::from_iter(findings.all.iter().map(|it| &it.row.key));
        pass.due.iter().filter(|key| !found.contains(key)).for_each(|key| self.drop_resource(key));
        for notice in findings.notices {
            if let Some(case) = &notice.case {
                let cases = &mut locked(&self.status).cases;
                cases.retain(|it| it.id != case.id);
                cases.extend(case.ending.is_none().then(|| Case::clone(case)));
            }
            if let Some(case) = notice.case.as_ref().filter(|_| notice.event == Topic::Held) {
                self.agenda.end_backoff(&case.resource);
                self.mark(&case.resource, Health::Held, &case.failure);
            }
            self.announce(notice);
        }
        self.name_blockers(&revision);
        if self.lost.is_some()
            && self.whose(|it| it != Health::Synced && it != Health::Orphan).is_empty()
        {
            self.lost = None;
            self.show_problems();
        }
    }

    /// What was known of each resource rested on the state.
    pub(crate) fn take_loss(&mut self, error: Diagnostic) {
        self.announce(Notice::of_error(Topic::Warning, &error));
        for key in self.whose(|health| health == Health::Synced) {
            self.mark(&key, Health::Pending, "the state was lost");
        }
        self.lost = Some(error);
        self.show_problems();
    }

    fn name_blockers(&self, revision: &Revision) {
        let waiting = self.whose(|health| health == Health::Waiting);
        if !waiting.is_empty() {
            let blockers = self.whose(|health| matches!(health, Health::Held | Health::Failing));
            let blocked = revision.reach(BTreeSet::from_iter(blockers), &[Toward::Users]);
            waiting.iter().for_each(|key| self.mark_waiting(key, blocked.get(key)));
        }
    }

    /// Gives whether what depends on it is due another look.
    fn take_finding(&mut self, pass: &Pass, finding: &Finding, now: Instant) -> bool {
        let (row, key, detail) = (&finding.row, &finding.row.key, finding.detail());
        let was = locked(&self.status).resources.get(key).map(|it| it.health).unwrap_or_default();
        // A newer document has its own turn coming.
        let is_outdated =
            self.revision.as_ref().is_some_and(|it| it.digest(key) != pass.revision.digest(key));
        if let Some(revision) = self.revision.as_ref().filter(|_| is_outdated && pass.mends) {
            revision.is_outrun.fetch_or(!revision.members.contains_key(key), SeqCst);
        }
        if !is_outdated {
            self.amend(key, |it| it.take_look(finding));
        }
        if is_outdated || row.action.is_change() && !pass.mends {
            self.try_again(key, now);
            return false;
        }
        if finding.is_drift
            && was != Health::Drifted
            && (was != Health::Failing || finding.error.is_none())
            && row.outcome != Some(Outcome::Skipped)
        {
            let why = row.reason().filter(|_| finding.error.is_some()).unwrap_or(detail.clone());
            self.announce(Notice::about(Topic::Drifted, key, format!("has drifted: {why}")));
        }
        if let Some(error) = &finding.error {
            let pause = self.agenda.back_off(key, now);
            self.announce(Notice {
                action: Some(row.action),
                ..Notice::of_error(Topic::Failed, error)
            });
            self.mark(key, Health::Failing, &detail);
            self.amend(key, |it| {
                (it.error, it.next_try) = (Some(error.clone()), Some(SystemTime::now() + pause));
                it.failures = it.failures.saturating_add(1);
            });
            return false;
        }
        if row.outcome == Some(Outcome::Skipped) || row.action == Action::Unknown {
            self.agenda.back_off(key, now);
            self.mark_waiting(key, None);
            return false;
        }
        self.agenda.end_backoff(key);
        match row.action {
            Action::Held => {
                self.mark(key, Health::Held, &detail);
                return false;
            }
            Action::Unconverged => self.mark(key, Health::Drifted, &detail),
            Action::Orphan => self.mark(key, Health::Orphan, &detail),
            _ => self.take_presence(finding, now),
        }
        let has_changed = row.outcome == Some(Outcome::Done) && row.action.is_change();
        if has_changed {
            let verb = if row.forgets { "forget".into() } else { format!("{:?}", row.action) };
            let notice = Notice::about(Topic::Changed, key, verb.to_lowercase() + ": done");
            self.announce(Notice { action: Some(row.action), ..notice });
        }
        if finding.is_well() && (finding.is_drift || was <= Health::Drifted) {
            self.announce(Notice::about(Topic::Recovered, key, "is as declared again"));
        }
        finding.freed.iter().for_each(|freed| self.drop_resource(freed));
        // A lookup, for one, has new values with no change of ours.
        let has_users = pass.revision.users_of(&[key]).next().is_some();
        let earlier = has_users.then(|| self.values.insert(key.clone(), finding.values)).flatten();
        let has_new_values = earlier.is_some_and(|it| it != finding.values);
        has_changed || has_new_values || was.blocks() || was == Health::Drifted && finding.is_well()
    }

    fn take_presence(&mut self, finding: &Finding, now: Instant) {
        let (is_starting, detail) = match &finding.presence {
            None | Some(Ok(Status::Declarative)) => (false, ""),
            Some(Ok(Status::Ready(detail))) => (false, &**detail),
            Some(Ok(Status::Pending(detail))) => (true, &**detail),
            Some(Ok(Status::Absent)) => (true, "it is not there yet"),
            Some(Err(error)) => (true, &*error.message),
        };
        self.mark(&finding.row.key, Health::Synced, detail);
        self.amend(&finding.row.key, |it| it.is_starting = is_starting);
        if is_starting {
            self.agenda.look_again(&finding.row.key, now + STARTING.min(self.settings.resync()));
        }
    }

    fn drop_resource(&mut self, key: &Key) {
        locked(&self.status).resources.remove(key);
        self.graces.remove(key);
        self.values.remove(key);
        self.agenda.end_backoff(key);
    }

    /// An orphan's grace is never cut short.
    pub(crate) fn try_again(&mut self, key: &Key, at: Instant) {
        self.agenda.add_mend(key, self.graces.get(key).map_or(at, |&end| end.max(at)));
    }

    fn set_stuck(&mut self, errors: Errors) {
        if errors != self.stuck {
            self.announce_all(Topic::Failed, &errors);
            self.stuck = errors;
            self.show_problems();
        }
    }

    pub(crate) fn announce_all(&self, topic: Topic, errors: &Errors) {
        errors.iter().take(MOST_TOLD).for_each(|it| self.announce(Notice::of_error(topic, it)));
    }

    pub(crate) fn show_problems(&self) {
        let errors = self.lost.iter().chain(self.broken.iter().take(MOST_TOLD)).chain(&self.stuck);
        locked(&self.status).problems =
            errors.map(|it| Notice::of_error(Topic::LoadFailed, it)).collect();
    }

    pub(crate) fn mark_waiting(&self, key: &Key, blocker: Option<&Key>) {
        let detail = match blocker {
            Some(blocker) => format!("it depends on {blocker}, which is not ready"),
            None => "something that it depends on is not ready".into(),
        };
        self.mark(key, Health::Waiting, &detail);
        self.amend(key, |it| it.blocker = blocker.cloned());
    }

    pub(crate) fn mark(&self, key: &Key, health: Health, detail: &str) {
        self.amend(key, |it| {
            (it.health, it.detail, it.next_try, it.blocker) = (health, detail.into(), None, None);
            if !matches!(health, Health::Failing | Health::Held) {
                (it.error, it.failures) = (None, 0);
            }
        });
    }

    pub(crate) fn amend(&self, key: &Key, change: impl FnOnce(&mut ResourceStatus)) {
        locked(&self.status).resources.get_mut(key).map(change);
    }
}

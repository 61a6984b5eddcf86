//! Taking in what happened: new documents, the end of a pass, another run's work.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use delonix_plan::{Action, Errors, Key, Period, Status};
use tokio::time::Instant;

use super::edition::Basis;
use super::pass::{Finding, Pass};
use super::{Edition, Ended, Health, Notice, Standing, Topic, Update, Watcher, locked};
use crate::cases::{Case, Ledger};
use crate::history::{History, timestamp};
use crate::{Outcome, blocking};

/// Before a pass that could not run is tried again.
const PAUSE: Duration = Duration::from_secs(1);
/// Between looks at what is not ready yet.
const STARTING: Duration = Duration::from_secs(3);
const SHOWN_RUNS: usize = 20;
/// Of one load's errors, and of its warnings.
const MOST_TOLD: usize = 100;

impl Watcher {
    pub(super) fn take_update(&mut self, update: Update) {
        let errors = match update {
            Update::Broken(errors) => errors,
            Update::Edition(edition) => {
                self.take_edition(edition.clone());
                edition.errors.clone()
            }
        };
        if errors != self.broken {
            errors
                .iter()
                .take(MOST_TOLD)
                .for_each(|it| self.announce(Notice::of_error(Topic::LoadFailed, it)));
        }
        self.broken = errors;
        self.show_problems();
    }

    fn take_edition(&mut self, edition: Arc<Edition>) {
        let old = self.edition.replace(edition.clone());
        old.iter().for_each(|old| *locked(&old.basis) = Basis::Superseded);
        let old = old.filter(|old| old.stack() == edition.stack());
        let is_like = |old: &Arc<Edition>| {
            (old.members.len(), &old.errors) == (edition.members.len(), &edition.errors)
        };
        if edition.renews_all || !old.as_ref().is_some_and(is_like) {
            self.announce(Notice::new(
                Topic::Loaded,
                format!("{} resources", edition.members.len()),
            ));
            edition
                .warnings
                .iter()
                .take(MOST_TOLD)
                .for_each(|it| self.announce(Notice::of_error(Topic::Warning, it)));
        }
        let interval = |it: &Option<Period>| it.map_or(self.settings.resync, |it| it.0);
        self.agenda.set_resyncs(
            edition.policies.iter().map(|(kind, it)| (kind.clone(), interval(&it.resync_interval))),
        );
        self.agenda.keep_only(|key| edition.members.contains_key(key));
        // The grace starts again when the documents were in doubt.
        let is_trusted = old.as_ref().is_some_and(|old| old.may_prune) && self.broken.is_empty();
        self.graces.retain(|key, _| {
            is_trusted && edition.members.get(key).is_some_and(|it| it.digest.is_none())
        });
        self.serial = None;
        {
            let mut status = locked(&self.status);
            status.stack = Some(edition.stack().into());
            status.resources.retain(|key, _| old.is_some() && edition.members.contains_key(key));
        }
        let now = Instant::now();
        for (key, member) in &edition.members {
            let before = old.as_ref().and_then(|old| old.members.get(key));
            let is_same = before.is_some_and(|it| {
                (it.digest, &it.needs, &it.error) == (member.digest, &member.needs, &member.error)
            });
            locked(&self.status).resources.entry(key.clone()).or_default();
            self.amend(key, |it| {
                (it.needs, it.digest) = (member.needs.clone(), member.digest);
                it.is_invalid = member.error.is_some();
            });
            if let Some(error) = &member.error {
                self.agenda.end_backoff(key);
                self.mark(key, Health::Failing, error);
            } else if member.digest.is_none() {
                self.take_orphan(key, &edition, is_same, now);
            } else if edition.renews_all || !is_same {
                self.agenda.end_backoff(key);
                self.agenda.add_errand(key, now);
                if !is_same {
                    self.mark(key, Health::Pending, "");
                }
            }
        }
    }

    fn take_orphan(&mut self, key: &Key, edition: &Edition, is_known: bool, now: Instant) {
        let fate = match edition.may_prune {
            _ if !edition.errors.is_empty() => {
                "is in no document that loads, and is left as it is".into()
            }
            true => format!(
                "is no longer declared, and goes in {}",
                String::from(Period(self.settings.grace))
            ),
            false => "is no longer declared, and is left as it is".into(),
        };
        let begins_grace = edition.may_prune && !self.graces.contains_key(key);
        if !is_known || begins_grace {
            self.agenda.end_backoff(key);
            self.mark(key, Health::Orphan, &format!("it {fate}"));
            self.announce(Notice::about(Topic::Orphaned, key, fate));
        }
        if begins_grace {
            self.graces.insert(key.clone(), now + self.settings.grace);
            self.agenda.add_errand(key, now + self.settings.grace);
        }
    }

    pub(super) fn take_ended(&mut self, (pass, took, outcome): Ended) {
        self.serial.take_if(|_| pass.mends);
        let busy = if pass.mends { &mut self.mending } else { &mut self.looking };
        pass.due.iter().for_each(|key| _ = busy.remove(key));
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
            status.passes += 1;
            status.pass_seconds += took.as_secs_f64();
            status.last_pass = Some(crate::survey::now());
        }
        findings.all.iter().for_each(|finding| self.take_finding(&pass, finding, now));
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
    }

    fn take_finding(&mut self, pass: &Pass, finding: &Finding, now: Instant) {
        let (row, key, detail) = (&finding.row, &finding.row.key, finding.detail());
        let was = locked(&self.status).resources.get(key).map(|it| it.health).unwrap_or_default();
        // A newer document has its own turn coming.
        let is_outdated =
            self.edition.as_ref().is_some_and(|it| it.digest(key) != pass.edition.digest(key));
        if is_outdated || row.action.is_change() && !pass.mends {
            return self.try_again(key, now);
        }
        if finding.is_drift {
            if was != Health::Drifted
                && (was != Health::Failing || finding.error.is_none())
                && row.outcome != Some(Outcome::Skipped)
            {
                let why =
                    row.reason.as_ref().filter(|_| finding.error.is_some()).unwrap_or(&detail);
                self.announce(Notice::about(Topic::Drifted, key, format!("has drifted: {why}")));
            }
            self.amend(key, |it| it.last_drift = Some((timestamp(), row.diffs.clone())));
        }
        if let Some(error) = &finding.error {
            self.agenda.back_off(key, now);
            self.announce(Notice {
                action: Some(row.action),
                ..Notice::of_error(Topic::Failed, error)
            });
            self.mark(key, Health::Failing, &detail);
            return self.amend(key, |it| it.error = Some(error.clone()));
        }
        if row.outcome == Some(Outcome::Skipped) || row.action == Action::Unknown {
            self.agenda.back_off(key, now);
            return self.mark_waiting(key);
        }
        self.agenda.end_backoff(key);
        match row.action {
            Action::Held => return self.mark(key, Health::Held, &detail),
            Action::Unconverged => {
                self.mark(key, Health::Drifted, &detail);
                self.amend(key, |it| it.diffs = row.diffs.clone());
            }
            Action::Orphan => self.mark(key, Health::Orphan, &detail),
            _ => self.take_presence(finding, now),
        }
        let has_changed = row.outcome == Some(Outcome::Done) && row.action.is_change();
        if has_changed {
            let notice = Notice::about(
                Topic::Changed,
                key,
                format!("{:?}: done", row.action).to_lowercase(),
            );
            self.announce(Notice { action: Some(row.action), ..notice });
        }
        if finding.is_well() && (finding.is_drift || was <= Health::Drifted) {
            self.announce(Notice::about(Topic::Recovered, key, "is as declared again"));
        }
        finding.freed.iter().for_each(|freed| self.drop_resource(freed));
        if has_changed || was.blocks() || was == Health::Drifted && finding.is_well() {
            // A user may have come while the pass ran.
            let edition = self.edition.clone().unwrap_or_else(|| pass.edition.clone());
            let users = edition.members.get(key).into_iter().flat_map(|it| &it.users);
            users
                .filter(|user| !pass.due.contains(user))
                .for_each(|user| self.try_again(user, now));
        }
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
            self.agenda.look_again(&finding.row.key, now + STARTING.min(self.settings.resync));
        }
    }

    fn drop_resource(&mut self, key: &Key) {
        locked(&self.status).resources.remove(key);
        self.graces.remove(key);
        self.agenda.end_backoff(key);
    }

    /// An orphan's grace is never cut short.
    fn try_again(&mut self, key: &Key, at: Instant) {
        self.agenda.add_errand(key, self.graces.get(key).map_or(at, |&end| end.max(at)));
    }

    /// Reads the cases and the runs, and takes up again what has been released.
    pub(super) async fn glance(&mut self) {
        locked(&self.common.situations).forget_calm();
        let Some(edition) = self.edition.clone() else { return };
        let known = self.serial;
        let mut ended = HashSet::<_>::from_iter(locked(&self.status).cases.iter().map(|it| it.id));
        let read = blocking(move || {
            let (store, stack) = (edition.stores.open()?, edition.stack());
            let history = History { store: &*store, stack };
            let serial = history.serial()?;
            let runs = (known != Some(serial)).then(|| history.runs()).transpose()?;
            let cases = Ledger::open_cases(&*store, stack)?;
            cases.iter().for_each(|case| _ = ended.remove(&case.id));
            let mut past =
                if ended.is_empty() { Vec::new() } else { Ledger::past_cases(&*store, stack)? };
            past.retain(|case| ended.contains(&case.id) && case.was_released());
            Ok((serial, runs, cases, past))
        });
        // A pass says what is wrong with the state.
        let Ok((serial, runs, cases, closed)) = read.await else { return };
        closed.iter().for_each(|case| self.announce(Notice::of_closed(case)));
        let mut released = self.whose(|health| health == Health::Held);
        cases.iter().filter(|case| case.held).for_each(|case| _ = released.remove(&case.resource));
        for key in released {
            self.mark(&key, Health::Pending, "it was released");
            self.try_again(&key, Instant::now());
        }
        let mut status = locked(&self.status);
        status.cases = cases;
        if let Some(runs) = runs {
            // A run is listed only once it has ended.
            self.serial =
                Some(runs.last().map_or(0, |run| run.serial)).filter(|last| *last == serial);
            status.runs = runs.into_iter().rev().take(SHOWN_RUNS).collect();
        }
    }

    fn set_stuck(&mut self, errors: Errors) {
        if errors != self.stuck {
            errors
                .iter()
                .take(MOST_TOLD)
                .for_each(|it| self.announce(Notice::of_error(Topic::Failed, it)));
            self.stuck = errors;
            self.show_problems();
        }
    }

    fn show_problems(&self) {
        let errors = self.broken.iter().take(MOST_TOLD).chain(&self.stuck);
        locked(&self.status).problems =
            errors.map(|it| Notice::of_error(Topic::LoadFailed, it)).collect();
    }

    pub(super) fn mark_waiting(&self, key: &Key) {
        self.mark(key, Health::Waiting, "something that it depends on is not ready");
    }

    fn mark(&self, key: &Key, health: Health, detail: &str) {
        self.amend(key, |it| {
            (it.health, it.detail, it.error, it.diffs) = (health, detail.into(), None, Vec::new())
        });
    }

    fn amend(&self, key: &Key, change: impl FnOnce(&mut Standing)) {
        locked(&self.status).resources.get_mut(key).map(change);
    }
}

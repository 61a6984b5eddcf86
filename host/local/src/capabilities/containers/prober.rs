//! A container's hooks and probes, for one of its runs. The ledger is read again as it goes, so they may change.

use std::time::{Duration, Instant, SystemTime};

use delonix_linux::process::Process;
use delonix_model::Fault;

use super::extras::{HealthProbe, ProbeAction};
use super::health::HealthReporter;
use super::ledger::{Container, ContainerHealth, Pod};
use super::{action, running};
use crate::capabilities::dns;

/// How often the ledger is read.
const TICK: Duration = Duration::from_secs(1);
const SHORTEST_PAUSE: Duration = Duration::from_millis(25);
const LONGEST_HOOK: Duration = Duration::from_secs(600);

/// Returns once the container has ended.
pub fn watch(reporter: &HealthReporter, first: &Process) {
    let mut prober = Prober {
        reporter,
        first,
        began: Instant::now(),
        stage: StartupStage::Created,
        probes: Vec::new(),
        checks: None,
    };
    let mut pause = Duration::ZERO;
    while !first.ends_within(pause) {
        pause = prober.step().ok().flatten().unwrap_or(TICK).min(TICK);
    }
}

#[derive(Clone, Copy, PartialEq)]
enum StartupStage {
    Created,
    Starting,
    Started,
}

#[derive(Clone, Copy, PartialEq)]
enum ProbeRole {
    Startup,
    Readiness,
    Liveness,
    /// Another resource asks for it.
    Check,
}

struct Prober<'a> {
    reporter: &'a HealthReporter,
    first: &'a Process,
    began: Instant,
    stage: StartupStage,
    probes: Vec<ProbeState>,
    /// With the time of the sets that they were read from.
    checks: Option<(Option<SystemTime>, Vec<HealthProbe>)>,
}

impl Prober<'_> {
    /// Gives the time until a probe is next due.
    fn step(&mut self) -> Result<Option<Duration>, Fault> {
        let HealthReporter { pod, folder, .. } = self.reporter;
        let (Some(pod), Some(container)) = (pod.read()?, folder.read()?) else { return Ok(None) };
        let (place, supervision) = ((&pod, folder, &container), &container.supervision);
        if folder.is_stopping() {
            return Ok(None);
        }
        let age = SystemTime::UNIX_EPOCH
            .elapsed()
            .unwrap_or_default()
            .saturating_sub(Duration::from_millis(container.started_ms));
        if let Some(deadline) =
            supervision.deadline_ms.map(Duration::from_millis).filter(|it| age >= *it)
        {
            return self.end(
                &pod,
                &container,
                format!("it has not ended after {} s", deadline.as_secs()),
            );
        }
        if self.stage == StartupStage::Created {
            self.stage = StartupStage::Starting;
            if let Some(Err(fault)) =
                supervision.post_start.as_ref().map(|it| action::perform(it, place, LONGEST_HOOK))
            {
                return self.end(
                    &pod,
                    &container,
                    format!("its `postStart` hook failed: {}", fault.message),
                );
            }
        }
        self.sync_probes(&pod, &container)?;
        for state in &mut self.probes {
            if state.due <= self.began.elapsed() {
                let timeout = Duration::from_millis(state.probe.timeout_ms)
                    .clamp(SHORTEST_PAUSE, LONGEST_HOOK);
                let outcome = action::perform(&state.probe.action, place, timeout);
                state.record(outcome.map_err(|fault| fault.message), self.began.elapsed());
            }
        }
        let failing =
            |role| self.probes.iter().find(|it| it.role == role && it.passes == Some(false));
        for (role, name) in [(ProbeRole::Startup, "start-up"), (ProbeRole::Liveness, "liveness")] {
            if let Some(state) = failing(role) {
                return self.end(
                    &pod,
                    &container,
                    format!("its {name} probe failed: {}", state.problem),
                );
            }
        }
        if self.probes.iter().any(|it| it.role == ProbeRole::Startup && it.passes == Some(true)) {
            self.stage = StartupStage::Started;
            return Ok(Some(Duration::ZERO));
        }
        let waiting = |roles: &[ProbeRole]| {
            self.probes.iter().find(|it| roles.contains(&it.role) && it.passes != Some(true))
        };
        let unready = waiting(&[ProbeRole::Startup, ProbeRole::Readiness]);
        self.report(|health| {
            (health.ready, health.fails_a_check) =
                (unready.is_none(), waiting(&[ProbeRole::Check]).is_some());
            if let Some(state) = unready.filter(|it| !it.problem.is_empty()) {
                health.problem = Some(state.problem.clone());
            }
        });
        Ok(self.probes.iter().map(|it| it.due.saturating_sub(self.began.elapsed())).min())
    }

    /// Keeps the state of the probes that have not changed.
    fn sync_probes(&mut self, pod: &Pod, container: &Container) -> Result<(), Fault> {
        let (node, supervision) = (&self.reporter.node, &container.supervision);
        let changed = dns::last_change(node);
        if let Some(address) =
            pod.address.filter(|_| self.checks.as_ref().is_none_or(|it| it.0 != changed))
        {
            self.checks = Some((
                changed,
                dns::checks(node, &pod.stack, address)?.iter().map(probe_of).collect(),
            ));
        }
        let own = match (&supervision.startup, self.stage) {
            (Some(_), StartupStage::Starting) => vec![(ProbeRole::Startup, &supervision.startup)],
            _ => vec![
                (ProbeRole::Readiness, &supervision.readiness),
                (ProbeRole::Liveness, &supervision.liveness),
            ],
        };
        let own = own.into_iter().filter_map(|(role, probe)| Some((role, probe.as_ref()?)));
        let checks = self.checks.iter().flat_map(|it| &it.1).map(|probe| (ProbeRole::Check, probe));
        let mut old = std::mem::take(&mut self.probes);
        for (role, probe) in own.chain(checks) {
            let kept = old.extract_if(.., |it| it.role == role && it.probe == *probe).next();
            self.probes.push(kept.unwrap_or_else(|| ProbeState::new(role, probe.clone())));
        }
        Ok(())
    }

    /// Once the container has ended, its health is the supervisor's to tell.
    fn report(&self, change: impl FnOnce(&mut ContainerHealth)) {
        self.reporter.change(|health| {
            if self.first.is_alive() {
                change(health);
            }
        });
    }

    fn end(
        &self,
        pod: &Pod,
        container: &Container,
        problem: String,
    ) -> Result<Option<Duration>, Fault> {
        // A probe may fail because a run is stopping the container.
        if !self.reporter.folder.is_stopping() {
            self.report(|health| {
                (health.ready, health.was_ended, health.problem) = (false, true, Some(problem))
            });
            running::end(
                self.first,
                (Some(pod), &self.reporter.folder, container),
                container.supervision.grace(),
            );
        }
        Ok(None)
    }
}

fn probe_of(
    &dns::PortCheck { port, period_ms, timeout_ms, successes, failures, .. }: &dns::PortCheck,
) -> HealthProbe {
    HealthProbe {
        action: ProbeAction::Tcp(port),
        delay_ms: 0,
        period_ms,
        timeout_ms,
        successes,
        failures,
    }
}

/// One probe's outcomes. Times count from the container's start.
struct ProbeState {
    role: ProbeRole,
    probe: HealthProbe,
    due: Duration,
    /// `None` until enough outcomes in a row have agreed.
    passes: Option<bool>,
    streak: (bool, u32),
    problem: String,
}

impl ProbeState {
    fn new(role: ProbeRole, probe: HealthProbe) -> Self {
        let due = Duration::from_millis(probe.delay_ms);
        Self { role, probe, due, passes: None, streak: (false, 0), problem: String::new() }
    }

    /// A container that is coming up is tried more often than its period, and those tries do not count against it.
    fn record(&mut self, outcome: Result<(), String>, now: Duration) {
        let (is_good, period) =
            (outcome.is_ok(), Duration::from_millis(self.probe.period_ms).max(SHORTEST_PAUSE));
        self.problem = outcome.err().unwrap_or(std::mem::take(&mut self.problem));
        let waited = now.saturating_sub(Duration::from_millis(self.probe.delay_ms));
        let is_coming_up = self.role != ProbeRole::Liveness && self.passes.is_none() && !is_good;
        if is_coming_up && waited < period.saturating_mul(self.probe.failures) {
            (self.streak, self.due) =
                ((false, 0), now.saturating_add((waited / 4).clamp(SHORTEST_PAUSE, period)));
            return;
        }
        self.streak =
            (is_good, if self.streak.0 == is_good { self.streak.1.saturating_add(1) } else { 1 });
        if is_coming_up
            || self.streak.1 >= if is_good { self.probe.successes } else { self.probe.failures }
        {
            self.passes = Some(is_good);
        }
        self.due = now.saturating_add(period);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The verdict after each outcome, and when the last came, in seconds.
    fn verdicts(role: ProbeRole, outcomes: &[bool]) -> (Vec<Option<bool>>, u64) {
        let probe = HealthProbe {
            action: ProbeAction::Tcp(1),
            delay_ms: 5000,
            period_ms: 10_000,
            timeout_ms: 1,
            successes: 1,
            failures: 3,
        };
        let (mut state, mut last) = (ProbeState::new(role, probe), Duration::ZERO);
        let each = outcomes.iter().map(|&is_good| {
            last = state.due;
            state.record(if is_good { Ok(()) } else { Err("no".into()) }, last);
            state.passes
        });
        (each.collect(), last.as_secs())
    }

    #[test]
    fn a_probe_fails_only_after_its_threshold_in_a_row() {
        let (seen, last) =
            verdicts(ProbeRole::Liveness, &[false, false, true, false, false, false]);
        assert_eq!(
            (seen, last),
            (vec![None, None, Some(true), Some(true), Some(true), Some(false)], 55)
        );
    }

    #[test]
    fn quick_tries_do_not_shorten_the_time_to_start() {
        let tries =
            verdicts(ProbeRole::Startup, &[false; 100]).0.iter().position(Option::is_some).unwrap();
        let (_, failed_at) = verdicts(ProbeRole::Startup, &vec![false; tries + 1]);
        assert!(tries > 10 && (35..45).contains(&failed_at), "{tries} tries in {failed_at} s");
    }
}

//! Waiting for a pod to come up, or for its containers to end.

use std::time::Duration;

use delonix_sdk::containers::{Container, Pod, RestartPolicy, Status as Life};
use delonix_sdk::prelude::*;

use crate::common::DEFAULT_TIMEOUT;
use crate::model::{Member, Workload};
use crate::notes;
use crate::observe::describe;

/// Long enough for a wrong command or option to show.
const STARTUP_WINDOW: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);
const LINES_SHOWN: u32 = 10;

/// Whether a container that is not an init container should run, and does not.
pub fn is_due(workload: &Workload, container: &Container) -> bool {
    workload.restart.policy().revives(container.status, container.restarts)
}

pub fn main_containers<'a>(
    workload: &'a Workload,
    pod: &'a Pod,
) -> impl Iterator<Item = (&'a Member, &'a Container)> {
    workload.main_members().filter_map(|member| Some((member, pod.container(&member.spec.name)?)))
}

fn look(name: &str) -> Result<Pod> {
    containers::get(name)?.ok_or_else(|| Error::transient("it was removed meanwhile"))
}

fn pause(waited: Duration) {
    context::sleep((waited / 4).clamp(STARTUP_WINDOW / 4, LONGEST_PAUSE));
}

/// A probe's own delays come on top of the usual time.
fn timeout(workload: &Workload) -> Duration {
    let own = |member: &Member| {
        let it = &member.spec.supervision;
        let start =
            it.startup.as_ref().map_or(0, |it| it.delay_ms + it.period_ms * u64::from(it.failures));
        start
            + it.readiness
                .as_ref()
                .map_or(0, |it| it.delay_ms + it.period_ms * u64::from(it.successes - 1))
    };
    let usual = workload
        .readiness
        .as_ref()
        .map_or(Duration::from_secs(DEFAULT_TIMEOUT.into()), |it| it.timeout());
    let given = workload.deadline_seconds.map(|seconds| Duration::from_secs(seconds.into()));
    given.unwrap_or(
        usual + Duration::from_millis(workload.members.iter().map(own).max().unwrap_or(0)),
    )
}

/// Gives the pod as it is once it is ready. It fails at the first exit of a container that was just `started`.
pub fn wait(name: &str, workload: &Workload, started: &[String]) -> Result<Pod> {
    let began = context::now();
    loop {
        let (pod, waited) = (look(name)?, context::now().saturating_sub(began));
        let all = Vec::from_iter(
            main_containers(workload, &pod).filter(|(_, it)| !notes::is_stopped(it)),
        );
        let is_new = |it: &Container| started.contains(&it.name);
        let find = |test: &dyn Fn(&Member, &Container) -> bool| {
            all.iter().find(|(own, it)| test(own, it)).map(|it| it.1)
        };
        if let Some(container) =
            find(&|_, it| is_due(workload, it) || is_new(it) && it.restarts > 0)
        {
            return Err(failure(name, container, None));
        }
        // One that has ended, and may stay so, is not waited for.
        let is_awaited = !started.is_empty() || all.iter().all(|(_, it)| it.is_running());
        let port =
            workload.readiness.as_ref().map(|it| it.tcp).filter(|_| is_awaited && !all.is_empty());
        let closed = port.filter(|port| !containers::probe(name, *port).unwrap_or(false));
        let running = find(&|_, it| it.is_running());
        let failed = find(&|own, it| {
            matches!(it.status, Life::Exited(1..))
                && (closed.is_some() || own.is_probed() && is_new(it))
        });
        if let Some(container) = failed.or(find(&|_, _| closed.is_some() && running.is_none())) {
            return Err(failure(name, container, None));
        }
        let unready =
            find(&|own, it| it.is_running() && !it.ready && (is_new(it) || own.is_probed()));
        let age =
            |it: &Container| context::now().saturating_sub(Duration::from_millis(it.started_ms));
        let is_young = waited < STARTUP_WINDOW
            && find(&|_, it| is_new(it) && age(it) < 2 * STARTUP_WINDOW).is_some();
        match closed.and(running).or(unready) {
            None if !is_young => return Ok(pod),
            Some(container) if waited >= timeout(workload) => {
                let seconds = timeout(workload).as_secs();
                return Err(match closed {
                    Some(port) => {
                        let advice = "check `readiness.tcp`, or raise `readiness.timeoutSeconds`";
                        with_log(
                            name,
                            container,
                            format!("nothing listens on port {port} after {seconds} s"),
                            Some(advice),
                        )
                    }
                    None => failure(name, container, Some(seconds)),
                });
            }
            _ => pause(waited),
        }
    }
}

/// Returns once each of these containers has exited with 0.
pub fn wait_for_end(name: &str, which: &[&String], policy: RestartPolicy) -> Result<()> {
    let began = context::now();
    loop {
        let pod = look(name)?;
        let left = Vec::from_iter(
            pod.containers
                .iter()
                .filter(|it| which.contains(&&it.name) && it.status != Life::Exited(0)),
        );
        if left.is_empty() {
            return Ok(());
        }
        let has_failed = |it: &&&Container| {
            it.status == Life::Lost || !it.is_running() && !policy.revives(it.status, it.restarts)
        };
        if let Some(container) = left.iter().find(has_failed) {
            return Err(failure(name, container, None));
        }
        pause(context::now().saturating_sub(began));
    }
}

fn failure(pod: &str, container: &Container, after_seconds: Option<u64>) -> Error {
    let Container { name, problem, .. } = container;
    let why = problem.as_ref().map(|it| format!(": {it}")).unwrap_or_default();
    let problem = match after_seconds {
        Some(seconds) => format!("the container `{name}` is not ready after {seconds} s{why}"),
        None if container.is_running() => format!(
            "the container `{name}` {}",
            why.strip_prefix(": it ").unwrap_or(&format!("has ended{why}"))
        ),
        None => describe(container),
    };
    with_log(pod, container, problem, None)
}

fn with_log(pod: &str, container: &Container, problem: String, advice: Option<&str>) -> Error {
    let lines = containers::logs(pod, &container.name, Some(LINES_SHOWN)).unwrap_or_default();
    let lines = Some(lines.trim_end()).filter(|lines| !lines.is_empty());
    let printed = lines.map(|lines| format!("`{}` last printed:\n{lines}", container.name));
    match Vec::from_iter(advice.into_iter().chain(printed.as_deref())).join("\n") {
        help if help.is_empty() => Error::failed(problem),
        help => Error::failed(problem).help(help),
    }
}

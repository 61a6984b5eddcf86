//! Waiting for a pod to come up.

use std::time::Duration;

use delonix_sdk::containers::{Container, Pod, Status as Life};
use delonix_sdk::prelude::*;

use crate::model::Workload;
use crate::notes;
use crate::observe::describe;

/// Long enough for a wrong command or option to show.
const FIRST_MOMENT: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);
const LINES_SHOWN: u32 = 10;

/// Gives the pod as it is once it is ready.
pub fn wait(name: &str, workload: &Workload, has_started: bool) -> Result<Pod> {
    let began = context::now();
    if has_started {
        context::sleep(FIRST_MOMENT);
    }
    loop {
        let pod = containers::get(name)?;
        let pod = pod.ok_or_else(|| Error::transient("it was removed meanwhile"))?;
        let is_due = |it: &&Container| {
            !notes::is_stopped(it) && workload.restart.revives(it.status, notes::restarts(it))
        };
        if let Some(container) = pod.containers.iter().find(is_due) {
            return Err(failure(name, container, describe(container), None));
        }
        // One that has ended, and may stay so, is not waited for.
        let is_awaited = has_started || pod.containers.iter().all(Container::is_running);
        let Some(readiness) = workload.readiness.as_ref().filter(|_| is_awaited) else {
            return Ok(pod);
        };
        if containers::probe(name, readiness.tcp)? {
            return Ok(pod);
        }
        let running = pod.containers.iter().find(|it| it.is_running());
        let failed = pod.containers.iter().find(|it| matches!(it.status, Life::Exited(1..)));
        if let Some(container) = failed.or(pod.containers.first().filter(|_| running.is_none())) {
            return Err(failure(name, container, describe(container), None));
        }
        let waited = context::now().saturating_sub(began);
        if let Some(container) = running.filter(|_| waited >= readiness.timeout()) {
            let (port, seconds) = (readiness.tcp, readiness.timeout().as_secs());
            let problem = format!("nothing listens on port {port} after {seconds} s");
            let advice = "check `readiness.tcp`, or raise `readiness.timeoutSeconds`";
            return Err(failure(name, container, problem, Some(advice)));
        }
        context::sleep((waited / 4).clamp(FIRST_MOMENT / 4, LONGEST_PAUSE));
    }
}

fn failure(pod: &str, container: &Container, problem: String, advice: Option<&str>) -> Error {
    let lines = containers::logs(pod, &container.name, Some(LINES_SHOWN)).unwrap_or_default();
    let lines = Some(lines.trim_end()).filter(|lines| !lines.is_empty());
    let printed = lines.map(|lines| format!("`{}` last printed:\n{lines}", container.name));
    match Vec::from_iter(advice.into_iter().chain(printed.as_deref())).join("\n") {
        help if help.is_empty() => Error::failed(problem),
        help => Error::failed(problem).help(help),
    }
}

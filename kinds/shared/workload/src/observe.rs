//! `actual` and `presence`.

use delonix_sdk::Input;
use delonix_sdk::containers::{Container, Limits, Pod, Status as Life};
use delonix_sdk::prelude::*;

use crate::launch::Launch;
use crate::model::{Member, Mounted, Source, Workload, pod_name};
use crate::notes::{self, Notary};
use crate::wiring::{self, Wiring};
use crate::{Reader, Shape, preflight};

/// The kernel rounds a memory limit down to whole pages, of at most this size.
const LARGEST_PAGE: u64 = 64 << 10;

pub fn actual<S: Shape>(target: &Target<S>) -> Result<Option<Observed<S>>> {
    let check = || {
        if !target.is_declared() {
            return Ok(());
        }
        let wanted = target.spec.workload(&target.key, &Reader::default())?;
        preflight::check(&wanted, &target.key, &target.inputs)
    };
    let pod = containers::get(&pod_name(&target.key))?;
    if let Some(pod) = pod.as_ref().filter(|pod| pod.stack != target.stack) {
        return Ok(Some(Observed::from_fields(Fields::new()).owner(&pod.stack)));
    }
    let Some(pod) = pod.filter(is_made) else { return check().map(|()| None) };
    let Sighting { fields, workload, wiring, drift } = Sighting::of(target, &pod)?;
    // What is left as it stands needs no check.
    if drift.is_some() || fields != notes::fields(&target.spec)? {
        check()?;
    }
    let observed = with_outputs(Observed::from_fields(fields), &workload, &pod, wiring.as_ref());
    Ok(Some(drift.into_iter().fold(observed.owner(&pod.stack), Observed::drift)))
}

/// What a pod was last brought to, and how the machine has departed from that.
struct Sighting {
    fields: Fields,
    workload: Workload,
    wiring: Option<Wiring>,
    drift: Option<String>,
}

impl Sighting {
    fn of<S: Shape>(target: &Target<S>, pod: &Pod) -> Result<Self> {
        let (notary, wanted) = (Notary::of(&pod.name)?, notes::fields(&target.spec)?);
        let known: Vec<_> = target.applied.iter().chain([&wanted]).collect();
        let fields = notary.recall(pod, &known);
        let read = |spec: &S| spec.workload(&target.key, &Reader::default());
        // Where a value is forgotten, a change is due anyway.
        let recalled = serde_json::from_value(fields.clone().into()).ok();
        let recalled = recalled.and_then(|spec| read(&spec).ok());
        let workload = recalled.map_or_else(|| read(&target.spec), Ok)?;
        let wiring = Wiring::find(&workload, &target.key, &target.inputs)?;
        let drift = drift(&workload, target, pod, &notary, wiring.as_ref())?;
        Ok(Self { fields, workload, wiring, drift })
    }
}

/// A pod counts once it has come up. Until then any field may change, with no replace to ask for.
fn is_made(pod: &Pod) -> bool {
    pod.ours && !pod.labels.is_empty()
}

pub fn with_outputs<S: Shape>(
    observed: Observed<S>,
    workload: &Workload,
    pod: &Pod,
    wiring: Option<&Wiring>,
) -> Observed<S> {
    let running = !pod.containers.is_empty() && pod.containers.iter().all(Container::is_running);
    observed
        .output("running", running)
        .output("network", workload.network_key().map(|network| network.name))
        .output("expose", workload.expose)
        .output("address", wiring.map(|wiring| wiring.address().to_string()))
        .output("link", wiring.map(Wiring::link))
}

fn drift<S>(
    workload: &Workload,
    target: &Target<S>,
    pod: &Pod,
    notary: &Notary,
    wiring: Option<&Wiring>,
) -> Result<Option<String>> {
    if !pod.running {
        return Ok(Some("its namespaces are gone, as after a reboot".into()));
    }
    for member in &workload.members {
        let name = &member.spec.name;
        let Some(container) = pod.container(name) else {
            return Ok(Some(format!("the container `{name}` is gone")));
        };
        if notes::is_stopped(container) {
            continue;
        }
        let launch = Launch::of(member, &target.key, &target.inputs)?;
        let reason = if workload.restart.revives(container.status, notes::restarts(container)) {
            describe(container)
        } else if let Some(lack) = launch.lacks {
            lack
        } else if !notes::has(container, notes::INPUTS, &notary.digest(&launch.inputs)) {
            format!("a Secret or a Volume of `{name}` has changed")
        } else if let Some(target) = &container.stale_mount {
            format!("the directory that `{name}` has at {target} was removed or replaced")
        } else if container.is_running() && !same_limits(container.limits, member.spec.limits) {
            format!("the limits of `{name}` differ")
        } else {
            continue;
        };
        return Ok(Some(reason));
    }
    let drift = wiring.map_or_else(|| Ok(wiring::lack(workload)), Wiring::drift)?;
    Ok(drift.or_else(|| coming_change(workload, &target.inputs)))
}

/// What a dependency's change in this run will do to it.
fn coming_change(workload: &Workload, inputs: &[Input]) -> Option<String> {
    let mounts = || workload.members.iter().flat_map(|member| &member.mounts);
    inputs.iter().filter(|input| input.will_change).find_map(|input| {
        let Key { kind, name, .. } = &input.key;
        let is_mounted =
            |it: &Mounted| matches!(&it.source, Source::Volume(volume) if volume == name);
        let consequence = match kind.as_str() {
            "Secret"
                if workload.members.iter().flat_map(Member::secrets).any(|it| it.name == *name) =>
            {
                "changes, so the containers that have its old values are restarted"
            }
            "Volume" if input.will_be_made && mounts().any(is_mounted) => {
                "is made again, so the containers that mount it are restarted"
            }
            "Network" if input.will_be_made && workload.network.as_ref() == Some(name) => {
                "is made again, so it is plugged in again"
            }
            _ => return None,
        };
        Some(format!("{kind}/{name} {consequence}"))
    })
}

pub fn same_limits(one: Limits, other: Limits) -> bool {
    let pages = |limits: Limits| limits.memory_bytes.map(|bytes| bytes / LARGEST_PAGE);
    pages(one) == pages(other) && one.milli_cpus == other.milli_cpus
}

pub fn describe(Container { name, status, .. }: &Container) -> String {
    match status {
        Life::Running(_) => format!("the container `{name}` runs"),
        Life::Exited(code) => format!("the container `{name}` exited with code {code}"),
        Life::Lost => format!("the container `{name}` is gone"),
    }
}

pub fn presence<S: Shape>(target: &Target<S>) -> Result<Status> {
    let Some(pod) = containers::get(&pod_name(&target.key))?.filter(is_made) else {
        return Ok(Status::Absent);
    };
    let Sighting { workload, wiring, drift, .. } = Sighting::of(target, &pod)?;
    if drift.is_none() && pod.containers.iter().any(notes::is_stopped) {
        return Ok(Status::Ready("stopped by an operator".into()));
    }
    let failed = pod.containers.iter().find(|it| matches!(it.status, Life::Exited(1..)));
    if let Some(reason) = drift.or(failed.map(describe)) {
        return Ok(Status::Pending(reason));
    }
    let running = pod.containers.iter().filter(|it| it.is_running()).count();
    if running == 0 {
        return Ok(Status::Ready("completed".into()));
    }
    // A change of `readiness` that never held is not noted on the pod.
    let wanted = target.spec.workload(&target.key, &Reader::default()).unwrap_or(workload);
    if let Some(readiness) = &wanted.readiness
        && !containers::probe(&pod.name, readiness.tcp)?
    {
        return Ok(Status::Pending(format!("nothing listens on port {}", readiness.tcp)));
    }
    let place = wiring.map(|wiring| format!(" at {}", wiring.address())).unwrap_or_default();
    Ok(Status::Ready(format!("{running}/{} running{place}", pod.containers.len())))
}

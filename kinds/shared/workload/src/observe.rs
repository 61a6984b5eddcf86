//! `actual` and `presence`.

use delonix_sdk::Input;
use delonix_sdk::containers::{Container, Limits, Pod, Status as Life};
use delonix_sdk::prelude::*;

use crate::launch::Launch;
use crate::model::{Member, Mounted, Source, Workload, pod_name};
use crate::notes::{self, Notary};
use crate::readiness::{is_due, main_containers};
use crate::wiring::{self, Wiring};
use crate::{Instance, Reader, Shape};

/// The kernel rounds a memory limit down to whole pages, of at most this size.
const LARGEST_PAGE: u64 = 64 << 10;

pub fn actual<S: Shape>(target: &Target<S>) -> Result<Option<Observed<S>>> {
    let check = || {
        if !target.is_declared() {
            return Ok(());
        }
        Instance::of(target, &target.spec)?.check()
    };
    let pod = containers::get(&pod_name(&target.key))?;
    if let Some(pod) = pod.as_ref().filter(|pod| pod.stack != target.stack) {
        return Ok(Some(Observed::from_fields(Fields::new()).owner(&pod.stack)));
    }
    let Some(pod) = pod.filter(is_made) else { return check().map(|()| None) };
    let Observation { fields, workload, wiring, drift } = Observation::of(target, &pod)?;
    // What is left as it stands needs no check.
    if drift.is_some() || fields != notes::fields(&target.spec)? {
        check()?;
    }
    let observed = with_outputs(Observed::from_fields(fields), &workload, &pod, wiring.as_ref());
    Ok(Some(drift.into_iter().fold(observed.owner(&pod.stack), Observed::drift)))
}

/// What a pod was last brought to, and how the machine has departed from that.
struct Observation {
    fields: Fields,
    workload: Workload,
    wiring: Option<Wiring>,
    drift: Option<String>,
}

impl Observation {
    fn of<S: Shape>(target: &Target<S>, pod: &Pod) -> Result<Self> {
        let (notary, wanted) = (Notary::of(&pod.name)?, notes::fields(&target.spec)?);
        let known: Vec<_> = target.applied.iter().chain([&wanted]).collect();
        let fields = notary.recall(pod, &known);
        let read = |spec: &S| spec.workload(&target.key, &Reader::default());
        // Where a value is forgotten, a change is due anyway.
        let recalled = serde_json::from_value(fields.clone().into()).ok();
        let recalled = recalled.and_then(|spec| read(&spec).ok());
        let workload = recalled.map_or_else(|| read(&target.spec), Ok)?;
        let instance = Instance { key: target.key.clone(), workload, inputs: &target.inputs };
        let wiring = Wiring::find(&instance)?;
        let drift = instance.drift(pod, wiring.as_ref())?.or_else(|| coming_change(&instance));
        Ok(Self { fields, workload: instance.workload, wiring, drift })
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
    let running = workload
        .main_members()
        .all(|it| pod.container(&it.spec.name).is_some_and(Container::is_running));
    (workload.outputs().into_iter().fold(observed, |all, (name, it)| all.output(name, it)))
        .output("running", running)
        .output("address", wiring.map(|wiring| wiring.address().to_string()))
        .output("link", wiring.map(Wiring::link))
}

impl Instance<'_> {
    /// The first way in which its pod differs from it.
    pub fn drift(&self, pod: &Pod, wiring: Option<&Wiring>) -> Result<Option<String>> {
        if !pod.running {
            return Ok(Some("its namespaces are gone, as after a reboot".into()));
        }
        let (workload, notary) = (&self.workload, Notary::of(&pod.name)?);
        for member in &workload.members {
            let name = &member.spec.name;
            let Some(container) = pod.container(name) else {
                return Ok(Some(format!("the container `{name}` is gone")));
            };
            if pod
                .containers
                .iter()
                .any(|it| notes::is_stopped(it) && (member.is_init || it.name == *name))
            {
                continue;
            }
            let launch = Launch::of(member, self, wiring)?;
            let needs_start = if member.is_init {
                container.status != Life::Exited(0)
            } else {
                is_due(workload, container)
            };
            let reason = if needs_start {
                describe(container)
            } else if let Some(lack) = launch.lacks {
                lack
            } else if !notes::has(container, notes::INPUTS, &notary.digest(&launch.inputs)) {
                format!("a Secret, a ConfigMap or a Volume of `{name}` has changed")
            } else if let Some(target) = &container.stale_mount {
                format!("the directory that `{name}` has at {target} was removed or replaced")
            } else if container.is_running() && !same_limits(container.limits, member.spec.limits) {
                format!("the limits of `{name}` differ")
            } else {
                continue;
            };
            return Ok(Some(reason));
        }
        if pod.drained {
            return Ok(Some("it is sent no traffic".into()));
        }
        wiring.map_or_else(|| Ok(wiring::lack(workload)), Wiring::drift)
    }
}

/// What a dependency's change in this run will do to it.
pub fn coming_change(Instance { key, workload, inputs }: &Instance) -> Option<String> {
    let mounts = || workload.members.iter().flat_map(|member| &member.mounts);
    inputs.iter().filter(|input| input.will_change).find_map(|input: &Input| {
        let Key { kind, name, .. } = &input.key;
        let is_mounted =
            |it: &Mounted| matches!(&it.source, Source::Volume(volume) if volume == name);
        let consequence = match kind.as_str() {
            _ if workload
                .members
                .iter()
                .flat_map(Member::stores)
                .any(|it| it.key(key) == input.key) =>
            {
                "changes, so the containers that have its old values are restarted"
            }
            "Volume" if input.will_be_made && mounts().any(is_mounted) => {
                "is made again, so the containers that mount it are restarted"
            }
            "Network" if input.will_be_made && workload.network_keys().contains(&input.key) => {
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

pub fn describe(Container { name, status, problem, ready, .. }: &Container) -> String {
    let why = problem
        .as_ref()
        .filter(|it| !it.starts_with("it exited"))
        .map(|it| format!(": {it}"))
        .unwrap_or_default();
    match status {
        Life::Running(_) if *ready => format!("the container `{name}` runs"),
        Life::Running(_) => format!("the container `{name}` is not ready{why}"),
        Life::Exited(code) => format!("the container `{name}` exited with code {code}{why}"),
        Life::Lost => format!("the container `{name}` is gone"),
    }
}

pub fn presence<S: Shape>(target: &Target<S>) -> Result<Status> {
    let Some(pod) = containers::get(&pod_name(&target.key))?.filter(is_made) else {
        return Ok(Status::Absent);
    };
    let Observation { workload, wiring, drift, .. } = Observation::of(target, &pod)?;
    if drift.is_none() && pod.containers.iter().any(notes::is_stopped) {
        return Ok(Status::Ready("stopped by an operator".into()));
    }
    let all = Vec::from_iter(main_containers(&workload, &pod).map(|it| it.1));
    let failed = all.iter().copied().find(|it| matches!(it.status, Life::Exited(1..)));
    if let Some(reason) = drift.or(failed.map(describe)) {
        return Ok(Status::Pending(reason));
    }
    let running = all.iter().filter(|it| it.is_running()).count();
    if running == 0 {
        return Ok(Status::Ready("completed".into()));
    }
    // A change of `readiness` that never held is not noted on the pod.
    let wanted =
        target.spec.workload(&target.key, &Reader::default()).unwrap_or_else(|_| workload.clone());
    if let Some(readiness) = &wanted.readiness
        && !containers::probe(&pod.name, readiness.tcp)?
    {
        return Ok(Status::Pending(format!("nothing listens on port {}", readiness.tcp)));
    }
    if let Some(unready) = all.iter().find(|it| it.is_running() && !it.ready) {
        return Ok(Status::Pending(describe(unready)));
    }
    let restarts = restarts([&pod]);
    let place = wiring.map(|wiring| format!(" at {}", wiring.address())).unwrap_or_default();
    Ok(Status::Ready(format!("{running}/{} running{place}{restarts}", all.len())))
}

/// A suffix for a status, such as `, 2 restarts`. Empty if there were none.
pub fn restarts<'a>(pods: impl IntoIterator<Item = &'a Pod>) -> String {
    match pods.into_iter().flat_map(|pod| &pod.containers).map(|it| u64::from(it.restarts)).sum() {
        0u64 => String::new(),
        1 => ", 1 restart".into(),
        count => format!(", {count} restarts"),
    }
}

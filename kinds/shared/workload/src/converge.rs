//! `converge` and `remove` of a workload that is one pod.

use delonix_sdk::containers::Pod;
use delonix_sdk::prelude::*;

use crate::instance::{Instance, Resume, fetch_images};
use crate::model::{Workload, network_key, pod_name};
use crate::notes::{self, Notary};
use crate::observe::with_outputs;
use crate::wiring::{self, Wiring};
use crate::{Reader, Shape, readiness};

pub fn converge<S: Shape>(change: &Change<S>) -> Result<Observed<S>> {
    let (workload, pod, wiring) = bring(&change.target, Resume::None)?;
    Ok(with_outputs(change.applied(), &workload, &pod, wiring.as_ref()).owner(&pod.stack))
}

pub fn bring<S: Shape>(
    target: &Target<S>,
    resume: Resume,
) -> Result<(Workload, Pod, Option<Wiring>)> {
    let instance = Instance::of(target, &target.spec)?;
    let (name, workload) = (instance.name(), &instance.workload);
    instance.require_inputs()?;
    fetch_images(workload, &[])?;
    let placed = instance.place()?;
    let labels = Notary::of(&name)?.labels(&notes::fields(&target.spec)?);
    let resume =
        if resume == Resume::None && labels != placed.labels { Resume::Stopped } else { resume };
    let is_new = placed.labels.is_empty();
    let bring_up = || {
        // With half of its containers it could pass for ready.
        if placed.is_fresh && workload.members.len() > 1 {
            containers::drain(&name, std::time::Duration::ZERO)?;
        }
        let mut started = instance.start(&placed, resume)?;
        if is_new {
            // It has to be ready now, even if an earlier run started it.
            started = workload.members.iter().map(|it| it.spec.name.clone()).collect();
        }
        if workload.readiness.is_some()
            || workload.members.len() > 1
            || workload.members.iter().any(|it| it.is_probed())
        {
            containers::admit(&name)?;
        }
        readiness::wait(&name, workload, &started)
    };
    let pod = bring_up().inspect_err(|_| {
        // What depends on it is skipped now, so it must not go on serving.
        if is_new && instance.stop_all().is_err() {
            context::warn(format!("{name} never came up, and could not be stopped"));
        }
    })?;
    instance.admit(placed.wiring.as_ref())?;
    containers::set_labels(&name, None, &labels)?;
    Ok((instance.workload, pod, placed.wiring))
}

pub fn remove<S: Shape>(target: &Target<S>) -> Result<()> {
    let read = |spec: &S| spec.workload(&target.key, &Reader::default());
    if let Some(successor) = &target.successor {
        fetch_images(&read(successor)?, &target.inputs)?;
    }
    containers::remove_pod(&pod_name(&target.key), read(&target.spec).unwrap_or_default().grace())?;
    wiring::disconnect(
        &target.key,
        &Vec::from_iter(target.spec.networks().into_iter().filter_map(network_key)),
    )
}

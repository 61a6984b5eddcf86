//! `converge` and `remove`. Each step looks at the pod and not at the diffs, so any may be repeated.

use std::time::Duration;

use delonix_sdk::containers::{Container, Labels, Pod, Signal, Status as Life};
use delonix_sdk::prelude::*;

use crate::launch::Launch;
use crate::model::{Workload, network_key, pod_name};
use crate::notes::{self, Notary};
use crate::observe::{same_limits, with_outputs};
use crate::wiring::{self, Wiring};
use crate::{Reader, Shape, readiness};

/// How long a container has to end by itself.
pub const GRACE: Duration = Duration::from_secs(10);

/// The containers to start even if they are as they should be.
#[derive(Clone, Copy, PartialEq)]
pub enum Resume {
    None,
    Stopped,
    Ended,
    All,
}

pub fn converge<S: Shape>(change: &Change<S>) -> Result<Observed<S>> {
    let (workload, pod, wiring) = bring(&change.target, Resume::None)?;
    Ok(with_outputs(change.applied(), &workload, &pod, wiring.as_ref()).owner(&pod.stack))
}

pub fn bring<S: Shape>(
    target: &Target<S>,
    resume: Resume,
) -> Result<(Workload, Pod, Option<Wiring>)> {
    let Target { key, inputs, spec, .. } = target;
    let (workload, name) = (spec.workload(key, &Reader::default())?, pod_name(key));
    let mut launches = Vec::new();
    for member in &workload.members {
        let launch = Launch::of(member, key, inputs)?;
        if let Some(lack) = launch.lacks {
            return Err(Error::failed(lack));
        }
        fetch(&member.spec.image)?;
        launches.push(launch);
    }

    let wiring = Wiring::acquire(&workload, key, inputs)?;
    let before = containers::get(&name)?;
    let mut pod_spec = wiring::pod_spec(&workload, key, wiring.as_ref());
    pod_spec.labels = before.as_ref().map(|pod| pod.labels.clone()).unwrap_or_default();
    let is_fresh = containers::ensure_pod(&pod_spec)?;
    wiring.iter().try_for_each(Wiring::connect)?;

    let mut found = before.map(|pod| pod.containers).unwrap_or_default();
    for container in found.iter_mut().filter(|it| is_fresh && it.is_running()) {
        container.status = Life::Lost;
    }
    for stray in found.iter().filter(|it| launches.iter().all(|own| own.spec.name != it.name)) {
        containers::remove(&name, &stray.name, GRACE)?;
    }
    let notary = Notary::of(&name)?;
    let labels = notary.labels(&notes::fields(spec)?);
    let resume =
        if resume == Resume::None && labels != pod_spec.labels { Resume::Stopped } else { resume };
    let keeper = Keeper { pod: &name, workload: &workload, notary, resume };
    let is_new = pod_spec.labels.is_empty();
    let pod = keeper.bring_up(launches, &found, is_new).inspect_err(|_| {
        // What depends on it is skipped now, so it must not go on serving.
        if is_new && keeper.stop_all().is_err() {
            context::warn(format!("{name} never came up, and could not be stopped"));
        }
    })?;
    containers::set_labels(&name, None, &labels)?;
    Ok((workload, pod, wiring))
}

pub fn remove<S: Shape>(target: &Target<S>) -> Result<()> {
    if let Some(successor) = &target.successor {
        // An Image may have a login for it, and pulls it before the successor's turn.
        let images = target.inputs.iter().filter(|input| input.key.kind == "Image");
        let promised: Vec<_> = images.filter_map(|it| it.outputs.get("pull")?.as_str()).collect();
        for member in successor.workload(&target.key, &Reader::default())?.members {
            if !promised.contains(&member.spec.image.as_str()) {
                fetch(&member.spec.image)?;
            }
        }
    }
    containers::remove_pod(&pod_name(&target.key), GRACE)?;
    let network = network_key(target.spec.network());
    network.iter().try_for_each(|network| wiring::disconnect(&target.key, network))
}

fn fetch(image: &str) -> Result<()> {
    if containers::find_image(image)?.is_none() {
        containers::pull(image, None)?;
    }
    Ok(())
}

struct Keeper<'a> {
    pod: &'a str,
    workload: &'a Workload,
    notary: Notary,
    resume: Resume,
}

impl Keeper<'_> {
    /// One that has never been ready has to be so now, even if an earlier run started it.
    fn bring_up(&self, launches: Vec<Launch>, found: &[Container], is_new: bool) -> Result<Pod> {
        let mut has_started = is_new;
        for launch in launches {
            let container = found.iter().find(|it| it.name == launch.spec.name);
            has_started |= self.settle(launch, container)?;
        }
        readiness::wait(self.pod, self.workload, has_started)
    }

    fn stop_all(&self) -> Result<()> {
        let all = containers::get(self.pod)?.map(|pod| pod.containers).unwrap_or_default();
        all.iter().try_for_each(|container| self.stop(container))
    }

    fn stop(&self, container: &Container) -> Result<()> {
        if !container.is_running() {
            return Ok(());
        }
        // To the next run, the exit must not pass for the container's own.
        self.note(container, notes::LAUNCH, "")?;
        containers::stop(self.pod, &container.name, GRACE)
    }

    /// Brings one container to what is wanted. True if that started it.
    fn settle(&self, launch: Launch, found: Option<&Container>) -> Result<bool> {
        match (self.resume, found.filter(|it| !it.is_running()).map(notes::is_stopped)) {
            (Resume::None, Some(true)) => return Ok(false),
            (Resume::All, _) | (Resume::Ended, Some(_)) | (_, Some(true)) => {
                return self.start(launch, found, 0);
            }
            _ => {}
        }
        let whole = self.notary.digest(&launch.whole());
        let is_current =
            |it: &&Container| notes::has(it, notes::LAUNCH, &whole) && it.stale_mount.is_none();
        let Some(container) = found.filter(is_current) else {
            return self.start(launch, found, 0);
        };
        let restarts = notes::restarts(container);
        if self.workload.restart.revives(container.status, restarts) {
            let has_exited = matches!(container.status, Life::Exited(_));
            return self.start(launch, found, restarts.saturating_add(has_exited.into()));
        }
        if self.workload.reload_on.is_some()
            && !notes::has(container, notes::RELOADED, &self.reload_digest())
        {
            let is_reloaded = match self.workload.signal {
                Some(signal) => self.reload(&launch, container, signal)?,
                None => false,
            };
            if !is_reloaded {
                return self.start(launch, found, 0);
            }
        }
        if container.is_running() && !same_limits(container.limits, launch.spec.limits) {
            containers::set_limits(self.pod, &container.name, launch.spec.limits)?;
        }
        Ok(false)
    }

    fn reload_digest(&self) -> String {
        self.notary.digest(self.workload.reload_on.as_ref().unwrap_or(&Value::Null))
    }

    fn start(&self, mut launch: Launch, old: Option<&Container>, restarts: u32) -> Result<bool> {
        old.map_or(Ok(()), |old| self.stop(old))?;
        let labels = [
            (notes::LAUNCH, self.notary.digest(&launch.whole())),
            (notes::INPUTS, self.notary.digest(&launch.inputs)),
            (notes::FILES, self.notary.digest(&launch.files()?)),
            (notes::RELOADED, self.reload_digest()),
            (notes::RESTARTS, restarts.to_string()),
        ];
        launch.spec.labels = Labels::from(labels.map(|(label, value)| (label.into(), value)));
        containers::run(self.pod, &launch.spec).map(|_| true)
    }

    /// False if it takes a restart.
    fn reload(&self, launch: &Launch, container: &Container, signal: Signal) -> Result<bool> {
        // A mount holds on to the file that was there at the start.
        if !notes::has(container, notes::FILES, &self.notary.digest(&launch.files()?)) {
            context::warn(format!(
                "`{}` is restarted, since a file that it mounts was replaced; to have it \
                 signalled, mount the file's directory",
                container.name
            ));
            return Ok(false);
        }
        // Between the two notes it may have seen either value.
        self.note(container, notes::RELOADED, "")?;
        let is_sent = containers::send_signal(self.pod, &container.name, signal)?;
        if is_sent {
            self.note(container, notes::RELOADED, &self.reload_digest())?;
        }
        Ok(is_sent)
    }

    fn note(&self, container: &Container, label: &str, value: &str) -> Result<()> {
        let mut labels = container.labels.clone();
        labels.insert(label.into(), value.into());
        containers::set_labels(self.pod, Some(&container.name), &labels)
    }
}

//! The host calls, each on its way through the gate.

use std::time::Duration;

use delonix_plan::Fault;
use rustix::process::Signal as Raw;

use super::ledger::{Container, ContainerFolder, Labels};
use super::pods::{Held, no_pod};
use super::start::Reach;
use super::{Containers, cgroup, check, logs, running};
use crate::gate::{Call, Phase};
use crate::node::invalid;
use crate::store::{Powers, State};
use crate::wit::Reply;
use crate::wit::containers::{
    self as wit, ContainerSpec, Host, Image, Limits, Pod, PodSpec, Signal,
};
use crate::{images, node};

fn read<'a>(name: &'static str, subject: &'a str) -> Call<'a> {
    Call::read(name, subject, Phase::Observe)
}

impl Host for State {
    fn find_image(&mut self, reference: String) -> Reply<Option<Image>> {
        self.call(read("containers.find-image", &reference), |Powers { containers, .. }| {
            // Outside the grant there is none, so that a resource stays removable.
            images::registry_of(&reference)?;
            if containers.allow_image(&reference).is_err() {
                return Ok(None);
            }
            Ok(images::find(&containers.world.node, &reference)?.map(Image::from))
        })
    }

    fn check_pull(&mut self, reference: String, secret: Option<String>) -> Reply<()> {
        let call = read("containers.check-pull", &reference);
        self.call(call, |kind| check_pull(kind, &reference, secret.as_deref()))
    }

    fn pull(&mut self, reference: String, secret: Option<String>) -> Reply<Image> {
        let cancel = self.gate.cancel();
        self.call(Call::write("containers.pull", &reference), |kind| {
            check_pull(kind, &reference, secret.as_deref())?;
            let login = secret.as_ref().map(|name| {
                kind.safe
                    .secrets
                    .get(name)?
                    .ok_or_else(|| invalid(format!("there is no secret `{name}`")))
            });
            let node = &kind.containers.world.node;
            images::pull(node, &reference, login.transpose()?.as_ref(), cancel).map(Image::from)
        })
    }

    fn check(&mut self, pod: PodSpec, containers: Vec<ContainerSpec>) -> Reply<()> {
        let inputs = self.context.inputs.clone();
        self.call(read("containers.check", &pod.name), |kind| {
            kind.containers.check(&pod, &containers, Reach { files: &kind.files, inputs: &inputs })
        })
    }

    fn get(&mut self, pod: String) -> Reply<Option<Pod>> {
        self.call(read("containers.get", &pod), |kind| kind.containers.get(&pod))
    }

    fn fingerprint(&mut self, pod: String, text: String) -> Reply<Option<String>> {
        self.call(read("containers.fingerprint", &pod), |kind| {
            kind.containers.fingerprint(&pod, &text)
        })
    }

    fn probe(&mut self, pod: String, port: u16) -> Reply<bool> {
        self.call(read("containers.probe", &pod), |kind| kind.containers.probe(&pod, port))
    }

    fn logs(&mut self, pod: String, container: String, tail: Option<u32>) -> Reply<String> {
        self.call(read("containers.logs", &pod), |kind| {
            let (folder, _) = kind.containers.own(&pod)?.ok_or_else(|| no_pod(&pod))?;
            logs::tail(&folder.container(&container)?.path, tail)
        })
    }

    fn ensure_pod(&mut self, pod: PodSpec) -> Reply<bool> {
        self.call(Call::write("containers.ensure-pod", &pod.name), |kind| {
            kind.containers.ensure_pod(&pod)
        })
    }

    fn run(&mut self, pod: String, container: ContainerSpec) -> Reply<wit::Container> {
        let inputs = self.context.inputs.clone();
        self.call(Call::write("containers.run", &pod), |kind| {
            kind.containers.run(&pod, &container, Reach { files: &kind.files, inputs: &inputs })
        })
    }

    fn set_labels(&mut self, pod: String, container: Option<String>, labels: Labels) -> Reply<()> {
        self.call(Call::write("containers.set-labels", &pod), |kind| {
            check::labels(&labels)?;
            let mut held = kind.containers.hold(&pod)?.ok_or_else(|| no_pod(&pod))?;
            let Some(name) = container else {
                held.pod.labels = labels;
                return held.folder.write(&held.pod);
            };
            let (folder, container) = member(&held, &name)?;
            folder.write(&Container { labels, ..container })
        })
    }

    fn set_limits(&mut self, pod: String, container: String, limits: Limits) -> Reply<()> {
        self.call(Call::write("containers.set-limits", &pod), |kind| {
            check::limits(&limits)?;
            let held = kind.containers.hold(&pod)?.ok_or_else(|| no_pod(&pod))?;
            let ((folder, container), limits) = (member(&held, &container)?, (&limits).into());
            if running::status(&held.pod, &folder, &container)?.1.is_some() {
                container.cgroup.set(limits)?;
            }
            folder.write(&Container { limits, ..container })
        })
    }

    fn send_signal(&mut self, pod: String, container: String, signal: Signal) -> Reply<bool> {
        self.call(Call::write("containers.send-signal", &pod), |kind| {
            let Some(held) = kind.containers.hold(&pod)? else { return Ok(false) };
            let folder = held.folder.container(&container)?;
            let Some(container) = folder.read()? else { return Ok(false) };
            let (_, first) = running::status(&held.pod, &folder, &container)?;
            Ok(first.is_some_and(|first| first.signal(signal.into())))
        })
    }

    fn stop(&mut self, pod: String, container: String, grace_ms: u32) -> Reply<()> {
        self.call(Call::write("containers.stop", &pod), |kind| {
            stop_then(&kind.containers, &pod, &container, grace_ms, |_| Ok(()))
        })
    }

    fn remove(&mut self, pod: String, container: String, grace_ms: u32) -> Reply<()> {
        self.call(Call::write("containers.remove", &pod), |kind| {
            stop_then(&kind.containers, &pod, &container, grace_ms, ContainerFolder::remove)
        })
    }

    fn remove_pod(&mut self, pod: String, grace_ms: u32) -> Reply<()> {
        self.call(Call::write("containers.remove-pod", &pod), |kind| {
            kind.containers.remove_pod(&pod, Duration::from_millis(grace_ms.into()))
        })
    }
}

fn check_pull(kind: &Powers, reference: &str, secret: Option<&str>) -> Result<(), Fault> {
    kind.containers.allow_image(reference)?;
    secret.iter().try_for_each(|name| kind.safe.grant.check(&kind.kind, name, false))?;
    node::require_root("pull images")
}

fn member(held: &Held, name: &str) -> Result<(ContainerFolder, Container), Fault> {
    let folder = held.folder.container(name)?;
    let absent = || invalid(format!("the pod {} has no container {name}", held.folder.name));
    folder.read()?.ok_or_else(absent).map(|container| (folder, container))
}

fn stop_then(
    containers: &Containers,
    pod: &str,
    name: &str,
    grace_ms: u32,
    then: impl FnOnce(&ContainerFolder) -> Result<(), Fault>,
) -> Result<(), Fault> {
    let Some(held) = containers.hold(pod)? else { return Ok(()) };
    let folder = held.folder.container(name)?;
    running::stop(std::slice::from_ref(&folder), Duration::from_millis(grace_ms.into()))?;
    then(&folder)
}

impl From<images::Image> for Image {
    fn from(images::Image { digest, pinned, config, .. }: images::Image) -> Self {
        let user = Some(config.user).filter(|user| !user.is_empty());
        Self {
            digest,
            pinned,
            entrypoint: config.entrypoint,
            command: config.cmd,
            user,
            extras: String::new(),
        }
    }
}

impl From<&Limits> for cgroup::Limits {
    fn from(&Limits { memory_bytes, milli_cpus, .. }: &Limits) -> Self {
        Self { memory_bytes, milli_cpus }
    }
}

impl From<cgroup::Limits> for Limits {
    fn from(cgroup::Limits { memory_bytes, milli_cpus }: cgroup::Limits) -> Self {
        Self { memory_bytes, milli_cpus, extras: String::new() }
    }
}

impl From<Signal> for Raw {
    fn from(signal: Signal) -> Self {
        match signal {
            Signal::Hup => Self::HUP,
            Signal::Int => Self::INT,
            Signal::Quit => Self::QUIT,
            Signal::Kill => Self::KILL,
            Signal::Usr1 => Self::USR1,
            Signal::Usr2 => Self::USR2,
            Signal::Term => Self::TERM,
            Signal::Winch => Self::WINCH,
        }
    }
}

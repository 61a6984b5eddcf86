//! The host calls, each on its way through the gate.

use std::time::Duration;

use delonix_linux::node;
use delonix_linux::node::invalid;
use delonix_model::Fault;
use delonix_runtime::HostCall;
use delonix_runtime::wit::containers::{ContainerSpec, Host, Image, Limits, Pod, PodSpec, Signal};
use delonix_runtime::wit::{Reply, containers as wit};
use rustix::process::Signal as Raw;

use super::ledger::{Container, ContainerFolder, Labels, PodAdmission};
use super::pods::{LockedPod, no_pod};
use super::start::Mountables;
use super::traffic;
use super::{Containers, cgroup, check, extras, images, logs, running};
use crate::capability::Calls;

impl Host for Calls<'_, Containers> {
    fn find_image(&mut self, reference: String) -> Reply<Option<Image>> {
        self.call(HostCall::observe("containers.find-image", &reference), |containers| {
            // Outside the grant there is none, so that a resource stays removable.
            images::registry_of(&reference)?;
            if containers.allow_image(&reference).is_err() {
                return Ok(None);
            }
            Ok(images::find(&containers.run.node, &reference)?.map(Image::from))
        })
    }

    fn check_pull(&mut self, reference: String, secret: Option<String>) -> Reply<()> {
        let call = HostCall::observe("containers.check-pull", &reference);
        self.call(call, |containers| check_pull(containers, &reference, secret.as_deref()))
    }

    fn pull(&mut self, reference: String, secret: Option<String>) -> Reply<Image> {
        let cancel = self.gate.cancel();
        self.call(HostCall::write("containers.pull", &reference), |containers| {
            check_pull(containers, &reference, secret.as_deref())?;
            let login = secret.as_ref().map(|name| {
                containers
                    .secrets
                    .open(name, false)?
                    .get(name)?
                    .ok_or_else(|| invalid(format!("there is no secret `{name}`")))
            });
            let node = &containers.run.node;
            images::pull(node, &reference, login.transpose()?.as_ref(), cancel).map(Image::from)
        })
    }

    fn source_of(&mut self, spec: wit::BuildSpec) -> Reply<Option<String>> {
        let (call, cancel) =
            (HostCall::observe("containers.source-of", &spec.tag), self.gate.cancel());
        self.call(call, |containers| containers.source_of(&spec, &cancel))
    }

    fn build(&mut self, spec: wit::BuildSpec) -> Reply<Image> {
        let (call, cancel) = (HostCall::write("containers.build", &spec.tag), self.gate.cancel());
        self.call(call, |containers| containers.build(&spec, &cancel).map(Image::from))
    }

    fn check(&mut self, pod: PodSpec, members: Vec<ContainerSpec>) -> Reply<()> {
        let inputs = self.context.inputs.clone();
        self.call(HostCall::observe("containers.check", &pod.name), |containers| {
            containers.check(
                &pod,
                &members,
                Mountables { files: &containers.files, inputs: &inputs },
            )
        })
    }

    fn get(&mut self, pod: String) -> Reply<Option<Pod>> {
        self.call(HostCall::observe("containers.get", &pod), |containers| containers.get(&pod))
    }

    fn fingerprint(&mut self, pod: String, text: String) -> Reply<Option<String>> {
        self.call(HostCall::observe("containers.fingerprint", &pod), |containers| {
            containers.fingerprint(&pod, &text)
        })
    }

    fn probe(&mut self, pod: String, port: u16) -> Reply<bool> {
        self.call(HostCall::observe("containers.probe", &pod), |containers| {
            containers.probe(&pod, port)
        })
    }

    fn logs(&mut self, pod: String, container: String, tail: Option<u32>) -> Reply<String> {
        self.call(HostCall::observe("containers.logs", &pod), |containers| {
            let (folder, _) = containers.own(&pod)?.ok_or_else(|| no_pod(&pod))?;
            logs::tail(&folder.container(&container)?.path, tail)
        })
    }

    fn logs_after(
        &mut self,
        pod: String,
        container: String,
        cursor: Option<String>,
        tail: Option<u32>,
    ) -> Reply<(String, String)> {
        self.call(HostCall::observe("containers.logs-after", &pod), |containers| {
            let (folder, _) = containers.own(&pod)?.ok_or_else(|| no_pod(&pod))?;
            logs::after(&folder.container(&container)?.path, cursor.as_deref(), tail)
        })
    }

    fn enter(&mut self, pod: String, container: String) -> Reply<()> {
        let found = self.call(HostCall::observe("containers.enter", &pod), |containers| {
            let (folder, pod) = containers.own(&pod)?.ok_or_else(|| no_pod(&pod))?;
            running::entrance(&pod, &folder.container(&container)?)
        })?;
        Ok(found.map(|entrance| self.scratch.insert(entrance)))
    }

    fn ensure_pod(&mut self, pod: PodSpec) -> Reply<bool> {
        self.call(HostCall::write("containers.ensure-pod", &pod.name), |containers| {
            containers.ensure_pod(&pod)
        })
    }

    fn run(&mut self, pod: String, container: ContainerSpec) -> Reply<wit::Container> {
        let inputs = self.context.inputs.clone();
        self.call(HostCall::write("containers.run", &pod), |containers| {
            containers.run(
                &pod,
                &container,
                Mountables { files: &containers.files, inputs: &inputs },
            )
        })
    }

    fn set_labels(&mut self, pod: String, container: Option<String>, labels: Labels) -> Reply<()> {
        self.call(HostCall::write("containers.set-labels", &pod), |containers| {
            check::labels(&labels)?;
            let mut held = containers.hold(&pod)?.ok_or_else(|| no_pod(&pod))?;
            let Some(name) = container else {
                held.pod.labels = labels;
                return held.folder.write(&held.pod);
            };
            let (folder, container) = member(&held, &name)?;
            folder.write(&Container { labels, ..container })
        })
    }

    fn set_limits(&mut self, pod: String, container: String, limits: Limits) -> Reply<()> {
        self.call(HostCall::write("containers.set-limits", &pod), |containers| {
            check::limits(&limits)?;
            let held = containers.hold(&pod)?.ok_or_else(|| no_pod(&pod))?;
            let ((folder, container), limits) = (member(&held, &container)?, (&limits).into());
            if running::status(&held.pod, &folder, &container)?.1.is_some() {
                container.cgroup.set(limits)?;
            }
            folder.write(&Container { limits, ..container })
        })
    }

    fn supervise(&mut self, pod: String, container: String, supervision: String) -> Reply<()> {
        self.call(HostCall::write("containers.supervise", &pod), |containers| {
            let held = containers.hold(&pod)?.ok_or_else(|| no_pod(&pod))?;
            let ((folder, container), supervision) =
                (member(&held, &container)?, extras::read(&supervision)?);
            match container.supervision == supervision {
                true => Ok(()),
                false => folder.write(&Container { supervision, ..container }),
            }
        })
    }

    fn admit(&mut self, pod: String) -> Reply<()> {
        self.call(HostCall::write("containers.admit", &pod), |containers| {
            containers.admit(&pod, PodAdmission::WhileReady).map(drop)
        })
    }

    fn drain(&mut self, pod: String, patience_ms: u32) -> Reply<()> {
        self.call(HostCall::write("containers.drain", &pod), |containers| {
            let patience = Duration::from_millis(patience_ms.into()).min(running::LONGEST_GRACE);
            containers
                .admit(&pod, PodAdmission::Drained)
                .map(|pod| traffic::wait_for_clients(&pod, patience))
        })
    }

    fn stop_pod(&mut self, pod: String, grace_ms: u32) -> Reply<()> {
        self.call(HostCall::write("containers.stop-pod", &pod), |containers| {
            containers.stop_pod(&pod, Duration::from_millis(grace_ms.into()))
        })
    }

    fn send_signal(&mut self, pod: String, container: String, signal: Signal) -> Reply<bool> {
        self.call(HostCall::write("containers.send-signal", &pod), |containers| {
            let Some(held) = containers.hold(&pod)? else { return Ok(false) };
            let folder = held.folder.container(&container)?;
            let Some(container) = folder.read()? else { return Ok(false) };
            let (_, first) = running::status(&held.pod, &folder, &container)?;
            Ok(first.is_some_and(|first| first.signal(raw(signal))))
        })
    }

    fn stop(&mut self, pod: String, container: String, grace_ms: u32) -> Reply<()> {
        self.call(HostCall::write("containers.stop", &pod), |containers| {
            stop_then(containers, &pod, &container, grace_ms, |_| Ok(()))
        })
    }

    fn remove(&mut self, pod: String, container: String, grace_ms: u32) -> Reply<()> {
        self.call(HostCall::write("containers.remove", &pod), |containers| {
            stop_then(containers, &pod, &container, grace_ms, ContainerFolder::remove)
        })
    }

    fn remove_pod(&mut self, pod: String, grace_ms: u32) -> Reply<()> {
        self.call(HostCall::write("containers.remove-pod", &pod), |containers| {
            containers.remove_pod(&pod, Duration::from_millis(grace_ms.into()))
        })
    }
}

fn check_pull(containers: &Containers, reference: &str, secret: Option<&str>) -> Result<(), Fault> {
    containers.allow_image(reference)?;
    secret.iter().try_for_each(|name| containers.secrets.open(name, false).map(drop))?;
    node::require_root("pull images")
}

fn member(held: &LockedPod, name: &str) -> Result<(ContainerFolder, Container), Fault> {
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
    running::stop(
        (&containers.run.node, &held.folder, Some(&held.pod)),
        std::slice::from_ref(&folder),
        Duration::from_millis(grace_ms.into()),
    )?;
    then(&folder)?;
    traffic::follow(&containers.run.node, &held.folder)
}

impl From<images::Image> for Image {
    fn from(images::Image { digest, pinned, config, source, .. }: images::Image) -> Self {
        let user = Some(config.user).filter(|user| !user.is_empty());
        Self {
            digest,
            pinned,
            entrypoint: config.entrypoint,
            command: config.cmd,
            user,
            extras: serde_json::json!({ "source": source }).to_string(),
        }
    }
}

impl From<&Limits> for cgroup::CgroupLimits {
    fn from(&Limits { memory_bytes, milli_cpus, .. }: &Limits) -> Self {
        Self { memory_bytes, milli_cpus }
    }
}

impl From<cgroup::CgroupLimits> for Limits {
    fn from(cgroup::CgroupLimits { memory_bytes, milli_cpus }: cgroup::CgroupLimits) -> Self {
        Self { memory_bytes, milli_cpus, extras: String::new() }
    }
}

fn raw(signal: Signal) -> Raw {
    match signal {
        Signal::Hup => Raw::HUP,
        Signal::Int => Raw::INT,
        Signal::Quit => Raw::QUIT,
        Signal::Kill => Raw::KILL,
        Signal::Usr1 => Raw::USR1,
        Signal::Usr2 => Raw::USR2,
        Signal::Term => Raw::TERM,
        Signal::Winch => Raw::WINCH,
    }
}

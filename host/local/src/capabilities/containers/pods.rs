//! Pods: whose they are, and making, reading and removing them.

use std::fs::File;
use std::os::fd::OwnedFd;
use std::time::Duration;

use delonix_linux::node::{clash, failed, invalid};
use delonix_linux::process::Process;
use delonix_linux::{LinuxHost, node};
use delonix_model::Fault;
use delonix_runtime::wit::containers as wit;
use delonix_runtime::wit::containers::PodSpec;
use ring::hmac;
use rustix::process::Signal;

use super::extras::{self, PodExtras};
use super::ledger::{Pod, PodAdmission, PodFolder, PodShape};
use super::token::random;
use super::traffic;
use super::{Containers, action, check, etc, helper, holder, running};
use crate::run_context::RunContext;

/// For containers that must go before others can start.
pub const GRACE: Duration = Duration::from_secs(10);
const PROBE_PATIENCE: Duration = Duration::from_secs(1);

/// A pod of the caller's, which no one else changes meanwhile.
pub struct LockedPod {
    pub folder: PodFolder,
    pub pod: Pod,
    _lock: File,
}

/// The pod, unless there is none. Another Kind's or stack's is a conflict.
fn own(run: &RunContext, kind: &str, folder: &PodFolder) -> Result<Option<Pod>, Fault> {
    match folder.read()? {
        Some(pod) if pod.kind != kind || pod.stack != run.stack => Err(taken(folder, &pod)),
        pod => Ok(pod),
    }
}

fn taken(folder: &PodFolder, Pod { kind, stack, .. }: &Pod) -> Fault {
    clash(format!("the pod {} belongs to a {kind} of the stack `{stack}`", folder.name))
        .with_help("choose another name")
}

pub fn no_pod(name: &str) -> Fault {
    invalid(format!("there is no pod {name}"))
}

/// The network namespace of a pod that this Kind made in this stack. Never the node's own.
pub fn network_of(run: &RunContext, kind: &str, pod: &str) -> Result<OwnedFd, Fault> {
    let folder = PodFolder::new(&run.node, pod)?;
    match own(run, kind, &folder)?.ok_or_else(|| no_pod(pod))? {
        found if found.shape.host_network => {
            Err(invalid(format!("the pod {pod} is on the machine's own network")))
        }
        found => helper::namespace(&found.holder, "net").map(OwnedFd::from),
    }
}

/// A line for each pod and each container of a node, whoever made it.
pub fn inventory(node: &LinuxHost) -> Result<Vec<String>, Fault> {
    let mut lines = Vec::new();
    for pod in PodFolder::all(node)? {
        lines.push(format!("the pod {}", pod.name));
        lines.extend(
            pod.containers()?.iter().map(|it| format!("the container {}/{}", pod.name, it.name)),
        );
    }
    Ok(lines)
}

/// Removes every pod of a throwaway node at once, whoever made it.
pub fn clear(node: &LinuxHost) -> Result<(), Fault> {
    PodFolder::all(node)?.iter().try_for_each(|folder| {
        let _lock = folder.lock()?;
        remove(node, folder, folder.read()?.as_ref(), Duration::ZERO)
    })
}

fn remove(
    node: &LinuxHost,
    folder: &PodFolder,
    pod: Option<&Pod>,
    grace: Duration,
) -> Result<(), Fault> {
    end(node, folder, pod, grace)?;
    pod.map_or(Ok(()), |pod| traffic::forget(node, folder, pod))?;
    folder.remove()
}

/// Ends a pod's containers and then its holder.
fn end(
    node: &LinuxHost,
    folder: &PodFolder,
    pod: Option<&Pod>,
    grace: Duration,
) -> Result<(), Fault> {
    running::stop((node, folder, pod), &folder.containers()?, grace)?;
    match pod.map(|pod| &pod.holder) {
        Some(holder) if holder.signal(Signal::KILL) && !holder.ends_within(GRACE) => {
            Err(failed(format_args!("end the pod {}", folder.name), "its holder does not end"))
        }
        _ => Ok(()),
    }
}

impl Containers {
    fn folder(&self, pod: &str) -> Result<PodFolder, Fault> {
        PodFolder::new(&self.run.node, pod)
    }

    pub(super) fn own(&self, name: &str) -> Result<Option<(PodFolder, Pod)>, Fault> {
        let folder = self.folder(name)?;
        Ok(own(&self.run, &self.grantee.kind, &folder)?.map(|pod| (folder, pod)))
    }

    pub(super) fn hold(&self, name: &str) -> Result<Option<LockedPod>, Fault> {
        let Some(lock) = self.folder(name)?.lock()? else { return Ok(None) };
        Ok(self.own(name)?.map(|(folder, pod)| LockedPod { folder, pod, _lock: lock }))
    }

    /// Another stack's pod of this Kind passes, since the Kind reports its owner.
    pub(super) fn check_pod(&self, spec: &PodSpec) -> Result<(), Fault> {
        check::pod(spec)?;
        self.allow_pod(spec.host_network)?;
        node::require_root("run containers")?;
        node::program("runc", "runc")?;
        let folder = self.folder(&spec.name)?;
        folder
            .read()?
            .filter(|pod| pod.kind != self.grantee.kind)
            .map_or(Ok(()), |pod| Err(taken(&folder, &pod)))
    }

    pub(super) fn get(&self, name: &str) -> Result<Option<wit::Pod>, Fault> {
        let folder = self.folder(name)?;
        folder.read()?.map(|pod| self.describe(folder, pod)).transpose()
    }

    fn made(&self, pod: &Pod) -> bool {
        pod.kind == self.grantee.kind && pod.stack == self.run.stack
    }

    fn describe(&self, folder: PodFolder, pod: Pod) -> Result<wit::Pod, Fault> {
        let is_shown = pod.kind == self.grantee.kind;
        let members = if is_shown { folder.containers()? } else { Vec::new() };
        let containers = members.iter().filter_map(|it| running::describe(&pod, it).transpose());
        Ok(wit::Pod {
            containers: containers.collect::<Result<_, _>>()?,
            name: folder.name,
            ours: self.made(&pod),
            running: pod.holder.is_alive(),
            host_network: pod.shape.host_network,
            labels: if is_shown { pod.labels } else { Vec::new() },
            stack: pod.stack,
            kind: pod.kind,
            extras: serde_json::json!({ "drained": pod.admission == PodAdmission::Drained })
                .to_string(),
        })
    }

    /// Another stack's pod gives none, or its labels could be used to guess at its secrets.
    pub(super) fn fingerprint(&self, name: &str, text: &str) -> Result<Option<String>, Fault> {
        Ok(self.folder(name)?.read()?.filter(|pod| self.made(pod)).map(|pod| {
            let key = hmac::Key::new(hmac::HMAC_SHA256, pod.key.as_bytes());
            hex::encode(hmac::sign(&key, text.as_bytes()))
        }))
    }

    pub(super) fn probe(&self, name: &str, port: u16) -> Result<bool, Fault> {
        Ok(self
            .own(name)?
            .is_some_and(|(_, pod)| action::connect(&pod, port, PROBE_PATIENCE).is_ok()))
    }

    /// Gives the pod, so that its clients can be waited for with no lock held.
    pub(super) fn admit(&self, name: &str, admission: PodAdmission) -> Result<Pod, Fault> {
        let LockedPod { folder, mut pod, _lock } = self.hold(name)?.ok_or_else(|| no_pod(name))?;
        if std::mem::replace(&mut pod.admission, admission) != admission {
            folder.write(&pod)?;
        }
        traffic::settle(&self.run.node, &folder, true).map(|()| pod)
    }

    pub(super) fn ensure_pod(&self, spec: &PodSpec) -> Result<bool, Fault> {
        self.check_pod(spec)?;
        let (node, folder) = (&self.run.node, self.folder(&spec.name)?);
        let _lock = folder.make_and_lock(node)?;
        let old = own(&self.run, &self.grantee.kind, &folder)?;
        let scratch = spec.scratch.iter().map(|it| (it.name.clone(), it.bytes)).collect();
        let shape = PodShape { host_network: spec.host_network, scratch };
        let key = old.as_ref().map_or_else(random::<32>, |old| Ok(old.key.clone()))?;
        let record = |holder| {
            etc::write(&folder.etc(), spec)?;
            let PodExtras { addresses } = extras::read(&spec.extras)?;
            let admission = old.as_ref().map(|old| old.admission).unwrap_or_default();
            folder.write(&Pod {
                addresses,
                admission,
                ..self.record(spec, shape.clone(), key, holder)
            })?;
            traffic::follow(node, &folder)
        };

        if let Some(old) = old.as_ref().filter(|old| old.shape == shape && old.holder.is_alive()) {
            return record(old.holder.clone()).map(|()| false);
        }
        end(node, &folder, old.as_ref(), GRACE)?;
        let (holder, mut channel) = helper::spawn(node, helper::HOLD, &spec.name, &[])?;
        channel.order(
            "make the pod",
            &holder::HoldOrder { shape: shape.clone(), memory: folder.memory() },
        )?;
        // Only now, so that a recorded holder is never still in the node's own namespaces.
        record(holder)?;
        channel.send(&()).map_err(|error| failed("make the pod", error))?;
        Ok(true)
    }

    fn record(&self, spec: &PodSpec, shape: PodShape, key: String, holder: Process) -> Pod {
        Pod {
            stack: self.run.stack.clone(),
            kind: self.grantee.kind.clone(),
            key,
            holder,
            shape,
            hostname: spec.hostname.clone(),
            address: spec.address.as_ref().and_then(|address| address.parse().ok()),
            addresses: Vec::new(),
            admission: PodAdmission::Always,
            labels: spec.labels.clone(),
        }
    }

    pub(super) fn remove_pod(&self, name: &str, grace: Duration) -> Result<(), Fault> {
        let folder = self.folder(name)?;
        let Some(_lock) = folder.lock()? else { return Ok(()) };
        remove(
            &self.run.node,
            &folder,
            own(&self.run, &self.grantee.kind, &folder)?.as_ref(),
            grace,
        )
    }

    pub(super) fn stop_pod(&self, name: &str, grace: Duration) -> Result<(), Fault> {
        self.hold(name)?
            .map_or(Ok(()), |held| end(&self.run.node, &held.folder, Some(&held.pod), grace))
    }
}

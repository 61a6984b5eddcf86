//! Images, pods, and the containers in them, as far as the `containers` grant allows.
//!
//! A pod is a named group of containers that share network, UTS and IPC namespaces. Call [`check`]
//! and [`get`] in `actual`; [`pull`], [`ensure_pod`] and [`run`] in `converge`.

mod spec;
mod supervision;

use std::collections::BTreeMap;
use std::str::FromStr;
use std::time::Duration;

pub use spec::{ContainerSpec, Limits, Mount, PodSpec, Security};
pub use supervision::{Action, Probe, RestartPolicy, Supervision};

use crate::bindings::containers as host;
pub use crate::bindings::containers::{BuildSpec, Image, MountSource, Signal, Status};
use crate::{Error, Result, json};

/// A Kind's own notes, kept on disk in the clear. For a secret, keep its [`fingerprint`].
pub type Labels = BTreeMap<String, String>;

/// A pod as it is now.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Pod {
    /// Its name on the machine.
    pub name: String,
    /// The stack that made it.
    pub stack: String,
    /// The Kind that made it. Another Kind's shows no labels and no containers.
    pub kind: String,
    /// Whether this Kind made it, in this stack.
    pub ours: bool,
    /// Whether its namespaces are there.
    pub running: bool,
    /// Whether it is on the machine's own network.
    pub host_network: bool,
    /// The last that were set.
    pub labels: Labels,
    /// Sorted by name.
    pub containers: Vec<Container>,
    /// Whether [`drain`] was called, and [`admit`] has not been since.
    pub drained: bool,
}

/// A container as it is now.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Container {
    /// Its name in the pod.
    pub name: String,
    /// The reference that it was run from.
    pub image: String,
    /// What that reference stood for.
    pub image_digest: String,
    /// Whether it runs, or how it ended.
    pub status: Status,
    /// When it last started, in milliseconds since 1970.
    pub started_ms: u64,
    /// While it runs: the target of a mounted directory whose path now leads to another, or to
    /// nothing. Only a new start follows that.
    pub stale_mount: Option<String>,
    /// The kernel's while it runs, else the last that were set.
    pub limits: Limits,
    /// The last that were set.
    pub labels: Labels,
    /// Whether it runs, and its probes pass.
    pub ready: bool,
    /// Why it is not ready, or why it last ended.
    pub problem: Option<String>,
    /// How many times its supervisor has started it again.
    pub restarts: u32,
}

impl Pod {
    /// One of its containers, by name.
    pub fn container(&self, name: &str) -> Option<&Container> {
        self.containers.iter().find(|container| container.name == name)
    }

    fn from_host(pod: host::Pod) -> Self {
        let host::Pod { name, stack, kind, ours, running, host_network, .. } = pod;
        let labels = Labels::from_iter(pod.labels);
        let containers = pod.containers.into_iter().map(Container::from_host).collect();
        let drained = json::parse(&pod.extras).is_ok_and(|extras| extras["drained"] == true);
        Self { name, stack, kind, ours, running, host_network, labels, containers, drained }
    }
}

impl Container {
    /// Whether its first process is alive, and looked after.
    pub fn is_running(&self) -> bool {
        matches!(self.status, Status::Running(_))
    }

    fn from_host(container: host::Container) -> Self {
        let host::Container { name, image, image_digest, status, started_ms, .. } = container;
        let host::Limits { memory_bytes, milli_cpus, .. } = container.limits;
        let limits = Limits { memory_bytes, milli_cpus };
        let labels = Labels::from_iter(container.labels);
        let stale_mount = container.stale_mount;
        let extras = json::parse(&container.extras).unwrap_or_default();
        let (ready, problem) =
            (extras["ready"] == true, extras["problem"].as_str().map(Into::into));
        let restarts = extras["restarts"].as_u64().unwrap_or(0) as u32;
        Self {
            name,
            image,
            image_digest,
            status,
            started_ms,
            stale_mount,
            limits,
            labels,
            ready,
            problem,
            restarts,
        }
    }
}

impl PartialEq for Status {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Running(one), Self::Running(other)) => one == other,
            (Self::Exited(one), Self::Exited(other)) => one == other,
            (one, other) => matches!((one, other), (Self::Lost, Self::Lost)),
        }
    }
}

impl FromStr for Signal {
    type Err = Error;

    /// Reads `HUP` or `SIGHUP`.
    fn from_str(name: &str) -> Result<Self> {
        Ok(match name.strip_prefix("SIG").unwrap_or(name) {
            "HUP" => Self::Hup,
            "INT" => Self::Int,
            "QUIT" => Self::Quit,
            "KILL" => Self::Kill,
            "USR1" => Self::Usr1,
            "USR2" => Self::Usr2,
            "TERM" => Self::Term,
            "WINCH" => Self::Winch,
            _ => {
                return Err(Error::invalid(format!("`{name}` is not a signal that can be sent"))
                    .help("use HUP, INT, QUIT, KILL, USR1, USR2, TERM or WINCH"));
            }
        })
    }
}

/// Looks an image up on this machine, with no network.
pub fn find_image(reference: &str) -> Result<Option<Image>> {
    host::find_image(reference).map_err(Error)
}

/// Fails without root, or the grant of the image's registry and of the secret. Changes nothing.
pub fn check_pull(reference: &str, secret: Option<&str>) -> Result<()> {
    host::check_pull(reference, secret).map_err(Error)
}

/// Asks the registry, and fetches what is missing. `secret` names a secret with the keys
/// `username` and `password`, which the host reads.
pub fn pull(reference: &str, secret: Option<&str>) -> Result<Image> {
    host::pull(reference, secret).map_err(Error)
}

/// Checks the grant, and gives a digest of all that a build would be given. `None` if its context is not there.
pub fn source_of(spec: &BuildSpec) -> Result<Option<String>> {
    host::source_of(spec).map_err(Error)
}

/// Builds an image with buildah.
pub fn build(spec: &BuildSpec) -> Result<Image> {
    host::build(spec).map_err(Error)
}

impl Image {
    /// If [`build`] made it: what [`source_of`] gave then.
    pub fn source(&self) -> Option<String> {
        json::parse(&self.extras).ok()?["source"].as_str().map(Into::into)
    }
}

/// Fails if these could not be run: for a bad value, the grant, a lack of root or runc, or because
/// another Kind has the name. Images and the sources of mounts need not be there yet.
pub fn check(pod: &PodSpec, containers: &[ContainerSpec]) -> Result<()> {
    let containers: Vec<_> = containers.iter().map(ContainerSpec::to_host).collect();
    host::check(&pod.to_host(), &containers).map_err(Error)
}

/// The pod of this name, whoever made it.
pub fn get(pod: &str) -> Result<Option<Pod>> {
    Ok(host::get(pod).map_err(Error)?.map(Pod::from_host))
}

/// A digest under a key that the pod has for its life, so that a label can tell whether a secret
/// changed. `None` unless the pod is there and is ours.
pub fn fingerprint(pod: &str, text: &str) -> Result<Option<String>> {
    host::fingerprint(pod, text).map_err(Error)
}

/// Whether a TCP port accepts a connection from inside the pod.
pub fn probe(pod: &str, port: u16) -> Result<bool> {
    host::probe(pod, port).map_err(Error)
}

/// A container's output and errors, over all its runs: the last `tail` lines, or all that is kept.
pub fn logs(pod: &str, container: &str, tail: Option<u32>) -> Result<String> {
    host::logs(pod, container, tail).map_err(Error)
}

/// Its whole lines since `cursor`, or else the last `tail`; and the next cursor.
pub fn logs_after(
    pod: &str,
    container: &str,
    cursor: Option<&str>,
    tail: Option<u32>,
) -> Result<(String, String)> {
    host::logs_after(pod, container, cursor, tail).map_err(Error)
}

/// For [`Exec`](crate::Exec): the operator's command is to run in this container.
pub fn enter(pod: &str, container: &str) -> Result<()> {
    host::enter(pod, container).map_err(Error)
}

/// Makes the pod, or stores its new spec. True if it has new namespaces, in which no container
/// runs and no interface is: it is new, they were gone, or `host_network` or `scratch` changed.
pub fn ensure_pod(pod: &PodSpec) -> Result<bool> {
    host::ensure_pod(&pod.to_host()).map_err(Error)
}

/// Starts a container on a fresh copy of its image. Does nothing if one of that name runs, so a
/// restart is [`stop`] and then this.
pub fn run(pod: &str, container: &ContainerSpec) -> Result<Container> {
    host::run(pod, &container.to_host()).map(Container::from_host).map_err(Error)
}

/// Replaces the labels of a container, or else of the pod. Durable when it returns.
pub fn set_labels(pod: &str, container: Option<&str>, labels: &Labels) -> Result<()> {
    host::set_labels(pod, container, &spec::pairs(labels)).map_err(Error)
}

/// Changes a container's limits while it runs.
pub fn set_limits(pod: &str, container: &str, limits: Limits) -> Result<()> {
    host::set_limits(pod, container, &limits.to_host()).map_err(Error)
}

/// Changes a container's restart policy, probes and hooks while it runs.
pub fn supervise(pod: &str, container: &str, supervision: &Supervision) -> Result<()> {
    host::supervise(pod, container, &serde_json::to_string(supervision)?).map_err(Error)
}

/// From now on, Services and routes lead to the pod only while it is ready.
pub fn admit(pod: &str) -> Result<()> {
    host::admit(pod).map_err(Error)
}

/// Nothing new is sent to the pod until the next [`admit`]. Waits at most so long for its clients to finish.
pub fn drain(pod: &str, patience: Duration) -> Result<()> {
    host::drain(pod, millis(patience)).map_err(Error)
}

/// Signals a container's first process. False if it does not run.
pub fn send_signal(pod: &str, container: &str, signal: Signal) -> Result<bool> {
    host::send_signal(pod, container, signal).map_err(Error)
}

/// Asks a container to end, and kills it after the grace, or at once if it would not get the
/// signal. Like the removals, it succeeds when nothing is there.
pub fn stop(pod: &str, container: &str, grace: Duration) -> Result<()> {
    host::stop(pod, container, millis(grace)).map_err(Error)
}

/// Stops a container, and removes it with its logs.
pub fn remove(pod: &str, container: &str, grace: Duration) -> Result<()> {
    host::remove(pod, container, millis(grace)).map_err(Error)
}

/// Stops a pod's containers, and ends its namespaces. Its labels and logs stay.
pub fn stop_pod(pod: &str, grace: Duration) -> Result<()> {
    host::stop_pod(pod, millis(grace)).map_err(Error)
}

/// Stops and removes a pod and all its containers.
pub fn remove_pod(pod: &str, grace: Duration) -> Result<()> {
    host::remove_pod(pod, millis(grace)).map_err(Error)
}

fn millis(duration: Duration) -> u32 {
    duration.as_millis().try_into().unwrap_or(u32::MAX)
}

//! What a Kind asks to have run.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use super::{Labels, MountSource, Supervision, host};
use serde_json::json;

/// What a pod's containers share.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct PodSpec {
    /// Unique on the machine: at most 200 letters, digits and `-_./`.
    pub name: String,
    /// At most 64 letters, digits and `-_.`.
    pub hostname: String,
    /// Else it has a network namespace of its own, with loopback up.
    pub host_network: bool,
    /// What its hostname stands for in /etc/hosts.
    pub address: Option<Ipv4Addr>,
    /// Those that it has on further links.
    pub addresses: Vec<Ipv4Addr>,
    /// More lines for /etc/hosts.
    pub hosts: Vec<(Ipv4Addr, Vec<String>)>,
    /// With none, a pod on the host's network gets the host's resolv.conf.
    pub dns_servers: Vec<Ipv4Addr>,
    /// The domains in which a short name is looked for.
    pub dns_search: Vec<String>,
    /// Shared directories in memory by name, each with the most bytes that it may hold.
    pub scratch: BTreeMap<String, Option<u64>>,
    /// They replace those that it has.
    pub labels: Labels,
}

/// One container. It has no `Debug`, since `env` may hold secrets.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct ContainerSpec {
    /// Unique in the pod: at most 63 letters, digits and `-_.`.
    pub name: String,
    /// A reference that has been pulled.
    pub image: String,
    /// `None` is the image's. Giving one also drops the image's command.
    pub entrypoint: Option<Vec<String>>,
    /// Empty is the image's.
    pub command: Vec<String>,
    /// Added to the image's. Never written to disk.
    pub env: BTreeMap<String, String>,
    /// `USER` or `USER:GROUP`, each a number or a name in the image.
    pub user: Option<String>,
    /// `None` is the image's.
    pub workdir: Option<String>,
    /// In any order.
    pub mounts: Vec<Mount>,
    /// Those that it starts with.
    pub limits: Limits,
    /// What it is favoured up to, when the machine is short.
    pub requests: Limits,
    /// Its restarts, probes and hooks.
    pub supervision: Supervision,
    /// How far it is confined.
    pub security: Security,
    /// Those that it starts with.
    pub labels: Labels,
}

/// Something that a container sees at a path.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Mount {
    /// What it sees. A mounted file stays the one that was there at the start: to see a file that
    /// is replaced, mount its directory.
    pub source: MountSource,
    /// An absolute path in the container.
    pub target: String,
    /// Whether writing is refused.
    pub read_only: bool,
    /// A part of a `Path` or a `Scratch`. It is made if it is missing, and may be written to.
    pub sub_path: Option<String>,
    /// The permissions of a `Text`.
    pub mode: Option<u32>,
}

/// `None` is no limit.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Limits {
    /// At least 6 MiB.
    pub memory_bytes: Option<u64>,
    /// Thousandths of a processor; at least 10.
    pub milli_cpus: Option<u32>,
}

/// The default needs no grant.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Security {
    /// Whether only its mounts can be written to.
    pub read_only_root: bool,
    /// Such as `NET_ADMIN`, or `ALL`.
    pub add_capabilities: Vec<String>,
    /// Taken away before any are added.
    pub drop_capabilities: Vec<String>,
    /// No seccomp filter.
    pub unconfined: bool,
    /// Every capability, no seccomp filter, and nothing masked in /proc and /sys.
    pub privileged: bool,
    /// More groups for its user.
    pub groups: Vec<u32>,
    /// One more, which is given its volumes and its texts.
    pub fs_group: Option<u32>,
    /// Whether the user 0 is refused.
    pub non_root: bool,
}

impl PodSpec {
    /// A pod with a network namespace of its own, and nothing else.
    pub fn new(name: impl Into<String>, hostname: impl Into<String>) -> Self {
        Self { name: name.into(), hostname: hostname.into(), ..Self::default() }
    }

    pub(super) fn to_host(&self) -> host::PodSpec {
        let entry = |(address, names): &(Ipv4Addr, Vec<String>)| host::HostEntry {
            address: address.to_string(),
            names: names.clone(),
        };
        let scratch = self.scratch.clone().into_iter();
        host::PodSpec {
            name: self.name.clone(),
            hostname: self.hostname.clone(),
            host_network: self.host_network,
            address: self.address.as_ref().map(Ipv4Addr::to_string),
            hosts: self.hosts.iter().map(entry).collect(),
            dns_servers: self.dns_servers.iter().map(Ipv4Addr::to_string).collect(),
            dns_search: self.dns_search.clone(),
            scratch: scratch.map(|(name, bytes)| host::Scratch { name, bytes }).collect(),
            labels: pairs(&self.labels),
            extras: json!({ "addresses": self.addresses }).to_string(),
        }
    }
}

impl ContainerSpec {
    /// A container that runs as its image says, and is confined.
    pub fn new(name: impl Into<String>, image: impl Into<String>) -> Self {
        Self { name: name.into(), image: image.into(), ..Self::default() }
    }

    pub(super) fn to_host(&self) -> host::ContainerSpec {
        let Self { name, image, entrypoint, command, user, workdir, mounts, security, .. } =
            self.clone();
        let mount = |Mount { source, target, read_only, sub_path, mode }| host::Mount {
            source,
            target,
            read_only,
            extras: json!({ "subPath": sub_path, "mode": mode }).to_string(),
        };
        let extras = json!({
            "requests": { "memoryBytes": self.requests.memory_bytes, "milliCpus": self.requests.milli_cpus },
            "groups": security.groups,
            "fsGroup": security.fs_group,
            "nonRoot": security.non_root,
            "supervision": self.supervision,
        });
        host::ContainerSpec {
            name,
            image,
            entrypoint,
            command,
            env: pairs(&self.env),
            user,
            workdir,
            mounts: mounts.into_iter().map(mount).collect(),
            limits: self.limits.to_host(),
            security: host::Security {
                read_only_root: security.read_only_root,
                add_capabilities: security.add_capabilities,
                drop_capabilities: security.drop_capabilities,
                unconfined: security.unconfined,
                privileged: security.privileged,
                extras: String::new(),
            },
            labels: pairs(&self.labels),
            extras: extras.to_string(),
        }
    }
}

impl Mount {
    /// A mount that can be written to, unless `read_only`.
    pub fn new(source: MountSource, target: impl Into<String>, read_only: bool) -> Self {
        Self { source, target: target.into(), read_only, sub_path: None, mode: None }
    }
}

impl Limits {
    pub(super) fn to_host(self) -> host::Limits {
        let Self { memory_bytes, milli_cpus } = self;
        host::Limits { memory_bytes, milli_cpus, extras: String::new() }
    }
}

pub(super) fn pairs(map: &BTreeMap<String, String>) -> Vec<(String, String)> {
    map.clone().into_iter().collect()
}

//! A workload, whichever Kind it was written as, and what it asks of other documents.

use std::collections::{BTreeMap, BTreeSet};
use std::net::Ipv4Addr;
use std::time::Duration;

use delonix_sdk::containers::{ContainerSpec, Signal};
use delonix_sdk::files::{Access, EntryType};
use delonix_sdk::prelude::*;

use crate::common::Readiness;
use crate::expansion::Expansion;
use crate::values::{Mode, Port, Restart};

const HOST_NETWORK: &str = "host";
pub const NO_NETWORK: &str = "none";
const MOST_CONTAINERS: usize = 32;
const MOST_NETWORKS: usize = 8;
const GRACE: Duration = Duration::from_secs(10);

#[derive(Clone, Default)]
pub struct Workload {
    /// `host`, `none` or a Network's name. `None` while it is not known.
    pub network: Option<String>,
    pub further_networks: Vec<String>,
    /// More names for it on its Network.
    pub aliases: Vec<String>,
    pub hostname: Option<String>,
    pub hosts: Vec<(Ipv4Addr, Vec<String>)>,
    pub ports: Vec<Port>,
    pub expose: Option<u16>,
    pub restart: Restart,
    pub readiness: Option<Readiness>,
    pub reload_on: Option<Value>,
    pub signal: Option<Signal>,
    pub scratch: BTreeMap<String, Option<u64>>,
    pub grace_seconds: Option<u32>,
    /// How long it has to become ready, if not as long as its probes suggest.
    pub deadline_seconds: Option<u32>,
    /// The Secrets to try for a pull.
    pub logins: Vec<String>,
    /// In the order of their starts.
    pub members: Vec<Member>,
}

/// One container.
#[derive(Clone, Default)]
pub struct Member {
    /// Without its mounts, and what comes from Secrets and ConfigMaps.
    pub spec: ContainerSpec,
    pub mounts: Vec<Mounted>,
    /// Each gives all its keys as variables, after a prefix. A later one wins, and `spec.env` wins over all.
    pub env_from: Vec<(Store, String)>,
    /// By variable: a store, and one of its keys.
    pub env_keys: BTreeMap<String, (Store, String)>,
    pub env_facts: BTreeMap<String, Fact>,
    pub expansion: Expansion,
    /// It runs to its end before the next starts.
    pub is_init: bool,
    pub pull: Pull,
}

/// What a pod knows of itself only once it is placed.
#[derive(Clone, Copy)]
pub enum Fact {
    Name,
    Namespace,
    Address,
    Gateway,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum Pull {
    #[default]
    IfNotPresent,
    Always,
    Never,
}

#[derive(Clone)]
pub struct Mounted {
    pub source: Source,
    pub target: String,
    pub read_only: bool,
    pub sub_path: Option<String>,
}

impl Mounted {
    pub fn new(source: Source, target: String, read_only: bool) -> Self {
        Self { source, target, read_only, sub_path: None }
    }
}

#[derive(Clone)]
pub enum Source {
    Volume(String),
    /// A path of the machine, and what must be there.
    Path(String, Option<EntryType>),
    /// A directory with a file for each item, or else for each key; and their mode.
    Files(Store, Option<Vec<Item>>, Option<Mode>),
    Scratch(String),
    Tmpfs(Option<u64>),
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Item {
    /// The key whose value the file holds.
    pub key: String,
    /// The file's path in the volume.
    pub path: String,
    /// In place of `defaultMode`.
    pub mode: Option<Mode>,
}

/// A Secret or a ConfigMap.
#[derive(Clone)]
pub struct Store {
    pub kind: StoreKind,
    pub name: String,
    pub optional: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum StoreKind {
    Secret,
    ConfigMap,
}

impl Store {
    pub fn key(&self, user: &Key) -> Key {
        match self.kind {
            StoreKind::Secret => Key::new("Secret", &self.name),
            StoreKind::ConfigMap => {
                Key::new("ConfigMap", &self.name).in_namespace(Some(namespace(user)))
            }
        }
    }
}

impl std::fmt::Display for Store {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let kind = if self.kind == StoreKind::Secret { "Secret" } else { "ConfigMap" };
        write!(f, "the {kind} `{}`", self.name)
    }
}

/// Its name on the machine.
pub fn pod_name(key: &Key) -> String {
    format!("{}/{}", namespace(key), key.name)
}

pub fn namespace(key: &Key) -> &str {
    key.namespace.as_deref().unwrap_or("default")
}

/// The Network that a `network` field names.
pub fn network_key(network: &str) -> Option<Key> {
    (![HOST_NETWORK, NO_NETWORK].contains(&network)).then(|| Key::new("Network", network))
}

impl Member {
    pub fn stores(&self) -> impl Iterator<Item = &Store> {
        let mounted = self.mounts.iter().filter_map(|mount| match &mount.source {
            Source::Files(store, ..) => Some(store),
            _ => None,
        });
        mounted.chain(self.env_from.iter().chain(self.env_keys.values()).map(|(store, _)| store))
    }

    /// Whether it takes more than running to be ready.
    pub fn is_probed(&self) -> bool {
        let it = &self.spec.supervision;
        it.startup.is_some() || it.readiness.is_some() || it.post_start.is_some()
    }
}

impl Workload {
    pub fn network_key(&self) -> Option<Key> {
        network_key(self.network.as_deref()?)
    }

    /// The first has the default route, the name server and the published ports.
    pub fn network_keys(&self) -> Vec<Key> {
        let further = self.further_networks.iter().filter_map(|it| network_key(it));
        self.network_key().into_iter().chain(further).collect()
    }

    /// How long a container has to end by itself.
    pub fn grace(&self) -> Duration {
        self.grace_seconds.map_or(GRACE, |seconds| Duration::from_secs(seconds.into()))
    }

    pub fn main_members(&self) -> impl Iterator<Item = &Member> {
        self.members.iter().filter(|member| !member.is_init)
    }

    /// The outputs that its document alone decides.
    pub fn outputs(&self) -> [(&'static str, Value); 3] {
        let further = Some(&self.further_networks).filter(|it| !it.is_empty());
        [
            ("network", self.network_key().map(|it| it.name).into()),
            ("networks", json!(further)),
            ("expose", self.expose.into()),
        ]
    }

    pub fn is_on_host(&self) -> bool {
        self.network.as_deref() == Some(HOST_NETWORK)
    }

    /// Refuses parts that do not fit together.
    pub fn validate(&self) -> Result<()> {
        let networks = self.network_keys();
        let is_off = self.network.is_some()
            && self.network_key().is_none()
            && !self.further_networks.is_empty();
        let is_odd = self.further_networks.iter().any(|it| network_key(it).is_none());
        if is_off
            || is_odd
            || networks.len() > MOST_NETWORKS
            || repeated(networks.iter().map(|it| &it.name)).is_some()
        {
            let message = format!(
                "a Pod is on `host`, on `none`, or on up to {MOST_NETWORKS} different Networks"
            );
            return Err(Error::invalid(message).field("networks"));
        }
        if self.main_members().next().is_none() || self.members.len() > MOST_CONTAINERS {
            let message = format!("a Pod has from 1 to {MOST_CONTAINERS} containers");
            return Err(Error::invalid(message).field("containers"));
        }
        if let Some(name) = repeated(self.members.iter().map(|member| &member.spec.name)) {
            let message = format!("two containers are called `{name}`");
            let at = Vec::from_iter(self.main_members())
                .iter()
                .rposition(|it| it.spec.name == *name)
                .unwrap_or_default();
            return Err(Error::invalid(message).field(format!("containers[{at}].name")));
        }
        let ports = self.ports.iter().map(|port| (port.protocol_name(), port.outer));
        if let Some((protocol, port)) = repeated(ports) {
            let message = format!("the {protocol} port {port} is published twice");
            return Err(Error::invalid(message).field("ports"));
        }
        let is_mapped = |port: &&Port| port.outer != port.inner || port.address.is_some();
        if let Some(port) = self.ports.iter().find(is_mapped).filter(|_| self.is_on_host()) {
            return Err(Error::invalid(format!("`network: host` cannot map the port {port}"))
                .field("ports")
                .help("name a Network, or let the container listen on that port itself"));
        }
        for member in &self.members {
            if let Some(target) = repeated(member.mounts.iter().map(|mount| &mount.target)) {
                let message = format!("two things are mounted on {target}");
                return Err(Error::invalid(message).field("volumes"));
            }
        }
        Ok(())
    }

    pub fn dependencies(&self, key: &Key) -> Vec<Dependency> {
        let needs = |key| Dependency::OneOf(vec![key]);
        let mut all = Vec::from_iter(self.network_keys().into_iter().map(needs));
        // A policy for a whole Network holds before anything on it starts.
        all.extend(
            self.network_keys()
                .iter()
                .map(|it| Dependency::Claimant(format!("network-egress:{}", it.name))),
        );
        all.extend(self.logins.iter().map(|name| needs(Key::new("Secret", name))));
        // An Image's id does not say what it pulls, so all of them come first.
        let (kinds, labels) = (vec!["Image".into()], Fields::new());
        all.push(Dependency::Selected { kinds, namespace: None, labels });
        for member in &self.members {
            all.extend(member.stores().map(|store| match (store.optional, store.kind) {
                (false, _) => needs(store.key(key)),
                (true, StoreKind::Secret) => Dependency::Claimant(format!("secret:{}", store.name)),
                (true, StoreKind::ConfigMap) => {
                    Dependency::Claimant(format!("configmap:{}", pod_name(&store.key(key))))
                }
            }));
            for mount in &member.mounts {
                match &mount.source {
                    Source::Volume(name) => all.push(needs(Key::new("Volume", name))),
                    // A path that is not granted is for `plan` to refuse.
                    Source::Path(path, _) => {
                        if let Ok(location) = files::resolve(path, Access::Read) {
                            all.push(Dependency::Claimant(location.id()));
                            all.extend(location.parents());
                        }
                    }
                    _ => {}
                }
            }
        }
        all
    }
}

fn repeated<T: Ord + Clone>(items: impl IntoIterator<Item = T>) -> Option<T> {
    let mut seen = BTreeSet::new();
    items.into_iter().find(|item| !seen.insert(item.clone()))
}

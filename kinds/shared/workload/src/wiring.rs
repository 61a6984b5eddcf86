//! A pod's place on its Networks: leases, interfaces, firewall rules and names.

use std::net::Ipv4Addr;

use delonix_sdk::Input;
use delonix_sdk::containers::PodSpec;
use delonix_sdk::firewall::{Backend, Rule};
use delonix_sdk::links::{Attachment, Ipv4Net};
use delonix_sdk::prelude::*;

use crate::Instance;
use crate::launch::input;
use crate::model::{Workload, namespace, pod_name};

const LONGEST_HOSTNAME: usize = 64;

pub struct Wiring {
    first: Attachment,
    further: Vec<Attachment>,
    /// `None` on a macvlan, whose traffic does not pass through the machine.
    front: Option<Front>,
}

/// The rules and names that lead to one pod, or to all of a Deployment's.
pub struct Front {
    name: String,
    rules: Vec<Rule>,
    /// One for each Network.
    names: Vec<dns::NameSet>,
}

/// The outputs of a Network that has been made.
struct Network {
    key: Key,
    link: String,
    subnet: Ipv4Net,
    gateway: Option<Ipv4Addr>,
    is_macvlan: bool,
}

impl Network {
    fn of(key: Key, inputs: &[Input]) -> Option<Self> {
        let outputs = input(inputs, &key.kind, &key.name)?;
        let text = |name| outputs.get(name).and_then(Value::as_str);
        Some(Self {
            key,
            link: text("link")?.into(),
            subnet: text("subnet")?.parse().ok()?,
            gateway: text("gateway").and_then(|gateway| gateway.parse().ok()),
            is_macvlan: is_macvlan(outputs),
        })
    }
}

fn is_macvlan(outputs: &Fields) -> bool {
    outputs.get("driver").is_some_and(|driver| driver == "macvlan")
}

impl Wiring {
    /// `None` off a Network, and with no lease.
    pub fn find(instance: &Instance) -> Result<Option<Self>> {
        Self::new(instance, |network| {
            // A Network that is about to be replaced already tells of its new subnet.
            let fits = |it: &Ipv4Addr| network.subnet.contains(it) && Some(*it) != network.gateway;
            Ok(leases::find(&network.key, &instance.name())?.map(|lease| lease.addr()).filter(fits))
        })
    }

    /// `None` off a Network.
    pub fn acquire(instance: &Instance) -> Result<Option<Self>> {
        let wiring = Self::new(instance, |network| {
            Ok(Some(leases::acquire(&network.key, &instance.name(), None)?.addr()))
        })?;
        match lack(&instance.workload) {
            Some(lack) if wiring.is_none() => Err(Error::failed(lack)),
            _ => Ok(wiring),
        }
    }

    fn new(
        instance: &Instance,
        lease: impl Fn(&Network) -> Result<Option<Ipv4Addr>>,
    ) -> Result<Option<Self>> {
        let (name, mut all, mut is_served) = (instance.name(), Vec::new(), true);
        for (at, key) in instance.workload.network_keys().into_iter().enumerate() {
            let Some(network) = Network::of(key, instance.inputs) else { return Ok(None) };
            let Some(address) = lease(&network)? else { return Ok(None) };
            let address =
                Ipv4Net::new(address, network.subnet.prefix_len()).unwrap_or(network.subnet);
            let mut attachment = Attachment::new(&name, network.link, port(&name, at), address);
            (attachment.gateway, attachment.interface) =
                (network.gateway.filter(|_| at == 0), at as u8);
            is_served &= !network.is_macvlan;
            all.push(attachment);
        }
        let mut all = all.into_iter();
        let Some(first) = all.next() else { return Ok(None) };
        let mut wiring = Self { first, further: all.collect(), front: None };
        if is_served {
            let mut front = Front::to(&instance.key, &instance.workload, &[&wiring]);
            front.rules.extend(
                wiring
                    .attachments()
                    .map(|it| Rule::Pin { link: it.port.clone(), address: it.address.addr() }),
            );
            wiring.front = Some(front);
        }
        Ok(Some(wiring))
    }

    fn attachments(&self) -> impl Iterator<Item = &Attachment> {
        [&self.first].into_iter().chain(&self.further)
    }

    /// On its first Network.
    pub fn attachment(&self) -> &Attachment {
        &self.first
    }

    pub fn address(&self) -> Ipv4Addr {
        self.first.address.addr()
    }

    pub fn gateway(&self) -> Option<Ipv4Addr> {
        self.first.gateway
    }

    pub fn link(&self) -> &str {
        &self.first.link
    }

    pub fn drift(&self) -> Result<Option<String>> {
        for attachment in self.attachments() {
            if let Some(how) = links::detached(attachment)? {
                return Ok(Some(how));
            }
        }
        self.front_drift()
    }

    /// All that can be amiss while the pod has no namespaces.
    pub fn front_drift(&self) -> Result<Option<String>> {
        self.front.as_ref().map_or(Ok(None), Front::drift)
    }

    /// The rules come first, so that no interface is ever there unpinned.
    pub fn connect(&self) -> Result<()> {
        self.put_front()?;
        self.attachments().try_for_each(links::attach)
    }

    pub fn put_front(&self) -> Result<()> {
        // Its Network may have been a bridge before.
        self.front.as_ref().map_or_else(|| Front::remove(&self.first.pod, 1), Front::put)
    }
}

impl Front {
    /// The pods share each port and each name, as far as they are ready.
    pub fn shared(key: &Key, workload: &Workload, pods: &[&Wiring]) -> Self {
        let mut front = Self::to(key, workload, pods);
        front.names.iter_mut().for_each(|names| names.only_ready = true);
        front
    }

    fn to(key: &Key, workload: &Workload, pods: &[&Wiring]) -> Self {
        let ends = Vec::from_iter(pods.iter().map(|it| (it.link(), it.address())));
        let short = [host_name(key)]
            .into_iter()
            .chain(workload.aliases.clone())
            .map(|name| name.to_ascii_lowercase());
        let all = Vec::from_iter(
            short
                .flat_map(|name| [format!("{name}.{}", domain(key)), name])
                .filter(|name| dns::is_name(name)),
        );
        let on_network = |(at, attachment): (usize, &Attachment)| {
            let addresses =
                || pods.iter().filter_map(|it| Some(it.attachments().nth(at)?.address.addr()));
            let mut set = all.iter().fold(dns::NameSet::on([&attachment.link]), |set, name| {
                set.name(name, addresses())
            });
            set.sees = pods
                .iter()
                .take(1)
                .filter(|_| at == 0)
                .flat_map(|it| &it.further)
                .map(|it| it.link.clone())
                .collect();
            set
        };
        let names = pods
            .iter()
            .take(1)
            .flat_map(|it| it.attachments().enumerate())
            .map(on_network)
            .collect();
        Self { name: pod_name(key), rules: published(workload, &ends), names }
    }

    pub fn drift(&self) -> Result<Option<String>> {
        let has_rules = !self.rules.is_empty() || firewall::get(&self.name)?.is_some();
        if has_rules && let Some(drift) = firewall::drift(&self.name, &self.rules)? {
            return Ok(Some(drift));
        }
        for (at, names) in self.names.iter().enumerate() {
            if dns::get(&numbered(&self.name, at))?.as_ref() != Some(names) {
                return Ok(Some("its DNS names are out of date".into()));
            }
        }
        Ok(None)
    }

    pub fn put(&self) -> Result<()> {
        firewall::put(&self.name, &self.rules)?;
        self.names
            .iter()
            .enumerate()
            .try_for_each(|(at, names)| dns::put(&numbered(&self.name, at), names))
    }

    pub fn remove(name: &str, networks: usize) -> Result<()> {
        (0..networks).try_for_each(|at| dns::remove(&numbered(name, at)))?;
        firewall::remove(name)
    }
}

/// Why a workload that has no `Wiring` is not as it should be.
pub fn lack(workload: &Workload) -> Option<String> {
    let names = Vec::from_iter(workload.network_keys().into_iter().map(|it| it.name));
    (!names.is_empty())
        .then(|| format!("it has no address on the Network `{}`", names.join("` or `")))
}

/// The first of its Networks that is a macvlan.
pub fn macvlan(Instance { workload, inputs, .. }: &Instance) -> Option<String> {
    let mut networks = workload.network_keys().into_iter();
    networks.find(|it| input(inputs, &it.kind, &it.name).is_some_and(is_macvlan)).map(|it| it.name)
}

/// The Networks need not have been made yet.
pub fn check(instance: &Instance) -> Result<()> {
    let workload = &instance.workload;
    match macvlan(instance) {
        None if workload.network_key().is_none() => Ok(()),
        None => {
            let (name, address) = (instance.name(), Ipv4Addr::UNSPECIFIED);
            let pin = Rule::Pin { link: port(&name, 0), address };
            firewall::check(&name, &[published(workload, &[("", address)]), vec![pin]].concat())
        }
        Some(name) if !workload.further_networks.is_empty() => {
            Err(Error::conflict(format!("the macvlan Network `{name}` must be a Pod's only one")))
        }
        Some(_) if workload.ports.is_empty() && workload.aliases.is_empty() => Ok(()),
        Some(name) => Err(Error::conflict(format!(
            "the macvlan Network `{name}` has no published ports or aliases"
        ))
        .help("take them out: its neighbours reach it at its own address")),
    }
}

/// The leases go last, so that no rule or name ever leads to their next holders.
pub fn disconnect(key: &Key, networks: &[Key]) -> Result<()> {
    let pod = pod_name(key);
    if !networks.is_empty() {
        (0..networks.len()).try_for_each(|at| links::remove(&port(&pod, at)))?;
        Front::remove(&pod, networks.len())?;
    }
    networks.iter().try_for_each(|network| leases::release(network, &pod))
}

pub fn pod_spec(Instance { key, workload, .. }: &Instance, wiring: Option<&Wiring>) -> PodSpec {
    let own_name = || host_name(key).chars().take(LONGEST_HOSTNAME).collect();
    let served = wiring.filter(|wiring| wiring.front.is_some());
    // A short name means a Service, or else a workload, of its own namespace before any other.
    let services = format!("{}.{}", namespace(key).to_ascii_lowercase(), dns::DOMAIN);
    let domains = [services, domain(key)].into_iter();
    let mut pod = PodSpec::new(pod_name(key), workload.hostname.clone().unwrap_or_else(own_name));
    pod.host_network = workload.is_on_host();
    pod.address = wiring.map(Wiring::address);
    pod.addresses = wiring.iter().flat_map(|it| &it.further).map(|it| it.address.addr()).collect();
    pod.hosts = workload.hosts.clone();
    pod.dns_servers = served.and_then(Wiring::gateway).into_iter().collect();
    pod.dns_search = domains.filter(|domain| served.is_some() && dns::is_name(domain)).collect();
    pod.scratch = workload.scratch.clone();
    pod
}

/// A Deployment's pod `web/0` is `web-0`.
pub fn host_name(key: &Key) -> String {
    key.name.replace('/', "-")
}

/// A name for what a pod has on one of its Networks.
fn numbered(pod: &str, at: usize) -> String {
    if at == 0 { pod.into() } else { format!("{pod}#{at}") }
}

fn port(pod: &str, at: usize) -> String {
    links::name("dlxp", &numbered(pod, at))
}

fn domain(key: &Key) -> String {
    format!("{}.pod.{}", namespace(key).to_ascii_lowercase(), dns::DOMAIN)
}

fn published(workload: &Workload, ends: &[(&str, Ipv4Addr)]) -> Vec<Rule> {
    // The order of `ports` means nothing.
    let mut ports = workload.ports.clone();
    ports.sort_by_key(|port| (port.outer, port.protocol_name()));
    let each = ports.iter().flat_map(|port| {
        ends.iter().map(|&(link, address)| Rule::Publish {
            protocol: port.protocol,
            address: port.address,
            port: port.outer,
            to: Backend { link: link.into(), address, port: port.inner },
        })
    });
    each.collect()
}

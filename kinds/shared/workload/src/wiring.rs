//! A workload's place on its Network: a lease, an interface, firewall rules and names.

use std::net::Ipv4Addr;

use delonix_sdk::Input;
use delonix_sdk::containers::PodSpec;
use delonix_sdk::firewall::{Backend, Rule};
use delonix_sdk::links::{Attachment, Ipv4Net};
use delonix_sdk::prelude::*;

use crate::launch::input;
use crate::model::{Workload, namespace, pod_name};

const LONGEST_HOSTNAME: usize = 64;

pub struct Wiring {
    attachment: Attachment,
    /// `None` on a macvlan, whose traffic does not pass through the machine.
    services: Option<(Vec<Rule>, dns::NameSet)>,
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
    fn of(workload: &Workload, inputs: &[Input]) -> Option<Self> {
        let key = workload.network_key()?;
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
    pub fn find(workload: &Workload, key: &Key, inputs: &[Input]) -> Result<Option<Self>> {
        let Some(network) = Network::of(workload, inputs) else { return Ok(None) };
        let lease = leases::find(&network.key, &pod_name(key))?;
        // A Network that is about to be replaced already tells of its new subnet.
        let fits = |it: &Ipv4Addr| network.subnet.contains(it) && Some(*it) != network.gateway;
        let address = lease.map(|lease| lease.addr()).filter(fits);
        Ok(address.map(|address| Self::new(workload, key, network, address)))
    }

    /// `None` off a Network.
    pub fn acquire(workload: &Workload, key: &Key, inputs: &[Input]) -> Result<Option<Self>> {
        let Some(network) = Network::of(workload, inputs) else {
            return lack(workload).map_or(Ok(None), |lack| Err(Error::failed(lack)));
        };
        let lease = leases::acquire(&network.key, &pod_name(key), None)?;
        Ok(Some(Self::new(workload, key, network, lease.addr())))
    }

    fn new(workload: &Workload, key: &Key, network: Network, address: Ipv4Addr) -> Self {
        let Network { link, subnet, gateway, is_macvlan, .. } = network;
        let services = (!is_macvlan)
            .then(|| (rules(workload, key, &link, address), names(workload, key, &link, address)));
        let address = Ipv4Net::new(address, subnet.prefix_len()).unwrap_or(subnet);
        let mut attachment = Attachment::new(pod_name(key), link, port(key), address);
        attachment.gateway = gateway;
        Self { attachment, services }
    }

    pub fn address(&self) -> Ipv4Addr {
        self.attachment.address.addr()
    }

    pub fn link(&self) -> &str {
        &self.attachment.link
    }

    pub fn drift(&self) -> Result<Option<String>> {
        let (pod, detached) = (&self.attachment.pod, links::detached(&self.attachment)?);
        let (Some((rules, names)), None) = (&self.services, &detached) else { return Ok(detached) };
        if let Some(drift) = firewall::drift(pod, rules)? {
            return Ok(Some(drift));
        }
        let is_named = dns::get(pod)?.is_some_and(|found| found == *names);
        Ok((!is_named).then(|| "its DNS names are out of date".into()))
    }

    /// The rules come first, so that the interface is never there unpinned.
    pub fn connect(&self) -> Result<()> {
        let pod = &self.attachment.pod;
        match &self.services {
            Some((rules, names)) => {
                firewall::put(pod, rules)?;
                dns::put(pod, names)?;
            }
            // Its Network may have been a bridge before.
            None => withdraw(pod)?,
        }
        links::attach(&self.attachment)
    }
}

/// Why a workload that has no `Wiring` is not as it should be.
pub fn lack(workload: &Workload) -> Option<String> {
    let network = workload.network_key()?;
    Some(format!("it has no address on the Network `{}`", network.name))
}

/// The Network need not have been made yet.
pub fn check(workload: &Workload, key: &Key, inputs: &[Input]) -> Result<()> {
    let Some(network) = workload.network_key() else { return Ok(()) };
    if !input(inputs, &network.kind, &network.name).is_some_and(is_macvlan) {
        return firewall::check(&pod_name(key), &rules(workload, key, "", Ipv4Addr::UNSPECIFIED));
    }
    if workload.ports.is_empty() && workload.aliases.is_empty() {
        return Ok(());
    }
    let name = network.name;
    Err(Error::conflict(format!("the macvlan Network `{name}` has no published ports or aliases"))
        .help("take them out: its neighbours reach it at its own address"))
}

/// The lease goes last, so that no rule or name ever leads to its next holder.
pub fn disconnect(key: &Key, network: &Key) -> Result<()> {
    let pod = pod_name(key);
    links::remove(&port(key))?;
    withdraw(&pod)?;
    leases::release(network, &pod)
}

fn withdraw(pod: &str) -> Result<()> {
    dns::remove(pod)?;
    firewall::remove(pod)
}

pub fn pod_spec(workload: &Workload, key: &Key, wiring: Option<&Wiring>) -> PodSpec {
    let own_name = || key.name.chars().take(LONGEST_HOSTNAME).collect();
    let served = wiring.filter(|wiring| wiring.services.is_some());
    // A short name means a Service, or else a workload, of its own namespace before any other.
    let services = format!("{}.{}", namespace(key).to_ascii_lowercase(), dns::DOMAIN);
    let domains = [services, domain(key)].into_iter();
    let mut pod = PodSpec::new(pod_name(key), workload.hostname.clone().unwrap_or_else(own_name));
    pod.host_network = workload.is_on_host();
    pod.address = wiring.map(Wiring::address);
    pod.hosts = workload.hosts.clone();
    pod.dns_servers = served.and_then(|wiring| wiring.attachment.gateway).into_iter().collect();
    pod.dns_search = domains.filter(|domain| served.is_some() && dns::is_name(domain)).collect();
    pod.scratch = workload.scratch.clone();
    pod
}

fn port(key: &Key) -> String {
    links::name("dlxp", &pod_name(key))
}

fn domain(key: &Key) -> String {
    format!("{}.pod.{}", namespace(key).to_ascii_lowercase(), dns::DOMAIN)
}

fn rules(workload: &Workload, key: &Key, link: &str, address: Ipv4Addr) -> Vec<Rule> {
    // The order of `ports` means nothing.
    let mut ports = workload.ports.clone();
    ports.sort_by_key(|port| (port.outer, port.protocol_name()));
    let published = ports.iter().map(|port| Rule::Publish {
        protocol: port.protocol,
        address: port.address,
        port: port.outer,
        to: Backend { link: link.into(), address, port: port.inner },
    });
    published.chain([Rule::Pin { link: port(key), address }]).collect()
}

fn names(workload: &Workload, key: &Key, link: &str, address: Ipv4Addr) -> dns::NameSet {
    let short = [&key.name].into_iter().chain(&workload.aliases);
    let all = short.map(|name| name.to_ascii_lowercase());
    let all = all.flat_map(|name| [format!("{name}.{}", domain(key)), name]);
    let valid = all.filter(|name| dns::is_name(name));
    valid.fold(dns::NameSet::on([link]), |names, name| names.name(&name, [address]))
}

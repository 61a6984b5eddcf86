//! A pod's interfaces.

use std::net::Ipv4Addr;
use std::os::fd::{AsRawFd, OwnedFd};

use delonix_linux::node::{failed, invalid, within};
use delonix_model::Fault;
use ipnet::Ipv4Net;
use rtnetlink::packet_route::link::LinkAttribute;

use super::change::{macvlan, veth};
use super::link::{Device, Link, Route, mac_of};
use super::machine::{LinkTable, Seen};
use super::netlink::Netlink;
use super::{Links, Owner, machine, write};

pub struct Attachment {
    /// Its name in the pod.
    pub interface: String,
    pub link: String,
    pub port: String,
    pub address: Ipv4Net,
    pub gateway: Option<Ipv4Addr>,
}

impl Links {
    pub(super) fn attach(&self, pod: &str, attachment: &Attachment) -> Result<(), Fault> {
        self.allow(attachment)?;
        let network = (self.pod_networks.0)(pod)?;
        write(&self.run.node, |netlink, machine| {
            let base = self.base(machine, attachment)?;
            let base =
                base.ok_or_else(|| invalid(format!("there is no link {}", attachment.link)))?;
            self.owner.attach(netlink, machine, base, &network, attachment)
        })
    }

    pub(super) fn detached(
        &self,
        pod: &str,
        attachment: &Attachment,
    ) -> Result<Option<String>, Fault> {
        self.allow(attachment)?;
        let machine = machine(&self.run.node)?;
        let Some(base) = self.base(&machine, attachment)? else {
            return Ok(Some(format!("the link {} is missing", attachment.link)));
        };
        let network = (self.pod_networks.0)(pod)?;
        let inside = within(&network, || LinkTable::read(&Netlink::open()?))?;
        Ok(self.owner.detached(&machine, base, &inside, attachment))
    }

    fn allow(&self, attachment: &Attachment) -> Result<(), Fault> {
        self.policy.name_or_parent(&attachment.link)?;
        self.policy.name(&attachment.port)?;
        self.policy.subnet(attachment.address)?;
        match attachment.gateway.filter(|gateway| !attachment.address.contains(gateway)) {
            Some(gateway) => Err(invalid(format!(
                "the gateway {gateway} is outside {}",
                attachment.address.trunc()
            ))),
            None => Ok(()),
        }
    }

    /// The link to join. One that is not this stack's is only ever a macvlan's parent.
    fn base<'a>(
        &self,
        machine: &'a LinkTable,
        attachment: &Attachment,
    ) -> Result<Option<LowerLink<'a>>, Fault> {
        let Some(seen) = machine.find(&attachment.link) else { return Ok(None) };
        let is_ours = self.owner.shares_stack(seen) && self.policy.name(&attachment.link).is_ok();
        match seen.link.device {
            Device::Bridge if is_ours => Ok(Some(LowerLink::Bridge(seen))),
            Device::Macvlan(_) if is_ours => Ok(Some(LowerLink::Parent(seen))),
            _ if self.policy.parent(&attachment.link).is_ok() => Ok(Some(LowerLink::Parent(seen))),
            _ if is_ours => {
                Err(invalid(format!("{} is neither a bridge nor a macvlan", attachment.link)))
            }
            _ => Err(self.owner.not_ours(seen)),
        }
    }
}

#[derive(Clone, Copy)]
pub enum LowerLink<'a> {
    Bridge(&'a Seen),
    Parent(&'a Seen),
}

impl Attachment {
    fn port(&self, bridge: &Seen) -> Link {
        let port = Link::new(&self.port, Device::Veth(String::new()));
        Link { master: Some(self.link.clone()), mtu: bridge.link.mtu, ..port }
    }

    fn inner(&self, base: LowerLink) -> Link {
        let (device, mtu) = match base {
            LowerLink::Bridge(bridge) => (Device::Veth(String::new()), bridge.link.mtu),
            LowerLink::Parent(_) => (Device::Macvlan(String::new()), None),
        };
        let default =
            self.gateway.map(|gateway| Route { to: Ipv4Net::default(), via: Some(gateway) });
        let (addresses, routes) = (vec![self.address], Vec::from_iter(default));
        Link { mtu, addresses, routes, ..Link::new(&self.interface, device) }
    }
}

impl Owner {
    pub fn detached(
        &self,
        machine: &LinkTable,
        base: LowerLink,
        inside: &LinkTable,
        attachment: &Attachment,
    ) -> Option<String> {
        let name = &attachment.interface;
        let Some(inner) = inside.find(name) else { return Some(format!("it has no {name}")) };
        let lower = match base {
            LowerLink::Bridge(bridge) => {
                if let Some(how) = self.differs(machine, &attachment.port(bridge)) {
                    return Some(how);
                }
                machine.find(&attachment.port).filter(|port| port.hairpin).map(|port| port.index)
            }
            // The kernel puts a macvlan's macvlan beside it.
            LowerLink::Parent(seen) if matches!(seen.link.device, Device::Macvlan(_)) => seen.lower,
            LowerLink::Parent(seen) => Some(seen.index),
        };
        // What the pod has added for itself, if it may, is its own business.
        let (wanted, mut found) = (attachment.inner(base), inner.link.clone());
        found.addresses.retain(|address| wanted.addresses.contains(address));
        found.routes.retain(|route| wanted.routes.contains(route));
        let is_joined = inner.lower == lower && inner.mac == mac_of(attachment.address);
        let unjoined = || (!is_joined).then(|| format!("is not joined to {}", attachment.link));
        wanted.difference(&found).or_else(unjoined).map(|how| format!("its {name} {how}"))
    }

    /// Whatever is amiss, both ends are made anew: the pod's sockets outlive that.
    pub fn attach(
        &self,
        netlink: &Netlink,
        machine: &LinkTable,
        base: LowerLink,
        network: &OwnedFd,
        attachment: &Attachment,
    ) -> Result<(), Fault> {
        refuse_own_namespace(network)?;
        let (pod, inside) = within(network, || {
            let pod = Netlink::open()?;
            LinkTable::read(&pod).map(|inside| (pod, inside))
        })?;
        if self.detached(machine, base, &inside, attachment).is_none() {
            return Ok(());
        }
        let (port, name) = (attachment.port.as_str(), attachment.interface.as_str());
        self.check_among(machine, &Link::new(port, Device::Veth(port.into())), |_| true)?;
        self.remove(netlink, machine, port)?;
        [name, port]
            .iter()
            .filter_map(|name| inside.find(name))
            .try_for_each(|it| pod.delete(it))?;

        // It is born under the port's name, since the machine may have an eth0 of its own.
        let mut far = vec![
            LinkAttribute::NetNsFd(network.as_raw_fd()),
            LinkAttribute::Address(mac_of(attachment.address)),
        ];
        match base {
            LowerLink::Bridge(bridge) => {
                far.push(LinkAttribute::IfName(port.into()));
                let mut near = vec![veth(far), LinkAttribute::Group(self.0.group())];
                // A port with a smaller MTU would lower the bridge's.
                near.extend(bridge.link.mtu.map(LinkAttribute::Mtu));
                near.push(LinkAttribute::Controller(bridge.index));
                netlink.create(port, near)?;
                let seen = netlink.look_up(port)?;
                netlink.stamp(&seen, &self.0)?;
                // A published port or a virtual address may lead back to the pod that asks.
                netlink.hairpin(&seen)?;
                netlink.shape(&seen, &attachment.port(bridge))?;
            }
            LowerLink::Parent(parent) => netlink.create(port, [macvlan(parent), far].concat())?,
        }
        within(network, || {
            pod.set(&pod.look_up(port)?, vec![LinkAttribute::IfName(name.into())])?;
            pod.shape(&pod.look_up(name)?, &attachment.inner(base))
        })
    }
}

/// A pod on the machine's own network would have us remove the machine's `eth0`.
fn refuse_own_namespace(network: &OwnedFd) -> Result<(), Fault> {
    let both = rustix::fs::stat("/proc/thread-self/ns/net")
        .and_then(|own| Ok((own, rustix::fs::fstat(network)?)));
    let (own, pods) = both.map_err(|error| failed("look at a network namespace", error))?;
    match (own.st_dev, own.st_ino) == (pods.st_dev, pods.st_ino) {
        true => Err(invalid("a pod on the machine's own network cannot be given a link")),
        false => Ok(()),
    }
}

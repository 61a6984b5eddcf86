//! The calls of `links`, and its values as they cross the contract.

use delonix_linux::node::invalid;
use delonix_model::Fault;
use delonix_runtime::HostCall;
use delonix_runtime::wit::{Reply, links as wire};

use super::Links;
use super::link::{Device, Link, Route, Stamp};
use super::pod::Attachment;
use crate::capabilities::leases::address::{address, subnet};
use crate::capability::Calls;

/// Of one link's addresses, of its routes, and of its peers.
const MOST: usize = 1024;
const MOST_AVOIDED: usize = 65_536;
const LAST_VNI: u32 = (1 << 24) - 1;

impl wire::Host for Calls<'_, Links> {
    fn get(&mut self, name: String) -> Reply<Option<wire::Found>> {
        self.call(HostCall::observe("links.get", &name), |links| Ok(links.get(&name)?.map(found)))
    }

    fn check(&mut self, link: wire::Link) -> Reply<()> {
        self.call(HostCall::observe("links.check", &link.name), |links| {
            links.check(&wanted(&link)?)
        })
    }

    fn differs(&mut self, link: wire::Link) -> Reply<Option<String>> {
        self.call(HostCall::observe("links.differs", &link.name), |links| {
            links.differs(&wanted(&link)?)
        })
    }

    fn put(&mut self, link: wire::Link) -> Reply<()> {
        self.call(HostCall::write("links.put", &link.name), |links| links.put(&wanted(&link)?))
    }

    fn remove(&mut self, name: String) -> Reply<()> {
        self.call(HostCall::write("links.remove", &name), |links| links.remove(&name))
    }

    fn free_subnet(
        &mut self,
        range: String,
        prefix: u8,
        seed: String,
        avoid: Vec<String>,
    ) -> Reply<Option<String>> {
        self.call(HostCall::observe("links.free-subnet", &range), |links| {
            let avoid = each(&avoid, MOST_AVOIDED, |text| subnet(text))?;
            let free = links.free_subnet(subnet(&range)?, prefix, &seed, avoid)?;
            Ok(free.map(|subnet| subnet.to_string()))
        })
    }

    fn attach(&mut self, asked: wire::Attachment) -> Reply<()> {
        self.call(HostCall::write("links.attach", &asked.pod), |links| {
            links.attach(&asked.pod, &attachment(&asked)?)
        })
    }

    fn detached(&mut self, asked: wire::Attachment) -> Reply<Option<String>> {
        self.call(HostCall::observe("links.detached", &asked.pod), |links| {
            links.detached(&asked.pod, &attachment(&asked)?)
        })
    }
}

fn each<T, U>(
    items: &[T],
    most: usize,
    read: impl Fn(&T) -> Result<U, Fault>,
) -> Result<Vec<U>, Fault> {
    if items.len() > most {
        return Err(invalid(format!("gave a list of more than {most} addresses")));
    }
    items.iter().map(read).collect()
}

fn wanted(link: &wire::Link) -> Result<Link, Fault> {
    let device = match &link.device {
        wire::Device::Bridge => Device::Bridge,
        wire::Device::Veth(peer) => Device::Veth(peer.clone()),
        wire::Device::Vxlan(vxlan) if vxlan.vni > LAST_VNI => {
            return Err(invalid(format!("a VNI is at most {LAST_VNI}")));
        }
        wire::Device::Vxlan(wire::Vxlan { vni, parent, peers, .. }) => {
            let peers = each(peers, MOST, |text| address(text))?;
            Device::Vxlan { vni: *vni, parent: parent.clone(), peers }
        }
        wire::Device::Macvlan(parent) => Device::Macvlan(parent.clone()),
        wire::Device::Other(name) => Device::Other(name.clone()),
    };
    if !link.up && !link.routes.is_empty() {
        return Err(invalid("a link that is down can have no routes"));
    }
    let route = |route: &wire::Route| {
        let via = route.via.as_deref().map(address).transpose()?;
        Ok(Route { to: subnet(&route.to)?.trunc(), via })
    };
    Ok(Link {
        name: link.name.clone(),
        device,
        master: link.master.clone(),
        up: link.up,
        mtu: link.mtu,
        addresses: each(&link.addresses, MOST, |text| subnet(text))?,
        routes: each(&link.routes, MOST, route)?,
        forwarding: link.forwarding,
    })
}

fn attachment(asked: &wire::Attachment) -> Result<Attachment, Fault> {
    #[derive(Default, serde::Deserialize)]
    #[serde(default)]
    struct AttachmentExtras {
        interface: u8,
    }
    let AttachmentExtras { interface } = crate::capabilities::extras::read(&asked.extras)?;
    Ok(Attachment {
        interface: format!("eth{interface}"),
        link: asked.link.clone(),
        port: asked.port.clone(),
        address: subnet(&asked.address)?,
        gateway: asked.gateway.as_deref().map(address).transpose()?,
    })
}

fn found((link, stamp): (Link, Option<Stamp>)) -> wire::Found {
    let Link { name, device, master, up, mtu, addresses, routes, forwarding } = link;
    let device = match device {
        Device::Bridge => wire::Device::Bridge,
        Device::Veth(peer) => wire::Device::Veth(peer),
        Device::Vxlan { vni, parent, peers } => {
            let peers = peers.iter().map(ToString::to_string).collect();
            wire::Device::Vxlan(wire::Vxlan { vni, parent, peers, extras: String::new() })
        }
        Device::Macvlan(parent) => wire::Device::Macvlan(parent),
        Device::Other(name) => wire::Device::Other(name),
    };
    let route =
        |Route { to, via }| wire::Route { to: to.to_string(), via: via.map(|via| via.to_string()) };
    let routes = routes.into_iter().map(route).collect();
    let addresses = addresses.iter().map(ToString::to_string).collect();
    let extras = String::new();
    wire::Found {
        link: wire::Link { name, device, master, up, mtu, addresses, routes, forwarding, extras },
        stamp: stamp.map(|Stamp { stack, kind }| wire::Stamp { stack, kind }),
        extras: String::new(),
    }
}

//! The requests that change links. Nothing here asks whose a link is.

use std::fmt::Display;
use std::io::{self, ErrorKind};
use std::net::Ipv4Addr;
use std::time::Duration;

use delonix_linux::node::failed;
use delonix_model::Fault;
use ipnet::Ipv4Net;
use rtnetlink::packet_core::{NLM_F_APPEND, NLM_F_CREATE};
use rtnetlink::packet_route::address::AddressMessage;
use rtnetlink::packet_route::link::{
    InfoBridgePort, InfoData, InfoKind, InfoPortData, InfoPortKind, InfoVeth, LinkAttribute,
    LinkFlags, LinkInfo, LinkMessage,
};
use rtnetlink::packet_route::neighbour::{
    NeighbourAttribute, NeighbourFlags, NeighbourMessage, NeighbourState,
};
use rtnetlink::packet_route::route::{RouteMessage, RouteProtocol, RouteScope};
use rtnetlink::packet_route::{AddressFamily, RouteNetlinkMessage as Message};
use rtnetlink::{AddressMessageBuilder, RouteMessageBuilder};
use rustix::io::Errno;

use super::link::{Link, Route, Stamp, without};
use super::machine::{FLOOD, LinkTable, Seen};
use super::netlink::{NEW, Netlink};

/// How long a dying namespace may hold on to a MAC.
const PAUSES: [Duration; 100] = [Duration::from_millis(30); 100];

impl Netlink {
    pub fn create(&self, name: &str, mut attributes: Vec<LinkAttribute>) -> Result<(), Fault> {
        attributes.push(LinkAttribute::IfName(name.into()));
        let made = self.ask(Message::NewLink(message(0, attributes)), NEW);
        made.map_err(|error| failed(format_args!("make the link {name}"), error))
    }

    pub fn delete(&self, seen: &Seen) -> Result<(), Fault> {
        match self.ask(Message::DelLink(message(seen.index, Vec::new())), 0) {
            // It went with its other end, or with its namespace.
            Err(error) if Errno::from_io_error(&error) == Some(Errno::NODEV) => Ok(()),
            result => result.map_err(failure("remove", seen)),
        }
    }

    /// Looks up a link that was just made.
    pub fn look_up(&self, name: &str) -> Result<Seen, Fault> {
        let seen = LinkTable::read(self)?.take(name);
        seen.ok_or_else(|| failed(format_args!("set up the link {name}"), "it has gone"))
    }

    pub fn set(&self, seen: &Seen, attributes: Vec<LinkAttribute>) -> Result<(), Fault> {
        self.ask(Message::NewLink(message(seen.index, attributes)), 0)
            .map_err(failure("set up", seen))
    }

    pub fn stamp(&self, seen: &Seen, stamp: &Stamp) -> Result<(), Fault> {
        self.set(seen, vec![LinkAttribute::IfAlias(stamp.alias()), LinkAttribute::Group(0)])
    }

    pub fn hairpin(&self, port: &Seen) -> Result<(), Fault> {
        let data = InfoPortData::BridgePort(vec![InfoBridgePort::HairpinMode(true)]);
        let info = vec![LinkInfo::PortKind(InfoPortKind::Bridge), LinkInfo::PortData(data)];
        self.set(port, vec![LinkAttribute::LinkInfo(info)])
    }

    /// Gives a link the wanted MTU, state, addresses, routes and peers.
    pub fn shape(&self, seen: &Seen, wanted: &Link) -> Result<(), Fault> {
        let (index, found) = (seen.index, &seen.link);
        if let Some(mtu) = wanted.mtu {
            self.set(seen, vec![LinkAttribute::Mtu(mtu)])?;
        }
        // The rules are for IPv4, so a link-local address would be a way round them.
        switch(&format!("ipv6/conf/{}/disable_ipv6", found.name))?;
        if wanted.forwarding {
            switch(&format!("ipv4/conf/{}/forwarding", found.name))?;
        }
        self.power(seen, wanted.up)
            .map_err(failure(if wanted.up { "bring up" } else { "take down" }, seen))?;

        for route in without(&found.routes, &wanted.routes) {
            let mut request = route_message(index, route);
            (request.header.protocol, request.header.scope) =
                (RouteProtocol::Unspec, RouteScope::NoWhere);
            self.ask(Message::DelRoute(request), 0)
                .map_err(failure(format!("remove the route {route} from"), seen))?;
        }
        // Last first: the kernel takes a subnet's later addresses away with its first.
        for address in Vec::from_iter(without(&found.addresses, &wanted.addresses)).iter().rev() {
            let request = Message::DelAddress(address_message(index, address));
            self.ask(request, 0).map_err(failure(format!("remove {address} from"), seen))?;
        }
        for peer in without(found.device.peers(), wanted.device.peers()) {
            let request = Message::DelNeighbour(peer_message(index, *peer));
            self.ask(request, 0).map_err(failure(format!("remove the peer {peer} from"), seen))?;
        }

        // All are asked for, since a removal may have taken wanted ones along.
        for address in &wanted.addresses {
            let request = Message::NewAddress(address_message(index, address));
            self.ensure(request, NEW).map_err(failure(format!("add {address} to"), seen))?;
        }
        for route in &wanted.routes {
            let request = Message::NewRoute(route_message(index, route));
            self.ensure(request, NEW)
                .map_err(failure(format!("add the route {route} on"), seen))?;
        }
        for peer in without(wanted.device.peers(), found.device.peers()) {
            let request = Message::NewNeighbour(peer_message(index, *peer));
            let added = self.ensure(request, NLM_F_CREATE | NLM_F_APPEND);
            added.map_err(failure(format!("add the peer {peer} to"), seen))?;
        }
        Ok(())
    }

    fn power(&self, seen: &Seen, up: bool) -> io::Result<()> {
        let mut request = message(seen.index, Vec::new());
        request.header.change_mask = LinkFlags::Up;
        request.header.flags.set(LinkFlags::Up, up);
        let mut pauses = PAUSES.into_iter();
        loop {
            match (self.ask(Message::NewLink(request.clone()), 0), pauses.next()) {
                (Err(error), Some(pause)) if error.kind() == ErrorKind::AddrInUse => {
                    std::thread::sleep(pause)
                }
                (result, _) => return result,
            }
        }
    }

    fn ensure(&self, request: Message, flags: u16) -> io::Result<()> {
        match self.ask(request, flags) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
            result => result,
        }
    }
}

pub fn info(kind: InfoKind, data: InfoData) -> LinkAttribute {
    LinkAttribute::LinkInfo(vec![LinkInfo::Kind(kind), LinkInfo::Data(data)])
}

/// A veth whose other end has these attributes.
pub fn veth(peer: Vec<LinkAttribute>) -> LinkAttribute {
    info(InfoKind::Veth, InfoData::Veth(InfoVeth::Peer(message(0, peer))))
}

pub fn macvlan(parent: &Seen) -> Vec<LinkAttribute> {
    use rtnetlink::packet_route::link::{InfoMacVlan, MacVlanMode};
    let data = InfoData::MacVlan(vec![InfoMacVlan::Mode(MacVlanMode::Bridge)]);
    vec![info(InfoKind::MacVlan, data), LinkAttribute::Link(parent.index)]
}

fn message(index: u32, attributes: Vec<LinkAttribute>) -> LinkMessage {
    let mut message = LinkMessage::default();
    (message.header.index, message.attributes) = (index, attributes);
    message
}

fn address_message(index: u32, address: &Ipv4Net) -> AddressMessage {
    let builder = AddressMessageBuilder::<Ipv4Addr>::new().index(index);
    builder.address(address.addr(), address.prefix_len()).build()
}

fn route_message(index: u32, route: &Route) -> RouteMessage {
    let builder = RouteMessageBuilder::<Ipv4Addr>::new().output_interface(index);
    let builder = builder.destination_prefix(route.to.addr(), route.to.prefix_len());
    match route.via {
        Some(via) => builder.gateway(via).build(),
        None => builder.scope(RouteScope::Link).build(),
    }
}

fn peer_message(index: u32, peer: Ipv4Addr) -> NeighbourMessage {
    let mut message = NeighbourMessage::default();
    message.header.family = AddressFamily::Bridge;
    message.header.ifindex = index;
    message.header.state = NeighbourState::Permanent;
    message.header.flags = NeighbourFlags::Own;
    message.attributes = vec![
        NeighbourAttribute::LinkLayerAddress(FLOOD.into()),
        NeighbourAttribute::Destination(peer.into()),
    ];
    message
}

/// Switches a setting on, if the kernel has it.
fn switch(setting: &str) -> Result<(), Fault> {
    let path = format!("/proc/sys/net/{setting}");
    match std::fs::read_to_string(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        Ok(value) if value.trim() == "1" => Ok(()),
        _ => {
            std::fs::write(&path, "1").map_err(|error| failed(format_args!("write {path}"), error))
        }
    }
}

fn failure(doing: impl Display, seen: &Seen) -> impl FnOnce(io::Error) -> Fault {
    move |error| failed(format_args!("{doing} the link {}", seen.link.name), error)
}

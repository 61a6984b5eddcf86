//! What the kernel says of one network namespace.

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv4Addr};

use delonix_linux::node::failed;
use delonix_model::Fault;
use ipnet::Ipv4Net;
use rtnetlink::packet_route::address::{AddressAttribute, AddressMessage};
use rtnetlink::packet_route::link::{
    AfSpecInet, AfSpecUnspec, InfoBridge, InfoBridgePort, InfoData, InfoKind, InfoPortData,
    InfoVxlan, LinkAttribute, LinkFlags, LinkInfo, LinkMessage,
};
use rtnetlink::packet_route::neighbour::{NeighbourAddress, NeighbourAttribute, NeighbourMessage};
use rtnetlink::packet_route::route::{
    RouteAddress, RouteAttribute, RouteHeader, RouteMessage, RouteProtocol,
};
use rtnetlink::packet_route::{AddressFamily, RouteNetlinkMessage as Message};

use super::link::{Device, Link, Route, Stamp};
use super::netlink::Netlink;

/// The MAC of a tunnel's entries for frames whose destination is not known.
pub const FLOOD: [u8; 6] = [0; 6];

/// The first of a list of attributes that has a given form.
macro_rules! pick {
    ($list:expr, $form:pat => $value:expr) => {
        $list.iter().find_map(|it| if let $form = it { Some($value) } else { None })
    };
}

/// A link, and what else the kernel says of it.
pub struct Seen {
    pub link: Link,
    pub index: u32,
    pub stamp: Option<Stamp>,
    pub group: u32,
    pub mac: Vec<u8>,
    /// The index of its parent or its other end, perhaps in another namespace.
    pub lower: Option<u32>,
    /// For a bridge: what it carries passes the firewall.
    pub filters: bool,
    /// For a bridge's port: a frame may leave by the way that it came.
    pub hairpin: bool,
}

#[derive(Default)]
pub struct LinkTable {
    links: BTreeMap<u32, Seen>,
    /// Where the routes lead that have no one link, such as a blackhole.
    pub loose_routes: Vec<Ipv4Net>,
}

impl LinkTable {
    pub fn read(netlink: &Netlink) -> Result<Self, Fault> {
        let dump = |what: &str, request| {
            netlink.dump(&request).map_err(|error| failed(format_args!("list the {what}"), error))
        };
        let links = dump("links", Message::GetLink(LinkMessage::default()))?;
        let links = links.iter().filter_map(|it| pick!([it], Message::NewLink(link) => link));
        let mut machine = Self::of_links(&Vec::from_iter(links));

        let mut addresses = AddressMessage::default();
        addresses.header.family = AddressFamily::Inet;
        let mut routes = RouteMessage::default();
        routes.header.address_family = AddressFamily::Inet;
        let mut details = dump("addresses", Message::GetAddress(addresses))?;
        details.extend(dump("routes", Message::GetRoute(routes))?);
        if machine.all().any(|seen| seen.link.device.vni().is_some()) {
            let mut peers = NeighbourMessage::default();
            peers.header.family = AddressFamily::Bridge;
            details.extend(dump("tunnels' peers", Message::GetNeighbour(peers))?);
        }
        for detail in &details {
            match detail {
                Message::NewAddress(address) => machine.note_address(address),
                Message::NewRoute(route) => machine.note_route(route),
                Message::NewNeighbour(peer) => machine.note_peer(peer),
                _ => None,
            };
        }
        Ok(machine)
    }

    pub fn all(&self) -> impl Iterator<Item = &Seen> {
        self.links.values()
    }

    pub fn find(&self, name: &str) -> Option<&Seen> {
        self.all().find(|seen| seen.link.name == name)
    }

    pub fn take(self, name: &str) -> Option<Seen> {
        self.links.into_values().find(|seen| seen.link.name == name)
    }

    fn of_links(messages: &[&LinkMessage]) -> Self {
        let names = BTreeMap::from_iter(messages.iter().filter_map(|link| {
            pick!(link.attributes, LinkAttribute::IfName(name) => (link.header.index, name.clone()))
        }));
        let links = messages.iter().map(|link| (link.header.index, seen(link, &names)));
        Self { links: links.collect(), ..Self::default() }
    }

    fn note_address(&mut self, message: &AddressMessage) -> Option<()> {
        let address = pick!(message.attributes, AddressAttribute::Local(IpAddr::V4(it)) => *it)?;
        let address = Ipv4Net::new(address, message.header.prefix_len).ok()?;
        self.links.get_mut(&message.header.index)?.link.addresses.push(address);
        Some(())
    }

    fn note_route(&mut self, message: &RouteMessage) -> Option<()> {
        use RouteAddress::Inet;
        use RouteAttribute as Is;
        let RouteMessage { header, attributes, .. } = message;
        if header.table != RouteHeader::RT_TABLE_MAIN {
            return None;
        }
        let to =
            pick!(attributes, Is::Destination(Inet(to)) => *to).unwrap_or(Ipv4Addr::UNSPECIFIED);
        let to = Ipv4Net::new(to, header.destination_prefix_length).ok()?;
        let route = Route { to, via: pick!(attributes, Is::Gateway(Inet(via)) => *via) };
        let index = pick!(attributes, Is::Oif(index) => index);
        match index.and_then(|index| self.links.get_mut(index)).map(|seen| &mut seen.link) {
            Some(link) if header.protocol != RouteProtocol::Kernel => link.routes.push(route),
            Some(link) if link.addresses.iter().any(|address| address.trunc() == to) => {}
            _ => self.loose_routes.push(to),
        }
        Some(())
    }

    fn note_peer(&mut self, message: &NeighbourMessage) -> Option<()> {
        use NeighbourAttribute as Is;
        pick!(message.attributes, Is::LinkLayerAddress(mac) => mac).filter(|mac| **mac == FLOOD)?;
        let peer = pick!(message.attributes, Is::Destination(NeighbourAddress::Other(it)) => it)?;
        let peer = <[u8; 4]>::try_from(peer.as_slice()).ok()?;
        let device = &mut self.links.get_mut(&message.header.ifindex)?.link.device;
        if let Device::Vxlan { peers, .. } = device {
            peers.push(peer.into());
        }
        Some(())
    }
}

fn seen(message: &LinkMessage, names: &BTreeMap<u32, String>) -> Seen {
    use LinkAttribute as Is;
    let LinkMessage { header, attributes, .. } = message;
    let name_of = |index: &u32| names.get(index).cloned();
    let info = pick!(attributes, Is::LinkInfo(info) => &info[..]).unwrap_or_default();
    let lower = pick!(attributes, Is::Link(index) => *index);
    let is_in_other_namespace = pick!(attributes, Is::LinkNetNsId(_) => ()).is_some();
    let lower_name =
        lower.filter(|_| !is_in_other_namespace).as_ref().and_then(name_of).unwrap_or_default();
    let vxlan = pick!(info, LinkInfo::Data(InfoData::Vxlan(it)) => &it[..]).unwrap_or_default();
    let device = match pick!(info, LinkInfo::Kind(kind) => kind) {
        Some(InfoKind::Bridge) => Device::Bridge,
        Some(InfoKind::Veth) => Device::Veth(lower_name),
        Some(InfoKind::MacVlan) => Device::Macvlan(lower_name),
        Some(InfoKind::Vxlan) => Device::Vxlan {
            vni: pick!(vxlan, InfoVxlan::Id(vni) => *vni).unwrap_or_default(),
            parent: pick!(vxlan, InfoVxlan::Link(index) => index).and_then(name_of),
            peers: Vec::new(),
        },
        other => Device::Other(other.map_or("device".into(), ToString::to_string)),
    };
    let forwarding = pick!(attributes, Is::AfSpecUnspec(families) => families)
        .and_then(|families| pick!(families, AfSpecUnspec::Inet(inet) => inet))
        .and_then(|inet| pick!(inet, AfSpecInet::DevConf(settings) => settings.forwarding != 0));
    let bridge = pick!(info, LinkInfo::Data(InfoData::Bridge(it)) => it);
    let port = pick!(info, LinkInfo::PortData(InfoPortData::BridgePort(it)) => it);
    Seen {
        link: Link {
            master: pick!(attributes, Is::Controller(index) => index).and_then(name_of),
            up: header.flags.contains(LinkFlags::Up),
            mtu: pick!(attributes, Is::Mtu(mtu) => *mtu),
            forwarding: forwarding.unwrap_or_default(),
            ..Link::new(&name_of(&header.index).unwrap_or_default(), device)
        },
        index: header.index,
        stamp: pick!(attributes, Is::IfAlias(alias) => alias).and_then(|it| Stamp::from_alias(it)),
        group: pick!(attributes, Is::Group(group) => *group).unwrap_or_default(),
        mac: pick!(attributes, Is::Address(mac) => mac.clone()).unwrap_or_default(),
        lower,
        // A kernel that cannot filter there does not say.
        filters: bridge.is_none_or(|it| !it.contains(&InfoBridge::NfCallIpTables(false))),
        hairpin: port.is_some_and(|it| it.contains(&InfoBridgePort::HairpinMode(true))),
    }
}

//! Making a link as it is wanted, and taking it away.

use delonix_linux::node::invalid;
use delonix_model::Fault;
use rtnetlink::packet_route::link::{
    InfoBridge, InfoData, InfoKind, InfoVxlan, LinkAttribute, LinkInfo,
};

use super::Owner;
use super::change::{info, macvlan, veth};
use super::clashes::parent;
use super::link::{Device, Link, mac_of};
use super::machine::LinkTable;
use super::netlink::Netlink;

/// IANA's; the kernel's default is an older one.
const VXLAN_PORT: u16 = 4789;

impl Owner {
    pub fn differs(&self, machine: &LinkTable, link: &Link) -> Option<String> {
        let how = match machine.find(&link.name) {
            None => "is missing".into(),
            Some(seen) if seen.stamp.as_ref() != Some(&self.0) => "lacks our stamp".into(),
            Some(seen) => link
                .difference(&seen.link)
                .or_else(|| (!seen.filters).then(|| "goes round the firewall".into()))?,
        };
        Some(format!("the link {} {how}", link.name))
    }

    pub fn put(&self, netlink: &Netlink, machine: &LinkTable, link: &Link) -> Result<(), Fault> {
        self.check_among(machine, link, |_| true)?;
        let master = link.master.as_deref().map(|name| {
            let bridge = machine.find(name).filter(|seen| seen.link.device == Device::Bridge);
            bridge.ok_or_else(|| invalid(format!("there is no bridge {name}")))
        });
        let master = master.transpose()?.map_or(0, |bridge| bridge.index);
        if !machine.find(&link.name).is_some_and(|seen| seen.link.device.is_like(&link.device)) {
            self.create(netlink, machine, link)?;
        }

        let seen = netlink.look_up(&link.name)?;
        netlink.stamp(&seen, &self.0)?;
        if let Device::Veth(peer) = &link.device {
            netlink.stamp(&netlink.look_up(peer)?, &self.0)?;
        }
        if link.device == Device::Bridge {
            let filter = InfoData::Bridge(vec![InfoBridge::NfCallIpTables(true)]);
            let mut settings = vec![info(InfoKind::Bridge, filter)];
            // Left alone, a bridge's MAC changes as its ports come and go.
            let mac = link.addresses.first().copied().map(mac_of).filter(|mac| *mac != seen.mac);
            settings.extend(mac.map(LinkAttribute::Address));
            netlink.set(&seen, settings)?;
        }
        if seen.link.master != link.master {
            netlink.set(&seen, vec![LinkAttribute::Controller(master)])?;
        }
        netlink.shape(&seen, link)
    }

    pub fn remove(&self, netlink: &Netlink, machine: &LinkTable, name: &str) -> Result<(), Fault> {
        machine.find(name).filter(|seen| self.made(seen)).map_or(Ok(()), |it| netlink.delete(it))
    }

    /// Makes the bare device, in place of any of ours that holds its name.
    pub fn create(&self, netlink: &Netlink, machine: &LinkTable, link: &Link) -> Result<(), Fault> {
        let group = LinkAttribute::Group(self.0.group());
        let mut attributes = match &link.device {
            Device::Bridge => vec![LinkAttribute::LinkInfo(vec![LinkInfo::Kind(InfoKind::Bridge)])],
            Device::Veth(peer) => {
                self.remove(netlink, machine, peer)?;
                vec![veth(vec![LinkAttribute::IfName(peer.clone()), group.clone()])]
            }
            Device::Vxlan { vni, parent: name, .. } => {
                let mut data = vec![InfoVxlan::Id(*vni), InfoVxlan::Port(VXLAN_PORT)];
                let parent = name.as_deref().map(|name| parent(machine, name)).transpose()?;
                data.extend(parent.map(|parent| InfoVxlan::Link(parent.index)));
                vec![info(InfoKind::Vxlan, InfoData::Vxlan(data))]
            }
            Device::Macvlan(name) => macvlan(parent(machine, name)?),
            Device::Other(_) => {
                return Err(invalid("only a bridge, a veth, a vxlan or a macvlan can be made"));
            }
        };
        attributes.push(group);
        self.remove(netlink, machine, &link.name)?;
        netlink.create(&link.name, attributes)
    }
}

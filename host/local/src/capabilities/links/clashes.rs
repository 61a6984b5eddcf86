//! What stands in the way of a link.

use delonix_linux::node::{clash, invalid, lacks};
use delonix_model::Fault;
use ipnet::Ipv4Net;

use super::Owner;
use super::link::{Device, Link, overlap};
use super::machine::{LinkTable, Seen};

/// A route that is wider than this is a way out, as the default route or a VPN's halves of it are,
/// and does not say that its addresses are in use.
const WIDEST: u8 = 8;
const LONGEST_ALIAS: usize = 254;

/// Each subnet that the machine reaches, and by which link.
pub fn in_use(machine: &LinkTable) -> impl Iterator<Item = (Ipv4Net, Option<&Seen>)> {
    let linked = machine.all().flat_map(|seen| seen.link.subnets().map(move |it| (it, Some(seen))));
    let loose = machine.loose_routes.iter().map(|subnet| (*subnet, None));
    linked.chain(loose).filter(|(subnet, _)| subnet.prefix_len() >= WIDEST)
}

impl Owner {
    /// Looks past this stack's own links, which the same apply may yet change.
    pub fn check(&self, machine: &LinkTable, link: &Link) -> Result<(), Fault> {
        self.check_among(machine, link, |seen| !self.shares_stack(seen))
    }

    pub fn check_among(
        &self,
        machine: &LinkTable,
        link: &Link,
        counts: impl Fn(&Seen) -> bool,
    ) -> Result<(), Fault> {
        if self.0.alias().len() > LONGEST_ALIAS {
            return Err(invalid("the stack's name is too long for a link's stamp")
                .with_help("give the stack a name of at most 150 characters"));
        }
        let peer = if let Device::Veth(peer) = &link.device { Some(peer) } else { None };
        let mut holders = peer.into_iter().chain([&link.name]).filter_map(|it| machine.find(it));
        if let Some(holder) = holders.find(|seen| counts(seen) && !self.made(seen)) {
            return Err(self.not_ours(holder));
        }
        if let Some(master) = link.master.as_ref().and_then(|name| machine.find(name))
            && !self.shares_stack(master)
        {
            return Err(self.not_ours(master));
        }
        link.device.parent().map(|name| parent(machine, name)).transpose()?;

        let is_rival = |seen: &Seen| seen.link.name != link.name && counts(seen);
        if let Some(vni) = link.device.vni()
            && let Some(rival) =
                machine.all().find(|it| it.link.device.vni() == Some(vni) && is_rival(it))
        {
            let message = format!("the link {} already has the VNI {vni}", rival.link.name);
            return Err(clash(message).with_help("pick another"));
        }
        // What the link has already stays, whatever has come since.
        let held = Vec::from_iter(machine.find(&link.name).iter().flat_map(|it| it.link.subnets()));
        for subnet in link.subnets().filter(|subnet| !held.contains(subnet)) {
            let mut rivals = in_use(machine).filter(|(_, seen)| seen.is_none_or(is_rival));
            if let Some((used, seen)) = rivals.find(|(used, _)| overlap(*used, subnet)) {
                let place =
                    seen.map_or("a route".into(), |it| format!("the link {}", it.link.name));
                let message = format!("{subnet} overlaps {used}, which {place} has");
                return Err(clash(message).with_help("pick another subnet"));
            }
        }
        Ok(())
    }

    pub fn not_ours(&self, seen: &Seen) -> Fault {
        let maker = self.stamp_on(seen).map_or("no stack".into(), |stamp| {
            format!("the Kind {} of the stack `{}`", stamp.kind, stamp.stack)
        });
        clash(format!("there is a link {} already, which {maker} made", seen.link.name))
            .with_help("pick another name, or remove that link")
    }
}

pub fn parent<'a>(machine: &'a LinkTable, name: &str) -> Result<&'a Seen, Fault> {
    machine.find(name).ok_or_else(|| {
        lacks(
            format!("needs the link {name}, which is not there"),
            "`ip link` lists the machine's links",
        )
    })
}

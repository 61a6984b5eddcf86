//! A virtual machine's tap, which qemu makes, and which ends with it.

use delonix_linux::LinuxHost;
use delonix_linux::node::{clash, invalid};
use delonix_model::Fault;
use rtnetlink::packet_route::link::LinkAttribute;

use super::link::{Device, Link, Stamp};
use super::{Links, Owner, read_uncached, write};

impl Links {
    pub fn allow_tap(&self, port: &str, bridge: &str) -> Result<(), Fault> {
        self.policy.name(port)?;
        // A plan may not know the bridge yet.
        if bridge.is_empty() { Ok(()) } else { self.policy.name(bridge) }
    }
}

/// qemu would take over a tap that someone has left under this name.
pub fn require_free(node: &LinuxHost, port: &str) -> Result<(), Fault> {
    read_uncached(node)?
        .find(port)
        .map_or(Ok(()), |_| Err(clash(format!("there is a link {port} already"))))
}

pub fn is_plugged(node: &LinuxHost, port: &str, bridge: &str) -> Result<bool, Fault> {
    Ok(read_uncached(node)?
        .find(port)
        .is_some_and(|it| it.link.up && it.link.master.as_deref() == Some(bridge)))
}

pub fn plug(
    node: &LinuxHost,
    (stack, kind): (&str, &str),
    port: &str,
    bridge: &str,
) -> Result<(), Fault> {
    let owner = Owner(Stamp { stack: stack.into(), kind: kind.into() });
    write(node, |netlink, machine| {
        let found = machine
            .find(bridge)
            .filter(|it| it.link.device == Device::Bridge && owner.shares_stack(it));
        let found = found.ok_or_else(|| invalid(format!("this stack has no bridge {bridge}")))?;
        let tap = netlink.look_up(port)?;
        netlink.stamp(&tap, &owner.0)?;
        // A port with a smaller MTU would lower the bridge's.
        netlink.set(
            &tap,
            found
                .link
                .mtu
                .map(LinkAttribute::Mtu)
                .into_iter()
                .chain([LinkAttribute::Controller(found.index)])
                .collect(),
        )?;
        netlink.hairpin(&tap)?;
        netlink.shape(
            &tap,
            &Link { master: Some(bridge.into()), ..Link::new(port, tap.link.device.clone()) },
        )
    })
}

//! The `links` capability: bridges, veths, tunnels and macvlans, by netlink.

mod calls;
mod change;
mod clashes;
mod grant;
mod link;
mod machine;
mod netlink;
mod pod;
mod put;
mod routing;
pub(super) mod tap;
#[cfg(test)]
mod tests;

use std::sync::{Arc, Mutex};

use delonix_linux::LinuxHost;
use delonix_linux::node::require_root;
use delonix_model::{Effects, Fault, locked};
use delonix_runtime::{CallState, Component};
use grant::LinkPolicy;
pub use grant::LinksGrant;
use ipnet::Ipv4Net;
use link::{Device, Link, Stamp};
use machine::{LinkTable, Seen};
use netlink::Netlink;
use wasmtime::component::Linker;

pub use self::link::check_name;
use crate::capability::{Binding, Calls, Capability};
use crate::run_context::RunContext;

/// What the kernel last said. It holds until the run's next change of a link.
#[derive(Default)]
struct MachineCache(Mutex<Option<Arc<LinkTable>>>);

/// Gives the network namespace of one of the Kind's own pods. The capability that makes pods
/// provides it.
pub struct PodNetworks(pub Box<PodNetwork>);

type PodNetwork = dyn Fn(&str) -> Result<std::os::fd::OwnedFd, Fault> + Send + Sync;

/// The links as one Kind of one stack may use them.
pub struct Links {
    policy: LinkPolicy,
    owner: Owner,
    pod_networks: Arc<PodNetworks>,
    run: Arc<RunContext>,
}

impl Capability for Links {
    const INTERFACE: &'static str = "links";
    const EFFECTS: Effects = Effects::KERNEL
        .union(Effects::OUTSIDE_STATE)
        .union(Effects::FOLLOWS_INPUTS)
        .union(Effects::FATAL_CONFLICTS)
        .union(Effects::NEEDS_ISOLATION)
        .union(Effects::CARRIES_WORKLOADS);
    const GRANT_ABOUT: Option<&'static str> =
        Some("The network links that it may make, and their addresses.");
    type Grant = LinksGrant;

    fn bind(grant: LinksGrant, binding: &Binding) -> Result<Self, Fault> {
        let (grantee, run) = (binding.grantee.clone(), binding.run.clone());
        let owner = Owner(Stamp { stack: run.stack.clone(), kind: grantee.kind.clone() });
        Ok(Self {
            policy: LinkPolicy { grantee, grant },
            owner,
            pod_networks: binding.earlier()?,
            run,
        })
    }

    fn link(linker: &mut Linker<CallState>) -> wasmtime::Result<()> {
        delonix_runtime::wit::links::add_to_linker::<_, Calls<Self>>(linker, |state| {
            Calls::new(state)
        })
    }

    fn example_grant(_: &Component) -> LinksGrant {
        LinksGrant::example()
    }

    fn test_grant(_: LinksGrant) -> LinksGrant {
        let (names, subnets) = (vec![String::new()], vec![Ipv4Net::default()]);
        LinksGrant { names, subnets, parents: Vec::new(), forwarding: true }
    }
}

impl Links {
    fn get(&self, name: &str) -> Result<Option<(Link, Option<Stamp>)>, Fault> {
        self.policy.name_or_parent(name)?;
        let machine = machine(&self.run.node)?;
        Ok(machine.find(name).map(|seen| (seen.link.clone(), self.owner.stamp_on(seen).cloned())))
    }

    fn check(&self, link: &Link) -> Result<(), Fault> {
        self.policy.link(link)?;
        require_root("make links")?;
        self.owner.check(&*machine(&self.run.node)?, link)
    }

    fn differs(&self, link: &Link) -> Result<Option<String>, Fault> {
        self.policy.name(&link.name)?;
        let difference = self.owner.differs(&*machine(&self.run.node)?, link);
        if difference.is_none() && link.forwarding && routing::is_unconfined(&self.run.node)? {
            return Ok(Some("the machine routes between its other links".into()));
        }
        Ok(difference)
    }

    fn put(&self, link: &Link) -> Result<(), Fault> {
        self.policy.link(link)?;
        let node = &self.run.node;
        write(node, |netlink, machine| {
            self.owner.put(netlink, machine, link)?;
            match link.forwarding {
                true => routing::update(node, &LinkTable::read(netlink)?, Some(&link.name)),
                false => Ok(()),
            }
        })
    }

    fn remove(&self, name: &str) -> Result<(), Fault> {
        self.policy.name(name)?;
        let node = &self.run.node;
        write(node, |netlink, machine| {
            self.owner.remove(netlink, machine, name)?;
            match machine.find(name).is_some_and(|it| it.link.master.is_some()) {
                true => Ok(()),
                false => routing::update(node, &LinkTable::read(netlink)?, None),
            }
        })
    }

    fn free_subnet(
        &self,
        range: Ipv4Net,
        prefix: u8,
        seed: &str,
        mut avoid: Vec<Ipv4Net>,
    ) -> Result<Option<Ipv4Net>, Fault> {
        self.policy.subnet(range)?;
        let pool = crate::capabilities::leases::Pool::new(
            vec![(range.network(), range.broadcast())],
            prefix,
        )?;
        avoid.extend(clashes::in_use(&*machine(&self.run.node)?).map(|(subnet, _)| subnet));
        Ok(pool.free(seed, avoid))
    }
}

/// One Kind of one stack, as the maker of links.
struct Owner(Stamp);

impl Owner {
    fn stamp_on<'a>(&'a self, seen: &'a Seen) -> Option<&'a Stamp> {
        seen.stamp.as_ref().or_else(|| (seen.group == self.0.group()).then_some(&self.0))
    }

    fn made(&self, seen: &Seen) -> bool {
        self.stamp_on(seen) == Some(&self.0)
    }

    fn shares_stack(&self, seen: &Seen) -> bool {
        self.stamp_on(seen).is_some_and(|stamp| stamp.stack == self.0.stack)
    }
}

/// Empty if there is no such link.
pub fn addresses_of(node: &LinuxHost, link: &str) -> Result<Vec<Ipv4Net>, Fault> {
    Ok(machine(node)?.find(link).map(|seen| seen.link.addresses.clone()).unwrap_or_default())
}

/// The stack and the Kind that made a link.
pub fn stamp_of(node: &LinuxHost, link: &str) -> Result<Option<(String, String)>, Fault> {
    let stamp = machine(node)?.find(link).and_then(|seen| seen.stamp.clone());
    Ok(stamp.map(|stamp| (stamp.stack, stamp.kind)))
}

/// `None` if there is no such link.
pub fn is_bridge(node: &LinuxHost, link: &str) -> Result<Option<bool>, Fault> {
    Ok(machine(node)?.find(link).map(|seen| seen.link.device == Device::Bridge))
}

fn machine(node: &LinuxHost) -> Result<Arc<LinkTable>, Fault> {
    let cache = node.caches.get_or_default::<MachineCache>();
    let mut known = locked(&cache.0);
    if let Some(machine) = &*known {
        return Ok(Arc::clone(machine));
    }
    Ok(Arc::clone(known.insert(Arc::new(read_uncached(node)?))))
}

fn read_uncached(node: &LinuxHost) -> Result<LinkTable, Fault> {
    node.enter(|| LinkTable::read(&Netlink::open()?))
}

/// Changes take turns, across runs too, and each starts from a fresh look.
fn write(
    node: &LinuxHost,
    change: impl FnOnce(&Netlink, &LinkTable) -> Result<(), Fault> + Send,
) -> Result<(), Fault> {
    require_root("change links")?;
    let _turn = node.lock("links")?;
    let result = node.enter(|| {
        let netlink = Netlink::open()?;
        change(&netlink, &LinkTable::read(&netlink)?)
    });
    *locked(&node.caches.get_or_default::<MachineCache>().0) = None;
    result
}

//! What a Network is made of on the machine.

use delonix_sdk::dns::Server;
use delonix_sdk::firewall::{Filter, Gate, Rule, Verdict};
use delonix_sdk::leases::Pool;
use delonix_sdk::links::{Device, Ipv4Net, Link};
use delonix_sdk::prelude::*;

use crate::spec::{Addresses, MACVLAN, Network, OVERLAY};

/// What the names of the stock Kinds' links start with.
const STOCK: &str = "dlx";
/// Ethernet's 1500, less the 50 bytes that VXLAN puts round a frame.
const OVERLAY_MTU: u32 = 1450;

/// The link that workloads join.
pub fn link_name(key: &Key, driver: &str) -> String {
    links::name(if driver == MACVLAN { "dlxm" } else { "dlxn" }, &key.name)
}

pub fn tunnel_name(key: &Key) -> String {
    links::name("dlxx", &key.name)
}

pub struct Parts<'a> {
    key: &'a Key,
    pub link: Link,
    tunnel: Option<Link>,
    /// None for a macvlan, whose traffic passes the machine by. It has no name server either.
    rules: Option<Vec<Rule>>,
    pool: Pool,
}

impl<'a> Parts<'a> {
    /// With no subnet yet, they are good only for [`Self::check`].
    pub fn of(key: &'a Key, network: &Network) -> Result<Self> {
        let (name, addresses) = (link_name(key, &network.driver), network.addresses()?);
        let pool = Pool::of_addresses(addresses.iter().flat_map(Addresses::spans));
        if network.driver == MACVLAN {
            let mut link =
                Link::new(name, Device::Macvlan(network.parent.clone().unwrap_or_default()));
            // It only stands for its parent. If it were up, workloads could reach the machine by it.
            link.up = false;
            return Ok(Self { key, link, tunnel: None, rules: None, pool });
        }
        let mut link = Link::new(&name, Device::Bridge);
        let mut rules = vec![Filter::new(Gate::Path, Verdict::Fallback, &name).into()];
        link.forwarding = true;
        if let Some(Addresses { subnet, gateway, .. }) = addresses {
            link.addresses.extend(Ipv4Net::new(gateway, subnet.prefix_len()));
            rules.push(Rule::Masquerade {
                link: name.clone(),
                source: subnet,
                except: Some(STOCK.into()),
            });
        }
        let peers = network.peers()?;
        let tunnel = network.vni.map(|vni| {
            let device = Device::Vxlan { vni, parent: network.parent.clone(), peers };
            let mut tunnel = Link::new(tunnel_name(key), device);
            (tunnel.master, tunnel.mtu, link.mtu) =
                (Some(name), Some(OVERLAY_MTU), Some(OVERLAY_MTU));
            tunnel
        });
        Ok(Self { key, link, tunnel, rules: Some(rules), pool })
    }

    pub fn check(&self) -> Result<()> {
        self.links().try_for_each(links::check)?;
        let Some(rules) = &self.rules else { return Ok(()) };
        firewall::check(&self.key.name, rules)?;
        dns::check(&self.link.name)
    }

    pub fn drift(&self) -> Result<Option<String>> {
        let mut reasons = Vec::new();
        for link in self.links() {
            reasons.extend(links::differs(link)?);
        }
        if let Some(rules) = &self.rules {
            reasons.extend(firewall::drift(&self.key.name, rules)?);
            if dns::status(&self.link.name)? != Some(Server::Running) {
                reasons.push("its name server is not running".into());
            }
        }
        if leases::get(self.key)?.as_ref() != Some(&self.pool) {
            reasons.push("it has no pool of addresses".into());
        }
        Ok((!reasons.is_empty()).then(|| reasons.join("; ")))
    }

    /// Makes all but [`Self::link`], which must be there. The rules come before any way in.
    pub fn complete(&self) -> Result<()> {
        if let Some(rules) = &self.rules {
            firewall::put(&self.key.name, rules)?;
            dns::serve(&self.link.name)?;
        }
        self.tunnel.iter().try_for_each(links::put)?;
        leases::put(self.key, &self.pool)
    }

    fn links(&self) -> impl Iterator<Item = &Link> {
        [&self.link].into_iter().chain(&self.tunnel)
    }
}

/// The rules go after the bridge, so that it is never open.
pub fn remove(key: &Key, driver: &str) -> Result<()> {
    let link = link_name(key, driver);
    leases::remove(key)?;
    if driver == MACVLAN {
        return links::remove(&link);
    }
    if driver == OVERLAY {
        links::remove(&tunnel_name(key))?;
    }
    dns::stop(&link)?;
    links::remove(&link)?;
    firewall::remove(&key.name)
}

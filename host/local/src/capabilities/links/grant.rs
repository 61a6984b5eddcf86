//! Which links and addresses a Kind may use.

use std::net::Ipv4Addr;

use delonix_model::Fault;
use ipnet::Ipv4Net;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::link::{Device, Link, check_name};
use crate::grantee::Grantee;

/// The network links that a Kind may make and use.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct LinksGrant {
    /// What the names of its links may start with.
    pub names: Vec<String>,
    /// Where its addresses, its routes and its tunnels' peers may lie.
    #[schemars(with = "Vec<String>")]
    pub subnets: Vec<Ipv4Net>,
    /// The machine's own links that it may put a macvlan or a tunnel on.
    pub parents: Vec<String>,
    /// Whether it may switch IPv4 forwarding on, which holds for the whole machine.
    pub forwarding: bool,
}

impl LinksGrant {
    pub fn example() -> Self {
        let subnet = Ipv4Net::new_assert(Ipv4Addr::new(10, 99, 0, 0), 16);
        Self { names: vec!["lab".into()], subnets: vec![subnet], ..Self::default() }
    }
}

/// A grant, and the Kind that a denial names.
pub struct LinkPolicy {
    pub grantee: Grantee,
    pub grant: LinksGrant,
}

impl LinkPolicy {
    pub fn link(&self, link: &Link) -> Result<(), Fault> {
        self.name(&link.name)?;
        link.master.iter().try_for_each(|master| self.name(master))?;
        link.device.parent().map_or(Ok(()), |parent| self.parent(parent))?;
        if let Device::Veth(peer) = &link.device {
            self.name(peer)?;
        }
        let hops = link.routes.iter().filter_map(|route| route.via);
        let hosts = hops.chain(link.device.peers().iter().copied()).map(Ipv4Net::from);
        link.subnets().chain(hosts).try_for_each(|subnet| self.subnet(subnet))?;
        if link.forwarding && !self.grant.forwarding {
            return Err(self.denial("switch forwarding on", |grant| grant.forwarding = true));
        }
        Ok(())
    }

    pub fn name(&self, name: &str) -> Result<(), Fault> {
        check_name(name)?;
        if self.grant.names.iter().any(|start| name.starts_with(start)) {
            return Ok(());
        }
        Err(self.denial(&format!("use the link {name}"), |grant| grant.names.push(name.into())))
    }

    pub fn parent(&self, name: &str) -> Result<(), Fault> {
        check_name(name)?;
        if self.grant.parents.iter().any(|parent| parent == name) {
            return Ok(());
        }
        Err(self.denial(&format!("put a link on {name}"), |grant| grant.parents.push(name.into())))
    }

    pub fn name_or_parent(&self, name: &str) -> Result<(), Fault> {
        self.parent(name).or_else(|_| self.name(name))
    }

    pub fn subnet(&self, subnet: Ipv4Net) -> Result<(), Fault> {
        let subnet = subnet.trunc();
        if self.grant.subnets.iter().any(|granted| granted.contains(&subnet)) {
            return Ok(());
        }
        Err(self.denial(&format!("use {subnet}"), |grant| grant.subnets.push(subnet)))
    }

    fn denial(&self, attempt: &str, widen: impl FnOnce(&mut LinksGrant)) -> Fault {
        let mut enough = self.grant.clone();
        widen(&mut enough);
        self.grantee.denial(attempt, "links", &enough)
    }
}

//! The `dns` capability: a dnsmasq for each served link, and the sets of names that it answers.

mod calls;
mod dnsmasq;
mod grant;
mod server;
mod set;

use std::collections::BTreeSet;
use std::fs;
use std::net::Ipv4Addr;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use delonix_linux::node::{clash, invalid};
use delonix_linux::{LinuxHost, node};
use delonix_model::{Effects, Fault, locked};
use delonix_runtime::{CallState, Component};
use serde::{Deserialize, Serialize};
use wasmtime::component::Linker;

use self::grant::DnsGrant;
use self::server::Server;
pub use self::set::PortCheck;
use self::set::{DnsNames, Set};
use super::firewall::withheld::Withheld;
use super::firewall::{self, Tag};
use crate::capability::{Binding, Calls, Capability};
use crate::grantee::Grantee;
use crate::run_context::RunContext;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct DnsOwner {
    stack: String,
    kind: String,
}

/// One Kind's servers and names.
pub struct Dns {
    grantee: Grantee,
    stamp: DnsOwner,
    grant: DnsGrant,
    run: Arc<RunContext>,
    /// The links for which the node's own firewall has been looked at.
    checked: Mutex<BTreeSet<String>>,
}

impl Capability for Dns {
    const INTERFACE: &'static str = "dns";
    const EFFECTS: Effects = Effects::KERNEL
        .union(Effects::OUTSIDE_STATE)
        .union(Effects::FOLLOWS_INPUTS)
        .union(Effects::FATAL_CONFLICTS)
        .union(Effects::NEEDS_ISOLATION);
    const GRANT_ABOUT: Option<&'static str> = Some("The links on which it may serve names.");
    type Grant = DnsGrant;

    fn bind(grant: DnsGrant, binding: &Binding) -> Result<Self, Fault> {
        let (grantee, run) = (binding.grantee.clone(), binding.run.clone());
        let stamp = DnsOwner { stack: run.stack.clone(), kind: grantee.kind.clone() };
        Ok(Self { grantee, stamp, grant, run, checked: Mutex::default() })
    }

    fn link(linker: &mut Linker<CallState>) -> wasmtime::Result<()> {
        delonix_runtime::wit::dns::add_to_linker::<_, Calls<Self>>(linker, |state| {
            Calls::new(state)
        })
    }

    fn example_grant(_: &Component) -> DnsGrant {
        DnsGrant { links: vec!["lab".into()] }
    }

    fn test_grant(_: DnsGrant) -> DnsGrant {
        DnsGrant { links: vec!["*".into()] }
    }

    fn inventory(node: &LinuxHost) -> Result<Vec<String>, Fault> {
        let names = Set::all(node)?.into_iter().flat_map(|set| set.names.addresses.into_keys());
        Ok(names.map(|name| format!("the name {name}")).collect())
    }
}

impl Dns {
    fn node(&self) -> &LinuxHost {
        &self.run.node
    }

    /// The server on a granted link, whoever started it.
    fn server(&self, link: &str) -> Result<Option<Server<'_>>, Fault> {
        self.grant.check(&self.grantee, link)?;
        node::require_root("serve names")?;
        Server::find(self.node(), link)
    }

    fn check(&self, link: &str) -> Result<(), Fault> {
        match self.server(link)? {
            Some(server) if server.stamp().stack != self.stamp.stack => Err(taken(&server)),
            _ => dnsmasq::program().map(drop),
        }
    }

    /// Whether this Kind's server runs, if it has one.
    fn status(&self, link: &str) -> Result<Option<bool>, Fault> {
        let own = self.server(link)?.filter(|server| *server.stamp() == self.stamp);
        Ok(own.map(|server| server.process().is_some()))
    }

    fn serve(&self, link: &str) -> Result<(), Fault> {
        self.check(link)?;
        if crate::capabilities::links::addresses_of(self.node(), link)?.is_empty() {
            return Err(invalid(format!("the link {link} has no address to serve names on")));
        }
        self.warn_of_firewall(link);
        let _turn = self.node().lock("dns")?;
        let server = match Server::find(self.node(), link)? {
            Some(server) if *server.stamp() != self.stamp => return Err(taken(&server)),
            Some(server) if server.process().is_some() => server,
            _ => Server::start(self.node(), link, self.stamp.clone())?,
        };
        load(self.node(), &self.stamp.stack, &[server])
    }

    /// Each obstacle is told once in a process.
    fn warn_of_firewall(&self, link: &str) {
        static TOLD: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
        if locked(&self.checked).insert(link.into()) {
            for obstacle in firewall::foreign::obstacles(self.node(), link) {
                if locked(&TOLD).insert(obstacle.clone()) {
                    tracing::warn!("{obstacle}");
                }
            }
        }
    }

    fn stop(&self, link: &str) -> Result<(), Fault> {
        self.server(link)?;
        let _turn = self.node().lock("dns")?;
        match Server::find(self.node(), link)? {
            Some(server) if *server.stamp() != self.stamp => Ok(()),
            Some(server) => server.stop(),
            None => server::erase(self.node(), link),
        }
    }

    fn get(&self, name: &str) -> Result<Option<DnsNames>, Fault> {
        node::require_root("serve names")?;
        Ok(Set::find(self.node(), &self.stamp, name)?.map(|set| set.names))
    }

    /// Removes the set for `None`.
    fn put(&self, name: &str, names: Option<DnsNames>) -> Result<(), Fault> {
        let mut links = names.iter().flat_map(|names| names.links.iter().chain(&names.extras.sees));
        links.try_for_each(|link| self.grant.check(&self.grantee, link))?;
        node::require_root("serve names")?;
        names.iter().flat_map(|names| &names.links).for_each(|link| self.warn_of_firewall(link));
        let _turn = self.node().lock("dns")?;
        match names {
            Some(names) => Set { stamp: self.stamp.clone(), names }.store(self.node(), name)?,
            None => Set::erase(self.node(), &self.stamp, name)?,
        }
        // Every server of the stack, since a killed run may have left any of them behind.
        load(self.node(), &self.stamp.stack, &Server::all(self.node())?)
    }
}

/// Gives their names to those of the servers that are the stack's.
fn load(node: &LinuxHost, stack: &str, servers: &[Server]) -> Result<(), Fault> {
    let (sets, withheld) =
        (Set::all(node)?, Withheld::read(node)?.beside(&Tag::new(stack, "", "")));
    let mut servers = servers.iter().filter(|server| server.stamp().stack == stack);
    servers.try_for_each(|server| server.load(&set::hosts(&sets, stack, server.link(), &withheld)))
}

/// Brings a stack's servers up to a change of what is withheld.
pub fn follow_withheld(node: &LinuxHost, stack: &str) -> Result<(), Fault> {
    let _turn = node.lock("dns")?;
    load(node, stack, &Server::all(node)?)
}

/// What a stack's sets ask of the pod at an address.
pub fn checks(node: &LinuxHost, stack: &str, address: Ipv4Addr) -> Result<Vec<PortCheck>, Fault> {
    let ours = Set::all(node)?.into_iter().filter(|set| set.stamp.stack == stack);
    Ok(ours
        .filter_map(|set| set.names.extras.check)
        .filter(|it| it.addresses.contains(&address))
        .collect())
}

/// When a set was last stored or removed.
pub fn last_change(node: &LinuxHost) -> Option<SystemTime> {
    node.dir.join(set::FOLDER).metadata().and_then(|it| it.modified()).ok()
}

fn taken(server: &Server) -> Fault {
    let (link, DnsOwner { stack, kind }) = (server.link(), server.stamp());
    clash(format!(
        "the link {link} has a name server already, from a {kind} of the stack `{stack}`"
    ))
}

/// Removes a folder of ours, and the one above it, unless they hold something.
fn remove_if_empty(folder: &Path) {
    folder.ancestors().take(2).for_each(|folder| _ = fs::remove_dir(folder));
}

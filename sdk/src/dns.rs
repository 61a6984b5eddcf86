//! Name servers on the stack's links, and the names that they answer. The `dns` grant says which
//! links.
//!
//! ```
//! # use delonix_sdk::{dns, prelude::*};
//! fn publish(link: &str, address: std::net::Ipv4Addr) -> Result<()> {
//!     let names = dns::NameSet::on([link]).name("db", [address]);
//!     if dns::get("database")?.as_ref() != Some(&names) {
//!         dns::put("database", &names)?;
//!     }
//!     Ok(())
//! }
//! ```

use std::collections::{BTreeMap, BTreeSet};
use std::net::Ipv4Addr;

use crate::bindings::dns as host;
use crate::{Error, Result};

/// The domain whose names are never passed to other resolvers.
pub const DOMAIN: &str = "delonix.internal";

/// `NAME.NAMESPACE.delonix.internal`.
pub fn qualified(name: &str, namespace: Option<&str>) -> String {
    format!("{name}.{}.{DOMAIN}", namespace.unwrap_or("default")).to_ascii_lowercase()
}

/// Whether a set can hold this name: labels of lower-case letters, digits, `-` and `_`.
pub fn is_name(name: &str) -> bool {
    let is_letter = |it: u8| matches!(it, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_');
    let is_label = |label: &str| {
        (1..=63).contains(&label.len()) && !label.starts_with('-') && label.bytes().all(is_letter)
    };
    name.len() <= 253 && name.split('.').all(is_label)
}

/// How a server that this Kind started is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Server {
    /// It runs.
    Running,
    /// It was killed, or the machine has restarted. [`serve`] starts it again.
    Ended,
}

/// A set of names. Where several sets on a link hold one name, their addresses add up.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct NameSet {
    /// The links whose servers answer them.
    pub links: BTreeSet<String>,
    /// The addresses by name. A name with none is not answered.
    pub addresses: BTreeMap<String, BTreeSet<Ipv4Addr>>,
    /// Whether a pod's address is left out while that pod is not ready.
    pub only_ready: bool,
    /// What some pods must pass, to be sent anything.
    pub check: Option<Check>,
    /// Other links. The servers of `links` answer their names too, unless they have them.
    pub sees: Vec<String>,
}

/// A TCP port that pods must accept on.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Check {
    /// The pods' addresses.
    pub addresses: Vec<Ipv4Addr>,
    /// The port.
    pub port: u16,
    /// The time between tries.
    pub period_ms: u64,
    /// The time for one.
    pub timeout_ms: u64,
    /// How many in a row make it pass.
    pub successes: u32,
    /// How many in a row make it fail.
    pub failures: u32,
}

impl NameSet {
    /// An empty set on these links.
    pub fn on(links: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { links: links.into_iter().map(Into::into).collect(), ..Self::default() }
    }

    /// Adds a name, in lower case.
    pub fn name(mut self, name: &str, addresses: impl IntoIterator<Item = Ipv4Addr>) -> Self {
        self.addresses.entry(name.to_ascii_lowercase()).or_default().extend(addresses);
        self
    }
}

/// Fails if this Kind could not serve or give names on the link, which need not exist yet.
pub fn check(link: &str) -> Result<()> {
    host::check(link).map_err(Error)
}

/// The server that this Kind started on the link, if it has not stopped it.
pub fn status(link: &str) -> Result<Option<Server>> {
    let server = host::status(link).map_err(Error)?;
    Ok(server.map(|it| if it.running { Server::Running } else { Server::Ended }))
}

/// Starts a server on the link's address, unless it runs. It outlives the run.
pub fn serve(link: &str) -> Result<()> {
    host::serve(link).map_err(Error)
}

/// Stops the server, and succeeds when this Kind has none there.
pub fn stop(link: &str) -> Result<()> {
    host::stop(link).map_err(Error)
}

/// Reads a set back. Its name is this Kind's own in this stack.
pub fn get(set: &str) -> Result<Option<NameSet>> {
    let Some(found) = host::get(set).map_err(Error)? else { return Ok(None) };
    let add = |names: NameSet, entry: &host::Entry| {
        names.name(&entry.name, entry.addresses.iter().filter_map(|it| it.parse().ok()))
    };
    let extras = crate::json::parse(&found.extras)?;
    let names = NameSet {
        only_ready: extras["onlyReady"] == true,
        check: serde::Deserialize::deserialize(&extras["check"])?,
        sees: serde::Deserialize::deserialize(&extras["sees"])?,
        ..NameSet::on(found.links)
    };
    Ok(Some(found.entries.iter().fold(names, add)))
}

/// Replaces a set whole. When it returns, the servers that run answer with it.
pub fn put(set: &str, names: &NameSet) -> Result<()> {
    let entry = |(name, addresses): (&String, &BTreeSet<Ipv4Addr>)| host::Entry {
        name: name.clone(),
        addresses: addresses.iter().map(Ipv4Addr::to_string).collect(),
        extras: String::new(),
    };
    let names = host::NameSet {
        links: names.links.iter().cloned().collect(),
        entries: names.addresses.iter().map(entry).collect(),
        extras: serde_json::json!({ "onlyReady": names.only_ready, "check": names.check, "sees": names.sees }).to_string(),
    };
    host::put(set, &names).map_err(Error)
}

/// Removes a set, and succeeds when it is already gone.
pub fn remove(set: &str) -> Result<()> {
    host::remove(set).map_err(Error)
}

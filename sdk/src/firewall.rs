//! Named sets of filter and NAT rules. A set belongs to one Kind in one stack, and the `firewall`
//! grant says what its rules may name.
//!
//! A new connection passes each [`Gate`] in turn. In a gate, a set's first rule that matches gives
//! that set's [`Verdict`], and one set's `Deny` outweighs another's `Allow`. Replies always pass.
//!
//! ```no_run
//! use delonix_sdk::firewall::{self, Filter, Gate, Protocol, Verdict};
//!
//! // Other links reach lab0 by SSH only.
//! let rules = [
//!     Filter::new(Gate::Path, Verdict::Allow, "lab0").protocol(Protocol::Tcp).port(22).into(),
//!     Filter::new(Gate::Path, Verdict::Fallback, "lab0").into(),
//! ];
//! if firewall::drift("lab", &rules)?.is_some() {
//!     firewall::put("lab", &rules)?;
//! }
//! # Ok::<(), delonix_sdk::Error>(())
//! ```

mod wire;

use std::net::Ipv4Addr;
use std::ops::RangeInclusive;

pub use ipnet::Ipv4Net;

use crate::bindings::firewall as host;
pub use crate::bindings::firewall::{Gate, Protocol, Verdict};
use crate::{Error, Result};

/// One rule of a set.
#[derive(Clone, Debug, PartialEq)]
pub enum Rule {
    /// Allows or denies new connections.
    Filter(Filter),
    /// Sends a port of the node to a backend, through [`Gate::Path`]. It works from the node
    /// itself, and from the backend's own link.
    Publish {
        /// TCP or UDP.
        protocol: Protocol,
        /// One of the node's addresses; `None` for all of them.
        address: Option<Ipv4Addr>,
        /// The node's port.
        port: u16,
        /// Where it leads.
        to: Backend,
    },
    /// Sends a port of a virtual address to each backend in turn. It opens no gate.
    Balance {
        /// TCP or UDP.
        protocol: Protocol,
        /// The virtual address, outside the subnets of its clients.
        address: Ipv4Addr,
        /// Its port.
        port: u16,
        /// Where it leads.
        to: Vec<Backend>,
    },
    /// Gives what leaves a link for another the node's own address as its source.
    Masquerade {
        /// The link that it comes from.
        link: String,
        /// The addresses that it comes from.
        source: Ipv4Net,
        /// Not towards the links whose names start so.
        except: Option<String>,
    },
    /// Lets a port of a bridge send only IPv4 and ARP, and only from one address.
    Pin {
        /// The port, such as the node's end of a veth.
        link: String,
        /// The address.
        address: Ipv4Addr,
    },
}

/// Where connections are sent.
#[derive(Clone, Debug, PartialEq)]
pub struct Backend {
    /// The link that it is on.
    pub link: String,
    /// An address in a subnet of that link.
    pub address: Ipv4Addr,
    /// Its port.
    pub port: u16,
}

/// A verdict on new connections. What is `None` matches everything.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Filter {
    /// The gate that it stands in.
    pub gate: Gate,
    /// What becomes of a connection that matches.
    pub verdict: Verdict,
    /// The link that it guards.
    pub link: String,
    /// The end that is on `link`, which must then be a bridge.
    pub local: Option<Ipv4Net>,
    /// The other end.
    pub peer: Option<Ipv4Net>,
    /// The link of the other end.
    pub peer_link: Option<String>,
    /// The protocol.
    pub protocol: Option<Protocol>,
    /// Destination ports. With no protocol, of both TCP and UDP.
    pub ports: Option<RangeInclusive<u16>>,
}

impl Filter {
    /// A filter that matches all of a link's traffic in a gate.
    pub fn new(gate: Gate, verdict: Verdict, link: impl Into<String>) -> Self {
        let link = link.into();
        Self {
            gate,
            verdict,
            link,
            local: None,
            peer: None,
            peer_link: None,
            protocol: None,
            ports: None,
        }
    }

    /// Only for this address or subnet on the link.
    pub fn local(self, local: impl Into<Ipv4Net>) -> Self {
        Self { local: Some(local.into()), ..self }
    }

    /// Only with this address or subnet at the other end.
    pub fn peer(self, peer: impl Into<Ipv4Net>) -> Self {
        Self { peer: Some(peer.into()), ..self }
    }

    /// Only with the other end on this link.
    pub fn peer_link(self, link: impl Into<String>) -> Self {
        Self { peer_link: Some(link.into()), ..self }
    }

    /// Only for this protocol.
    pub fn protocol(self, protocol: Protocol) -> Self {
        Self { protocol: Some(protocol), ..self }
    }

    /// Only to this port.
    pub fn port(self, port: u16) -> Self {
        Self { ports: Some(port..=port), ..self }
    }
}

impl From<Filter> for Rule {
    fn from(filter: Filter) -> Self {
        Self::Filter(filter)
    }
}

/// A set as it was found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RuleSet {
    /// As they were last set.
    pub rules: Vec<Rule>,
    /// What [`put_with_memo`] kept beside them.
    pub memo: String,
    /// How the kernel differs from `rules`, if it does.
    pub damage: Option<String>,
}

/// Fails if [`put`] would be refused. Call it from `actual`, so that a plan finds that before any
/// change. The links need not exist yet, and one whose name is not known yet is the empty string.
pub fn check(name: &str, rules: &[Rule]) -> Result<()> {
    host::check(name, &wire::rules(rules)).map_err(Error)
}

/// A set, or `None` if there is no trace of it.
pub fn get(name: &str) -> Result<Option<RuleSet>> {
    Ok(host::get(name).map_err(Error)?.map(wire::rule_set))
}

/// Why the kernel does not hold just these rules under this name, or `None` if it does.
pub fn drift(name: &str, wanted: &[Rule]) -> Result<Option<String>> {
    Ok(match get(name)? {
        None => (!wanted.is_empty()).then(|| "its firewall rules are gone".into()),
        Some(RuleSet { damage: Some(damage), .. }) => Some(damage),
        Some(set) => (set.rules != wanted).then(|| "its firewall rules are out of date".into()),
    })
}

/// Replaces a set in one transaction, and mends any damage. With no rules it removes the set.
pub fn put(name: &str, rules: &[Rule]) -> Result<()> {
    put_with_memo(name, rules, "")
}

/// As [`put`], and keeps a text for [`get`] to return. The text never reaches the kernel.
pub fn put_with_memo(name: &str, rules: &[Rule], memo: &str) -> Result<()> {
    host::put(name, &wire::rules(rules), memo).map_err(Error)
}

/// Removes a set, and succeeds when it is already gone.
pub fn remove(name: &str) -> Result<()> {
    host::remove(name).map_err(Error)
}

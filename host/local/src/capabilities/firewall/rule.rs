//! The typed rules, and what makes one well formed.

use std::net::Ipv4Addr;

use delonix_linux::node::invalid;
use delonix_model::{Fault, clip};
use ipnet::Ipv4Net;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Each backend of a balance counts as one.
pub const MOST_RULES: usize = 2048;

/// Where in a packet's way a rule stands.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum RuleStage {
    /// Filters what comes from a link.
    Egress,
    /// Filters what goes to a link.
    Ingress,
    /// Filters what is routed to a link from another.
    Path,
    /// Sends a port of the node to an address on a link.
    Publish,
    /// Sends a virtual address to addresses on links.
    Balance,
    /// Hides a link's addresses behind the node's.
    Masquerade,
    /// Holds a port of a bridge to one address.
    Pin,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum FilterStage {
    Egress,
    Ingress,
    Path,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum RuleVerdict {
    Allow,
    Deny,
    Fallback,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Protocol {
    Tcp,
    Udp,
    Icmp,
}

/// As in `wit/firewall.wit`.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Rule {
    Filter(Filter),
    Publish(Port, Backend),
    Balance(Port, Vec<Backend>),
    Masquerade { link: String, source: Ipv4Net, except: Option<String> },
    Pin { link: String, address: Ipv4Addr },
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Filter {
    pub gate: FilterStage,
    pub verdict: RuleVerdict,
    pub link: String,
    pub local: Option<Ipv4Net>,
    pub peer: Option<Ipv4Net>,
    pub peer_link: Option<String>,
    pub protocol: Option<Protocol>,
    pub ports: Option<(u16, u16)>,
}

/// Where clients connect.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
pub struct Port {
    pub protocol: Protocol,
    /// None for every address of the node.
    pub address: Option<Ipv4Addr>,
    pub number: u16,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Backend {
    pub link: String,
    pub address: Ipv4Addr,
    pub port: u16,
}

impl RuleStage {
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

impl FilterStage {
    pub const ALL: [Self; 3] = [Self::Egress, Self::Ingress, Self::Path];

    pub fn name(self) -> &'static str {
        match self {
            Self::Egress => "egress",
            Self::Ingress => "ingress",
            Self::Path => "path",
        }
    }
}

impl Protocol {
    pub fn name(self) -> &'static str {
        match self {
            Self::Tcp => "tcp",
            Self::Udp => "udp",
            Self::Icmp => "icmp",
        }
    }

    pub fn number(self) -> u8 {
        match self {
            Self::Tcp => 6,
            Self::Udp => 17,
            Self::Icmp => 1,
        }
    }
}

impl Port {
    /// The one address that it is limited to. As for a socket, 0.0.0.0 is no limit.
    pub fn only_at(self) -> Option<Ipv4Addr> {
        self.address.filter(|address| !address.is_unspecified())
    }

    pub fn overlaps(self, other: Self) -> bool {
        (self.protocol, self.number) == (other.protocol, other.number)
            && self.only_at().zip(other.only_at()).is_none_or(|(ours, theirs)| ours == theirs)
    }
}

impl std::fmt::Display for Port {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "the port {}/{}", self.number, self.protocol.name())?;
        self.only_at().map_or(Ok(()), |address| write!(formatter, " of {address}"))
    }
}

impl Rule {
    pub fn stage(&self) -> RuleStage {
        match self {
            Self::Filter(Filter { gate: FilterStage::Egress, .. }) => RuleStage::Egress,
            Self::Filter(Filter { gate: FilterStage::Ingress, .. }) => RuleStage::Ingress,
            Self::Filter(Filter { gate: FilterStage::Path, .. }) => RuleStage::Path,
            Self::Publish(..) => RuleStage::Publish,
            Self::Balance(..) => RuleStage::Balance,
            Self::Masquerade { .. } => RuleStage::Masquerade,
            Self::Pin { .. } => RuleStage::Pin,
        }
    }

    /// Every link that it names.
    pub fn links(&self) -> Vec<&str> {
        match self {
            Self::Filter(it) => [&*it.link].into_iter().chain(it.peer_link.as_deref()).collect(),
            Self::Masquerade { link, .. } | Self::Pin { link, .. } => vec![link],
            _ => self.backends().iter().map(|backend| &*backend.link).collect(),
        }
    }

    pub fn backends(&self) -> &[Backend] {
        match self {
            Self::Publish(_, backend) => std::slice::from_ref(backend),
            Self::Balance(_, backends) => backends,
            _ => &[],
        }
    }

    fn problem(&self) -> Option<&'static str> {
        match self {
            Self::Filter(Filter { ports: Some((first, last)), .. }) if first > last => {
                Some("a range of ports must not end below its start")
            }
            Self::Filter(Filter { ports: Some(_), protocol: Some(Protocol::Icmp), .. }) => {
                Some("icmp has no ports")
            }
            Self::Balance(port, _) if port.only_at().is_none_or(|it| it.is_loopback()) => {
                Some("a virtual address cannot be 0.0.0.0 or a loopback address")
            }
            Self::Publish(port, _) | Self::Balance(port, _) => {
                let has_zero = port.number == 0 || self.backends().iter().any(|it| it.port == 0);
                let icmp = (port.protocol == Protocol::Icmp).then_some("icmp has no ports");
                icmp.or(has_zero.then_some("a port is from 1 to 65535"))
            }
            Self::Masquerade { except: Some(start), .. } if !is_link(&format!("{start}0")) => {
                Some("`except` is not the start of a link's name")
            }
            _ => None,
        }
    }
}

/// Whether rules are about to be written, or only checked, when some links are not known yet.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Check,
    Write,
}

pub fn validate(rules: &[Rule], purpose: Purpose) -> Result<(), Fault> {
    let count: usize = rules.iter().map(|rule| rule.backends().len().max(1)).sum();
    if count > MOST_RULES {
        return Err(invalid(format!("a set holds at most {MOST_RULES} rules, not {count}")));
    }
    let is_fine = |link: &&str| is_link(link) || link.is_empty() && purpose == Purpose::Check;
    for rule in rules {
        if let Some(link) = rule.links().into_iter().find(|link| !is_fine(link)) {
            return Err(invalid(format!("`{}` is not the name of a link", clip(link)))
                .with_help("a name has up to 15 letters, digits, `.`, `_` and `-`"));
        }
        rule.problem().map_or(Ok(()), |problem| Err(invalid(problem)))?;
    }
    Ok(())
}

/// Narrower than the kernel's rule, since nft reads `*` and `@` as syntax even in JSON.
pub fn is_link(name: &str) -> bool {
    name.len() <= 15
        && name.starts_with(|first: char| first.is_ascii_alphanumeric())
        && name.chars().all(|it| it.is_ascii_alphanumeric() || "._-".contains(it))
}

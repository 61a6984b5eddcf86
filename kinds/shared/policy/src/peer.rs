//! The ends of a connection, as a manifest names them.

use std::net::Ipv4Addr;

use delonix_sdk::firewall::Ipv4Net;
use delonix_sdk::prelude::*;

const KINDS: [&str; 5] = ["Pod", "Container", "Deployment", "Job", "VirtualMachine"];
const DEFAULT: &str = "default";

/// A Pod, a Container, a Deployment, a Job or a VirtualMachine.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Workload {
    pub namespace: String,
    pub name: String,
}

impl Workload {
    /// `NAME`, in the namespace of the document `user`; or `NAMESPACE/NAME`.
    pub fn parse(text: &str, user: &Key) -> Result<Self> {
        let (namespace, name) = text.split_once('/').unwrap_or((namespace_of(user), text));
        let is_name = |name: &str| {
            (1..=253).contains(&name.len())
                && name.chars().all(|it| it.is_ascii_alphanumeric() || "._-".contains(it))
        };
        if !is_name(namespace) || !is_name(name) {
            return Err(Error::invalid(format!("{text:?} is not the name of a workload"))
                .help("write the name of a Pod or a Container, or NAMESPACE/NAME"));
        }
        Ok(Self { namespace: namespace.into(), name: name.into() })
    }

    /// The shortest way for `user` to name it.
    pub fn written_for(&self, user: &Key) -> String {
        let is_near = self.namespace == namespace_of(user) && !looks_like_an_address(&self.name);
        if is_near { self.name.clone() } else { self.to_string() }
    }

    /// Its key under each Kind that it may be.
    pub fn keys(&self) -> [Key; 5] {
        KINDS.map(|kind| Key::new(kind, &self.name).in_namespace(Some(&self.namespace)))
    }

    pub fn is(&self, key: &Key) -> bool {
        KINDS.contains(&&*key.kind) && key.name == self.name && namespace_of(key) == self.namespace
    }
}

impl std::fmt::Display for Workload {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}/{}", self.namespace, self.name)
    }
}

fn namespace_of(key: &Key) -> &str {
    key.namespace.as_deref().unwrap_or(DEFAULT)
}

fn looks_like_an_address(text: &str) -> bool {
    text.chars().all(|it| it.is_ascii_digit() || "./".contains(it))
}

/// The far end of a rule.
pub enum Peer {
    Anyone,
    Subnet(Ipv4Net),
    Workload(Workload),
}

impl Peer {
    pub fn parse(text: &str, user: &Key) -> Result<Self> {
        if matches!(text, "" | "*") {
            return Ok(Self::Anyone);
        }
        if text.matches(':').count() > 1 {
            return Err(Error::invalid(format!("{text:?} is IPv6, and Networks carry only IPv4")));
        }
        if !looks_like_an_address(text) {
            return Workload::parse(text, user).map(Self::Workload);
        }
        match text.parse().or(text.parse::<Ipv4Addr>().map(Ipv4Net::from)) {
            Ok(subnet) if subnet == subnet.trunc() => Ok(Self::Subnet(subnet)),
            Ok(subnet) => Err(Error::invalid(format!("{text} is not the start of its subnet"))
                .help(format!("write {}, or {} for one address", subnet.trunc(), subnet.addr()))),
            Err(_) => Err(Error::invalid(format!("{text:?} is not an address or a subnet"))
                .help("write one such as 10.0.0.5 or 10.0.0.0/24")),
        }
    }

    pub fn written_for(&self, user: &Key) -> Option<String> {
        match self {
            Self::Anyone => None,
            Self::Subnet(one) if one.prefix_len() == 32 => Some(one.addr().to_string()),
            Self::Subnet(subnet) => Some(subnet.to_string()),
            Self::Workload(workload) => Some(workload.written_for(user)),
        }
    }
}

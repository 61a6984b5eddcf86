//! The kernel chooses among a backend's members, since it knows at once which are ready. Caddy would
//! have to try one after another, and it loses a request's body at the first refusal.

use std::hash::Hasher;
use std::net::{Ipv4Addr, SocketAddrV4};

use delonix_sdk::firewall::{self, Protocol, Rule};
use delonix_sdk::prelude::*;
use fnv::FnvHasher;

use crate::spec::{Backend, HttpRoute};

/// Nothing listens there, and only root may. So a connection that no rule takes is refused.
const PORT: u16 = 1;

/// A loopback address that leads to one backend of one HTTPRoute.
pub struct Balancer(SocketAddrV4);

impl Balancer {
    /// The HTTPRoute claims it, so that no two of a stack have one address.
    pub fn number(route: &Key, Backend { service, port }: &Backend) -> u32 {
        hash(&format!("{} {service} {}", rule_set(route), port.unwrap_or_default()))
    }

    pub fn of(target: &Target<HttpRoute>, backend: &Backend) -> Self {
        let address = 127 << 24 | (Self::number(&target.key, backend) ^ hash(&target.stack));
        Self(SocketAddrV4::new(Ipv4Addr::from(address), PORT))
    }

    pub fn dial(&self) -> String {
        self.0.to_string()
    }

    pub fn rule(&self, to: firewall::Backend) -> Rule {
        Rule::Publish { protocol: Protocol::Tcp, address: Some(*self.0.ip()), port: PORT, to }
    }
}

/// The name of an HTTPRoute's rules.
pub fn rule_set(route: &Key) -> String {
    format!("{}/{}", route.namespace.as_deref().unwrap_or_default(), route.name)
}

/// The balancers that are no longer needed go on working until `reconfigure` has ended.
pub fn switch(route: &Key, rules: &[Rule], reconfigure: impl FnOnce() -> Result<()>) -> Result<()> {
    let name = rule_set(route);
    let address = |rule: &Rule| match rule {
        Rule::Publish { address, .. } => *address,
        _ => None,
    };
    let old = firewall::get(&name)?.map(|it| it.rules);
    if old.is_none() && rules.is_empty() {
        return reconfigure();
    }
    let mut leaving = old.unwrap_or_default();
    leaving.retain(|old| rules.iter().all(|new| address(new) != address(old)));
    // Their Network may be gone.
    if leaving.is_empty() || firewall::put(&name, &[rules, &leaving].concat()).is_err() {
        firewall::put(&name, rules)?;
        return reconfigure();
    }
    reconfigure()?;
    firewall::put(&name, rules)
}

/// Of 24 bits.
fn hash(text: &str) -> u32 {
    let mut hasher = FnvHasher::default();
    hasher.write(text.as_bytes());
    (hasher.finish() ^ hasher.finish() >> 32) as u32 & 0xff_ffff
}

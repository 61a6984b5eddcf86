//! Rules to and from the contract's types.

use std::net::Ipv4Addr;

use super::{Backend, Filter, Ipv4Net, Rule, RuleSet, host};

pub fn rules(rules: &[Rule]) -> Vec<host::Rule> {
    rules.iter().cloned().map(host::Rule::from).collect()
}

pub fn rule_set(set: host::RuleSet) -> RuleSet {
    let rules = set.rules.into_iter().map(Rule::from).collect();
    RuleSet { rules, memo: set.memo, damage: set.damage }
}

impl From<Rule> for host::Rule {
    fn from(rule: Rule) -> Self {
        let extras = String::new();
        let octets = |address: Ipv4Addr| host::Address::from(address.octets());
        let subnet =
            |net: Ipv4Net| host::Subnet { address: octets(net.addr()), prefix: net.prefix_len() };
        let backend = |Backend { link, address, port }| host::Backend {
            link,
            address: octets(address),
            port,
        };
        match rule {
            Rule::Filter(filter) => Self::Filter(host::Filter {
                gate: filter.gate,
                verdict: filter.verdict,
                link: filter.link,
                local: filter.local.map(subnet),
                peer: filter.peer.map(subnet),
                peer_link: filter.peer_link,
                protocol: filter.protocol,
                ports: filter
                    .ports
                    .map(|it| host::PortRange { first: *it.start(), last: *it.end() }),
                extras,
            }),
            Rule::Publish { protocol, address, port, to } => {
                let (address, to) = (address.map(octets), backend(to));
                Self::Publish(host::Publish { protocol, address, port, to, extras })
            }
            Rule::Balance { protocol, address, port, to } => {
                let (address, to) = (octets(address), to.into_iter().map(backend).collect());
                Self::Balance(host::Balance { protocol, address, port, to, extras })
            }
            Rule::Masquerade { link, source, except } => {
                Self::Masquerade(host::Masquerade { link, source: subnet(source), except, extras })
            }
            Rule::Pin { link, address } => {
                Self::Pin(host::Pin { link, address: octets(address), extras })
            }
        }
    }
}

impl From<host::Rule> for Rule {
    fn from(rule: host::Rule) -> Self {
        let ip = |(a, b, c, d)| Ipv4Addr::new(a, b, c, d);
        // The host refuses a prefix that is too long.
        let subnet = |it: host::Subnet| Ipv4Net::new(ip(it.address), it.prefix).unwrap_or_default();
        let backend =
            |host::Backend { link, address, port }| Backend { link, address: ip(address), port };
        match rule {
            host::Rule::Filter(filter) => Self::Filter(Filter {
                gate: filter.gate,
                verdict: filter.verdict,
                link: filter.link,
                local: filter.local.map(subnet),
                peer: filter.peer.map(subnet),
                peer_link: filter.peer_link,
                protocol: filter.protocol,
                ports: filter.ports.map(|ports| ports.first..=ports.last),
            }),
            host::Rule::Publish(host::Publish { protocol, address, port, to, .. }) => {
                Self::Publish { protocol, address: address.map(ip), port, to: backend(to) }
            }
            host::Rule::Balance(host::Balance { protocol, address, port, to, .. }) => {
                let to = to.into_iter().map(backend).collect();
                Self::Balance { protocol, address: ip(address), port, to }
            }
            host::Rule::Masquerade(host::Masquerade { link, source, except, .. }) => {
                Self::Masquerade { link, source: subnet(source), except }
            }
            host::Rule::Pin(pin) => Self::Pin { link: pin.link, address: ip(pin.address) },
        }
    }
}

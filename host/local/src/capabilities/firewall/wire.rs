//! Rules to and from the contract's types.

use std::net::Ipv4Addr;

use delonix_linux::node::invalid;
use delonix_model::Fault;
use delonix_runtime::wit::firewall as wit;
use ipnet::Ipv4Net;

use super::rule::{Backend, Filter, FilterStage, Port, Protocol, Rule, RuleVerdict};

macro_rules! both_ways {
    ($name:ident, $wire:ident: $($case:ident),*) => {
        impl From<wit::$wire> for $name {
            fn from(value: wit::$wire) -> Self {
                match value { $(wit::$wire::$case => Self::$case),* }
            }
        }

        impl From<$name> for wit::$wire {
            fn from(value: $name) -> Self {
                match value { $($name::$case => Self::$case),* }
            }
        }
    };
}

both_ways!(FilterStage, Gate: Egress, Ingress, Path);
both_ways!(RuleVerdict, Verdict: Allow, Deny, Fallback);
both_ways!(Protocol, Protocol: Tcp, Udp, Icmp);

pub fn from_wit(rule: wit::Rule) -> Result<Rule, Fault> {
    let ip = |(a, b, c, d)| Ipv4Addr::new(a, b, c, d);
    let subnet = |wit::Subnet { address, prefix }| {
        Ipv4Net::new(ip(address), prefix)
            .map_err(|_| invalid(format!("a subnet's prefix is at most 32, not {prefix}")))
    };
    let backend =
        |wit::Backend { link, address, port }| Backend { link, address: ip(address), port };
    Ok(match rule {
        wit::Rule::Filter(it) => Rule::Filter(Filter {
            gate: it.gate.into(),
            verdict: it.verdict.into(),
            link: it.link,
            local: it.local.map(subnet).transpose()?,
            peer: it.peer.map(subnet).transpose()?,
            peer_link: it.peer_link,
            protocol: it.protocol.map(Into::into),
            ports: it.ports.map(|ports| (ports.first, ports.last)),
        }),
        wit::Rule::Publish(it) => {
            let (protocol, address) = (it.protocol.into(), it.address.map(ip));
            Rule::Publish(Port { protocol, address, number: it.port }, backend(it.to))
        }
        wit::Rule::Balance(it) => {
            let (protocol, address) = (it.protocol.into(), Some(ip(it.address)));
            let backends = it.to.into_iter().map(backend).collect();
            Rule::Balance(Port { protocol, address, number: it.port }, backends)
        }
        wit::Rule::Masquerade(it) => {
            Rule::Masquerade { link: it.link, source: subnet(it.source)?, except: it.except }
        }
        wit::Rule::Pin(it) => Rule::Pin { link: it.link, address: ip(it.address) },
    })
}

pub fn to_wit(rule: Rule) -> wit::Rule {
    let extras = String::new();
    let octets = |address: Ipv4Addr| wit::Address::from(address.octets());
    let subnet = |it: Ipv4Net| wit::Subnet { address: octets(it.addr()), prefix: it.prefix_len() };
    let backend =
        |Backend { link, address, port }| wit::Backend { link, address: octets(address), port };
    match rule {
        Rule::Filter(it) => wit::Rule::Filter(wit::Filter {
            gate: it.gate.into(),
            verdict: it.verdict.into(),
            link: it.link,
            local: it.local.map(subnet),
            peer: it.peer.map(subnet),
            peer_link: it.peer_link,
            protocol: it.protocol.map(Into::into),
            ports: it.ports.map(|(first, last)| wit::PortRange { first, last }),
            extras,
        }),
        Rule::Publish(port, to) => wit::Rule::Publish(wit::Publish {
            protocol: port.protocol.into(),
            address: port.address.map(octets),
            port: port.number,
            to: backend(to),
            extras,
        }),
        Rule::Balance(port, to) => wit::Rule::Balance(wit::Balance {
            protocol: port.protocol.into(),
            address: port.address.map(octets).unwrap_or_default(),
            port: port.number,
            to: to.into_iter().map(backend).collect(),
            extras,
        }),
        Rule::Masquerade { link, source, except } => {
            wit::Rule::Masquerade(wit::Masquerade { link, source: subnet(source), except, extras })
        }
        Rule::Pin { link, address } => {
            wit::Rule::Pin(wit::Pin { link, address: octets(address), extras })
        }
    }
}

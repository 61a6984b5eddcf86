//! From bytes to rules and a packet. A low byte picks one of a few values, so that they meet.

use std::net::Ipv4Addr;

use arbitrary::{Arbitrary, Result, Unstructured};
use delonix_local::capabilities::firewall::{
    Backend, Filter, FilterStage, Port, Protocol, Rule, RuleVerdict,
};
use ipnet::Ipv4Net;

use super::packet::Packet;

type Bytes<'a, 'b> = &'a mut Unstructured<'b>;

pub fn all(bytes: Bytes) -> Result<(Packet, Vec<Rule>)> {
    let packet = Packet {
        from: (link(bytes)?, address(bytes)?),
        to: (link(bytes)?, address(bytes)?),
        protocol: protocol(bytes)?,
        port: number(bytes)?,
    };
    let count = bytes.int_in_range(1..=8)?;
    Ok((packet, (0..count).map(|_| rule(bytes)).collect::<Result<_>>()?))
}

fn rule(bytes: Bytes) -> Result<Rule> {
    Ok(match bytes.int_in_range(0..=9)? {
        6 => Rule::Publish(port(bytes)?, backend(bytes)?),
        7 => {
            let count = bytes.int_in_range(0..=3)?;
            Rule::Balance(port(bytes)?, (0..count).map(|_| backend(bytes)).collect::<Result<_>>()?)
        }
        8 => {
            let except = maybe(bytes, link)?;
            Rule::Masquerade { link: link(bytes)?, source: subnet(bytes)?, except }
        }
        9 => Rule::Pin { link: link(bytes)?, address: address(bytes)? },
        _ => Rule::Filter(Filter {
            gate: *bytes.choose(&FilterStage::ALL)?,
            verdict: *bytes.choose(&[
                RuleVerdict::Allow,
                RuleVerdict::Deny,
                RuleVerdict::Fallback,
            ])?,
            link: link(bytes)?,
            local: maybe(bytes, subnet)?,
            peer: maybe(bytes, subnet)?,
            peer_link: maybe(bytes, link)?,
            protocol: maybe(bytes, protocol)?,
            ports: maybe(bytes, |bytes| Ok((number(bytes)?, number(bytes)?)))?,
        }),
    })
}

fn maybe<T>(bytes: Bytes, value: fn(Bytes) -> Result<T>) -> Result<Option<T>> {
    bool::arbitrary(bytes)?.then(|| value(bytes)).transpose()
}

fn one_of<T: Clone>(bytes: Bytes, usual: &[T], any: fn(Bytes) -> Result<T>) -> Result<T> {
    match usize::from(u8::arbitrary(bytes)?) {
        low @ ..224 => Ok(usual[low % usual.len()].clone()),
        _ => any(bytes),
    }
}

fn link(bytes: Bytes) -> Result<String> {
    one_of(bytes, &["lab0".into(), "lab1".into()], |bytes| {
        let length = bytes.int_in_range(0..=17)?.min(bytes.len());
        Ok(String::from_utf8_lossy(bytes.bytes(length)?).into())
    })
}

fn address(bytes: Bytes) -> Result<Ipv4Addr> {
    let usual = [[10, 0, 0, 2], [10, 0, 1, 3], [127, 0, 0, 1], [0; 4]];
    one_of(bytes, &usual, |bytes| bytes.arbitrary()).map(Ipv4Addr::from)
}

fn subnet(bytes: Bytes) -> Result<Ipv4Net> {
    Ok(Ipv4Net::new_assert(address(bytes)?, bytes.int_in_range(0..=32)?))
}

fn number(bytes: Bytes) -> Result<u16> {
    one_of(bytes, &[80, 80, 81, 8080], |bytes| bytes.arbitrary())
}

fn protocol(bytes: Bytes) -> Result<Protocol> {
    bytes.choose(&[Protocol::Tcp, Protocol::Udp, Protocol::Icmp]).copied()
}

fn port(bytes: Bytes) -> Result<Port> {
    Ok(Port { protocol: protocol(bytes)?, address: maybe(bytes, address)?, number: number(bytes)? })
}

fn backend(bytes: Bytes) -> Result<Backend> {
    Ok(Backend { link: link(bytes)?, address: address(bytes)?, port: number(bytes)? })
}

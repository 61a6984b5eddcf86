//! Pieces of libnftables-json(5), each in the form in which nft lists it again.

use std::net::Ipv4Addr;

use ipnet::Ipv4Net;
use serde_json::{Value, json};

use super::rule::{Backend, Protocol};

fn test(op: &str, left: Value, right: impl Into<Value>) -> Value {
    json!({ "match": { "op": op, "left": left, "right": right.into() } })
}

fn payload(protocol: &str, field: &str) -> Value {
    json!({ "payload": { "protocol": protocol, "field": field } })
}

/// `key` is such as `iifname` or `nfproto`.
pub fn meta(key: &str, value: &str) -> Value {
    test("==", json!({ "meta": { "key": key } }), value)
}

pub fn meta_not(key: &str, value: &str) -> Value {
    test("!=", json!({ "meta": { "key": key } }), value)
}

/// By number, since nft lists a name only if /etc/protocols has it.
pub fn protocol(protocol: Protocol) -> Value {
    test("==", json!({ "meta": { "key": "l4proto" } }), protocol.number())
}

/// Unlike a test of an IP header, it does not look behind a VLAN tag.
pub fn ether_type(name: &str) -> Value {
    test("==", payload("ether", "type"), name)
}

/// `field` is `saddr` or `daddr`.
pub fn ip(field: &str, subnet: impl Into<Ipv4Net>) -> Value {
    let subnet = subnet.into();
    let right = match (subnet.network().to_string(), subnet.prefix_len()) {
        (address, 32) => json!(address),
        (address, length) => json!({ "prefix": { "addr": address, "len": length } }),
    };
    test("==", payload("ip", field), right)
}

pub fn arp_from(address: Ipv4Addr) -> Value {
    test("==", payload("arp", "saddr ip"), address.to_string())
}

pub fn ports(protocol: Protocol, first: u16, last: u16) -> Value {
    let right = if first == last { json!(first) } else { json!({ "range": [first, last] }) };
    test("==", payload(protocol.name(), "dport"), right)
}

pub fn to_the_node() -> Value {
    test("==", json!({ "fib": { "result": "type", "flags": ["daddr"] } }), "local")
}

pub fn is_established() -> Value {
    test("in", json!({ "ct": { "key": "state" } }), ["established", "related"])
}

pub fn was_redirected() -> Value {
    test("in", json!({ "ct": { "key": "status" } }), "dnat")
}

/// What the client asked for, before any redirection.
pub fn original(key: &str, value: impl Into<Value>) -> Value {
    test("==", json!({ "ct": { "key": key, "dir": "original" } }), value)
}

pub fn one_in(count: usize) -> Value {
    test("==", json!({ "numgen": { "mode": "inc", "mod": count, "offset": 0 } }), 0)
}

pub fn redirect(to: &Backend) -> Value {
    json!({ "dnat": { "family": "ip", "addr": to.address.to_string(), "port": to.port } })
}

/// It must follow a test of TCP, or nft adds one of its own.
pub fn reset() -> Value {
    json!({ "reject": { "type": "tcp reset" } })
}

pub fn jump(chain: &str) -> Value {
    json!({ "jump": { "target": chain } })
}

/// A statement with no argument, such as `drop` or `masquerade`.
pub fn then(statement: &str) -> Value {
    json!({ statement: null })
}

/// nft 1.1.4 lists a lone flag without its list.
pub fn respell(listed: &mut Value) {
    let mut path = ["match", "left", "fib", "flags"].into_iter();
    if let Some(flags) = path.try_fold(listed, |part, key| part.get_mut(key))
        && flags.is_string()
    {
        *flags = Value::Array(vec![flags.take()]);
    }
}

/// What a rule compares with `left`, a pointer into a match's left side that must lead to `value`.
pub fn compared<'a>(rule: &'a [Value], left: &str, value: &str) -> Option<&'a Value> {
    let mut tests = rule.iter().filter_map(|part| part.get("match"));
    tests.find(|test| test["left"].pointer(left).is_some_and(|it| it == value))
}

//! From a set's typed rules to the rules of nft, and the little that is read back from those.

use std::net::Ipv4Addr;

use ipnet::Ipv4Net;
use serde_json::Value;

use super::expr::{self, compared, ip, jump, meta, meta_not, then, was_redirected};
use super::frame::{self, Family, NftRule, tier};
use super::rule::{Backend, Filter, FilterStage, Port, Protocol, Rule, RuleVerdict};
use super::tag::Tag;

const LOOPBACK: Ipv4Net = Ipv4Net::new_assert(Ipv4Addr::new(127, 0, 0, 0), 8);

/// Sorted by chain, and in their order within each. Nothing new is sent to an address that is `withheld`.
pub fn lines(tag: &Tag, rules: &[Rule], withheld: &[Ipv4Addr]) -> Vec<NftRule> {
    let mut lines: Vec<NftRule> =
        FilterStage::ALL.iter().flat_map(|&it| gate(tag, it, rules)).collect();
    // A pod's own ports lead to it whatever its state.
    let is_own = |to: &Backend| {
        rules.iter().any(|it| matches!(it, Rule::Pin { address, .. } if *address == to.address))
    };
    let is_open = |to: &Backend| !withheld.contains(&to.address) || is_own(to);
    for (at, rule) in rules.iter().enumerate() {
        match rule {
            Rule::Filter(_) => {}
            Rule::Publish(port, to) => {
                let shares = |it: &&Rule| matches!(it, Rule::Publish(other, to) if other == port && is_open(to));
                let left = is_open(to).then(|| rules.iter().skip(at).filter(shares).count());
                lines.extend(publish(*port, to, left));
            }
            Rule::Balance(port, to) => lines.extend(balance(*port, to, withheld)),
            Rule::Masquerade { link, source, except } => {
                lines.push(masquerade(link, *source, except.as_deref()));
            }
            Rule::Pin { link, address } => {
                lines.extend(pin(link, *address));
                lines.extend(withheld.contains(address).then(|| refuse(*address)));
            }
        }
    }
    lines.sort_by(|a, b| (a.family, &a.chain).cmp(&(b.family, &b.chain)));
    // The ports of one backend share their hairpin and guard.
    let mut shared = Vec::new();
    lines.retain(|line| {
        let is_shared = [frame::GUARD, frame::MASQUERADE].contains(&&*line.chain);
        let is_repeated = is_shared && shared.contains(line);
        shared.extend((is_shared && !is_repeated).then(|| line.clone()));
        !is_repeated
    });
    lines
}

fn line(chain: &str, parts: impl IntoIterator<Item = Value>) -> NftRule {
    NftRule { family: Family::Inet, chain: chain.into(), expr: parts.into_iter().collect() }
}

/// Where an allow comes before a deny, the denies go in a chain of the set's own, which that
/// allow leaves early. So the first match decides within a set, and no order holds between sets.
fn gate(tag: &Tag, gate: FilterStage, rules: &[Rule]) -> Vec<NftRule> {
    let filters = Vec::from_iter(rules.iter().filter_map(|rule| match rule {
        Rule::Filter(filter) if filter.gate == gate => Some(filter),
        _ => None,
    }));
    let last_deny = filters.iter().rposition(|it| it.verdict == RuleVerdict::Deny).unwrap_or(0);
    let has_exceptions = filters.iter().take(last_deny).any(|it| it.verdict == RuleVerdict::Allow);
    let (mut denies, mut lines) = (tier(gate, "deny"), Vec::new());
    if has_exceptions {
        let own = format!("{}{tag}-{}", frame::OF_A_SET, gate.name());
        lines.push(line(&denies, [jump(&own)]));
        denies = own;
    }
    for (position, filter) in filters.into_iter().enumerate() {
        for tests in tests(filter) {
            let mut add = |chain: &str, verdict| {
                lines.push(line(chain, tests.iter().cloned().chain([then(verdict)])));
            };
            match filter.verdict {
                RuleVerdict::Deny => add(&denies, "drop"),
                RuleVerdict::Fallback => add(&tier(gate, "fallback"), "drop"),
                RuleVerdict::Allow => add(&tier(gate, "allow"), "accept"),
            }
            if filter.verdict == RuleVerdict::Allow && position < last_deny {
                add(&denies, "return");
            }
        }
    }
    lines
}

/// What a packet must be to match: one list of tests, or one each for TCP and UDP.
fn tests(filter: &Filter) -> Vec<Vec<Value>> {
    let (near, far, source, destination) = match filter.gate {
        FilterStage::Egress => ("iifname", "oifname", filter.local, filter.peer),
        FilterStage::Ingress | FilterStage::Path => {
            ("oifname", "iifname", filter.peer, filter.local)
        }
    };
    let mut tests = vec![meta(near, &filter.link)];
    tests.extend((filter.gate == FilterStage::Path).then(|| meta_not(far, &filter.link)));
    tests.extend(filter.peer_link.iter().map(|link| meta(far, link)));
    tests.extend(source.map(|subnet| ip("saddr", subnet)));
    tests.extend(destination.map(|subnet| ip("daddr", subnet)));
    let with = |test| tests.iter().cloned().chain([test]).collect();
    match (filter.protocol, filter.ports) {
        (None, None) => vec![tests],
        (Some(protocol), None) => vec![with(expr::protocol(protocol))],
        (Some(protocol), Some((first, last))) => vec![with(expr::ports(protocol, first, last))],
        (None, Some((first, last))) => {
            [Protocol::Tcp, Protocol::Udp].map(|it| with(expr::ports(it, first, last))).into()
        }
    }
}

fn to_port(protocol: Protocol, number: u16) -> Value {
    expr::ports(protocol, number, number)
}

/// `left` counts the backends of the port from this one on, unless this one is withheld.
fn publish(port: Port, to: &Backend, left: Option<usize>) -> Vec<NftRule> {
    let at = port.only_at();
    let is_private = at.is_some_and(|address| address.is_loopback());
    let address = at.map_or_else(|| meta("nfproto", "ipv4"), |address| ip("daddr", address));
    let chain = if is_private { frame::PUBLISH_LOOPBACK } else { frame::PUBLISH };
    let number = to_port(port.protocol, port.number);
    let tests = [address, expr::to_the_node(), number];
    let mut lines =
        Vec::from_iter(left.map(|left| line(chain, tests.into_iter().chain(share(to, left)))));
    if !is_private {
        let mut tests = vec![meta("oifname", &to.link), was_redirected(), ip("daddr", to.address)];
        tests.extend([to_port(port.protocol, to.port), expr::original("proto-dst", port.number)]);
        tests.extend(at.map(|address| expr::original("ip daddr", address.to_string())));
        tests.push(then("accept"));
        lines.extend([
            line(&tier(FilterStage::Path, "allow"), tests),
            hairpin(to.address.into(), to),
        ]);
    }
    if is_private || at.is_none() {
        // The link must then route loopback addresses, and nothing on it may use them.
        let guard = |field| [meta("iifname", &to.link), ip(field, LOOPBACK), then("drop")];
        lines.extend(["saddr", "daddr"].map(|field| line(frame::GUARD, guard(field))));
        lines.push(hairpin(LOOPBACK, to));
    }
    lines
}

/// Of n backends the first takes every nth connection, the next one in n - 1 of the rest, and so on.
fn share(to: &Backend, left: usize) -> impl Iterator<Item = Value> {
    (left > 1).then(|| expr::one_in(left)).into_iter().chain([expr::redirect(to)])
}

fn balance(port: Port, backends: &[Backend], withheld: &[Ipv4Addr]) -> Vec<NftRule> {
    let address = port.address.unwrap_or(Ipv4Addr::UNSPECIFIED);
    let open = Vec::from_iter(backends.iter().filter(|it| !withheld.contains(&it.address)));
    let shares = open.iter().enumerate().map(|(position, to)| {
        let tests = [ip("daddr", address), to_port(port.protocol, port.number)];
        line(frame::BALANCE, tests.into_iter().chain(share(to, open.len() - position)))
    });
    shares.chain(backends.iter().map(|to| hairpin(to.address.into(), to))).collect()
}

/// So a proxy on the node sends it nothing. Only a new connection passes through this chain.
fn refuse(address: Ipv4Addr) -> NftRule {
    line(
        frame::PUBLISH_LOOPBACK,
        [ip("daddr", address), expr::ports(Protocol::Tcp, 1, u16::MAX), expr::reset()],
    )
}

/// A backend would not send its answer to itself, or to a loopback address, through the node.
fn hairpin(client: Ipv4Net, to: &Backend) -> NftRule {
    let ends = [meta("oifname", &to.link), ip("saddr", client), ip("daddr", to.address)];
    line(frame::MASQUERADE, ends.into_iter().chain([was_redirected(), then("masquerade")]))
}

fn masquerade(link: &str, source: Ipv4Net, except: Option<&str>) -> NftRule {
    let mut parts = vec![meta("iifname", link), meta_not("oifname", link)];
    parts.extend(except.map(|start| meta_not("oifname", &format!("{start}*"))));
    parts.extend([ip("saddr", source), then("masquerade")]);
    line(frame::MASQUERADE, parts)
}

fn pin(link: &str, address: Ipv4Addr) -> [NftRule; 4] {
    let from = || meta("iifname", link);
    let bridged = |line| NftRule { family: Family::Bridge, ..line };
    [
        bridged(line(frame::PIN_ALLOW, [from(), ip("saddr", address), then("accept")])),
        bridged(line(frame::PIN_ALLOW, [from(), expr::arp_from(address), then("accept")])),
        bridged(line(frame::PIN_FALLBACK, [from(), then("drop")])),
        line(frame::PIN_UNBRIDGED, [from(), then("drop")]),
    ]
}

impl NftRule {
    /// The link that it guards against loopback addresses.
    pub fn guarded_link(&self) -> Option<&str> {
        let test =
            (self.chain == frame::GUARD).then(|| compared(&self.expr, "/meta/key", "iifname"));
        test??["right"].as_str().filter(|link| super::rule::is_link(link))
    }

    /// The port that it redirects.
    pub fn port(&self) -> Option<Port> {
        self.expr.last()?.get("dnat")?;
        let port = compared(&self.expr, "/payload/field", "dport")?;
        let address = compared(&self.expr, "/payload/field", "daddr");
        Some(Port {
            protocol: serde_json::from_value(port["left"]["payload"]["protocol"].clone()).ok()?,
            address: address.and_then(|test| test["right"].as_str()?.parse().ok()),
            number: port["right"].as_u64()?.try_into().ok()?,
        })
    }
}

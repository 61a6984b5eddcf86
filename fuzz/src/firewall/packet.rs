//! What becomes of a connection's first packet: by the rules' meaning, and by their lines of nft.

use std::net::Ipv4Addr;

use delonix_local::capabilities::firewall::{
    Filter, FilterStage, NftRule, Protocol, Rule, RuleVerdict,
};
use ipnet::Ipv4Net;
use serde_json::Value;

/// It has not been redirected.
#[derive(Debug)]
pub struct Packet {
    pub from: (String, Ipv4Addr),
    pub to: (String, Ipv4Addr),
    pub protocol: Protocol,
    pub port: u16,
}

impl Packet {
    /// Whether it passes, if any rule says.
    pub fn fate(&self, gate: FilterStage, rules: &[Rule]) -> Option<bool> {
        let verdicts = Vec::from_iter(rules.iter().filter_map(|rule| match rule {
            Rule::Filter(it) if it.gate == gate && self.meets(it) => Some(it.verdict),
            _ => None,
        }));
        let firm = verdicts.iter().find(|verdict| **verdict != RuleVerdict::Fallback);
        firm.or(verdicts.first()).map(|verdict| *verdict == RuleVerdict::Allow)
    }

    fn meets(&self, filter: &Filter) -> bool {
        let (near, far) = match filter.gate {
            FilterStage::Egress => (&self.from, &self.to),
            FilterStage::Ingress | FilterStage::Path => (&self.to, &self.from),
        };
        near.0 == filter.link
            && (filter.gate != FilterStage::Path || far.0 != near.0)
            && filter.peer_link.as_ref().is_none_or(|link| far.0 == *link)
            && filter.local.is_none_or(|subnet| subnet.contains(&near.1))
            && filter.peer.is_none_or(|subnet| subnet.contains(&far.1))
            && filter.protocol.is_none_or(|protocol| protocol == self.protocol)
            && filter.ports.is_none_or(|(first, last)| {
                self.protocol != Protocol::Icmp && (first..=last).contains(&self.port)
            })
    }

    pub fn fate_in_nft(&self, gate: FilterStage, lines: &[NftRule]) -> Option<bool> {
        let tiers = ["deny", "allow", "fallback"].map(|tier| format!("{}-{tier}", gate.name()));
        tiers.iter().find_map(|chain| self.run(chain, lines))
    }

    fn run(&self, chain: &str, lines: &[NftRule]) -> Option<bool> {
        for line in lines.iter().filter(|line| line.chain == chain) {
            let (last, tests) = line.expr.split_last().unwrap();
            if !tests.iter().all(|test| self.passes(&test["match"])) {
                continue;
            }
            let fate = match last["jump"]["target"].as_str() {
                Some(target) => self.run(target, lines),
                None if last.get("return").is_some() => return None,
                None => Some(last.get("accept").is_some()),
            };
            if fate.is_some() {
                return fate;
            }
        }
        None
    }

    fn passes(&self, test: &Value) -> bool {
        let (left, right) = (&test["left"], &test["right"]);
        let has = |address: Ipv4Addr| match right["prefix"]["addr"].as_str() {
            Some(start) => {
                let subnet: Ipv4Net =
                    format!("{start}/{}", right["prefix"]["len"]).parse().unwrap();
                subnet.contains(&address)
            }
            None => *right == address.to_string(),
        };
        let end = |end: usize| right.as_u64().or(right["range"][end].as_u64()).unwrap();
        let is_equal = match left["meta"]["key"].as_str().or(left["payload"]["field"].as_str()) {
            Some("iifname") => *right == self.from.0,
            Some("oifname") => *right == self.to.0,
            Some("l4proto") => right == self.protocol.number(),
            Some("saddr") => has(self.from.1),
            Some("daddr") => has(self.to.1),
            Some("dport") => {
                left["payload"]["protocol"] == self.protocol.name()
                    && (end(0)..=end(1)).contains(&self.port.into())
            }
            _ if left.get("ct").is_some() => false,
            _ => panic!("the model does not know {test}"),
        };
        is_equal != (test["op"] == "!=")
    }
}

//! The fixed chains of the two tables. The sets' rules stand in the chains that these jump to.

use serde::Serialize;
use serde_json::Value;

use super::expr::{ether_type, is_established, jump, meta, then};
use super::rule::FilterStage;

pub const TABLE: &str = "delonix";

pub const GUARD: &str = "guard";
pub const BALANCE: &str = "balance";
pub const PUBLISH: &str = "publish";
pub const PUBLISH_LOOPBACK: &str = "publish-loopback";
pub const MASQUERADE: &str = "masquerading";
pub const PIN_ALLOW: &str = "pin-allow";
pub const PIN_FALLBACK: &str = "pin-fallback";
/// For what a bridge leaves on its port, unseen by its own hooks: frames to a link-local MAC.
pub const PIN_UNBRIDGED: &str = "pin-unbridged";
/// Starts the name of a chain that belongs to one set.
pub const OF_A_SET: &str = "set-";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Family {
    Inet,
    Bridge,
}

/// One rule of nft.
#[derive(Clone, Debug, PartialEq)]
pub struct NftRule {
    pub family: Family,
    pub chain: String,
    pub expr: Vec<Value>,
}

/// What makes a chain a base chain.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Hook {
    pub r#type: String,
    pub hook: String,
    pub prio: i32,
    pub policy: String,
}

pub struct BaseChain {
    pub name: &'static str,
    pub hook: Hook,
    /// The chains that it jumps to, in order.
    pub stages: Vec<String>,
    is_gate: bool,
}

impl Family {
    /// Its `NFPROTO_` number.
    pub fn number(self) -> u8 {
        if self == Self::Inet { 1 } else { 7 }
    }

    pub const ALL: [Self; 2] = [Self::Inet, Self::Bridge];

    pub fn name(self) -> &'static str {
        match self {
            Self::Inet => "inet",
            Self::Bridge => "bridge",
        }
    }

    /// Each gate is a base chain of its own, so that `accept` only leads on to the next.
    pub fn bases(self) -> Vec<BaseChain> {
        let base = |name, r#type: &str, hook: &str, prio, stages: &[&str]| BaseChain {
            name,
            hook: Hook { r#type: r#type.into(), hook: hook.into(), prio, policy: "accept".into() },
            stages: stages.iter().map(|&stage| stage.into()).collect(),
            is_gate: false,
        };
        let gate = |name, hook, prio, gate: FilterStage| BaseChain {
            stages: ["deny", "allow", "fallback"].map(|tier| self::tier(gate, tier)).into(),
            is_gate: true,
            ..base(name, "filter", hook, prio, &[])
        };
        match self {
            Self::Inet => vec![
                base("before-tracking", "filter", "prerouting", -300, &[GUARD, PIN_UNBRIDGED]),
                base("arriving", "nat", "prerouting", -100, &[BALANCE, PUBLISH]),
                base("from-node", "nat", "output", -100, &[BALANCE, PUBLISH, PUBLISH_LOOPBACK]),
                gate("to-node", "input", -3, FilterStage::Egress),
                gate("gate-egress", "forward", -3, FilterStage::Egress),
                gate("gate-ingress", "forward", -2, FilterStage::Ingress),
                gate("gate-path", "forward", -1, FilterStage::Path),
                base("leaving", "nat", "postrouting", 100, &[MASQUERADE]),
            ],
            Self::Bridge => {
                vec![base("pin", "filter", "prerouting", -300, &[PIN_ALLOW, PIN_FALLBACK])]
            }
        }
    }
}

impl BaseChain {
    pub fn rules(&self) -> Vec<Vec<Value>> {
        let replies = self.is_gate.then(|| vec![is_established(), then("accept")]);
        replies.into_iter().chain(self.stages.iter().flat_map(|stage| ways_into(stage))).collect()
    }
}

fn ways_into(stage: &str) -> Vec<Vec<Value>> {
    match stage {
        // br_netfilter shows no gate a frame with a VLAN tag, and a neighbour takes one of VLAN 0.
        PIN_ALLOW => ["ip", "arp"].map(|name| vec![ether_type(name), jump(stage)]).into(),
        PIN_UNBRIDGED => vec![vec![meta("pkttype", "multicast"), jump(stage)]],
        _ => vec![vec![jump(stage)]],
    }
}

/// All the rules of a tier have one verdict, so their order does not matter.
pub fn tier(gate: FilterStage, tier: &str) -> String {
    format!("{}-{tier}", gate.name())
}

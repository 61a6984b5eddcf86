//! What a Service learns from the outputs of its dependencies.

use std::collections::{BTreeMap, BTreeSet};
use std::net::Ipv4Addr;

use delonix_sdk::Input;
use delonix_sdk::prelude::*;

use crate::Service;

pub const KINDS: [&str; 4] = ["Pod", "Container", "Deployment", "VirtualMachine"];

#[derive(Default)]
pub struct Members {
    /// How many pods the selector picks.
    pub selected: usize,
    /// Those that run on a Network: each address, with its link.
    pub running: BTreeMap<Ipv4Addr, String>,
    /// How many of a Deployment's that are listed there do not run. Nothing is sent to them.
    pub idle: usize,
    /// Those that run only during a Deployment's rollout.
    pub spares: BTreeMap<Ipv4Addr, String>,
    /// The links of the Networks that have a name server.
    pub bridges: BTreeSet<String>,
    /// This run is yet to make one of them, or a Network.
    pub are_changing: bool,
}

impl Members {
    /// `dependsOn` and references bring inputs too, so each is held to the selector again.
    pub fn of(target: &Target<Service>) -> Self {
        let is_member = |input: &Input| {
            let has = |(name, value): (&String, &String)| {
                input.labels.get(name).and_then(Value::as_str) == Some(value)
            };
            KINDS.contains(&&*input.key.kind)
                && input.key.namespace == target.key.namespace
                && target.spec.selector.match_labels.iter().all(has)
        };
        let mut members = Self::default();
        for input in &target.inputs {
            let text = |name| input.outputs.get(name).and_then(Value::as_str);
            let link = text("link").map(String::from);
            if input.key.kind == "Network" && text("driver") != Some("macvlan") {
                members.bridges.extend(link);
                members.are_changing |= input.will_be_made;
            } else if is_member(input) && input.key.kind == "Deployment" {
                let listed = input
                    .outputs
                    .get("addresses")
                    .and_then(Value::as_array)
                    .map_or(&[][..], Vec::as_slice);
                let place = |address: &str| address.parse().ok().zip(link.clone());
                let count =
                    input.outputs.get("replicas").and_then(Value::as_u64).unwrap_or_default()
                        as usize;
                members.selected += count;
                let running =
                    input.outputs.get("running").and_then(Value::as_u64).unwrap_or_default();
                members.idle += listed.len().saturating_sub(running as usize);
                members.are_changing |=
                    input.will_be_made || input.will_change && listed.len() != count;
                members.running.extend(listed.iter().filter_map(|it| place(it.as_str()?)));
                members.spares.extend(text("spare").and_then(place));
            } else if is_member(input) {
                let runs = input.outputs.get("running") == Some(&Value::Bool(true));
                let address = text("address").and_then(|it| it.parse::<Ipv4Addr>().ok());
                members.selected += 1;
                members.are_changing |= input.will_be_made || input.will_change && !runs;
                members.running.extend(address.filter(|_| runs).zip(link));
            }
        }
        members
    }

    pub fn all(&self) -> impl Iterator<Item = (&Ipv4Addr, &String)> {
        self.running.iter().chain(&self.spares)
    }

    /// What is on a macvlan Network never passes through the node.
    pub fn routed(&self) -> impl Iterator<Item = (&Ipv4Addr, &String)> {
        self.all().filter(|(_, link)| self.bridges.contains(*link))
    }
}

//! What a Service puts on the node, given its members.

use std::net::Ipv4Addr;

use delonix_sdk::firewall::{Backend, Protocol, Rule};
use delonix_sdk::prelude::*;

use crate::members::Members;
use crate::{Service, name_of};

pub struct Endpoint {
    pub name: String,
    pub names: dns::NameSet,
    pub vip: Option<Ipv4Addr>,
    /// None without a `vip`.
    pub rules: Vec<Rule>,
    pub members: Members,
}

impl Endpoint {
    pub fn of(target: &Target<Service>, vip: Option<Ipv4Addr>) -> Self {
        let (name, members, port) = (name_of(&target.key), Members::of(target), target.spec.port);
        let answers = vip.map_or_else(|| members.running.keys().copied().collect(), |it| vec![it]);
        let names = dns::NameSet::on(&members.bridges).name(&name, answers);
        // What is on a macvlan Network never passes through the node.
        let routed = members.running.iter().filter(|(_, link)| members.bridges.contains(*link));
        let to: Vec<_> =
            routed.map(|(&address, link)| Backend { link: link.clone(), address, port }).collect();
        let balance =
            |protocol| Some(Rule::Balance { protocol, address: vip?, port, to: to.clone() });
        let rules = [Protocol::Tcp, Protocol::Udp].into_iter().filter_map(balance).collect();
        Self { name, names, vip, rules, members }
    }

    pub fn output(&self, observed: Observed<Service>) -> Observed<Service> {
        let members = Vec::from_iter(self.members.running.keys().map(Ipv4Addr::to_string));
        observed.output("members", members).output("vip", self.vip.map(|vip| vip.to_string()))
    }
}

//! What a Service puts on the node, given its members.

use std::net::Ipv4Addr;

use delonix_sdk::firewall::{Backend, Rule};
use delonix_sdk::prelude::*;

use delonix_shared_workload::Reader;
use delonix_shared_workload::values::Port;

use crate::members::Members;
use crate::{Service, name_of};

pub struct Endpoint {
    pub name: String,
    pub names: dns::NameSet,
    pub vip: Option<Ipv4Addr>,
    /// Empty without a `vip` or `publish`.
    pub rules: Vec<Rule>,
    pub members: Members,
    /// What `ports` makes of each TCP port.
    pub mapped: Fields,
}

impl Endpoint {
    pub fn of(target: &Target<Service>, vip: Option<Ipv4Addr>) -> Result<Self> {
        let (name, members, spec) = (name_of(&target.key), Members::of(target), &target.spec);
        let addresses = Vec::from_iter(members.all().map(|(&address, _)| address));
        let answers = vip.map_or_else(|| addresses.clone(), |it| vec![it]);
        let known_as = [&name].into_iter().chain(spec.aliases.iter().flatten());
        let mut names = known_as
            .fold(dns::NameSet::on(&members.bridges), |set, name| set.name(name, answers.clone()));
        names.only_ready = true;
        names.check = spec.readiness.as_ref().map(|it| it.check(addresses, spec.port));
        let backends = |port: Port| {
            members.routed().map(move |(&address, link)| Backend {
                link: link.clone(),
                address,
                port: port.inner,
            })
        };
        let (ports, mut rules) = (spec.ports(&Reader::default())?, Vec::new());
        for &port in &ports {
            let (protocol, to) = (port.protocol, backends(port).collect());
            rules.extend(vip.map(|address| Rule::Balance {
                protocol,
                address,
                port: port.outer,
                to,
            }));
        }
        for port @ Port { protocol, address, outer, .. } in spec.published(&Reader::default())? {
            rules.extend(backends(port).map(|to| Rule::Publish {
                protocol,
                address,
                port: outer,
                to,
            }));
        }
        let moved = ports.iter().filter(|it| it.outer != it.inner && it.protocol_name() == "tcp");
        let mapped = moved.map(|it| (it.outer.to_string(), it.inner.into())).collect();
        Ok(Self { name, names, vip, rules, members, mapped })
    }

    pub fn output(&self, observed: Observed<Service>) -> Observed<Service> {
        let members = Vec::from_iter(self.members.running.keys().map(Ipv4Addr::to_string));
        let routed =
            self.members.routed().map(|(address, link)| (address.to_string(), json!(link)));
        observed
            .output("members", members)
            .output("routed", Fields::from_iter(routed))
            .output("ports", Some(self.mapped.clone()).filter(|it| !it.is_empty()))
            .output("vip", self.vip.map(|vip| vip.to_string()))
    }
}

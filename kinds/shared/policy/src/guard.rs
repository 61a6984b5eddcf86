//! The methods of a Kind that sets firewall rules on one workload. The spec is the rule set's memo.
//!
//! It comes before the workloads that it names, so that none is ever up without it.

use std::collections::BTreeSet;

use delonix_sdk::firewall::{Filter, Gate, Protocol, Rule, Verdict};
use delonix_sdk::prelude::*;

use crate::inputs::{network_of, pods_of};
use crate::{Clause, Decision, Direction, Peer, Proto, Workload, bridge_of, reservation};

pub trait Guard: Kind + Clone {
    fn target(&self) -> &str;

    fn direction(&self) -> Direction;

    fn clauses(&self) -> &[Clause];

    /// Whether it denies what no rule allows.
    fn is_closed(&self) -> bool;

    /// Its id, which is also the name of its rule set.
    fn id(&self, key: &Key, target: &Workload) -> String;
}

/// Gives a spec in its normal form its id and its dependencies.
pub fn desired<G: Guard>(document: &Document<G>) -> Result<Wanted<G>> {
    let Document { key, spec, .. } = document;
    // Its workloads' drivers are outputs of their Networks, whose names are not known here.
    let networks = Dependency::Selected {
        kinds: vec!["Network".into()],
        namespace: None,
        labels: Fields::new(),
    };
    let (mut wanted, mut workloads) = (Wanted::new(spec).after([networks]), peers(spec, key));
    if document.is_known("target") {
        let target = Workload::parse(spec.target(), key)?;
        wanted = wanted.id(spec.id(key, &target));
        workloads.insert(target);
    }
    Ok(workloads.iter().fold(wanted, |wanted, workload| wanted.before(workload.keys())))
}

fn peers<G: Guard>(spec: &G, key: &Key) -> BTreeSet<Workload> {
    let workload = |clause: &Clause| match clause.peer(spec.direction(), key) {
        Ok(Peer::Workload(workload)) => Some(workload),
        _ => None,
    };
    // `collect` would link a sort of several kilobytes.
    let mut peers = BTreeSet::new();
    peers.extend(spec.clauses().iter().filter_map(workload));
    peers
}

/// The id comes first: after a move, the remembered `target` would be read in another namespace.
fn set_name<G: Guard>(target: &Target<G>) -> Result<String> {
    if let Some(id) = &target.id {
        return Ok(id.clone());
    }
    Ok(target.spec.id(&target.key, &Workload::parse(target.spec.target(), &target.key)?))
}

/// The rules, and whether every link and address in them is known yet.
fn compile<G: Guard>(spec: &G, target: &Target<G>) -> Result<(Vec<Rule>, bool)> {
    let Target { key, inputs, .. } = target;
    let set = set_name(target)?;
    let place = |workload: &Workload| {
        let Some(network) = network_of(workload, inputs)? else { return Ok((None, vec![None])) };
        let is_new =
            inputs.iter().any(|it| it.key == Key::new("Network", network) && it.will_be_made);
        let address =
            |pod: &Workload| Ok(reservation::address(&set, pod, network)?.filter(|_| !is_new));
        Ok::<_, Error>((
            Some(network),
            pods_of(workload, network, inputs)?.iter().map(address).collect::<Result<Vec<_>>>()?,
        ))
    };
    let (network, addresses) = place(&Workload::parse(spec.target(), key)?)?;
    let link = network.map(|network| bridge_of(network, inputs)).transpose()?.flatten();
    let mut is_known = link.is_some() && !addresses.contains(&None);
    let gate = if spec.direction() == Direction::Ingress { Gate::Ingress } else { Gate::Egress };
    let filter = |verdict| Filter::new(gate, verdict, link.unwrap_or_default());

    let mut filters = Vec::new();
    for clause in spec.clauses() {
        let allows = clause.action == Decision::Allow;
        let mut filter = filter(if allows { Verdict::Allow } else { Verdict::Deny });
        filter.ports = clause.ports()?;
        filter.protocol = match clause.proto {
            Proto::Any => None,
            Proto::Tcp => Some(Protocol::Tcp),
            Proto::Udp => Some(Protocol::Udp),
            Proto::Icmp => Some(Protocol::Icmp),
        };
        match clause.peer(spec.direction(), key)? {
            Peer::Anyone => filters.push(filter),
            Peer::Subnet(subnet) => filters.push(filter.peer(subnet)),
            Peer::Workload(peer) => {
                let (network, addresses) = place(&peer)?;
                is_known &= !addresses.contains(&None);
                // So that nobody outside gets in by claiming its address. A macvlan is outside.
                let bridge = network.and_then(|network| bridge_of(network, inputs).ok()?);
                filter.peer_link = bridge.filter(|_| allows).map(Into::into);
                filters.extend(
                    addresses
                        .iter()
                        .map(|it| it.iter().fold(filter.clone(), |filter, it| filter.peer(*it))),
                );
            }
        }
    }
    filters.extend(spec.is_closed().then(|| filter(Verdict::Fallback)));
    let locals = addresses.iter().map(|it| it.unwrap_or(std::net::Ipv4Addr::UNSPECIFIED));
    let rules = locals
        .flat_map(|local| filters.iter().map(move |it| it.clone().local(local).into()))
        .collect();
    Ok((rules, is_known))
}

pub fn actual<G: Guard>(target: &Target<G>) -> Result<Option<Observed<G>>> {
    let name = set_name(target)?;
    if target.is_declared() {
        firewall::check(&name, &compile(&target.spec, target)?.0)?;
    }
    let Some(set) = firewall::get(&name)? else { return Ok(None) };
    let Ok(spec) = serde_json::from_str::<G>(&set.memo) else {
        let observed = Observed::new(target.spec.clone()).owner(&target.stack);
        return Ok(Some(observed.drift("the record of its firewall rules is gone")));
    };
    let has_moved = target.is_declared()
        && spec.clauses() == target.spec.clauses()
        && compile(&spec, target).is_ok_and(|(rules, is_known)| !is_known || rules != set.rules);
    let drift = set.damage.or_else(|| has_moved.then(|| "a workload has a new address".into()));
    Ok(Some(drift.into_iter().fold(Observed::new(spec).owner(&target.stack), Observed::drift)))
}

pub fn converge<G: Guard>(change: &Change<G>) -> Result<Observed<G>> {
    let (spec, target, set) = (change.spec(), &change.target, set_name(&change.target)?);
    let mut workloads = Vec::new();
    for workload in
        peers(spec, &target.key).into_iter().chain([Workload::parse(spec.target(), &target.key)?])
    {
        if let Some(network) = network_of(&workload, &target.inputs)? {
            workloads.extend(
                pods_of(&workload, network, &target.inputs)?.into_iter().map(|pod| (pod, network)),
            );
        }
    }
    reservation::renew(&set, &workloads, || {
        let (rules, true) = compile(spec, target)? else {
            return Err(Error::failed("a workload that it names has no Network yet")
                .help("apply that workload and its Network too"));
        };
        firewall::put_with_memo(&set, &rules, &serde_json::to_string(spec)?)
    })?;
    Ok(change.applied())
}

pub fn remove<G: Guard>(target: &Target<G>) -> Result<()> {
    let set = set_name(target)?;
    reservation::renew(&set, &[], || firewall::remove(&set))
}

//! `scope: network`: where the workloads of one Network may connect to, beyond the stack's Networks.
//!
//! It only denies. An `allow` would open what a workload's own policy denies by default.

use delonix_sdk::firewall::{Filter, Gate, Ipv4Net, Rule, Verdict};
use delonix_sdk::prelude::*;
use delonix_shared_addresses::{address, subnet};
use delonix_shared_policy::{Decision, Direction, Guard, bridge_of};

use crate::NetworkPolicy;

pub fn desired(mut document: Document<NetworkPolicy>) -> Result<Wanted<NetworkPolicy>> {
    document.spec.default_policy.get_or_insert(Decision::Allow);
    let spec = &document.spec;
    let refuse = |field, message, help| Err(Error::invalid(message).field(field).help(help));
    if spec.direction != Direction::Egress && document.is_known("direction") {
        let help = "a NetworkRoute or a published port says what comes in";
        return refuse("direction", "a Network's policy is only for egress", help);
    }
    if !spec.rules.is_empty() {
        return refuse("rules", "a Network's policy has no `rules`", "use `allowCidrs`");
    }
    if !spec.is_closed() && !spec.allow_cidrs.is_empty() && document.is_known("defaultPolicy") {
        let message = "`allowCidrs` would limit nothing, since all else is allowed too";
        return refuse("allowCidrs", message, "add `defaultPolicy: deny`");
    }
    if document.is_known("allowCidrs") {
        allowed(spec)?;
    }
    let kinds = vec!["Network".into()];
    let networks = Dependency::Selected { kinds, namespace: None, labels: Fields::new() };
    let wanted = Wanted::new(spec).after([networks]);
    if !document.is_known("target") {
        return Ok(wanted);
    }
    let own = Dependency::OneOf(vec![Key::new("Network", &spec.target)]);
    Ok(wanted.id(id(spec)).after([own]))
}

/// Also the name of its set of rules.
fn id(spec: &NetworkPolicy) -> String {
    format!("network-egress:{}", spec.target)
}

fn allowed(spec: &NetworkPolicy) -> Result<Vec<Ipv4Net>> {
    let read = |(index, text): (usize, &String)| {
        let read = if text.contains('/') { subnet(text) } else { address(text).map(Into::into) };
        read.map_err(|error| error.field(format!("allowCidrs[{index}]")))
    };
    spec.allow_cidrs.iter().enumerate().map(read).collect()
}

/// `None` while a Network's bridge or subnet is not known.
fn rules(spec: &NetworkPolicy, target: &Target<NetworkPolicy>) -> Result<Option<Vec<Rule>>> {
    let link = bridge_of(&spec.target, &target.inputs).map_err(|error| error.field("target"))?;
    let Some(link) = link else { return Ok(None) };
    if !spec.is_closed() {
        return Ok(Some(Vec::new()));
    }
    let Ok(mut open) = allowed(spec) else { return Ok(None) };
    for network in target.inputs.iter().filter(|it| it.key.kind == "Network") {
        let output = |name| network.outputs.get(name).and_then(Value::as_str);
        // A macvlan's subnet is outside.
        if output("driver") != Some("macvlan") {
            let Some(subnet) = output("subnet") else { return Ok(None) };
            open.extend(subnet.parse::<Ipv4Net>());
        }
    }
    let deny = |subnet| {
        let mut filter = Filter::new(Gate::Egress, Verdict::Deny, link);
        filter.peer = Some(subnet);
        filter.into()
    };
    Ok(Some(all_but(&open).into_iter().map(deny).collect()))
}

/// The fewest subnets that hold every other address.
fn all_but(open: &[Ipv4Net]) -> Vec<Ipv4Net> {
    let mut closed = Vec::new();
    let mut pending = vec![Ipv4Net::default()];
    while let Some(subnet) = pending.pop() {
        if open.iter().any(|it| it.contains(&subnet)) {
            continue;
        }
        match open.iter().any(|it| subnet.contains(it)) {
            true => pending.extend(subnet.subnets(subnet.prefix_len() + 1).into_iter().flatten()),
            false => closed.push(subnet),
        }
    }
    closed
}

pub fn actual(target: &Target<NetworkPolicy>) -> Result<Option<Observed<NetworkPolicy>>> {
    let name = id(&target.spec);
    let wanted = if target.is_declared() { rules(&target.spec, target)? } else { None };
    wanted.iter().try_for_each(|rules| firewall::check(&name, rules))?;
    let Some(set) = firewall::get(&name)? else { return Ok(None) };
    let spec = serde_json::from_str(&set.memo).unwrap_or_else(|_| target.spec.clone());
    let is_stale = target.is_declared() && rules(&spec, target)?.is_none_or(|it| it != set.rules);
    let drift = set.damage.or_else(|| is_stale.then(|| "the stack's Networks have changed".into()));
    Ok(Some(drift.into_iter().fold(Observed::new(spec).owner(&target.stack), Observed::drift)))
}

pub fn converge(change: &Change<NetworkPolicy>) -> Result<Observed<NetworkPolicy>> {
    let spec = change.spec();
    let rules = rules(spec, &change.target)?.ok_or_else(|| {
        Error::failed("a Network has no subnet yet").help("apply all the stack's Networks too")
    })?;
    firewall::put_with_memo(&id(spec), &rules, &serde_json::to_string(spec)?)?;
    Ok(change.applied())
}

pub fn remove(target: &Target<NetworkPolicy>) -> Result<()> {
    firewall::remove(&id(&target.spec))
}

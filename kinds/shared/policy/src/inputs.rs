//! Where Networks and workloads are, by their outputs.

use delonix_sdk::Input;
use delonix_sdk::prelude::*;

use crate::Workload;

fn output<'a>(input: &'a Input, name: &str) -> Option<&'a str> {
    input.outputs.get(name)?.as_str()
}

/// The name of a workload's Network. `None` if it is not among the inputs.
pub fn network_of<'a>(workload: &Workload, inputs: &'a [Input]) -> Result<Option<&'a str>> {
    let Some(input) = inputs.iter().find(|input| workload.is(&input.key)) else { return Ok(None) };
    let Key { kind, name, .. } = &input.key;
    if input.outputs.get("networks").is_some_and(|it| !it.is_null()) {
        return Err(Error::conflict(format!(
            "{kind}/{name} is on several Networks, and a rule holds on one"
        ))
        .help("keep it on one Network, and open the way to the others with a NetworkRoute"));
    }
    output(input, "network").map(Some).ok_or_else(|| {
        Error::conflict(format!(
            "{kind}/{name} is on no Network, so it has no address to filter by"
        ))
        .help("give it a `network`")
    })
}

/// The pods of a workload. A Deployment's are those that it is to have, and any more that it still has.
pub fn pods_of(workload: &Workload, network: &str, inputs: &[Input]) -> Result<Vec<Workload>> {
    let found = inputs.iter().find(|input| workload.is(&input.key));
    let Some(count) = found.and_then(|it| it.outputs.get("replicas")?.as_u64()) else {
        return Ok(vec![workload.clone()]);
    };
    let start = format!("{workload}/");
    let held = leases::list(&Key::new("Network", network))?;
    let held = held.iter().filter_map(|it| it.holder.strip_prefix(&start)?.parse::<u64>().ok());
    let numbers =
        (0..held.map(|number| number + 1).fold(count, u64::max)).map(|number| number.to_string());
    Ok(numbers
        .chain(["next".into()])
        .map(|it| Workload { name: format!("{}/{it}", workload.name), ..workload.clone() })
        .collect())
}

/// The bridge of a Network, or `None` while that is not known.
pub fn bridge_of<'a>(network: &str, inputs: &'a [Input]) -> Result<Option<&'a str>> {
    let found =
        inputs.iter().find(|input| input.key.kind == "Network" && input.key.name == network);
    if found.is_some_and(|input| output(input, "driver") == Some("macvlan")) {
        let message =
            format!("Network/{network} is a macvlan, whose traffic never passes the firewall");
        return Err(Error::conflict(message).help("use the driver `bridge` or `overlay`"));
    }
    Ok(found.and_then(|input| output(input, "link")))
}

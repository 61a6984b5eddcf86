//! A record of the Networks on which a workload holds leases. It is written before they are
//! acquired, so that they can be released when the spec no longer names those Networks.

use delonix_sdk::prelude::*;

use crate::model::pod_name;

pub fn noted(key: &Key) -> Result<Vec<Key>> {
    Ok(records::get(&pod_name(key))?
        .unwrap_or_default()
        .lines()
        .map(|it| Key::new("Network", it))
        .collect())
}

pub fn note(key: &Key, networks: &[Key]) -> Result<()> {
    match networks {
        [] => records::remove(&pod_name(key)),
        _ => records::put(
            &pod_name(key),
            &Vec::from_iter(networks.iter().map(|it| &*it.name)).join("\n"),
        ),
    }
}

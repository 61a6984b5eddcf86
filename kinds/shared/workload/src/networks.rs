//! The Networks on which a workload holds leases, noted first, for a Kind whose spec may no longer name them.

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

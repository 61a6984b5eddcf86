//! The one implementation of Pod and Container. Each Kind brings only its spelling: a [`Shape`].
//!
//! A workload is a pod of the `containers` capability, named `NAMESPACE/NAME`. What it was last
//! brought to is noted on the pod itself, so that a run that dies loses nothing.

mod common;
mod converge;
mod expansion;
mod launch;
mod model;
mod notes;
mod observe;
pub mod operate;
mod preflight;
mod reader;
mod readiness;
pub mod values;
mod wiring;

use delonix_sdk::prelude::*;
use serde::de::DeserializeOwned;

pub use self::common::{Allowance, Common};
pub use self::converge::{converge, remove};
pub use self::model::{Member, Mounted, NO_NETWORK, SecretName, Source, Workload};
pub use self::observe::{actual, presence};
pub use self::reader::{Reader, is_empty, not_built, refuse_stray_secrets, refuse_unbuilt};

pub const OUTPUTS: [(&str, &str); 5] = [
    ("address", "Its IPv4 address, if it is on a Network."),
    ("network", "The name of its Network, if it is on one."),
    ("link", "That Network's link."),
    ("expose", "The port that it serves, if `expose` is set."),
    ("running", "Whether all its containers run."),
];

pub const COLUMNS: [&str; 2] = ["address", "running"];

/// A spec in its normal form.
pub trait Shape: Serialize + DeserializeOwned {
    /// `host`, `none` or a Network's name.
    fn network(&self) -> &str;

    fn workload(&self, key: &Key, reader: &Reader) -> Result<Workload>;

    /// The lists whose order means nothing.
    fn sets(&mut self) -> Vec<&mut Option<Vec<String>>>;
}

pub fn desired<S: Shape>(key: &Key, mut spec: S, reader: &Reader) -> Result<Wanted<S>> {
    let workload = spec.workload(key, reader)?;
    workload.validate()?;
    // A pod keeps digests of its fields, which another order would change.
    for set in spec.sets().into_iter().flatten() {
        if !set.iter().any(|it| reader.is_gap(it)) {
            set.sort();
            set.dedup();
        }
    }
    let wanted = Wanted::new(&spec)
        // Both Kinds claim the same id, so that a name means one workload.
        .id(format!("workload:{}", model::pod_name(key)))
        .after(workload.dependencies())
        .output("network", workload.network_key().map(|network| network.name))
        .output("expose", workload.expose);
    Ok(workload.ports.iter().fold(wanted, |wanted, port| {
        let (protocol, number) = (port.protocol_name(), u64::from(port.outer));
        let label = format!("the {protocol} port {number}");
        wanted.claim(&format!("{protocol}-port"), number..=number, label)
    }))
}

//! The one implementation of Pod and Container, and the parts of Deployment and Job. Each Kind brings
//! its spelling: a [`Shape`].
//!
//! A workload is a pod of the `containers` capability, named `NAMESPACE/NAME`. What it was last
//! brought to is noted on the pod itself, so that a run that dies loses nothing.

mod common;
mod converge;
mod expansion;
mod instance;
mod launch;
mod model;
pub mod networks;
pub mod notes;
mod observe;
pub mod operate;
mod preflight;
mod reader;
pub mod readiness;
pub mod values;
pub mod wiring;

use delonix_sdk::prelude::*;
use serde::de::DeserializeOwned;

pub use self::common::{Allowance, Common, Readiness};
pub use self::converge::{converge, remove};
pub use self::expansion::Expansion;
pub use self::instance::{Instance, Resume, fetch_images};
pub use self::launch::volume;
pub use self::model::{
    Fact, Item, Member, Mounted, NO_NETWORK, Pull, Source, Store, StoreKind, Workload, pod_name,
};
pub use self::observe::{actual, coming_change, describe, presence, restarts};
pub use self::reader::{Reader, is_empty, not_built, refuse_unbuilt};

pub const OUTPUTS: [(&str, &str); 6] = [
    ("address", "Its IPv4 address, if it is on a Network."),
    ("network", "The name of its Network, if it is on one."),
    ("networks", "The names of its further Networks, if it has any."),
    ("link", "That Network's link."),
    ("expose", "The port that it serves, if `expose` is set."),
    ("running", "Whether all its containers run."),
];

pub const ROUTED: (&str, &str) = (
    "routed",
    "The link of each Pod's address that the machine routes to. A rollout's spare is among them.",
);

pub const COLUMNS: [&str; 2] = ["address", "running"];

/// A spec in its normal form.
pub trait Shape: Serialize + DeserializeOwned {
    /// `host`, `none` or a Network's name; then any further Networks.
    fn networks(&self) -> Vec<&str>;

    fn workload(&self, key: &Key, reader: &Reader) -> Result<Workload>;

    /// The lists whose order means nothing.
    fn sets(&mut self) -> Vec<&mut Option<Vec<String>>>;
}

pub fn desired<S: Shape>(key: &Key, mut spec: S, reader: &Reader) -> Result<Wanted<S>> {
    let workload = settle(key, &mut spec, reader)?;
    Ok(wanted(key, &spec, &workload))
}

/// Checks a spec, sorts its sets, and gives its workload.
pub fn settle(key: &Key, spec: &mut impl Shape, reader: &Reader) -> Result<Workload> {
    let workload = spec.workload(key, reader)?;
    workload.validate()?;
    // A pod keeps digests of its fields, which another order would change.
    for set in spec.sets().into_iter().flatten() {
        if !set.iter().any(|it| reader.is_gap(it)) {
            set.sort();
            set.dedup();
        }
    }
    Ok(workload)
}

pub fn wanted<S: Serialize>(key: &Key, spec: &S, workload: &Workload) -> Wanted<S> {
    let wanted = Wanted::new(spec)
        // All the Kinds claim the same id, so that a name means one workload.
        .id(format!("workload:{}", pod_name(key)))
        .after(workload.dependencies(key));
    let wanted =
        workload.outputs().into_iter().fold(wanted, |all, (name, it)| all.output(name, it));
    workload.ports.iter().fold(wanted, |wanted, port| port.claim(wanted))
}

//! The `containers` capability.
//!
//! Two sorts of process outlive a run, both of them this binary: a holder for each pod, which
//! keeps its namespaces, and a supervisor for each container, which starts it with runc. Every
//! mount is in their own mount namespaces and ends with them. `ledger` is what finds them again.

mod calls;
mod capabilities;
mod cgroup;
mod check;
mod etc;
mod grant;
mod helper;
mod holder;
mod ledger;
mod logs;
mod oci;
mod pods;
mod running;
mod seccomp;
mod stage;
mod start;
mod stop_signal;
mod supervisor;
mod user;
mod volume;

use std::sync::Arc;

pub use self::grant::ContainersGrant;
pub use self::helper::supervise_if_asked;
pub use self::pods::{clear, inventory, network_of};
use crate::World;

/// The pods as one Kind may see them.
pub struct Containers {
    kind: String,
    grant: ContainersGrant,
    world: Arc<World>,
}

impl Containers {
    pub fn new(kind: &str, grant: &ContainersGrant, world: Arc<World>) -> Self {
        Self { kind: kind.into(), grant: grant.clone(), world }
    }
}

//! The `leases` capability: pools of addresses, kept in the state. It needs no grant.

mod calls;
mod ledger;
mod pool;

use std::sync::Arc;

pub use ledger::SPACE;
pub(crate) use pool::{Pool, hash};

use crate::World;

/// The pools as one Kind may use them.
pub struct Leases {
    kind: String,
    world: Arc<World>,
}

impl Leases {
    pub fn new(kind: &str, world: Arc<World>) -> Self {
        Self { kind: kind.into(), world }
    }
}

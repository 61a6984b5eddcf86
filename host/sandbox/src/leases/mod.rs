//! The `leases` capability: pools of addresses, kept in the state. It needs no grant.

mod calls;
mod ledger;
mod pool;

use std::sync::Arc;

pub use ledger::SPACE;
pub(crate) use pool::{Pool, hash};
use wasmtime::component::{HasSelf, Linker};

use crate::World;
use crate::store::State;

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

pub fn add_to_linker(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    crate::wit::leases::add_to_linker::<_, HasSelf<_>>(linker, |state| state)
}

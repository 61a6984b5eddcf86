//! The `leases` capability: pools of addresses, kept in the state. It needs no grant.

pub(crate) mod address;
mod calls;
mod ledger;
mod pool;

use std::sync::Arc;

use delonix_model::{Effects, Fault};
use delonix_runtime::CallState;
pub use ledger::SPACE;
pub(crate) use pool::{Pool, hash};
use wasmtime::component::Linker;

use crate::capability::{Binding, Calls, Capability};
use crate::run_context::RunContext;

/// The pools as one Kind may use them.
pub struct Leases {
    kind: String,
    run: Arc<RunContext>,
}

impl Capability for Leases {
    const INTERFACE: &'static str = "leases";
    const EFFECTS: Effects =
        Effects::READS_INPUTS.union(Effects::FATAL_CONFLICTS).union(Effects::CARRIES_WORKLOADS);
    const GRANT_ABOUT: Option<&'static str> = None;
    type Grant = ();

    fn bind((): (), binding: &Binding) -> Result<Self, Fault> {
        Ok(Self { kind: binding.grantee.kind.clone(), run: binding.run.clone() })
    }

    fn link(linker: &mut Linker<CallState>) -> wasmtime::Result<()> {
        delonix_runtime::wit::leases::add_to_linker::<_, Calls<Self>>(linker, |state| {
            Calls::new(state)
        })
    }
}

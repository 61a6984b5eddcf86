//! One call into a guest: a fresh store, on a blocking thread, under a timeout.

use std::sync::Arc;

use delonix_model::{Attempt, Code, Fault};
use wasmtime::component::{Instance, InstancePre};
use wasmtime::{Store, UpdateDeadline};

use crate::call::Export;
use crate::call_state::{BoundCapabilities, CallContext, CallState};
use crate::gate::Gate;
use crate::limits::{self, Budget, Meter};
use crate::log::GuestLog;
use crate::runtime::Runtime;

/// All that one call needs.
pub struct GuestCall {
    pub runtime: Runtime,
    pub code: InstancePre<CallState>,
    pub export: Export,
    pub budget: Budget,
    pub capabilities: Option<Arc<BoundCapabilities>>,
    pub context: CallContext,
}

impl GuestCall {
    /// An error means that the guest was stopped. If time runs out, or this future is dropped, the
    /// guest traps at its next epoch or host call, and nobody waits for that.
    pub async fn run<T: Send + 'static>(
        self,
        body: impl FnOnce(&mut Store<CallState>, &Instance) -> wasmtime::Result<T> + Send + 'static,
    ) -> Attempt<T> {
        let time = self.budget.time;
        let (gate, guard) = Gate::new(self.export, self.budget.compute);
        let result = tokio::time::timeout(time, blocking(move || self.run_here(gate, body))).await;
        let result = result.unwrap_or_else(|_| Err(limits::timed_out(time)));
        Attempt { result, wrote: guard.release() }
    }

    fn run_here<T>(
        self,
        mut gate: Gate,
        body: impl FnOnce(&mut Store<CallState>, &Instance) -> wasmtime::Result<T>,
    ) -> Result<T, Fault> {
        let Self { runtime, code, budget, capabilities, context, .. } = self;
        let _ticking = runtime.tick()?;
        let probe = capabilities.as_ref().and_then(|bound| bound.probe.clone());
        gate.open(probe.clone(), runtime.slowness(code.engine()));
        let scrubber =
            capabilities.as_ref().map(|bound| bound.scrubber.clone()).unwrap_or_default();
        let kind = capabilities.as_ref().map_or("a new Kind", |bound| &bound.kind);
        let log = GuestLog::new(kind, probe, scrubber);
        let meter = Meter::new(budget.memory);
        let mut store = Store::new(
            code.engine(),
            CallState {
                gate,
                capabilities,
                context,
                scratch: Default::default(),
                log,
                wasi: None,
                meter,
            },
        );
        store.limiter(|state| &mut state.meter);
        store.set_hostcall_fuel(budget.answer.try_into().unwrap_or(usize::MAX));
        store.set_epoch_deadline(1);
        store.epoch_deadline_callback(|store| {
            store.data().gate.tick().map(|()| UpdateDeadline::Continue(1))
        });

        let result = code.instantiate(&mut store).and_then(|instance| body(&mut store, &instance));
        let state = store.data_mut();
        let result = result.map_err(|error| state.explain(&error, budget));
        state.flush_log();
        result.inspect_err(|fault| state.log.overhear(&fault.message))
    }
}

/// Runs work that blocks or computes, away from the async threads.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Fault> + Send + 'static,
) -> Result<T, Fault> {
    let span = tracing::Span::current();
    tokio::task::spawn_blocking(move || span.in_scope(work)).await.unwrap_or_else(|error| {
        Err(Fault::failed(Code::Trapped, format!("was lost by the sandbox: {error}")))
    })
}

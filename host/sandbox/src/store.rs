//! One call into a guest: a fresh store, on a blocking thread, under a timeout.

use std::sync::Arc;

use delonix_plan::{Code, Fault};
use wasmtime::component::{Instance, InstancePre};
use wasmtime::{Store, Trap, UpdateDeadline};

use crate::containers::Containers;
use crate::context::Context;
use crate::dns::Dns;
use crate::files::Files;
use crate::firewall::Firewall;
use crate::leases::Leases;
use crate::links::Links;
use crate::mounts::Mounts;

use crate::gate::{Call, Export, Gate, Stop};
use crate::http::Http;
use crate::limits::{self, Budget, Meter};
use crate::log::{Log, clip};
use crate::records::Registry;
use crate::secrets::Safe;
use crate::wasi::Wasi;
use crate::wit::{self, Reply, context::Level};
use crate::{Attempt, Runtime};

/// The capabilities of one Kind in one stack.
pub struct Powers {
    pub kind: String,
    pub files: Files,
    pub(crate) http: Http,
    pub registry: Registry,
    pub safe: Safe,
    pub containers: Containers,
    pub dns: Dns,
    pub firewall: Firewall,
    pub leases: Leases,
    pub links: Links,
    pub mounts: Mounts,
}

pub struct State {
    pub gate: Gate,
    /// None while the Kind describes itself.
    pub powers: Option<Arc<Powers>>,
    pub context: Context,
    pub log: Log,
    /// Made at the first use.
    pub wasi: Option<Wasi>,
    meter: Meter,
}

impl wit::types::Host for State {}

impl State {
    /// Passes the gate to use the Kind's powers.
    pub fn call<T>(
        &mut self,
        call: Call,
        body: impl FnOnce(&Powers) -> Result<T, Fault>,
    ) -> Reply<T> {
        let powers = self.powers.as_deref().ok_or_else(|| self.gate.wrong_phase(call))?;
        self.gate.pass(call, || body(powers))
    }

    fn explain(&mut self, error: &wasmtime::Error, budget: Budget) -> Fault {
        if let Some(Stop(fault)) = error.downcast_ref() {
            return fault.clone();
        }
        let cause = error.root_cause().to_string();
        // Wasmtime keeps this error's type to itself.
        if cause.contains("fuel allocated for hostcalls") {
            return limits::too_large("sent the host data", budget.answer);
        }
        let export = self.gate.export().name();
        let message = match (self.log.take_panic(), error.downcast_ref::<Trap>()) {
            (Some(panic), _) => format!("crashed in `{export}`: {panic}"),
            (None, Some(trap)) => format!("crashed in `{export}`: {trap}"),
            (None, None) => format!("crashed in `{export}`: {}", clip(&cause)),
        };
        Fault::failed(Code::Trapped, message).with_help("this is a bug in the Kind")
    }

    fn flush_log(&mut self) {
        for line in self.wasi.as_ref().map(Wasi::output).unwrap_or_default().lines() {
            self.log.write(Level::Info, line);
        }
        self.log.flush();
    }
}

/// All that one call needs.
pub struct Job {
    pub runtime: Runtime,
    pub code: InstancePre<State>,
    pub export: Export,
    pub budget: Budget,
    pub powers: Option<Arc<Powers>>,
    pub context: Context,
}

impl Job {
    /// An error means that the guest was stopped. If time runs out, or this future is dropped, the
    /// guest traps at its next epoch or host call, and nobody waits for that.
    pub async fn run<T: Send + 'static>(
        self,
        body: impl FnOnce(&mut Store<State>, &Instance) -> wasmtime::Result<T> + Send + 'static,
    ) -> Attempt<T> {
        let time = self.budget.time;
        let (gate, leash) = Gate::new(self.export, self.budget.compute);
        let result = tokio::time::timeout(time, blocking(move || self.run_here(gate, body))).await;
        let result = result.unwrap_or_else(|_| Err(limits::timed_out(time)));
        Attempt { result, wrote: leash.release() }
    }

    fn run_here<T>(
        self,
        mut gate: Gate,
        body: impl FnOnce(&mut Store<State>, &Instance) -> wasmtime::Result<T>,
    ) -> Result<T, Fault> {
        let Self { runtime, code, budget, powers, context, .. } = self;
        let _ticking = runtime.tick()?;
        let probe = powers.as_ref().and_then(|powers| powers.files.world().probe.clone());
        gate.open(probe.clone());
        let scrubber =
            powers.as_ref().map(|it| it.files.world().scrubber.clone()).unwrap_or_default();
        let log =
            Log::new(powers.as_ref().map_or("a new Kind", |powers| &powers.kind), probe, scrubber);
        let meter = Meter::new(budget.memory);
        let mut store =
            Store::new(code.engine(), State { gate, powers, context, log, wasi: None, meter });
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

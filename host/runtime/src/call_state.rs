//! What a host call can reach: the gate, the Kind's capabilities, and the call's own context.

use std::sync::Arc;

use delonix_model::{Checkpoint, Code, Fault, FrozenTypeMap, Scrubber, TypeMap, clip};
use serde_json::Value;
use wasmtime::Trap;

use crate::gate::Gate;
use crate::limits::{self, Budget, Meter};
use crate::log::GuestLog;
use crate::probe::Probe;
use crate::trap::Stop;
use crate::wasi::Wasi;
use crate::wit::context::Level;

/// The capabilities of one Kind in one stack, each already limited by its grant.
pub struct BoundCapabilities {
    pub kind: String,
    pub all: FrozenTypeMap,
    pub scrubber: Arc<Scrubber>,
    pub probe: Option<Arc<dyn Probe>>,
    /// Whether a call is to have [`CallContext::inputs`].
    pub reads_inputs: bool,
    /// It reaches a server or the kernel, where one question may answer for many resources.
    pub asks_in_bulk: bool,
}

/// What only some calls are given.
#[derive(Default)]
pub struct CallContext {
    pub checkpoint: Option<Checkpoint>,
    pub catalogue: Option<String>,
    pub definitions: Arc<[String]>,
    /// Which of its component's Kinds is called, if not the first.
    pub kind: Option<String>,
    /// The dependencies of the resources that the call is about, as
    /// `{kind, namespace, name, labels, outputs}`.
    pub inputs: Arc<[Value]>,
}

/// The data of the store that one call runs in.
pub struct CallState {
    pub gate: Gate,
    /// `None` while the Kind describes itself.
    pub capabilities: Option<Arc<BoundCapabilities>>,
    pub context: CallContext,
    /// What capabilities keep for the length of this call.
    pub scratch: TypeMap,
    pub(crate) log: GuestLog,
    /// Made at the first use.
    pub(crate) wasi: Option<Wasi>,
    pub(crate) meter: Meter,
}

impl crate::wit::types::Host for CallState {}

impl CallState {
    pub(crate) fn explain(&mut self, error: &wasmtime::Error, budget: Budget) -> Fault {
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

    pub(crate) fn flush_log(&mut self) {
        for line in self.wasi.as_ref().map(Wasi::output).unwrap_or_default().lines() {
            self.log.write(Level::Info, line);
        }
        self.log.flush();
    }
}

//! Runs components in wasmtime, under phases and limits. It knows no capability but `context`.
//!
//! A [`Runtime`] compiles a [`Component`]; a [`Plugin`] is that component with its capabilities
//! bound. Each host call passes the [`Gate`]. Guests run on tokio's blocking threads, in a fresh
//! store for each call.

mod answer;
mod batch;
mod cache;
mod call;
mod call_state;
mod compiler;
mod component;
mod context;
mod gate;
mod inspect;
mod job;
mod limits;
mod log;
mod operate;
mod plugin;
mod probe;
mod program;
mod question;
mod runtime;
mod ticker;
mod trap;
mod wasi;
mod wasi_calls;
pub mod wit;

pub use self::answer::{check_id, fault};
pub use self::call::{Effect, Export, HostCall, Phase};
pub use self::call_state::{BoundCapabilities, CallState};
pub use self::compiler::NOTICE;
pub use self::component::{Component, Interpreter};
pub use self::gate::{Cancel, Gate};
pub use self::limits::{MIB, RuntimeLimits, TRANSFER_BYTES, size, too_large};
pub use self::operate::Entrance;
pub use self::plugin::Plugin;
pub use self::probe::{Interference, Probe};
pub use self::question::wit_error;
pub use self::runtime::{Interface, Runtime};
pub use self::trap::stop;

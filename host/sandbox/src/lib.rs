//! The WebAssembly sandbox of delonix-host: limits, grants and capabilities.
//!
//! A [`Runtime`] loads a [`Component`]; a [`Plugin`] is that component with a [`Grant`], in one
//! stack. What a call may do is what the component imports, the grant allows and the phase
//! permits. Guests run on tokio's blocking threads, in a fresh store for each call.

mod answer;
mod batch;
mod cache;
mod compiler;
mod component;
pub mod containers;
mod context;
pub mod dns;
mod files;
pub mod firewall;
#[doc(hidden)]
pub mod fuzzing;
mod gate;
mod grant;
pub mod http;
pub mod images;
mod inspect;
pub mod leases;
mod limits;
pub mod links;
mod log;
pub mod mounts;
pub mod node;
mod notes;
mod plugin;
mod probe;
mod process;
mod program;
mod question;
mod records;
pub mod registry;
mod runtime;
mod scrubber;
mod secrets;
mod store;
mod systemd;
#[cfg(test)]
mod tests;
mod ticker;
pub mod tls;
mod wasi;
mod wit;

pub use compiler::NOTICE;
pub use component::{Component, Interpreter};
pub use containers::supervise_if_asked;
pub use context::{Checkpoint, Progress, UsedEndpoints};
pub use files::{FilesGrant, HostFiles};
pub use gate::{Call, Effect, Export, Phase};
pub use grant::{Grant, World, without_blanks};
pub use limits::Limits;
pub use node::Node;
pub use plugin::{Attempt, Plugin};
pub use probe::{Meddling, Probe};
pub use records::Records;
pub use runtime::Runtime;
use scrubber::UNMISTAKABLE;
pub use scrubber::{HIDDEN, Scrubber};
pub use secrets::{SecretValues, Secrets, SecretsGrant, no_key};

/// Every lock here guards a value that is whole between statements, so poison means nothing.
pub fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

//! Stopping a guest.

use delonix_model::Fault;

/// A trap whose cause the host knows.
#[derive(Debug, thiserror::Error)]
#[error("{}", .0.message)]
pub struct Stop(pub Fault);

pub fn stop(fault: Fault) -> wasmtime::Error {
    wasmtime::Error::new(Stop(fault))
}

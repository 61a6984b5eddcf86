//! A hook in the gate, by which `kind test` traces host calls and injects faults.
//! It knows no capability, so it serves them all.

use delonix_model::Fault;

use crate::call::{Export, HostCall};

pub trait Probe: Send + Sync {
    /// Told of each call that can fail, before its phase is checked.
    fn before(&self, export: Export, call: HostCall) -> Interference;

    /// Told how that call ended, unless it stopped the guest.
    fn after(&self, fault: Option<&Fault>);

    /// Told of each log line and error of a Kind, before any secret is scrubbed from it.
    fn heard(&self, text: &str);
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Interference {
    None,
    /// The call is not made, and the guest gets an error.
    Fail,
    /// The call is not made, and the guest never goes on.
    Stop,
    /// The call is made, and the guest never goes on.
    StopAfter,
}

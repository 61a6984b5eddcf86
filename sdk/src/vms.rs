//! Virtual machines, run by qemu, as far as the `vms` grant allows. `wit/vms.wit` describes each record.

use crate::bindings::vms as host;
pub use crate::bindings::vms::{Adapter, Kernel, Seed, Share, Status, Vm, VmSpec};
use crate::{Error, Result};

/// Fails if it could not be made and run. Its files need not be there yet.
pub fn check(name: &str, spec: &VmSpec) -> Result<()> {
    host::check(name, spec).map_err(Error)
}

/// The VM of this name, whoever made it.
pub fn get(name: &str) -> Result<Option<Vm>> {
    host::get(name).map_err(Error)
}

/// How it departs from a spec, for [`Observed::drift`](crate::Observed::drift).
pub fn differs(name: &str, spec: &VmSpec) -> Result<Option<String>> {
    host::differs(name, spec).map_err(Error)
}

/// The lines of its console since `cursor`, or else the last `tail`; and the next cursor.
pub fn console(name: &str, cursor: Option<&str>, tail: Option<u32>) -> Result<(String, String)> {
    host::console(name, cursor, tail).map_err(Error)
}

/// Makes it, unless it is there, and has it run as the spec says. That may take a restart.
pub fn run(name: &str, spec: &VmSpec) -> Result<Vm> {
    host::run(name, spec).map_err(Error)
}

/// Presses its power button, and cuts the power after its grace.
pub fn stop(name: &str) -> Result<()> {
    host::stop(name).map_err(Error)
}

/// Cuts its power, and deletes it with its disk.
pub fn remove(name: &str) -> Result<()> {
    host::remove(name).map_err(Error)
}

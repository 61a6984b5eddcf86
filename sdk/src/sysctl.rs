//! Kernel parameters, under the `sysctl` grant.

use crate::bindings::sysctl as host;
use crate::{Error, Result};

/// Fails if the grant does not allow it. Call it in `desired`, so that a denial stops the run early.
pub fn check(name: &str) -> Result<()> {
    host::check(name).map_err(Error)
}

/// The running kernel's value. `None` if it has no such parameter.
pub fn get(name: &str) -> Result<Option<String>> {
    host::get(name).map_err(Error)
}

/// Sets it until the next boot.
pub fn set(name: &str, value: &str) -> Result<()> {
    host::set(name, value).map_err(Error)
}

/// The value that [`store`] has left.
pub fn stored(name: &str) -> Result<Option<String>> {
    host::stored(name).map_err(Error)
}

/// Leaves a value for the next boot, or takes it away.
pub fn store(name: &str, value: Option<&str>) -> Result<()> {
    host::store(name, value).map_err(Error)
}

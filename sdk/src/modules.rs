//! Kernel modules, under the `modules` grant.

use crate::bindings::modules as host;
pub use crate::bindings::modules::Setting;
use crate::{Error, Result};

/// Fails if the grant does not allow it. Call it in `desired`, so that a denial stops the run early.
pub fn check(name: &str, setting: &Setting) -> Result<()> {
    host::check(name, setting).map_err(Error)
}

/// True also for one that is built into the kernel.
pub fn is_loaded(name: &str) -> Result<bool> {
    host::is_loaded(name).map_err(Error)
}

/// Loads or unloads it.
pub fn set_loaded(name: &str, loaded: bool) -> Result<()> {
    host::set_loaded(name, loaded).map_err(Error)
}

/// The setting that [`store`] has left.
pub fn stored(name: &str) -> Result<Option<Setting>> {
    host::stored(name).map_err(Error)
}

/// Leaves a setting for the next load and the next boot, or takes it away.
pub fn store(name: &str, setting: Option<&Setting>) -> Result<()> {
    host::store(name, setting).map_err(Error)
}

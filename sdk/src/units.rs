//! The units of the system's systemd, under the `units` grant.

use crate::bindings::units as host;
pub use crate::bindings::units::{Job, Unit};
use crate::{Error, Result};

/// Fails if the grant does not allow it. Call it in `desired`, so that a denial stops the run early.
/// The host then asks systemd about all such names at once.
pub fn check(name: &str) -> Result<()> {
    host::check(name).map_err(Error)
}

/// What systemd says of it.
pub fn get(name: &str) -> Result<Unit> {
    host::get(name).map_err(Error)
}

/// The names of the granted units that are enabled.
pub fn enabled() -> Result<Vec<String>> {
    host::enabled().map_err(Error)
}

/// Its file in /etc/systemd/system, or one of its drop-ins there, named without `.conf`.
pub fn read(name: &str, drop_in: Option<&str>) -> Result<Option<String>> {
    host::read(name, drop_in).map_err(Error)
}

/// Writes such a file, or with no text removes it.
pub fn write(name: &str, drop_in: Option<&str>, text: Option<&str>) -> Result<()> {
    host::write(name, drop_in, text).map_err(Error)
}

/// Has systemd read its files again, if `force` or if this unit's have changed.
pub fn daemon_reload(name: &str, force: bool) -> Result<()> {
    host::daemon_reload(name, force).map_err(Error)
}

/// Sets whether it starts at boot.
pub fn set_enabled(name: &str, enabled: bool) -> Result<()> {
    host::set_enabled(name, enabled).map_err(Error)
}

/// Waits for the job. Fails, with the unit's last lines, if a service dies within a second of it.
pub fn run(name: &str, job: Job) -> Result<()> {
    host::run(name, job).map_err(Error)
}

/// Its last lines in the journal.
pub fn logs(name: &str, tail: Option<u32>) -> Result<String> {
    host::logs(name, tail).map_err(Error)
}

/// Its lines since `cursor`, or else the last `tail`; and the next cursor.
pub fn logs_after(name: &str, cursor: Option<&str>, tail: Option<u32>) -> Result<(String, String)> {
    host::logs_after(name, cursor, tail).map_err(Error)
}

/// For [`Exec`](crate::Exec): the operator's command is to run beside the unit's main process.
pub fn enter(name: &str) -> Result<()> {
    host::enter(name).map_err(Error)
}

//! What the machine itself accepts from the network, under the `inbound` grant.

use crate::bindings::inbound as host;
pub use crate::bindings::inbound::{Protocol, Rule};
use crate::{Error, Result};

/// Fails if the grant does not allow it. Call it in `desired`, so that a denial stops the run early.
pub fn check(rules: &[Rule]) -> Result<()> {
    host::check(rules).map_err(Error)
}

/// The host's own SSH connection, in words, if the rules would refuse a new one like it.
pub fn locks_out(rules: &[Rule]) -> Result<Option<String>> {
    host::locks_out(rules).map_err(Error)
}

/// `None` if there is no filter. Else whether it has just these rules, now and for the next boot.
pub fn has(rules: &[Rule]) -> Result<Option<bool>> {
    host::has(rules).map_err(Error)
}

/// Drops all but what the rules accept.
pub fn put(rules: &[Rule]) -> Result<()> {
    host::put(rules).map_err(Error)
}

/// Takes the filter away.
pub fn remove() -> Result<()> {
    host::remove().map_err(Error)
}

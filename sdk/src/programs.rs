//! The programs that `delonix.yaml` declares, under the `programs` grant.
//!
//! Only one that is marked `reads` may run outside `converge` and `remove`.

use crate::bindings::programs as host;
pub use crate::bindings::programs::{Candidate, Declared, Ending};
use crate::{Error, Result};

/// Fails if it is not declared, or not granted. Call it in `desired`.
pub fn describe(name: &str) -> Result<Declared> {
    host::describe(name).map_err(Error)
}

/// Runs it to its end. Any exit status is an ending: an error means that there was none.
pub fn run(name: &str, parameters: &[(String, String)]) -> Result<Ending> {
    host::run(name, parameters).map_err(Error)
}

/// Has it check what is about to be written to `path`, and fails unless it exits with 0.
pub fn validate(name: &str, path: &str, candidate: &Candidate) -> Result<()> {
    host::validate(name, path, candidate).map_err(Error)
}

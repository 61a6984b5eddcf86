//! The host's environment variables, under the `environment` grant.

use crate::bindings::environment as host;
use crate::{Error, Result};

/// A variable's value, which the host treats as a secret from then on. It may be called in `desired`.
pub fn get(name: &str) -> Result<Option<String>> {
    host::get(name).map_err(Error)
}

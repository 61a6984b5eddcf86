//! Random names.

use delonix_linux::node::failed;
use delonix_model::Fault;

/// So many random bytes, in hex.
pub fn random<const BYTES: usize>() -> Result<String, Fault> {
    let mut bytes = [0; BYTES];
    getrandom::fill(&mut bytes).map_err(|error| failed("get random data", error))?;
    Ok(hex::encode(bytes))
}

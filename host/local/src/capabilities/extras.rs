//! The `extras` of a record in a host call.

use delonix_linux::node::invalid;
use delonix_model::{Fault, clip};
use serde::de::DeserializeOwned;

const LARGEST: usize = 1 << 20;

/// An empty text is the default.
pub fn read<T: DeserializeOwned + Default>(text: &str) -> Result<T, Fault> {
    match text.len() {
        0 => Ok(T::default()),
        1..=LARGEST => serde_json::from_str(text)
            .map_err(|error| invalid(format!("gave bad `extras`: {}", clip(&error.to_string())))),
        _ => Err(invalid("gave more than 1 MiB of `extras`")),
    }
}

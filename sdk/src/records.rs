//! A key-value registry in the state, the Kind's own in each stack. It needs no grant, and cannot
//! be reached from `desired` or `lower`. A write is durable when it returns.
//!
//! ```
//! # use delonix_sdk::prelude::*;
//! # #[derive(Serialize, Deserialize, JsonSchema, Spec)]
//! # struct Alias { name: String, #[spec(hot)] to: String }
//! # impl Kind for Alias {
//! # const FACTS: Facts = Facts::primary("Alias", "aliass", "example.org/v1");
//! fn actual(target: &Target<Self>) -> Result<Option<Observed<Self>>> {
//!     let name = target.spec.name.clone();
//!     Ok(records::get(&name)?.map(|to| Observed::new(Self { name, to })))
//! }
//!
//! fn converge(change: &Change<Self>) -> Result<Observed<Self>> {
//!     records::put(&change.spec().name, &change.spec().to)?;
//!     Ok(change.applied())
//! }
//!
//! fn remove(target: &Target<Self>) -> Result<()> {
//!     records::remove(&target.spec.name)
//! }
//! # }
//! ```

use crate::bindings::records as host;
use crate::{Error, Result};

/// The value of a record.
pub fn get(key: &str) -> Result<Option<String>> {
    host::get(key).map_err(Error)
}

/// The records whose keys start with `prefix`, sorted by key.
pub fn list(prefix: &str) -> Result<Vec<(String, String)>> {
    host::list(prefix).map_err(Error)
}

/// Stores `value`, or deletes the record for `None`, if it is now `expected`. False if it is not.
pub fn swap(key: &str, expected: Option<&str>, value: Option<&str>) -> Result<bool> {
    host::swap(key, expected, value).map_err(Error)
}

/// Stores a value, whatever is there.
pub fn put(key: &str, value: &str) -> Result<()> {
    overwrite(key, Some(value))
}

/// Deletes a record, and succeeds when there is none.
pub fn remove(key: &str) -> Result<()> {
    overwrite(key, None)
}

fn overwrite(key: &str, value: Option<&str>) -> Result<()> {
    loop {
        let current = get(key)?;
        if current.as_deref() == value || swap(key, current.as_deref(), value)? {
            return Ok(());
        }
    }
}

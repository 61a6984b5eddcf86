//! Named sets of secret values, which the host keeps sealed. The `secrets` grant says which.
//!
//! Most Kinds need none of this: they receive `${secret.NAME.KEY}` in a field that is marked
//! `#[spec(sensitive)]`.

use std::collections::BTreeMap;

use crate::bindings::secrets;
use crate::{Error, Result};

/// A secret's values by key, or `None` if there is no such secret.
pub fn get(name: &str) -> Result<Option<BTreeMap<String, String>>> {
    Ok(secrets::get(name).map_err(Error)?.map(BTreeMap::from_iter))
}

/// Replaces all of a secret's values at once.
pub fn put(name: &str, values: BTreeMap<String, String>) -> Result<()> {
    secrets::put(name, &Vec::from_iter(values)).map_err(Error)
}

/// Removes a secret, and succeeds when it is already gone.
pub fn remove(name: &str) -> Result<()> {
    secrets::remove(name).map_err(Error)
}

/// Where a secret keeps what `${secret.NAME.KEY.previous}` gives. Only a Kind that may write the
/// secret gets such a key back.
pub fn previous(key: &str) -> String {
    format!("{key} (previous)")
}

//! A project's `.env` files.

use std::collections::BTreeMap;

use delonix_sdk::prelude::*;

/// A missing file is transient: `validate` may run where it is not kept.
pub fn read(path: &str) -> Result<BTreeMap<String, String>> {
    let bytes =
        files::read(path)?.ok_or_else(|| Error::transient(format!("{path} does not exist")))?;
    delonix_env_file::parse(path, bytes).map_err(Error::invalid)
}

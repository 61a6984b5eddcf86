//! Parsed copies of what many resources read, so that a large one is not parsed for each of them.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use delonix_model::{Fault, Fields, Packed, SecretValues, Secrets, locked};

/// Below this many bytes, parsing again is cheaper than keeping.
const LARGE: usize = 1024;

#[derive(Default)]
pub(super) struct Memo {
    /// By the address of the text, which the `Packed` keeps in use.
    fields: Mutex<HashMap<usize, (Packed, Arc<Fields>)>>,
    secrets: Mutex<HashMap<String, Arc<SecretValues>>>,
}

impl Memo {
    pub fn open(&self, packed: &Packed) -> Arc<Fields> {
        if packed.text().len() < LARGE {
            return packed.open().into();
        }
        let mut kept = locked(&self.fields);
        let entry = kept.entry(packed.text().as_ptr().addr());
        entry.or_insert_with(|| (packed.clone(), packed.open().into())).1.clone()
    }

    pub fn secret(&self, secrets: &dyn Secrets, name: &str, key: &str) -> Result<String, Fault> {
        let mut kept = locked(&self.secrets);
        if !kept.contains_key(name) {
            kept.extend(secrets.get(name)?.map(|values| (name.to_owned(), values.into())));
        }
        // The store words the error.
        let value = kept.get(name).and_then(|values| values.get(key).cloned());
        value.map_or_else(|| secrets.value(name, key), Ok)
    }

    /// A change may have stored a secret.
    pub fn forget_secrets(&self) {
        locked(&self.secrets).clear();
    }
}

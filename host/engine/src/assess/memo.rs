//! Parsed copies of what many resources read, so that a large one is not parsed for each of them.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::{Arc, Mutex};

use delonix_model::{Fault, Fields, Packed, SecretValues, Secrets, locked};
use delonix_state::Store;

use crate::stack::Stack;
use crate::stored_outputs::StoredOutputs;

/// Below this many bytes, parsing again is cheaper than keeping.
const LARGE: usize = 1024;

#[derive(Default)]
pub(super) struct Memo {
    /// By the address of the text, which the `Packed` keeps in use.
    fields: Mutex<HashMap<usize, (Packed, Arc<Fields>)>>,
    secrets: Mutex<HashMap<String, Arc<SecretValues>>>,
    /// By name, and whether what is sealed was opened.
    stacks: Mutex<HashMap<(String, bool), Arc<StoredOutputs>>>,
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

    /// The outputs of another stack of the same state.
    pub fn stack(
        &self,
        ours: &Stack,
        name: &str,
        opens: bool,
    ) -> Result<Arc<StoredOutputs>, String> {
        Ok(match locked(&self.stacks).entry((name.into(), opens)) {
            Entry::Occupied(known) => known.get().clone(),
            Entry::Vacant(free) => {
                let snapshot = ours.store.beside(name, opens).read(name).map_err(|error| {
                    format!("the stack `{name}` cannot be read: {}", error.message)
                })?;
                free.insert(StoredOutputs::new(snapshot).into()).clone()
            }
        })
    }

    /// A change may have stored a secret.
    pub fn forget_secrets(&self) {
        locked(&self.secrets).clear();
    }
}

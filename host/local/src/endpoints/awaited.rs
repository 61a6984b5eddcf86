//! What the engine has told of the resources that endpoints wait for.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use delonix_model::{Awaited, Key, Packed, locked};
use serde_json::Value;

/// The outputs of each, and since when it is starting.
#[derive(Default)]
pub struct AwaitedResources(Mutex<HashMap<Key, (Packed, Option<Instant>)>>);

impl AwaitedResources {
    pub fn learn(&self, awaited: &[Awaited]) {
        for Awaited { key, outputs, is_starting } in awaited {
            let mut known = locked(&self.0);
            let (known, since) = known.entry(key.clone()).or_default();
            known.clone_from(outputs);
            *since = is_starting.then(|| since.unwrap_or_else(Instant::now));
        }
    }

    pub fn output(&self, key: &Key, name: &str) -> Option<Value> {
        locked(&self.0).get(key)?.0.open().remove(name)
    }

    /// Until when a server that does not answer may just be starting.
    pub fn patience(&self, keys: &[Key], timeout: Duration) -> Option<Instant> {
        let known = locked(&self.0);
        keys.iter().filter_map(|key| known.get(key)?.1).max().map(|since| since + timeout)
    }
}

//! A state that ends with the process, for tests.

use std::collections::BTreeMap;
use std::sync::Mutex;

use delonix_model::{Key, Record, locked};

use crate::store::{Claim, LockPurpose, Result, Snapshot, Space, Store};

/// It has one user, so its lock is always free.
#[derive(Default)]
pub struct MemoryStore {
    /// By stack and key.
    records: Mutex<BTreeMap<(String, Key), Record>>,
    /// By stack, space and key.
    entries: Mutex<BTreeMap<[String; 3], String>>,
}

fn name(space: Space, key: &str) -> [String; 3] {
    [space.stack, space.name, key].map(String::from)
}

impl Store for MemoryStore {
    fn lock(&self, _: &str, _: LockPurpose) -> Result<()> {
        Ok(())
    }

    fn unlock(&self) {}

    fn read(&self, stack: &str) -> Result<Snapshot> {
        let mut snapshot = Snapshot::default();
        for ((owner, key), record) in locked(&self.records).clone() {
            if owner == stack {
                snapshot.records.push((key, record.into()));
            } else if let Some(id) = record.id {
                snapshot.claims.push(Claim { stack: owner, scope: record.scope, id });
            }
        }
        Ok(snapshot)
    }

    fn write(&self, stack: &str, records: &[(Key, Option<Record>)]) -> Result<()> {
        let mut stored = locked(&self.records);
        for (key, record) in records.iter().cloned() {
            match record {
                Some(record) => stored.insert((stack.into(), key), record),
                None => stored.remove(&(stack.into(), key)),
            };
        }
        Ok(())
    }

    fn get(&self, space: Space, key: &str) -> Result<Option<String>> {
        Ok(locked(&self.entries).get(&name(space, key)).cloned())
    }

    fn list(&self, space: Space, prefix: &str) -> Result<Vec<(String, String)>> {
        let (entries, first) = (locked(&self.entries), name(space, prefix));
        let found = (entries.range(first.clone()..))
            .take_while(|(name, _)| name[..2] == first[..2] && name[2].starts_with(prefix));
        Ok(found.map(|([.., key], value)| (key.clone(), value.clone())).collect())
    }

    fn swap(
        &self,
        space: Space,
        key: &str,
        expected: Option<&str>,
        value: Option<&str>,
    ) -> Result<bool> {
        let (mut entries, name) = (locked(&self.entries), name(space, key));
        if entries.get(&name).map(String::as_str) != expected {
            return Ok(false);
        }
        match value {
            Some(value) => entries.insert(name, value.into()),
            None => entries.remove(&name),
        };
        Ok(true)
    }
}

//! The state of one namespace: its objects' own status.

use std::sync::Arc;

use delonix_model::{Key, Record, locked};
use delonix_state::{Claim, LockPurpose, Snapshot, Space, Store, Stores};

use crate::api::{Result, concurrently, wait};
use crate::namespace::Namespace;
use crate::object::Object;

#[derive(Clone)]
pub struct InStatus(pub Arc<Namespace>);

impl Stores for InStatus {
    fn open(&self) -> Result<Arc<dyn Store>> {
        Ok(Arc::new(self.clone()))
    }

    fn name(&self) -> String {
        format!("the namespace {}", self.0.name)
    }
}

impl Store for InStatus {
    /// The Lease is the lock.
    fn lock(&self, _: &str, _: LockPurpose) -> Result<()> {
        self.0.fence.check()
    }

    fn unlock(&self) {}

    fn guards_secrets(&self) -> bool {
        true
    }

    fn salt(&self, resource: &Key) -> Option<String> {
        self.0.change(resource, |object| object.written.uid.clone())
    }

    fn read(&self, _: &str) -> Result<Snapshot> {
        wait(self.0.unseal())?;
        let (mut snapshot, node) = (Snapshot::default(), self.0.share.node.as_ref());
        for namespace in self.0.all() {
            for (key, object) in locked(&namespace.objects).iter() {
                let Some(record) = &object.status.record else { continue };
                let is_here = object.node() == node;
                if namespace.name == self.0.name {
                    snapshot
                        .records
                        .push((key.clone(), remembered(object, record, is_here).into()));
                } else if let Some(id) = record.id.clone().filter(|_| is_here) {
                    snapshot.claims.push(Claim {
                        stack: namespace.stack.clone(),
                        scope: record.scope.clone(),
                        id,
                    });
                }
            }
        }
        Ok(snapshot)
    }

    /// A record that moves is at its new name before it leaves the old. A crash in between leaves
    /// two records with one id, and the engine then forgets the old one and removes nothing.
    fn write(&self, _: &str, records: &[(Key, Option<Record>)]) -> Result<()> {
        for removals in [false, true] {
            let due = records.iter().filter(|it| it.1.is_none() == removals);
            wait(concurrently(
                due.map(|(key, record)| self.0.remember(key, record.clone())).collect(),
            ))?;
        }
        Ok(())
    }

    fn get(&self, space: Space, key: &str) -> Result<Option<String>> {
        wait(self.0.entries.get(space.name, key))
    }

    fn list(&self, space: Space, prefix: &str) -> Result<Vec<(String, String)>> {
        wait(self.0.entries.list(space.name, prefix))
    }

    fn swap(
        &self,
        space: Space,
        key: &str,
        expected: Option<&str>,
        value: Option<&str>,
    ) -> Result<bool> {
        self.0.fence.check()?;
        wait(self.0.entries.swap(space.name, key, expected, value))
    }
}

fn remembered(object: &Object, record: &Record, is_here: bool) -> Record {
    let mut record = Record { sealed: object.hidden.clone().map(Into::into), ..record.clone() };
    if !is_here {
        // What it holds on another node is free on this one.
        (record.id, record.claims) = (None, Default::default());
    }
    // No apply can lift `protect` from an object that is being deleted, so its annotation does.
    if let Some(lifecycle) = object.lifecycle().ok().filter(|_| object.written.is_deleting) {
        record.metadata.lifecycle = lifecycle;
    }
    record
}

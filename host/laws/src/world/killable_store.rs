//! The state as a killed process leaves it: after a stop, nothing more is stored.

use std::sync::Arc;

use delonix_model::{Code, Diagnostic, Key, Record};
use delonix_state as state;
use delonix_state::{Snapshot, Space, Sqlite, Store};

use crate::recorder::Recorder;

pub struct KillableStore {
    pub state: Sqlite,
    pub recorder: Arc<Recorder>,
}

impl KillableStore {
    fn alive(&self) -> state::Result<&Sqlite> {
        match self.recorder.is_stopped() {
            true => Err(Diagnostic::new(Code::Interrupted, "the run was stopped")),
            false => Ok(&self.state),
        }
    }
}

impl Store for KillableStore {
    /// The world holds the lock for all its runs.
    fn lock(&self, _: &str, _: state::LockPurpose) -> state::Result<()> {
        Ok(())
    }

    fn unlock(&self) {}

    fn read(&self, stack: &str) -> state::Result<Snapshot> {
        self.state.read(stack)
    }

    fn write(&self, stack: &str, records: &[(Key, Option<Record>)]) -> state::Result<()> {
        self.alive()?.write(stack, records)
    }

    fn get(&self, space: Space, key: &str) -> state::Result<Option<String>> {
        self.state.get(space, key)
    }

    fn list(&self, space: Space, prefix: &str) -> state::Result<Vec<(String, String)>> {
        self.state.list(space, prefix)
    }

    fn swap(
        &self,
        space: Space,
        key: &str,
        expected: Option<&str>,
        value: Option<&str>,
    ) -> state::Result<bool> {
        self.alive()?.swap(space, key, expected, value)
    }
}

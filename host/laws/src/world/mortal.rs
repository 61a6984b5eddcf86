//! The state as a killed process leaves it: after a stop, nothing more is stored.

use std::sync::Arc;

use delonix_engine::state::{self, Snapshot, Space, Sqlite, Store};
use delonix_plan::{Code, Diagnostic, Key, Record};

use crate::recorder::Recorder;

pub struct Mortal {
    pub state: Sqlite,
    pub recorder: Arc<Recorder>,
}

impl Mortal {
    fn alive(&self) -> state::Result<&Sqlite> {
        match self.recorder.is_stopped() {
            true => Err(Diagnostic::new(Code::Interrupted, "the run was stopped")),
            false => Ok(&self.state),
        }
    }
}

impl Store for Mortal {
    /// The world holds the lock for all its runs.
    fn lock(&self, _: &str, _: state::Tenure) -> state::Result<()> {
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

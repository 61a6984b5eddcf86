//! Past runs that wrote to the state. They hold names and results, and no values.

use std::collections::BTreeMap;
use std::time::SystemTime;

use delonix_plan::{Action, Key, Record};
use serde::{Deserialize, Serialize};

use crate::report::{Outcome, Report};
use crate::state::{Result, Space, Store};

/// How many runs a stack keeps, and how many of its changes a run lists.
const KEPT_RUNS: u64 = 200;
const LISTED_CHANGES: usize = 200;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PastRun {
    /// Counts the stack's runs, from 1.
    pub serial: u64,
    pub time: String,
    pub command: String,
    pub user: String,
    pub result: Outcome,
    /// How many changes of each action were done.
    pub counts: BTreeMap<Action, usize>,
    pub changes: Vec<PastChange>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PastChange {
    #[serde(flatten)]
    pub key: Key,
    pub action: Action,
    pub result: Outcome,
}

pub(crate) struct History<'a> {
    pub store: &'a dyn Store,
    pub stack: &'a str,
}

impl History<'_> {
    fn space(&self, name: &'static str) -> Space<'_> {
        Space { stack: self.stack, name }
    }

    /// The oldest first.
    pub fn runs(&self) -> Result<Vec<PastRun>> {
        let entries = self.store.list(self.space("/runs"), "")?;
        Ok(entries.iter().filter_map(|(_, json)| serde_json::from_str(json).ok()).collect())
    }

    /// The number of runs that have begun to write.
    pub fn serial(&self) -> Result<u64> {
        let serial = self.store.get(self.space("/host"), "serial")?;
        Ok(serial.and_then(|text| text.parse().ok()).unwrap_or(0))
    }

    /// Comes before a run's first write, so that even a killed run makes saved plans stale.
    pub fn begin(&self) -> Result<u64> {
        loop {
            // Passes of `watch` share the lock.
            let old = self.store.get(self.space("/host"), "serial")?;
            let serial = old.as_ref().and_then(|text| text.parse().ok()).unwrap_or(0) + 1u64;
            if self.store.swap(
                self.space("/host"),
                "serial",
                old.as_deref(),
                Some(&serial.to_string()),
            )? {
                return Ok(serial);
            }
        }
    }

    pub fn end(&self, serial: u64, command: &str, report: &Report) -> Result<()> {
        let ended = report.rows.iter().filter_map(|row| Some((row, row.outcome?)));
        let mut counts = BTreeMap::new();
        for (row, _) in ended.clone().filter(|(_, result)| *result == Outcome::Done) {
            *counts.entry(row.action).or_default() += 1;
        }
        let change = |(row, result): (&crate::Row, _)| PastChange {
            key: row.key.clone(),
            action: row.action,
            result,
        };
        let run = PastRun {
            serial,
            time: timestamp(),
            command: command.into(),
            user: crate::state::user(),
            result: if report.errors.is_empty() { Outcome::Done } else { Outcome::Failed },
            counts,
            changes: ended.take(LISTED_CHANGES).map(change).collect(),
        };
        let key = |serial: u64| format!("{serial:020}");
        self.set("/runs", &key(serial), serde_json::to_string(&run).ok().as_deref())?;
        serial.checked_sub(KEPT_RUNS).map_or(Ok(()), |old| self.set("/runs", &key(old), None))
    }

    /// A run that only writes records.
    pub fn amend(&self, command: &str, records: &[(Key, Option<Record>)]) -> Result<()> {
        let serial = self.begin()?;
        self.store.write(self.stack, records)?;
        self.end(serial, command, &Report::default())
    }

    fn set(&self, space: &'static str, key: &str, value: Option<&str>) -> Result<()> {
        self.store.set(self.space(space), key, value)
    }
}

pub(crate) fn timestamp() -> String {
    humantime::format_rfc3339_seconds(SystemTime::now().max(SystemTime::UNIX_EPOCH)).to_string()
}

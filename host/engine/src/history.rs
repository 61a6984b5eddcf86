//! Past runs that wrote to the state. They hold names and results, and no values.

use std::collections::BTreeMap;

use delonix_model::{Key, Record, timestamp};
use delonix_plan::Action;
use delonix_state::{HOST, RUNS, Result, Space, Store};
use serde::{Deserialize, Serialize};

use crate::outcome::Outcome;
use crate::report::Report;

/// How many runs a stack keeps, and how many of its changes a run lists.
const KEPT_RUNS: usize = 200;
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
    /// How many resources were only dropped from the state. `counts` leaves them out.
    #[serde(default)]
    pub forgotten: usize,
    /// How often `watch` had just failed in the same way. This run stands for those.
    #[serde(default)]
    pub retries: u64,
    pub changes: Vec<PastChange>,
}

impl PastRun {
    fn is_failed_pass(&self) -> bool {
        (&*self.command, self.result, self.forgotten) == ("watch", Outcome::Failed, 0)
            && self.counts.is_empty()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PastChange {
    #[serde(flatten)]
    pub key: Key,
    pub action: Action,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub forgets: bool,
    pub result: Outcome,
}

pub struct History<'a> {
    pub store: &'a dyn Store,
    pub stack: &'a str,
}

impl History<'_> {
    fn space(&self, name: &'static str) -> Space<'_> {
        Space { stack: self.stack, name }
    }

    /// The oldest first.
    pub fn runs(&self) -> Result<Vec<PastRun>> {
        let entries = self.store.list(self.space(RUNS), "")?;
        Ok(entries.iter().filter_map(|(_, json)| serde_json::from_str(json).ok()).collect())
    }

    /// The number of runs that have begun to write.
    pub fn serial(&self) -> Result<u64> {
        let serial = self.store.get(self.space(HOST.name), "serial")?;
        Ok(serial.and_then(|text| text.parse().ok()).unwrap_or(0))
    }

    /// Comes before a run's first write, so that even a killed run makes saved plans stale.
    pub fn begin(&self) -> Result<u64> {
        loop {
            // Passes of `watch` share the lock.
            let old = self.store.get(self.space(HOST.name), "serial")?;
            let serial = old.as_ref().and_then(|text| text.parse().ok()).unwrap_or(0) + 1u64;
            if self.store.swap(
                self.space(HOST.name),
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
        let (mut counts, mut forgotten) = (BTreeMap::new(), 0);
        for (row, _) in ended.clone().filter(|(_, result)| *result == Outcome::Done) {
            *if row.forgets { &mut forgotten } else { counts.entry(row.action).or_default() } += 1;
        }
        let change = |(row, result): (&crate::report::Row, _)| PastChange {
            key: row.key.clone(),
            action: row.action,
            forgets: row.forgets,
            result,
        };
        self.add(PastRun {
            serial,
            time: timestamp(),
            command: command.into(),
            user: delonix_state::user(),
            result: if report.errors.is_empty() { Outcome::Done } else { Outcome::Failed },
            counts,
            forgotten,
            retries: 0,
            changes: ended.take(LISTED_CHANGES).map(change).collect(),
        })
    }

    fn add(&self, mut run: PastRun) -> Result<()> {
        let mut entries = self.store.list(self.space(RUNS), "")?;
        let mut dropped = Vec::new();
        if run.is_failed_pass() {
            // Resources that fail apart from each other take turns.
            let earlier = (entries.iter().enumerate().rev())
                .map_while(|(at, (_, json))| Some((at, serde_json::from_str(json).ok()?)))
                .take_while(|(_, it): &(_, PastRun)| it.is_failed_pass())
                .find(|(_, it)| it.changes == run.changes);
            if let Some((at, earlier)) = earlier {
                run.retries = earlier.retries.saturating_add(1);
                dropped.push(entries.remove(at));
            }
        }
        dropped.extend(entries.drain(..entries.len().saturating_sub(KEPT_RUNS - 1)));
        self.set(&format!("{:020}", run.serial), serde_json::to_string(&run).ok().as_deref())?;
        dropped.iter().try_for_each(|(key, _)| self.set(key, None))
    }

    /// A run that only writes records.
    pub fn amend(&self, command: &str, records: &[(Key, Option<Record>)]) -> Result<()> {
        let serial = self.begin()?;
        self.store.write(self.stack, records)?;
        self.end(serial, command, &Report::default())
    }

    fn set(&self, key: &str, value: Option<&str>) -> Result<()> {
        self.store.set(self.space(RUNS), key, value)
    }
}

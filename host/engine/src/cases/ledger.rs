//! The failures and cases of one stack, as the state keeps them.

mod opening;

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, Mutex};

use delonix_model::{Code, Diagnostic, FaultType, Key, timestamp};
use delonix_state::{CASE_SPACES, Result, Space, Store};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::notice::Notice;
use super::subject::clip;
use super::{Case, CaseInput, Ending, How, PastAttempt, Subject};

const FAILURES: &str = CASE_SPACES[0];
const OPEN: &str = CASE_SPACES[1];
const PAST: &str = CASE_SPACES[2];

const KEPT_CASES: usize = 500;
const KEPT_ATTEMPTS: usize = 10;

/// A resource's failures since its last success.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Failures {
    /// Of the spec that they were met with.
    digest: String,
    counts: BTreeMap<FaultType, u32>,
    attempts: Vec<PastAttempt>,
}

pub struct Ledger<'a> {
    store: &'a dyn Store,
    stack: &'a str,
    failures: BTreeMap<String, Failures>,
    open: BTreeMap<Key, Vec<Case>>,
    /// Read when a case opens or closes.
    past: Option<Vec<Case>>,
    last_id: u64,
    /// What `save` is to store, or delete.
    unsaved: BTreeMap<(&'static str, String), Option<Value>>,
    notices: Vec<Notice>,
}

fn entries<T: DeserializeOwned>(
    store: &dyn Store,
    stack: &str,
    name: &str,
) -> Result<Vec<(String, T)>> {
    // Skipping a damaged entry would release a held resource.
    let read = |(key, json): (String, String)| match serde_json::from_str(&json) {
        Ok(entry) => Ok((key, entry)),
        Err(error) => {
            let message = format!("the state's entry {name}/{key} is damaged: {error}");
            Err(Diagnostic::new(Code::StateUnusable, message)
                .help("restore the state from a backup"))
        }
    };
    store.list(Space { stack, name }, "")?.into_iter().map(read).collect()
}

fn cases(store: &dyn Store, stack: &str, space: &str) -> Result<Vec<Case>> {
    Ok(entries(store, stack, space)?.into_iter().map(|(_, case)| case).collect())
}

fn name_of(case: &Case) -> String {
    format!("{:020}", case.id)
}

impl<'a> Ledger<'a> {
    /// A ledger is read and then written, so the tasks of one process take turns at it.
    pub async fn turn(stack: &str) -> tokio::sync::OwnedMutexGuard<()> {
        static TURNS: Mutex<BTreeMap<String, Arc<tokio::sync::Mutex<()>>>> =
            Mutex::new(BTreeMap::new());
        let turn = delonix_model::locked(&TURNS).entry(stack.into()).or_default().clone();
        turn.lock_owned().await
    }

    /// The oldest first.
    pub fn open_cases(store: &dyn Store, stack: &str) -> Result<Vec<Case>> {
        cases(store, stack, OPEN)
    }

    pub fn past_cases(store: &dyn Store, stack: &str) -> Result<Vec<Case>> {
        cases(store, stack, PAST)
    }

    pub fn read(store: &'a dyn Store, stack: &'a str) -> Result<Self> {
        let (mut open, mut last_id) = (BTreeMap::<_, Vec<_>>::new(), 0);
        for case in Self::open_cases(store, stack)? {
            last_id = case.id;
            open.entry(case.resource.clone()).or_default().push(case);
        }
        let failures = entries(store, stack, FAILURES)?.into_iter().collect();
        Ok(Self {
            store,
            stack,
            failures,
            open,
            past: None,
            last_id,
            unsaved: BTreeMap::new(),
            notices: Vec::new(),
        })
    }

    /// Those that have failures or cases.
    pub fn resources(&self) -> HashSet<Key> {
        self.failures.keys().flat_map(|key| key.parse()).chain(self.open.keys().cloned()).collect()
    }

    pub fn has_changed(&self) -> bool {
        !self.unsaved.is_empty()
    }

    pub fn note(&mut self, seen: &CaseInput) -> Result<()> {
        let (key, name) = (&seen.key, seen.key.to_string());
        let attempt = PastAttempt {
            time: timestamp(),
            action: seen.action,
            fault: seen.fault,
            detail: clip(&seen.detail),
            features: seen.subject.features.clone(),
            signals: seen.signals.clone(),
        };
        // A case stays open while its resource fails, so that it shows which change cured it.
        let ending = |case: &Case| match case.subject.digest == seen.subject.digest {
            _ if seen.is_gone => Some(How::Removed),
            _ if seen.fault.is_some() => None,
            false => Some(How::SpecChanged),
            true => case.situation.is_none().then_some(How::Recovered),
        };
        self.close(key, ending, Some((&seen.subject, &attempt)))?;

        let still_open = self.open.get_mut(key).into_iter().flatten();
        for case in still_open.filter(|it| it.held && !it.holds(Some(&seen.subject.digest))) {
            case.held = false;
            self.unsaved.insert((OPEN, name_of(case)), Some(json!(case)));
        }

        let old = self.failures.remove(&name);
        let mut failures =
            old.clone().filter(|it| it.digest == seen.subject.digest).unwrap_or_default();
        failures.attempts.push(attempt);
        failures.attempts.drain(..failures.attempts.len().saturating_sub(KEPT_ATTEMPTS));
        for situation in &seen.raised {
            self.raise(seen, &failures, Some(situation), |_| {})?;
        }
        let Some(fault) = seen.fault else {
            self.unsaved.extend(old.map(|_| ((FAILURES, name), None)));
            return Ok(());
        };
        failures.digest = seen.subject.digest.clone();
        let count = failures.counts.entry(fault).or_default();
        *count = count.saturating_add(1);
        let count = *count;
        self.escalate(seen, &failures, fault, count)?;
        self.unsaved.insert((FAILURES, name.clone()), Some(json!(failures)));
        self.failures.insert(name, failures);
        Ok(())
    }

    /// Ends a resource's cases and its count of failures. False if it had neither.
    pub fn end(&mut self, key: &Key, how: How) -> Result<bool> {
        let had_any =
            self.failures.remove(&key.to_string()).is_some() || self.open.contains_key(key);
        self.unsaved.extend(had_any.then(|| ((FAILURES, key.to_string()), None)));
        self.close(key, |_| Some(how), None).map(|()| had_any)
    }

    fn close(
        &mut self,
        key: &Key,
        how: impl Fn(&Case) -> Option<How>,
        now: Option<(&Subject, &PastAttempt)>,
    ) -> Result<()> {
        for mut case in self.open.remove(key).unwrap_or_default() {
            let Some(how) = how(&case) else {
                self.open.entry(key.clone()).or_default().push(case);
                continue;
            };
            let changes =
                now.filter(|_| how == How::SpecChanged).map(|it| case.subject.changes_to(it.0));
            case.attempts.extend(now.map(|it| it.1.clone()));
            case.ending =
                Some(Ending { time: timestamp(), how, changes: changes.unwrap_or_default() });
            self.notices.push(Notice::of_closed(&case));
            self.unsaved.insert((OPEN, name_of(&case)), None);
            self.unsaved.insert((PAST, name_of(&case)), Some(json!(case)));
            let past = self.past()?;
            past.push(case);
            let dropped: Vec<_> = past.drain(..past.len().saturating_sub(KEPT_CASES)).collect();
            self.unsaved.extend(dropped.iter().map(|case| ((PAST, name_of(case)), None)));
        }
        Ok(())
    }

    fn past(&mut self) -> Result<&mut Vec<Case>> {
        let past = self.past.take().map_or_else(|| Self::past_cases(self.store, self.stack), Ok)?;
        Ok(self.past.insert(past))
    }

    /// Needs the lock. Gives what is to be told.
    pub fn save(&mut self) -> Result<Vec<Notice>> {
        // A case is among the past ones before it leaves the open ones.
        for ((name, key), value) in std::mem::take(&mut self.unsaved).into_iter().rev() {
            self.store.set(
                Space { stack: self.stack, name },
                &key,
                value.map(|it| it.to_string()).as_deref(),
            )?;
        }
        Ok(std::mem::take(&mut self.notices))
    }
}

//! The failures and cases of one stack, as the state keeps them.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use delonix_plan::{FaultType, Key};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::subject::{clip, fill};
use super::{Attempt, Case, Ending, How, Sighting, SpecChange, Subject, similar};
use crate::history::timestamp;
use crate::state::{Result, Space, Store};
use crate::watch::{Notice, Topic};

/// By resource; by id; by id. They hold no sensitive value.
pub const SPACES: [&str; 3] = [FAILURES, OPEN, PAST];
const FAILURES: &str = "/failures";
const OPEN: &str = "/cases";
const PAST: &str = "/past-cases";

const KEPT_CASES: usize = 500;
const KEPT_ATTEMPTS: usize = 10;

/// A resource's failures since its last success.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Failures {
    /// Of the spec that they were met with.
    digest: String,
    counts: BTreeMap<FaultType, u32>,
    attempts: Vec<Attempt>,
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
    let all = store.list(Space { stack, name }, "")?.into_iter();
    Ok(all.filter_map(|(key, json)| Some((key, serde_json::from_str(&json).ok()?))).collect())
}

fn cases(store: &dyn Store, stack: &str, space: &str) -> Result<Vec<Case>> {
    Ok(entries(store, stack, space)?.into_iter().map(|(_, case)| case).collect())
}

fn name_of(case: &Case) -> String {
    format!("{:020}", case.id)
}

impl<'a> Ledger<'a> {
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

    pub fn note(&mut self, seen: &Sighting) -> Result<()> {
        let (key, name) = (&seen.key, seen.key.to_string());
        let attempt = Attempt {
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

    fn escalate(
        &mut self,
        seen: &Sighting,
        failures: &Failures,
        fault: FaultType,
        count: u32,
    ) -> Result<()> {
        let Some((threshold, review, policy)) = seen.policies.tier(&seen.key, fault, count) else {
            return Ok(());
        };
        let (gating, digest) = (review.gating(), &seen.subject.digest);
        let held = gating.holds(digest.is_empty());
        let mut open = self.open.get(&seen.key).into_iter().flatten();
        let is_told = |it: &Case| {
            it.situation.is_none()
                && (it.failures >= threshold, it.held, &it.subject.digest) == (true, held, digest)
        };
        if open.any(is_told) {
            return Ok(());
        }
        let about = json!({"nodeId": seen.key.to_string(), "type": fault, "detail": seen.detail});
        let own =
            json!({"name": seen.key.name, "namespace": seen.key.namespace, "stack": self.stack});
        let filled =
            fill(&review.spec, &json!({"fault": about, "spec": seen.subject.spec, "self": own}));
        self.raise(seen, failures, None, |case| {
            (case.failures, case.gating, case.held) = (count, gating, held);
            (case.policy, case.review_type, case.review) = (policy, review.r#type, filled);
        })
    }

    /// Opens a case, or brings up to date the one that the resource has for this cause.
    fn raise(
        &mut self,
        seen: &Sighting,
        failures: &Failures,
        situation: Option<&String>,
        describe: impl FnOnce(&mut Case),
    ) -> Result<()> {
        let open = self.open.entry(seen.key.clone()).or_default();
        let earlier = open.extract_if(.., |it| it.situation.as_ref() == situation).next();
        let last_id = self.past()?.iter().map(|it| it.id).max().unwrap_or(0).max(self.last_id);
        let (id, opened) = earlier.map_or((last_id + 1, timestamp()), |it| (it.id, it.opened));
        self.last_id = last_id.max(id);
        let mut case = Case {
            id,
            resource: seen.key.clone(),
            opened,
            failure: seen.detail.clone(),
            help: seen.help.clone(),
            fault_type: seen.fault,
            failures: 0,
            situation: situation.cloned(),
            policy: None,
            review_type: None,
            review: Value::Null,
            gating: Default::default(),
            held: false,
            subject: seen.subject.clone(),
            attempts: failures.attempts.clone(),
            similar: Vec::new(),
            ending: None,
        };
        describe(&mut case);
        let features = seen.policies.cbr.as_ref().map_or(&[][..], |cbr| &cbr.features);
        case.similar = similar::precedents(&case, self.past()?, features);
        self.tell(
            Topic::CaseOpened,
            &case,
            format!("needs a person (case {id}): {}", case.failure),
        );
        if case.held {
            self.tell(
                Topic::Held,
                &case,
                format!("is held until `release {}`, or a changed spec", seen.key),
            );
        }
        self.unsaved.insert((OPEN, name_of(&case)), Some(json!(case)));
        self.open.entry(seen.key.clone()).or_default().push(case);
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
        now: Option<(&Subject, &Attempt)>,
    ) -> Result<()> {
        for mut case in self.open.remove(key).unwrap_or_default() {
            let Some(how) = how(&case) else {
                self.open.entry(key.clone()).or_default().push(case);
                continue;
            };
            let changes =
                now.filter(|_| how == How::SpecChanged).map(|it| changes(&case.subject, it.0));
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

    fn tell(&mut self, event: Topic, case: &Case, predicate: String) {
        self.notices.push(Notice::of_case(event, case, predicate));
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

fn changes(then: &Subject, now: &Subject) -> Vec<SpecChange> {
    let fields: BTreeSet<_> = then.spec.keys().chain(now.spec.keys()).collect();
    let change = |field: &String| {
        let [from, to] = [then, now].map(|it| it.spec.get(field).cloned().unwrap_or_default());
        (from != to).then(|| SpecChange { field: field.clone(), from, to })
    };
    fields.into_iter().filter_map(change).collect()
}

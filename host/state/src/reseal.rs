//! Changing the key of a state.

use std::collections::BTreeSet;

use delonix_model::{Code, Diagnostic};

use super::key::{KeySource, SEALED, StateKey};
use super::sealed::{damaged, fingerprint_of, is_fingerprint, wrong_key};
use super::{Location, Result, lock_after_passes};
use crate::store::Portable;

/// Seals `stack`, and each other that has the same key, with the `given` key or else a new kept one.
/// Each changes in one transaction, so after a kill every stack opens. Gives those that have the new key.
pub fn rotate_key(
    state: &Location,
    stack: &str,
    source: &KeySource,
    given: Option<String>,
) -> Result<Vec<String>> {
    let bad = |why| Diagnostic::new(Code::BadConfig, why);
    let store = state.open();
    let old = StateKey::load(source, false)
        .map_err(|why| bad(format!("there is no key to change: {why}")))?;
    let key_of = |fingerprint: &str| match old.fingerprint() == fingerprint {
        true => StateKey::new(old.material()).ok(),
        false => StateKey::retired(source, fingerprint),
    };
    lock_after_passes(&*store, stack)?;
    let own = fingerprint_of(&*store, stack)?;
    let given = given.map(|text| StateKey::new(&text).map_err(bad)).transpose()?;
    if own.is_some_and(|it| {
        key_of(&it).is_none() && given.as_ref().is_none_or(|new| new.fingerprint() != it)
    }) {
        return Err(wrong_key("the state is sealed with another key than this one".into()));
    }
    let new = match (source, given) {
        (KeySource::Kept(path), None) => StateKey::renew(path).map_err(bad)?,
        (KeySource::Given(_), Some(new)) => new,
        (KeySource::Kept(_), Some(_)) => {
            return Err(bad("the project keeps its own key, and makes the new one".into())
                .help("leave `--new-key` out"));
        }
        (KeySource::Given(_), None) => {
            return Err(bad("`stateKey` gives the key, so the new one is yours to make".into())
                .help("write one with `openssl rand -hex 32 >FILE`, and add `--new-key FILE`"));
        }
    };
    // No stack has the empty name, so all that is owned is another's.
    let mut stacks = BTreeSet::from_iter(store.read("")?.claims.into_iter().map(|it| it.stack));
    stacks.insert(stack.into());
    let mut changed = Vec::new();
    for stack in stacks {
        store.unlock();
        lock_after_passes(&*store, &stack)?;
        let Some(fingerprint) = fingerprint_of(&*store, &stack)? else { continue };
        match key_of(&fingerprint) {
            _ if fingerprint == new.fingerprint() => {}
            Some(old) => reseal(&*store, &stack, &old, &new)?,
            None => continue,
        }
        changed.push(stack);
    }
    Ok(changed)
}

fn reseal(store: &dyn Portable, stack: &str, old: &StateKey, new: &StateKey) -> Result<()> {
    let again =
        |sealed: &str| old.open(sealed).and_then(|plain| new.seal(&plain)).ok_or_else(damaged);
    let (mut records, mut entries) = (Vec::new(), Vec::new());
    for (key, mut record) in store.read(stack)?.records {
        if let Some(sealed) = record.sealed.take() {
            record.sealed = Some(again(&sealed)?.into());
            records.push((key, Some(*record)));
        }
    }
    for mut entry in store.entries(stack)? {
        entry.value = match &entry.value {
            _ if is_fingerprint(&entry) => new.fingerprint(),
            sealed if sealed.starts_with(SEALED) => again(sealed)?,
            _ => continue,
        };
        entries.push(entry);
    }
    store.fill(stack, &records, &entries)
}

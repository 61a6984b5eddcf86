//! A store that seals what is sensitive on its way in, and opens it on its way out.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use delonix_model::{
    Code, Diagnostic, Fault, Fields, Key, Record, Scrubber, SecretValues, Secrets, locked,
};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::key::{KeySource, SEALED, StateKey};
use super::{
    HOST, LockPurpose, Loss, RUNS, Result, SECRETS, Snapshot, Space, Store, StoredEntry, fault,
};

const FINGERPRINT: &str = "key-fingerprint";

/// For one stack.
pub struct Sealed {
    inner: Arc<dyn Store>,
    stack: String,
    /// `None` for a run that does without the key: what is sealed then stays so.
    source: Option<KeySource>,
    key: Mutex<Option<Arc<StateKey>>>,
    scrubber: Arc<Scrubber>,
    /// The secrets, as JSON, that the scrubber has learnt. Each reference reads its secret anew.
    learnt: Mutex<HashSet<String>>,
}

impl Sealed {
    pub fn new(
        inner: Arc<dyn Store>,
        stack: &str,
        source: Option<KeySource>,
        scrubber: Arc<Scrubber>,
    ) -> Self {
        Self {
            inner,
            stack: stack.into(),
            source,
            key: Mutex::default(),
            scrubber,
            learnt: Mutex::default(),
        }
    }

    /// The same, around another handle of the state.
    pub fn around(&self, inner: Arc<dyn Store>) -> Self {
        Self::new(inner, &self.stack, self.source.clone(), self.scrubber.clone())
    }

    /// Another stack of the same state. Without `opens`, what is sealed stays so.
    pub fn beside(&self, stack: &str, opens: bool) -> Self {
        Self::new(
            self.inner.clone(),
            stack,
            self.source.clone().filter(|_| opens),
            self.scrubber.clone(),
        )
    }

    fn space<'a>(&'a self, name: &'a str) -> Space<'a> {
        Space { stack: &self.stack, name }
    }

    /// The key that the state remembers. Only a state that remembers none can take a new one.
    fn key(&self) -> Result<Arc<StateKey>> {
        let mut cached = locked(&self.key);
        if let Some(key) = &*cached {
            return Ok(key.clone());
        }
        let source = self.source.as_ref();
        let source = source
            .ok_or_else(|| Diagnostic::new(Code::NoKey, "this run does without the state's key"))?;
        let remembered = fingerprint_of(&*self.inner, &self.stack)?;
        let key = StateKey::load(source, remembered.is_none()).map_err(|why| match remembered {
            Some(_) => {
                wrong_key(format!("the state holds sealed values, and there is no key: {why}"))
            }
            None => Diagnostic::new(
                Code::BadConfig,
                format!("there is no key to seal the state with: {why}"),
            ),
        })?;
        let earlier = remembered.as_ref().filter(|it| **it != key.fingerprint());
        let key = earlier.and_then(|it| StateKey::retired(source, it)).unwrap_or(key);
        match (remembered, key.fingerprint()) {
            (None, new) => {
                _ = self.inner.swap(self.space(HOST.name), FINGERPRINT, None, Some(&new))?
            }
            (Some(old), new) if old != new => {
                return Err(wrong_key(format!(
                    "the state is sealed with the key {old}, and this one is {new}"
                )));
            }
            _ => {}
        }
        self.scrubber.add(key.material());
        Ok(cached.insert(Arc::new(key)).clone())
    }

    /// Makes sure, before the first change, that sensitive values can be stored.
    pub fn prepare(&self) -> Result<()> {
        self.seal("").map(drop)
    }

    /// Makes the key's file if the state has no key yet, and leaves the state as it is.
    pub fn make_key(&self) -> Result<()> {
        let Some(source) = self.source.as_ref().filter(|_| !self.inner.guards_secrets()) else {
            return Ok(());
        };
        let is_first = fingerprint_of(&*self.inner, &self.stack)?.is_none();
        let no_key = |why| Diagnostic::new(Code::BadConfig, format!("there is no key: {why}"));
        StateKey::load(source, is_first).map(drop).map_err(no_key)
    }

    /// A digest of something of a resource's, under the key, if there is one without making it.
    pub fn digest(&self, resource: &Key, text: &str) -> Option<String> {
        if self.inner.guards_secrets() {
            return Some(hex::encode(Sha256::digest(self.inner.salt(resource)? + text)));
        }
        StateKey::load(self.source.as_ref()?, false).ok().map(|key| key.digest(text))
    }

    fn seal(&self, plain: &str) -> Result<String> {
        if self.inner.guards_secrets() {
            return Ok(format!("{SEALED}{plain}"));
        }
        self.key()?
            .seal(plain)
            .ok_or_else(|| Diagnostic::new(Code::StateUnusable, "cannot seal a value"))
    }

    fn open(&self, stored: String) -> Result<String> {
        match stored.strip_prefix(SEALED) {
            None => Ok(stored),
            Some(plain) if self.inner.guards_secrets() => Ok(plain.into()),
            Some(_) => self.key()?.open(&stored).ok_or_else(damaged),
        }
    }

    fn seal_record(&self, mut record: Record) -> Result<Record> {
        let hidden = record.take_sensitive();
        if hidden.iter().any(|part| !part.is_empty()) {
            record.sealed = Some(self.seal(&Value::from_iter(hidden).to_string())?.into());
        }
        Ok(record)
    }

    fn open_record(&self, record: &mut Record) -> Result<()> {
        if let Some(sealed) = record.sealed.take_if(|_| self.source.is_some()) {
            record.restore(
                serde_json::from_str::<Vec<Fields>>(&self.open(sealed.to_string())?)
                    .map_err(|_| damaged())?,
            );
        }
        Ok(())
    }

    /// Drops all that is sealed, for when the key is lost for good.
    pub fn abandon_key(&self, entries: Vec<StoredEntry>) -> Result<()> {
        let mut records = self.inner.read(&self.stack)?.records;
        records.retain_mut(|(_, record)| record.sealed.take().is_some());
        let records: Vec<_> =
            records.into_iter().map(|(key, record)| (key, Some(*record))).collect();
        self.inner.write(&self.stack, &records)?;
        // The fingerprint goes last, so that a run that dies here has changed no key.
        for StoredEntry { space, key, value } in
            entries.iter().filter(|it| it.value.starts_with(SEALED))
        {
            self.inner.swap(self.space(space), key, Some(value), None)?;
        }
        self.inner.set(self.space(HOST.name), FINGERPRINT, None)?;
        Ok(())
    }
}

/// That of the key which the stack is sealed with, if it has one yet.
pub(super) fn fingerprint_of(store: &dyn Store, stack: &str) -> Result<Option<String>> {
    store.get(Space { stack, ..HOST }, FINGERPRINT)
}

pub(super) fn is_fingerprint(entry: &StoredEntry) -> bool {
    entry.space == HOST.name && entry.key == FINGERPRINT
}

pub(super) fn wrong_key(message: String) -> Diagnostic {
    Diagnostic::new(Code::WrongKey, message).help(
        "restore the key (`stateKey` in delonix.yaml, else .delonix/state.key); `plan --no-secrets` \
         needs none.\nIf it is lost for good, `forget --lost-key` drops the sealed values, and the \
         next apply makes new ones",
    )
}

pub(super) fn damaged() -> Diagnostic {
    Diagnostic::new(Code::StateUnusable, "a sealed value in the state is damaged")
}

impl Store for Sealed {
    fn lock(&self, stack: &str, purpose: LockPurpose) -> Result<()> {
        self.inner.lock(stack, purpose)
    }

    fn unlock(&self) {
        self.inner.unlock();
    }

    fn lost(&self) -> Loss {
        self.inner.lost()
    }

    fn read(&self, stack: &str) -> Result<Snapshot> {
        let mut snapshot = self.inner.read(stack)?;
        if self.source.is_some() && fingerprint_of(&*self.inner, &self.stack)?.is_some() {
            // From here on the scrubber knows every secret of the stack, used in this run or not.
            self.key()?;
            for (_, sealed) in self.inner.list(self.space(SECRETS), "")? {
                self.scrubber
                    .add_all(&serde_json::from_str(&self.open(sealed)?).map_err(|_| damaged())?);
            }
        }
        snapshot.records.iter_mut().try_for_each(|(_, record)| self.open_record(record))?;
        Ok(snapshot)
    }

    fn write(&self, stack: &str, records: &[(Key, Option<Record>)]) -> Result<()> {
        let seal = |(key, record): &(Key, Option<Record>)| {
            Ok((key.clone(), record.clone().map(|record| self.seal_record(record)).transpose()?))
        };
        self.inner.write(stack, &records.iter().map(seal).collect::<Result<Vec<_>>>()?)
    }

    fn get(&self, space: Space, key: &str) -> Result<Option<String>> {
        self.inner.get(space, key)?.map(|stored| self.open(stored)).transpose()
    }

    fn list(&self, space: Space, prefix: &str) -> Result<Vec<(String, String)>> {
        let entries = self.inner.list(space, prefix)?.into_iter();
        entries.map(|(key, stored)| Ok((key, self.open(stored)?))).collect()
    }

    fn swap(
        &self,
        space: Space,
        key: &str,
        expected: Option<&str>,
        value: Option<&str>,
    ) -> Result<bool> {
        let stored = self.inner.get(space, key)?;
        if stored.clone().map(|stored| self.open(stored)).transpose()?.as_deref() != expected {
            return Ok(false);
        }
        // A Kind may copy a secret from its spec into its records.
        let is_sensitive = |value: &&str| {
            space.name == SECRETS
                || value.starts_with(SEALED)
                || ![HOST.name, RUNS]
                    .iter()
                    .chain(&crate::store::CASE_SPACES)
                    .any(|it| *it == space.name)
                    && self.scrubber.finds(value)
        };
        let sealed = value.filter(is_sensitive).map(|value| self.seal(value)).transpose()?;
        self.inner.swap(space, key, stored.as_deref(), sealed.as_deref().or(value))
    }
}

impl Secrets for Sealed {
    fn get(&self, name: &str) -> std::result::Result<Option<SecretValues>, Fault> {
        let Some(json) = Store::get(self, self.space(SECRETS), name).map_err(fault)? else {
            return Ok(None);
        };
        let values: SecretValues = serde_json::from_str(&json).map_err(|_| fault(damaged()))?;
        let mut learnt = locked(&self.learnt);
        if learnt.insert(json) {
            values.values().for_each(|value| self.scrubber.add(value));
        }
        Ok(Some(values))
    }

    fn set(&self, name: &str, values: Option<SecretValues>) -> std::result::Result<(), Fault> {
        let values = values.map(Value::from_iter).inspect(|values| self.scrubber.add_all(values));
        let (space, json) = (self.space(SECRETS), values.map(|values| values.to_string()));
        Store::set(self, space, name, json.as_deref()).map_err(fault)
    }
}

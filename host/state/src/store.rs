//! What every store offers, and the spaces in it.

use std::future;
use std::pin::Pin;
use std::sync::Arc;

use delonix_model::{ArcStr, Code, Diagnostic, Fault, Key, Record};

pub type Result<T> = std::result::Result<T, Diagnostic>;

pub type Loss = Pin<Box<dyn Future<Output = Diagnostic> + Send>>;

/// A place for the state of any number of stacks. Its calls block.
pub trait Store: Send + Sync {
    /// Takes the right to write until the store is dropped, or its process dies. Nothing is
    /// created before this call.
    fn lock(&self, stack: &str, purpose: LockPurpose) -> Result<()>;

    /// Gives up that right.
    fn unlock(&self);

    /// Ends if that right is lost. No write succeeds from then on.
    fn lost(&self) -> Loss {
        Box::pin(future::pending())
    }

    /// Whether it keeps values that start with [`SEALED`] in a safe place of its own. If so, they
    /// are only marked, and no key is needed.
    fn guards_secrets(&self) -> bool {
        false
    }

    /// Where it guards secrets: random text that only those know who may read the resource.
    fn salt(&self, _resource: &Key) -> Option<String> {
        None
    }

    fn read(&self, stack: &str) -> Result<Snapshot>;

    /// Stores each record, or deletes it for `None`: all or nothing, and durably.
    fn write(&self, stack: &str, records: &[(Key, Option<Record>)]) -> Result<()>;

    fn get(&self, space: Space, key: &str) -> Result<Option<String>>;

    /// Sorted by key.
    fn list(&self, space: Space, prefix: &str) -> Result<Vec<(String, String)>>;

    /// Stores `value`, or deletes for `None`, if the entry is now `expected`.
    fn swap(
        &self,
        space: Space,
        key: &str,
        expected: Option<&str>,
        value: Option<&str>,
    ) -> Result<bool>;

    /// The same, whatever the entry is now.
    fn set(&self, space: Space, key: &str, value: Option<&str>) -> Result<()> {
        while !self.swap(space, key, self.get(space, key)?.as_deref(), value)? {}
        Ok(())
    }
}

/// Who takes the lock.
#[derive(Clone, Copy, PartialEq)]
pub enum LockPurpose {
    Run,
    /// A pass of `watch`, which a run waits for.
    Pass,
}

/// Where a state is kept. Each handle has a lock of its own.
pub trait Stores: Send + Sync {
    /// Touches nothing yet.
    fn open(&self) -> Result<Arc<dyn Store>>;

    /// With no credential.
    fn name(&self) -> String;
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Snapshot {
    /// Sorted by key.
    pub records: Vec<(Key, Box<Record>)>,
    /// The ids that other stacks hold.
    pub claims: Vec<Claim>,
}

impl Snapshot {
    /// Adds a stored record of `owner` to the snapshot of `stack`.
    pub(crate) fn take_in(
        &mut self,
        stack: &str,
        owner: &str,
        key: &str,
        json: &[u8],
    ) -> std::result::Result<(), String> {
        let mut record: Box<Record> = serde_json::from_slice(json)
            .map_err(|error| format!("the record of {key} is damaged: {error}"))?;
        if owner == stack {
            if let Some((_, last)) = self.records.last() {
                record.share_with(last);
            }
            self.records.push((key.parse()?, record));
        } else if let Some(id) = record.id {
            self.claims.push(Claim { stack: owner.into(), scope: record.scope, id });
        }
        Ok(())
    }

    pub(crate) fn sorted(mut self) -> Self {
        self.records.sort_unstable_by(|(one, _), (other, _)| one.cmp(other));
        self
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Claim {
    pub stack: String,
    pub scope: ArcStr,
    pub id: ArcStr,
}

/// One key-value registry: a Kind's own, or with a leading `/`, the host's.
#[derive(Clone, Copy)]
pub struct Space<'a> {
    pub stack: &'a str,
    pub name: &'a str,
}

/// The space of a stack's secrets, by name.
pub const SECRETS: &str = "/secrets";

/// The spaces of failures by resource, and of open and past cases by id. They hold no secret.
pub const CASE_SPACES: [&str; 3] = ["/failures", "/cases", "/past-cases"];

/// The space of past runs. It holds no secret.
pub const RUNS: &str = "/runs";

/// What the host notes for all stacks.
pub const HOST: Space = Space { stack: "", name: "/host" };

/// The `records` capability of one stack.
pub struct StackRecords {
    pub store: Arc<dyn Store>,
    pub stack: String,
}

impl StackRecords {
    fn space<'a>(&'a self, name: &'a str) -> Space<'a> {
        Space { stack: &self.stack, name }
    }
}

type Answer<T> = std::result::Result<T, Fault>;

/// A failure of the state, as a Kind is told of it.
pub fn fault(error: Diagnostic) -> Fault {
    Fault { help: error.help, ..Fault::failed(error.code, error.message) }
}

impl delonix_model::Records for StackRecords {
    fn get(&self, space: &str, key: &str) -> Answer<Option<String>> {
        self.store.get(self.space(space), key).map_err(fault)
    }

    fn list(&self, space: &str, prefix: &str) -> Answer<Vec<(String, String)>> {
        self.store.list(self.space(space), prefix).map_err(fault)
    }

    fn swap(
        &self,
        space: &str,
        key: &str,
        expected: Option<&str>,
        value: Option<&str>,
    ) -> Answer<bool> {
        self.store.swap(self.space(space), key, expected, value).map_err(fault)
    }
}

pub(crate) fn too_new(state: &str, format: i64, known: i64) -> Diagnostic {
    let message = format!("{state} has format {format}, and this release knows {known}");
    Diagnostic::new(Code::StateTooNew, message)
        .help("a newer delonix-host wrote it; upgrade this one. It was not changed")
}

/// One value in any of a stack's spaces, as it is stored.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct StoredEntry {
    pub space: String,
    pub key: String,
    pub value: String,
}

/// A store that can give and take a whole stack.
pub trait Portable: Store {
    /// In any order.
    fn entries(&self, stack: &str) -> Result<Vec<StoredEntry>>;

    /// As [`Store::write`], and stores the entries in the same transaction.
    fn fill(
        &self,
        stack: &str,
        records: &[(Key, Option<Record>)],
        entries: &[StoredEntry],
    ) -> Result<()>;
}

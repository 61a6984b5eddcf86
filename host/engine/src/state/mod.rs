//! What the host remembers between runs.

mod copy;
mod key;
mod location;
mod lock;
mod postgres;
mod sealed;
mod sqlite;

use std::os::unix::fs::DirBuilderExt;
use std::path::Path;
use std::pin::Pin;
use std::sync::Arc;
use std::{fs, future, io};

use delonix_plan::{Code, Diagnostic, Fault, Key, Record};

pub use self::copy::{Copied, copy};
use self::copy::{Entry, Portable};
pub(crate) use self::key::KeySource;
pub use self::key::SEALED;
pub use self::location::Location;
pub use self::lock::Tenure;
pub(crate) use self::lock::{lock_after_passes, user};
pub use self::postgres::without_password;
pub(crate) use self::sealed::Sealed;
pub use self::sqlite::{Sqlite, SqliteFile};

pub type Result<T> = std::result::Result<T, Diagnostic>;

pub type Loss = Pin<Box<dyn Future<Output = Diagnostic> + Send>>;

/// A place for the state of any number of stacks. Its calls block.
pub trait Store: Send + Sync {
    /// Takes the right to write until the store is dropped, or its process dies. Nothing is
    /// created before this call.
    fn lock(&self, stack: &str, tenure: Tenure) -> Result<()>;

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

/// Where a state is kept. Each handle has a lock of its own.
pub trait Stores: Send + Sync {
    /// Touches nothing yet.
    fn open(&self) -> Result<Arc<dyn Store>>;

    /// With no credential.
    fn name(&self) -> String;
}

#[derive(Debug, Default, PartialEq)]
pub struct Snapshot {
    /// Sorted by key.
    pub records: Vec<(Key, Record)>,
    /// The ids that other stacks hold.
    pub claims: Vec<Claim>,
}

impl Snapshot {
    /// Adds a stored record of `owner` to the snapshot of `stack`.
    fn take_in(
        &mut self,
        stack: &str,
        owner: &str,
        key: &str,
        json: &[u8],
    ) -> std::result::Result<(), String> {
        let record: Record = serde_json::from_slice(json)
            .map_err(|error| format!("the record of {key} is damaged: {error}"))?;
        if owner == stack {
            self.records.push((key.parse()?, record));
        } else if let Some(id) = record.id {
            self.claims.push(Claim { stack: owner.into(), scope: record.scope, id });
        }
        Ok(())
    }

    fn sorted(mut self) -> Self {
        self.records.sort_by(|(one, _), (other, _)| one.cmp(other));
        self
    }
}

#[derive(Debug, PartialEq)]
pub struct Claim {
    pub stack: String,
    pub scope: String,
    pub id: String,
}

/// One key-value registry: a Kind's own, or with a leading `/`, the host's.
#[derive(Clone, Copy)]
pub struct Space<'a> {
    pub stack: &'a str,
    pub name: &'a str,
}

/// The space of a stack's secrets, by name.
pub const SECRETS: &str = "/secrets";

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
pub(crate) fn fault(error: Diagnostic) -> Fault {
    Fault { help: error.help, ..Fault::failed(error.code, error.message) }
}

impl delonix_sandbox::Records for StackRecords {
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

fn too_new(state: &str, format: i64, known: i64) -> Diagnostic {
    let message = format!("{state} has format {format}, and this release knows {known}");
    Diagnostic::new(Code::StateTooNew, message)
        .help("a newer delonix-host wrote it; upgrade this one. It was not changed")
}

/// Makes a private folder for the state or its key. The project's own ignores itself in git.
fn make_folder(folder: &Path) -> io::Result<()> {
    let missing = Vec::from_iter(folder.ancestors().take_while(|it| !it.exists()));
    fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    // SQLite syncs the folder, but not the folder's own name.
    for parent in missing.iter().filter_map(|it| it.parent()) {
        fs::File::open(parent)?.sync_all()?;
    }
    let ignore = folder.join(".gitignore");
    let is_own = folder.ends_with(crate::project::HIDDEN_DIR);
    if is_own && fs::metadata(&ignore).map_or(true, |it| it.len() == 0) {
        fs::write(ignore, "*\n")?;
    }
    Ok(())
}

#[cfg(test)]
mod tests;

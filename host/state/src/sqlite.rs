//! The state in one SQLite file.

mod file;

use std::error::Error;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use delonix_model::{Key, Record, locked};
use rusqlite::{Connection, OptionalExtension, params};

pub(super) use self::file::StateFile;
use super::{LockPurpose, Portable, Result, Snapshot, Space, Store, StoredEntry, Stores, lock};

type Attempt<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

pub struct Sqlite {
    file: StateFile,
    open: Mutex<Open>,
}

/// The connection closes before the lock is released.
#[derive(Default)]
struct Open {
    connection: Option<Connection>,
    lock: Option<lock::FileLock>,
}

pub struct SqliteFile(pub PathBuf);

impl Stores for SqliteFile {
    fn open(&self) -> Result<Arc<dyn Store>> {
        Ok(Arc::new(Sqlite::new(self.0.clone())))
    }

    fn name(&self) -> String {
        self.0.display().to_string()
    }
}

impl Sqlite {
    pub fn new(path: PathBuf) -> Self {
        Self { file: StateFile::new(path), open: Mutex::default() }
    }

    /// Runs a query. Where there is no state yet, the answer is the empty one.
    fn query<T: Default>(&self, query: impl FnOnce(&mut Connection) -> Attempt<T>) -> Result<T> {
        let mut open = locked(&self.open);
        if open.connection.is_none() {
            open.connection = self.file.open_to_read()?;
        }
        let Some(connection) = &mut open.connection else { return Ok(T::default()) };
        query(connection).map_err(|error| {
            self.file.keep_log(connection);
            self.file.unusable(&*error)
        })
    }

    fn change<T: Default>(&self, change: impl FnOnce(&mut Connection) -> Attempt<T>) -> Result<T> {
        if locked(&self.open).lock.is_none() {
            return Err(self.file.unusable(&std::io::Error::other("it is not locked for writing")));
        }
        self.query(change)
    }
}

impl Store for Sqlite {
    /// The lock covers the file, and so every stack in it.
    fn lock(&self, stack: &str, purpose: LockPurpose) -> Result<()> {
        let mut open = locked(&self.open);
        let lock = self.file.lock(&lock::holder(stack, purpose))?;
        let connection = self.file.open_to_write()?;
        *open = Open { connection: Some(connection), lock: Some(lock) };
        Ok(())
    }

    fn unlock(&self) {
        *locked(&self.open) = Open::default();
    }

    fn read(&self, stack: &str) -> Result<Snapshot> {
        self.query(|connection| {
            let mut snapshot = Snapshot::default();
            let mut statement = connection.prepare("SELECT stack, key, record FROM resources")?;
            let mut rows = statement.query([])?;
            while let Some(row) = rows.next()? {
                let (owner, key) = (row.get_ref(0)?.as_str()?, row.get_ref(1)?.as_str()?);
                snapshot.take_in(stack, owner, key, row.get_ref(2)?.as_bytes()?)?;
            }
            Ok(snapshot.sorted())
        })
    }

    fn write(&self, stack: &str, records: &[(Key, Option<Record>)]) -> Result<()> {
        self.fill(stack, records, &[])
    }

    fn get(&self, space: Space, key: &str) -> Result<Option<String>> {
        self.query(|connection| get(connection, space, key))
    }

    fn list(&self, space: Space, prefix: &str) -> Result<Vec<(String, String)>> {
        self.query(|connection| {
            let mut statement = connection.prepare_cached(
                "SELECT key, value FROM entries WHERE stack = ? AND space = ? AND key >= ? ORDER BY key",
            )?;
            let rows = statement.query_map([space.stack, space.name, prefix], |row| {
                <(String, String)>::try_from(row)
            })?;
            let rows = rows.take_while(|row| row.as_ref().map_or(true, |(k, _)| k.starts_with(prefix)));
            Ok(rows.collect::<rusqlite::Result<_>>()?)
        })
    }

    fn swap(
        &self,
        space: Space,
        key: &str,
        expected: Option<&str>,
        value: Option<&str>,
    ) -> Result<bool> {
        // The lock and the mutex make this the only writer.
        self.change(|connection| {
            if get(connection, space, key)?.as_deref() != expected {
                return Ok(false);
            }
            match value {
                Some(value) => connection
                    .prepare_cached("INSERT OR REPLACE INTO entries VALUES (?, ?, ?, ?)")?
                    .execute(params![space.stack, space.name, key, value])?,
                None => connection
                    .prepare_cached(
                        "DELETE FROM entries WHERE stack = ? AND space = ? AND key = ?",
                    )?
                    .execute([space.stack, space.name, key])?,
            };
            Ok(true)
        })
    }
}

impl Portable for Sqlite {
    fn entries(&self, stack: &str) -> Result<Vec<StoredEntry>> {
        self.query(|connection| {
            let mut statement =
                connection.prepare("SELECT space, key, value FROM entries WHERE stack = ?")?;
            let entries = statement.query_map([stack], |row| {
                Ok(StoredEntry { space: row.get(0)?, key: row.get(1)?, value: row.get(2)? })
            })?;
            Ok(entries.collect::<rusqlite::Result<_>>()?)
        })
    }

    fn fill(
        &self,
        stack: &str,
        records: &[(Key, Option<Record>)],
        entries: &[StoredEntry],
    ) -> Result<()> {
        self.change(|connection| {
            let transaction = connection.transaction()?;
            for (key, record) in records {
                match record {
                    Some(record) => transaction
                        .prepare_cached("INSERT OR REPLACE INTO resources VALUES (?, ?, ?)")?
                        .execute([stack, &key.to_string(), &serde_json::to_string(record)?])?,
                    None => transaction
                        .prepare_cached("DELETE FROM resources WHERE stack = ? AND key = ?")?
                        .execute([stack, &key.to_string()])?,
                };
            }
            for StoredEntry { space, key, .. } in entries {
                transaction
                    .prepare_cached(
                        "DELETE FROM entries WHERE stack = ? AND space = ? AND key = ?",
                    )?
                    .execute(params![stack, space, key])?;
            }
            for StoredEntry { space, key, value } in entries {
                transaction
                    .prepare_cached("INSERT INTO entries VALUES (?, ?, ?, ?)")?
                    .execute(params![stack, space, key, value])?;
            }
            Ok(transaction.commit()?)
        })
    }
}

fn get(connection: &Connection, space: Space, key: &str) -> Attempt<Option<String>> {
    let sql = "SELECT value FROM entries WHERE stack = ? AND space = ? AND key = ?";
    let mut statement = connection.prepare_cached(sql)?;
    Ok(statement.query_row([space.stack, space.name, key], |row| row.get(0)).optional()?)
}

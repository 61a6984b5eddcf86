//! The state in one SQLite file.

use std::error::Error;
use std::fs;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use delonix_plan::{Code, Diagnostic, Key, Record};
use rusqlite::{Connection, OpenFlags, OptionalExtension, params};

use super::{Entry, Portable, Result, Snapshot, Space, Store, Stores, Tenure, lock};

const FORMAT: i32 = 1;
/// "DLNX": tells our files from other programs' databases.
const APPLICATION: i32 = 0x444c_4e58;

const TABLES: &str = "
    CREATE TABLE resources (
        stack TEXT NOT NULL, key TEXT NOT NULL, record TEXT NOT NULL, PRIMARY KEY (stack, key)
    ) STRICT;
    CREATE TABLE entries (
        stack TEXT NOT NULL, space TEXT NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL,
        PRIMARY KEY (stack, space, key)
    ) STRICT;";

type Attempt<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

pub struct Sqlite {
    path: PathBuf,
    open: Mutex<Open>,
}

/// The connection closes before the lock is released.
#[derive(Default)]
struct Open {
    connection: Option<Connection>,
    lock: Option<lock::Held>,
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
        Self { path, open: Mutex::default() }
    }

    /// Runs a query. Where there is no state yet, the answer is the empty one.
    fn query<T: Default>(&self, query: impl FnOnce(&mut Connection) -> Attempt<T>) -> Result<T> {
        let mut open = self.open.lock().unwrap_or_else(PoisonError::into_inner);
        if open.connection.is_none() && self.path.try_exists().map_err(|e| self.unusable(&e))? {
            let connection = self.connect_to_read().map_err(|error| self.unusable(&*error))?;
            open.connection = self.has_tables(&connection)?.then_some(connection);
        }
        let answer = open.connection.as_mut().map_or_else(|| Ok(T::default()), query);
        answer.map_err(|error| self.unusable(&*error))
    }

    fn change<T: Default>(&self, change: impl FnOnce(&mut Connection) -> Attempt<T>) -> Result<T> {
        if self.open.lock().unwrap_or_else(PoisonError::into_inner).lock.is_none() {
            return Err(self.unusable(&std::io::Error::other("it is not locked for writing")));
        }
        self.query(change)
    }

    /// Asks for write access all the same, since only then does SQLite tidy up after itself.
    fn connect_to_read(&self) -> Attempt<Connection> {
        let connection = connect(&self.path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        connection.pragma_update(None, "query_only", true)?;
        match pragma(&connection, "user_version") {
            Ok(_) => Ok(connection),
            // In a read-only folder the log's index cannot be made; with no log, none is needed.
            Err(_) if !self.beside("-wal").exists() => {
                let path = self.path.to_string_lossy();
                let path = path.replace('%', "%25").replace('?', "%3f").replace('#', "%23");
                let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
                connect(format!("file://{path}?immutable=1").as_ref(), flags)
            }
            Err(error) => Err(error.into()),
        }
    }

    /// False for a file that is still empty. Refuses one that is not ours to understand.
    fn has_tables(&self, connection: &Connection) -> Result<bool> {
        let read = |name| pragma(connection, name).map_err(|error| self.unusable(&error));
        match (read("application_id")?, read("user_version")?) {
            (APPLICATION, FORMAT) => Ok(true),
            (APPLICATION, newer) if newer > FORMAT => {
                Err(super::too_new(&self.path.to_string_lossy(), newer.into(), FORMAT.into()))
            }
            (0, 0) if read("schema_version")? == 0 => Ok(false),
            _ => Err(self.unusable(&std::io::Error::other("it is another program's database"))),
        }
    }

    fn connect_to_write(&self) -> Attempt<Connection> {
        // Closing any descriptor of the file would drop the locks of this process's connections.
        if !self.path.try_exists()? {
            // SQLite gives its other files the mode of this one.
            fs::OpenOptions::new().append(true).create(true).mode(0o600).open(&self.path)?;
        }
        connect(&self.path, OpenFlags::SQLITE_OPEN_READ_WRITE)
    }

    fn beside(&self, suffix: &str) -> PathBuf {
        let mut name = self.path.clone().into_os_string();
        name.push(suffix);
        name.into()
    }

    fn unusable(&self, error: &dyn Error) -> Diagnostic {
        let message = format!("cannot use the state {}: {error}", self.path.display());
        Diagnostic::new(Code::StateUnusable, message)
    }
}

fn connect(path: &Path, flags: OpenFlags) -> Attempt<Connection> {
    let connection = Connection::open_with_flags(path, flags | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    connection.busy_timeout(Duration::from_secs(10))?;
    Ok(connection)
}

fn pragma(connection: &Connection, name: &str) -> rusqlite::Result<i32> {
    connection.pragma_query_value(None, name, |row| row.get(0))
}

fn prepare_for_writing(connection: &Connection, has_tables: bool) -> rusqlite::Result<()> {
    // With a write-ahead log, only FULL makes a commit survive a loss of power.
    connection.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;")?;
    if has_tables {
        return Ok(());
    }
    connection.execute_batch(&format!(
        "BEGIN; {TABLES} PRAGMA application_id = {APPLICATION}; PRAGMA user_version = {FORMAT}; COMMIT;"
    ))
}

impl Store for Sqlite {
    /// The lock covers the file, and so every stack in it.
    fn lock(&self, stack: &str, tenure: Tenure) -> Result<()> {
        let mut open = self.open.lock().unwrap_or_else(PoisonError::into_inner);
        self.path.parent().map_or(Ok(()), super::make_folder).map_err(|e| self.unusable(&e))?;
        let lock = lock::acquire(&self.beside(".lock"), &lock::holder(stack, tenure))
            .map_err(|e| self.unusable(&e))?;
        let lock = lock.map_err(|holder| lock::refusal(&holder))?;
        let connection = self.connect_to_write().map_err(|error| self.unusable(&*error))?;
        let has_tables = self.has_tables(&connection)?;
        prepare_for_writing(&connection, has_tables).map_err(|error| self.unusable(&error))?;
        *open = Open { connection: Some(connection), lock: Some(lock) };
        Ok(())
    }

    fn unlock(&self) {
        *self.open.lock().unwrap_or_else(PoisonError::into_inner) = Open::default();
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
    fn entries(&self, stack: &str) -> Result<Vec<Entry>> {
        self.query(|connection| {
            let mut statement =
                connection.prepare("SELECT space, key, value FROM entries WHERE stack = ?")?;
            let entries = statement.query_map([stack], |row| {
                Ok(Entry { space: row.get(0)?, key: row.get(1)?, value: row.get(2)? })
            })?;
            Ok(entries.collect::<rusqlite::Result<_>>()?)
        })
    }

    fn fill(
        &self,
        stack: &str,
        records: &[(Key, Option<Record>)],
        entries: &[Entry],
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
            for Entry { space, key, value } in entries {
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

//! Opening the state's file, and refusing one that cannot be trusted without changing it.

use std::error::Error;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use delonix_model::{Code, Diagnostic};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags};
use rustix::fs::Access;

use super::Attempt;
use crate::folder::make_folder;
use crate::lock;
use crate::store::{Result, too_new};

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

const LOG: &str = "-wal";
const LOCK: &str = ".lock";
const SMALLEST_PAGE: u64 = 512;
/// As many as the kernel follows.
const MOST_LINKS: usize = 40;

pub struct StateFile {
    path: PathBuf,
}

impl StateFile {
    /// SQLite keeps its log beside a link's target, so the lock must go there too.
    pub fn new(path: PathBuf) -> Self {
        let target = |link: &PathBuf| Some(link.parent()?.join(link.read_link().ok()?));
        let chain = std::iter::successors(Some(path), target);
        Self { path: chain.take(MOST_LINKS).last().unwrap_or_default() }
    }

    /// The file, and all that may be kept beside it.
    pub fn parts(&self) -> [PathBuf; 5] {
        ["", LOG, "-shm", "-journal", LOCK].map(|suffix| self.beside(suffix))
    }

    pub fn lock(&self, holder: &str) -> Result<lock::FileLock> {
        let lock = self.path.parent().map_or(Ok(()), make_folder);
        let lock = lock.and_then(|()| lock::acquire(&self.beside(LOCK), holder));
        lock.map_err(|error| self.unusable(&error))?.map_err(|holder| lock::refusal(&holder))
    }

    /// `None` if there is no state yet.
    pub fn open_to_read(&self) -> Result<Option<Connection>> {
        if !self.path.try_exists().map_err(|error| self.unusable(&error))? {
            return Ok(None);
        }
        let connection = self.connect_to_read().map_err(|error| self.unusable(&*error))?;
        // Closing folds a log into the file, which is a write.
        Ok(self.admit(&connection, self.has_log())?.then_some(connection))
    }

    /// Makes the state if there is none. The caller holds the lock.
    pub fn open_to_write(&self) -> Result<Connection> {
        let connection = self.connect_to_write().map_err(|error| self.unusable(&*error))?;
        let has_tables = self.admit(&connection, true)?;
        prepare_for_writing(&connection, has_tables).map_err(|error| self.unusable(&error))?;
        Ok(connection)
    }

    /// Asks for write access all the same, since only then does SQLite tidy up after itself.
    fn connect_to_read(&self) -> Attempt<Connection> {
        let is_writable = |path: &Path| rustix::fs::access(path, Access::WRITE_OK).is_ok();
        let can_tidy = is_writable(&self.path) && self.path.parent().is_some_and(is_writable);
        if can_tidy || self.beside(LOG).exists() {
            let connection = connect(&self.path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
            connection.pragma_update(None, "query_only", true)?;
            return Ok(connection);
        }
        // A log and its index could not be made, or would stay behind, read-only like the file.
        let path = self.path.to_string_lossy();
        let path = path.replace('%', "%25").replace('?', "%3f").replace('#', "%23");
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
        connect(format!("file://{path}?immutable=1").as_ref(), flags)
    }

    fn connect_to_write(&self) -> Attempt<Connection> {
        // Closing any descriptor of the file would drop the locks of this process's connections.
        if !self.path.try_exists()? {
            // SQLite gives its other files the mode of this one.
            fs::OpenOptions::new().append(true).create(true).mode(0o600).open(&self.path)?;
        }
        // SQLite would fall back to reading, and leave a read-only log behind.
        rustix::fs::access(&self.path, Access::WRITE_OK).map_err(io::Error::from)?;
        connect(&self.path, OpenFlags::SQLITE_OPEN_READ_WRITE)
    }

    /// Whether it has tables yet. Refuses a file that is damaged, or not ours to understand.
    fn admit(&self, connection: &Connection, will_write: bool) -> Result<bool> {
        let format = self.format(connection).map_err(|error| self.unusable(&*error));
        let verdict = format.and_then(|format| match format {
            Some(newer) if newer > FORMAT => {
                Err(too_new(&self.path.to_string_lossy(), newer.into(), FORMAT.into()))
            }
            Some(_) if will_write => {
                check_pages(connection).map(|()| true).map_err(|error| self.unusable(&*error))
            }
            _ => Ok(format.is_some()),
        });
        verdict.inspect_err(|_| self.keep_log(connection))
    }

    /// `None` for a file that is still empty.
    fn format(&self, connection: &Connection) -> Attempt<Option<i32>> {
        // SQLite takes the missing end of a page for zeros, and a single byte for an empty file.
        if self.path.metadata()?.len() % SMALLEST_PAGE != 0 {
            return Err("it is cut short, or is no database".into());
        }
        // A first apply may commit between any two of these.
        let snapshot = connection.unchecked_transaction()?;
        let read = |name| snapshot.pragma_query_value(None, name, |row| row.get::<_, i32>(0));
        match (read("application_id")?, read("user_version")?) {
            (APPLICATION, format @ FORMAT..) => Ok(Some(format)),
            (0, 0) if read("schema_version")? == 0 => Ok(None),
            _ => Err("it is another program's database".into()),
        }
    }

    /// Keeps the connection from folding the log into the file as it closes. After a crash that
    /// log may hold the only good copy of a damaged page.
    pub fn keep_log(&self, connection: &Connection) {
        _ = connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, self.has_log());
    }

    fn has_log(&self) -> bool {
        self.beside(LOG).metadata().is_ok_and(|log| log.len() > 0)
    }

    fn beside(&self, suffix: &str) -> PathBuf {
        let mut name = self.path.clone().into_os_string();
        name.push(suffix);
        name.into()
    }

    pub fn unusable(&self, error: &dyn Error) -> Diagnostic {
        // SQLite may call that only an I/O error.
        let disk = self.path.ancestors().find_map(|path| rustix::fs::statvfs(path).ok());
        let is_full = disk.is_some_and(|disk| disk.f_blocks > 0 && disk.f_bavail == 0);
        let cause = if is_full { "; its disk is full" } else { "" };
        let message = format!("cannot use the state {}: {error}{cause}", self.path.display());
        Diagnostic::new(Code::StateUnusable, message)
    }
}

fn connect(path: &Path, flags: OpenFlags) -> Attempt<Connection> {
    let connection = Connection::open_with_flags(path, flags | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    connection.busy_timeout(Duration::from_secs(10))?;
    Ok(connection)
}

/// A query meets only the damage in its own way, and a write would spread the rest. `quick_check`
/// would not compare an index with its table.
fn check_pages(connection: &Connection) -> Attempt<()> {
    match connection.query_row("PRAGMA integrity_check(1)", [], |row| row.get::<_, String>(0))? {
        found if found == "ok" => Ok(()),
        found => Err(format!("it is damaged: {}", found.lines().last().unwrap_or("")).into()),
    }
}

fn prepare_for_writing(connection: &Connection, has_tables: bool) -> rusqlite::Result<()> {
    // Below FULL, a commit to the log may not survive a loss of power. EXTRA costs no more, and
    // also covers a file system where SQLite silently keeps to its journal.
    connection.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = EXTRA;")?;
    // A value that has become a secret must not stay behind in a free page.
    connection.execute_batch("PRAGMA secure_delete = ON;")?;
    if has_tables {
        return Ok(());
    }
    connection.execute_batch(&format!(
        "BEGIN; {TABLES} PRAGMA application_id = {APPLICATION}; PRAGMA user_version = {FORMAT}; COMMIT;"
    ))
}

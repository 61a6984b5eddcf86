//! The state in a PostgreSQL database, which many machines can share.
//!
//! A handle that holds a lock does all its work through the lock's connection, and never makes
//! another. So nothing is written once the lock is lost.

mod advisory;
mod link;
mod rows;

use std::error::Error;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use delonix_model::{Code, Diagnostic, Key, Record, locked};
use tokio_postgres::error::SqlState;

use self::link::{Attempt, DatabaseConnection};
use self::rows::FORMAT;
use super::{
    HOST, LockPurpose, Loss, Portable, Result, Snapshot, Space, Store, StoredEntry, Stores, lock,
};
pub use delonix_net::postgres::without_password;
use delonix_net::postgres::{DatabaseAddress, explain};

#[derive(Clone)]
pub struct Database {
    address: Arc<DatabaseAddress>,
    /// The connection that all handles without a lock share.
    spare: Arc<Mutex<Option<Arc<DatabaseConnection>>>>,
}

pub struct Postgres {
    database: Database,
    held: Mutex<Option<AdvisoryLock>>,
    has_tables: AtomicBool,
    /// Taken for each write, so that the lock is not given up in the middle of one.
    writing: Mutex<()>,
}

#[derive(Clone)]
struct AdvisoryLock {
    stack: String,
    link: Arc<DatabaseConnection>,
}

impl Stores for Database {
    fn open(&self) -> Result<Arc<dyn Store>> {
        Ok(Arc::new(Postgres::new(self.clone())))
    }

    fn name(&self) -> String {
        self.address.name()
    }
}

impl Database {
    pub fn new(address: DatabaseAddress) -> Self {
        Self { address: Arc::new(address), spare: Arc::default() }
    }

    /// The spare connection may have outlived its server, so `work` may be tried twice.
    fn on_spare<T>(&self, work: impl Fn(&DatabaseConnection) -> Attempt<T>) -> Result<T> {
        let mut spare = locked(&self.spare);
        let (link, answer) = self.on_either(spare.take(), work)?;
        *spare = Some(link);
        Ok(answer)
    }

    fn on_either<T>(
        &self,
        old: Option<Arc<DatabaseConnection>>,
        work: impl Fn(&DatabaseConnection) -> Attempt<T>,
    ) -> Result<(Arc<DatabaseConnection>, T)> {
        if let Some(link) = old
            && let Ok(answer) = work(&link)
        {
            return Ok((link, answer));
        }
        let link =
            DatabaseConnection::connect(&self.address).map_err(|error| self.unusable(&*error))?;
        let answer = work(&link).map_err(|error| self.unusable(&*error))?;
        Ok((Arc::new(link), answer))
    }

    fn put_back(&self, link: Arc<DatabaseConnection>) {
        locked(&self.spare).get_or_insert(link);
    }

    /// Whether there are tables yet. Refuses those of another format.
    fn check_format(&self, format: Option<i64>) -> Result<bool> {
        match format {
            None | Some(FORMAT) => Ok(format.is_some()),
            Some(newer) if newer > FORMAT => Err(super::too_new(&self.name(), newer, FORMAT)),
            Some(_) => Err(self.unusable(&std::io::Error::other("its format number is damaged"))),
        }
    }

    fn unusable(&self, error: &(dyn Error + 'static)) -> Diagnostic {
        let code = error.downcast_ref().and_then(tokio_postgres::Error::code);
        if code == Some(&SqlState::EXCLUSION_VIOLATION) {
            return Diagnostic::new(Code::DuplicateId, explain(error))
                .help("that stack took it after this run had planned; plan again");
        }
        let message = format!("cannot use the state {}: {}", self.name(), explain(error));
        Diagnostic::new(Code::StateUnusable, message)
    }

    fn lost(&self, stack: &str, why: &str) -> Diagnostic {
        let message = format!("lost the lock on the stack `{stack}` in {}: {why}", self.name());
        Diagnostic::new(Code::StateUnusable, message)
            .help("this run has stopped; the next one finishes the job")
    }
}

impl Postgres {
    pub fn new(database: Database) -> Self {
        let (held, has_tables, writing) = Default::default();
        Self { database, held, has_tables, writing }
    }

    fn held(&self) -> Option<AdvisoryLock> {
        locked(&self.held).clone()
    }

    fn under<T>(
        &self,
        held: &AdvisoryLock,
        work: impl FnOnce(&DatabaseConnection) -> Attempt<T>,
    ) -> Result<T> {
        work(&held.link).map_err(|error| match held.link.is_cut() {
            true => self.database.lost(&held.stack, &explain(&*error)),
            false => self.database.unusable(&*error),
        })
    }

    /// Where there is no state yet, the answer is the empty one.
    fn query<T: Default>(&self, query: impl Fn(&DatabaseConnection) -> Attempt<T>) -> Result<T> {
        if let Some(held) = self.held() {
            return self.under(&held, query);
        } else if !self.has_tables.load(Relaxed) {
            if !self.database.check_format(self.database.on_spare(rows::format)?)? {
                return Ok(T::default());
            }
            self.has_tables.store(true, Relaxed);
        }
        self.database.on_spare(query)
    }

    fn change<T>(
        &self,
        stack: &str,
        change: impl FnOnce(&DatabaseConnection) -> Attempt<T>,
    ) -> Result<T> {
        let _writing = locked(&self.writing);
        match self.held().filter(|held| held.stack == stack || stack == HOST.stack) {
            Some(held) => self.under(&held, change),
            None => {
                Err(self.database.unusable(&std::io::Error::other("it is not locked for writing")))
            }
        }
    }
}

impl Store for Postgres {
    fn lock(&self, stack: &str, purpose: LockPurpose) -> Result<()> {
        let (database, holder) = (&self.database, lock::holder(stack, purpose));
        let spare = locked(&database.spare).take();
        let (link, format) = database.on_either(spare, |link| {
            link.claim_session(&database.address)?;
            match rows::format(link)? {
                None => rows::make_tables(link).and_then(|()| rows::format(link)),
                format => Ok(format),
            }
        })?;
        database.check_format(format)?;
        // After an error the connection is dropped, and with it a lock that it may have taken.
        match advisory::acquire(&link, stack, &holder)
            .map_err(|error| database.unusable(&*error))?
        {
            Ok(()) => *locked(&self.held) = Some(AdvisoryLock { stack: stack.into(), link }),
            Err(holder) => {
                database.put_back(link);
                return Err(lock::refusal(&holder));
            }
        }
        Ok(())
    }

    fn unlock(&self) {
        let _writing = locked(&self.writing);
        let held = locked(&self.held).take();
        if let Some(held) = held.filter(|held| advisory::release(&held.link).is_ok()) {
            self.database.put_back(held.link);
        }
    }

    fn lost(&self) -> Loss {
        let Some(AdvisoryLock { stack, link }) = self.held() else {
            return Box::pin(std::future::pending());
        };
        let (database, cut) = (self.database.clone(), link.cut());
        Box::pin(async move { database.lost(&stack, &cut.await) })
    }

    fn read(&self, stack: &str) -> Result<Snapshot> {
        self.query(|link| rows::read(link, stack))
    }

    fn write(&self, stack: &str, records: &[(Key, Option<Record>)]) -> Result<()> {
        self.fill(stack, records, &[])
    }

    fn get(&self, space: Space, key: &str) -> Result<Option<String>> {
        self.query(|link| rows::get(link, space, key))
    }

    fn list(&self, space: Space, prefix: &str) -> Result<Vec<(String, String)>> {
        self.query(|link| rows::list(link, space, prefix))
    }

    fn swap(
        &self,
        space: Space,
        key: &str,
        expected: Option<&str>,
        value: Option<&str>,
    ) -> Result<bool> {
        self.change(space.stack, |link| rows::swap(link, space, key, expected, value))
    }
}

impl Portable for Postgres {
    fn entries(&self, stack: &str) -> Result<Vec<StoredEntry>> {
        self.query(|link| rows::entries(link, stack))
    }

    fn fill(
        &self,
        stack: &str,
        records: &[(Key, Option<Record>)],
        entries: &[StoredEntry],
    ) -> Result<()> {
        self.change(stack, |link| rows::write(link, stack, records, entries))
    }
}

impl Drop for Postgres {
    /// The server would notice a closed connection only a moment later.
    fn drop(&mut self) {
        self.unlock();
    }
}

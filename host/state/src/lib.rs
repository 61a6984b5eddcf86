//! What the host remembers between runs: in SQLite or PostgreSQL, with sensitive values sealed.

mod copy;
mod folder;
mod key;
mod location;
mod lock;
mod memory;
mod postgres;
mod reseal;
mod sealed;
mod sqlite;
mod store;
#[cfg(test)]
mod tests;

pub use self::copy::{Copied, copy};
pub use self::folder::HIDDEN_DIR;
pub use self::key::{KeySource, SEALED};
pub use self::location::Location;
pub use self::lock::{lock_after_passes, user};
pub use self::memory::MemoryStore;
pub use self::postgres::without_password;
pub use self::reseal::rotate_key;
pub use self::sealed::Sealed;
pub use self::sqlite::{Sqlite, SqliteFile};
pub use self::store::*;

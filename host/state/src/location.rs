//! What `state` and `--state` name.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use delonix_model::{Code, Diagnostic};

use delonix_net::postgres::DatabaseAddress;

use super::postgres::{Database, Postgres};
use super::sqlite::StateFile;
use super::{Portable, Result, Sqlite, SqliteFile, Stores};

pub enum Location {
    File(PathBuf),
    Postgres(Box<DatabaseAddress>),
}

impl Location {
    /// A path starts at `dir`.
    pub fn parse(text: &str, dir: &Path) -> Result<Self> {
        let bad = |message: String| {
            Diagnostic::new(Code::BadConfig, message)
                .help("name a file, or postgres://USER@HOST:PORT/DATABASE?sslmode=verify-full")
        };
        // Taken for a path, a mistyped URL would put its password in a file's name.
        let is_meant =
            ["postgres:", "postgresql:", "host=", "password="].map(|it| text.contains(it));
        match text.split_once("://") {
            Some(("postgres" | "postgresql", _)) => DatabaseAddress::parse(text, dir)
                .map(|address| Self::Postgres(Box::new(address)))
                .map_err(|problem| bad(format!("the state's URL is bad: {problem}"))),
            _ if is_meant.contains(&true) => {
                Err(bad("the state's URL is bad: it must start with postgres://".into()))
            }
            Some((scheme, _)) => Err(bad(format!("the state cannot be kept in `{scheme}://`"))),
            None => Ok(Self::File(dir.join(text))),
        }
    }

    /// Whether runs from other directories and machines may use it too.
    pub fn is_shared(&self) -> bool {
        matches!(self, Self::Postgres(_))
    }

    /// With no credential.
    pub fn name(&self) -> String {
        self.stores().name()
    }

    pub fn stores(&self) -> Arc<dyn Stores> {
        match self {
            Self::File(path) => Arc::new(SqliteFile(path.clone())),
            Self::Postgres(address) => Arc::new(Database::new(DatabaseAddress::clone(address))),
        }
    }

    pub fn open(&self) -> Box<dyn Portable> {
        match self {
            Self::File(path) => Box::new(Sqlite::new(path.clone())),
            Self::Postgres(address) => {
                Box::new(Postgres::new(Database::new(DatabaseAddress::clone(address))))
            }
        }
    }

    /// Those that no Kind may touch.
    pub fn files(&self) -> Vec<PathBuf> {
        match self {
            Self::File(path) => {
                [&StateFile::new(path.clone()).parts()[..], std::slice::from_ref(path)].concat()
            }
            Self::Postgres(address) => address.files(),
        }
    }
}

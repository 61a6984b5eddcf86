//! The machine's packages, by apt or dnf, under the `packages` grant.
//!
//! The installs and removals that a run asks for at one time become one transaction. It fails,
//! with nothing changed, if it would remove a package that was not asked for.

use crate::bindings::packages as host;
pub use crate::bindings::packages::{Installed, Repository, Request};
use crate::{Error, Result};

/// Fails if the grant does not allow it. Call it in `desired`, so that a denial stops the run early.
pub fn check(name: &str) -> Result<()> {
    host::check(name).map_err(Error)
}

/// The package, if it is installed.
pub fn get(name: &str) -> Result<Option<Installed>> {
    host::get(name).map_err(Error)
}

/// All that is installed and granted.
pub fn list() -> Result<Vec<Installed>> {
    host::list().map_err(Error)
}

/// Installs it, and gives the other packages that the transaction added.
pub fn install(request: &Request) -> Result<Vec<String>> {
    host::install(request).map_err(Error)
}

/// Removes it, and those of `unneeded` that nothing needs any more.
pub fn remove(name: &str, purge: bool, unneeded: &[String]) -> Result<()> {
    host::remove(name, purge, unneeded).map_err(Error)
}

/// Fails if the grant does not allow it. Call it in `desired`, so that a denial stops the run early.
pub fn check_repository(repository: &Repository) -> Result<()> {
    host::check_repository(repository).map_err(Error)
}

/// `None` if there is none of this name. Else whether it is just as given.
pub fn has_repository(repository: &Repository) -> Result<Option<bool>> {
    host::has_repository(repository).map_err(Error)
}

/// Adds or changes a repository, and fetches its index.
pub fn put_repository(repository: &Repository) -> Result<()> {
    host::put_repository(repository).map_err(Error)
}

/// Succeeds when it is already gone.
pub fn remove_repository(name: &str) -> Result<()> {
    host::remove_repository(name).map_err(Error)
}

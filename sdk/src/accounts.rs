//! Local users and groups, under the `accounts` grant. No call changes uid 0 or gid 0.

use crate::bindings::accounts as host;
pub use crate::bindings::accounts::{Group, User};
use crate::{Error, Result};

/// Fails if the grant does not allow it. Call it in `desired`, so that a denial stops the run early.
pub fn check_user(user: &User) -> Result<()> {
    host::check_user(user).map_err(Error)
}

/// Fails if the grant does not allow it. Call it in `desired`, so that a denial stops the run early.
pub fn check_group(group: &Group) -> Result<()> {
    host::check_group(group).map_err(Error)
}

/// The user, with every field filled in.
pub fn get_user(name: &str) -> Result<Option<User>> {
    host::get_user(name).map_err(Error)
}

/// The group, with its number.
pub fn get_group(name: &str) -> Result<Option<Group>> {
    host::get_group(name).map_err(Error)
}

/// The names of the granted users.
pub fn users() -> Result<Vec<String>> {
    host::users().map_err(Error)
}

/// The names of the granted groups.
pub fn groups() -> Result<Vec<String>> {
    host::groups().map_err(Error)
}

/// Makes or changes a user, and takes it out of the groups `leave`. What is unset stays.
pub fn put_user(user: &User, leave: &[String]) -> Result<()> {
    host::put_user(user, leave).map_err(Error)
}

/// Makes or changes a group.
pub fn put_group(group: &Group) -> Result<()> {
    host::put_group(group).map_err(Error)
}

/// Succeeds when it is already gone.
pub fn remove_user(name: &str, with_home: bool) -> Result<()> {
    host::remove_user(name, with_home).map_err(Error)
}

/// Succeeds when it is already gone.
pub fn remove_group(name: &str) -> Result<()> {
    host::remove_group(name).map_err(Error)
}

/// The text of the user's `~/.ssh/authorized_keys`, which is empty if there is none.
pub fn authorized_keys(user: &str) -> Result<String> {
    host::authorized_keys(user).map_err(Error)
}

/// Whether others may write that file or its directory. sshd then takes no key from it.
pub fn are_keys_exposed(user: &str) -> Result<bool> {
    host::are_keys_exposed(user).map_err(Error)
}

/// Writes that text, if it is now `expected`, and for its user alone to change. False if it is not.
pub fn swap_authorized_keys(user: &str, expected: &str, text: &str) -> Result<bool> {
    host::swap_authorized_keys(user, expected, text).map_err(Error)
}

impl User {
    /// With nothing else set.
    pub fn named(name: &str) -> Self {
        let (uid, group, groups, shell, home, comment, password_hash, extras) = Default::default();
        let (name, system) = (name.into(), false);
        Self { name, uid, group, groups, shell, home, comment, password_hash, system, extras }
    }
}

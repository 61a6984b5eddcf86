//! Files and directories, inside those of the `files` grant and the Kind's private directory.
//!
//! A relative path starts at the project. [`read`], [`digest`], [`list`] and the source of [`copy`]
//! follow a symbolic link at the end; the other calls act on the link itself. `None` means that
//! nothing is there. Every write is atomic, durable when it returns, and makes missing parents.

mod permissions;

pub use permissions::Permissions;

use crate::bindings::files as host;
pub use crate::bindings::files::{Access, Attributes, Entry, EntryType, Location};
use crate::{Dependency, Error, Result};

impl Attributes {
    /// Leaves all as it is. A new file gets mode 0644, and a new directory 0755.
    pub const KEEP: Self = Self { mode: None, uid: None, gid: None };
}

impl Location {
    /// The id of whatever is at this path, the same for every Kind: `file:NAME`.
    pub fn id(&self) -> String {
        format!("file:{}", self.name)
    }

    /// A dependency on the claimant of each directory above this path.
    pub fn parents(&self) -> impl Iterator<Item = Dependency> {
        let parents = self.name.match_indices('/').filter_map(|(end, _)| self.name.get(..end));
        parents
            .filter(|parent| !parent.is_empty())
            .map(|parent| Dependency::Claimant(format!("file:{parent}")))
    }
}

/// Names a path, which need not exist, and fails if the grant does not allow the access. Call it
/// in `desired`, so that a denial is found before anything is applied.
pub fn resolve(path: &str, access: Access) -> Result<Location> {
    host::resolve(path, access).map_err(Error)
}

/// Fails if the grant does not allow setting these attributes. Changes nothing.
pub fn check_attributes(attributes: Attributes) -> Result<()> {
    host::check_attributes(attributes).map_err(Error)
}

/// The absolute path of a directory that is this Kind's own in this stack, with no grant.
pub fn private_directory() -> String {
    host::private_directory()
}

/// A folder in [`private_directory`], for what the Kind keeps about relative paths. It is this
/// project's alone: it follows a move, and a copy gets a new one.
pub fn project_data() -> String {
    host::project_data()
}

/// A user's number, by its name or its number in digits.
pub fn user_id(name: &str) -> Result<u32> {
    host::user_id(name).map_err(Error)
}

/// A group's number, by its name or its number in digits.
pub fn group_id(name: &str) -> Result<u32> {
    host::group_id(name).map_err(Error)
}

/// What is at a path.
pub fn stat(path: &str) -> Result<Option<Entry>> {
    host::stat(path).map_err(Error)
}

/// A file's contents.
pub fn read(path: &str) -> Result<Option<Vec<u8>>> {
    host::read(path).map_err(Error)
}

/// A file's contents, which must be UTF-8.
pub fn read_text(path: &str) -> Result<Option<String>> {
    let text = read(path)?.map(String::from_utf8).transpose();
    text.map_err(|_| Error::failed(format!("{path} is not UTF-8 text")))
}

/// At most `length` bytes of a file, from `offset` on.
pub fn read_part(path: &str, offset: u64, length: u32) -> Result<Option<Vec<u8>>> {
    host::read_part(path, offset, length).map_err(Error)
}

/// Where a symbolic link leads, as it is written.
pub fn read_link(path: &str) -> Result<Option<String>> {
    host::read_link(path).map_err(Error)
}

/// Whether some users may not read it, for its mode or that of a directory on the way.
pub fn is_private(path: &str) -> Result<bool> {
    host::is_private(path).map_err(Error)
}

/// `sha256:` and the hex digest, of a file of any size.
pub fn digest(path: &str) -> Result<Option<String>> {
    host::digest(path).map_err(Error)
}

/// The names in a directory, sorted.
pub fn list(path: &str) -> Result<Option<Vec<String>>> {
    host::list(path).map_err(Error)
}

/// Writes a file, keeping the attributes that it has.
pub fn write(path: &str, contents: impl AsRef<[u8]>) -> Result<()> {
    write_with(path, contents, Attributes::KEEP)
}

/// Writes a file and sets its attributes in one step.
pub fn write_with(path: &str, contents: impl AsRef<[u8]>, attributes: Attributes) -> Result<()> {
    host::write(path, contents.as_ref(), attributes).map_err(Error)
}

/// Copies a file of any size.
pub fn copy(source: &str, path: &str, attributes: Attributes) -> Result<()> {
    host::copy(source, path, attributes).map_err(Error)
}

/// Writes a file, if it now has the digest `expected`, or is missing and that is `None`. False if not.
pub fn swap(path: &str, expected: Option<&str>, contents: &[u8]) -> Result<bool> {
    host::swap(path, expected, contents).map_err(Error)
}

/// Adds to a file in the Kind's private directory. It is neither atomic nor durable.
pub fn append(path: &str, contents: &[u8]) -> Result<()> {
    host::append(path, contents).map_err(Error)
}

/// Makes a symbolic link, in place of a file or another link.
pub fn link(path: &str, target: &str) -> Result<()> {
    host::link(path, target).map_err(Error)
}

/// Makes a directory, or sets the attributes of the one that is there.
pub fn make_directory(path: &str, attributes: Attributes) -> Result<()> {
    host::make_directory(path, attributes).map_err(Error)
}

/// Sets a mode, an owner or a group.
pub fn set_attributes(path: &str, attributes: Attributes) -> Result<()> {
    host::set_attributes(path, attributes).map_err(Error)
}

/// Removes a file or a link, and the parents made for it once they are empty. Like the other
/// removals, it succeeds when nothing is there.
pub fn remove(path: &str) -> Result<()> {
    host::remove(path).map_err(Error)
}

/// Removes an empty directory. False if it is not empty.
pub fn remove_directory(path: &str) -> Result<bool> {
    host::remove_directory(path).map_err(Error)
}

/// Removes whatever is at a path, and all inside it.
pub fn remove_tree(path: &str) -> Result<()> {
    host::remove_tree(path).map_err(Error)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_waits_for_every_directory_above_it_but_the_root() {
        for (name, parents) in
            [("a/b/c", ["file:a", "file:a/b"]), ("/a/b/c", ["file:/a", "file:/a/b"])]
        {
            let location = Location { name: name.into(), absolute: String::new() };
            let parents = parents.map(|id| Dependency::Claimant(id.into()));
            assert_eq!(location.parents().collect::<Vec<_>>(), parents);
        }
    }
}

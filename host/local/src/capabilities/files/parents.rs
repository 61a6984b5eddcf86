//! The directories that the host made on its own, and takes away again once they are empty.

use std::os::fd::AsFd;
use std::path::Path;
use std::sync::{Mutex, MutexGuard};

use cap_std::fs::Dir;
use delonix_model::{Fault, locked};
use delonix_runtime::wit::files::{Access, Attributes};
use rustix::fs::{AtFlags, Mode, OFlags, RenameFlags};
use rustix::io::Errno;

use super::attributes::{self, with_mode};
use super::place::{leaf, look, open_leaf, open_parent, parent_of, sync, unless_absent};
use super::{Files, temporary};

/// Shared by all Kinds, whose names cannot start so.
const SPACE: &str = "/parents";

/// The sole right to make and remove directories, so that none is pruned between being made and
/// being filled, and the notes agree with the disk.
pub struct MadeParents<'a> {
    files: &'a Files,
    _held: MutexGuard<'static, ()>,
}

impl Files {
    pub(super) fn layout(&self) -> MadeParents<'_> {
        static LAYOUT: Mutex<()> = Mutex::new(());
        MadeParents { files: self, _held: locked(&LAYOUT) }
    }
}

impl MadeParents<'_> {
    /// Opens the parent of a path, making what is missing.
    pub fn make_parents(&self, path: &Path) -> Result<Dir, Fault> {
        let files = self.files;
        let (mut missing, mut below) = (Vec::new(), path);
        let mut parent = loop {
            match open_parent(below).map_err(|error| files.failed("reach", below, error))? {
                Some(parent) => break parent,
                None => below = parent_of(below),
            }
            missing.push(below);
        };
        if !missing.is_empty() && matches!(look(&parent, leaf(below)), Ok(Some(_))) {
            let cause = format!("{} is not a directory", files.name(below));
            return Err(files.in_the_way("make", path, cause));
        }
        for directory in missing.into_iter().rev() {
            let is_data_folder = files.policy().is_data_folder(directory);
            // Noted first: a note without its directory is harmless, the reverse is a leak.
            if !is_data_folder || files.policy().allows(directory, Access::Write) {
                self.note(directory)?;
            }
            let mode = files.default_mode(directory, 0o755);
            parent = match make_directory(&parent, directory, with_mode(mode)) {
                // Another process was quicker.
                Err(Errno::EXIST) => open_directory(&parent, directory),
                other => other,
            }
            .map_err(|error| files.failed("make", directory, error))?;
        }
        Ok(parent)
    }

    /// Removes the noted parents of a path that are empty, as far up as the Kind may write.
    pub fn prune(&self, path: &Path) -> Result<(), Fault> {
        let files = self.files;
        for directory in path.ancestors().skip(1) {
            if files.authorise(directory, directory, Access::Write).is_err() {
                break;
            }
            let failed = |error| files.failed("remove", directory, error);
            let noted = self.is_noted(directory)?;
            if let Some(parent) = open_parent(directory).map_err(failed)? {
                let gone = match noted {
                    true => remove_if_empty(&parent, directory),
                    // A run that was killed may have got this far.
                    false => look(&parent, leaf(directory)).map(|found| found.is_none()),
                };
                if !gone.map_err(failed)? {
                    break;
                }
            }
            if noted {
                self.forget(directory)?;
            }
        }
        Ok(())
    }

    fn is_noted(&self, directory: &Path) -> Result<bool, Fault> {
        let note = self.files.run.records.get(SPACE, &self.files.name(directory));
        Ok(note?.is_some())
    }

    pub fn note(&self, directory: &Path) -> Result<(), Fault> {
        self.swap(&self.files.name(directory), None, Some(""))
    }

    pub fn forget(&self, directory: &Path) -> Result<(), Fault> {
        if self.is_noted(directory)? {
            self.swap(&self.files.name(directory), Some(""), None)?;
        }
        Ok(())
    }

    pub fn forget_tree(&self, root: &Path) -> Result<(), Fault> {
        let prefix = self.files.name(root) + "/";
        for (name, _) in self.files.run.records.list(SPACE, &prefix)? {
            self.swap(&name, Some(""), None)?;
        }
        self.forget(root)
    }

    fn swap(&self, name: &str, from: Option<&str>, to: Option<&str>) -> Result<(), Fault> {
        self.files.run.records.swap(SPACE, name, from, to).map(drop)
    }
}

fn open_directory(parent: &Dir, path: &Path) -> Result<Dir, Errno> {
    open_leaf(parent, leaf(path), OFlags::PATH | OFlags::DIRECTORY).map(Dir::from)
}

/// The directory appears with its attributes, or not at all.
pub fn make_directory(parent: &Dir, path: &Path, attributes: Attributes) -> Result<Dir, Errno> {
    let name = temporary::name_for(path);
    temporary::clear(parent, path)?;
    rustix::fs::mkdirat(parent, &name, Mode::RWXU)?;
    let finish = || {
        let directory = open_leaf(parent, &name, OFlags::RDONLY | OFlags::DIRECTORY)?;
        attributes::apply(directory.as_fd(), attributes)?;
        rustix::fs::fsync(&directory)?;
        match rustix::fs::renameat_with(parent, &name, parent, leaf(path), RenameFlags::NOREPLACE) {
            // NFS does not know the flag.
            Err(Errno::INVAL) => rustix::fs::renameat(parent, &name, parent, leaf(path)),
            other => other,
        }?;
        sync(parent).map(|()| directory.into())
    };
    finish().inspect_err(|_| {
        temporary::clear(parent, path).ok();
    })
}

/// Whether the directory is gone afterwards.
pub fn remove_if_empty(parent: &Dir, path: &Path) -> Result<bool, Errno> {
    temporary::clear(parent, path)?;
    match unless_absent(rustix::fs::unlinkat(parent, leaf(path), AtFlags::REMOVEDIR)) {
        Err(Errno::NOTEMPTY | Errno::EXIST | Errno::BUSY) => Ok(false),
        other => other.and_then(|_| sync(parent)).map(|()| true),
    }
}

//! The calls that take something away. Each succeeds when nothing is there.

use std::ffi::OsStr;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::{fs, io};

use cap_std::fs::Dir;
use delonix_model::Fault;
use delonix_runtime::wit::files::Access;
use rustix::fs::{AtFlags, FileType, Mode, OFlags, ResolveFlags};
use rustix::io::Errno;

use super::parents::remove_if_empty;
use super::place::{CheckedPath, leaf, look, parent_of, sync, type_of, unless_absent};
use super::temporary::WriteClaim;
use super::{Files, temporary};

impl Files {
    pub(super) fn remove(&self, path: &str) -> Result<(), Fault> {
        let place = self.place(path, Access::Write)?;
        self.expect("remove", &place, &[FileType::RegularFile, FileType::Symlink])?;
        self.unlink(&place)?;
        self.layout().prune(&place.path)
    }

    pub(super) fn remove_directory(&self, path: &str) -> Result<bool, Fault> {
        let layout = self.layout();
        let place = self.place(path, Access::Write)?;
        self.expect("remove the directory", &place, &[FileType::Directory])?;
        let gone =
            place.parent.as_ref().map_or(Ok(true), |parent| remove_if_empty(parent, &place.path));
        let gone = gone.map_err(|error| self.failed("remove", &place.path, error))?;
        if gone {
            layout.forget(&place.path)?;
            layout.prune(&place.path)?;
        } else {
            layout.note(&place.path)?;
        }
        Ok(gone)
    }

    pub(super) fn remove_tree(&self, path: &str) -> Result<(), Fault> {
        let place = self.place(path, Access::Write)?;
        match (&place.parent, place.found.as_ref().map(type_of)) {
            (Some(parent), Some(FileType::Directory)) => {
                self.check_tree(parent, &place.path)?;
                (remove_all(parent, leaf(&place.path)).and_then(|()| Ok(sync(parent)?)))
                    .map_err(|error| self.failed("remove", &place.path, error))?;
            }
            _ => {
                self.expect("remove", &place, &[FileType::RegularFile, FileType::Symlink])?;
                self.unlink(&place)?;
            }
        }
        let layout = self.layout();
        layout.forget_tree(&place.path)?;
        layout.prune(&place.path)
    }

    fn unlink(&self, CheckedPath { path, parent, .. }: &CheckedPath) -> Result<(), Fault> {
        let Some(parent) = parent else { return Ok(()) };
        let _claim = WriteClaim::new(path);
        temporary::clear(parent, path)
            .and_then(|()| {
                unless_absent(rustix::fs::unlinkat(parent, leaf(path), AtFlags::empty()))
            })
            .and_then(|_| sync(parent))
            .map_err(|error| self.failed("remove", path, error))
    }

    /// Refuses a tree that holds one of the host's files or a mount, before any of it is removed.
    fn check_tree(&self, parent: &Dir, root: &Path) -> Result<(), Fault> {
        let mut pending = vec![PathBuf::from(leaf(root))];
        while let Some(relative) = pending.pop() {
            let path = parent_of(root).join(&relative);
            let failed = |error: io::Error| self.failed("remove", &path, error);
            let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC;
            let resolve = ResolveFlags::NO_SYMLINKS | ResolveFlags::NO_XDEV;
            let directory =
                match rustix::fs::openat2(parent, &relative, flags, Mode::empty(), resolve) {
                    Err(Errno::XDEV) => {
                        let cause = format!("something is mounted on {}", self.name(&path));
                        return Err(self.in_the_way("remove", root, cause));
                    }
                    other => Dir::from(other.map_err(|error| failed(error.into()))?),
                };
            for entry in directory.entries().map_err(failed)? {
                let name = entry.map_err(failed)?.file_name();
                let found = look(&directory, &name).map_err(|error| failed(error.into()))?;
                let Some(found) = found.filter(|_| !temporary::is_one(&name)) else { continue };
                if self.run.host_files.names(&path.join(&name)) || self.is_host_inode(&found) {
                    let holds = format!("holds {}, one of", self.name(&path.join(&name)));
                    return Err(self.host_file(root, root, Access::Write, &holds));
                }
                if type_of(&found) == FileType::Directory {
                    pending.push(relative.join(name));
                }
            }
        }
        Ok(())
    }
}

/// cap-std takes a directory for a file where a listing gives no types, as on some NFS and XFS.
/// The standard library does not, and follows no link either, but needs /proc to reach a handle.
pub fn remove_all(parent: &Dir, name: &OsStr) -> io::Result<()> {
    parent.remove_dir_all(name).or_else(|error| match error.kind() {
        io::ErrorKind::IsADirectory => fs::remove_dir_all(
            Path::new(&format!("/proc/self/fd/{}", parent.as_raw_fd())).join(name),
        ),
        _ => Err(error),
    })
}

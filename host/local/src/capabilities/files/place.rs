//! From a Kind's path to a handle on its parent, by way of every check.

use std::ffi::OsStr;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use cap_std::fs::Dir;
use delonix_linux::path::{follow, normalise};
use delonix_model::{Fault, FaultClass, locked};
use delonix_runtime::wit::files::Access;
use rustix::fs::{AtFlags, CWD, FileType, Mode, OFlags, ResolveFlags, Stat};
use rustix::io::Errno;

use super::Files;

const LONGEST_PATH: usize = 4095;
const LONGEST_NAME: usize = 255;

/// A path that the Kind may reach.
#[derive(Clone)]
pub struct CheckedPath {
    /// No parent is a link.
    pub path: PathBuf,
    /// None if it does not exist.
    pub parent: Option<Arc<Dir>>,
    /// What was there, not following a link.
    pub found: Option<Stat>,
}

/// The path that a call has last looked at. A call that cannot write keeps it, and so opens a
/// directory once for all the files in it.
#[derive(Default)]
pub struct LastPath(Mutex<Option<Reached>>);

struct Reached {
    /// As the Kind wrote it. `None` if what is there has not been looked at.
    written: Option<String>,
    access: Access,
    place: CheckedPath,
}

impl Files {
    /// Follows the links among the parents, and not one at the end.
    pub(super) fn place(&self, path: &str, access: Access) -> Result<CheckedPath, Fault> {
        self.place_after(path, access, &LastPath::default())
    }

    /// The same, where what `last` has found still holds.
    pub(super) fn place_after(
        &self,
        path: &str,
        access: Access,
        last: &LastPath,
    ) -> Result<CheckedPath, Fault> {
        let last = &mut *locked(&last.0);
        if let Some(same) =
            last.as_ref().filter(|it| it.written.as_deref() == Some(path) && it.access == access)
        {
            return Ok(same.place.clone());
        }
        let asked = self.parse(path)?;
        let place = self.reach(&asked, asked.clone(), access, last.as_ref().map(|it| &it.place))?;
        *last = Some(Reached { written: Some(path.into()), access, place: place.clone() });
        Ok(place)
    }

    /// Only where it really is. What is there is checked by each call that touches it.
    pub(super) fn locate(
        &self,
        path: &str,
        access: Access,
        last: &LastPath,
    ) -> Result<PathBuf, Fault> {
        let (asked, last) = (self.parse(path)?, &mut *locked(&last.0));
        let place =
            self.reach_parent(&asked, asked.clone(), access, last.as_ref().map(|it| &it.place))?;
        Ok(last.insert(Reached { written: None, access, place }).place.path.clone())
    }

    /// Follows a link at the end too.
    pub(super) fn place_to_read(&self, path: &str, last: &LastPath) -> Result<CheckedPath, Fault> {
        let place = self.place_after(path, Access::Read, last)?;
        if place.found.as_ref().map(type_of) != Some(FileType::Symlink) {
            return Ok(place);
        }
        let asked = self.parse(path)?;
        let end = follow(&place.path).0.ok_or_else(|| self.failed("reach", &asked, Errno::LOOP))?;
        self.reach(&asked, end, Access::Read, None)
    }

    /// Where a path that the Kind may read really is. Only with `follows` is a link at its end followed.
    pub fn readable(&self, path: &str, follows: bool) -> Result<PathBuf, Fault> {
        let place = if follows {
            self.place_to_read(path, &LastPath::default())
        } else {
            self.place(path, Access::Read)
        };
        Ok(place?.path)
    }

    fn parse(&self, path: &str) -> Result<PathBuf, Fault> {
        let problem = if path.is_empty() {
            "is empty".into()
        } else if path.contains('\0') {
            "holds a NUL".into()
        } else if path == "~" || path.starts_with("~/") {
            "starts with `~`, which only a shell expands; write the directory out".into()
        } else if path.len() > LONGEST_PATH {
            format!("is longer than {LONGEST_PATH} bytes")
        } else if path.split('/').any(|name| name.len() > LONGEST_NAME) {
            format!("has a part longer than {LONGEST_NAME} bytes")
        } else {
            return Ok(self.rooted(normalise(&self.run.project, path.as_ref())));
        };
        Err(Fault::new(FaultClass::Invalid, format!("uses a path that {problem}")))
    }

    fn rooted(&self, path: PathBuf) -> PathBuf {
        match (&self.run.root, path.strip_prefix("/")) {
            (Some(root), Ok(below)) if !path.starts_with(parent_of(root)) => root.join(below),
            _ => path,
        }
    }

    fn reach_parent(
        &self,
        asked: &Path,
        mut path: PathBuf,
        access: Access,
        last: Option<&CheckedPath>,
    ) -> Result<CheckedPath, Fault> {
        let sibling = |path: &Path| last.filter(|it| are_siblings(&it.path, path));
        let open = |path: &Path| match sibling(path) {
            Some(sibling) => Ok(sibling.parent.clone()),
            None => open_parent(path).map(|parent| parent.map(Arc::new)),
        };
        let mut parent = open(&path);
        if matches!(parent, Err(Errno::LOOP))
            && let (Some(real), _) = follow(parent_of(&path))
        {
            path = real.join(leaf(&path));
            self.needs_polling();
            parent = open(&path);
        }
        // Before any error of the system is shown, which would tell what is outside the grant.
        self.authorise(asked, &path, access)?;
        self.watch.iter().for_each(|watch| watch.add(&path, sibling(&path).is_some()));

        let parent = parent.map_err(|error| self.failed("reach", &path, error))?;
        Ok(CheckedPath { path, parent, found: None })
    }

    fn reach(
        &self,
        asked: &Path,
        path: PathBuf,
        access: Access,
        last: Option<&CheckedPath>,
    ) -> Result<CheckedPath, Fault> {
        let CheckedPath { path, parent, .. } = self.reach_parent(asked, path, access, last)?;
        let found = parent.as_ref().map(|parent| look(parent, leaf(&path)));
        let found =
            found.transpose().map_err(|error| self.failed("reach", &path, error))?.flatten();
        if found.as_ref().is_some_and(|found| self.is_host_inode(found)) {
            return Err(self.host_file(asked, &path, access, "is a hard link to one of"));
        }
        if found.as_ref().is_some_and(has_other_names) {
            self.needs_polling();
        }
        Ok(CheckedPath { path, parent, found })
    }

    pub(super) fn authorise(&self, asked: &Path, real: &Path, access: Access) -> Result<(), Fault> {
        let (host_files, policy) = (&self.run.host_files, self.policy());
        // Where a link leads is told only to a Kind that may see the link.
        let shown = || if policy.allows(asked, Access::Read) { real } else { asked };
        if self.run.is_away && access == Access::Write && real.starts_with(&self.run.project) {
            let message =
                format!("uses the relative path {}, and a machine has no project", self.name(real));
            Err(Fault::new(FaultClass::Invalid, message).with_help("write the whole path"))
        } else if host_files.names(real)
            || (asked.as_os_str() != real.as_os_str() && host_files.names(asked))
        {
            Err(self.host_file(asked, shown(), access, "is one of"))
        } else if access == Access::Write
            && (host_files.leads_to_one(real) || policy.is_above_data(real))
        {
            Err(self.host_file(asked, shown(), access, "holds some of"))
        } else if !policy.allows(real, access) {
            Err(self.not_granted(asked, shown(), access))
        } else {
            Ok(())
        }
    }

    pub(super) fn is_host_inode(&self, found: &Stat) -> bool {
        has_other_names(found) && self.run.host_files.has_inode(found.st_dev, found.st_ino)
    }

    /// Refuses to act on anything but the types given.
    pub(super) fn expect(
        &self,
        verb: &str,
        place: &CheckedPath,
        types: &[FileType],
    ) -> Result<(), Fault> {
        let is = match place.found.as_ref().map(type_of) {
            None => return Ok(()),
            Some(found) if types.contains(&found) => return Ok(()),
            Some(FileType::RegularFile) => "a file",
            Some(FileType::Directory) => "a directory",
            Some(FileType::Symlink) => "a symbolic link",
            Some(_) => "a device, a pipe or a socket",
        };
        Err(self.in_the_way(verb, &place.path, format_args!("it is {is}")))
    }

    /// Opens what was found, and checks that nothing worse has taken its name since.
    pub(super) fn open(&self, place: &CheckedPath, flags: OFlags) -> io::Result<Option<OwnedFd>> {
        let (Some(parent), Some(found)) = (&place.parent, &place.found) else { return Ok(None) };
        let Some(handle) = unless_absent(open_leaf(parent, leaf(&place.path), flags))? else {
            return Ok(None);
        };
        let opened = rustix::fs::fstat(&handle)?;
        if type_of(&opened) != type_of(found) || self.is_host_inode(&opened) {
            return Err(io::Error::other("it was replaced meanwhile"));
        }
        Ok(Some(handle))
    }
}

pub fn has_other_names(found: &Stat) -> bool {
    type_of(found) == FileType::RegularFile && found.st_nlink > 1
}

fn are_siblings(one: &Path, other: &Path) -> bool {
    parent_of(one).as_os_str() == parent_of(other).as_os_str()
}

pub fn type_of(found: &Stat) -> FileType {
    FileType::from_raw_mode(found.st_mode)
}

pub fn leaf(path: &Path) -> &OsStr {
    path.file_name().unwrap_or(OsStr::new("."))
}

pub fn parent_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

/// The one use of ambient authority on a Kind's behalf. It fails with `LOOP` at any link, so the
/// handle is on the very path that was checked.
pub fn open_parent(path: &Path) -> Result<Option<Dir>, Errno> {
    let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
    let resolve = ResolveFlags::NO_SYMLINKS;
    let opened = rustix::fs::openat2(CWD, parent_of(path), flags, Mode::empty(), resolve);
    Ok(unless_absent(opened)?.map(Dir::from))
}

/// Follows no link and waits for no pipe.
pub fn open_leaf(parent: impl AsFd, name: &OsStr, flags: OFlags) -> Result<OwnedFd, Errno> {
    let careful = OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    rustix::fs::openat(parent, name, flags | careful, Mode::from_raw_mode(0o600))
}

pub fn look(parent: &Dir, name: &OsStr) -> Result<Option<Stat>, Errno> {
    unless_absent(rustix::fs::statat(parent, name, AtFlags::SYMLINK_NOFOLLOW))
}

/// Only these two errors mean that nothing is there.
pub fn unless_absent<T>(result: Result<T, Errno>) -> Result<Option<T>, Errno> {
    match result {
        Err(Errno::NOENT | Errno::NOTDIR) => Ok(None),
        other => other.map(Some),
    }
}

/// Makes the names in a directory durable.
pub fn sync(directory: &Dir) -> Result<(), Errno> {
    match open_leaf(directory, ".".as_ref(), OFlags::RDONLY).and_then(rustix::fs::fsync) {
        // It has been pruned, may only be written to, or is on a file system that cannot sync it.
        Err(Errno::NOENT | Errno::ACCESS | Errno::INVAL) => Ok(()),
        other => other,
    }
}

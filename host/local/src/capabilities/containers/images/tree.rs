//! An image's root while it is unpacked. `open` is the only way from a path to a handle.

use std::ffi::OsStr;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::path::{Component, Path, PathBuf};

use cap_std::fs::Dir;
use rustix::fs::{self, AtFlags, FileType, Mode, OFlags, ResolveFlags, Timespec, Timestamps};
use rustix::io::Errno;

/// As many as Linux follows.
const MOST_LINKS: usize = 40;
const DEEPEST: usize = 128;
const DIRECTORY: OFlags = OFlags::RDONLY.union(OFlags::DIRECTORY).union(OFlags::CLOEXEC);
const OPEN_TO_ALL: Mode = Mode::from_raw_mode(0o755);

pub struct RootFs {
    root: Dir,
}

impl RootFs {
    pub fn create(path: &Path) -> io::Result<Self> {
        std::fs::create_dir(path)?;
        let root = fs::open(path, DIRECTORY, Mode::empty())?;
        fs::fchmod(&root, OPEN_TO_ALL)?;
        Ok(Self { root: root.into() })
    }

    /// Where a directory's path leads for a process whose root this is. It need not exist.
    pub fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        let (mut real, mut rest, mut links) = (PathBuf::new(), path.to_owned(), 0);
        loop {
            let mut parts = rest.components();
            let Some(part) = parts.next() else { return Ok(real) };
            let mut next = parts.as_path().to_owned();
            match part {
                Component::RootDir => real.clear(),
                Component::ParentDir => drop(real.pop()),
                Component::Normal(name) => match self.link(&real, name)? {
                    Some(target) => (next, links) = (target.join(next), links + 1),
                    None => real.push(name),
                },
                Component::CurDir | Component::Prefix(_) => {}
            }
            if links > MOST_LINKS {
                return Err(Errno::LOOP.into());
            }
            if real.iter().count() > DEEPEST {
                return Err(io::Error::other(format!(
                    "it is more than {DEEPEST} directories deep"
                )));
            }
            rest = next;
        }
    }

    fn link(&self, parent: &Path, name: &OsStr) -> io::Result<Option<PathBuf>> {
        match self.open(parent)? {
            Some(parent) if type_of(&parent, name)? == Some(FileType::Symlink) => {
                parent.read_link_contents(name).map(Some)
            }
            _ => Ok(None),
        }
    }

    /// Opens what `resolve` gave. The kernel refuses a link, and any way out of the root.
    pub fn open(&self, real: &Path) -> io::Result<Option<Dir>> {
        let confined = ResolveFlags::BENEATH | ResolveFlags::NO_SYMLINKS | ResolveFlags::NO_XDEV;
        match fs::openat2(&self.root, Path::new(".").join(real), DIRECTORY, Mode::empty(), confined)
        {
            Ok(directory) => Ok(Some(directory.into())),
            Err(Errno::NOENT | Errno::NOTDIR) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    /// As `open`, but makes what is missing.
    pub fn make(&self, real: &Path) -> io::Result<Dir> {
        if let Some(directory) = self.open(real)? {
            return Ok(directory);
        }
        let (parent, name) = real.parent().zip(real.file_name()).ok_or(Errno::NOENT)?;
        keeping_time(&self.make(parent)?, |parent| match fs::mkdirat(parent, name, OPEN_TO_ALL) {
            Err(Errno::EXIST) => Err(Errno::NOTDIR.into()),
            made => Ok(made?),
        })?;
        let directory = self.open(real)?.ok_or(Errno::NOENT)?;
        fs::fchmod(&directory, OPEN_TO_ALL)?;
        Ok(directory)
    }
}

/// Does not follow a link.
pub fn type_of(parent: &Dir, name: &OsStr) -> io::Result<Option<FileType>> {
    match fs::statat(parent, name, AtFlags::SYMLINK_NOFOLLOW) {
        Ok(found) => Ok(Some(FileType::from_raw_mode(found.st_mode))),
        Err(Errno::NOENT) => Ok(None),
        Err(error) => Err(error.into()),
    }
}

/// Removes whatever has this name, following no link.
pub fn remove(parent: &Dir, name: &OsStr) -> io::Result<()> {
    match type_of(parent, name)? {
        Some(FileType::Directory) => crate::capabilities::files::remove_all(parent, name),
        Some(_) => parent.remove_file(name),
        None => Ok(()),
    }
}

/// Changes what is in a directory, but not the time that its own entry gave it.
pub fn keeping_time(
    directory: &Dir,
    change: impl FnOnce(&Dir) -> io::Result<()>,
) -> io::Result<()> {
    let before = fs::fstat(directory)?;
    change(directory)?;
    set_time(directory.as_fd(), ".".as_ref(), before.st_mtime)
}

pub fn set_time(parent: BorrowedFd, name: &OsStr, seconds: i64) -> io::Result<()> {
    let time = Timespec { tv_sec: seconds, tv_nsec: 0 };
    let times = Timestamps { last_access: time, last_modification: time };
    Ok(fs::utimensat(parent, name, &times, AtFlags::SYMLINK_NOFOLLOW)?)
}

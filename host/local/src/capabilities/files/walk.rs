//! Reading a whole tree for another capability, less what the Kind may not read.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use cap_std::fs::Dir;
use delonix_model::Fault;
use delonix_runtime::wit::files::Access;
use rustix::fs::{FileType, OFlags};

use super::Files;
use super::place::{CheckedPath, LastPath, leaf, look, open_parent, type_of};

/// What a walk finds. The numbers are modes.
pub enum WalkedEntry {
    Directory(u32),
    File(u32, File),
    Link(PathBuf),
}

impl Files {
    /// A file that the Kind may read. `None` if it is absent.
    pub fn open_to_read(&self, path: &str) -> Result<Option<File>, Fault> {
        self.open_file(&self.place_to_read(path, &LastPath::default())?)
    }

    /// Visits what is below a directory in a fixed order, by relative paths, and follows no link.
    /// `visit` says whether to descend. The host's own files, devices, pipes and sockets are left out.
    pub fn walk(
        &self,
        root: &str,
        mut visit: impl FnMut(&Path, WalkedEntry) -> io::Result<bool>,
    ) -> Result<(), Fault> {
        let root = self.place_to_read(root, &LastPath::default())?;
        self.expect("read", &root, &[FileType::Directory])?;
        let mut pending = self.children(&root).map_err(|it| self.failed("list", &root.path, it))?;
        while let Some(path) = pending.pop() {
            let mut step = || {
                let place = found_at(&path)?;
                let Some(entry) = self.entry(&place)? else { return Ok(Vec::new()) };
                let is_directory = matches!(entry, WalkedEntry::Directory(_));
                let descends = visit(path.strip_prefix(&root.path).unwrap_or(&path), entry)?;
                if is_directory && descends { self.children(&place) } else { Ok(Vec::new()) }
            };
            pending.extend(step().map_err(|error| self.failed("read", &path, error))?);
        }
        Ok(())
    }

    fn children(&self, place: &CheckedPath) -> io::Result<Vec<PathBuf>> {
        let Some(directory) = self.open(place, OFlags::RDONLY)? else { return Ok(Vec::new()) };
        let mut paths = Vec::new();
        for entry in Dir::from(directory).entries()? {
            paths.push(place.path.join(entry?.file_name()));
        }
        paths.retain(|it| !self.run.host_files.names(it) && self.policy().allows(it, Access::Read));
        paths.sort_unstable();
        Ok(paths)
    }

    fn entry(&self, place: &CheckedPath) -> io::Result<Option<WalkedEntry>> {
        let (Some(parent), Some(found)) = (&place.parent, &place.found) else { return Ok(None) };
        let mode = found.st_mode & 0o777;
        Ok(match type_of(found) {
            FileType::Directory => Some(WalkedEntry::Directory(mode)),
            FileType::RegularFile if !self.is_host_inode(found) => {
                self.open(place, OFlags::RDONLY)?.map(|file| WalkedEntry::File(mode, file.into()))
            }
            FileType::Symlink => {
                Some(WalkedEntry::Link(parent.read_link_contents(leaf(&place.path))?))
            }
            _ => None,
        })
    }
}

fn found_at(path: &Path) -> io::Result<CheckedPath> {
    let parent = open_parent(path)?;
    let found = parent.as_ref().map(|parent| look(parent, leaf(path))).transpose()?.flatten();
    Ok(CheckedPath { path: path.into(), parent: parent.map(Into::into), found })
}

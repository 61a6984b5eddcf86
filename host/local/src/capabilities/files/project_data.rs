//! The part of a private directory that belongs to one project.
//!
//! Projects of one stack name share the private directory, but a relative path means another file
//! in each.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use sha2::{Digest, Sha256};

use super::Files;

impl Files {
    pub(super) fn project_data(&self) -> PathBuf {
        let find = || folder_of(&self.run.project, &self.private_directory().join("projects"));
        self.project_data.get_or_init(find).clone()
    }
}

/// A folder is named by the project's inode, which outlasts a move, and by its first path, which
/// outlasts a restore from a backup.
fn folder_of(project: &Path, all: &Path) -> PathBuf {
    let (inode, born) = fs::metadata(project).map_or((0, 0), |it| {
        // An inode's number alone is used again.
        let born = it.created().ok().and_then(|it| it.duration_since(UNIX_EPOCH).ok());
        (it.ino(), born.unwrap_or_default().as_nanos())
    });
    let inode = format!("{inode:x}.{born:x}-");
    let path = format!("-{:.16x}", Sha256::digest(project.as_os_str().as_bytes()));
    let names = fs::read_dir(all).into_iter().flatten().flatten();
    let names = Vec::from_iter(names.filter_map(|it| it.file_name().into_string().ok()));
    let moved = names.iter().find(|it| it.starts_with(&inode));
    match moved.or_else(|| names.iter().find(|it| it.ends_with(&path))) {
        Some(name) => all.join(name),
        None => all.join(inode + &path[1..]),
    }
}

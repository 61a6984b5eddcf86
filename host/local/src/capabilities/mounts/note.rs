//! Who mounted what. A mount carries no label, so the node keeps a note for each mount point.

use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use delonix_linux::node::{failed, require_root};
use delonix_linux::{LinuxHost, notes};
use delonix_model::Fault;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::spec::{MountSpec, MountedSource, TMPFS_SOURCE};
use super::table::MountEntry;

const FOLDER: &str = "mounts";

#[derive(Deserialize, Serialize)]
pub struct Note {
    pub stack: String,
    pub kind: String,
    pub plan: MountSpec,
    /// Of the directory that a bind shows.
    pub inode: (u64, u64),
}

impl Note {
    pub fn load(node: &LinuxHost, point: &Path) -> Result<Option<Self>, Fault> {
        notes::read(&file(node, point))
            .or_else(|fault| require_root("tell whose a mount is").and(Err(fault)))
    }

    pub fn save(&self, node: &LinuxHost, point: &Path) -> Result<(), Fault> {
        node.folder(FOLDER)?;
        notes::write(&file(node, point), self)
    }

    pub fn forget(node: &LinuxHost, point: &Path) -> Result<(), Fault> {
        notes::erase(&file(node, point))
    }

    /// A note outlives a restart, after which someone else may have mounted there.
    pub fn describes(&self, line: &MountEntry, inode: (u64, u64)) -> bool {
        match &self.plan.source {
            MountedSource::Tmpfs(_) => line.file_system == "tmpfs" && line.source == TMPFS_SOURCE,
            MountedSource::Bind(_) => self.inode == inode,
            MountedSource::Nfs(nfs) => {
                matches!(&*line.file_system, "nfs" | "nfs4") && nfs.is_device(&line.source)
            }
        }
    }
}

pub fn inode_of(handle: &OwnedFd) -> Result<(u64, u64), Fault> {
    let found = rustix::fs::fstat(handle).map_err(|error| failed("look at a mount", error))?;
    Ok((found.st_dev, found.st_ino))
}

fn file(node: &LinuxHost, point: &Path) -> PathBuf {
    node.dir.join(FOLDER).join(hex::encode(Sha256::digest(point.as_os_str().as_encoded_bytes())))
}

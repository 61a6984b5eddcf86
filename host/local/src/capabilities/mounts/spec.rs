//! What is to be mounted.

use serde::{Deserialize, Serialize};

use super::nfs::Nfs;

#[derive(Clone, Deserialize, Serialize)]
pub struct MountSpec {
    pub source: MountedSource,
    pub read_only: bool,
    pub no_exec: bool,
    pub no_atime: bool,
}

#[derive(Clone, PartialEq, Deserialize, Serialize)]
pub enum MountedSource {
    Tmpfs(Option<u64>),
    Bind(String),
    Nfs(Nfs),
}

impl MountSpec {
    /// Whether the change needs no unmounting.
    pub fn can_become(&self, other: &Self) -> bool {
        match (&self.source, &other.source) {
            (MountedSource::Tmpfs(_), MountedSource::Tmpfs(_)) => true,
            // The flag is also its file system's, which other mounts may share.
            (MountedSource::Nfs(_), _) if self.read_only != other.read_only => false,
            (old, new) => old == new,
        }
    }
}

pub const TMPFS_SOURCE: &str = "delonix-host";

//! File systems, mounted on directories that the Kind may write under its `files` grant.
//!
//! Call [`check`] and [`get`] in `actual`, and [`put`] in `converge`. Every mount is `nosuid` and
//! `nodev`, and lasts until it is removed or the machine restarts.

use crate::bindings::mounts as host;
use crate::{Error, Result};

/// What to mount, and how.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Mount {
    /// Where its files come from.
    pub source: Source,
    /// Nothing can be written.
    pub read_only: bool,
    /// No program can be run from it.
    pub no_exec: bool,
    /// Reading a file does not note the time.
    pub no_atime: bool,
}

/// Where a mount's files come from.
#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    /// Memory, up to this many bytes, or else half of the machine's.
    Tmpfs(Option<u64>),
    /// Another directory that the Kind may write.
    Bind(String),
    /// A server that the grant lists.
    Nfs(Nfs),
}

/// An NFS export, reached over TCP. What is unset is left to the kernel.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Nfs {
    /// A host name or an IPv4 address.
    pub server: String,
    /// An absolute path on the server.
    pub share: String,
    /// `3`, `4`, `4.0`, `4.1` or `4.2`. If it is unset or `4`, the newest 4.x that works.
    pub version: Option<String>,
    /// The server's port.
    pub port: Option<u16>,
    /// A request fails after its last retry, in place of waiting for the server.
    pub soft: bool,
    /// Locks are not sent to the server.
    pub no_lock: bool,
    /// How long to wait for an answer, in tenths of a second.
    pub timeout: Option<u32>,
    /// How often to ask again.
    pub retries: Option<u32>,
    /// The most bytes in one read.
    pub read_size: Option<u32>,
    /// The most bytes in one write.
    pub write_size: Option<u32>,
}

/// A mount as it is now.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Mounted {
    /// The kernel's name for the type of file system, such as `nfs4`.
    pub file_system: String,
    /// Set if this Kind mounted it in this stack. Its flags and size are as the kernel has them.
    pub ours: Option<Mount>,
    /// Whether it is `nosuid` and `nodev`.
    pub confined: bool,
    /// The stack that mounted it, if one did.
    pub owner: Option<String>,
}

impl Mounted {
    /// Whether [`put`] would have nothing to do.
    pub fn is(&self, mount: &Mount) -> bool {
        self.confined && self.ours.as_ref() == Some(mount)
    }
}

impl Mount {
    /// A mount with no flag set.
    pub fn new(source: Source) -> Self {
        Self { source, read_only: false, no_exec: false, no_atime: false }
    }

    fn to_host(&self) -> host::Mount {
        let Self { source, read_only, no_exec, no_atime } = self.clone();
        let source = match source {
            Source::Tmpfs(size) => host::Source::Tmpfs(host::Tmpfs { size, extras: String::new() }),
            Source::Bind(path) => host::Source::Bind(path),
            Source::Nfs(nfs) => host::Source::Nfs(nfs.into_host()),
        };
        host::Mount { source, read_only, no_exec, no_atime, extras: String::new() }
    }

    fn from_host(host::Mount { source, read_only, no_exec, no_atime, .. }: host::Mount) -> Self {
        let source = match source {
            host::Source::Tmpfs(tmpfs) => Source::Tmpfs(tmpfs.size),
            host::Source::Bind(path) => Source::Bind(path),
            host::Source::Nfs(nfs) => Source::Nfs(Nfs::from_host(nfs)),
        };
        Self { source, read_only, no_exec, no_atime }
    }
}

impl Nfs {
    /// An export with no option set.
    pub fn new(server: impl Into<String>, share: impl Into<String>) -> Self {
        Self { server: server.into(), share: share.into(), ..Self::default() }
    }

    fn into_host(self) -> host::Nfs {
        let Self { server, share, version, port, soft, no_lock, .. } = self;
        let Self { timeout, retries, read_size, write_size, .. } = self;
        let extras = String::new();
        host::Nfs {
            server,
            share,
            version,
            port,
            soft,
            no_lock,
            timeout,
            retries,
            read_size,
            write_size,
            extras,
        }
    }

    fn from_host(nfs: host::Nfs) -> Self {
        let host::Nfs { server, share, version, port, soft, no_lock, .. } = nfs;
        let host::Nfs { timeout, retries, read_size, write_size, .. } = nfs;
        Self {
            server,
            share,
            version,
            port,
            soft,
            no_lock,
            timeout,
            retries,
            read_size,
            write_size,
        }
    }
}

/// Fails if the grant or the machine would not allow [`put`]. The directories need not exist yet.
pub fn check(path: &str, mount: &Mount) -> Result<()> {
    host::check(path, &mount.to_host()).map_err(Error)
}

/// The topmost mount on exactly this path. It needs neither root nor a `mounts` grant.
pub fn get(path: &str) -> Result<Option<Mounted>> {
    let found = host::get(path).map_err(Error)?;
    Ok(found.map(|host::Mounted { file_system, ours, confined, owner, .. }| Mounted {
        file_system,
        ours: ours.map(Mount::from_host),
        confined,
        owner,
    }))
}

/// Mounts on a directory that exists, or changes the flags and size of the Kind's own mount there.
pub fn put(path: &str, mount: &Mount) -> Result<()> {
    host::put(path, &mount.to_host()).map_err(Error)
}

/// Unmounts the Kind's own mount. It succeeds when there is none, and leaves anyone else's.
pub fn remove(path: &str) -> Result<()> {
    host::remove(path).map_err(Error)
}

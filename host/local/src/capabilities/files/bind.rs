//! Which paths a Kind may mount. A mount shows all below its source, unseen by any later check.

use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use delonix_linux::path::{follow, normalise};
use delonix_model::Fault;
use delonix_runtime::wit::files::Access;
use rustix::fs::{CWD, FileType, Mode, OFlags, PROC_SUPER_MAGIC, ResolveFlags};
use rustix::io::Errno;

use super::Files;
use super::place::{type_of, unless_absent};

/// A path with no link in it, and a handle on the file or directory there. `None` if it is absent.
pub type Mountable = Option<(PathBuf, OwnedFd)>;

impl Files {
    /// A path inside the grant. Links are followed, and where they lead must be granted too.
    pub fn to_mount(&self, path: &str, access: Access) -> Result<Mountable, Fault> {
        let narrow = |fault| self.offering_only(path, access, fault);
        let asked = self.place(path, access).map_err(narrow)?.path;
        let real = follow(&asked).0.ok_or_else(|| self.failed("reach", &asked, Errno::LOOP))?;
        self.authorise(&asked, &real, access).map_err(narrow)?;
        self.open_to_mount(real, access)
    }

    /// A mount needs nothing beside its own path, so a denial offers no more than that.
    fn offering_only(&self, path: &str, access: Access, fault: Fault) -> Fault {
        if fault.code != Some(delonix_model::Code::PathDenied) {
            return fault;
        }
        let asked = normalise(&self.run.project, path.as_ref());
        // Where a link leads is told only to a Kind that may see the link.
        let real = self.policy().allows(&asked, Access::Read).then(|| follow(&asked).0);
        let real = real.flatten().unwrap_or(asked);
        fault.with_help(self.offer(&real, &real, access))
    }

    /// A path that another Kind vouches for. No link is followed, since that Kind saw none.
    pub fn vouched_to_mount(&self, path: &str, access: Access) -> Result<Mountable, Fault> {
        self.open_to_mount(normalise(&self.run.project, path.as_ref()), access)
    }

    fn open_to_mount(&self, path: PathBuf, access: Access) -> Result<Mountable, Fault> {
        let host_files = &self.run.host_files;
        let refuse = |is| Err(self.host_file(&path, &path, access, is));
        if host_files.names(&path) {
            return refuse("is one of");
        }
        if host_files.leads_to_one(&path) || self.policy().is_above_data(&path) {
            return refuse("holds some of");
        }
        let failed = |error| self.failed("reach", &path, error);
        let handle = match unless_absent(open_exactly(&path)) {
            Err(Errno::LOOP) => {
                return Err(self.in_the_way("mount", &path, "a symbolic link is on the way"));
            }
            other => other.map_err(failed)?,
        };
        let found = handle.as_ref().map(rustix::fs::fstat).transpose().map_err(failed)?;
        let is_file = found.as_ref().map(type_of) == Some(FileType::RegularFile);
        if access == Access::Write && !is_file && host_files.names(&path.join("new.yaml")) {
            return refuse("is searched for manifests, which are among");
        }
        let (Some(handle), Some(found)) = (handle, found) else { return Ok(None) };
        if self.is_host_inode(&found) {
            refuse("is a hard link to one of")
        } else if rustix::fs::fstatfs(&handle).map_err(failed)?.f_type == PROC_SUPER_MAGIC {
            refuse("shows processes, and through them")
        } else if !is_file && type_of(&found) != FileType::Directory {
            Err(self.in_the_way("mount", &path, "it is a device, a pipe or a socket"))
        } else {
            Ok(Some((path, handle)))
        }
    }
}

/// Fails with `LOOP` at any link, so the handle is on the very path that was checked.
pub fn open_exactly(path: &Path) -> Result<OwnedFd, Errno> {
    let flags = OFlags::PATH | OFlags::CLOEXEC;
    rustix::fs::openat2(CWD, path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS)
}

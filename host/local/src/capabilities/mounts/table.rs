//! What the kernel says of a mount.

use std::os::fd::OwnedFd;

use delonix_linux::node::{failed, lacks};
use delonix_model::Fault;
use rustix::fs::{AtFlags, StatxAttributes, StatxFlags};

use super::spec::{MountSpec, MountedSource};

/// A mount's line in `mountinfo`.
#[derive(Debug, PartialEq)]
pub struct MountEntry {
    pub file_system: String,
    pub source: String,
    /// Another mount lies under it, on the same path.
    pub covers_another: bool,
    flags: String,
}

impl MountEntry {
    /// `None` unless the directory is the root of a mount.
    pub fn of(directory: &OwnedFd) -> Result<Option<Self>, Fault> {
        let flags = AtFlags::EMPTY_PATH | AtFlags::STATX_DONT_SYNC;
        let found =
            rustix::fs::statx(directory, "", flags, StatxFlags::MNT_ID).map_err(unreadable)?;
        if !found.stx_attributes_mask.contains(StatxAttributes::MOUNT_ROOT) {
            return Err(lacks("needs a kernel that tells mount points", "use Linux 5.8 or later"));
        }
        if !found.stx_attributes.contains(StatxAttributes::MOUNT_ROOT) {
            return Ok(None);
        }
        let table = std::fs::read("/proc/thread-self/mountinfo").map_err(unreadable)?;
        let line = Self::find(&String::from_utf8_lossy(&table), &found.stx_mnt_id.to_string());
        line.map(Some).ok_or_else(|| unreadable("they were changed meanwhile"))
    }

    fn find(table: &str, id: &str) -> Option<Self> {
        let fields = |id| {
            let line = table.lines().find(|line| line.split(' ').next() == Some(id))?;
            Some(Vec::from_iter(line.split(' ')))
        };
        let [_, parent, _, _, point, flags, rest @ ..] = &fields(id)?[..] else { return None };
        let mut rest = rest.iter().skip_while(|field| **field != "-").skip(1);
        Some(Self {
            file_system: rest.next()?.to_string(),
            source: unescape(rest.next()?),
            covers_another: fields(parent).is_some_and(|under| under.get(4) == Some(point)),
            flags: flags.to_string(),
        })
    }

    pub fn has(&self, flag: &str) -> bool {
        self.flags.split(',').any(|it| it == flag)
    }

    /// What was asked for, with the flags and size that it has now.
    pub fn read_back(&self, plan: &MountSpec, root: &OwnedFd) -> Result<MountSpec, Fault> {
        let mut source = plan.source.clone();
        if let MountedSource::Tmpfs(Some(size)) = &mut source {
            let found = rustix::fs::fstatvfs(root).map_err(unreadable)?;
            if size.div_ceil(found.f_frsize.max(1)) != found.f_blocks {
                *size = found.f_blocks.saturating_mul(found.f_frsize);
            }
        }
        Ok(MountSpec {
            source,
            read_only: self.has("ro"),
            no_exec: self.has("noexec"),
            no_atime: self.has("noatime"),
        })
    }
}

/// The kernel writes these characters in octal.
fn unescape(field: &str) -> String {
    let escapes =
        [("\\040", " "), ("\\011", "\t"), ("\\012", "\n"), ("\\043", "#"), ("\\134", "\\")];
    escapes.iter().fold(field.into(), |text, (code, plain)| text.replace(code, plain))
}

fn unreadable(cause: impl std::fmt::Display) -> Fault {
    failed("read the mounts", cause)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_found_by_its_id_whatever_its_optional_fields() {
        let table = "3 1 0:5 / /a rw - tmpfs x rw\n\
                     30 3 0:6 / /a ro,nosuid shared:1 master:2 - nfs4 nas:/my\\040data rw,vers=4.2\n";
        let line = MountEntry::find(table, "30").unwrap();
        assert_eq!((&*line.file_system, &*line.source), ("nfs4", "nas:/my data"));
        assert!(line.covers_another && line.has("ro") && !line.has("rw"));
        assert!(!MountEntry::find(table, "3").unwrap().covers_another);
        assert_eq!(MountEntry::find(table, "0"), None);
    }
}

//! The mode of what is made with none given, and what a rewritten file keeps.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::LazyLock;

use rustix::fs::Stat;
use xattr::FileExt;

use super::Files;

const ACL: &str = "system.posix_acl_access";
/// These vouch for the old contents, or give them privileges.
const OF_CONTENTS: [&str; 3] = ["security.capability", "security.evm", "security.ima"];

/// `umask` can only be read by setting it, which other threads would feel.
static UMASK: LazyLock<u32> = LazyLock::new(|| {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let digits = status.lines().find_map(|line| line.strip_prefix("Umask:"));
    digits.and_then(|digits| u32::from_str_radix(digits.trim(), 8).ok()).unwrap_or(0o077)
});

impl Files {
    /// `usual`, less the umask. A Kind's private directory is closed already, and what is in it may
    /// be a container's to read.
    pub(super) fn default_mode(&self, path: &Path, usual: u32) -> u32 {
        match path.starts_with(&self.policy().data_root) {
            _ if self.policy().is_data_folder(path) => 0o700,
            true => usual,
            false => usual & !*UMASK,
        }
    }
}

/// The permission bits that a copy may have, so that it lets nobody read who could not.
pub fn bits_for_copy(source: &File, stat: &Stat) -> u32 {
    let has_acl = source.get_xattr(ACL).is_ok_and(|acl| acl.is_some());
    match stat.st_mode & 0o044 {
        0o044 if !has_acl => 0o7777,
        _ => 0o7700,
    }
}

/// Whether a directory keeps others from the file. The project's own and those above do not count,
/// since a project in a private home still makes files for all.
pub fn is_shut_in(file: &Path, project: &Path) -> bool {
    let mut parents = file.ancestors().skip(1).take_while(|dir| !project.starts_with(dir));
    parents.any(|dir| dir.metadata().is_ok_and(|it| it.mode() & 0o001 == 0))
}

/// A file's extended attributes, its ACL and security label among them.
pub struct Extended(Vec<(OsString, Vec<u8>)>);

impl Extended {
    pub fn of(path: &Path) -> io::Result<Self> {
        let names = match xattr::list(path) {
            Err(error) if error.kind() == ErrorKind::Unsupported => return Ok(Self(Vec::new())),
            names => names?,
        };
        let mut all = Vec::new();
        for name in names.filter(|name| OF_CONTENTS.iter().all(|it| name != it)) {
            all.extend(xattr::get(path, &name)?.map(|value| (name, value)));
        }
        Ok(Self(all))
    }

    pub fn give_to(&self, file: &File) -> io::Result<()> {
        // It may have inherited one from its directory.
        if file.get_xattr(ACL).is_ok_and(|acl| acl.is_some()) {
            file.remove_xattr(ACL)?;
        }
        for (name, value) in &self.0 {
            if file.get_xattr(name)?.as_ref() != Some(value) {
                file.set_xattr(name, value)?;
            }
        }
        Ok(())
    }
}

//! The name under which a file or directory is made ready. It follows from the target's name, so
//! the next write or removal of that target clears what a crash left.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::{Condvar, Mutex, PoisonError};

use cap_std::fs::Dir;
use delonix_linux::TEMPORARY_PREFIX;
use delonix_model::locked;
use rustix::fs::{AtFlags, unlinkat};
use rustix::io::Errno;
use sha2::{Digest, Sha256};

use super::place::{leaf, unless_absent};

pub fn name_for(target: &Path) -> OsString {
    let digest = Sha256::digest(leaf(target).as_encoded_bytes());
    format!("{TEMPORARY_PREFIX}{digest:.16x}").into()
}

pub fn is_one(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(TEMPORARY_PREFIX.as_bytes())
}

pub fn clear(parent: &Dir, target: &Path) -> Result<(), Errno> {
    let name = name_for(target);
    let removed = match unlinkat(parent, &name, AtFlags::empty()) {
        Err(Errno::ISDIR) => unlinkat(parent, &name, AtFlags::REMOVEDIR),
        other => other,
    };
    unless_absent(removed).map(drop)
}

static CLAIMED: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());
static RELEASED: Condvar = Condvar::new();

/// The sole use of a target's temporary name in this process. Take it before the layout's lock.
pub struct WriteClaim<'a>(&'a Path);

impl<'a> WriteClaim<'a> {
    pub fn new(target: &'a Path) -> Self {
        let mut claimed = locked(&CLAIMED);
        while !claimed.insert(target.into()) {
            claimed = RELEASED.wait(claimed).unwrap_or_else(PoisonError::into_inner);
        }
        Self(target)
    }
}

impl Drop for WriteClaim<'_> {
    fn drop(&mut self) {
        locked(&CLAIMED).remove(self.0);
        RELEASED.notify_all();
    }
}

//! Modes and owners.

use std::os::fd::{AsRawFd, BorrowedFd};

use delonix_model::{Fault, FaultClass};
use delonix_runtime::wit::files::Attributes;
use rustix::fs::{AtFlags, Gid, Mode, Stat, Uid};
use rustix::io::Errno;
use rustix::process::{getegid, geteuid};

use super::Files;

const SET_ID: u32 = 0o6000;
/// To `chown` this means "leave it".
const NO_ID: u32 = u32::MAX;

pub const fn with_mode(mode: u32) -> Attributes {
    Attributes { mode: Some(mode), uid: None, gid: None }
}

impl Files {
    pub(super) fn check_attributes(&self, attributes: Attributes) -> Result<(), Fault> {
        check_range(attributes)?;
        let Attributes { mode, uid, gid } = attributes;
        if self.grant.privileged {
            Ok(())
        } else if let Some(mode) = mode.filter(|mode| mode & SET_ID != 0) {
            Err(self.not_privileged(&format!("set the mode {mode:04o}, which is setuid or setgid")))
        } else if uid.is_some_and(|uid| uid != geteuid().as_raw()) {
            Err(self.not_privileged("make another user an owner"))
        } else if gid.is_some_and(|gid| gid != getegid().as_raw()) {
            Err(self.not_privileged("make another group an owner"))
        } else {
            Ok(())
        }
    }

    /// Fills in what is unset from a file as it is.
    pub(super) fn keeping(&self, attributes: Attributes, file: &Stat) -> Result<Attributes, Fault> {
        // As chown does, or the file would run as its new owner.
        let changes_hands = attributes.uid.is_some_and(|uid| uid != file.st_uid)
            || attributes.gid.is_some_and(|gid| gid != file.st_gid);
        let kept = if changes_hands { 0o7777 & !SET_ID } else { 0o7777 };
        let mode = attributes.mode.unwrap_or(file.st_mode & kept);
        // New contents under an old setuid bit are as good as setting it.
        self.check_attributes(with_mode(mode))?;
        Ok(Attributes {
            mode: Some(mode),
            uid: attributes.uid.or(Some(file.st_uid)),
            gid: attributes.gid.or(Some(file.st_gid)),
        })
    }
}

pub fn check_range(Attributes { mode, uid, gid }: Attributes) -> Result<(), Fault> {
    let invalid = |message| Err(Fault::new(FaultClass::Invalid, message));
    if let Some(mode @ 0o10000..) = mode {
        invalid(format!("uses the mode {mode:o}, which is above 7777"))
    } else if uid == Some(NO_ID) || gid == Some(NO_ID) {
        invalid(format!("uses {NO_ID}, which is no user's or group's number"))
    } else {
        Ok(())
    }
}

/// The owner comes first, since changing it clears setuid.
pub fn apply(handle: BorrowedFd, attributes: Attributes) -> Result<(), Errno> {
    let now = rustix::fs::fstat(handle)?;
    let uid = attributes.uid.filter(|&uid| uid != now.st_uid).map(Uid::from_raw);
    let gid = attributes.gid.filter(|&gid| gid != now.st_gid).map(Gid::from_raw);
    if uid.is_some() || gid.is_some() {
        rustix::fs::chownat(handle, "", uid, gid, AtFlags::EMPTY_PATH)?;
    }
    let Some(mode) = attributes.mode.map(Mode::from_raw_mode) else { return Ok(()) };
    match rustix::fs::fchmod(handle, mode) {
        // A handle that could only be opened with `O_PATH`.
        Err(Errno::BADF) => {
            rustix::fs::chmod(format!("/proc/self/fd/{}", handle.as_raw_fd()), mode)
        }
        other => other,
    }
}

pub fn user_id(name: &str) -> Result<u32, Fault> {
    number("user", name, || uzers::get_user_by_name(name).map(|user| user.uid()))
}

pub fn group_id(name: &str) -> Result<u32, Fault> {
    number("group", name, || uzers::get_group_by_name(name).map(|group| group.gid()))
}

fn number(what: &str, name: &str, look_up: impl FnOnce() -> Option<u32>) -> Result<u32, Fault> {
    let found = match name.len() {
        256.. => None,
        _ if name.bytes().all(|byte| byte.is_ascii_digit()) => name.parse().ok(),
        _ => look_up(),
    };
    found.filter(|&id| id != NO_ID).ok_or_else(|| {
        let message = format!("names the {what} {name:?}, which this machine does not have");
        Fault::new(FaultClass::Invalid, message)
    })
}

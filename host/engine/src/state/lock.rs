//! A file lock that dies with its holder, and names it.

use std::fs::{File, OpenOptions, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::SystemTime;

/// The locked file, or the description of whoever holds it.
pub fn acquire(path: &Path, stack: &str) -> io::Result<Result<File, String>> {
    let mut file = OpenOptions::new().append(true).create(true).mode(0o600).open(path)?;
    match file.try_lock() {
        Ok(()) => {
            file.set_len(0)?;
            file.write_all(holder(stack).as_bytes())?;
            Ok(Ok(file))
        }
        Err(TryLockError::WouldBlock) => {
            let holder = std::fs::read_to_string(path).ok().filter(|text| !text.is_empty());
            Ok(Err(holder.unwrap_or_else(|| "a run that is just starting".into())))
        }
        Err(TryLockError::Error(error)) => Err(error),
    }
}

pub(crate) fn user() -> String {
    std::env::var("USER").unwrap_or_else(|_| rustix::process::getuid().as_raw().to_string())
}

fn holder(stack: &str) -> String {
    let user = user();
    format!(
        "process {} of user {user} on {}, working on the stack `{stack}` since {}",
        std::process::id(),
        rustix::system::uname().nodename().to_string_lossy(),
        humantime::format_rfc3339_seconds(SystemTime::now().max(SystemTime::UNIX_EPOCH)),
    )
}

//! A file lock that dies with its holder, and names it.

use std::fs::{File, OpenOptions, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::{Duration, Instant};

use delonix_model::{Code, Diagnostic, Remedy};

use super::Store;
use crate::store::LockPurpose;

/// How a pass ends what it writes into the lock. Other releases read that too.
const IN_A_PASS: &str = ", in a pass of `watch`";
/// Stands for a holder that has not written its name yet.
pub const STARTING: &str = "a run that is just starting";
const PATIENCE: Duration = Duration::from_secs(60);

pub fn lock_after_passes(store: &dyn Store, stack: &str) -> super::Result<()> {
    let began = Instant::now();
    loop {
        match store.lock(stack, LockPurpose::Run) {
            Err(error) if error.remedy == Some(Remedy::Wait) && began.elapsed() < PATIENCE => {
                std::thread::sleep(Duration::from_millis(20));
            }
            taken => return taken,
        }
    }
}

pub struct FileLock(File);

impl Drop for FileLock {
    /// Closing is not enough while a child that is being started still has a copy of the file.
    fn drop(&mut self) {
        _ = self.0.unlock();
    }
}

/// The locked file, or the description of whoever holds it.
pub fn acquire(path: &Path, holder: &str) -> io::Result<Result<FileLock, String>> {
    let mut file = OpenOptions::new().append(true).create(true).mode(0o600).open(path)?;
    match file.try_lock() {
        Ok(()) => {
            file.set_len(0)?;
            file.write_all(holder.as_bytes())?;
            Ok(Ok(FileLock(file)))
        }
        Err(TryLockError::WouldBlock) => {
            // Its holder may be about to write its name.
            std::thread::sleep(Duration::from_millis(10));
            let holder = std::fs::read_to_string(path).ok().filter(|text| !text.is_empty());
            Ok(Err(holder.unwrap_or_else(|| STARTING.into())))
        }
        Err(TryLockError::Error(error)) => Err(error),
    }
}

pub fn refusal(holder: &str) -> Diagnostic {
    let refusal = Diagnostic::new(Code::Locked, format!("the state is locked by {holder}"))
        .help("try again when it has finished; the lock ends with that process");
    Diagnostic { remedy: holder.ends_with(IN_A_PASS).then_some(Remedy::Wait), ..refusal }
}

/// `$USER`, or else the account's name, or else its number.
pub fn user() -> String {
    user_given(std::env::var("USER").ok())
}

fn user_given(variable: Option<String>) -> String {
    variable
        .filter(|name| !name.is_empty())
        .or_else(|| uzers::get_current_username()?.into_string().ok())
        .unwrap_or_else(|| rustix::process::getuid().as_raw().to_string())
}

pub fn holder(stack: &str, purpose: LockPurpose) -> String {
    let user = user();
    format!(
        "process {} of user {user} on {}, working on the stack `{stack}` since {}{}",
        std::process::id(),
        rustix::system::uname().nodename().to_string_lossy(),
        delonix_model::timestamp(),
        if purpose == LockPurpose::Pass { IN_A_PASS } else { "" },
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn with_no_user_variable_the_account_gives_the_name() {
        let name = uzers::get_current_username().map(|it| it.into_string().unwrap());
        let expected = name.unwrap_or_else(|| uzers::get_current_uid().to_string());
        assert_eq!(user_given(None), expected);
        assert_eq!(user_given(Some(String::new())), expected);
        assert_eq!(user_given(Some("ann".into())), "ann");
    }
}

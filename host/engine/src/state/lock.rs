//! A file lock that dies with its holder, and names it.

use std::fs::{File, OpenOptions, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::{Duration, Instant};

use delonix_plan::{Code, Diagnostic};

use super::Store;

/// How a holder's description ends, if it is a pass.
const IN_A_PASS: &str = ", in a pass of `watch`";
/// Stands for a holder that has not written its name yet.
pub const STARTING: &str = "a run that is just starting";
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, PartialEq)]
pub enum Tenure {
    Run,
    /// A pass of `watch`, which a run waits for.
    Pass,
}

pub(crate) fn lock_after_passes(store: &dyn Store, stack: &str) -> super::Result<()> {
    let began = Instant::now();
    loop {
        match store.lock(stack, Tenure::Run) {
            Err(error)
                if error.code == Code::Locked
                    && error.message.ends_with(IN_A_PASS)
                    && began.elapsed() < PATIENCE =>
            {
                std::thread::sleep(Duration::from_millis(20));
            }
            taken => return taken,
        }
    }
}

pub struct Held(File);

impl Drop for Held {
    /// Closing is not enough while a child that is being started still has a copy of the file.
    fn drop(&mut self) {
        _ = self.0.unlock();
    }
}

/// The locked file, or the description of whoever holds it.
pub fn acquire(path: &Path, holder: &str) -> io::Result<Result<Held, String>> {
    let mut file = OpenOptions::new().append(true).create(true).mode(0o600).open(path)?;
    match file.try_lock() {
        Ok(()) => {
            file.set_len(0)?;
            file.write_all(holder.as_bytes())?;
            Ok(Ok(Held(file)))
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
    Diagnostic::new(Code::Locked, format!("the state is locked by {holder}"))
        .help("try again when it has finished; the lock ends with that process")
}

pub(crate) fn user() -> String {
    std::env::var("USER").unwrap_or_else(|_| rustix::process::getuid().as_raw().to_string())
}

pub fn holder(stack: &str, tenure: Tenure) -> String {
    let user = user();
    format!(
        "process {} of user {user} on {}, working on the stack `{stack}` since {}{}",
        std::process::id(),
        rustix::system::uname().nodename().to_string_lossy(),
        crate::history::timestamp(),
        if tenure == Tenure::Pass { IN_A_PASS } else { "" },
    )
}

//! A process that outlives the run, named so that a reused pid is never taken for it.

use std::fs;
use std::os::fd::OwnedFd;
use std::sync::LazyLock;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, PidfdFlags, Signal, pidfd_open, pidfd_send_signal};
use serde::{Deserialize, Serialize};

pub static BOOT: LazyLock<String> = LazyLock::new(|| {
    fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default().trim().into()
});

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Process {
    pub pid: i32,
    /// In clock ticks since the boot.
    started: u64,
    boot: String,
}

impl Process {
    /// The process that has this pid now, unless it has ended.
    pub fn find(pid: i32) -> Option<Self> {
        let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        // The name before these fields may hold anything.
        let mut fields = stat.rsplit_once(") ")?.1.split(' ');
        fields.next().filter(|state| !matches!(*state, "Z" | "X"))?;
        Some(Self { pid, started: fields.nth(18)?.parse().ok()?, boot: BOOT.clone() })
    }

    pub fn is_alive(&self) -> bool {
        Self::find(self.pid).as_ref() == Some(self)
    }

    /// A pidfd, unless it has ended.
    pub fn open(&self) -> Option<OwnedFd> {
        pidfd_open(Pid::from_raw(self.pid.max(0))?, PidfdFlags::empty())
            .ok()
            .filter(|_| self.is_alive())
    }

    /// False if it has ended.
    pub fn signal(&self, signal: Signal) -> bool {
        self.open().is_some_and(|handle| pidfd_send_signal(handle, signal).is_ok())
    }

    /// Waits for it to end, and says whether it has.
    pub fn ends_within(&self, patience: Duration) -> bool {
        if let (Some(handle), Ok(patience)) = (self.open(), Timespec::try_from(patience)) {
            let wait = || poll(&mut [PollFd::new(&handle, PollFlags::IN)], Some(&patience));
            _ = rustix::io::retry_on_intr(wait);
        }
        !self.is_alive()
    }
}

//! Kills a run after its Nth system call that changes something, however fast the machine is.
//!
//! strace counts calls for each thread apart, so the counting is done here. It holds each call until
//! it has reported it, and it reports into a pipe that is kept full: a packet read is a call allowed.

use std::ffi::OsString;
use std::fs;
use std::io::{Read, Write};
use std::os::fd::AsFd;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{OFlags, fcntl_setfl};
use rustix::process::{Pid, Signal, kill_process};

use crate::support::servers::program;
use crate::support::{Project, binary, eventually};

/// `write` is left out, since threads wake each other by it. Each that matters is followed by one
/// of these. `clone` starts a program; threads start by `clone3`.
const CALLS: &str = "trace=/^(f(data)?sync|syncfs|(rename|unlink|link|mkdir|fchmod).*|rmdir\
    |send(to|msg)|writev|clone|kill|pidfd_send_signal)$";

/// The project's command, with more words just before the binary.
pub fn wrapped(project: &Project, wrapper: &[&str], arguments: &str) -> Command {
    let plain = project.command(arguments);
    let mut words: Vec<_> =
        [plain.get_program()].into_iter().chain(plain.get_args()).map(OsString::from).collect();
    let at = words.iter().position(|word| *word == binary()).unwrap();
    words.splice(at..at, wrapper.iter().map(OsString::from));
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]).current_dir(&project.dir).stdin(Stdio::null());
    for (name, value) in plain.get_envs() {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
    command
}

/// Under strace, which follows threads and lets go of other programs.
fn traced(project: &Project, arguments: &str) -> Command {
    static STRACE: LazyLock<Command> = LazyLock::new(|| program("strace"));
    let strace = [STRACE.get_program().to_str().unwrap(), "-f", "-b", "execve", "-qq"];
    let options = ["--successful-only", "-y", "-e", "signal=none", "-e", CALLS];
    wrapped(project, &[&strace[..], &options].concat(), arguments)
}

pub struct Trace {
    /// Each call, and each piece of the run's own messages.
    pub reports: Vec<String>,
    pub was_killed: bool,
}

impl Trace {
    /// Lets a run go on for `allowed` reports. It cannot get past the call after those.
    pub fn of(project: &Project, arguments: &str, allowed: usize) -> Self {
        let (mut reader, mut writer) = std::io::pipe().unwrap();
        fcntl_setfl(&writer, OFlags::DIRECT).unwrap();
        let mut padding = 0;
        while is_ready(&writer, PollFlags::OUT) {
            writer.write_all(b"\n").unwrap();
            padding += 1;
        }
        let mut command = traced(project, arguments);
        let mut run =
            command.stdout(Stdio::null()).stderr(writer.try_clone().unwrap()).spawn().unwrap();
        drop(command);

        let (waiting, mut reports) = (reader.try_clone().unwrap(), Vec::new());
        let mut next = || {
            let mut packet = [0; 4096];
            let length = reader.read(&mut packet).unwrap();
            (length > 0).then(|| String::from_utf8_lossy(&packet[..length]).into_owned())
        };
        eventually("the run to get that far", || {
            while reports.len() < allowed && is_ready(&waiting, PollFlags::IN) {
                reports.extend(next());
            }
            let is_held = reports.len() == allowed && !is_ready(&writer, PollFlags::OUT);
            is_held || run.try_wait().unwrap().is_some()
        });
        if run.try_wait().unwrap().is_none()
            && let Some(host) = host_below(run.id())
        {
            _ = kill_process(host, Signal::KILL);
        }
        drop(writer);
        reports.extend(std::iter::from_fn(next));
        reports.drain(..padding);

        // strace and nsenter end as their child did.
        let status = run.wait().unwrap();
        let was_killed = status.signal() == Some(Signal::KILL.as_raw());
        assert!(was_killed || status.success(), "{status}\n{}", reports.concat());
        Self { reports, was_killed }
    }

    /// Where the calls are among the reports. The run must have begun, so the first is left out.
    pub fn instants(&self) -> Vec<usize> {
        (1..self.reports.len()).filter(|&at| self.reports[at].contains(" = ")).collect()
    }
}

fn is_ready(pipe: &impl AsFd, event: PollFlags) -> bool {
    poll(&mut [PollFd::new(pipe, event)], Some(&Timespec::default())).unwrap() > 0
}

fn host_below(process: u32) -> Option<Pid> {
    if fs::read_to_string(format!("/proc/{process}/comm")).ok()? == "delonix-host\n" {
        return Pid::from_raw(process.try_into().unwrap());
    }
    let children = fs::read_to_string(format!("/proc/{process}/task/{process}/children")).ok()?;
    children.split_whitespace().find_map(|child| host_below(child.parse().unwrap()))
}

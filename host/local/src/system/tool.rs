//! Running the system's programs, with a clean environment.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

use delonix_linux::node::{failed, lacks};
use delonix_model::Fault;
use rustix::fs::{MemfdFlags, memfd_create};

pub const PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
const KEPT_BYTES: u64 = 1 << 20;
const SHOWN_LINES: usize = 12;

/// In a process group of its own, so that Ctrl-C does not stop it half-way.
pub fn clean(program: impl AsRef<Path>) -> Command {
    let mut command = Command::new(program.as_ref());
    command
        .env_clear()
        .env("PATH", PATH)
        .env("LC_ALL", "C.UTF-8")
        .stdin(Stdio::null())
        .process_group(0);
    command
}

/// One of the system's own programs, which is not looked for on the caller's PATH.
pub fn command(name: &str) -> Result<Command, Fault> {
    let found = std::env::split_paths(PATH).map(|dir| dir.join(name)).find(|it| it.is_file());
    let lacking =
        || lacks(format!("needs the program {name}, which this machine lacks"), "install it");
    let mut command = clean(found.ok_or_else(lacking)?);
    command.current_dir("/");
    Ok(command)
}

/// Both streams of a program. Unlike a pipe, it neither waits for a daemon that the program has
/// started, nor ends the program when the host is killed.
pub struct Transcript(File);

impl Transcript {
    pub fn of(command: &mut Command) -> io::Result<Self> {
        let file = File::from(memfd_create("output", MemfdFlags::CLOEXEC)?);
        command.stdout(file.try_clone()?).stderr(file.try_clone()?);
        Ok(Self(file))
    }

    /// The end of it.
    pub fn text(mut self) -> io::Result<String> {
        let (length, mut bytes) = (self.0.metadata()?.len(), Vec::new());
        self.0.seek(SeekFrom::Start(length.saturating_sub(KEPT_BYTES)))?;
        self.0.take(KEPT_BYTES).read_to_end(&mut bytes)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }
}

/// Runs it to its end, whatever becomes of the host. `doing` is such as "install nginx".
pub fn finish(command: &mut Command, doing: &str) -> Result<String, Fault> {
    let ran = Transcript::of(command).and_then(|said| Ok((command.status()?, said.text()?)));
    match ran.map_err(|error| failed(doing, error))? {
        (status, text) if status.success() => Ok(text),
        (status, text) if text.trim().is_empty() => Err(failed(doing, status)),
        (status, text) if text.trim().contains('\n') => {
            Err(failed(doing, status).with_help(format!("it said:\n{}", last_lines(&text))))
        }
        (_, text) => Err(failed(doing, text.trim())),
    }
}

pub fn last_lines(text: &str) -> String {
    let lines = Vec::from_iter(text.lines().map(str::trim_end).filter(|line| !line.is_empty()));
    lines[lines.len().saturating_sub(SHOWN_LINES)..].join("\n")
}

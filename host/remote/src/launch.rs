//! Starting the agent on a machine.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;

use delonix_model::Scrubber;
use tempfile::NamedTempFile;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdin, ChildStdout, Command};
use tokio::task::spawn_blocking;

use crate::config::MachineConfig;
use crate::payload::{self, OWN_BINARY};

const SCRIPT: &str = include_str!("launch.sh");
const LONGEST_LINE: u64 = 4096;
/// A login may print a greeting first.
const MOST_LINES: usize = 1000;

/// What the connections of one project share.
pub struct Dialer {
    pub project: PathBuf,
    /// The controller's.
    pub cache: Option<PathBuf>,
    pub scrubber: Arc<Scrubber>,
}

/// What runs a shell script on a machine.
pub struct MachineCommand {
    pub command: std::process::Command,
    /// Holds the machine's `hostKey` while `ssh` may read it.
    known_hosts: Option<NamedTempFile>,
}

impl MachineCommand {
    pub(crate) fn new(
        config: &MachineConfig,
        dialer: &Dialer,
        script: &str,
        terminal: bool,
    ) -> io::Result<Self> {
        let pin = |line: String| {
            let mut file = NamedTempFile::new()?;
            file.write_all(line.as_bytes()).map(|()| file)
        };
        let known_hosts = config.known_hosts().map(pin).transpose()?;
        let words = config.command(script, known_hosts.as_ref().map(NamedTempFile::path), terminal);
        let words = words.map_err(io::Error::other)?;
        let (program, arguments) = words.split_first().ok_or(io::ErrorKind::InvalidInput)?;
        let mut command = std::process::Command::new(program);
        command.args(arguments).current_dir(&dialer.project);
        Ok(Self { command, known_hosts })
    }
}

/// One start of an agent.
pub struct Launch {
    file: PathBuf,
    _known_hosts: Option<NamedTempFile>,
}

impl Launch {
    pub async fn begin(config: &MachineConfig, dialer: &Dialer) -> io::Result<(Self, Child)> {
        let file = config.agent.as_ref().map_or(OWN_BINARY.into(), |it| dialer.project.join(it));
        let (path, cache) = (file.clone(), dialer.cache.clone());
        let digest = spawn_blocking(move || payload::digest(&path, cache.as_deref())).await??;
        let MachineCommand { command, known_hosts } =
            MachineCommand::new(config, dialer, &format!("digest={digest}\n{SCRIPT}"), false)?;
        let program = command.get_program().to_string_lossy().into_owned();
        let mut command = Command::from(command);
        command.kill_on_drop(true);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        match command.spawn() {
            Ok(child) => Ok((Self { file, _known_hosts: known_hosts }, child)),
            Err(error) => Err(io::Error::other(format!("cannot run {program}: {error}"))),
        }
    }

    /// Follows the script until the agent starts. It sends no file twice.
    pub async fn hand_over(
        self,
        input: &mut ChildStdin,
        output: &mut BufReader<ChildStdout>,
    ) -> io::Result<()> {
        let is_own = self.file == *OWN_BINARY;
        let (mut agent, mut libraries) = (Some(("agent".to_owned(), self.file.clone())), None);
        for _ in 0..MOST_LINES {
            let line = read_line(output).await.ok_or(io::ErrorKind::UnexpectedEof)?;
            if line == "delonix-host: starting" {
                return Ok(());
            }
            let wish = line.strip_prefix("delonix-host: wants ");
            let Some((sort, architecture)) = wish.and_then(|it| it.split_once(" for ")) else {
                continue;
            };
            if is_own && architecture.as_bytes() != rustix::system::uname().machine().to_bytes() {
                return Err(io::Error::other(format!(
                    "it is {architecture}; build delonix-host for that, and name the file under the machine's `agent`"
                )));
            } else if sort != "agent" && is_own && libraries.is_none() {
                libraries = Some(spawn_blocking(payload::own_libraries).await??.into_iter());
            }
            let next = match sort {
                "agent" => agent.take(),
                _ => libraries.as_mut().and_then(Iterator::next),
            };
            let bytes = match next {
                Some((name, path)) => {
                    spawn_blocking(move || payload::packed(&name, &path)).await??
                }
                None => Arc::new(b"\n".into()),
            };
            input.write_all(&bytes).await?;
        }
        Err(io::Error::other("it prints without end"))
    }
}

/// A longer one comes in parts. `None` at the end.
pub async fn read_line(input: &mut (impl AsyncBufRead + Unpin)) -> Option<String> {
    let mut line = Vec::new();
    input.take(LONGEST_LINE).read_until(b'\n', &mut line).await.ok().filter(|&it| it > 0)?;
    Some(String::from_utf8_lossy(&line).trim_end().into())
}

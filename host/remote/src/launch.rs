//! Starting the agent on a machine.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Mutex;

use delonix_model::locked;
use sha2::{Digest, Sha256};
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::process::{Child, ChildStdin, ChildStdout, Command};

use crate::config::MachineConfig;

const SCRIPT: &str = include_str!("launch.sh");
const LONGEST_LINE: u64 = 4096;
/// A login may print a greeting first.
const MOST_LINES: usize = 1000;

/// The file that is sent as the agent.
#[derive(Clone)]
pub struct AgentFile {
    path: PathBuf,
    digest: String,
    size: u64,
    is_own: bool,
}

impl AgentFile {
    /// It blocks, and reads each file once.
    pub fn of(config: &MachineConfig, project: &Path) -> io::Result<Self> {
        static KNOWN: Mutex<BTreeMap<PathBuf, AgentFile>> = Mutex::new(BTreeMap::new());
        let path = config.agent.as_ref().map_or("/proc/self/exe".into(), |it| project.join(it));
        let mut known = locked(&KNOWN);
        if let Some(file) = known.get(&path) {
            return Ok(file.clone());
        }
        let unreadable =
            |error| io::Error::other(format!("cannot read {}: {error}", path.display()));
        let mut hasher = Sha256::new();
        let size = io::copy(&mut std::fs::File::open(&path).map_err(unreadable)?, &mut hasher)?;
        let file = Self {
            path: path.clone(),
            digest: hex::encode(hasher.finalize()),
            size,
            is_own: config.agent.is_none(),
        };
        Ok(known.entry(path).or_insert(file).clone())
    }

    pub fn spawn(&self, config: &MachineConfig, project: &Path) -> io::Result<Child> {
        let script = format!("digest={} size={}\n{SCRIPT}", self.digest, self.size);
        let words = config.command(&script).map_err(io::Error::other)?;
        let (program, arguments) = words.split_first().ok_or(io::ErrorKind::InvalidInput)?;
        let mut command = Command::new(program);
        command.args(arguments).current_dir(project).kill_on_drop(true);
        let spawned =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        spawned.map_err(|error| io::Error::other(format!("cannot run {program}: {error}")))
    }

    /// Follows the script until the agent starts.
    pub async fn hand_over(
        &self,
        input: &mut ChildStdin,
        output: &mut BufReader<ChildStdout>,
    ) -> io::Result<()> {
        let mut is_sent = false;
        for _ in 0..MOST_LINES {
            let line = read_line(output).await.ok_or(io::ErrorKind::UnexpectedEof)?;
            if line == "delonix-host: starting" {
                return Ok(());
            }
            let Some(architecture) = line.strip_prefix("delonix-host: wanted for ") else {
                continue;
            };
            if self.is_own
                && architecture.as_bytes() != rustix::system::uname().machine().to_bytes()
            {
                return Err(io::Error::other(format!(
                    "it is {architecture}; build delonix-host for that, and name the file under the machine's `agent`"
                )));
            } else if !std::mem::replace(&mut is_sent, true) {
                let file = tokio::fs::File::open(&self.path).await?;
                tokio::io::copy_buf(&mut BufReader::with_capacity(1 << 18, file), input).await?;
            }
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

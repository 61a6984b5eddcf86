//! The process that starts one container with runc, keeps its output, and records its end.

use std::fs::{self, File};
use std::io::{self, PipeWriter};
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use delonix_linux::node::failed;
use delonix_linux::process::Process;
use delonix_model::Fault;
use rustix::process::{Pid, WaitOptions, getpid, set_child_subreaper, waitpid};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::signal::unix::{SignalKind, signal};

use super::cgroup::Cgroup;
use super::helper::{self, JsonChannel};
use super::ledger::{ContainerFolder, ContainerProgress};
use super::oci::RuncConfig;
use super::{logs, stage};

/// The output ends with the container, unless it was handed to a process outside.
const LAST_WORDS: Duration = Duration::from_secs(1);

#[derive(Serialize, Deserialize)]
pub struct StartOrder {
    pub runc: PathBuf,
    pub folder: ContainerFolder,
    pub holder: Process,
    pub image: PathBuf,
    pub mounts: Vec<stage::Mount>,
    pub config: RuncConfig,
}

pub fn serve(mut line: JsonChannel) -> io::Result<()> {
    let order: StartOrder = line.receive()?;
    let (folder, cgroup) = (order.folder.clone(), order.config.cgroup.clone());
    let started = start(order).inspect_err(|_| drop(cgroup.remove()));
    line.answer(&started);
    let Ok((pid, output_ended)) = started else { return Ok(()) };

    let ended = rustix::io::retry_on_intr(|| waitpid(Some(pid), WaitOptions::empty()))?;
    _ = output_ended.recv_timeout(LAST_WORDS);
    // Whatever fails here leaves the container lost, which the next run mends.
    _ = cgroup.remove();
    let code =
        ended.and_then(|(_, it)| it.exit_status().or(it.terminating_signal().map(|it| 128 + it)));
    _ = folder.note(&ContainerProgress::Exited(
        code.and_then(|it| it.try_into().ok()).unwrap_or(u8::MAX),
    ));
    Ok(())
}

fn start(order: StartOrder) -> Result<(Pid, Receiver<()>), Fault> {
    let StartOrder { runc, folder, holder, image, mounts, config } = order;
    let open = |name| helper::namespace(&holder, name);
    let shared = [("network", open("net")?), ("uts", open("uts")?), ("ipc", open("ipc")?)];
    let bundle = folder.layer().join("bundle");
    let mounts = stage::all(&bundle, &image, &folder.layer(), &open("mnt")?, &mounts)?;
    let path_of = |it: &File| format!("/proc/{}/fd/{}", std::process::id(), it.as_raw_fd());
    let oci = config.to_oci(mounts, &shared.each_ref().map(|(sort, it)| (*sort, path_of(it))));

    let launch = || {
        adopt_and_catch()?;
        let (output, input) = io::pipe()?;
        let (ended, output_ended) = mpsc::channel();
        let path = folder.path.clone();
        std::thread::Builder::new().spawn(move || {
            logs::keep(output, &path);
            ended.send(())
        })?;
        io::Result::Ok((run(&runc, &bundle, &config.cgroup, &oci, input)?, output_ended))
    };
    let (pid, output_ended) = launch()
        .map_err(|error| failed(format_args!("start the container {}", folder.name), error))?;
    // It may have ended already.
    if let Some(process) = Process::find(pid.as_raw_nonzero().get()) {
        folder.note(&ContainerProgress::Started(process))?;
    }
    Ok((pid, output_ended))
}

/// Makes the container this process's child once runc has gone. Also catches the signals that
/// `nohup` and `&` ignore: a container would inherit that, and its shell could not trap them.
fn adopt_and_catch() -> io::Result<()> {
    set_child_subreaper(Some(getpid()))?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    let _inside = runtime.enter();
    [SignalKind::hangup(), SignalKind::interrupt()]
        .into_iter()
        .try_for_each(|it| signal(it).map(drop))
}

/// The bundle, and runc's own state in it, are in memory that only this namespace has. `runc exec` reads both.
fn run(
    runc: &Path,
    bundle: &Path,
    cgroup: &Cgroup,
    oci: &Value,
    output: PipeWriter,
) -> io::Result<Pid> {
    let [config, state, log, pid] =
        ["config.json", "state", "log", "pid"].map(|it| bundle.join(it));
    fs::write(&config, oci.to_string())?;
    let mut command = Command::new(runc);
    command.arg("--root").arg(state).arg("--log").arg(&log).args(["--log-format", "json"]);
    command.args(cgroup.is_scope.then_some("--systemd-cgroup"));
    command.args(["run", "--detach", "--bundle"]).arg(bundle).arg("--pid-file").arg(&pid);
    command.arg(&cgroup.name);
    let status =
        command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output).status()?;
    if !status.success() {
        return Err(io::Error::other(
            complaint(&log).unwrap_or(format!("runc ended with {status}")),
        ));
    }
    let pid = fs::read_to_string(pid)?.trim().parse().ok().filter(|pid| *pid > 0);
    pid.and_then(Pid::from_raw).ok_or_else(|| io::Error::other("runc gave no process id"))
}

fn complaint(log: &Path) -> Option<String> {
    let entry: Value = serde_json::from_str(fs::read_to_string(log).ok()?.lines().last()?).ok()?;
    let message = entry.get("msg")?.as_str()?;
    let preambles = ["runc run failed: ", "unable to start container process: "];
    Some(preambles.iter().fold(message, |rest, it| rest.trim_start_matches(it)).into())
}

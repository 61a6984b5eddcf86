//! The process that starts one container with runc, keeps its output, records its end, and starts it again.

use std::fs::{self, File};
use std::io::{self, PipeWriter};
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use delonix_linux::node::failed;
use delonix_linux::process::Process;
use delonix_linux::{LinuxHost, systemd};
use delonix_model::Fault;
use rustix::process::{Pid, Signal, WaitOptions, getpid, set_child_subreaper, waitpid};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::signal::unix::{SignalKind, signal};

use super::cgroup::Cgroup;
use super::health::HealthReporter;
use super::helper::{self, JsonChannel};
use super::ledger::{Container, ContainerFolder, ContainerHealth, ContainerProgress, PodFolder};
use super::oci::RuncConfig;
use super::pods::GRACE;
use super::{logs, prober, stage};
use crate::capabilities::firewall;

/// The output ends with the container, unless it was handed to a process outside.
const OUTPUT_PATIENCE: Duration = Duration::from_secs(1);
/// The pauses before restarts double from the first to the longest.
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// After a run as long as this, they begin anew.
const GOOD_RUN: Duration = Duration::from_secs(10);

#[derive(Serialize, Deserialize)]
pub struct StartOrder {
    pub runc: PathBuf,
    pub data_root: PathBuf,
    pub pod: String,
    pub folder: ContainerFolder,
    pub holder: Process,
    pub image: PathBuf,
    pub mounts: Vec<stage::Mount>,
    pub config: RuncConfig,
}

pub fn serve(mut channel: JsonChannel) -> io::Result<()> {
    let order: StartOrder = channel.receive()?;
    let cgroup = order.config.cgroup.clone();
    let started = Supervisor::new(order).and_then(|mut it| Ok((it.start()?, it)));
    let started = started.inspect_err(|_| drop(cgroup.remove()));
    channel.answer(&started);
    // Whatever fails from here on leaves the container lost, which the next run mends.
    if let Ok((run, supervisor)) = started {
        _ = supervisor.keep(run);
    }
    Ok(())
}

struct Supervisor {
    order: StartOrder,
    reporter: Arc<HealthReporter>,
    /// The pod's namespaces, by their types.
    shared: [(&'static str, File); 3],
    /// As an OCI configuration has them.
    mounts: Vec<Value>,
}

/// The container's first process, and the end of its output.
type Running = (Pid, Receiver<()>);

impl Supervisor {
    fn new(order: StartOrder) -> Result<Self, Fault> {
        let StartOrder { folder, holder, image, .. } = &order;
        let open = |name| helper::namespace(holder, name);
        let shared = [("network", open("net")?), ("uts", open("uts")?), ("ipc", open("ipc")?)];
        let mounts =
            stage::all(&folder.bundle(), image, &folder.layer(), &open("mnt")?, &order.mounts)?;
        become_subreaper().map_err(|error| failed("become a supervisor", error))?;
        let node = LinuxHost::new(&order.data_root);
        let pod = PodFolder::new(&node, &order.pod)?;
        let reporter = Arc::new(HealthReporter {
            node,
            pod,
            folder: folder.clone(),
            health: Mutex::default(),
        });
        Ok(Self { order, reporter, shared, mounts })
    }

    fn record(&self) -> Result<Container, Fault> {
        self.order
            .folder
            .read()?
            .ok_or_else(|| failed("look after the container", "its record is gone"))
    }

    fn start(&mut self) -> Result<Running, Fault> {
        let record = self.record()?;
        self.order.config.limits = record.limits;
        let StartOrder { runc, folder, config, .. } = &self.order;
        let path_of = |it: &File| format!("/proc/{}/fd/{}", std::process::id(), it.as_raw_fd());
        let mut oci = config.to_oci(
            self.mounts.clone(),
            &self.shared.each_ref().map(|(sort, it)| (*sort, path_of(it))),
        );
        if config.cgroup.is_scope {
            oci["annotations"] = at_shutdown(&record);
        }
        let cannot = |error| failed(format_args!("start the container {}", folder.name), error);

        let ((output, input), (ended, output_ended)) =
            (io::pipe().map_err(cannot)?, mpsc::channel());
        let path = folder.path.clone();
        let keep_output = move || {
            logs::keep(output, &path);
            ended.send(())
        };
        std::thread::Builder::new().spawn(keep_output).map_err(cannot)?;
        let pid = run(runc, &folder.bundle(), &config.cgroup, &oci, input).map_err(cannot)?;
        // It may have ended already.
        if let Some(first) = Process::find(pid.as_raw_nonzero().get()) {
            folder.note(&ContainerProgress::Started(first.clone()))?;
            // A run that is stopping it may have looked just before that note.
            if folder.is_stopping() {
                first.signal(Signal::KILL);
            }
            self.reporter.change(|health| health.ready = record.supervision.is_ready_at_once());
            let reporter = self.reporter.clone();
            std::thread::Builder::new()
                .spawn(move || prober::watch(&reporter, &first))
                .map_err(cannot)?;
        }
        Ok((pid, output_ended))
    }

    fn keep(mut self, first: Running) -> Result<(), Fault> {
        let (mut run, mut pause) = (Ok(first), FIRST_PAUSE);
        loop {
            let began = Instant::now();
            let code = run.as_ref().map_or(u8::MAX, wait);
            // One that a shutdown cut short may exit with 0. With no end noted it is lost, and runs again.
            if self.order.config.cgroup.is_scope
                && !self.order.folder.is_stopping()
                && systemd::is_shutting_down()
            {
                return Ok(());
            }
            if began.elapsed() > GOOD_RUN {
                pause = FIRST_PAUSE;
            }
            if !self.note_end(code, run.err())? || !self.back_off(pause) {
                return Ok(());
            }
            pause = (pause * 2).min(LONGEST_PAUSE);
            self.order.folder.forget_progress()?;
            self.reporter.change(|health| {
                *health = ContainerHealth {
                    restarts: health.restarts.saturating_add(1),
                    problem: health.problem.take(),
                    ..ContainerHealth::default()
                };
            });
            run = self.start_again();
        }
    }

    /// True if it is to be started again.
    fn note_end(&self, code: u8, no_start: Option<Fault>) -> Result<bool, Fault> {
        let StartOrder { folder, config, .. } = &self.order;
        let (policy, mut is_due, mut code) = (self.record()?.supervision.restart, false, code);
        self.reporter.change(|health| {
            // One that was ended for a probe has failed, however well it took that.
            code = code.max(health.was_ended.into());
            is_due = policy.revives(code != 0, health.restarts);
            (health.ready, health.completed) =
                (false, code == 0 && !is_due && !folder.is_stopping());
            if !health.was_ended {
                health.problem =
                    Some(no_start.map_or(format!("it exited with code {code}"), |it| it.message));
            }
        });
        _ = config.cgroup.remove();
        folder.note(&ContainerProgress::Exited(code))?;
        Ok(is_due)
    }

    /// False if it is no longer wanted.
    fn back_off(&self, pause: Duration) -> bool {
        let began = Instant::now();
        while !self.order.folder.is_stopping() && self.order.holder.is_alive() {
            if began.elapsed() >= pause {
                return true;
            }
            std::thread::sleep(FIRST_PAUSE / 2);
        }
        false
    }

    fn start_again(&mut self) -> Result<Running, Fault> {
        let StartOrder { folder, image, mounts, .. } = &self.order;
        firewall::follow_withheld(&self.reporter.node)?;
        stage::reset(&folder.bundle(), image, &folder.layer(), mounts)
            .map_err(|error| failed("make a fresh copy of the image", error))?;
        self.start()
    }
}

/// Has systemd stop the container's scope with its own signal and grace, while it still has its
/// network, its volumes, and this process to take its output. The values are GVariants.
fn at_shutdown(record: &Container) -> Value {
    let grace = Some(record.supervision.grace()).filter(|it| !it.is_zero()).unwrap_or(GRACE);
    let mut needed = vec!["network.target".into(), "remote-fs.target".into()];
    needed.extend(systemd::own_scope());
    json!({
        "org.systemd.property.KillSignal": format!("int32 {}", record.stop_signal),
        "org.systemd.property.TimeoutStopUSec": format!("uint64 {}", grace.as_micros()),
        // runc turns the default dependencies off, and with them these two.
        "org.systemd.property.Conflicts": "['shutdown.target']",
        "org.systemd.property.Before": "['shutdown.target']",
        "org.systemd.property.After": json!(needed).to_string(),
    })
}

fn wait((pid, output_ended): &Running) -> u8 {
    let ended =
        rustix::io::retry_on_intr(|| waitpid(Some(*pid), WaitOptions::empty())).ok().flatten();
    _ = output_ended.recv_timeout(OUTPUT_PATIENCE);
    let code =
        ended.and_then(|(_, it)| it.exit_status().or(it.terminating_signal().map(|it| 128 + it)));
    code.and_then(|it| it.try_into().ok()).unwrap_or(u8::MAX)
}

/// Makes the container this process's child once runc has gone. Also catches the signals that
/// `nohup` and `&` ignore: a container would inherit that, and its shell could not trap them.
fn become_subreaper() -> io::Result<()> {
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
    // An earlier run's.
    _ = (fs::remove_dir_all(&state), fs::remove_file(&log));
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
            last_error(&log).unwrap_or(format!("runc ended with {status}")),
        ));
    }
    let pid = fs::read_to_string(pid)?.trim().parse().ok().filter(|pid| *pid > 0);
    pid.and_then(Pid::from_raw).ok_or_else(|| io::Error::other("runc gave no process id"))
}

fn last_error(log: &Path) -> Option<String> {
    let entry: Value = serde_json::from_str(fs::read_to_string(log).ok()?.lines().last()?).ok()?;
    let message = entry.get("msg")?.as_str()?;
    let preambles = ["runc run failed: ", "unable to start container process: "];
    Some(preambles.iter().fold(message, |rest, it| rest.trim_start_matches(it)).into())
}

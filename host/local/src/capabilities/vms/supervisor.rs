//! The process that starts one VM's qemu, keeps its console, and starts it again.

use std::fs::{self, File};
use std::io;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use delonix_linux::node::failed;
use delonix_linux::process::Process;
use delonix_linux::{LinuxHost, notes};
use delonix_model::{Fault, clip};
use serde::{Deserialize, Serialize};
use tokio::signal::unix::{SignalKind, signal};

use super::ledger::{VmFolder, VmNote, VmProgress};
use super::qemu;
use crate::capabilities::containers::helper::JsonChannel;
use crate::capabilities::containers::logs;
use crate::capabilities::firewall;
use crate::capabilities::links::tap;

pub const ROLE: &str = "__vm";
/// systemd signals qemu too, for which TERM would be a power cut and WINCH is nothing. The timeout
/// is above the longest grace. The guest keeps its network and its volumes until it is off.
pub const AT_SHUTDOWN: &[&str] = &[
    "KillSignal=SIGWINCH",
    "TimeoutStopSec=12min",
    "After=network.target local-fs.target remote-fs.target",
];
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
const TO_START: Duration = Duration::from_secs(50);

#[derive(Serialize, Deserialize)]
pub struct VmOrder {
    pub data_root: PathBuf,
    pub folder: VmFolder,
}

pub fn serve(mut channel: JsonChannel) -> io::Result<()> {
    let VmOrder { data_root, folder } = channel.receive()?;
    power_off_at_shutdown(folder.clone())?;
    let node = LinuxHost::new(&data_root);
    let (mut run, mut pause) = (start(&node, &folder), FIRST_PAUSE);
    channel.answer(&run);
    // A VM that cannot be started is lost or failed, which the next run mends.
    while let Ok((mut child, mut progress)) = run {
        let began = Instant::now();
        child.stdout.take().into_iter().for_each(|console| logs::keep(console, &folder.path));
        // qemu also exits with 0 at a signal, and then says so.
        let is_good =
            child.wait()?.success() && !last_error(&folder).contains("terminating on signal");
        progress.ended_well = Some(is_good);
        _ = notes::write(&folder.progress_file(), &progress);
        let Ok(Some(VmNote { policy, .. })) = folder.read() else { break };
        pause = if began.elapsed() > LONGEST_PAUSE { FIRST_PAUSE } else { pause };
        let until = Instant::now() + pause;
        let is_wanted = || {
            (if is_good { policy.on_success } else { policy.on_failure })
                && !folder.stopping().exists()
        };
        while is_wanted() && Instant::now() < until {
            std::thread::sleep(Duration::from_millis(50));
        }
        if !is_wanted() {
            break;
        }
        (run, pause) = (start(&node, &folder), (pause * 2).min(LONGEST_PAUSE));
    }
    Ok(())
}

/// Waits on a thread for the signal of [`AT_SHUTDOWN`]. The VM is then lost, so the next run starts it.
fn power_off_at_shutdown(folder: VmFolder) -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    let mut shutdown = {
        let _inside = runtime.enter();
        signal(SignalKind::window_change())?
    };
    let wait = move || {
        if runtime.block_on(shutdown.recv()).is_some() {
            let grace_ms = folder.read().ok().flatten().map_or(0, |it| it.policy.grace_ms);
            _ = qemu::end(&folder, Duration::from_millis(grace_ms.into()));
        }
    };
    std::thread::Builder::new().spawn(wait).map(drop)
}

fn last_error(folder: &VmFolder) -> String {
    clip(
        fs::read_to_string(folder.path.join("qemu.log"))
            .unwrap_or_default()
            .lines()
            .last()
            .unwrap_or_default(),
    )
}

fn start(node: &LinuxHost, folder: &VmFolder) -> Result<(Child, VmProgress), Fault> {
    let note = folder.read()?.ok_or_else(|| failed("start qemu", "its record is gone"))?;
    if let Some(adapter) = &note.shape.adapter {
        firewall::follow_withheld(node)?;
        tap::require_free(node, &adapter.port)?;
    }
    let mut command = Command::new(qemu::program()?);
    command
        .args(qemu::arguments(&note.shape))
        .current_dir(&folder.path)
        .stdin(Stdio::null())
        .stdout(Stdio::piped());
    let child =
        File::create(folder.path.join("qemu.log")).and_then(|log| command.stderr(log).spawn());
    let mut child = child.map_err(|error| failed("start qemu", error))?;
    match finish_start(node, folder, &note, &child) {
        Ok(progress) => Ok((child, progress)),
        Err(fault) => {
            _ = (child.kill(), child.wait());
            Err(fault)
        }
    }
}

/// Notes qemu, waits until it answers, and plugs it in.
fn finish_start(
    node: &LinuxHost,
    folder: &VmFolder,
    note: &VmNote,
    child: &Child,
) -> Result<VmProgress, Fault> {
    let (began, refusal) = (Instant::now(), || failed("start qemu", last_error(folder)));
    let qemu = child.id().try_into().ok().and_then(Process::find).ok_or_else(refusal)?;
    let mut progress = VmProgress { qemu, accelerated: false, ended_well: None };
    notes::write(&folder.progress_file(), &progress)?;
    progress.accelerated = loop {
        match qemu::ask(folder, "query-kvm") {
            Ok(answer) => break answer["enabled"] == true,
            Err(_)
                if began.elapsed() > TO_START
                    || progress.qemu.ends_within(Duration::from_millis(10)) =>
            {
                return Err(refusal());
            }
            Err(_) => {}
        }
    };
    notes::write(&folder.progress_file(), &progress)?;
    if let Some(adapter) = &note.shape.adapter {
        tap::plug(node, (&note.stack, &note.kind), &adapter.port, &adapter.bridge)?;
    }
    // A run that is stopping it may have looked before the first note.
    if folder.stopping().exists() {
        Err(failed("start qemu", "it is being stopped"))
    } else {
        Ok(progress)
    }
}

//! A container that has been started: how it is, and how it is ended.

use std::fs;
use std::time::{Duration, Instant};

use delonix_linux::node::{self, failed, invalid};
use delonix_linux::process::Process;
use delonix_model::Fault;
use delonix_runtime::Entrance;
use delonix_runtime::wit::containers as wit;
use delonix_runtime::wit::containers::Status;
use rustix::process::{Pid, Signal, kill_process_group};

use super::ledger::{Container, ContainerFolder, ContainerProgress, Pod};
use super::stop_signal;

/// How long a supervisor is given to finish a start, or to record an end.
const PATIENCE: Duration = Duration::from_secs(10);
const LONGEST_GRACE: Duration = Duration::from_secs(600);

/// The progress, once the supervisor is no longer about to change it.
fn settled(
    folder: &ContainerFolder,
    container: &Container,
) -> Result<Option<ContainerProgress>, Fault> {
    let deadline = Instant::now() + PATIENCE;
    loop {
        let is_final = !container.supervisor.is_alive() || Instant::now() > deadline;
        match folder.progress()? {
            Some(ContainerProgress::Started(first)) if first.is_alive() => {
                return Ok(Some(ContainerProgress::Started(first)));
            }
            progress if is_final || matches!(progress, Some(ContainerProgress::Exited(_))) => {
                return Ok(progress);
            }
            _ => std::thread::sleep(Duration::from_millis(5)),
        }
    }
}

/// Its status, and its first process if that is `running`.
pub fn status(
    pod: &Pod,
    folder: &ContainerFolder,
    container: &Container,
) -> Result<(Status, Option<Process>), Fault> {
    Ok(match settled(folder, container)? {
        Some(ContainerProgress::Exited(code)) => (Status::Exited(code), None),
        Some(ContainerProgress::Started(first))
            if [&first, &container.supervisor, &pod.holder].iter().all(|it| it.is_alive()) =>
        {
            (Status::Running(first.pid.unsigned_abs()), Some(first))
        }
        _ => (Status::Lost, None),
    })
}

pub fn describe(pod: &Pod, folder: &ContainerFolder) -> Result<Option<wit::Container>, Fault> {
    let Some(container) = folder.read()? else { return Ok(None) };
    // Before the status, so that they were read from a cgroup that was still there.
    let live = container.cgroup.limits(container.limits);
    let (status, first) = status(pod, folder, &container)?;
    let limits = if first.is_some() { live? } else { container.limits };
    let stale = first.and_then(|_| container.directories.iter().find(|it| it.is_stale()));
    let stale_mount = stale.map(|mount| mount.target.to_string_lossy().into_owned());
    let Container { image, image_digest, started_ms, labels, .. } = container;
    let (name, extras) = (folder.name.clone(), String::new());
    Ok(Some(wit::Container {
        name,
        image,
        image_digest,
        status,
        started_ms,
        stale_mount,
        limits: limits.into(),
        labels,
        extras,
    }))
}

/// By runc, whose state is in the supervisor's mount namespace. A command gets all the container's confinement.
pub fn entrance(pod: &Pod, folder: &ContainerFolder) -> Result<Entrance, Fault> {
    node::require_root("enter containers")?;
    let container = match folder.read()? {
        Some(container) if status(pod, folder, &container)?.1.is_some() => container,
        _ => return Err(invalid(format!("the container `{}` does not run", folder.name))),
    };
    let start = [
        node::program("nsenter", "util-linux")?.display().to_string(),
        format!("--mount=/proc/{}/ns/mnt", container.supervisor.pid),
        "--".into(),
        node::program("runc", "runc")?.display().to_string(),
        format!("--root={}", folder.layer().join("bundle/state").display()),
        "exec".into(),
    ];
    let (name, terminal) =
        ([container.cgroup.name], ["--tty", "--env=TERM=xterm"].map(String::from));
    Ok(Entrance {
        plain: [&start[..], &name].concat(),
        with_terminal: [&start[..], &terminal, &name].concat(),
    })
}

/// Ends containers side by side, in whatever state they are, and leaves no process or cgroup.
pub fn stop(folders: &[ContainerFolder], grace: Duration) -> Result<(), Fault> {
    let mut stopping = Vec::new();
    for folder in folders {
        let Some(container) = folder.read()? else { continue };
        let first = match settled(folder, &container)? {
            Some(ContainerProgress::Started(first)) => Some(first),
            _ => None,
        };
        let signal = stop_signal::numbered(container.stop_signal);
        let was_asked =
            first.as_ref().is_some_and(|it| would_hear(it, signal) && it.signal(signal));
        stopping.push((folder, container, first, was_asked));
    }
    let deadline = Instant::now() + grace.min(LONGEST_GRACE);
    for (folder, Container { supervisor, cgroup, .. }, first, was_asked) in stopping {
        if let Some(first) = &first {
            if was_asked {
                first.ends_within(deadline.saturating_duration_since(Instant::now()));
            }
            first.signal(Signal::KILL);
        }
        if !supervisor.ends_within(PATIENCE) {
            // Its group has the runc that it may be waiting for.
            _ = Pid::from_raw(supervisor.pid).map(|group| kill_process_group(group, Signal::KILL));
        }
        cgroup.remove()?;
        if !supervisor.ends_within(PATIENCE) {
            return Err(failed(
                format_args!("stop {}", folder.name),
                "its supervisor does not end",
            ));
        }
    }
    Ok(())
}

/// The kernel drops a signal to a namespace's first process, unless that process catches it, blocks
/// it or waits for it. In doubt, it would hear.
fn would_hear(process: &Process, signal: Signal) -> bool {
    let read = |name| fs::read_to_string(format!("/proc/{}/{name}", process.pid)).ok();
    let look = || {
        let status = read("status")?;
        let has = |field| {
            let mask = status.lines().find_map(|line| line.strip_prefix(field))?;
            Some(u128::from_str_radix(mask.trim(), 16).ok()? >> (signal.as_raw() - 1) & 1 == 1)
        };
        // While it waits for a signal, that signal does not show as blocked.
        let place = read("wchan")?;
        let is_untold = place == "0" && status.contains("\nState:\tS");
        Some(has("SigCgt:")? || has("SigBlk:")? || place.contains("sigtimedwait") || is_untold)
    };
    // It may pass from waiting to blocking between the two files.
    (0..3).any(|_| look().unwrap_or(true))
}

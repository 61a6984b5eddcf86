//! A container that has been started: how it is, and how it is ended.

use std::fs;
use std::time::{Duration, Instant};

use delonix_linux::LinuxHost;
use delonix_linux::node::{self, failed, invalid};
use delonix_linux::process::Process;
use delonix_model::Fault;
use delonix_runtime::Entrance;
use delonix_runtime::wit::containers as wit;
use delonix_runtime::wit::containers::Status;
use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::json;

use super::ledger::{Container, ContainerFolder, ContainerProgress, Pod, PodFolder};
use super::traffic;
use super::{action, stop_signal};

/// How long a supervisor is given to finish a start, or to record an end.
const PATIENCE: Duration = Duration::from_secs(10);
pub const LONGEST_GRACE: Duration = Duration::from_secs(600);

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
        // `settled` has just seen it alive, unless its supervisor is gone. It may have ended since.
        Some(ContainerProgress::Started(first))
            if container.supervisor.is_alive() && pod.holder.is_alive() =>
        {
            (Status::Running(first.pid.unsigned_abs()), Some(first))
        }
        // Its supervisor may have noted an exit and gone meanwhile.
        _ if let Some(ContainerProgress::Exited(code)) = folder.progress()? => {
            (Status::Exited(code), None)
        }
        _ => (Status::Lost, None),
    })
}

pub fn describe(pod: &Pod, folder: &ContainerFolder) -> Result<Option<wit::Container>, Fault> {
    let Some(container) = folder.read()? else { return Ok(None) };
    // Before the status, so that they were read from a cgroup that was still there.
    let live = container.cgroup.limits(container.limits);
    // Also before it, so that an earlier run's exit never passes for that of the last restart.
    let restarts = folder.health()?.map(|it| it.restarts);
    let (status, first) = status(pod, folder, &container)?;
    let limits = if first.is_some() { live? } else { container.limits };
    let health = folder.health()?;
    let extras = json!({
        "ready": first.is_some() && health.as_ref().is_none_or(|it| it.ready),
        "restarts": restarts,
        "problem": health.and_then(|it| it.problem),
    });
    let stale = first.and_then(|_| container.directories.iter().find(|it| it.is_stale()));
    let stale_mount = stale.map(|mount| mount.target.to_string_lossy().into_owned());
    let Container { image, image_digest, started_ms, labels, .. } = container;
    let (name, extras) = (folder.name.clone(), extras.to_string());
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

/// A command gets all the container's confinement.
pub fn entrance(pod: &Pod, folder: &ContainerFolder) -> Result<Entrance, Fault> {
    node::require_root("enter containers")?;
    let container = match folder.read()? {
        Some(container) if status(pod, folder, &container)?.1.is_some() => container,
        _ => return Err(invalid(format!("the container `{}` does not run", folder.name))),
    };
    let start = action::exec_words(folder, &container)?;
    let (name, terminal) =
        ([container.cgroup.name], ["--tty", "--env=TERM=xterm"].map(String::from));
    Ok(Entrance {
        plain: [&start[..], &name].concat(),
        with_terminal: [&start[..], &terminal, &name].concat(),
    })
}

/// Ends containers side by side, in whatever state they are, and leaves no process or cgroup.
pub fn stop(
    (node, place, pod): (&LinuxHost, &PodFolder, Option<&Pod>),
    folders: &[ContainerFolder],
    grace: Duration,
) -> Result<(), Fault> {
    for folder in folders {
        folder.read()?.iter().try_for_each(|_| folder.begin_stopping())?;
    }
    // No new connection is to meet one that is ending. A broken firewall must not keep it running.
    _ = traffic::follow(node, place);
    std::thread::scope(|scope| {
        let begin = |folder| {
            std::thread::Builder::new().spawn_scoped(scope, move || stop_one(pod, folder, grace))
        };
        Vec::from_iter(folders.iter().map(begin)).into_iter().try_for_each(|thread| {
            let ended = thread.map_err(|error| failed("start a thread", error))?.join();
            ended.unwrap_or_else(|_| Err(failed("stop a container", "its thread was lost")))
        })
    })
}

fn stop_one(pod: Option<&Pod>, folder: &ContainerFolder, grace: Duration) -> Result<(), Fault> {
    let Some(container) = folder.read()? else { return Ok(()) };
    if let Some(ContainerProgress::Started(first)) = settled(folder, &container)? {
        end(&first, (pod, folder, &container), grace);
    }
    let Container { supervisor, cgroup, .. } = container;
    if !supervisor.ends_within(PATIENCE) {
        // Its group has the runc that it may be waiting for.
        _ = Pid::from_raw(supervisor.pid).map(|group| kill_process_group(group, Signal::KILL));
    }
    cgroup.remove()?;
    match supervisor.ends_within(PATIENCE) {
        true => Ok(()),
        false => Err(failed(format_args!("stop {}", folder.name), "its supervisor does not end")),
    }
}

/// Its hook and its stop signal share the grace. Then it is killed.
pub fn end(
    first: &Process,
    (pod, folder, container): (Option<&Pod>, &ContainerFolder, &Container),
    grace: Duration,
) {
    let (began, grace) = (Instant::now(), grace.min(LONGEST_GRACE));
    if let Some((hook, pod)) = container
        .supervision
        .pre_stop
        .as_ref()
        .zip(pod)
        .filter(|_| !grace.is_zero() && first.is_alive())
    {
        _ = action::perform(hook, (pod, folder, container), grace);
    }
    let signal = stop_signal::numbered(container.stop_signal);
    if would_receive(first, signal) && first.signal(signal) {
        first.ends_within(grace.saturating_sub(began.elapsed()));
    }
    first.signal(Signal::KILL);
}

/// The kernel drops a signal to a namespace's first process, unless that process catches it, blocks
/// it or waits for it. True if that cannot be told.
fn would_receive(process: &Process, signal: Signal) -> bool {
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

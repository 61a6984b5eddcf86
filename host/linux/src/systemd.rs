//! Under systemd, only systemd may make cgroups. So each container, and each process that outlives a
//! run, gets a scope of its own, and does not end with the session or the unit that started it.

use std::path::Path;
use std::process::Command;

use delonix_model::Fault;

use crate::node;

pub const SLICE: &str = "system.slice";

/// As `sd_booted` tells.
pub fn is_running() -> bool {
    Path::new("/run/systemd/system").is_dir()
}

/// Whether the machine is shutting down. False if that cannot be told.
pub fn is_shutting_down() -> bool {
    let Ok(systemctl) = node::program("systemctl", "systemd") else { return false };
    // It exits with 0 only at `running`.
    let answer = Command::new(systemctl).arg("is-system-running").output();
    answer.is_ok_and(|it| it.stdout == b"stopping\n")
}

/// A command whose process has left the run's cgroup before `program` takes it over.
/// `properties` are the scope's, each as `NAME=VALUE`.
pub fn in_own_scope(
    program: &Path,
    description: &str,
    properties: &[&str],
) -> Result<Command, Fault> {
    let mut command = Command::new(node::program("systemd-run", "systemd")?);
    command.args(["--scope", "--quiet", "--collect", "--slice", SLICE]);
    command.args(properties.iter().map(|it| format!("--property={it}")));
    command.arg(format!("--description=delonix-host {description}")).arg("--").arg(program);
    Ok(command)
}

/// The unit of a process that was started by [`in_own_scope`].
pub fn own_scope() -> Option<String> {
    let cgroups = std::fs::read_to_string("/proc/self/cgroup").ok()?;
    cgroups.split(['/', '\n']).rfind(|it| it.ends_with(".scope")).map(Into::into)
}

pub fn systemctl(arguments: &[&str]) -> Result<(), Fault> {
    node::run(Command::new(node::program("systemctl", "systemd")?).args(arguments), &[]).map(drop)
}

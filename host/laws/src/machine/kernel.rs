//! What the kernel holds for a world.

use std::fs;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use delonix_linux::node::{failed, program};
use delonix_model::Fault;
use rustix::fs::{fstat, stat};
use rustix::mount::{UnmountFlags, unmount};
use rustix::process::{Pid, Signal, getpid, kill_process};
use serde_json::Value;

use super::IsolationProof;

/// How long killed processes may take to end.
const KILL_TIMEOUT: Duration = Duration::from_secs(10);

/// Those of this thread's network namespace.
pub fn links() -> Result<Vec<String>, Fault> {
    let table = fs::read_to_string("/proc/thread-self/net/dev");
    let table = table.map_err(|error| failed("list the links", error))?;
    let names = table.lines().filter_map(|line| line.split_once(':'));
    Ok(names.map(|(name, _)| format!("the link {}", name.trim())).collect())
}

/// Tables, chains, rules, sets and their elements. Without nft, none can have been made.
pub fn rules() -> Result<Vec<String>, Fault> {
    let Ok(nft) = program("nft", "nftables") else { return Ok(Vec::new()) };
    let unread = |error: &dyn std::fmt::Display| failed("list the firewall's rules", error);
    let output = Command::new(nft).args(["--json", "--stateless", "list", "ruleset"]).output();
    let listing = output.map_err(|error| unread(&error))?.stdout;
    let listing: Value = serde_json::from_slice(&listing).map_err(|error| unread(&error))?;
    let objects = listing["nftables"].as_array().into_iter().flatten();
    let mut found = Vec::new();
    for (sort, object) in objects.filter_map(Value::as_object).flatten() {
        let name = object.get("name").or(object.get("expr"));
        found.extend(name.map(|name| format!("the firewall's {sort} {name}")));
        let elements = object["elem"].as_array().into_iter().flatten();
        found.extend(elements.map(|element| format!("the firewall's element {element}")));
    }
    Ok(found)
}

struct SeenProcess {
    id: i32,
    parent: i32,
    name: String,
}

/// All that are alive in a network namespace.
fn processes(_: IsolationProof, network: &OwnedFd) -> Vec<SeenProcess> {
    let Ok(network) = fstat(network) else { return Vec::new() };
    let read = |entry: fs::DirEntry| {
        let id = entry.file_name().to_str()?.parse().ok()?;
        stat(entry.path().join("ns/net")).ok().filter(|it| it.st_ino == network.st_ino)?;
        let status = fs::read_to_string(entry.path().join("status")).ok()?;
        let field = |name| status.lines().find_map(|line| line.strip_prefix(name)).map(str::trim);
        let (parent, name) = (field("PPid:")?.parse().ok()?, field("Name:")?.into());
        Some(SeenProcess { id, parent, name })
    };
    fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(read).collect()
}

/// Such as DNS servers and supervisors. What those start in turn may come and go.
pub fn daemons(isolation: IsolationProof, network: &OwnedFd) -> Vec<String> {
    let started = processes(isolation, network)
        .into_iter()
        .filter(|it| [1, getpid().as_raw_pid()].contains(&it.parent));
    started.map(|process| format!("the process {}", process.name)).collect()
}

pub fn end_processes(isolation: IsolationProof, network: &OwnedFd) {
    let began = Instant::now();
    while let others @ [_, ..] = processes(isolation, network).as_slice()
        && began.elapsed() < KILL_TIMEOUT
    {
        for id in others.iter().filter_map(|process| Pid::from_raw(process.id)) {
            _ = kill_process(id, Signal::KILL);
        }
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// In the order in which they were made.
pub fn mounts_below(dir: &Path) -> Vec<PathBuf> {
    let table = fs::read("/proc/self/mountinfo").unwrap_or_default();
    let escapes = [(r"\040", " "), (r"\011", "\t"), (r"\012", "\n"), (r"\134", r"\")];
    let plain =
        |path: &str| escapes.iter().fold(path.to_owned(), |it, (from, to)| it.replace(from, to));
    let table = String::from_utf8_lossy(&table);
    let paths = table.lines().filter_map(|line| line.split(' ').nth(4)).map(plain);
    paths.map(PathBuf::from).filter(|path| path.starts_with(dir)).collect()
}

pub fn unmount_below(dir: &Path) {
    for path in mounts_below(dir).iter().rev() {
        _ = unmount(path, UnmountFlags::DETACH | UnmountFlags::NOFOLLOW);
    }
}

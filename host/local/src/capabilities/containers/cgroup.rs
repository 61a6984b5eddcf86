//! A container's cgroup, which runc makes: one directory under cgroup v2, else one in each
//! hierarchy. It has no parent of ours, which would be left behind. Under systemd it is a scope.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use delonix_linux::node::failed;
use delonix_linux::notes::unless_absent;
use delonix_linux::process::Process;
use delonix_linux::systemd;
use delonix_linux::systemd::SLICE;
use delonix_model::Fault;
use rustix::process::Signal;
use serde::{Deserialize, Serialize};

use super::token::random;

const ROOT: &str = "/sys/fs/cgroup";
/// The microseconds over which a share of processors is counted.
pub const PERIOD: u64 = 100_000;
/// Processes and threads together: a quarter of the fewest pids that a machine has by default.
const MOST_TASKS: u32 = 8192;
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CgroupLimits {
    pub memory_bytes: Option<u64>,
    pub milli_cpus: Option<u32>,
}

impl CgroupLimits {
    /// The microseconds of each period that may be used.
    pub fn quota(self) -> Option<u64> {
        self.milli_cpus.map(|milli| u64::from(milli) * PERIOD / 1000)
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Cgroup {
    pub name: String,
    /// runc has systemd make it.
    #[serde(default)]
    pub is_scope: bool,
}

impl Cgroup {
    /// Random, since cgroups are the whole machine's, whatever its data directories.
    pub fn new() -> Result<Self, Fault> {
        Ok(Self { name: format!("delonix-{}", random::<12>()?), is_scope: systemd::is_running() })
    }

    /// Its `cgroupsPath`.
    pub fn for_runc(&self) -> String {
        match self.is_scope {
            true => format!("{SLICE}:{}", self.name.replacen('-', ":", 1)),
            false => format!("/{}", self.name),
        }
    }

    fn unit(&self) -> String {
        format!("{}.scope", self.name)
    }

    /// Below the root of each hierarchy.
    fn path(&self) -> String {
        if self.is_scope { format!("{SLICE}/{}", self.unit()) } else { self.name.clone() }
    }

    /// `set` is what was asked for, and is given where the kernel has only rounded it.
    pub fn limits(&self, set: CgroupLimits) -> Result<CgroupLimits, Fault> {
        LimitFiles::of(ROOT.as_ref(), &self.path()).read(set)
    }

    pub fn set(&self, limits: CgroupLimits) -> Result<(), Fault> {
        // As in `runc update`, both are told: the kernel, since systemd passes on no refusal, and
        // systemd, which would else put back the old limits.
        LimitFiles::of(ROOT.as_ref(), &self.path()).write(limits)?;
        if !self.is_scope {
            return Ok(());
        }
        let key = if is_unified(ROOT.as_ref()) { "MemoryMax" } else { "MemoryLimit" };
        let memory = limits.memory_bytes.map_or("infinity".into(), |bytes| bytes.to_string());
        let share = limits.milli_cpus.map(|milli| format!("{}.{}%", milli / 10, milli % 10));
        let (memory, share) = (format!("{key}={memory}"), share.unwrap_or_default());
        let unit = self.unit();
        systemd::systemctl(&[
            "set-property",
            "--runtime",
            &unit,
            &memory,
            &format!("CPUQuota={share}"),
        ])
    }

    /// Kills all that is in it, and removes it.
    pub fn remove(&self) -> Result<(), Fault> {
        if self.is_scope {
            // Each fails once the scope is gone. What is left is what runc made beside systemd.
            for verb in [&["kill", "--signal=KILL"][..], &["stop"], &["reset-failed"]] {
                _ = systemd::systemctl(&[verb, &[&self.unit()]].concat());
            }
        }
        let root = Path::new(ROOT);
        let hierarchies = if is_unified(root) { vec![root.into()] } else { folders_in(root) };
        let deadline = Instant::now() + PATIENCE;
        hierarchies.iter().try_for_each(|it| remove(&it.join(self.path()), deadline))
    }
}

/// `None` if the machine has no controller for it, where runc would refuse to start.
pub fn most_tasks() -> Option<u32> {
    let root = Path::new(ROOT);
    let can_limit = match fs::read_to_string(root.join("cgroup.controllers")) {
        Ok(controllers) => controllers.split_whitespace().any(|it| it == "pids"),
        Err(_) => root.join("pids/cgroup.procs").exists(),
    };
    can_limit.then_some(MOST_TASKS)
}

fn is_unified(root: &Path) -> bool {
    root.join("cgroup.controllers").exists()
}

fn folders_in(path: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(path).into_iter().flatten().flatten();
    entries.filter(|it| it.file_type().is_ok_and(|it| it.is_dir())).map(|it| it.path()).collect()
}

fn remove(cgroup: &Path, deadline: Instant) -> Result<(), Fault> {
    let members = || {
        let list = fs::read_to_string(cgroup.join("cgroup.procs")).unwrap_or_default();
        Vec::from_iter(list.lines().filter_map(|pid| pid.parse::<i32>().ok()))
    };
    loop {
        match fs::remove_dir(cgroup) {
            Err(error) if error.kind() == ErrorKind::ResourceBusy && Instant::now() < deadline => {}
            // A hierarchy that is mounted read-only says so even of what it does not have.
            Err(_) if !cgroup.exists() => return Ok(()),
            other => return unless_absent("remove", cgroup, other).map(drop),
        }
        let found: Vec<_> = members().into_iter().filter_map(Process::find).collect();
        // A pid may have passed to a stranger before it was looked up.
        let still = members();
        for process in found.iter().filter(|process| still.contains(&process.pid)) {
            process.signal(Signal::KILL);
        }
        folders_in(cgroup).iter().try_for_each(|inner| remove(inner, deadline))?;
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// The files that hold the limits. Each starts with a number, or with the word for no limit.
struct LimitFiles {
    memory: PathBuf,
    quota: PathBuf,
    no_limit: &'static str,
}

impl LimitFiles {
    fn of(root: &Path, name: &str) -> Self {
        let (memory, quota, no_limit) = match is_unified(root) {
            true => (format!("{name}/memory.max"), format!("{name}/cpu.max"), "max"),
            false => (
                format!("memory/{name}/memory.limit_in_bytes"),
                format!("cpu/{name}/cpu.cfs_quota_us"),
                "-1",
            ),
        };
        Self { memory: root.join(memory), quota: root.join(quota), no_limit }
    }

    fn read(&self, set: CgroupLimits) -> Result<CgroupLimits, Fault> {
        let number = |path: &Path| {
            let text = unless_absent("read", path, fs::read_to_string(path))?.unwrap_or_default();
            let number = text.split_whitespace().next().and_then(|it| it.parse::<u64>().ok());
            // Under v1, no limit of memory reads as nearly the largest number.
            Ok::<_, Fault>(number.filter(|number| *number < 1 << 62))
        };
        const LARGEST_PAGE: u64 = 64 << 10;
        let unrounded = |bytes: u64| {
            set.memory_bytes
                .filter(|set| (bytes..bytes + LARGEST_PAGE).contains(set))
                .unwrap_or(bytes)
        };
        let milli = |quota: u64| (quota / (PERIOD / 1000)).try_into().unwrap_or(u32::MAX);
        Ok(CgroupLimits {
            memory_bytes: number(&self.memory)?.map(unrounded),
            milli_cpus: number(&self.quota)?.map(milli),
        })
    }

    /// Under v2, the memory that cannot be reclaimed. Below that, v1 refuses a limit, and v2 kills.
    fn pinned_memory(&self) -> Option<u64> {
        let read = |name| fs::read_to_string(self.memory.with_file_name(name)).ok();
        let (current, stat) =
            (read("memory.current")?.trim().parse::<u64>().ok()?, read("memory.stat")?);
        let lines = stat.lines().filter_map(|line| line.split_once(' '));
        let cache = lines.filter(|(name, _)| ["active_file", "inactive_file"].contains(name));
        Some(current.saturating_sub(cache.filter_map(|(_, bytes)| bytes.parse::<u64>().ok()).sum()))
    }

    fn write(&self, limits: CgroupLimits) -> Result<(), Fault> {
        if limits.memory_bytes.zip(self.pinned_memory()).is_some_and(|(limit, used)| limit < used) {
            return Err(failed("limit the container's memory", "more is in use"));
        }
        let files = [
            ("memory", &self.memory, limits.memory_bytes),
            ("processors", &self.quota, limits.quota()),
        ];
        for (what, path, value) in files {
            let cause =
                match fs::write(path, value.map_or(self.no_limit.into(), |it| it.to_string())) {
                    Ok(()) => continue,
                    Err(_) if !path.exists() && value.is_none() => continue,
                    Err(_) if !path.exists() => {
                        "this machine has no cgroup controller for it".into()
                    }
                    Err(error) if error.kind() == ErrorKind::ResourceBusy => {
                        "more is in use".into()
                    }
                    Err(error) => error.to_string(),
                };
            return Err(failed(format_args!("limit the container's {what}"), cause));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A machine has its controllers under one version only, so v2's files are stood in for.
    #[test]
    fn limits_are_read_and_written_in_the_files_of_cgroup_v2() {
        let root = tempfile::tempdir().unwrap();
        let file = |name: &str| root.path().join(name);
        fs::create_dir(file("c")).unwrap();
        fs::write(file("cgroup.controllers"), "cpu memory\n").unwrap();
        fs::write(file("c/memory.max"), "9998336\n").unwrap();
        fs::write(file("c/cpu.max"), "max 100000\n").unwrap();
        let files = LimitFiles::of(root.path(), "c");
        let asked = CgroupLimits { memory_bytes: Some(10_000_000), milli_cpus: None };
        assert_eq!(files.read(asked).unwrap(), asked);
        assert_eq!(files.read(CgroupLimits::default()).unwrap().memory_bytes, Some(9_998_336));

        let half = CgroupLimits { memory_bytes: None, milli_cpus: Some(500) };
        files.write(half).unwrap();
        let texts = ["c/memory.max", "c/cpu.max"].map(|it| fs::read_to_string(file(it)).unwrap());
        assert_eq!(texts, ["max", "50000"]);
        assert_eq!(files.read(asked).unwrap(), half);

        fs::write(file("c/memory.current"), "30000000\n").unwrap();
        fs::write(file("c/memory.stat"), "anon 12000000\ninactive_file 18000000\n").unwrap();
        assert!(files.write(asked).unwrap_err().message.contains("more is in use"));
        assert_eq!(fs::read_to_string(file("c/memory.max")).unwrap(), "max");
        files.write(CgroupLimits { memory_bytes: Some(13_000_000), ..asked }).unwrap();
    }
}

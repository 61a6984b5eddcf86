//! A container as the OCI runtime specification describes one to runc.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::cgroup::{Cgroup, CgroupLimits, PERIOD};
use super::extras::Requests;
use super::user::User;
use super::{cgroup, seccomp};

/// What these show is the whole machine's, whatever the namespaces.
const MASKED: [&str; 13] = [
    "/proc/acpi",
    "/proc/asound",
    "/proc/interrupts",
    "/proc/kcore",
    "/proc/keys",
    "/proc/kpagecgroup",
    "/proc/latency_stats",
    "/proc/sched_debug",
    "/proc/scsi",
    "/proc/timer_list",
    "/proc/timer_stats",
    "/sys/devices/virtual/powercap",
    "/sys/firmware",
];
/// Root could change the whole machine through these, with no capability.
const READ_ONLY: [&str; 5] =
    ["/proc/bus", "/proc/fs", "/proc/irq", "/proc/sys", "/proc/sysrq-trigger"];

#[derive(Serialize, Deserialize)]
pub struct RuncConfig {
    pub hostname: String,
    pub args: Vec<String>,
    pub env: Vec<String>,
    pub cwd: String,
    pub user: User,
    pub capabilities: Vec<String>,
    pub read_only_root: bool,
    pub unconfined: bool,
    pub privileged: bool,
    pub cgroup: Cgroup,
    pub limits: CgroupLimits,
    pub requests: Requests,
}

impl RuncConfig {
    /// `shared` has the type and the path of each of the pod's namespaces.
    pub fn to_oci(&self, mounts: Vec<Value>, shared: &[(&str, String)]) -> Value {
        let names: Vec<_> = self.capabilities.iter().map(String::as_str).collect();
        let set: Vec<_> = names.iter().map(|name| format!("CAP_{name}")).collect();
        let own = ["pid", "mount", "cgroup"].map(|sort| json!({"type": sort}));
        let shared = shared.iter().map(|(sort, path)| json!({"type": sort, "path": path}));
        let is_guarded = !self.privileged;
        let tasks = cgroup::most_tasks().filter(|_| is_guarded);
        let files = rustix::process::getrlimit(rustix::process::Resource::Nofile);
        // As Kubernetes counts them.
        let shares = self
            .requests
            .milli_cpus
            .map(|milli| (u64::from(milli) * 1024 / 1000).clamp(2, 262_144));
        let reserved =
            self.requests.memory_bytes.map(|it| it.min(self.limits.memory_bytes.unwrap_or(it)));
        json!({
            "ociVersion": "1.0.2",
            "hostname": self.hostname,
            "root": {"path": "rootfs", "readonly": self.read_only_root},
            "mounts": Vec::from_iter(self.kernel_mounts().into_iter().chain(mounts)),
            "process": {
                "args": self.args,
                "env": self.env,
                "cwd": self.cwd,
                "user": self.user,
                "capabilities": {"bounding": set, "effective": set, "permitted": set},
                // The supervisor's own, which runc's runtime would else change.
                "rlimits": [{"type": "RLIMIT_NOFILE", "soft": files.current, "hard": files.maximum}],
                "noNewPrivileges": is_guarded,
            },
            "linux": {
                "namespaces": Vec::from_iter(shared.chain(own)),
                "cgroupsPath": self.cgroup.for_runc(),
                "resources": {
                    // runc adds null, zero, full, random, urandom, the terminals and, in some versions, tun.
                    "devices": [{"allow": false, "access": "rwm"}],
                    "memory": {"limit": self.limits.memory_bytes, "reservation": reserved},
                    "cpu": {"quota": self.limits.quota(), "period": self.limits.quota().map(|_| PERIOD), "shares": shares},
                    "pids": tasks.map(|most| json!({"limit": most})),
                },
                "maskedPaths": is_guarded.then_some(MASKED),
                "readonlyPaths": is_guarded.then_some(READ_ONLY),
                "seccomp": (is_guarded && !self.unconfined).then(|| seccomp::filter(&names)),
            },
        })
    }

    fn kernel_mounts(&self) -> [Value; 6] {
        let sys = if self.privileged { "nosuid nodev noexec" } else { "nosuid nodev noexec ro" };
        let mounts = [
            ("/proc", "proc", "nosuid nodev noexec"),
            ("/dev", "tmpfs", "nosuid mode=755 size=64m"),
            ("/dev/pts", "devpts", "nosuid noexec newinstance ptmxmode=0666 mode=0620 gid=5"),
            ("/dev/mqueue", "mqueue", "nosuid nodev noexec"),
            ("/sys", "sysfs", sys),
            ("/sys/fs/cgroup", "cgroup", sys),
        ];
        mounts.map(|(target, sort, options)| {
            let options: Vec<_> = options.split(' ').collect();
            json!({"destination": target, "type": sort, "source": sort, "options": options})
        })
    }
}

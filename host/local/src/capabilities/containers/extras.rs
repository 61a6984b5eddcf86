//! What the records of `wit/containers.wit` have in their `extras`.

use std::net::Ipv4Addr;
use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use crate::capabilities::extras::read;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct PodExtras {
    pub addresses: Vec<Ipv4Addr>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct MountExtras {
    pub sub_path: Option<String>,
    pub mode: Option<u32>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ContainerExtras {
    pub requests: Requests,
    pub groups: Vec<u32>,
    pub fs_group: Option<u32>,
    pub non_root: bool,
    pub supervision: Supervision,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Requests {
    pub memory_bytes: Option<u64>,
    pub milli_cpus: Option<u32>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Supervision {
    pub restart: RestartPolicy,
    pub startup: Option<HealthProbe>,
    pub readiness: Option<HealthProbe>,
    pub liveness: Option<HealthProbe>,
    pub post_start: Option<ProbeAction>,
    pub pre_stop: Option<ProbeAction>,
    pub grace_ms: u32,
    pub deadline_ms: Option<u64>,
}

impl Supervision {
    /// Whether it is ready as soon as it runs.
    pub fn is_ready_at_once(&self) -> bool {
        self.startup.is_none() && self.readiness.is_none() && self.post_start.is_none()
    }

    pub fn grace(&self) -> Duration {
        Duration::from_millis(self.grace_ms.into())
    }
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct RestartPolicy {
    on_success: bool,
    on_failure: bool,
    most: Option<u32>,
}

impl RestartPolicy {
    pub fn revives(self, has_failed: bool, restarts: u32) -> bool {
        (if has_failed { self.on_failure } else { self.on_success })
            && self.most.is_none_or(|most| restarts < most)
    }
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HealthProbe {
    pub action: ProbeAction,
    pub delay_ms: u64,
    pub period_ms: u64,
    pub timeout_ms: u64,
    pub successes: u32,
    pub failures: u32,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum ProbeAction {
    Exec(Vec<String>),
    Tcp(u16),
    Http { port: u16, path: String, https: bool, headers: Vec<(String, String)> },
    SleepMs(u64),
}

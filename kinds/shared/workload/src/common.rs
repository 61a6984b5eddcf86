//! The fields that a Pod and a Container write alike.

use std::time::Duration;

use delonix_sdk::containers::{Action, Limits, Probe, Signal};
use delonix_sdk::prelude::*;

use crate::values::{self, Cpus, Port, Restart, Size};
use crate::{Reader, Workload, is_empty};

pub const DEFAULT_TIMEOUT: u32 = 60;

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema, Spec)]
#[serde(rename_all = "camelCase")]
pub struct Common {
    /// Its host name; the document's name if unset.
    #[schemars(length(min = 1, max = 64))]
    pub hostname: Option<String>,
    /// Ports of the machine that lead to it, each `[ADDRESS:]PORT:CONTAINER_PORT[/udp]`, with single ports or
    /// ranges such as `9000-9002`. They need a Network.
    #[spec(hot, set)]
    pub ports: Option<Vec<String>>,
    /// The port that it serves, as an output for other documents. It opens nothing.
    #[spec(hot)]
    #[schemars(range(min = 1))]
    pub expose: Option<u16>,
    /// Whether a container that has exited is started again: `always` (the default),
    /// `on-failure`, `on-failure:MAX` or `no`. Also `Always`, `OnFailure`, `Never` and
    /// `unless-stopped`.
    #[spec(hot)]
    pub restart_policy: Option<String>,
    /// What must hold before it counts as ready. Its dependents wait for that, and so does traffic.
    #[spec(hot)]
    pub readiness: Option<Readiness>,
    /// Any values, such as a File's digest. When they change, it is reloaded.
    #[spec(hot)]
    pub reload_on: Option<Value>,
    /// The signal that reloads it, such as `HUP`. If unset, a reload is a restart.
    #[spec(hot)]
    pub reload_signal: Option<String>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Readiness {
    /// A port that must accept a connection.
    #[schemars(range(min = 1))]
    pub tcp: u16,
    /// How long a change waits for that; 60 if unset.
    #[schemars(range(min = 1))]
    pub timeout_seconds: Option<u32>,
}

impl Readiness {
    pub fn timeout(&self) -> Duration {
        Duration::from_secs(self.timeout_seconds.unwrap_or(DEFAULT_TIMEOUT).into())
    }

    pub fn probe(&self) -> Probe {
        Probe {
            action: Action::Tcp(self.tcp),
            delay_ms: 0,
            period_ms: 2000,
            timeout_ms: 1000,
            successes: 1,
            failures: 2,
        }
    }
}

impl Common {
    pub fn normalise(&mut self, reader: &Reader) -> Result<()> {
        for (at, written) in self.ports.take().into_iter().flatten().enumerate() {
            let ports = reader.read(&format!("ports[{at}]"), &written, Port::range)?;
            let spelt =
                ports.map_or(vec![written], |all| all.iter().map(Port::to_string).collect());
            self.ports.get_or_insert_default().extend(spelt);
        }
        let policy = self.restart_policy.get_or_insert_with(|| Restart::default().to_string());
        reader.respell::<Restart>("restartPolicy", policy)?;
        self.reload_on.take_if(|it| (it.is_array() || it.is_object()) && is_empty(it));
        if let Some(signal) = self.reload_signal.as_mut().filter(|it| !reader.is_gap(it)) {
            let upper = signal.to_ascii_uppercase();
            *signal = upper.strip_prefix("SIG").unwrap_or(&upper).into();
        }
        Ok(())
    }

    /// A workload that has no containers yet.
    pub fn workload(&self, network: &str, reader: &Reader) -> Result<Workload> {
        let ports = self.ports.as_deref().unwrap_or_default();
        let restart = reader.optional("restartPolicy", &self.restart_policy, str::parse)?;
        Ok(Workload {
            network: reader.read("network", network, values::name)?,
            hostname: reader.optional("hostname", &self.hostname, values::name)?,
            ports: reader.list("ports", ports, str::parse)?,
            expose: self.expose,
            restart: restart.unwrap_or_default(),
            readiness: self.readiness.clone(),
            reload_on: self.reload_on.clone(),
            signal: reader.optional("reloadSignal", &self.reload_signal, str::parse::<Signal>)?,
            ..Workload::default()
        })
    }
}

/// What one container may use.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema, Spec)]
pub struct Allowance {
    /// The most memory, such as `64M` or `2G`, in powers of 1024; `max` or unset for no limit.
    #[spec(hot)]
    pub memory: Option<String>,
    /// The most processors, such as `0.5` or `500m`; unset for no limit.
    #[spec(hot)]
    pub cpus: Option<String>,
}

impl Allowance {
    /// `parent` is empty, or ends in a dot.
    pub fn normalise(&mut self, parent: &str, reader: &Reader) -> Result<()> {
        self.memory.take_if(|memory| memory == "max");
        if let Some(memory) = &mut self.memory {
            reader.respell::<Size>(&format!("{parent}memory"), memory)?;
        }
        let field = format!("{parent}cpus");
        self.cpus.iter_mut().try_for_each(|cpus| reader.respell::<Cpus>(&field, cpus))
    }

    pub fn limits(&self, reader: &Reader) -> Result<Limits> {
        let memory = reader.optional("memory", &self.memory, str::parse::<Size>)?;
        let cpus = reader.optional("cpus", &self.cpus, str::parse::<Cpus>)?;
        let mut limits = Limits::default();
        limits.memory_bytes = memory.map(|it| it.0);
        limits.milli_cpus = cpus.map(|it| it.0);
        Ok(limits)
    }
}

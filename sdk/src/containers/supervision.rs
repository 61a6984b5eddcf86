//! What a container's supervisor does for it, with no run under way.

use serde::Serialize;

use super::Status;

/// When a container is started again. The default is never. The pauses grow from 0.1 s to a minute.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RestartPolicy {
    /// After the exit code 0.
    pub on_success: bool,
    /// After any other, and after a failed liveness or start-up probe.
    pub on_failure: bool,
    /// The most restarts.
    pub most: Option<u32>,
}

impl RestartPolicy {
    /// Whether a container is due a start, after so many restarts. One that is lost always is.
    pub fn revives(self, status: Status, restarts: u32) -> bool {
        let has_room = self.most.is_none_or(|most| restarts < most);
        match status {
            Status::Running(_) => false,
            Status::Exited(0) => self.on_success && has_room,
            Status::Exited(_) => self.on_failure && has_room,
            Status::Lost => true,
        }
    }
}

/// Restarts, probes and hooks. It is kept on disk in the clear.
#[derive(Clone, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Supervision {
    /// When it is started again.
    pub restart: RestartPolicy,
    /// The other probes wait until it has passed. If it never does, the container is ended.
    pub startup: Option<Probe>,
    /// The container is ready only while it passes.
    pub readiness: Option<Probe>,
    /// When it fails, the container is ended.
    pub liveness: Option<Probe>,
    /// Done after each start. If it fails, the container is ended.
    pub post_start: Option<Action>,
    /// Done before the stop signal, within the grace.
    pub pre_stop: Option<Action>,
    /// Its time to end by itself, after a failed probe.
    pub grace_ms: u32,
    /// It is ended, and has failed, this long after it was first started.
    pub deadline_ms: Option<u64>,
}

/// An action that is tried again and again.
#[derive(Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Probe {
    /// What is tried.
    pub action: Action,
    /// The time before the first try.
    pub delay_ms: u64,
    /// The time between tries.
    pub period_ms: u64,
    /// The time for one.
    pub timeout_ms: u64,
    /// How many in a row make it pass.
    pub successes: u32,
    /// How many in a row make it fail.
    pub failures: u32,
}

/// Something that is done in a container, or at its pod's address.
#[derive(Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Action {
    /// A command that must exit with 0.
    Exec(Vec<String>),
    /// A port that must accept.
    Tcp(u16),
    /// A GET whose status must be from 200 to 399.
    Http {
        /// The port.
        port: u16,
        /// With any query.
        path: String,
        /// The certificate is not checked.
        https: bool,
        /// Names and values.
        headers: Vec<(String, String)>,
    },
    /// A wait.
    SleepMs(u64),
}

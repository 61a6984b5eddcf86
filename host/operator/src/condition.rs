//! An object's `Ready` condition.

use delonix_model::{Code, Diagnostic};
use delonix_watch::{Health, ResourceStatus};
use serde::{Deserialize, Serialize};

use crate::advice;

/// The API's limit is far higher, but a message is for a person.
const LONGEST_MESSAGE: usize = 2000;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ReadyCondition {
    r#type: String,
    status: String,
    pub reason: String,
    pub message: String,
    pub observed_generation: i64,
    last_transition_time: String,
}

/// What the condition is to say.
#[derive(Clone)]
pub struct ReadyVerdict {
    pub is_ready: bool,
    pub reason: &'static str,
    pub message: String,
}

impl ReadyVerdict {
    pub fn ready(reason: &'static str, message: impl Into<String>) -> Self {
        Self { is_ready: true, reason, message: message.into() }
    }

    pub fn unready(reason: &'static str, message: impl Into<String>) -> Self {
        Self { is_ready: false, reason, message: message.into() }
    }

    /// `None` while it has not been looked at.
    pub fn of(standing: &ResourceStatus) -> Option<Self> {
        let detail = &standing.detail;
        Some(match standing.health {
            Health::Pending | Health::Orphan => return None,
            Health::Synced if standing.is_starting => Self::unready("Pending", detail),
            // Its detail may hold a size or an age, which would be written at every look.
            Health::Synced => Self::ready("Synced", "it is as declared"),
            Health::Drifted => Self::unready("Drifted", detail),
            Health::Waiting => Self::unready("Waiting", detail),
            Health::Failing => standing
                .error
                .as_ref()
                .map_or_else(|| Self::unready("Failed", detail), Self::of_error),
            Health::Held => {
                Self::unready("Held", format!("it failed too often; {}", advice::for_held()))
            }
        })
    }

    fn of_error(error: &Diagnostic) -> Self {
        let reason = match error.code {
            Code::NeedsAdopt => "NeedsAdopt",
            Code::NeedsReplace => "NeedsReplace",
            Code::Protected => "Protected",
            Code::Conflict => "Conflict",
            _ => "Failed",
        };
        let help = advice::of(error.help.as_deref(), error.remedy);
        let help = help.map(|help| format!(" ({help})")).unwrap_or_default();
        Self::unready(reason, format!("{error}{help}"))
    }
}

impl ReadyCondition {
    /// The time stays while the status does.
    pub fn after(before: Option<&Self>, verdict: ReadyVerdict, generation: i64) -> Self {
        let status = if verdict.is_ready { "True" } else { "False" };
        let since =
            before.filter(|it| it.status == status).map(|it| it.last_transition_time.clone());
        Self {
            r#type: "Ready".into(),
            status: status.into(),
            reason: verdict.reason.into(),
            message: verdict.message.chars().take(LONGEST_MESSAGE).collect(),
            observed_generation: generation,
            last_transition_time: since.unwrap_or_else(delonix_model::timestamp),
        }
    }

    pub fn is_true(&self) -> bool {
        self.status == "True"
    }
}

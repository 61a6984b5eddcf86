//! Tests a Kind against the ten laws and its author's cases.
//!
//! Each trial drives the engine's own pipeline in a throwaway world, and watches and disturbs it
//! from the sandbox's gate.

mod cases;
mod fixture;
mod http;
mod laws;
mod machine;
mod recorder;
mod samples;
mod subject;
mod suggest;
mod world;

use serde::Serialize;

pub use self::cases::{TestCase, read_cases};
pub use self::http::{Servers, TestBackend};
pub use self::laws::{TITLES, check_laws};
pub use self::subject::TestedKind;
pub use self::suggest::{Suggestion, suggest};

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Ruling {
    Passed,
    Failed,
    /// It could not run, and so proves nothing.
    Skipped,
}

/// What came of a law or a case.
#[derive(Clone, Debug, Serialize)]
pub struct TrialResult {
    pub result: Ruling,
    /// What was tried, what went wrong, or why nothing could be tried.
    pub message: String,
    /// The host calls that led to a failure.
    pub calls: Vec<String>,
    /// It was skipped for want of a server or a privilege, and not because it does not apply.
    #[serde(skip)]
    pub is_owed: bool,
}

impl TrialResult {
    fn passed(message: impl Into<String>) -> Self {
        Self { result: Ruling::Passed, message: message.into(), calls: Vec::new(), is_owed: false }
    }

    pub fn failed(message: impl Into<String>) -> Self {
        Self { result: Ruling::Failed, ..Self::passed(message) }
    }

    pub fn skipped(message: impl Into<String>) -> Self {
        Self { result: Ruling::Skipped, ..Self::passed(message) }
    }

    /// Says what was being done when it failed.
    fn during(self, what: impl std::fmt::Display) -> Self {
        Self { message: format!("{what}: {}", self.message), ..self }
    }
}

/// A trial ends early with a failure, or with the reason why it cannot run.
type Trial<T = ()> = Result<T, TrialResult>;

fn describe(errors: &delonix_model::Errors) -> String {
    errors.iter().map(ToString::to_string).collect::<Vec<_>>().join("; ")
}

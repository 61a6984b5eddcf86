//! What an operator asks of one resource, by a Kind's optional exports. `wit/operate.wit` describes each.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Operation {
    Logs { tail: Option<u32> },
    Follow { cursor: Option<String>, tail: Option<u32> },
    Exec { part: Option<String>, terminal: bool },
    Control(ControlAction),
    Rotate { key: String },
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum ControlAction {
    Start,
    Stop,
    Restart,
}

impl Operation {
    pub const INTERFACES: [&str; 5] = ["logs", "follow", "exec", "control", "rotate"];

    /// The one that a Kind must export for it.
    pub fn interface(&self) -> &'static str {
        match self {
            Self::Logs { .. } => "logs",
            Self::Follow { .. } => "follow",
            Self::Exec { .. } => "exec",
            Self::Control(_) => "control",
            Self::Rotate { .. } => "rotate",
        }
    }

    pub fn writes(&self) -> bool {
        matches!(self, Self::Control(_) | Self::Rotate { .. })
    }
}

/// What an operation gives. Each fills in only its own parts.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct OperationAnswer {
    pub text: String,
    pub cursor: String,
    /// The start of a command line that runs the rest inside the resource. A capability made it, and not the Kind.
    pub entrance: Vec<String>,
}

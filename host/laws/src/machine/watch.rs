//! Keeps host calls off the real machine, and tells what a trial lacks from what a Kind gets wrong.

use std::path::PathBuf;

use delonix_plan::{Code, Fault};
use delonix_sandbox::Call;

use super::{Apart, CAPABILITIES, image};

/// They see only mounts in the scratch directory, where nothing else can have made one.
const HARMLESS: [&str; 2] = ["mounts.get", "mounts.remove"];

pub enum Watch {
    /// The world has no machine, for this reason.
    Nowhere(String),
    On {
        apart: Apart,
        node_dir: PathBuf,
    },
}

impl Watch {
    /// Readies the machine for a call, or says why it must not be made.
    pub fn prepare(&self, call: Call) -> Result<(), String> {
        let capability = call.name.split('.').next().unwrap_or_default();
        match self {
            _ if !CAPABILITIES.contains(&capability) || HARMLESS.contains(&call.name) => Ok(()),
            Self::Nowhere(reason) => {
                Err(format!("`{}` needs namespaces, and there are none: {reason}", call.name))
            }
            Self::On { node_dir, .. } if call.name == "containers.pull" => {
                image::stand_in(node_dir, call.subject)
            }
            Self::On { .. } => Ok(()),
        }
    }

    /// What this machine lacks, if that is the cause of a fault.
    pub fn excuse(&self, fault: &Fault) -> Option<String> {
        match (fault.code?, self) {
            (Code::NodeLacks, _) => Some(format!("it {}", fault.message)),
            (Code::NodeFailed, Self::On { apart, .. }) if !apart.has_root => {
                Some(format!("without root, it {}", fault.message))
            }
            _ => None,
        }
    }
}

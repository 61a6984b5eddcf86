//! Keeps host calls off the real machine, and tells what a trial lacks from what a Kind gets wrong.

use std::path::PathBuf;

use delonix_local::capabilities;
use delonix_model::{Code, Effects, Fault};
use delonix_runtime::HostCall;

use super::{IsolationProof, image};

/// They see only mounts in the scratch directory, where nothing else can have made one.
const HARMLESS: [&str; 2] = ["mounts.get", "mounts.remove"];

pub struct CallGuard {
    pub may_change_system: bool,
    pub namespaces: TestNamespaces,
}

pub enum TestNamespaces {
    /// The world has no machine, for this reason.
    Nowhere(String),
    On {
        isolation: IsolationProof,
        node_dir: PathBuf,
    },
}

impl CallGuard {
    /// Readies the machine for a call, or says why it must not be made.
    pub fn prepare(&self, call: HostCall) -> Result<(), String> {
        let capability = call.name.split('.').next().unwrap_or_default();
        let capability = capabilities::named(capability);
        let has = |effect| capability.is_some_and(|it| it.effects.contains(effect));
        // With no grant it is refused, as is right for a made-up program.
        if has(Effects::CHANGES_SYSTEM)
            && !self.may_change_system
            && call.name != "programs.describe"
        {
            return Err(format!("`{}` needs --this-machine, on one that you can spare", call.name));
        }
        match &self.namespaces {
            _ if !has(Effects::NEEDS_ISOLATION) || HARMLESS.contains(&call.name) => Ok(()),
            TestNamespaces::Nowhere(reason) => {
                Err(format!("`{}` needs namespaces, and there are none: {reason}", call.name))
            }
            TestNamespaces::On { node_dir, .. } if call.name == "containers.pull" => {
                image::stand_in(node_dir, call.subject)
            }
            TestNamespaces::On { .. } => Ok(()),
        }
    }

    /// What this machine lacks, if that is the cause of a fault.
    pub fn excuse(&self, fault: &Fault) -> Option<String> {
        match (fault.code?, &self.namespaces) {
            (Code::NodeLacks, _) => Some(format!("it {}", fault.message)),
            (Code::NodeFailed, TestNamespaces::On { isolation, .. }) if !isolation.has_root => {
                Some(format!("without root, it {}", fault.message))
            }
            _ => None,
        }
    }
}

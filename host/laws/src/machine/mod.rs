//! A world's stand-in for the machine, for Kinds that make links, rules, mounts or containers.

mod guard;
mod image;
mod isolation;
mod kernel;
mod network;

use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use delonix_linux::LinuxHost;
use delonix_linux::node::failed;
use delonix_local::capabilities;
use delonix_model::Fault;

pub use self::guard::{CallGuard, TestNamespaces};
pub use self::isolation::{IsolationProof, run_again_isolated};

/// Its processes are its pods, and whatever else runs in its network namespace.
pub struct TestMachine {
    isolation: IsolationProof,
    network: OwnedFd,
    scratch: PathBuf,
    data: PathBuf,
}

impl TestMachine {
    pub fn new(isolation: IsolationProof, scratch: &Path, data: &Path) -> Result<Self, Fault> {
        Ok(Self {
            isolation,
            network: network::fresh()?,
            scratch: scratch.into(),
            data: data.into(),
        })
    }

    /// For one run.
    pub fn node(&self) -> Result<LinuxHost, Fault> {
        let network = self.network.try_clone();
        Ok(LinuxHost::in_namespace(
            &self.data,
            network.map_err(|error| failed("share a namespace", error))?,
        ))
    }

    /// The names of all that is on it.
    pub fn inventory(&self) -> Result<Vec<String>, Fault> {
        let node = self.node()?;
        let mut found = node.enter(|| {
            let mut found = [kernel::links()?, kernel::rules()?].concat();
            for capability in capabilities::ALL {
                found.extend((capability.inventory)(&node)?);
            }
            Ok(found)
        })?;
        found.extend(kernel::daemons(self.isolation, &self.network));
        let mounts = kernel::mounts_below(&self.scratch);
        found.extend(mounts.iter().map(|path| format!("the mount on {}", path.display())));
        Ok(found)
    }
}

impl Drop for TestMachine {
    /// Links and rules go with the network namespace.
    fn drop(&mut self) {
        for capability in capabilities::ALL {
            _ = self.node().and_then(|node| node.enter(|| (capability.clear)(&node)));
        }
        kernel::end_processes(self.isolation, &self.network);
        kernel::unmount_below(&self.scratch);
    }
}

//! A world's stand-in for the machine, for Kinds that make links, rules, mounts or containers.

mod apart;
mod image;
mod kernel;
mod network;
mod watch;

use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use delonix_plan::Fault;
use delonix_sandbox::node::failed;
use delonix_sandbox::{Node, containers, dns};

pub use self::apart::{Apart, run_again_apart};
pub use self::watch::Watch;

/// The capabilities that reach the machine.
pub const CAPABILITIES: [&str; 5] = ["links", "firewall", "dns", "mounts", "containers"];

/// Its processes are its pods, and whatever else runs in its network namespace.
pub struct Machine {
    apart: Apart,
    network: OwnedFd,
    scratch: PathBuf,
    data: PathBuf,
}

impl Machine {
    pub fn new(apart: Apart, scratch: &Path, data: &Path) -> Result<Self, Fault> {
        Ok(Self { apart, network: network::fresh()?, scratch: scratch.into(), data: data.into() })
    }

    /// For one run.
    pub fn node(&self) -> Result<Node, Fault> {
        let network = self.network.try_clone();
        Ok(Node::apart(&self.data, network.map_err(|error| failed("share a namespace", error))?))
    }

    /// The names of all that is on it.
    pub fn inventory(&self) -> Result<Vec<String>, Fault> {
        let node = self.node()?;
        let mut found = node.enter(|| {
            let (pods, names) = (containers::inventory(&node)?, dns::inventory(&node)?);
            Ok([kernel::links()?, kernel::rules()?, pods, names].concat())
        })?;
        found.extend(kernel::daemons(self.apart, &self.network));
        let mounts = kernel::mounts_below(&self.scratch);
        found.extend(mounts.iter().map(|path| format!("the mount on {}", path.display())));
        Ok(found)
    }
}

impl Drop for Machine {
    /// Links and rules go with the network namespace.
    fn drop(&mut self) {
        _ = self.node().and_then(|node| node.enter(|| containers::clear(&node)));
        kernel::end_processes(self.apart, &self.network);
        kernel::unmount_below(&self.scratch);
    }
}

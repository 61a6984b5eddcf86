//! What is kept on disk of each VM.
//!
//! ```text
//! vms/NAME/{vm.json, progress.json, stopping, base, disk.qcow2, key, key.pub, seed/, kernel, initrd, qmp, log}
//! ```

use std::fs::File;
use std::path::PathBuf;

use delonix_linux::process::Process;
use delonix_linux::{LinuxHost, notes};
use delonix_model::Fault;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::shape::{VmPolicy, VmShape};
use crate::capabilities::containers::check;

/// It is written before anything else is made, and removed last.
#[derive(Serialize, Deserialize)]
pub struct VmNote {
    pub stack: String,
    pub kind: String,
    pub disk: String,
    /// What it was last started with.
    pub shape: VmShape,
    pub policy: VmPolicy,
    pub supervisor: Option<Process>,
    /// By `stop`, and not on the way to a restart.
    pub is_stopped: bool,
}

/// Written by the supervisor alone.
#[derive(Serialize, Deserialize)]
pub struct VmProgress {
    pub qemu: Process,
    pub accelerated: bool,
    /// Once it has ended: whether it powered off.
    pub ended_well: Option<bool>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct VmFolder {
    pub name: String,
    pub path: PathBuf,
}

impl VmFolder {
    pub fn new(node: &LinuxHost, name: &str) -> Result<Self, Fault> {
        check::word("the name of a virtual machine", name, 200, "-_./")?;
        Ok(Self { name: name.into(), path: node.dir.join("vms").join(name.replace('/', "+")) })
    }

    pub fn all(node: &LinuxHost) -> Result<Vec<Self>, Fault> {
        let paths = notes::list(&node.dir.join("vms"))?;
        Ok(paths
            .iter()
            .filter_map(|it| Self::new(node, &it.file_name()?.to_str()?.replace('+', "/")).ok())
            .collect())
    }

    /// Keeps out other threads and runs until the file is dropped.
    pub fn lock(&self, node: &LinuxHost) -> Result<File, Fault> {
        node.lock(&format!("vm-{:.3}", hex::encode(Sha256::digest(&self.name))))
    }

    pub fn read(&self) -> Result<Option<VmNote>, Fault> {
        notes::read(&self.path.join("vm.json"))
    }

    pub fn write(&self, note: &VmNote) -> Result<(), Fault> {
        notes::write(&self.path.join("vm.json"), note)
    }

    pub fn progress(&self) -> Result<Option<VmProgress>, Fault> {
        notes::read(&self.progress_file())
    }

    pub fn progress_file(&self) -> PathBuf {
        self.path.join("progress.json")
    }

    /// While it is there, the supervisor starts nothing.
    pub fn stopping(&self) -> PathBuf {
        self.path.join("stopping")
    }
}

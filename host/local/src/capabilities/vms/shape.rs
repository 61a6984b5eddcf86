//! What is kept of a Kind's spec.

use delonix_runtime::wit::vms::{Seed, VmSpec};
use serde::{Deserialize, Serialize};
use serde_json::json;
use sha2::{Digest, Sha256};

pub const MEBIBYTE: u64 = 1 << 20;

/// All that takes a restart to change.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct VmShape {
    pub disk_bytes: Option<u64>,
    pub vcpus: u32,
    pub mebibytes: u64,
    /// Its image, its initrd and its command line.
    pub kernel: Option<(String, Option<String>, Option<String>)>,
    pub adapter: Option<VmAdapter>,
    pub shares: Vec<VmShare>,
    /// A digest.
    pub seed: String,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct VmAdapter {
    pub bridge: String,
    pub port: String,
    pub mac: String,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct VmShare {
    pub tag: String,
    pub path: String,
    pub read_only: bool,
    /// qemu holds the directory that was there at its start.
    pub inode: Option<u64>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct VmPolicy {
    pub on_success: bool,
    pub on_failure: bool,
    pub grace_ms: u32,
}

impl VmPolicy {
    pub fn of(spec: &VmSpec) -> Self {
        Self {
            on_success: spec.restarts_on_success,
            on_failure: spec.restarts_on_failure,
            grace_ms: spec.grace_ms.min(600_000),
        }
    }
}

impl VmShape {
    pub fn of(spec: &VmSpec) -> Self {
        let Seed { meta_data, user_data, network_config, boot_script } = &spec.seed;
        let inode = |path: &str| rustix::fs::stat(path).ok().map(|it| it.st_ino);
        Self {
            disk_bytes: spec.disk_bytes,
            vcpus: spec.vcpus,
            mebibytes: spec.memory_bytes.div_ceil(MEBIBYTE),
            kernel: spec.kernel.clone().map(|it| (it.image, it.initrd, it.cmdline)),
            adapter: spec.adapter.clone().map(|it| VmAdapter {
                bridge: it.bridge,
                port: it.port,
                mac: it.mac,
            }),
            shares: spec
                .shares
                .iter()
                .map(|it| VmShare {
                    tag: it.tag.clone(),
                    path: it.path.clone(),
                    read_only: it.read_only,
                    inode: inode(&it.path),
                })
                .collect(),
            seed: hex::encode(Sha256::digest(
                json!([meta_data, user_data, network_config, boot_script]).to_string(),
            )),
        }
    }
}

//! Whether a Kind's spec is well formed, and inside its grant.

use std::os::fd::OwnedFd;

use delonix_linux::node::{self, invalid};
use delonix_model::{Fault, clip};
use delonix_runtime::wit::files::Access;
use delonix_runtime::wit::vms::{Seed, VmSpec};
use serde_json::Value;

use super::shape::MEBIBYTE;
use super::{Vms, VmsGrant, qemu};
use crate::capabilities::containers::check::word;
use crate::capability::Capability;

const MOST_SHARES: usize = 16;

impl Vms {
    /// `inputs` are the dependencies of the resources in this call.
    pub(super) fn allow(&self, spec: &VmSpec, inputs: &[Value]) -> Result<(), Fault> {
        let Seed { meta_data, user_data, network_config, boot_script } = &spec.seed;
        let problems = [
            (!(1..=255).contains(&spec.vcpus), "a virtual machine has from 1 to 255 processors"),
            (
                !(16 * MEBIBYTE..=1 << 42).contains(&spec.memory_bytes),
                "a virtual machine has from 16 MiB to 4 TiB of memory",
            ),
            (spec.disk_bytes.is_some_and(|it| it > 1 << 48), "a disk has at most 256 TiB"),
            (spec.shares.len() > MOST_SHARES, "a virtual machine shares at most 16 directories"),
            (
                [meta_data, user_data, network_config, boot_script]
                    .iter()
                    .any(|it| it.len() as u64 > MEBIBYTE),
                "each part of a seed has at most 1 MiB",
            ),
        ];
        problems.iter().find(|it| it.0).map_or(Ok(()), |it| Err(invalid(it.1)))?;
        let denial = |doing: &str, more: Option<&str>| {
            let volumes_of =
                self.grant.volumes_of.iter().cloned().chain(more.map(Into::into)).collect();
            self.grantee.denial(doing, Self::INTERFACE, &VmsGrant { run: true, volumes_of })
        };
        if !self.grant.run {
            return Err(denial("run virtual machines", None));
        }
        for share in &spec.shares {
            word("the tag of a share", &share.tag, 31, "")?;
            let mut kinds = inputs
                .iter()
                .filter(|it| it["outputs"]["path"] == *share.path)
                .filter_map(|it| it["kind"].as_str());
            if !kinds.clone().any(|kind| self.grant.volumes_of.iter().any(|it| it == kind)) {
                return Err(denial(&format!("share {}", clip(&share.path)), kinds.next()));
            }
            self.files.vouched_to_mount(
                &share.path,
                if share.read_only { Access::Read } else { Access::Write },
            )?;
        }
        if let Some(adapter) = &spec.adapter {
            word("a MAC", &adapter.mac, 17, ":")?;
            word("the name of a link", &adapter.port, 15, "-_.")?;
            self.links.allow_tap(&adapter.port, &adapter.bridge)?;
        }
        let booted = spec.kernel.iter().flat_map(|it| [&it.image].into_iter().chain(&it.initrd));
        booted
            .chain([&spec.disk])
            .try_for_each(|path| self.files.to_mount(path, Access::Read).map(drop))?;
        node::require_root("run virtual machines")?;
        qemu::program()?;
        node::program("qemu-img", "qemu-utils")?;
        node::program("ssh-keygen", "openssh-client").map(drop)
    }

    pub(super) fn open(&self, path: &str) -> Result<OwnedFd, Fault> {
        let found = self.files.to_mount(path, Access::Read)?;
        found.map(|it| it.1).ok_or_else(|| invalid(format!("{} does not exist", clip(path))))
    }
}

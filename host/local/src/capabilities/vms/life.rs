//! Reading, starting, stopping and removing a VM.

use std::os::fd::AsRawFd;
use std::time::Duration;

use delonix_linux::node::{clash, failed};
use delonix_linux::process::Process;
use delonix_linux::{LinuxHost, notes};
use delonix_model::Fault;
use delonix_runtime::wit::vms::{Status, Vm, VmSpec};

use super::ledger::{VmFolder, VmNote, VmProgress};
use super::shape::{VmPolicy, VmShape};
use super::supervisor::{AT_SHUTDOWN, ROLE, VmOrder};
use super::{Vms, disk, qemu};
use crate::capabilities::containers::helper;
use crate::capabilities::links::tap;

fn status(folder: &VmFolder, note: &VmNote) -> Result<Status, Fault> {
    let is_kept = note.supervisor.as_ref().is_some_and(Process::is_alive);
    Ok(match folder.progress()? {
        Some(VmProgress { ended_well: None, .. }) if is_kept => Status::Running,
        _ if note.is_stopped => Status::Stopped,
        _ if folder.stopping().exists() => Status::Lost,
        Some(VmProgress { ended_well: Some(true), .. }) => Status::Ended,
        Some(VmProgress { ended_well: Some(false), .. }) => Status::Failed,
        _ => Status::Lost,
    })
}

impl Vms {
    pub(super) fn folder(&self, name: &str) -> Result<VmFolder, Fault> {
        VmFolder::new(&self.run.node, name)
    }

    fn made(&self, note: &VmNote) -> bool {
        note.kind == self.grantee.kind && note.stack == self.run.stack
    }

    /// Another Kind's or stack's is a conflict.
    pub(super) fn own(&self, folder: &VmFolder) -> Result<Option<VmNote>, Fault> {
        match folder.read()? {
            Some(note) if !self.made(&note) => {
                let VmNote { kind, stack, .. } = note;
                Err(clash(format!("{} belongs to a {kind} of the stack `{stack}`", folder.name))
                    .with_help("choose another name"))
            }
            note => Ok(note),
        }
    }

    pub(super) fn get(&self, folder: &VmFolder) -> Result<Option<Vm>, Fault> {
        // Until it has a disk there is nothing to lose, and any spec will do.
        let Some(note) = folder.read()?.filter(|it| disk::is_made(folder) || !self.made(it)) else {
            return Ok(None);
        };
        Ok(Some(Vm {
            ours: self.made(&note),
            status: status(folder, &note)?,
            host_key: disk::host_key(folder),
            accelerated: folder.progress()?.is_some_and(|it| it.accelerated),
            stack: note.stack,
            kind: note.kind,
            disk: note.disk,
            extras: String::new(),
        }))
    }

    /// Looks only at a disk that is there, and that has not been copied yet.
    pub(super) fn check_disk(&self, folder: &VmFolder, path: &str) -> Result<(), Fault> {
        match self.open(path) {
            Ok(file) if self.get(folder)?.is_none_or(|it| it.disk != path) => {
                disk::format_at(format!("/proc/self/fd/{}", file.as_raw_fd()).as_ref()).map(drop)
            }
            _ => Ok(()),
        }
    }

    pub(super) fn differs(
        &self,
        folder: &VmFolder,
        spec: &VmSpec,
    ) -> Result<Option<&'static str>, Fault> {
        let Some(note) = self.own(folder)? else { return Ok(Some("it is gone")) };
        Ok(match &spec.adapter {
            _ if note.shape != VmShape::of(spec) => {
                Some("it was started with other settings, so it is restarted")
            }
            _ if note.policy != VmPolicy::of(spec) => Some("it has another policy"),
            Some(it)
                if status(folder, &note)? == Status::Running
                    && !tap::is_plugged(&self.run.node, &it.port, &it.bridge)? =>
            {
                Some("it is not plugged in")
            }
            _ => None,
        })
    }

    pub(super) fn start(&self, folder: &VmFolder, spec: &VmSpec) -> Result<(), Fault> {
        let (node, shape, policy) = (&self.run.node, VmShape::of(spec), VmPolicy::of(spec));
        let _turn = folder.lock(node)?;
        let (stack, kind, disk) =
            (self.run.stack.clone(), self.grantee.kind.clone(), spec.disk.clone());
        let old = self.own(folder)?.filter(|_| disk::is_made(folder));
        let mut note = old.unwrap_or(VmNote {
            stack,
            kind,
            disk,
            shape: VmShape::default(),
            policy,
            supervisor: None,
            is_stopped: false,
        });
        if note.disk != spec.disk {
            return Err(clash(format!("{} was made from {}", folder.name, note.disk)));
        }
        let is_current = note.shape == shape
            && status(folder, &note)? == Status::Running
            && !folder.stopping().exists();
        (note.policy, note.is_stopped) = (policy, false);
        node.folder(folder.path.strip_prefix(&node.dir).unwrap_or(&folder.path))?;
        folder.write(&note)?;
        if is_current {
            return shape.adapter.iter().try_for_each(|it| {
                tap::plug(node, (&note.stack, &note.kind), &it.port, &it.bridge)
            });
        }

        // What may be missing comes before the stop.
        if let Some(kernel) = &spec.kernel {
            disk::copy(&self.open(&kernel.image)?, &folder.path.join("kernel"))?;
            kernel
                .initrd
                .iter()
                .try_for_each(|path| disk::copy(&self.open(path)?, &folder.path.join("initrd")))?;
        }
        disk::make(node, folder, || self.open(&spec.disk))?;
        power_off(folder, &note, Duration::from_millis(policy.grace_ms.into()))?;
        spec.disk_bytes.map_or(Ok(()), |bytes| disk::grow(folder, bytes))?;
        disk::write_seed(folder, &spec.seed)?;
        let (supervisor, mut channel) = helper::spawn(node, ROLE, &folder.name, AT_SHUTDOWN)?;
        notes::erase(&folder.progress_file())?;
        folder.write(&VmNote { shape, supervisor: Some(supervisor), ..note })?;
        notes::erase(&folder.stopping())?;
        let data_root = node.dir.parent().unwrap_or(&node.dir).into();
        channel.order("start qemu", &VmOrder { data_root, folder: folder.clone() })
    }

    pub(super) fn stop(&self, folder: &VmFolder) -> Result<(), Fault> {
        let _turn = folder.lock(&self.run.node)?;
        let Some(note) = self.own(folder)? else { return Ok(()) };
        let note = VmNote { is_stopped: true, ..note };
        folder.write(&note)?;
        power_off(folder, &note, Duration::from_millis(note.policy.grace_ms.into()))
    }
}

fn power_off(folder: &VmFolder, note: &VmNote, grace: Duration) -> Result<(), Fault> {
    qemu::end(folder, grace)?;
    match &note.supervisor {
        Some(supervisor) if !supervisor.ends_within(qemu::TO_END) => {
            Err(failed("stop qemu", "its supervisor does not end"))
        }
        _ => Ok(()),
    }
}

/// Whoever made it.
pub fn remove(node: &LinuxHost, folder: &VmFolder) -> Result<(), Fault> {
    let _turn = folder.lock(node)?;
    folder.read()?.map_or(Ok(()), |note| power_off(folder, &note, Duration::ZERO))?;
    // First the overlay, which must never be left without its base or its record.
    notes::erase(&folder.path.join(disk::OVERLAY))?;
    notes::remove_tree(&folder.path)?;
    disk::forget_bases(node)
}

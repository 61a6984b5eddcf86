//! The system calls that mount and unmount.

use std::ffi::CString;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::PathBuf;

use delonix_linux::node::{clash, failed};
use delonix_model::Fault;
use rustix::fs::{Mode, OFlags, StatVfsMountFlags};
use rustix::io::Errno;
use rustix::mount::{MountFlags, UnmountFlags, mount_bind, mount_remount};

use super::MountPoint;
use super::spec::{MountSpec, MountedSource, TMPFS_SOURCE};

/// A name that no link or rename can lead elsewhere.
fn name_of(handle: &OwnedFd) -> PathBuf {
    format!("/proc/thread-self/fd/{}", handle.as_raw_fd()).into()
}

fn flags_of(plan: &MountSpec) -> MountFlags {
    let mut flags = MountFlags::NOSUID | MountFlags::NODEV;
    flags.set(MountFlags::RDONLY, plan.read_only);
    flags.set(MountFlags::NOEXEC, plan.no_exec);
    flags | if plan.no_atime { MountFlags::NOATIME } else { MountFlags::RELATIME }
}

fn size_option(size: Option<u64>) -> String {
    // Rounding a larger size up to pages would wrap to zero, which means no limit.
    size.map_or("size=50%".into(), |size| format!("size={}", size.min(1 << 62)))
}

/// A bind must not lift what the machine's owner has put on its source.
pub fn check_bind(name: &str, source: &OwnedFd, plan: &MountSpec) -> Result<(), Fault> {
    let found = rustix::fs::fstatvfs(source)
        .map_err(|error| failed(format_args!("look at {name}"), error))?;
    let lifts = |flag, is_kept: bool| found.f_flag.contains(flag) && !is_kept;
    if lifts(StatVfsMountFlags::RDONLY, plan.read_only)
        || lifts(StatVfsMountFlags::NOEXEC, plan.no_exec)
    {
        return Err(clash(format!("{name} is read-only or noexec, so a mount of it must be too")));
    }
    Ok(())
}

/// A bind gets its flags only from [`adjust`].
pub fn mount(site: &MountPoint, plan: &MountSpec, bound: Option<&OwnedFd>) -> Result<(), Fault> {
    let point = name_of(&site.handle);
    let mount = |source: &str, file_system: &str, options: String| {
        let options = CString::new(options).map_err(|_| Errno::INVAL)?;
        rustix::mount::mount(source, &point, file_system, flags_of(plan), options.as_c_str())
    };
    let mounted: io::Result<()> = match &plan.source {
        MountedSource::Tmpfs(size) => {
            mount(TMPFS_SOURCE, "tmpfs", size_option(*size) + ",mode=755").map_err(Into::into)
        }
        MountedSource::Bind(_) => bound
            .map_or(Err(Errno::NOENT), |source| mount_bind(name_of(source), &point))
            .map_err(Into::into),
        MountedSource::Nfs(nfs) => nfs.mount_with(|options| mount(&nfs.device(), "nfs", options)),
    };
    mounted.map_err(|error| failed(format_args!("mount on {}", site.path.display()), error))
}

pub fn adjust(site: &MountPoint, plan: &MountSpec) -> Result<(), Fault> {
    let (point, path) = (name_of(&site.handle), site.path.display());
    let adjusted = match plan.source {
        MountedSource::Tmpfs(size) => match mount_remount(point, flags_of(plan), size_option(size))
        {
            Err(Errno::INVAL) => {
                return Err(clash(format!("the tmpfs on {path} holds more than its new size"))
                    .with_help("delete some of its files, or give it more room"));
            }
            other => other,
        },
        _ => mount_remount(point, flags_of(plan) | MountFlags::BIND, ""),
    };
    adjusted.map_err(|error| failed(format_args!("change the mount on {path}"), error))
}

pub fn unmount(MountPoint { path, handle, .. }: MountPoint) -> Result<(), Fault> {
    let failed = |error| failed(format_args!("unmount {}", path.display()), error);
    let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
    let parent = rustix::fs::openat(&handle, "..", flags, Mode::empty()).map_err(failed)?;
    // It would keep the mount busy. A mount point cannot be renamed, so its name is as good.
    drop(handle);
    let point = name_of(&parent).join(path.file_name().unwrap_or_default());
    // A child that another thread has just forked holds our descriptors until it starts.
    for pause in [10, 50, 250, 0] {
        match rustix::mount::unmount(&point, UnmountFlags::NOFOLLOW) {
            Err(Errno::BUSY) => std::thread::sleep(std::time::Duration::from_millis(pause)),
            other => return other.map_err(failed),
        }
    }
    Err(clash(format!("the mount on {} is in use", path.display()))
        .with_help("end what uses it, which `fuser -m` can list"))
}

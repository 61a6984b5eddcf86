//! Running this command again, in namespaces of its own.

use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::os::unix::fs::symlink;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::{env, io};

use delonix_linux::node::program;
use rustix::mount::{MountFlags, mount, mount_bind_recursive};

/// Process 1 is a shell, which reaps the orphans while it waits.
const INIT: [&str; 4] = ["/bin/sh", "-c", r#""$@"; exit $?"#, "delonix-kind-test"];

/// Proof that this process is in the namespaces that [`run_again_isolated`] makes.
#[derive(Clone, Copy)]
pub struct IsolationProof {
    /// Else it is root only in a user namespace.
    pub has_root: bool,
}

impl IsolationProof {
    /// It asks the kernel: a variable might have been inherited on the real machine.
    pub fn find() -> Option<Self> {
        let init = fs::read("/proc/1/cmdline").ok()?;
        let is_apart = std::os::unix::process::parent_id() == 1
            && init.starts_with(INIT.join("\0").as_bytes());
        let users = fs::read_to_string("/proc/self/uid_map");
        let has_root = users.map_or(true, |map| map.contains(&u32::MAX.to_string()));
        is_apart.then_some(Self { has_root })
    }

    /// The firewall keeps its lock in /run, which is root's. So it gets a /run of its own, with
    /// the old one's folders and links in it, since PATH and resolv.conf may lead there.
    pub fn cover_run(self) -> io::Result<()> {
        let old = File::open("/run")?;
        mount("run", "/run", "tmpfs", MountFlags::empty(), c"mode=755")?;
        for entry in fs::read_dir(format!("/proc/self/fd/{}", old.as_raw_fd()))?.flatten() {
            let (from, to) = (entry.path(), Path::new("/run").join(entry.file_name()));
            match entry.file_type()? {
                it if it.is_symlink() => symlink(from.read_link()?, to)?,
                it if it.is_dir() => {
                    fs::create_dir(&to)?;
                    mount_bind_recursive(&from, &to)?;
                }
                _ => {}
            }
        }
        Ok(())
    }
}

/// Replaces this process, or says why it cannot. Real servers need the network that it has now.
pub fn run_again_isolated(keeps_network: bool) -> String {
    let (Ok(unshare), Ok(own)) = (program("unshare", "util-linux"), env::current_exe()) else {
        return "the program unshare, of util-linux, is not on PATH".into();
    };
    let mut complaint = String::new();
    // Root in a container may have to go by a user namespace too.
    for user in [None, Some("--map-root-user")] {
        let command = || {
            let mut command = Command::new(&unshare);
            command.args(["--mount", "--pid", "--kill-child", "--mount-proc"]).args(user);
            command.args((!keeps_network).then_some("--net")).args(INIT);
            command
        };
        complaint = match command().arg(":").output() {
            Ok(tried) if tried.status.success() => {
                command().arg(&own).args(env::args_os().skip(1)).exec().to_string()
            }
            Ok(tried) => String::from_utf8_lossy(&tried.stderr).trim().into(),
            Err(error) => error.to_string(),
        };
    }
    complaint
}

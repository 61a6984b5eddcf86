//! Running this command again, in namespaces of its own.

use std::os::unix::process::CommandExt;
use std::process::Command;
use std::{env, fs};

use delonix_sandbox::node::program;

/// Process 1 is a shell, which reaps the orphans while it waits.
const INIT: [&str; 4] = ["/bin/sh", "-c", r#""$@"; exit $?"#, "delonix-kind-test"];

/// Proof that this process is in the namespaces that [`run_again_apart`] makes.
#[derive(Clone, Copy)]
pub struct Apart {
    /// Else it is root only in a user namespace.
    pub has_root: bool,
}

impl Apart {
    /// It asks the kernel: a variable might have been inherited on the real machine.
    pub fn find() -> Option<Self> {
        let init = fs::read("/proc/1/cmdline").ok()?;
        let is_apart = std::os::unix::process::parent_id() == 1
            && init.starts_with(INIT.join("\0").as_bytes());
        let users = fs::read_to_string("/proc/self/uid_map");
        let has_root = users.map_or(true, |map| map.contains(&u32::MAX.to_string()));
        is_apart.then_some(Self { has_root })
    }
}

/// Replaces this process, or says why it cannot. Real servers need the network that it has now.
pub fn run_again_apart(keeps_network: bool) -> String {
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

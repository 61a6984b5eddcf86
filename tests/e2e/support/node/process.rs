//! A process on a node.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::{Net, Node};
use crate::support::{Run, eventually};

pub struct Process<'a> {
    /// As the node numbers it.
    pub pid: u32,
    /// Its arguments, with spaces between them.
    pub command: String,
    node: &'a Node,
}

impl<'a> Process<'a> {
    pub(super) fn all(node: &'a Node) -> Vec<Self> {
        let read = |pid| {
            let mut process = Self { pid, command: String::new(), node };
            process.command = process.read("cmdline").replace('\0', " ").trim_end().into();
            process
        };
        ids(&node.path("/proc")).into_iter().map(read).filter(|it| !it.command.is_empty()).collect()
    }

    /// A file of its folder in /proc, such as `status` or `root/etc/hosts`. Empty once it has ended.
    pub fn read(&self, file: &str) -> String {
        let bytes = fs::read(self.node.path(format!("/proc/{}/{file}", self.pid)));
        String::from_utf8_lossy(&bytes.unwrap_or_default()).into()
    }

    pub(super) fn has_address(&self, address: &str) -> bool {
        let routes = self.read("net/fib_trie");
        let words: Vec<_> = routes.split_whitespace().collect();
        words.windows(4).any(|route| route == [address, "/32", "host", "LOCAL"])
    }

    /// Whether it has a root directory of its own.
    pub fn is_contained(&self) -> bool {
        let root = |pid| self.node.path(format!("/proc/{pid}/root/")).metadata();
        let identity = |pid| root(pid).map(|it| (it.dev(), it.ino())).ok();
        identity(self.pid).is_some_and(|own| Some(own) != identity(1))
    }

    pub fn net(&self) -> Net<'a> {
        Net::new(self.node, &format!("/proc/{}/ns/net", self.pid))
    }

    /// Runs a script in its container, with the container's `/bin/sh`, as the node's root.
    pub fn sh(&self, script: &str) -> Run {
        let mut command = self.node.command("nsenter");
        command.args(["--target", &self.pid.to_string()]);
        command.args(["--mount", "--net", "--pid", "--uts", "--ipc", "--root", "--wd"]);
        Run::of(command.args(["/bin/sh", "-ec", &format!("export PATH=/bin\n{script}")]))
    }

    /// Returns once it has died of SIGKILL.
    pub fn kill(&self) {
        // A server's child for one connection may have ended by itself.
        self.node.sh(&format!("kill -KILL {0} || [ ! -e /proc/{0} ]", self.pid)).exits(0);
        eventually("the process to end", || self.read("cmdline").is_empty());
    }
}

/// The processes in a /proc, in order.
pub(super) fn ids(proc: &Path) -> Vec<u32> {
    let entries = fs::read_dir(proc).unwrap().flatten();
    let mut ids: Vec<_> = entries.filter_map(|it| it.file_name().to_str()?.parse().ok()).collect();
    ids.sort_unstable();
    ids
}

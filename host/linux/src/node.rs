//! The machine that `links`, `firewall`, `dns`, `mounts` and `containers` work on.

use std::fmt::Display;
use std::fs::{self, DirBuilder, File};
use std::io::Write;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use delonix_model::{Code, Fault, FaultClass, TypeMap};
use rustix::thread::{LinkNameSpaceType, move_into_link_name_space};
use sha2::{Digest, Sha256};

/// A machine, for the length of one run. What it caches of the kernel is that old at most.
pub struct LinuxHost {
    /// What the host keeps for all the stacks of the machine. No Kind can reach it.
    pub dir: PathBuf,
    /// The network namespace to work in, if not the process's own.
    network: Option<OwnedFd>,
    /// What the capabilities have read of the kernel.
    pub caches: TypeMap,
}

impl LinuxHost {
    pub fn new(data_root: &Path) -> Self {
        Self { dir: data_root.join(".node"), network: None, caches: TypeMap::default() }
    }

    /// Names the machine in records. Its id is meant to stay private, so this holds only a digest.
    pub fn id(&self) -> String {
        let id = fs::read("/etc/machine-id").ok().filter(|id| !id.trim_ascii().is_empty());
        let id = id.unwrap_or_else(|| rustix::system::uname().nodename().to_bytes().into());
        let digest = Sha256::new_with_prefix("delonix-host").chain_update(id.trim_ascii());
        format!("the machine {:.12}", hex::encode(digest.finalize()))
    }

    /// A node in another network namespace.
    pub fn in_namespace(data_root: &Path, network: OwnedFd) -> Self {
        Self { network: Some(network), ..Self::new(data_root) }
    }

    /// Runs `work` in the node's network namespace, which its sockets and children then keep.
    pub fn enter<T: Send>(
        &self,
        work: impl FnOnce() -> Result<T, Fault> + Send,
    ) -> Result<T, Fault> {
        match &self.network {
            Some(network) => within(network, work),
            None => work(),
        }
    }

    /// A private folder in [`Self::dir`], made if it is missing.
    pub fn folder(&self, name: impl AsRef<Path>) -> Result<PathBuf, Fault> {
        let path = self.dir.join(name);
        let parent = self.dir.parent().map_or(Ok(()), fs::create_dir_all);
        let made =
            parent.and_then(|()| DirBuilder::new().recursive(true).mode(0o700).create(&path));
        made.map_err(|error| failed(format_args!("make {}", path.display()), error))?;
        Ok(path)
    }

    /// Keeps out other threads and runs until the file is dropped.
    pub fn lock(&self, name: &str) -> Result<File, Fault> {
        let file = File::create(self.folder("locks")?.join(name));
        file.and_then(|file| file.lock().map(|()| file))
            .map_err(|error| failed(format_args!("lock {name}"), error))
    }
}

/// Runs `work` in a network namespace, on a thread that ends with it.
pub fn within<T: Send>(
    network: impl AsFd + Send,
    work: impl FnOnce() -> Result<T, Fault> + Send,
) -> Result<T, Fault> {
    let runtime = tokio::runtime::Handle::try_current().ok();
    let inside = move || {
        let _runtime = runtime.as_ref().map(tokio::runtime::Handle::enter);
        move_into_link_name_space(network.as_fd(), Some(LinkNameSpaceType::Network))
            .map_err(|error| failed("enter a network namespace", error))?;
        work()
    };
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().spawn_scoped(scope, inside);
        let ended = thread.map_err(|error| failed("start a thread", error))?.join();
        ended.unwrap_or_else(|_| Err(failed("work in a network namespace", "its thread was lost")))
    })
}

/// Finds a program on PATH, or else where a system keeps root's. `package` is Debian's.
pub fn program(name: &str, package: &str) -> Result<PathBuf, Fault> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let folders = std::env::split_paths(&path).chain(["/usr/sbin", "/sbin"].map(PathBuf::from));
    let runs = |file: &PathBuf| {
        file.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0)
    };
    // A relative folder could be the project, where a Kind may write.
    let found = folders.filter(|it| it.is_absolute()).map(|it| it.join(name)).find(runs);
    found.ok_or_else(|| {
        let help = format!("install it; on Debian, `apt-get install {package}`");
        lacks(format!("needs the program {name}, which is not on PATH"), help)
    })
}

/// `purpose` is such as "make links".
pub fn require_root(purpose: &str) -> Result<(), Fault> {
    match rustix::process::geteuid().is_root() {
        true => Ok(()),
        false => Err(lacks(format!("needs root to {purpose}"), "run delonix-host with sudo")),
    }
}

/// Runs a program to its end, and gives its output.
pub fn run(command: &mut Command, input: &[u8]) -> Result<Vec<u8>, Fault> {
    let name = Path::new(command.get_program()).file_name().unwrap_or_default();
    let doing = format!("run {}", name.to_string_lossy());
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().map_err(|error| failed(&doing, error))?;
    let stdin = child.stdin.take();
    let output = std::thread::scope(|scope| {
        // A program that stops reading says why by its status.
        scope.spawn(|| stdin.map(|mut stdin| stdin.write_all(input)));
        child.wait_with_output()
    });
    match output.map_err(|error| failed(&doing, error))? {
        output if output.status.success() => Ok(output.stdout),
        output => match String::from_utf8_lossy(&output.stderr).trim() {
            "" => Err(failed(&doing, output.status)),
            complaint => Err(failed(&doing, complaint)),
        },
    }
}

/// "could not `doing`: `cause`". Something may have changed.
pub fn failed(doing: impl Display, cause: impl Display) -> Fault {
    Fault::failed(Code::NodeFailed, format!("could not {doing}: {cause}"))
}

/// The machine lacks a program, a privilege or a feature.
pub fn lacks(message: impl Into<String>, remedy: impl Into<String>) -> Fault {
    Fault { class: FaultClass::Denied, ..Fault::failed(Code::NodeLacks, message).with_help(remedy) }
}

/// Something that is not ours is in the way, and nothing has changed.
pub fn clash(message: impl Into<String>) -> Fault {
    Fault::new(FaultClass::Conflict, message)
}

/// The call is wrong, and nothing has changed.
pub fn invalid(message: impl Into<String>) -> Fault {
    Fault::new(FaultClass::Invalid, message)
}

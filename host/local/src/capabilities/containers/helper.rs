//! Starting a holder or a supervisor, and talking with it.
//!
//! It is this binary again, with a socket for its standard input. Its order comes that way, so no
//! secret is in its arguments, and it ends by itself if the run dies before giving one.

use std::ffi::{CString, OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::{AsFd, OwnedFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use delonix_linux::node::failed;
use delonix_linux::process::Process;
use delonix_linux::{LinuxHost, systemd};
use delonix_model::{Code, Fault};
use rustix::fs::Mode;
use rustix::mount::{MountFlags, MountPropagationFlags, mount, mount_change};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use rustix::thread::UnshareFlags;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub const HOLD: &str = "__hold";
pub const SUPERVISE: &str = "__supervise";
const MOST_FILES: u64 = 1 << 20;
const PATIENCE: Duration = Duration::from_secs(60);

/// Lines of JSON, both ways.
pub struct JsonChannel(BufReader<UnixStream>);

impl JsonChannel {
    pub fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        let mut bytes = serde_json::to_vec(message)?;
        bytes.push(b'\n');
        self.0.get_mut().write_all(&bytes)
    }

    pub fn receive<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        let mut line = String::new();
        match self.0.read_line(&mut line) {
            Ok(0) => Err(io::Error::other("its process ended")),
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                Err(io::Error::other("its process did not answer in a minute"))
            }
            other => other.and_then(|_| Ok(serde_json::from_str(&line)?)),
        }
    }

    /// Gives an order, and waits until it is carried out.
    pub fn order(&mut self, doing: &str, order: &impl Serialize) -> Result<(), Fault> {
        let answer = self.send(order).and_then(|()| self.receive::<Option<String>>());
        let problem = answer.map_err(|error| failed(doing, error))?;
        problem.map_or(Ok(()), |message| Err(Fault::failed(Code::NodeFailed, message)))
    }

    /// The run may be gone by now, which changes nothing.
    pub fn answer<T>(&mut self, result: &Result<T, Fault>) {
        _ = self.send(&result.as_ref().err().map(|fault| &fault.message));
    }
}

/// `title` is only for whoever lists the machine's processes. `properties` are for its scope under systemd.
pub fn spawn(
    node: &LinuxHost,
    role: &str,
    title: &str,
    properties: &[&str],
) -> Result<(Process, JsonChannel), Fault> {
    let mut command = match systemd::is_running() {
        true => {
            let own = format!("/proc/{}/exe", std::process::id());
            systemd::in_own_scope(own.as_ref(), title, properties)?
        }
        false => Command::new("/proc/self/exe"),
    };
    let mut start = move || {
        let (ours, theirs) = UnixStream::pair()?;
        ours.set_read_timeout(Some(PATIENCE))?;
        command.arg0("delonix-host").args(loader_arguments()?).args([role, title]);
        // A supervisor runs runc and nft, as the run would.
        command.env_clear().envs(std::env::var_os("PATH").map(|it| ("PATH", it))).current_dir("/");
        command.stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).stderr(Stdio::null());
        let mut child = command.spawn()?;
        let process = child.id().try_into().ok().and_then(Process::find);
        // A long run would else gather zombies.
        std::thread::Builder::new().stack_size(64 << 10).spawn(move || child.wait())?;
        let process = process.ok_or_else(|| io::Error::other("it is not in /proc"))?;
        io::Result::Ok((process, JsonChannel(BufReader::new(ours))))
    };
    node.enter(|| {
        start().map_err(|error| failed(format_args!("start a process for {title}"), error))
    })
}

/// An agent may run through a dynamic loader, which `/proc/self/exe` then is. These are the loader's
/// own arguments, with this program's path last.
fn loader_arguments() -> io::Result<Vec<OsString>> {
    let line = fs::read("/proc/self/cmdline")?;
    let words = line.strip_suffix(&[0]).unwrap_or(&line).split(|&byte| byte == 0);
    let count = words.clone().count().saturating_sub(std::env::args_os().count());
    Ok(words.skip(1).take(count).map(|it| OsStr::from_bytes(it).into()).collect())
}

/// Lets go of the run's session, and of whatever the run's own parent left open.
pub fn detach() -> io::Result<JsonChannel> {
    rustix::process::setsid()?;
    rustix::process::umask(Mode::from_raw_mode(0o022));
    drop_callers_limits();
    rustix::thread::set_name(c"delonix-host")?;
    let names = fs::read_dir("/proc/self/fd")?.flatten().map(|entry| entry.file_name());
    let open: Vec<RawFd> = names.filter_map(|name| name.to_str()?.parse().ok()).collect();
    // The listing's own descriptor is among them, and is closed already.
    let is_open = |fd: &RawFd| fs::symlink_metadata(format!("/proc/self/fd/{fd}")).is_ok();
    for fd in open.into_iter().filter(|fd| *fd > 2).filter(is_open) {
        // SAFETY: it is open, and was inherited, so nothing in this process owns it.
        #[allow(unsafe_code)]
        unsafe {
            rustix::io::close(fd)
        };
    }
    let socket = io::stdin().as_fd().try_clone_to_owned()?;
    Ok(JsonChannel(BufReader::new(socket.into())))
}

/// Limits pass to the container, which must not depend on the shell that ran `apply`. Without
/// `CAP_SYS_RESOURCE`, each is as high as it may be.
fn drop_callers_limits() {
    use Resource::{As, Cpu, Data, Fsize, Nofile, Nproc};
    let unlimited = [As, Cpu, Data, Fsize, Nproc].map(|resource| (resource, None));
    for (resource, wanted) in unlimited.into_iter().chain([(Nofile, Some(MOST_FILES))]) {
        let set = |most| setrlimit(resource, Rlimit { current: most, maximum: most });
        _ = set(wanted).or_else(|_| set(getrlimit(resource).maximum));
    }
}

/// Takes a mount namespace of its own, from which no mount gets out, and the others named.
pub fn unshare(others: UnshareFlags) -> io::Result<()> {
    // SAFETY: only unsharing the table of descriptors is unsafe, and that is left out.
    #[allow(unsafe_code)]
    unsafe {
        rustix::thread::unshare_unsafe((UnshareFlags::NEWNS | others) - UnshareFlags::FILES)
    }?;
    Ok(mount_change("/", MountPropagationFlags::DOWNSTREAM | MountPropagationFlags::REC)?)
}

/// One of a holder's namespaces, by its name in /proc.
pub fn namespace(holder: &Process, name: &str) -> Result<File, Fault> {
    let opened = File::open(format!("/proc/{}/ns/{name}", holder.pid));
    // Asked afterwards, so that the pid was the holder's when it was used.
    let opened =
        if holder.is_alive() { opened } else { Err(io::Error::other("its holder has ended")) };
    opened.map_err(|error| failed("enter the pod", error))
}

/// Makes a directory and mounts memory on it.
pub fn tmpfs(path: &Path, mode: &str, bytes: Option<u64>) -> io::Result<()> {
    fs::create_dir_all(path)?;
    let size = bytes.map(|bytes| format!(",size={bytes}")).unwrap_or_default();
    let options = CString::new(format!("mode={mode}{size}"))?;
    Ok(mount("tmpfs", path, "tmpfs", MountFlags::NOSUID | MountFlags::NODEV, options.as_c_str())?)
}

//! Starting dnsmasq, and having it read new names.

use std::ffi::CString;
use std::fs::{self, File, Permissions};
use std::io;
use std::net::{Ipv4Addr, UdpSocket};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use delonix_linux::node::failed;
use delonix_linux::process::Process;
use delonix_linux::{node, systemd};
use delonix_model::{Fault, clip};
use rustix::mount::{MountPropagationFlags, mount_bind, mount_change};
use rustix::process::Signal;
use rustix::thread::{UnshareFlags, unshare_unsafe};
use sha2::{Digest, Sha256};

/// Where dnsmasq sees its home, in a mount namespace of its own. It reads the hosts again after
/// it has given up root, and could not then pass through the node's private folder.
const SEEN_AT: &str = "/var/tmp";

const OPTIONS: [&str; 10] = [
    "--conf-file=/dev/null",
    "--no-hosts",
    "--log-facility=-",
    // Follows a link that is made again, and answers no one who asks from another.
    "--bind-dynamic",
    "--except-interface=lo",
    // Our names, bare names and private addresses are never passed on.
    "--local=/delonix.internal/",
    "--local=/svc.cluster.local/",
    "--local=//",
    "--domain-needed",
    "--bogus-priv",
];

pub fn program() -> Result<PathBuf, Fault> {
    node::program("dnsmasq", "dnsmasq-base")
}

/// It detaches itself once it listens, and closes the descriptors that it was born with.
pub fn start(link: &str, home: &Path) -> Result<Process, Fault> {
    let (program, log) = (program()?, home.join("log"));
    let program = program.canonicalize().map_err(|error| failed("find dnsmasq", error))?;
    let mut command = match systemd::is_running() {
        true => systemd::in_own_scope(&program, &format!("names on {link}"), &[])?,
        false => Command::new(program),
    };
    let mut run = || {
        fs::set_permissions(home, Permissions::from_mode(0o755))?;
        write_hosts(home, "")?;
        command.args(OPTIONS).arg(format!("--interface={link}"));
        command
            .args([format!("--addn-hosts={SEEN_AT}/hosts"), format!("--pid-file={SEEN_AT}/pid")]);
        // A user namespace of one user, as in `kind test`, has no other to change to.
        if fs::read_to_string("/proc/self/setgroups").is_ok_and(|it| it.trim() == "deny") {
            command.args(["--user=root", "--group="]);
        }
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(File::create(&log)?);
        bind_home(&mut command, home)?;
        command.env_clear().current_dir("/").status()
    };
    let status = run().map_err(|error| failed("start dnsmasq", error))?;
    find_process(home).filter(|_| status.success()).ok_or_else(|| {
        let said = fs::read_to_string(&log).unwrap_or_default();
        let why = said.lines().rfind(|line| !line.is_empty()).map_or(status.to_string(), clip);
        failed(format_args!("start dnsmasq on {link}"), why)
            .with_help("if another name server listens on every address, bind it to its own")
    })
}

#[expect(unsafe_code, reason = "only code between fork and exec can give a child its own mounts")]
fn bind_home(command: &mut Command, home: &Path) -> io::Result<()> {
    let (home, seen_at) = (CString::new(home.as_os_str().as_bytes())?, CString::new(SEEN_AT)?);
    let enter = move || {
        // SAFETY: the table of descriptors is not unshared.
        unsafe { unshare_unsafe(UnshareFlags::NEWNS) }?;
        mount_change(c"/", MountPropagationFlags::DOWNSTREAM | MountPropagationFlags::REC)?;
        Ok(mount_bind(home.as_c_str(), seen_at.as_c_str())?)
    };
    // SAFETY: it makes three system calls, and neither allocates nor locks.
    unsafe { command.pre_exec(enter) };
    Ok(())
}

/// The process in the pid file, if this is its home.
pub fn find_process(home: &Path) -> Option<Process> {
    let process = Process::find(fs::read_to_string(home.join("pid")).ok()?.trim().parse().ok()?)?;
    let identity = |path: &Path| path.metadata().ok().map(|it| (it.dev(), it.ino()));
    let seen = identity(format!("/proc/{}/root{SEEN_AT}", process.pid).as_ref())?;
    (Some(seen) == identity(home)).then_some(process)
}

/// The list ends in a name that is made from its digest, whose answer shows that it was read.
/// A link that is gone has no `address` to ask at.
pub fn load(
    process: &Process,
    home: &Path,
    address: Option<Ipv4Addr>,
    hosts: &str,
    patience: Duration,
) -> Result<(), Fault> {
    let proof = format!("{:.16}._loaded.delonix.internal", hex::encode(Sha256::digest(hosts)));
    let is_loaded = |address| answers(address, &proof).unwrap_or(false);
    write_hosts(home, &format!("{hosts}192.0.0.8 {proof}\n"))
        .map_err(|error| failed(format_args!("write the names in {}", home.display()), error))?;
    if address.is_some_and(is_loaded) {
        return Ok(());
    }
    process.signal(Signal::HUP);
    let began = Instant::now();
    while address.is_some_and(|address| !is_loaded(address)) {
        if !process.is_alive() || began.elapsed() > patience {
            let why = format!("process {} does not answer with them", process.pid);
            return Err(failed("give dnsmasq its names", why).with_help(format!(
                "see {}/log; once it has ended, `apply` starts another",
                home.display()
            )));
        }
        std::thread::sleep(began.elapsed() / 4 + Duration::from_millis(1));
    }
    Ok(())
}

/// It need not be durable: it is written anew whenever a server starts.
fn write_hosts(home: &Path, text: &str) -> io::Result<()> {
    let draft = home.join("hosts.new");
    fs::write(&draft, text)?;
    fs::set_permissions(&draft, Permissions::from_mode(0o644))?;
    fs::rename(draft, home.join("hosts"))
}

/// Whether the server has an address for the name. The message is that of RFC 1035, 4.1.
fn answers(server: Ipv4Addr, name: &str) -> io::Result<bool> {
    let mut question = vec![0, 1, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0];
    for label in name.split('.') {
        question.push(label.len() as u8);
        question.extend(label.bytes());
    }
    question.extend([0, 0, 1, 0, 1]);
    let socket = UdpSocket::bind((server, 0))?;
    socket.set_read_timeout(Some(Duration::from_millis(250)))?;
    socket.connect((server, 53))?;
    socket.send(&question)?;
    let mut header = [0; 12];
    socket.recv(&mut header)?;
    Ok(header[6..8] != [0, 0])
}

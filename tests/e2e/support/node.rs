//! A test's own machine, made by `scripts/apart`.
//!
//! ```ignore
//! let Some(node) = Node::with_busybox() else { return };
//! let project = node.project(&[document("Container", "web", &format!("image: {BUSYBOX}"))]);
//! project.converge("");
//! assert!(node.at("10.1.0.3").reaches("10.1.0.2:80"));
//! ```

mod net;
mod process;

use std::ffi::OsStr;
use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::symlink;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{LazyLock, OnceLock};
use std::time::{Duration, Instant};

use serde_json::json;
use tempfile::TempDir;

pub use self::net::Net;
pub use self::process::Process;
use super::image::Image;
use super::servers::{Server, program};
use super::{Project, Run, eventually, repository, skip};

/// Where `serve_busybox` puts its image.
pub const BUSYBOX: &str = "127.0.0.1:5000/busybox:1";
/// Where `caddy` has its admin API.
pub const CADDY: &str = "http://127.0.0.1:2019";
/// The two ends of the veth that `outside` makes. The node's is the link `uplink`.
pub const UPLINK: &str = "192.0.2.1";
pub const OUTSIDE: &str = "192.0.2.2";

static PROGRAMS: LazyLock<[(&str, PathBuf); 8]> = LazyLock::new(|| {
    ["busybox", "curl", "dnsmasq", "ip", "nft", "runc", "systemctl", "systemd-run"]
        .map(|name| (name, program(name).get_program().into()))
});

/// It has loopback, no way out, and a `/run` and cgroups of its own. Other files are this
/// machine's. Dropping it ends every process on it.
pub struct Node {
    /// Its `DELONIX_DATA`.
    pub data: PathBuf,
    /// First on its PATH, with links to the `PROGRAMS`.
    pub bin: PathBuf,
    init: u32,
    keeper: Child,
    registry: OnceLock<Server>,
    _dir: TempDir,
}

impl Node {
    /// Without root there is none, and the test is reported as skipped.
    pub fn new() -> Option<Self> {
        Self::start_with(&["sh", "-c", "echo ready; read -r line"])
    }

    /// The same, with `BUSYBOX` in its registry.
    pub fn with_busybox() -> Option<Self> {
        Self::new().inspect(Self::serve_busybox)
    }

    /// The same, with qemu. One that is only unpacked must be told where its parts are.
    pub fn with_qemu() -> Option<Self> {
        let (node, qemu) =
            (Self::new()?, PathBuf::from(program("qemu-system-x86_64").get_program()));
        let prefix = qemu.ancestors().nth(2).unwrap().display();
        let parts = format!("-L {prefix}/share/qemu -L {prefix}/share/seabios");
        node.provide(
            "qemu-system-x86_64",
            &format!(
                "QEMU_MODULE_DIR={prefix}/lib/x86_64-linux-gnu/qemu exec {qemu:?} {parts} \"$@\""
            ),
        );
        for name in ["qemu-img", "ssh-keygen"] {
            symlink(program(name).get_program(), node.bin.join(name)).unwrap();
        }
        Some(node)
    }

    /// Puts a shell script on its PATH.
    pub fn provide(&self, name: &str, script: &str) {
        // By a child, since a file that this process has open for writing cannot be run.
        let write = "printf '#!/bin/sh\\n%s\\n' \"$1\" >\"$0\"; chmod +x \"$0\"";
        Run::of(Command::new("sh").args(["-ec", write]).arg(self.bin.join(name)).arg(script))
            .exits(0);
    }

    /// The same, with systemd as its process 1. That has no unit to start.
    pub fn with_systemd() -> Option<Self> {
        let systemd = program("systemd");
        let systemd = systemd.get_program().to_str().unwrap();
        let node =
            Self::start_with(&["--systemd", systemd, "sh", "-c", "echo ready; read -r line"])?;
        eventually("systemd", || node.sh("systemctl is-active default.target").code == Some(0));
        Some(node)
    }

    fn start_with(command: &[&str]) -> Option<Self> {
        if !rustix::process::geteuid().is_root() {
            skip("it needs root, to make namespaces");
            return None;
        }
        let dir = TempDir::new().unwrap();
        let [data, bin] = ["data", "bin"].map(|name| dir.path().canonicalize().unwrap().join(name));
        fs::create_dir(&bin).unwrap();
        for (name, path) in &*PROGRAMS {
            symlink(path, bin.join(name)).unwrap();
        }
        // It lasts until its input closes, so it ends with this process however that ends.
        let mut apart = Command::new(apart());
        apart.args(command).env("PATH", path_with(&bin));
        apart.stdin(Stdio::piped()).stdout(Stdio::piped()).process_group(0);
        let (mut keeper, mut said) = (apart.spawn().unwrap(), String::new());
        BufReader::new(keeper.stdout.take().unwrap()).read_line(&mut said).unwrap();
        assert_eq!(said, "ready\n", "scripts/apart made no node");
        let init = only_child(only_child(keeper.id()));
        Some(Self { data, bin, init, keeper, registry: OnceLock::new(), _dir: dir })
    }

    /// A project that runs here. All share `data`, and the stack `default` unless they name another.
    pub fn project(&self, documents: &[String]) -> Project {
        self.adopt(Project::with(documents))
    }

    /// Makes any project, such as an example, run here.
    pub fn adopt(&self, project: Project) -> Project {
        project
            .through(&[apart().to_str().unwrap(), "--join", &self.init.to_string()])
            .with_variable("DELONIX_DATA", self.data.to_str().unwrap())
            .with_variable("PATH", &path_with(&self.bin))
    }

    /// Killing what this spawns kills the program.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(apart());
        command.args(["--join", &self.init.to_string()]).arg(program);
        command.env("PATH", path_with(&self.bin)).stdin(Stdio::null());
        command
    }

    /// Runs a script with `sh -e`. What it leaves in the background must redirect its output.
    pub fn sh(&self, script: &str) -> Run {
        Run::of(self.command("sh").args(["-ec", script]).current_dir("/"))
    }

    /// An absolute path as the node sees it, with its mounts, for use from the test.
    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        format!("/proc/{}/root{}", self.init, path.as_ref().display()).into()
    }

    /// The node's own network namespace.
    pub fn net(&self) -> Net<'_> {
        Net::new(self, "/proc/1/ns/net")
    }

    /// The network namespace of the running workload that has this address.
    #[track_caller]
    pub fn at(&self, address: &str) -> Net<'_> {
        let holder = self.processes().into_iter().find(|process| process.has_address(address));
        holder.unwrap_or_else(|| panic!("no process has the address {address}")).net()
    }

    /// A new, empty network namespace, which `ip netns` knows by that name.
    pub fn namespace(&self, name: &str) -> Net<'_> {
        self.sh(&format!("ip netns add {name}; ip -n {name} link set lo up")).exits(0);
        Net::new(self, &format!("/run/netns/{name}"))
    }

    /// Makes a neighbour at `OUTSIDE`, which is the node's default route. It has no route to the
    /// node's Networks, so it answers only what was masqueraded.
    pub fn outside(&self) -> Net<'_> {
        let outside = self.namespace("outside");
        self.sh(&format!(
            "ip link add uplink up type veth peer name eth0 netns outside
             ip address add {UPLINK}/24 dev uplink
             ip -n outside address add {OUTSIDE}/24 dev eth0
             ip -n outside link set eth0 up
             ip route add default via {OUTSIDE}"
        ))
        .exits(0);
        outside
    }

    /// All that are alive.
    pub fn processes(&self) -> Vec<Process<'_>> {
        Process::all(self)
    }

    /// The oldest process in a container whose command line has these words.
    pub fn container(&self, words: &str) -> Option<Process<'_>> {
        self.processes().into_iter().find(|it| it.is_contained() && it.command.contains(words))
    }

    /// Starts a server here, and returns once it answers on that port of loopback. `command` is
    /// given an empty directory, and builds on `Node::command`.
    pub fn start(&self, port: u16, command: impl FnOnce(&Path) -> Command + Send) -> Server {
        self.net().within(|| Server::start_on(port, |dir, _| command(dir)))
    }

    /// Caddy, with nothing configured but its admin API at `CADDY`. Its home is the server's directory.
    pub fn caddy(&self) -> Server {
        let caddy = program("caddy");
        self.start(2019, |dir| {
            // Its local authority must stay out of this machine's trust store.
            let config = json!({
                "admin": { "listen": "127.0.0.1:2019" },
                "apps": { "pki": { "certificate_authorities": { "local": { "install_trust": false } } } },
            });
            fs::write(dir.join("caddy.json"), config.to_string()).unwrap();
            let mut command = self.command(caddy.get_program());
            command.args(["run", "--config", "caddy.json"]);
            command.envs(["HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"].map(|name| (name, dir)));
            command
        })
    }

    /// The docker-registry at 127.0.0.1:5000, started at first use. It is not among `processes`.
    /// For another: `node.net().within(|| Server::registry(login))`.
    pub fn registry(&self) -> &Server {
        self.registry.get_or_init(|| self.net().within(|| Server::registry_on(5000, None)))
    }

    /// Pushes an image as `NAME:TAG`, and gives its whole reference.
    pub fn serve(&self, name: &str, image: &Image) -> String {
        let registry = self.registry().address();
        self.net().within(|| image.push(&registry, name, None));
        format!("{registry}/{name}")
    }

    pub fn serve_busybox(&self) {
        assert_eq!(self.serve("busybox:1", &Image::busybox()), BUSYBOX);
    }

    /// Makes a program missing here, wherever it is installed.
    pub fn hide(&self, program: &str) {
        let each = "[ ! -f \"$file\" ] || mount --bind /dev/null \"$file\"";
        let dirs = "IFS=:; for dir in $PATH /usr/sbin /sbin";
        self.sh(&format!("{dirs}; do file=$dir/{program}; {each}; done")).exits(0);
    }

    /// Links, addresses, routes, rules, mounts, cgroups and processes, a line each. Carriers are
    /// left out, since the kernel settles them in its own time.
    pub fn snapshot(&self) -> Vec<String> {
        let script = "ip -o link | sed 's/^[0-9]*: /link /; s/ qdisc.*group / /; s/NO-CARRIER,\\|,LOWER_UP//'
             ip -4 -o address | sed 's/^[0-9]*: /address /'
             ip -4 route show table all | sed 's/^/route /; s/ linkdown//'
             ip rule | sed 's/^/routing rule /'
             nft --stateless list ruleset | sed 's/^/nft /'
             cut -d' ' -f4,5 /proc/1/mountinfo | sed 's/^/mount /'
             find /sys/fs/cgroup -type d | sort";
        let run = self.sh(script).exits(0);
        assert_eq!(run.stderr, "");
        let processes = self.processes().into_iter().map(|it| format!("process {}", it.command));
        run.stdout.lines().map(Into::into).chain(processes).collect()
    }

    /// Checks that the node is as it was when `before` was taken.
    #[track_caller]
    pub fn is_as(&self, before: &[String]) {
        let now = self.snapshot();
        let only_in = |these: &[String], those: &[String]| -> Vec<String> {
            these.iter().filter(|line| !those.contains(line)).cloned().collect()
        };
        let (new, gone) = (only_in(&now, before), only_in(before, &now));
        assert!(now == before, "the node has changed\nnew: {new:#?}\ngone: {gone:#?}");
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        drop(self.keeper.stdin.take());
        // What a test has killed is reaped by this machine's init, which may never get to it.
        let began = Instant::now();
        while matches!(self.keeper.try_wait(), Ok(None)) && began.elapsed().as_secs() < 20 {
            std::thread::sleep(Duration::from_millis(2));
        }
    }
}

fn apart() -> PathBuf {
    repository().join("scripts/apart")
}

fn path_with(bin: &Path) -> String {
    format!("{}:{}", bin.display(), std::env::var("PATH").unwrap())
}

fn only_child(parent: u32) -> u32 {
    let line = format!("\nPPid:\t{parent}\n");
    let is_child = |pid: &u32| {
        fs::read_to_string(format!("/proc/{pid}/status")).is_ok_and(|it| it.contains(&line))
    };
    process::ids(Path::new("/proc")).into_iter().find(is_child).unwrap()
}

//! A throwaway Debian with systemd, made by `scripts/debian`.
//!
//! Each test gets a container of its own. With `DELONIX_TEST_QEMU`, they take turns, most of them in one guest.

use std::io::Write;
use std::os::fd::AsFd;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard};
use std::{env, fs};

use rustix::thread::{LinkNameSpaceType, move_into_link_name_space};
use tempfile::TempDir;

use super::{Run, binary, eventually, repository, shared, skip};

static GUEST: LazyLock<(Arc<Booted>, Mutex<()>)> =
    LazyLock::new(|| (Booted::new().into(), Mutex::new(())));

pub fn is_emulated() -> bool {
    env::var_os("DELONIX_TEST_QEMU").is_some()
}

fn script() -> Command {
    Command::new(repository().join("scripts/debian"))
}

fn image_file(name: &str) -> PathBuf {
    PathBuf::from(Run::of(script().arg("root")).exits(0).stdout.trim()).with_file_name(name)
}

struct Booted {
    /// It ends with its standard input.
    child: Child,
    dir: TempDir,
}

impl Booted {
    fn new() -> Self {
        Run::of(script().arg("root")).exits(0);
        let (dir, cache, binary) = (TempDir::new().unwrap(), shared("cache"), binary());
        fs::create_dir_all(&cache).unwrap();
        let mut boot = script();
        match is_emulated() {
            true => boot.arg("qemu").arg(dir.path()),
            false => boot.arg("container").arg(dir.path()).args([&binary, &cache]),
        };
        let booted = Self { child: boot.stdin(Stdio::piped()).spawn().unwrap(), dir };
        booted.await_boot();
        let launcher = format!("#!/bin/sh\nDELONIX_CACHE={cache:?} exec {binary:?} \"$@\"\n");
        booted.send(
            "/usr/local/bin/delonix-host",
            &if is_emulated() { fs::read(binary).unwrap() } else { launcher.into() },
        );
        Run::of(&mut booted.command("chmod +x /usr/local/bin/delonix-host")).exits(0);
        booted
    }

    fn await_boot(&self) {
        let answer = || Run::of(&mut self.command("systemctl is-system-running --wait")).stdout;
        eventually("Debian to boot", || matches!(answer().trim(), "running" | "degraded"));
    }

    fn command(&self, text: &str) -> Command {
        let mut command = script();
        command.arg("run").arg(self.dir.path()).arg(text).stdin(Stdio::null());
        command
    }

    fn send(&self, path: &str, contents: &[u8]) {
        let mut command = self.command(&format!("mkdir -p $(dirname {path}) && cat >{path}"));
        let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(contents).unwrap();
        assert!(child.wait().unwrap().success());
    }
}

impl Drop for Booted {
    fn drop(&mut self) {
        self.child.wait().ok();
    }
}

/// A machine, and the test's project on it.
pub struct Debian {
    booted: Arc<Booted>,
    project: String,
    _turn: Option<MutexGuard<'static, ()>>,
}

impl Debian {
    /// `settings` is its `delonix.yaml`.
    pub fn with(settings: &str) -> Option<Self> {
        Self::on(settings, || if is_emulated() { GUEST.0.clone() } else { Booted::new().into() })
    }

    /// One that no other test has used or will use, even under qemu.
    pub fn fresh(settings: &str) -> Option<Self> {
        Self::on(settings, || Booted::new().into())
    }

    fn on(settings: &str, boot: impl FnOnce() -> Arc<Booted>) -> Option<Self> {
        if !rustix::process::geteuid().is_root() {
            skip("a Debian with systemd needs root");
            return None;
        }
        let turn = is_emulated().then(|| GUEST.1.lock().unwrap_or_else(|it| it.into_inner()));
        let booted = boot();
        let name = std::thread::current().name().unwrap().replace(':', "-");
        let debian = Self { booted, project: format!("/root/{name}"), _turn: turn };
        debian.write("delonix.yaml", settings);
        Some(debian)
    }

    pub fn write(&self, path: &str, contents: impl AsRef<[u8]>) {
        self.booted
            .send(PathBuf::from(&self.project).join(path).to_str().unwrap(), contents.as_ref());
    }

    /// A shell script, which starts in the project and stops at its first failure.
    pub fn try_sh(&self, text: &str) -> Run {
        let project = &self.project;
        Run::of(
            &mut self.booted.command(&format!(
                "set -e; cd {project}; export DELONIX_DATA={project}.data; {text}"
            )),
        )
    }

    #[track_caller]
    pub fn sh(&self, text: &str) -> String {
        self.try_sh(text).exits(0).stdout.trim().into()
    }

    pub fn json(&self, arguments: &str) -> Run {
        self.try_sh(&format!("delonix-host {arguments} -o json"))
    }

    pub fn declare(&self, documents: &[String]) {
        self.write("site.yaml", documents.concat());
    }

    /// Applies, which must succeed and leave nothing for the next plan.
    #[track_caller]
    pub fn converge(&self, flags: &str) -> Run {
        let run = self.json(&format!("apply {flags}")).exits(0);
        self.sh(&format!("delonix-host plan --detailed-exitcode {flags}"));
        run
    }

    /// The part of an ssh_config by which `name` leads to it. Known hosts are in `../known`.
    pub fn ssh_config(&self, name: &str) -> String {
        format!(
            "Host {name}\n  IdentityFile {}\n  UserKnownHostsFile ../known\n  ProxyCommand env PATH={:?} {} run {} '/usr/sbin/sshd -i'\n",
            image_file("key").display(),
            // The way into an emulator is by ssh too, and a test may put its own on the PATH.
            std::env::var("PATH").unwrap(),
            repository().join("scripts/debian").display(),
            self.booted.dir.path().display()
        )
    }

    /// That of its sshd.
    pub fn host_key(&self) -> String {
        self.sh("cat /etc/ssh/ssh_host_ed25519_key.pub")
    }

    /// Runs a shell script of this machine's in a container's network namespace, and gives its output.
    pub fn beside(&self, text: &str) -> String {
        let mut command = script();
        command.arg("beside").arg(self.booted.dir.path()).args(["sh", "-ec", text]);
        Run::of(&mut command).exits(0).stdout.trim().into()
    }

    /// The id of its systemd or qemu, as it is seen from here.
    pub fn pid(&self) -> String {
        Run::of(script().arg("pid").arg(self.booted.dir.path())).exits(0).stdout.trim().into()
    }

    /// Moves this thread, and what it starts, to where a guest's emulator is. The guest has that
    /// loopback as 10.0.2.2.
    pub fn stand_beside(&self) {
        let namespace = fs::File::open(format!("/proc/{}/ns/net", self.pid())).unwrap();
        move_into_link_name_space(namespace.as_fd(), Some(LinkNameSpaceType::Network)).unwrap();
    }

    /// From its own mirror.
    pub fn install(&self, packages: &str) {
        self.sh(&format!("apt-get -qq update; DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends {packages}"));
    }

    /// Only a guest can.
    pub fn reboot(&self) {
        let boot = || self.try_sh("cat /proc/sys/kernel/random/boot_id").stdout;
        let old = boot();
        self.try_sh("systemctl reboot");
        eventually("the reboot", || ![&*old, ""].contains(&&*boot()));
        self.booted.await_boot();
    }

    /// Whether a page is served there, as seen from outside a guest.
    pub fn is_reached_on(&self, port: u16) -> bool {
        let url = format!("http://127.0.0.1:{port}/");
        Run::of(script().arg("beside").arg(self.booted.dir.path()).args([
            "curl",
            "-sf",
            "--noproxy",
            "*",
            "-m",
            "5",
            &url,
        ]))
        .code
            == Some(0)
    }
}

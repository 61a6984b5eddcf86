//! Debian's kernel with only a shell, and an ext4 on a volatile disk.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

use tempfile::TempDir;

use super::disk::{Disk, serve};
use crate::model::dice::Dice;
use crate::support::{Run, binary, eventually, repository};

const ENDED: &str = "ended with ";
const SET_UP: &str =
    "stty -echo; PS1= PS2=; mount -t tmpfs none /tmp; export HOME=/tmp PATH=/tmp:/usr/bin:/usr/sbin
    cat /dev/vdc >/tmp/delonix-host; chmod +x /tmp/delonix-host; export DELONIX_DATA=/mnt/data";

pub struct Guest {
    qemu: Qemu,
    disk: Arc<Mutex<Disk>>,
    dir: TempDir,
}

/// Killed when dropped.
struct Qemu {
    child: Child,
    lines: Receiver<String>,
    server: Option<JoinHandle<()>>,
}

impl Qemu {
    fn start(dir: &Path, disk: &Arc<Mutex<Disk>>, arguments: &[&str]) -> Self {
        _ = fs::remove_file(dir.join("disk"));
        let (listener, disk) = (UnixListener::bind(dir.join("disk")).unwrap(), disk.clone());
        let server = thread::spawn(move || _ = serve(listener.accept().unwrap().0, &disk));
        let mut command = Command::new(repository().join("scripts/debian"));
        command
            .arg("shell")
            .arg(dir)
            .arg(binary())
            .args(["-monitor", "unix:monitor,server,nowait"])
            .args(arguments);
        let mut child =
            command.current_dir(dir).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (console, (sender, lines)) = (BufReader::new(child.stdout.take().unwrap()), channel());
        thread::spawn(move || {
            console.lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        Self { child, lines, server: Some(server) }
    }

    fn kill(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

impl Drop for Qemu {
    fn drop(&mut self) {
        self.kill();
    }
}

impl Guest {
    pub fn boot() -> Self {
        let dir = TempDir::new().unwrap();
        let image = dir.path().join("ext4");
        let options = ["-q", "-t", "ext4", "-b", "4096", "-E", "lazy_itable_init=0"];
        Run::of(Command::new("/sbin/mke2fs").args(options).arg(&image).arg("64M")).exits(0);
        let disk = Arc::new(Mutex::new(Disk::holding(fs::read(image).unwrap())));
        let mut guest = Self { qemu: Qemu::start(dir.path(), &disk, &[]), disk, dir };
        while !guest.qemu.lines.recv().unwrap().contains("job control turned off") {}
        guest.sh(SET_UP);
        guest
    }

    /// Gives its output, or `None` if the disk goes off first.
    #[track_caller]
    fn run(&mut self, script: &str) -> Option<String> {
        writeln!(self.qemu.child.stdin.as_ref().unwrap(), "{script}\nprintf '\\n{ENDED}%s\\n' $?")
            .unwrap();
        let mut lines = Vec::new();
        eventually(script, || {
            lines.extend(self.qemu.lines.try_iter());
            lines.last().is_some_and(|it| it.starts_with(ENDED)) || self.disk.lock().unwrap().is_off
        });
        let status = lines.pop().filter(|it| it.starts_with(ENDED))?;
        assert_eq!(status, format!("{ENDED}0"), "{script}\n{}", lines.join("\n"));
        Some(lines.join("\n").trim().into())
    }

    #[track_caller]
    pub fn sh(&mut self, script: &str) -> String {
        self.run(script).unwrap()
    }

    /// Goes to a directory of the disk.
    pub fn enter(&mut self, name: &str) {
        self.sh(&format!("[ -d /mnt/lost+found ] || mount -t ext4 /dev/vdb /mnt && mkdir -p /mnt/{name} && cd /mnt/{name}"));
    }

    pub fn count_requests(&mut self, script: &str) -> usize {
        let before = self.disk.lock().unwrap().requests;
        self.sh(script);
        self.disk.lock().unwrap().requests - before
    }

    /// Saves the guest as it is without its disk. It then starts from there, which is quicker than a boot.
    pub fn keep_memory(&mut self) {
        self.sh("cd /; umount /mnt");
        let mut monitor = UnixStream::connect(self.dir.path().join("monitor")).unwrap();
        monitor.write_all(b"migrate \"exec:cat >memory\"\nquit\n").unwrap();
        _ = monitor.read_to_end(&mut Vec::new());
        self.qemu.child.wait().unwrap();
        self.restart(|_| {});
    }

    /// Cuts it after so many writes and flushes, or at the script's end. True if that came first.
    pub fn cut_power(&mut self, script: &str, requests: usize, dice: &mut Dice) -> bool {
        let mut disk = self.disk.lock().unwrap();
        disk.last_request = Some(disk.requests + requests);
        drop(disk);
        let has_ended = self.run(script).is_some();
        self.restart(|disk| disk.lose_power(dice));
        has_ended
    }

    fn restart(&mut self, meanwhile: impl FnOnce(&mut Disk)) {
        self.qemu.kill();
        self.qemu.server.take().unwrap().join().unwrap();
        meanwhile(&mut self.disk.lock().unwrap());
        self.qemu = Qemu::start(self.dir.path(), &self.disk, &["-incoming", "exec:cat memory"]);
        // What is typed before it runs is lost.
        eventually("its shell", || {
            writeln!(self.qemu.child.stdin.as_ref().unwrap(), "echo awake").unwrap();
            self.qemu.lines.recv_timeout(std::time::Duration::from_millis(200)).is_ok()
        });
        self.sh("true");
    }
}

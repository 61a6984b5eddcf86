//! qemu's command line, its monitor, and its end.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use delonix_linux::node::{self, failed};
use delonix_model::Fault;
use rustix::process::Signal;
use serde_json::{Value, json};

use super::disk::OVERLAY;
use super::ledger::{VmFolder, VmProgress};
use super::shape::{VmAdapter, VmShape, VmShare};

/// How long a process may take to end.
pub const TO_END: Duration = Duration::from_secs(60);
/// A guest that is still booting does not hear the button.
const BETWEEN_PRESSES: Duration = Duration::from_secs(3);

const PATIENCE: Duration = Duration::from_secs(30);

pub fn program() -> Result<PathBuf, Fault> {
    match std::env::consts::ARCH {
        "x86_64" => node::program("qemu-system-x86_64", "qemu-system-x86"),
        other => Err(node::invalid(format!("virtual machines are not built for {other}"))),
    }
}

/// Some clouds have a /dev/kvm without it, on which an ordinary kernel starts and never gets anywhere.
fn has_hardware_support() -> bool {
    let processors = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    processors.split_whitespace().any(|flag| matches!(flag, "vmx" | "svm"))
}

/// For a start in the VM's folder. Its console is the standard output.
pub fn arguments(shape: &VmShape) -> Vec<String> {
    let mut all = Vec::from(["-nodefaults", "-no-user-config"].map(String::from));
    let mut add = |option: &str, value: &str| all.extend([option.into(), value.into()]);
    add("-sandbox", "on,obsolete=deny,elevateprivileges=deny,spawn=deny,resourcecontrol=deny");
    add("-machine", "q35");
    // It takes the first that works.
    if has_hardware_support() {
        add("-accel", "kvm");
    }
    add("-accel", "tcg");
    add("-cpu", "max");
    add("-smp", &shape.vcpus.to_string());
    add("-m", &format!("{}M", shape.mebibytes));
    add("-display", "none");
    add("-serial", "stdio");
    add("-qmp", "unix:qmp,server=on,wait=off");
    add("-drive", &format!("id=root,if=none,format=qcow2,discard=unmap,file={OVERLAY}"));
    // A kernel that is given comes first, at 0.
    add("-device", "virtio-blk-pci,drive=root,bootindex=1");
    add(
        "-drive",
        "id=seed,if=none,format=raw,readonly=on,file.driver=vvfat,file.dir=seed,file.label=cidata",
    );
    add("-device", "virtio-blk-pci,drive=seed");
    add("-device", "virtio-rng-pci");
    if let Some((_, initrd, cmdline)) = &shape.kernel {
        add("-kernel", "kernel");
        initrd.iter().for_each(|_| add("-initrd", "initrd"));
        cmdline.iter().for_each(|it| add("-append", it));
    }
    if let Some(VmAdapter { port, mac, .. }) = &shape.adapter {
        add("-netdev", &format!("tap,id=net,ifname={port},script=no,downscript=no"));
        add("-device", &format!("virtio-net-pci,netdev=net,mac={mac},romfile="));
    }
    for VmShare { tag, path, read_only, .. } in &shape.shares {
        // A comma in a value is written twice.
        let (path, read_only) = (path.replace(',', ",,"), if *read_only { "on" } else { "off" });
        add(
            "-fsdev",
            &format!(
                "local,id=share{tag},security_model=none,multidevs=remap,readonly={read_only},path={path}"
            ),
        );
        add("-device", &format!("virtio-9p-pci,fsdev=share{tag},mount_tag={tag}"));
    }
    all
}

/// Gives the answer to one command of QMP.
pub fn ask(folder: &VmFolder, command: &str) -> io::Result<Value> {
    // A socket's path is short, and the folder's may not be.
    let handle = File::open(&folder.path)?;
    let socket = UnixStream::connect(format!("/proc/self/fd/{}/qmp", handle.as_raw_fd()))?;
    socket.set_read_timeout(Some(PATIENCE))?;
    writeln!(
        &socket,
        "{}{}",
        json!({ "execute": "qmp_capabilities" }),
        json!({ "execute": command, "id": 1 })
    )?;
    for line in BufReader::new(&socket).lines() {
        let mut message: Value = serde_json::from_str(&line?)?;
        if message["id"] == 1 {
            return Ok(message["return"].take());
        }
    }
    Err(io::ErrorKind::UnexpectedEof.into())
}

/// Presses the power button until the grace is over, and then ends qemu. It is not started again.
pub fn end(folder: &VmFolder, grace: Duration) -> Result<(), Fault> {
    File::create(folder.stopping()).map_err(|error| failed("stop qemu", error))?;
    if let Some(VmProgress { qemu, .. }) = folder.progress()? {
        let began = Instant::now();
        while began.elapsed() < grace && qemu.is_alive() {
            _ = ask(folder, "system_powerdown");
            qemu.ends_within(BETWEEN_PRESSES.min(grace.saturating_sub(began.elapsed())));
        }
        // At TERM it still writes out what it holds of the disk.
        if ![Signal::TERM, Signal::KILL]
            .into_iter()
            .any(|signal| !qemu.signal(signal) || qemu.ends_within(TO_END))
        {
            return Err(failed("stop qemu", format!("process {} lives on", qemu.pid)));
        }
    }
    Ok(())
}

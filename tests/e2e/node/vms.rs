//! VirtualMachine, on the real qemu.

use std::path::PathBuf;
use std::process::Command;

use crate::support::node::{Node, Process};
use crate::support::servers::program;
use crate::support::{Project, Run, document, eventually, repository};

/// A boot sector that writes `!` and a line's end to the serial port, and halts.
fn disk() -> Vec<u8> {
    let mut sector = vec![0xBA, 0xF8, 0x03, 0xB0, b'!', 0xEE, 0xB0, b'\n', 0xEE, 0xF4, 0xEB, 0xFD];
    sector.resize(1 << 20, 0);
    sector[510..512].copy_from_slice(&[0x55, 0xAA]);
    sector
}

fn site(disk: &str, more: &str) -> [String; 2] {
    let spec = format!("disk: {disk}, network: lab, terminationGracePeriodSeconds: 0, {more}");
    [document("Network", "lab", "subnet: 10.1.0.0/24"), document("VirtualMachine", "box", &spec)]
}

fn qemu(node: &Node) -> Option<Process<'_>> {
    node.processes().into_iter().find(|it| it.command.contains("-nodefaults"))
}

/// Signals the supervisor and qemu as systemd does at a shutdown, and waits for both to end.
fn shut_down(node: &Node) {
    let supervisor = || node.processes().into_iter().find(|it| it.command.contains(" __vm "));
    let pids = format!("{} {}", qemu(node).unwrap().pid, supervisor().unwrap().pid);
    node.sh(&format!("kill -WINCH {pids}")).exits(0);
    eventually("the guest to be off", || qemu(node).is_none() && supervisor().is_none());
}

#[test]
fn a_change_of_size_keeps_the_disk_and_the_key_and_only_another_disk_is_a_replace() {
    let Some(node) = Node::with_qemu() else { return };
    let before = node.snapshot();
    let project = node.project(&site("one.raw", "memory: 32M"));
    project.write("one.raw", disk());
    project.write("two.raw", disk());
    project.converge("");
    let boots = || project.run("logs Vm/box").exits(0).stdout.matches("!\n").count();
    eventually("its console", || boots() == 1);
    let key = project.output("VirtualMachine/box", "hostKey");
    assert!(key.starts_with("ssh-ed25519 AAAA"), "{key}");
    node.sh("ip link show master dlxnlab").says("dlxp");

    // It has its own copy.
    std::fs::remove_file(project.path("one.raw")).unwrap();
    let larger = "resources: {memory: 48M, vcpus: 2}, diskSize: 2M";
    project.converge_to(&site("one.raw", larger)).changes(&["update box done"]);
    assert!(qemu(&node).unwrap().command.contains("-smp 2 -m 48M"));
    eventually("its second boot", || boots() == 2);
    qemu(&node).unwrap().kill();
    eventually("its supervisor's restart", || boots() == 3);

    let pid = qemu(&node).unwrap().pid;
    node.sh("ip link delete dlxnlab; nft flush ruleset").exits(0);
    project.converge("");
    assert_eq!(
        (qemu(&node).unwrap().pid, project.output("VirtualMachine/box", "hostKey")),
        (pid, key.clone())
    );
    project.run("stop Vm/box").exits(0);
    project.converge("").changes(&[]);
    assert!(qemu(&node).is_none());
    project.run("start Vm/box").exits(0);
    shut_down(&node);
    project.converge("").changes(&["update box done"]);
    assert!(qemu(&node).is_some());

    project.write("packed.xz", b"\xfd7zXZ\0");
    for (disk, more, words) in [
        ("mistyped.raw", "", "mistyped.raw"),
        ("two.raw", "kernel: nope", "nope"),
        ("packed.xz", "", "neither raw"),
    ] {
        project.declare(&site(disk, more));
        project.run("apply --replace VirtualMachine/box").exits(1).says(words);
    }
    project.converge_to(&site("./one.raw", larger));
    project.declare(&site("two.raw", larger));
    project.run("apply").exits(3).says("all that it has written to its disk will be lost");
    assert_eq!(project.output("VirtualMachine/box", "hostKey"), key);
    project.converge("--replace VirtualMachine/box");
    assert_ne!(project.output("VirtualMachine/box", "hostKey"), key);
    project.run("destroy --yes").exits(0);
    node.is_as(&before);
    assert_eq!(node.data.join(".node/vm-bases").read_dir().unwrap().count(), 0);
}

#[test]
fn a_disk_cannot_lead_to_a_file_outside_the_grant() {
    let Some(node) = Node::with_qemu() else { return };
    let project = node.project(&site("sly.qcow2", "memory: 32M"));
    project.write("../private", disk());
    let (private, sly) = (project.path("../private"), project.path("sly.qcow2"));
    node.sh(&format!("qemu-img create -q -f qcow2 -F raw -b {private:?} {sly:?}")).exits(0);
    project.run("apply").exits(1).says("names another file");
    project.declare(&site("../private", "memory: 32M"));
    project.run("plan").says("grants:");
    assert!(qemu(&node).is_none());
    project.declare(&site("a", "vnc: true, boot: {firmware: x}, sshKeys: [nonsense]"));
    project.run("validate").exits(1).says("`boot.firmware`, `vnc` are not built");
}

#[test]
#[ignore = "it boots a Debian twice; `./dev machine` runs it"]
fn the_example_makes_a_machine_and_sets_it_up_in_one_apply() {
    let Some(node) = Node::with_qemu() else { return };
    let image = PathBuf::from(
        Run::of(Command::new(repository().join("scripts/debian")).arg("cloud"))
            .exits(0)
            .stdout
            .trim(),
    );
    let project = node.adopt(Project::example("vm"));
    for (from, to) in [("disk", "debian.qcow2"), ("kernel", "kernel"), ("initrd", "initrd")] {
        Run::of(Command::new("cp").arg(image.join(from)).arg(project.path(to))).exits(0);
    }
    let key = project.path("../key");
    node.sh(&format!(
        "ssh-keygen -q -t ed25519 -N '' -f {key:?}; cp {key:?}.pub {:?}",
        project.path("admin.pub")
    ))
    .exits(0);
    node.provide(
        "ssh",
        &format!("exec {:?} -F none -i {key:?} \"$@\"", program("ssh").get_program()),
    );
    // This Debian has no loader of its own, and may be emulated.
    let booted = "  kernel: kernel\n  initrd: initrd\n  cmdline: root=/dev/vda rw console=ttyS0 quiet mitigations=off\n  vcpus:";
    project.write("vm.yaml", project.read("vm.yaml").replace("  vcpus:", booted));
    project.configure(
        project.read("delonix.yaml") + "limits: { change: 20m, compile: 20m, compute: 5m }\n",
    );

    project.converge("");
    let address = project.output("VirtualMachine/web1", "address");
    let page = || node.net().get("127.0.0.1:8080", "/site/").unwrap_or_default();
    assert_eq!(
        (page(), project.read("site/index.html")),
        ("Served by web1\n".into(), "Served by web1\n".into())
    );
    project.run("logs Vm/web1").says("cloud-init");

    shut_down(&node);
    project.run("logs Vm/web1").says("reboot: Power down");
    project.write("vm.yaml", project.read("vm.yaml").replace("memory: 1G", "memory: 1200M"));
    project.run("apply --target VirtualMachine/web1").exits(0);
    // An emulated boot takes minutes.
    let fetch = format!(
        "curl -sSf --max-time 20 --retry 100 --retry-delay 5 --retry-all-errors {address}/site/"
    );
    assert_eq!(node.sh(&fetch).exits(0).stdout, "Served by web1\n");
    assert!(qemu(&node).unwrap().command.contains("-m 1200M"));
    project.run("destroy --yes").exits(0);
}

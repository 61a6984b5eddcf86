//! A node's Kinds under a whole systemd and cgroup v2, across a reboot.

use crate::support::debian::{Debian, is_emulated};
use crate::support::image::Image;
use crate::support::servers::Server;
use crate::support::{document, eventually};

const GRANTS: &str =
    "stack: site\ngrants: { Volume: { mounts: { tmpfs: true, nfs: [localhost] } } }";
const EXPORT: &str = "mkdir -p /var/share; echo shared >/var/share/index.html
    echo '/var/share localhost(rw,no_root_squash,no_subtree_check)' >/etc/exports; exportfs -r
    mkdir /etc/systemd/system/nfs-server.service.d; cd /etc/systemd/system/nfs-server.service.d
    printf '[Unit]\\nWants=remote-fs-pre.target\\nBefore=remote-fs-pre.target' >outlast-own-mounts.conf";
/// The image comes from beside the emulator, and must seem to be on loopback.
const REGISTRY: &str = "systemd-run --socket-property ListenStream=127.0.0.1:5000 --unit registry \
    /lib/systemd/systemd-socket-proxyd 10.0.2.2:5000";

fn site(version: &str) -> Vec<String> {
    let web = "image: '127.0.0.1:5000/busybox:1', network: lab, ports: ['80:80'], readiness: { tcp: 80 }, \
        memory: 64M, cpus: '0.5', volumes: ['share:/www'], \
        command: [sh, -c, 'trap \"sleep 2; echo ending; echo clean >/www/end; exit\" USR1; httpd -p 80 -h /www; while :; do sleep 1; done']";
    let nfs = format!("nfs: {{ server: localhost, share: /var/share, mountOptions: '{version}' }}");
    vec![
        document("Network", "lab", ""),
        document("Volume", "share, lifecycle: { replace: allow }", &nfs),
        document("Volume", "scratch", "driver: tmpfs, quota: 1M"),
        document("Container", "web", web),
    ]
}

#[test]
#[ignore = "it needs a kernel of its own: ./dev machine"]
fn a_container_on_nfs_keeps_its_limits_and_the_printed_unit_brings_it_back_after_a_reboot() {
    assert!(is_emulated());
    let Some(debian) = Debian::with(GRANTS) else { return };
    debian.install("runc dnsmasq-base nfs-kernel-server");
    debian.sh(&format!("{EXPORT}; {REGISTRY}"));
    debian.stand_beside();
    let registry = Server::registry_on(5000, None);
    let mut image = Image::busybox();
    image.config["StopSignal"] = "SIGUSR1".into();
    image.push(&registry.address(), "busybox:1", None);
    let leftovers =
        "nft list ruleset; ls /sys/class/net; findmnt -nt nfs,nfs4 || true; pgrep -x httpd || true";
    let before = debian.sh(leftovers);

    for (options, file_system) in [("vers=3,nolock", "nfs"), ("hard", "nfs4")] {
        debian.declare(&site(options)[1..2]);
        debian.converge("");
        let path = "$(delonix-host output Volume/share.path)";
        assert_eq!(
            debian.sh(&format!("findmnt -no FSTYPE {path}; cat {path}/index.html")),
            format!("{file_system}\nshared")
        );
    }
    debian.declare(&site("hard"));
    debian.converge("");
    let limits =
        "cd /sys/fs/cgroup$(cut -d: -f3 /proc/$(pgrep -ox httpd)/cgroup); cat memory.max cpu.max";
    let is_as_declared = || {
        eventually("the page", || debian.is_reached_on(80));
        assert_eq!(debian.sh(limits), "67108864\n50000 100000");
    };
    is_as_declared();
    // This makes systemd write the limits that it knows of into each cgroup again.
    debian.sh("systemctl daemon-reload");
    is_as_declared();

    debian.sh("delonix-host watch --print-unit >/etc/systemd/system/delonix-site.service; systemctl enable --now delonix-site");
    debian.write("site.yaml", "an edit that is not finished: [");
    drop(registry);
    debian.reboot();
    assert_eq!(debian.sh("cat /var/share/end"), "clean");
    is_as_declared();
    let server = debian.sh("pgrep -ox httpd");
    assert_eq!(debian.sh("systemctl disable -q --now delonix-site; pgrep -ox httpd"), server);

    debian.declare(&site("hard"));
    debian.sh("delonix-host plan --detailed-exitcode");
    debian.json("destroy --yes").exits(0);
    assert_eq!(debian.sh(leftovers), before);
    assert_eq!(debian.sh("cat /var/share/index.html"), "shared");
}

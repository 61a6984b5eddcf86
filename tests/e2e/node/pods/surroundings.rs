//! Images and machines as they come: other users, a firewall of the node's own, and systemd.

use std::fs;
use std::os::unix::fs::MetadataExt;

use serde_json::json;

use super::{container, network, process};
use crate::support::image::Image;
use crate::support::node::Node;
use crate::support::{document, eventually, file};

#[test]
fn an_image_that_is_not_root_can_write_to_its_new_volume_unless_that_has_an_owner() {
    let Some(node) = Node::new() else { return };
    let mut image = Image::busybox();
    (image.config["User"], image.config["Entrypoint"]) = (json!("1000:1001"), json!([""]));
    let image = node.serve("app:1", &image);
    let script = "for it in new given closed found; do touch /$it/x && echo wrote $it; done; echo files $(ulimit -Sn) $(ulimit -Hn); sleep 999";
    let volumes = "volumes: ['new:/new', 'given:/given', 'closed:/closed', 'found:/found']";
    let project = node.project(&[
        document("Volume", "new", ""),
        document("Volume", "given", "owner: '7', group: '1001', mode: '2770'"),
        document("Volume", "closed", "owner: root"),
        document("Volume", "found", "path: found"),
        document(
            "Container",
            "app",
            &format!("image: '{image}', command: [sh, -c, '{script}'], {volumes}"),
        ),
    ]);
    let project = project.through(&["prlimit", "--nofile=1024:"]);
    fs::create_dir(project.path("found")).unwrap();
    project.converge("--adopt");
    let logs = || project.run("logs Container/app").exits(0);
    eventually("its output", || logs().stdout.contains("files"));
    let logs = logs().says("wrote new").says("wrote given").never_says("wrote closed").stdout;
    let limits = Vec::from_iter(logs.lines().last().unwrap().split(' '));
    assert_eq!(limits[1], limits[2]);
    let attributes = |name: &str| {
        let found = fs::metadata(project.output(name, "path")).unwrap();
        (found.uid(), found.gid(), found.mode() & 0o7777)
    };
    assert_eq!(attributes("Volume/new"), (1000, 1001, 0o755));
    assert_eq!(attributes("Volume/found").0, 0);
    assert_eq!(attributes("Volume/given"), (7, 1001, 0o2770));

    std::os::unix::fs::chown(project.output("Volume/given", "path"), Some(8), None).unwrap();
    project.converge("").changes(&["update given done"]);
    assert_eq!(attributes("Volume/given"), (7, 1001, 0o2770));
    project.declare(&[document("Volume", "yours", "path: yours, owner: '7'")]);
    project.run("plan").says("privileged: true");
}

#[test]
fn a_file_that_is_a_mount_point_is_written_in_place_and_no_other_is() {
    let Some(node) = Node::new() else { return };
    let project = node.project(&[file("hosts", "hosts", "new"), file("plain", "plain", "new")]);
    ["real", "hosts", "plain"].iter().for_each(|it| project.write(it, "old and longer"));
    node.sh(&format!("cd {}; mount --bind real hosts", project.dir.display())).exits(0);
    let inode = || project.path("plain").metadata().unwrap().ino();
    let before = inode();
    project.converge("--adopt");
    assert_eq!(project.read("real"), "new");
    assert_ne!(inode(), before);
}

#[test]
fn a_firewall_that_drops_input_is_named_with_what_to_allow_there() {
    let Some(node) = Node::with_busybox() else { return };
    let script = "while :; do timeout 1 nslookup -type=a app | grep ^Name; sleep 0.2; done";
    let app = |name| container(name, &format!("network: lab, command: [sh, -c, '{script}']"));
    let project = node.project(&[network("10.71.0.0/24"), app("app")]);
    node.sh("nft 'add table inet theirs
        add chain inet theirs services
        add chain inet theirs input { type filter hook input priority 0; }
        add rule inet theirs input iif lo accept
        add rule inet theirs input jump services
        add rule inet theirs input counter reject'")
        .exits(0);
    let run = project
        .run("apply")
        .exits(0)
        .says("`inet theirs` drops input")
        .says("port 53 from the links dlx*");
    assert_eq!(run.output().matches("theirs").count(), 1, "{}", run.output());

    node.sh(r#"nft 'add rule inet theirs services iifname "dlx*" meta l4proto { tcp, udp } th dport 53 accept'"#).exits(0);
    eventually("the name to resolve", || {
        project.run("logs Container/app").stdout.contains("Name:")
    });
    project.declare(&[network("10.71.0.0/24"), app("app"), app("other")]);
    project.run("apply").exits(0).never_says("theirs");
}

#[test]
fn under_systemd_all_that_lasts_has_a_scope_and_systemd_sets_its_limits() {
    let Some(node) = Node::with_systemd().inspect(Node::serve_busybox) else { return };
    let app = |limits: &str| {
        [
            network("10.72.0.0/24"),
            container("app", &format!("network: lab, command: [sleep, '4321'], {limits}")),
        ]
    };
    let project = node.project(&app("memory: 64M"));
    // A unit kills what is left in its cgroup when it ends.
    let binary = crate::support::binary();
    let unit = format!(
        "systemd-run --quiet -p Type=oneshot -E PATH -E DELONIX_DATA={} -E DELONIX_CACHE={} {} -C {} apply",
        node.data.display(),
        crate::support::shared("cache").display(),
        binary.display(),
        project.dir.display(),
    );
    node.sh(&unit).exits(0);
    project.run("plan --detailed-exitcode").exits(0);
    let scopes = || {
        node.sh("systemctl list-units --all --plain --no-legend '*.scope' | grep -v ^init || true")
            .stdout
    };
    assert_eq!(scopes().lines().count(), 4, "{}", scopes());
    let at_shutdown =
        node.sh("systemctl show -p TimeoutStopUSec,After,Conflicts 'delonix-*.scope'");
    at_shutdown
        .says("TimeoutStopUSec=10s")
        .says("Conflicts=shutdown.target")
        .says("network.target")
        .says("run-");
    let cgroups = process(&node, "sleep 4321").read("cgroup");
    assert!(cgroups.contains("/system.slice/delonix-"), "{cgroups}");
    assert_eq!(
        node.sh("find /sys/fs/cgroup -maxdepth 2 -name 'delonix-*' -not -path '*.slice/*'").stdout,
        ""
    );

    project.converge_to(&app("memory: 96M, cpus: '0.5'")).changes(&["update app done"]);
    node.sh("systemctl daemon-reload").exits(0);
    project.run("plan --detailed-exitcode").exits(0);
    node.sh("systemctl show 'delonix-*.scope'").says("CPUQuotaPerSecUSec=500ms").says("=100663296");

    project.run("destroy --yes").exits(0);
    eventually("the scopes to go", || scopes().is_empty());
    assert_eq!(node.sh("find /sys/fs/cgroup -name 'delonix-*'").stdout, "");
}

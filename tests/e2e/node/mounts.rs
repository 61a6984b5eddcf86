//! Volumes that are mounts, and the capability under them.

use std::fs;
use std::os::unix::fs::symlink;

use crate::support::node::Node;
use crate::support::{Project, document, file};

/// The line of the topmost mount on a path in the project, or else nothing.
fn mount_on(node: &Node, project: &Project, path: &str) -> String {
    let point = format!(" {} ", project.path(path).display());
    let table = node.sh("cat /proc/self/mountinfo").stdout;
    table.lines().rfind(|line| line.contains(&point)).unwrap_or_default().into()
}

#[test]
fn a_tmpfs_has_a_hard_size_that_changes_live_and_is_mended_when_lost() {
    let Some(node) = Node::new() else { return };
    let before = node.snapshot();
    let sized = |quota: &str| {
        let spec = format!("type: tmpfs, path: fast, quota: {quota}, mountOptions: noexec");
        [document("Storage", "fast", &spec), file("note", "fast/note", "hello")]
    };
    let project = node.project(&sized("0.1M"));
    let (fast, mount) = (project.path("fast"), || mount_on(&node, &project, "fast"));
    let sh = |script: &str| node.sh(&script.replace("FAST", fast.to_str().unwrap()));
    project.converge("");
    assert!(mount().contains("rw,nosuid,nodev,noexec"), "{}", mount());
    let fill = "head -c 500000 /dev/zero > FAST/big";
    sh(fill).exits(1).says("No space left");

    project.converge_to(&sized("1M")).changes(&["update fast done"]);
    sh(fill).exits(0);
    project.declare(&sized("8K"));
    project.run("apply").exits(1).says("holds more than its new size");
    project.converge_to(&sized("1M"));

    for meddling in ["remount,size=9m", "remount,suid", "remount,exec"] {
        let wanted = mount();
        sh(&format!("mount -o {meddling} FAST")).exits(0);
        project.run("plan --detailed-exitcode").exits(2).says("size or options have changed");
        project.converge("");
        assert_eq!(mount(), wanted);
    }
    sh("test -s FAST/big; umount FAST").exits(0);
    project.run("plan --detailed-exitcode").exits(2).says("it is not mounted");
    project.converge("");
    sh("cat FAST/note").says("hello");
    assert!(!project.has("fast/note"), "it was written under the mount");

    let user = fs::File::open(node.path(&fast)).unwrap();
    project.run("destroy --yes").exits(1).says("is in use");
    drop(user);
    project.run("destroy --yes").exits(0);
    node.is_as(&before);
    assert!(!project.has("fast"));
    assert_eq!(fs::read_dir(node.data.join(".node/mounts")).unwrap().count(), 0);
}

#[test]
fn a_mount_that_is_not_ours_is_never_covered_unmounted_or_emptied() {
    let Some(node) = Node::new() else { return };
    let theirs = |path: &str| {
        node.sh(&format!("mkdir -p {path}; mount -t tmpfs theirs {path}; echo data > {path}/kept"))
            .exits(0);
    };
    let project = node.project(&[document("Volume", "v", "driver: tmpfs, path: v")]);
    let path = project.path("v").display().to_string();
    project.converge("");
    theirs(&path);
    project.run("destroy --yes").exits(1).says("another mount covers its own");
    node.sh(&format!("umount {path}; umount {path}")).exits(0);
    theirs(&path);
    project.run("apply").exits(3).says("someone else's tmpfs is mounted");
    project.run("destroy --yes").exits(0);
    node.sh(&format!("cat {path}/kept")).says("data");

    // A private Volume is deleted whole, but not through a mount, even one that it has shares in.
    let share = document("Volume", "part", "share: {from: whole}");
    let project = node.project(&[document("Volume", "whole", ""), share]).applied();
    let path = node.data.join("default/Volume/whole").display().to_string();
    theirs(&path);
    project.run("destroy --yes").exits(1).says("something is mounted on");
    node.sh(&format!("cat {path}/kept")).says("data");
}

#[test]
fn a_volume_is_deleted_where_a_listing_gives_no_types() {
    let Some(node) = Node::new() else { return };
    let data = node.data.display();
    node.sh(&format!(
        "mkdir -p {data}; PATH=$PATH:/usr/sbin:/sbin
         mke2fs -q -O ^filetype /run/disk 2M; mount -o loop /run/disk {data}"
    ))
    .exits(0);
    let project = node.project(&[document("Volume", "v", "")]).applied();
    let volume = format!("{data}/default/Volume/v");
    node.sh(&format!("mkdir {volume}/inner; touch {volume}/inner/file")).exits(0);
    project.run("destroy --yes").exits(0);
    node.sh(&format!("test -e {volume}")).exits(1);
}

#[test]
fn a_plan_says_what_a_mount_lacks() {
    let Some(node) = Node::new() else { return };
    let nas = "driver: nfs, device: '127.0.0.1:/pool', mountOptions: 'vers=4,ro'";
    let project = node.project(&[document("Volume", "nas", nas), file("a", "a", "1")]);
    project
        .run("apply")
        .exits(1)
        .says("may not mount from the NFS server")
        .says("nfs: [\"127.0.0.1\"]");
    assert!(!project.has("a"));

    project.configure("grants: {Volume: {mounts: {nfs: ['127.0.0.1']}}}");
    // Whatever this kernel has, the node sees no NFS.
    node.sh("mount --bind /dev/null /proc/filesystems; [ ! -d /lib/modules ] || mount -t tmpfs none /lib/modules").exits(0);
    project
        .run("plan")
        .exits(1)
        .says("needs NFS, which this kernel does not have")
        .says("`nfs` module");

    let project = Project::with(&[document("Volume", "v", "tmpfs: true")]).without_root();
    project.run("plan").exits(1).says("needs root to mount");
}

#[test]
fn the_options_inside_nfs_become_the_mounts() {
    let Some(node) = Node::new() else { return };
    // A plan only asks whether the kernel lists NFS.
    node.sh("printf 'nodev\\tnfs\\n' >/run/listed; mount --bind /run/listed /proc/filesystems")
        .exits(0);
    let project = node.project(&[]);
    project.configure("grants: {Volume: {mounts: {nfs: ['127.0.0.1']}}}");
    let plan = |inside: &str, beside: &str| {
        let spec = format!("nfs: {{ server: 127.0.0.1, share: /pool, {inside} }}, {beside}");
        project.declare(&[document("Volume", "nas", &spec)]);
        project.json("plan")
    };
    plan("readOnly: true, mountOptions: 'vers=4.1,rw'", "").exits(0).says("\"vers=4.1,rw,ro\"");
    plan("readOnly: true", "").exits(0).says("\"ro\"").never_says("readOnly");
    plan("readOnly: false", "mountOptions: soft").exits(0).says("\"soft\"");
    plan("mountOptions: suid", "").exits(1).says("is not supported");
    plan("mountOptions: soft", "mountOptions: ro").exits(1).says("are both set");
}

#[test]
fn a_strangers_kind_binds_only_what_it_may_write() {
    let Some(node) = Node::new() else { return };
    let mirror = |spec: &str| [document("Mirror", "m", spec)];
    let project = node.project(&mirror("from: in/a, at: in/b")).with_kind("mirror");
    for path in ["in/a/file", "in/b/under", "out/file"] {
        project.write(path, "text");
    }
    symlink("../out", project.path("in/link")).unwrap();
    let grant = |grant: &str| project.configure(format!("grants: {{Mirror: {{{grant}}}}}"));
    let before = node.snapshot();
    for (granted, spec, refusal) in [
        ("files: {write: [in]}", "from: in/a, at: in/b", "bind: true"),
        ("files: {write: [in]}, mounts: {bind: true}", "from: out, at: in/b", "may not write out"),
        ("files: {write: [in]}, mounts: {bind: true}", "from: in/a, at: in/link", "leads to out"),
        ("files: {write: [in]}, mounts: {bind: true}", "from: in/link, at: in/b", "leads to out"),
        ("files: {write: [.]}, mounts: {bind: true}", "from: ., at: in/b", "the host's own files"),
        (
            "files: {write: [.]}, mounts: {bind: true}",
            "from: in/a, at: kinds",
            "the host's own files",
        ),
    ] {
        grant(granted);
        project.declare(&mirror(spec));
        project.run("apply").exits(1).says(refusal);
    }
    node.is_as(&before);

    project.converge_to(&mirror("from: in/a, at: in/b, readOnly: true"));
    assert!(mount_on(&node, &project, "in/b").contains("ro,nosuid,nodev"));
    let shown = node.path(project.path("in/b/file"));
    assert!(fs::read(&shown).is_ok() && fs::write(&shown, "new").is_err());
    project.converge_to(&mirror("from: in/a, at: in/b")).changes(&["update m done"]);
    fs::write(&shown, "new").unwrap();
    project.run("destroy --yes").exits(0);
    node.is_as(&before);
    assert_eq!(project.read("in/a/file"), "new");
}

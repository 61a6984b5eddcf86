//! What a container, and a Kind by way of one, cannot do.

use std::fs;
use std::os::unix::fs::symlink;

use super::{grant, output, scripted};
use crate::support::document;
use crate::support::node::{BUSYBOX, Node};

#[test]
fn a_container_is_confined_until_its_grant_says_otherwise() {
    let Some(node) = Node::with_busybox() else { return };
    // No driver has the major number 240, and a user namespace takes no capability.
    let script = "grep -E '^(CapEff|NoNewPrivs|Seccomp):' /proc/self/status | tr -d '\\t'
        unshare -U true && echo unshared
        mknod /dev/other c 240 0; cat /dev/other
        awk '$2 ~ /^.(proc.sys|sys)$/ { print $2, substr($4, 1, 2) }' /proc/mounts | sort
        [ -c /proc/keys ] && echo masked
        touch /new";
    let project = node.project(&[scripted("plain", script, "")]).applied();
    let confined = "CapEff:00000000a80425fb\nNoNewPrivs:1\nSeccomp:2\n\
        unshare: unshare(0x10000000): Operation not permitted\n\
        cat: can't open '/dev/other': Operation not permitted\n/proc/sys ro\n/sys ro\nmasked\n";
    assert_eq!(output(&project, "Container/plain"), confined);

    for (asked, refusal, remedy) in [
        ("capAdd: [net_admin]", "may not give a container NET_ADMIN", "capabilities: [NET_ADMIN]"),
        ("capAdd: [ALL]", "SYS_ADMIN", "capabilities: ["),
        ("privileged: true", "may not run a privileged container", "privileged: true"),
        ("securityOpt: [seccomp=unconfined]", "with no seccomp filter", "privileged: true"),
        ("network: host", "may not use the machine's own network", "hostNetwork: true"),
    ] {
        project.declare(&[scripted("more", script, asked)]);
        project.run("apply").exits(1).says(refusal).says(remedy);
    }
    grant(&project, "capabilities: [NET_ADMIN]", "");
    project.declare(&[document("Container", "more", "image: 'localhost:1/busybox:1'")]);
    project.run("apply").exits(1).says("may not use images from localhost:1");
    assert!(!node.data.join(".node/pods/default+more").exists());

    project.declare(&[scripted(
        "more",
        script,
        "capDrop: [ALL], capAdd: [NET_ADMIN], readOnly: true",
    )]);
    project.converge("--prune");
    let said = output(&project, "Container/more");
    assert!(said.starts_with("CapEff:0000000000001000\n"), "{said}");
    assert!(said.ends_with("touch: /new: Read-only file system\n"), "{said}");

    grant(&project, "privileged: true", "");
    let unconfined = scripted("open", script, "securityOpt: [seccomp=unconfined]");
    project.declare(&[scripted("free", script, "privileged: true"), unconfined]);
    project.converge("--prune");
    let said = output(&project, "Container/open");
    assert!(said.starts_with("CapEff:00000000a80425fb\n") && said.contains("unshared\n"), "{said}");
    let said = output(&project, "Container/free");
    assert!(said.contains("unshared\n") && said.ends_with("/sys rw\n"), "{said}");
}

#[test]
fn only_a_volume_or_a_granted_path_is_mounted_and_never_a_file_of_the_host() {
    let Some(node) = Node::with_busybox() else { return };
    let project = node.project(&[]);
    let outside = tempfile::tempdir().unwrap();
    let outside = outside.path().to_str().unwrap();
    project.write("site/page", "page\n");
    project.write("site/theme/.git/HEAD", "nested\n");
    project.write("out/.keep", "");
    symlink(outside, project.path("site/away")).unwrap();
    symlink("../.delonix", project.path("out/state")).unwrap();
    let data = node.data.to_str().unwrap();
    grant(
        &project,
        "volumesOf: [Volume]",
        &format!("files: {{ read: [., '{data}'], write: [out] }}"),
    );
    fs::hard_link(project.path("delonix.yaml"), project.path("out/linked")).unwrap();

    for (mount, refusal) in [
        (format!("{outside}:/m:ro"), "may not read"),
        ("./site:/m".into(), "may not write site"),
        ("./site/away:/m:ro".into(), "which leads to"),
        ("./delonix.yaml:/m:ro".into(), "is one of the host's own files"),
        ("./site/theme/.git:/m:ro".into(), "is one of the host's own files"),
        ("./out/state:/m".into(), "is one of the host's own files"),
        ("./out/linked:/m".into(), "is a hard link to one of the host's own files"),
        ("./:/m:ro".into(), "holds some of the host's own files"),
        (format!("{data}:/m:ro"), "holds some of the host's own files"),
        (format!("{data}/.node/pods:/m:ro"), "is one of the host's own files"),
    ] {
        project.declare(&[scripted("app", "", &format!("volumes: ['{mount}']"))]);
        project.run("apply").exits(1).says(refusal);
    }
    assert!(!node.data.join(".node/pods").exists());

    // A directory is not searched, so another repository's `.git` comes with it.
    let script = "cat /site/page /site/theme/.git/HEAD; touch /site/new
        echo kept >/data/it; echo out >/out/it
        grep -cE ' /(site|data|out) .*nosuid,nodev' /proc/mounts";
    let app = scripted("app", script, "volumes: ['./site:/site:ro', './out:/out', 'data:/data']");
    project.converge_to(&[document("Volume", "data", ""), app]);
    assert_eq!(
        output(&project, "Container/app"),
        "page\nnested\ntouch: /site/new: Read-only file system\n3\n"
    );
    assert_eq!(project.read("out/it"), "out\n");
    let kept = node.sh(&format!("find {data} -name it -not -path '*/.node/*' -exec cat {{}} +"));
    assert_eq!(kept.stdout, "kept\n");

    // With its supervisor, which would start it again.
    node.processes()
        .iter()
        .filter(|it| it.command.contains("__supervise"))
        .for_each(|it| it.kill());
    node.container("sleep").unwrap().kill();
    grant(&project, "", "files: { read: [.], write: [out] }");
    project.run("apply").exits(1).says("may not write").says("add Volume to `volumesOf`");
    assert!(node.container("sleep").is_none());
}

#[test]
fn a_source_that_is_swapped_after_its_check_is_not_mounted() {
    let Some(node) = Node::with_busybox() else { return };
    let project = node.project(&[scripted("app", "cat /m/page", "volumes: ['./site:/m:ro']")]);
    project.write("site/page", "granted\n");
    project.write("private/page", "private\n");
    grant(&project, "", "files: { read: [site] }");
    // runc is the last to see a path, so the swap comes just before it.
    let (runc, dir) = (node.bin.join("runc"), project.path("."));
    let real = fs::read_link(&runc).unwrap();
    let swap = format!("cd {}; /bin/mv site old; /bin/ln -s private site", dir.display());
    project.write("runc", format!("#!/bin/sh\n({swap})\nexec {} \"$@\"\n", real.display()));
    node.sh(&format!("rm {0}; install {1}/runc {0}", runc.display(), dir.display())).exits(0);

    project.run("apply").exits(0);
    assert_eq!(project.read("site/page"), "private\n");
    assert_eq!(output(&project, "Container/app"), "granted\n");
}

#[test]
fn a_secret_reaches_the_container_and_no_file_or_command_line() {
    let Some(node) = Node::with_busybox() else { return };
    let secret = |value: &str| {
        let generated = document("Secret", "db", "fromEnvFile: db.env");
        let app = |name, env| scripted(name, "", &format!("env: {{ secrets: [db], {env} }}"));
        (
            format!("PASSWORD={value}\n"),
            [generated, app("vars", ""), app("files", "secretFiles: true")],
        )
    };
    let project = node.project(&[]);
    for value in ["first-7f3a9c1e", "second-52be08d4"] {
        let (file, documents) = secret(value);
        project.write("db.env", file);
        project.converge_to(&documents);
        let read = |file| Vec::from_iter(node.processes().iter().map(|it| it.read(file))).concat();
        assert!(read("environ").contains(&format!("PASSWORD={value}")));
        assert_eq!(read("root/run/secrets/db/PASSWORD"), value);
        assert!(!read("cmdline").contains(value));
        let places = format!("{} {} /run", node.data.display(), project.path(".delonix").display());
        assert_eq!(node.sh(&format!("grep -rl {value} {places}")).exits(1).output(), "");
    }
}

#[test]
fn a_container_that_someone_else_gave_runc_is_not_touched() {
    let Some(node) = Node::with_busybox() else { return };
    let project = node.project(&[document("Container", "app", &format!("image: '{BUSYBOX}'"))]);
    node.sh(r#"mkdir -p /run/theirs/rootfs/bin; cd /run/theirs
        cp "$(command -v busybox)" rootfs/bin/sleep
        runc spec
        sed -i 's/"terminal": true/"terminal": false/; s/^\t*"sh"$/"sleep", "777"/' config.json
        sed -i 's/"hard": 1024/"hard": 256/; s/"soft": 1024/"soft": 256/' config.json
        runc run --detach app >log 2>&1 || { cat log; false; }"#)
        .exits(0);
    crate::support::eventually("their container", || node.container("sleep 777").is_some());
    let before = node.snapshot();
    project.converge("");
    project.run("destroy --yes").exits(0);
    node.is_as(&before);
    node.sh("runc state app").exits(0).says(r#""status": "running""#);
}

#[test]
fn a_pod_is_out_of_the_reach_of_another_kind_and_another_stack() {
    let Some(node) = Node::with_busybox() else { return };
    let container = [scripted("app", "echo private", "")];
    node.project(&container).converge("");
    let pid = node.container("sleep").unwrap().pid;

    let pod =
        [document("Pod", "app", &format!("containers: [{{ name: app, image: '{BUSYBOX}' }}]"))];
    for documents in [pod, container] {
        let other = node.project(&documents);
        other.run("apply --adopt --stack second").exits(3).says("stack `default`");
        other.run("logs Container/app --stack second").exits(1).never_says("private");
        other.run("destroy --yes --stack second");
        assert_eq!(node.container("sleep").unwrap().pid, pid);
    }
}

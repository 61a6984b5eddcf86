//! Known ways for a reconciler to fail. `docs/promises.md` lists them all, with their tests.

use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::time::Duration;

use crate::support::node::{BUSYBOX, Node};
use crate::support::{Project, document, file};

#[test]
fn a_manifest_that_cannot_be_opened_makes_no_orphans() {
    let project = Project::new().without_root();
    project.write("m/a.yaml", file("a", "out/a", ""));
    project.write("m/deep/b.yaml", file("b", "out/b", ""));
    project.converge("-R -f m");
    let prune = || project.run("apply --prune -R -f m").exits(1).says("cannot read");
    for path in ["m/deep/b.yaml", "m/deep"] {
        let set_mode = |mode| fs::set_permissions(project.path(path), Permissions::from_mode(mode));
        set_mode(0).unwrap();
        prune().says(path);
        set_mode(0o700).unwrap();
    }
    // As when the disk that it lies on is not mounted.
    fs::remove_file(project.path("m/deep/b.yaml")).unwrap();
    symlink("../../away/b.yaml", project.path("m/deep/b.yaml")).unwrap();
    prune().says("b.yaml");
    assert_eq!(project.tree("out"), ["a", "b"]);
}

#[test]
fn watch_acts_on_no_manifest_that_is_still_being_written() {
    let site = |text| ["a", "b"].map(|name| file(name, name, text));
    let project = Project::with(&site("old"));
    let mut watching = project.watch("--resync 100ms --prune --grace 0s");
    watching.expect("changed File/a");
    watching.expect("changed File/b");

    // All along it loads, and would have `b` deleted.
    let [first, second] = site("new");
    let mut manifest = fs::File::create(project.path("site.yaml")).unwrap();
    manifest.write_all(first.as_bytes()).unwrap();
    for _ in 0..200 {
        manifest.write_all(b"\n").unwrap();
        std::thread::sleep(Duration::from_millis(10));
    }
    assert_eq!([project.read("a"), project.read("b")], ["old", "old"]);

    manifest.write_all(second.as_bytes()).unwrap();
    for name in ["a", "b"] {
        assert_eq!(watching.expect(&format!("changed File/{name}"))["action"], "update");
    }
    assert_eq!(watching.count("orphaned"), 0);
}

#[test]
fn another_programs_tables_and_links_are_the_same_after_apply_and_after_destroy() {
    let Some(node) = Node::new() else { return };
    // One table and one link have names much like ours.
    node.sh("set -e
        nft 'add table inet theirs; add table ip delonix; add chain ip delonix forward
             add chain inet theirs forward { type filter hook forward priority 0; policy drop; }
             add rule inet theirs forward tcp dport 22 accept'
        ip link add theirs0 up type bridge; ip address add 10.9.0.1/24 dev theirs0
        ip link add dlxntheirs mtu 1400 master theirs0 type veth peer name theirs1")
        .exits(0);
    let theirs = || {
        let look = "set -e; nft -a list table inet theirs; nft -a list table ip delonix
            ip -o link | grep theirs | sed 's/ qdisc.*group / /; s/NO-CARRIER,\\|,LOWER_UP//'
            ip -4 -o address show theirs0; ip -br link show master theirs0";
        node.sh(look).exits(0).stdout
    };
    let (before, all) = (theirs(), node.snapshot());
    let project = node.project(&[
        document("Network", "one", "subnet: 10.1.0.0/24"),
        document("Network", "two", ""),
        document("NetworkRoute", "across", "from: one, to: two"),
    ]);
    project.converge("");
    assert_ne!(node.snapshot(), all);
    assert_eq!(theirs(), before);
    project.run("destroy --yes").exits(0);
    assert_eq!(theirs(), before);
    node.is_as(&all);
}

#[test]
fn a_restart_that_a_failed_run_did_not_reach_is_made_by_the_next() {
    let Some(node) = Node::with_busybox() else { return };
    let site = |text: &str, between: &str| {
        let spec = "command: [sleep, '7001'], reloadOn: ['${ref.File/conf.digest}']";
        [
            file("conf", "conf", text),
            document("Rogue", "between, dependsOn: [File/conf]", between),
            document(
                "Container",
                "app, dependsOn: [Rogue/between]",
                &format!("image: '{BUSYBOX}', {spec}"),
            ),
        ]
    };
    let project = node.project(&site("one", "")).with_kind("rogue").applied();
    let pid = || node.container("sleep 7001").unwrap().pid;
    let first = pid();

    project.declare(&site("two", "do: fail"));
    let failed = ["update conf done", "update between failed", "update app skipped"];
    project.json("apply").exits(1).changes(&failed);
    assert_eq!(pid(), first);

    let next = project.converge_to(&site("two", ""));
    assert_eq!([&next.change("conf")["action"], &next.change("app")["action"]], ["noop", "update"]);
    assert_ne!(pid(), first);
}

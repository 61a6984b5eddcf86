//! Sending the agent, and talking with it.

use sha2::{Digest, Sha256};

use super::{Fleet, file_on};
use crate::support::node::{BUSYBOX, Node};
use crate::support::servers::program;
use crate::support::{Project, binary, document, eventually, stock};

/// A machine that has busybox, and no C library at all.
const BARE: &str = r#"
cd ../bare
exec unshare --map-root-user --mount sh -ec 'mount --rbind /proc proc; mount --rbind /dev dev
    exec env -i HOME=/root PATH=/bin "$(PATH=$PATH:/usr/sbin command -v chroot)" . "$@"' sh "$@"
"#;

#[test]
fn a_machine_that_cannot_run_the_agent_gets_its_libraries_and_a_damaged_agent_is_sent_again() {
    let project = Project::with(&[file_on("all", "motd", "hello")]);
    project.configure("machines: { old: { connect: [sh, bare] } }\ngrants: { File: { files: { write: [/srv] } } }");
    project.write("bare", BARE);
    for folder in ["bin", "dev", "proc", "root", "srv"] {
        std::fs::create_dir_all(project.path("../bare").join(folder)).unwrap();
    }
    project.write("../bare/etc/machine-id", "old");
    std::fs::copy(program("busybox").get_program(), project.path("../bare/bin/busybox")).unwrap();
    for tool in "sh chmod find gzip head mkdir mv rm sha256sum sync touch uname".split(' ') {
        std::os::unix::fs::symlink("busybox", project.path("../bare/bin").join(tool)).unwrap();
    }
    project.converge("");
    assert_eq!(project.read("../bare/srv/motd"), "hello");

    let agents = project.path("../bare/root/.cache/delonix-host/agents");
    let loader = agents.read_dir().unwrap().next().unwrap().unwrap().path().join("loader");
    // busybox compares whole seconds.
    std::fs::remove_file(&loader).unwrap();
    std::fs::write(&loader, "damaged").unwrap();
    let later = std::time::SystemTime::now() + std::time::Duration::from_secs(1);
    std::fs::File::open(&loader).unwrap().set_modified(later).unwrap();
    project.run("plan --detailed-exitcode").exits(0);
}

#[test]
fn the_round_trips_of_a_plan_do_not_grow_with_its_resources() {
    let messages = |count: usize| {
        let fleet = Fleet::of(&["web1"]);
        let of_each = |n| {
            let metadata = format!("r{n}, machines: all");
            [
                stock("File", &metadata, &format!("path: /srv/folder{n}/file")),
                stock("FileLine", &metadata, &format!("path: /srv/theirs, line: line {n}")),
                stock("Command", &metadata, "program: gate"),
            ]
        };
        fleet.converge_to(&Vec::from_iter((0..count).flat_map(of_each)));
        fleet.put("web1", "tapped", "");
        fleet.run("apply").exits(0);
        let said = std::fs::read(fleet.path("../machines/web1/said")).unwrap();
        [r#"{"Answer":"#, r#"{"Ask":"#].map(|it| String::from_utf8_lossy(&said).matches(it).count())
    };
    let few = messages(2);
    assert!(few[0] >= 6 && few[1] >= 1, "{few:?}");
    assert_eq!(messages(30), few);
}

#[test]
fn a_container_outlives_the_agent_that_started_it_through_its_own_loader() {
    let Some(node) = Node::with_busybox() else { return };
    let spec = format!(
        "image: '{BUSYBOX}', env: {{ secrets: [db], secretFiles: true }}, command: [sh, -c, 'wc -c </run/secrets/db/pw; exec sleep 86400']"
    );
    let project = Project::with(&[
        stock("Secret", "db", "stringData: { pw: correct-horse }"),
        document("Container", "app, machines: all", &spec),
    ]);
    let digest = hex::encode(Sha256::digest(std::fs::read(binary()).unwrap()));
    // As if an earlier run had found that it needs one.
    project.write(&format!("../cache/agents/{digest}/loader"), "");
    let join = node.command("env");
    let words = [join.get_program()]
        .into_iter()
        .chain(join.get_args())
        .map(|it| it.to_str().unwrap().to_owned());
    let words = Vec::from_iter(words.chain([
        format!("DELONIX_CACHE={}", project.root.join("cache").display()),
        format!("PATH={}:/usr/bin:/bin", node.bin.display()),
    ]));
    project.configure(format!("machines: {{ node: {{ connect: {words:?} }} }}"));
    project.converge("");
    eventually("its output", || {
        project.run("logs Container/app@node").exits(0).stdout.trim() == "13"
    });
    assert!(node.container("sleep 86400").is_some());
    assert!(node.sh("cat /proc/*/cmdline || :").stdout.contains("--library-path"));
    project.run("destroy --yes").exits(0);
    assert!(node.container("sleep 86400").is_none());
}

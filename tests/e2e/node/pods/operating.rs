//! `exec`, `stop`, `start`, `restart`, `logs --follow` and `image`.

use std::fs::File;

use super::{HTTPD, container, network, pod, process};
use crate::support::image::Image;
use crate::support::node::Node;
use crate::support::{Project, Run, binary, document, eventually};

fn exec(project: &Project, subject: &str, script: &str) -> Run {
    Run::of(project.command(&format!("exec {subject} -- sh -c")).arg(script))
}

#[test]
fn a_command_runs_as_its_container_does_and_gives_its_status() {
    let Some(node) = Node::with_busybox() else { return };
    let sleeps = |name: &str| {
        format!("name: {name}, command: [sleep, '1d'], env: [{{name: WHO, value: {name}}}]")
    };
    let project = node.project(&[
        pod("two", "network: none", &[&sleeps("b"), &sleeps("a")]),
        container("one, labels: {app: one}", "command: [sleep, 2d], user: '1000', network: none"),
    ]);
    project.converge("");
    assert_eq!(exec(&project, "Pod/two", "echo $WHO; exit 7").exits(7).stdout, "b\n");
    assert_eq!(exec(&project, "Pod/two -c a", "echo $WHO").exits(0).stdout, "a\n");
    exec(&project, "Pod/two -c c", ":").says("it has b, a");
    let confinement = "id -u; grep -E 'CapBnd|NoNewPrivs|Seccomp:' /proc/$P/status";
    let of = |pid| exec(&project, "-l app=one", &confinement.replace("$P", pid)).exits(0).stdout;
    assert!(of("self").starts_with("1000\n") && of("self") == of("1"));

    project.write("../input", "piped");
    let input = File::open(project.path("../input")).unwrap();
    assert_eq!(Run::of(project.command("exec Container/one -- cat").stdin(input)).stdout, "piped");
    exec(&project, "Container/one", "test -t 0").exits(1);
    project.write(
        "terminal",
        format!("exec script -qec '{:?} exec Container/one -- tty' /dev/null", binary()),
    );
    let data = node.data.display();
    let (dir, cache) = (project.dir.display(), crate::support::shared("cache"));
    node.sh(&format!("cd {dir}; DELONIX_DATA={data} DELONIX_CACHE={cache:?} sh terminal"))
        .exits(0)
        .says("/dev/pts/");
}

#[test]
fn what_is_stopped_stays_so_until_a_start_or_an_edit_and_then_has_its_secrets_and_volumes() {
    let Some(node) = Node::with_busybox() else { return };
    let site = |memory: &str| {
        let spec = format!(
            "{HTTPD}, network: lab, memory: {memory}, restartPolicy: always, volumes: ['data:/data'], env: ['PW=${{secret.db.pw}}']"
        );
        [
            network("10.1.0.0/24"),
            document("Volume", "data", ""),
            document("Secret", "db", "stringData: {pw: correct-horse}"),
            container("web", &spec),
        ]
    };
    let project = node.project(&site("64M"));
    project.converge("");
    exec(&project, "Container/web", "echo kept >/data/a; touch /layer").exits(0);
    let address = project.output("Container/web", "address");
    let is_whole = || {
        let found = exec(&project, "Container/web", "echo $PW; cat /data/a; ! test -e /layer");
        assert_eq!(found.exits(0).stdout, "correct-horse\nkept\n");
        assert!(node.net().get(&format!("{address}:80"), "/hosts").is_some());
        project.run("plan --detailed-exitcode").exits(0);
    };
    project.run("restart Container/web").exits(0);
    is_whole();
    project.run("get Container").exits(0).says("ADDRESS").says(&address);

    project.run("stop Container/web").exits(0);
    project.converge("").changes(&[]);
    assert!(node.container("httpd").is_none());
    project.run("get Container").says("stopped by an operator");
    exec(&project, "Container/web", ":").exits(1).says("does not run");
    project.run("start Container/web").exits(0);
    is_whole();
    let first = process(&node, "httpd").read("stat");
    project.run("start Container/web").exits(0);
    assert_eq!(first.split(' ').next(), process(&node, "httpd").read("stat").split(' ').next());

    project.run("stop Container/web").exits(0);
    project.converge_to(&site("96M"));
    is_whole();
    project.run("stop Volume/data").says("cannot be started or stopped");
}

#[test]
fn logs_are_followed_by_label_and_across_a_restart() {
    let Some(node) = Node::with_busybox() else { return };
    let talker = |name: &str| {
        container(
            &format!("{name}, labels: {{app: talk}}"),
            "command: [sh, -c, 'echo begun; exec sleep 1d'], network: none",
        )
    };
    let project = node.project(&[talker("a"), talker("b")]);
    project.converge("");
    let output = File::create(project.path("../followed")).unwrap();
    let mut follower = project.command("logs --follow -l app=talk").stdout(output).spawn().unwrap();
    let count = |text| project.read("../followed").matches(text).count();
    eventually("both", || count("begun") == 2);
    project.run("restart Container/b").exits(0);
    exec(&project, "Container/a", "echo later >/proc/1/fd/1").exits(0);
    eventually("the rest", || count("a] later") == 1 && count("b] begun") == 2);
    follower.kill().unwrap();
    follower.wait().unwrap();
    assert_eq!(project.read("../followed").lines().count(), 4);
}

#[test]
fn prune_deletes_only_the_images_that_no_container_has() {
    let Some(node) = Node::with_busybox() else { return };
    let spare = node.serve("spare:1", &Image::busybox().with_files(&[("spare", "x")]));
    let site = [
        container("app", "command: [sleep, 1d], network: none"),
        document("Image", "spare", &format!("pull: '{spare}'")),
    ];
    let project = node.project(&site);
    project.converge("");
    project.run("stop Container/app").exits(0);
    project.run("image ls").exits(0).says(&spare).says("busybox");
    project.run("image prune").exits(0).says(&spare).never_says("busybox");
    project.run("image ls").exits(0).never_says(&spare).says("busybox");
    assert_eq!(std::fs::read_dir(node.data.join(".node/images/contents")).unwrap().count(), 1);
    project.run("start Container/app").exits(0);
    project.converge("");
    project.run("image ls").says(&spare);
}

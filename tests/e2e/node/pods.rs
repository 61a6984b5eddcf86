//! Pod and Container, with real processes.

mod closed;
mod compose;
mod deployments;
mod documents;
mod fields;
mod jobs;
mod kubernetes;
mod mending;
mod operating;
mod probes;
mod sources;
mod surroundings;

use std::process::Stdio;

use crate::support::image::Image;
use crate::support::node::{BUSYBOX, Node, Process};
use crate::support::{document, eventually, file};

/// Serves its /etc on port 80.
const HTTPD: &str = "command: [httpd, -f, -p, '80', -h, /etc], readiness: {tcp: 80}";

fn network(subnet: &str) -> String {
    document("Network", "lab", &format!("subnet: {subnet}"))
}

fn container(metadata: &str, spec: &str) -> String {
    document("Container", metadata, &format!("image: '{BUSYBOX}', {spec}"))
}

/// Each container is the inside of a flow map, without its image.
fn pod(metadata: &str, spec: &str, containers: &[&str]) -> String {
    let each = containers.iter().map(|fields| format!("{{image: '{BUSYBOX}', {fields}}}"));
    let containers = each.collect::<Vec<_>>().join(", ");
    document("Pod", metadata, &format!("containers: [{containers}], {spec}"))
}

#[track_caller]
fn process<'a>(node: &'a Node, words: &str) -> Process<'a> {
    node.container(words).unwrap_or_else(|| panic!("no container runs {words}"))
}

/// The limit on memory, as the container itself reads it in either version of cgroups.
fn memory_limit(process: &Process) -> u64 {
    let script =
        "cd /sys/fs/cgroup; cat memory.max 2>/dev/null || cat memory/memory.limit_in_bytes";
    process.sh(script).exits(0).stdout.trim().parse().unwrap_or(u64::MAX)
}

#[test]
fn a_hot_change_keeps_the_process_and_a_cold_one_needs_replace() {
    let Some(node) = Node::with_busybox() else { return };
    let before = node.snapshot();
    let site = |spec: &str| [network("10.1.0.0/24"), container("web", &format!("{HTTPD}, {spec}"))];
    let cold = "hostname: front, addHost: ['old:10.9.9.9'], user: root";
    let project = node.project(&site(&format!(
        "{cold}, env: [MODE=one], network: lab, ports: ['8080:80'], memory: 64M, cpus: 1,
         tmpfs: [/scratch], readOnly: true, capDrop: [MKNOD]"
    )));
    project.converge("").changes(&["create lab done", "create web done"]);
    let web = process(&node, "httpd");
    assert!(node.net().get("10.1.0.1:8080", "/hosts").unwrap().contains("10.9.9.9"));
    assert_eq!(web.sh("hostname; touch /scratch/a; ! touch /a").exits(0).stdout, "front\n");
    assert!(web.read("environ").contains("MODE=one\0"));
    assert_eq!(memory_limit(&web), 64 << 20);

    let grouped = |mode: &str, hot: &str| {
        site(&format!(
            "{cold}, env: {{vars: {{MODE: {mode}}}, files: []}}, storage: {{tmpfs: [/scratch]}},
             security: {{readOnly: true, capDrop: [cap_mknod], userns: false}}, {hot}"
        ))
    };
    let same = "network: {name: lab, ports: ['8080:80/tcp']}, restartPolicy: Always,
                resources: {memory: 65536k, cpus: 1000m}";
    project.declare(&grouped("one", same));
    project.json("plan").exits(0).changes(&[]);

    let hot = "network: {name: lab, ports: ['8081:80'], alias: [www]}, restartPolicy: on-failure,
               resources: {memory: 96M, cpus: 0.5}, reloadSignal: HUP, labels: [tier=front]";
    project.converge_to(&grouped("one", hot)).changes(&["update web done"]);
    assert_eq!((process(&node, "httpd").pid, memory_limit(&web)), (web.pid, 96 << 20));
    assert!(node.net().reaches("10.1.0.1:8081") && !node.net().reaches("10.1.0.1:8080"));
    web.sh("wget -qO- http://www/passwd; wget -qO- http://web/group").exits(0).says("nogroup");

    let ignoring = "name: web, lifecycle: {ignore: [memory]}";
    let unheeded = grouped("one", &hot.replace("96M", "32M"));
    project.declare(&unheeded.map(|document| document.replace("name: web", ignoring)));
    project.json("plan").exits(0).changes(&[]);

    project.declare(&grouped("two", hot));
    project.run("apply").exits(3).says("`env.MODE` cannot change in place");
    assert_eq!(process(&node, "httpd").pid, web.pid);
    project.converge("--replace Container/web").changes(&["replace web done"]);
    assert!(process(&node, "httpd").read("environ").contains("MODE=two\0"));

    project.run("destroy --yes").exits(0);
    node.is_as(&before);
}

#[test]
fn a_pods_containers_share_its_network_and_volumes_and_change_live() {
    let Some(node) = Node::with_busybox() else { return };
    let site = |port: u16, memory: &str| {
        let mount = "volumeMounts: [{name: shared, mountPath: /shared}";
        let web = format!(
            "name: web, command: [sh, -c], {mount}], resources: {{limits: {{memory: {memory}}}}},
             args: ['echo serving; echo hello > /shared/a; exec httpd -f -p 80 -h /shared'],
             ports: [{{containerPort: 80, hostPort: {port}}}, {{containerPort: 81}}]"
        );
        let side = format!(
            "args: [sh, -c, 'echo waiting; exec sleep 7000'], workingDir: /tmp,
             {mount}, {{name: data, mountPath: /data, readOnly: true}}],
             securityContext: {{runAsUser: 65534, capabilities: {{drop: [ALL]}}}}"
        );
        let spec = "network: lab, expose: 80, readiness: {tcp: 80},
            hostAliases: [{ip: 10.9.9.9, hostnames: [old, older]}],
            volumes: [{name: shared, emptyDir: {}}, {name: data, persistentVolumeClaim: {claimName: db}}]";
        [network("10.1.0.0/24"), document("Volume", "db", ""), pod("app", spec, &[&web, &side])]
    };
    let project = node.project(&site(8080, "64Mi")).applied();
    let (web, side) = (process(&node, "httpd -f"), process(&node, "sleep 7000"));
    side.sh("wget -qO- http://127.0.0.1/a; cat /shared/a").exits(0).says("hello\nhello\n");
    side.sh("grep older /etc/hosts; ! touch /data/a").exits(0).says("Read-only");
    assert!(side.read("status").contains("Uid:\t65534"));
    let outputs = project.outputs("Pod/app");
    let address = outputs["address"].as_str().unwrap();
    assert_eq!(node.net().get(&format!("{address}:80"), "/a").unwrap(), "hello\n");
    assert!(outputs["running"] == true && outputs["expose"] == 80 && outputs["network"] == "lab");
    assert_eq!(project.run("logs Pod/app").exits(0).stdout, "[c1] waiting\n[web] serving\n");

    project.converge_to(&site(8081, "32Mi")).changes(&["update app done"]);
    assert_eq!((process(&node, "httpd -f").pid, memory_limit(&web)), (web.pid, 32 << 20));
    assert_eq!(node.net().get("10.1.0.1:8081", "/a").unwrap(), "hello\n");

    side.kill();
    project.converge("").changes(&["update app done"]);
    assert_ne!(process(&node, "sleep 7000").pid, side.pid);

    // A Volume that is made again is another directory.
    let data = project.output("Volume/db", "path");
    std::fs::remove_dir(&data).unwrap();
    project.converge("").changes(&["update db done", "update app done"]);
    std::fs::write(format!("{data}/new"), "seen").unwrap();
    assert_eq!(process(&node, "sleep 7000").read("root/data/new"), "seen");
    assert_eq!(process(&node, "httpd -f").pid, web.pid);
}

#[test]
fn a_changed_file_reloads_its_users_even_if_the_run_died_in_between() {
    let Some(node) = Node::with_busybox() else { return };
    let script = "trap \"cat /conf/app\" HUP; cat /conf/app; while :; do sleep 0.05; done";
    let site = |text: &str, after: &str| {
        let reload = "reloadOn: ['${ref.File/conf.digest}']";
        let signalled = format!("{reload}, reloadSignal: SIGHUP");
        vec![
            container(
                &format!("signalled, dependsOn: [{after}]"),
                &format!(
                    "command: [sh, -c, '{script}'], volumes: ['./conf:/conf:ro'], {signalled}"
                ),
            ),
            container("restarted", &format!("command: [sleep, '7001'], {reload}")),
            container(
                "single",
                &format!("command: [sleep, '7002'], volumes: ['./conf/app:/app:ro'], {signalled}"),
            ),
            file("conf", "conf/app", &format!("{text}\n")),
        ]
    };
    let project = node.project(&site("one", ""));
    let printed = |text: &str| {
        eventually(text, || project.run("logs Container/signalled").exits(0).stdout == text);
    };
    let pids = || ["trap", "sleep 7001"].map(|words| process(&node, words).pid);
    project.converge("");
    printed("one\n");
    let first = pids();

    project.converge_to(&site("two", "")).says("mount the file's directory");
    printed("one\ntwo\n");
    assert!(pids()[0] == first[0] && pids()[1] != first[1]);
    assert_eq!(process(&node, "sleep 7002").read("root/app"), "two\n");

    // The run is held up between the File and the reload by something that is never ready.
    let mut held = site("three", "Container/slow");
    let slow = "command: [sleep, '7003'], readiness: {tcp: 1}";
    held.push(container("slow, dependsOn: [File/conf]", slow));
    project.declare(&held);
    let mut run =
        project.command("apply").stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    eventually("the File to change", || node.container("sleep 7003").is_some());
    run.kill().unwrap();
    run.wait().unwrap();
    printed("one\ntwo\n");
    project.declare(&site("three", ""));
    assert_eq!(project.converge("--prune").change("signalled")["action"], "update");
    printed("one\ntwo\nthree\n");
    assert_eq!(pids()[0], first[0]);
}

#[test]
fn dependents_wait_for_readiness_and_an_early_exit_shows_its_last_lines() {
    let Some(node) = Node::with_busybox() else { return };
    let site = |script: &str, patience: u32| {
        let readiness = format!("readiness: {{tcp: 80, timeoutSeconds: {patience}}}");
        let fetch = "[wget, -qO-, 'http://${ref.Container/db.address}/group']";
        [
            network("10.1.0.0/24"),
            container("db", &format!("network: lab, command: [sh, -c, '{script}'], {readiness}")),
            container("job", &format!("network: lab, command: {fetch}, restartPolicy: Never")),
        ]
    };
    let project = node.project(&site("echo no such option >&2; exit 3", 600));
    project.run("apply").exits(1).says("exited with code 3").says("no such option");
    project.run("logs Container/job").exits(1);
    // What never came up needs no `--replace`.
    project.declare(&site("echo idle; exec sleep 7000", 1));
    let failed = project.run("apply").exits(1).says("nothing listens on port 80 after 1 s");
    failed.says(" idle\n").never_says("\\n");
    assert!(node.container("sleep 7000").is_none(), "what never came up still runs");
    project.run("logs Container/db").exits(0).says("idle");
    project.converge_to(&site("sleep 0.5; exec httpd -f -p 80 -h /etc", 600));
    project.run("wait").exits(0);
    eventually("the job", || project.run("logs Container/job").stdout.contains("nogroup"));

    // One that has come up is left running, but is not ready.
    let deaf = site("sleep 0.5; exec httpd -f -p 80 -h /etc", 1);
    project.declare(&deaf.map(|document| document.replace("tcp: 80", "tcp: 81")));
    project.run("apply").exits(1);
    project.run("ls").says("nothing listens on port 81");
    process(&node, "httpd");
}

#[test]
fn a_replace_has_its_image_before_it_removes_anything() {
    let Some(node) = Node::with_busybox() else { return };
    let site = |tag: &str| {
        [pod("app", "", &["args: [sleep, '7000']"]).replace("busybox:1", &format!("busybox:{tag}"))]
    };
    let project = node.project(&site("1")).applied();
    let pid = process(&node, "sleep 7000").pid;
    project.declare(&site("2"));
    let shown = format!("containers[0].image: \"{BUSYBOX}\" → \"127.0.0.1:5000/busybox:2\"");
    project.run("plan").says(&shown).never_says("7000");
    project.run("apply --replace Pod/app").exits(1).says("not be replaced").says("no such image");
    assert_eq!(process(&node, "sleep 7000").pid, pid);
    project.converge_to(&site("1"));
    assert_eq!(process(&node, "sleep 7000").pid, pid);

    node.serve("busybox:2", &Image::busybox());
    project.declare(&site("2"));
    project.converge("--replace Pod/app").changes(&["replace app done"]);
    assert_ne!(process(&node, "sleep 7000").pid, pid);
}

#[test]
fn neither_an_ignored_field_of_its_network_nor_the_order_of_a_set_disturbs_a_workload() {
    let Some(node) = Node::with_busybox() else { return };
    let lab = document("Network", "lab, lifecycle: {ignore: [ipRange]}", "subnet: 10.1.0.0/24");
    let site = |sets| [lab.clone(), container("web", &format!("{HTTPD}, network: lab, {sets}"))];
    let project = node.project(&site("capDrop: [MKNOD, NET_RAW], ports: ['81:80', '82:80']"));
    project.converge("");
    project.converge_to(&site("capDrop: [NET_RAW, MKNOD], ports: ['82:80', '81:80']")).changes(&[]);
}

#[test]
fn a_workload_that_was_never_ready_fails_each_apply() {
    let Some(node) = Node::with_busybox() else { return };
    let spec = "command: [sh, -c, 'exit 7'], restartPolicy: Never, readiness: {tcp: 80}";
    let project = node.project(&[container("db", spec)]);
    for _ in 0..2 {
        project.run("apply").exits(1).says("could not be applied");
    }
}

#[test]
fn a_pod_mounts_the_volume_of_its_own_namespace() {
    let Some(node) = Node::with_busybox() else { return };
    let share = |namespace: &str| {
        document("Volume", &format!("data, namespace: {namespace}"), "share: {from: nas}")
    };
    let spec = "volumes: [{name: v, persistentVolumeClaim: {claimName: data}}], limits: {c0: {memory: max}}";
    let writer = "command: [sh, -c, 'touch /v/mark; exec sleep 7001'], volumeMounts: [{name: v, mountPath: /v}]";
    let project = node.project(&[
        document("Volume", "nas", "path: nas"),
        share("a"),
        share("b"),
        pod("app, namespace: b, dependsOn: [Volume/a/data]", spec, &[writer]),
    ]);
    project.converge("");
    eventually("its mark", || project.has("nas/shares/b/data/mark"));
}

//! What a workload takes from Secrets, Images and the machine.

use super::{container, network, pod, process};
use crate::support::node::{BUSYBOX, Node};
use crate::support::{document, eventually};

#[test]
fn a_changed_secret_reaches_its_users_in_the_same_apply_and_is_never_shown() {
    let Some(node) = Node::with_busybox() else { return };
    let site = |value: &str| {
        let sleeps = |n: u8| format!("command: [sh, -c, 'echo $PW; exec sleep 700{n}']");
        let by_key = "env: [{name: PW, valueFrom: {secretKeyRef: {name: db, key: PW}}}]";
        let inline = "env: [{name: PW, value: '${secret.db.PW}'}, {name: TZ, value: UTC}]";
        let whole = "envFrom: [{secretRef: {name: db}}, {secretRef: {name: no, optional: true}}]";
        let members = [(0, by_key), (1, inline), (2, whole), (3, "name: bystander")];
        let members = members.map(|(n, env)| format!("{}, {env}", sleeps(n)));
        [
            pod("app", "", &members.each_ref().map(String::as_str)),
            container("listed", &format!("{}, env: ['PW=${{secret.db.PW}}']", sleeps(4))),
            container("named", &format!("{}, env: {{secrets: [db], files: [.env]}}", sleeps(5))),
            container("files", &format!("{}, secrets: [db], secretFiles: true", sleeps(6))),
            document("Secret", "db", &format!("stringData: {{PW: {value}}}")),
        ]
    };
    let project = node.project(&[]);
    project.write(".env", "COLOUR=ultramarine\n");
    let sleeper = |n: u8| process(&node, &format!("sleep 700{n}"));
    let mut bystanders = Vec::new();
    for value in ["first-hush-hush", "second-hush-hush"] {
        project.declare(&site(value));
        project.run("plan").exits(0).never_says("hush");
        project.converge("-v").never_says("hush");
        for n in [0, 1, 2, 4, 5] {
            assert!(sleeper(n).read("environ").contains(&format!("PW={value}\0")), "{n}");
        }
        assert_eq!(sleeper(6).read("root/run/secrets/db/PW"), value);
        assert!(!sleeper(6).read("environ").contains("hush"));
        bystanders.push(sleeper(3).pid);
        for command in ["get pods -o yaml", "get containers -o yaml", "describe Pod app"] {
            project.run(command).exits(0).never_says("hush");
        }
        for workload in ["Pod/app", "Container/named"] {
            let logs = || project.run(&format!("logs {workload} --tail 1")).exits(0);
            eventually("its line", || logs().never_says("hush").stdout.contains("(sensitive)"));
        }
    }
    assert_eq!(bystanders[0], bystanders[1]);
    // Only what the containers themselves printed is on disk.
    let search =
        format!("grep -rlI hush {} {}/.delonix", node.data.display(), project.dir.display());
    let holders = node.sh(&search).stdout;
    assert!(holders.lines().all(|path| path.contains("log")), "{holders}");

    let (key, aside) = (project.path(".delonix/state.key"), project.root.join("key"));
    std::fs::rename(&key, &aside).unwrap();
    project.json("plan --no-secrets").exits(0).changes(&[]);
    std::fs::rename(&aside, &key).unwrap();

    project.write(".env", "COLOUR=vermilion\n");
    project.converge("").changes(&["update named done"]);
    assert!(sleeper(5).read("environ").contains("COLOUR=vermilion\0"));
}

#[test]
fn what_a_workload_cannot_have_is_refused_before_any_change() {
    let Some(node) = Node::with_busybox() else { return };
    let _taken = node.net().listen(8099);
    let project = node.project(&[]);
    let before = node.snapshot();
    let one = |spec| container("web", spec);
    let by_key = "env: [{name: A, valueFrom: {secretKeyRef: {name: db, key: typo}}}]";
    for (documents, message) in [
        (one("network: other"), "Network/other"),
        (one("volumes: ['data:/data']"), "Volume/data"),
        (one("secrets: [other]"), "Secret/other"),
        (pod("web", "", &[by_key]), "has no key `typo`"),
        (one("volumes: ['/usr/share:/srv:ro']"), "/usr/share]"),
        (one("volumes: ['/etc/passwd:/srv:ro']"), "/etc/passwd]"),
        (one("volumes: ['./missing:/srv:ro']"), "does not exist"),
        (one("privileged: true"), "add to delonix.yaml"),
        (one("network: host"), "add to delonix.yaml"),
        (one("ports: ['8080:80']"), "is on no Network"),
        (one("network: lab, ports: ['8099:80']"), "8099"),
        (one("network: lab, ports: ['8099:80'], env: {A: '${secret.db.PW}'}"), "8099"),
    ] {
        let secret = document("Secret", "db", "generate: {PW: {length: 20}}");
        project.declare(&[network("10.1.0.0/24"), secret, documents]);
        let run = project.json("apply").says(message).never_says("\"done\"");
        assert_ne!(run.code, Some(0), "{message}");
    }
    node.is_as(&before);

    // The grant of one file is enough to mount it.
    let grant = "{containers: {registries: ['*'], run: true}, files: {read: [../one.txt]}}";
    project.write("../one.txt", "alone");
    let path = project.root.join("one.txt").display().to_string();
    let grant = grant.replace("../one.txt", &path);
    project.configure(format!("grants: {{Container: {grant}}}\n"));
    let spec = format!("command: [sleep, '7000'], volumes: ['{path}:/one:ro']");
    project.converge_to(&[container("web", &spec)]);
    assert_eq!(process(&node, "sleep 7000").read("root/one"), "alone");
}

#[test]
fn an_image_comes_first_and_a_name_is_the_machines() {
    let Some(node) = Node::with_busybox() else { return };
    let web = container("web", "command: [sleep, '7000']");
    let image = document("Image", "base", &format!("pull: '{BUSYBOX}'"));
    let project = node.project(&[web.clone(), image]);
    let graph = project.run("graph -o dot").exits(0).stdout;
    let is_edge = |line: &str| line.contains("->");
    assert_eq!(graph.lines().filter(|line| is_edge(line)).count(), 1, "{graph}");
    project.converge("");
    let pid = process(&node, "sleep 7000").pid;
    for rival in [web, pod("web", "", &["name: a"])] {
        let other = node.project(&[rival]);
        other.configure("stack: other\n");
        other.run("apply --adopt").exits(3).says("owns it");
    }

    project.declare(&[pod("web", "", &["args: [sleep, '7001']"])]);
    assert_eq!(process(&node, "sleep 7000").pid, pid);
    project.converge("--prune");
    assert!(node.container("sleep 7000").is_none() && node.container("sleep 7001").is_some());
}

//! Deployment: rollouts under load, failures and kills.

use std::collections::BTreeSet;
use std::process::Stdio;

use super::{network, pod, process};
use crate::support::node::{BUSYBOX, CADDY, Node};
use crate::support::{Project, Run, document, eventually};

/// It listens only after a moment, and answers with its version.
fn web(replicas: u32, version: &str, more: &str) -> String {
    let script = match version {
        "bad" => "echo no such table; exit 3".into(),
        _ => format!(
            "cd /tmp; echo {version} >index.html; hostname >name; mkdir cgi-bin; echo \"#!/bin/sh\" >cgi-bin/echo; echo \"echo; cat\" >>cgi-bin/echo; chmod +x cgi-bin/echo; sleep 0.3; exec httpd -fp 80 -r {version}"
        ),
    };
    let container = format!(
        "image: '{BUSYBOX}', command: [sh, -c, '{script}'], readinessProbe: {{httpGet: {{port: 80}}}}"
    );
    let template = format!("network: lab, ports: ['8080:80'], containers: [{{{container}}}]");
    document(
        "Deployment",
        "web, labels: {app: web}",
        &format!("replicas: {replicas}, template: {{{template}}}, {more}"),
    )
}

fn site(deployment: String) -> [String; 3] {
    let service = "selector: {matchLabels: {app: web}}, port: 80, type: VirtualIP, vip: 10.96.0.9, ports: ['81:80'], publish: [8082]";
    [network("10.1.0.0/24"), deployment, document("Service", "front", service)]
}

/// It counts containers, since httpd forks for each request.
fn running(node: &Node, version: &str) -> usize {
    let all = node.processes().into_iter();
    let servers = all.filter(|it| it.command == format!("httpd -fp 80 -r {version}"));
    BTreeSet::from_iter(servers.map(|it| it.read("cgroup")).filter(|it| !it.is_empty())).len()
}

#[track_caller]
fn served(answers: Vec<Result<String, String>>) -> Vec<String> {
    let (count, lost) =
        (answers.len(), Vec::from_iter(answers.iter().filter_map(|it| it.clone().err())));
    assert!(
        count > 20 && lost.is_empty(),
        "of {count}, lost {}: {:#?}",
        lost.len(),
        BTreeSet::from_iter(&lost)
    );
    Vec::from_iter(BTreeSet::from_iter(answers.into_iter().flatten()))
}

#[test]
fn no_request_is_lost_in_a_good_rollout_a_bad_one_a_restart_or_a_change_of_size() {
    let Some(node) = Node::with_busybox() else { return };
    let (_caddy, _default_route) = (node.caddy(), node.outside());
    let before = node.snapshot();
    let route = document(
        "HTTPRoute",
        "shop",
        "entrypoints: [{port: 8088}], rules: [{paths: [{backend: {service: front, port: 81}}]}]",
    );
    let all = |replicas, version| {
        [&site(web(replicas, version, ""))[..], std::slice::from_ref(&route)].concat()
    };
    let project = node.project(&all(2, "one"));
    project.configure(format!("endpoints: {{caddy: {{url: '{CADDY}'}}}}"));
    project.converge("");
    let addresses = project.outputs("Deployment/web")["addresses"].clone();
    let during = |work: &dyn Fn()| {
        served(node.net().under_load(
            &["10.1.0.1:8080", "10.96.0.9:81", "127.0.0.1:8082", "127.0.0.1:8088"],
            work,
        ))
    };

    let versions =
        during(&|| drop(project.converge_to(&all(2, "two")).changes(&["update web done"])));
    assert_eq!(
        (versions, running(&node, "one"), running(&node, "two")),
        (vec!["one".into(), "two".into()], 0, 2)
    );
    assert_eq!(project.outputs("Deployment/web")["addresses"], addresses);

    let pid = process(&node, "httpd").pid;
    project.declare(&all(3, "bad"));
    assert_eq!(
        during(&|| drop(
            project.run("apply").exits(1).says("exited with code 3").says("no such table")
        )),
        ["two"]
    );
    project.converge_to(&all(2, "two"));
    assert_eq!(process(&node, "httpd").pid, pid);

    during(&|| drop(project.run("restart Deployment/web").exits(0)));
    assert_ne!(process(&node, "httpd").pid, pid);
    for replicas in [3, 1, 2] {
        during(&|| drop(project.converge_to(&all(replicas, "two"))));
        let names = BTreeSet::from_iter(
            (0..20).map(|_| node.net().get("127.0.0.1:8088", "/name").unwrap()),
        );
        assert_eq!((running(&node, "two"), names.len()), (replicas as usize, replicas as usize));
        // Caddy would lose the body of one that a parked Pod had refused.
        let posts =
            "for n in 1 2 3 4 5 6; do curl -sS -d $n 127.0.0.1:8088/cgi-bin/echo; sleep 0.05; done";
        assert_eq!(node.sh(posts).stdout, "123456");
    }
    project.run("get deployments").says("2/2 ready");
    assert_eq!(project.run("exec Deployment/web -c 1 -- hostname").exits(0).stdout, "web-1\n");
    project.run("destroy --yes").exits(0);
    node.is_as(&before);
}

#[test]
fn a_pod_is_sent_nothing_new_while_it_stops() {
    let Some(node) = Node::with_busybox() else { return };
    let _default_route = node.outside();
    let script = "cd /tmp; hostname >index.html; httpd -fp 80 & trap \"sleep 1; kill $!; sleep 1; exit\" TERM; wait";
    let member = |name| {
        let spec = "network: lab, readiness: {tcp: 80}";
        pod(
            &format!("{name}, labels: {{app: web}}"),
            spec,
            &[&format!("command: [sh, -c, '{script}']")],
        )
    };
    let project = node.project(&site(member("a") + &member("b"))).applied();
    served(node.net().under_load(&["10.96.0.9:81"], || drop(project.run("stop Pod/a").exits(0))));
}

#[test]
fn a_rollout_that_is_killed_at_any_point_keeps_serving_and_is_finished_by_the_next() {
    let Some(node) = Node::with_busybox() else { return };
    let _default_route = node.outside();
    let project = node.project(&site(web(2, "v0", ""))).applied();
    let answers = node.net().under_load(&["10.1.0.1:8080", "10.96.0.9:81"], || {
        for (round, started) in [1, 2, 3].into_iter().enumerate() {
            let version = format!("v{}", round + 1);
            project.declare(&site(web(2, &version, "")));
            let mut run = project
                .command("apply")
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .unwrap();
            eventually("new pods", || {
                running(&node, &version) >= started || run.try_wait().unwrap().is_some()
            });
            node.processes()
                .iter()
                .filter(|it| it.command.ends_with("delonix-host apply"))
                .for_each(|it| drop(node.sh(&format!("kill -KILL {}", it.pid))));
            run.wait().unwrap();
        }
        project.converge("");
    });
    served(answers);
    assert_eq!(["v0", "v1", "v2", "v3"].map(|it| running(&node, it)), [0, 0, 0, 2]);
}

#[test]
fn recreate_starts_no_spare_and_a_reboot_and_a_stop_are_mended() {
    let Some(node) = Node::with_busybox() else { return };
    let db = |version: &str| {
        let script = format!("echo up; echo {version} >>/data/seen; exec sleep 7001");
        let container = format!(
            "image: '{BUSYBOX}', command: [sh, -c, '{script}'], volumeMounts: [{{name: d, mountPath: /data}}]"
        );
        let template =
            format!("volumes: [{{name: d, source: data}}], containers: [{{{container}}}]");
        [
            document("Volume", "data", ""),
            document("Deployment", "db", &format!("strategy: Recreate, template: {{{template}}}")),
        ]
    };
    let project = node.project(&db("one")).applied();
    let sleepers = || node.processes().iter().filter(|it| it.command == "sleep 7001").count();
    project.declare(&db("two"));
    let mut run = project.command("apply").stdout(Stdio::null()).spawn().unwrap();
    while run.try_wait().unwrap().is_none() {
        assert!(
            !node.processes().iter().any(|it| it.command.contains("__supervise default/db/next"))
        );
    }
    assert_eq!(process(&node, "sleep 7001").sh("cat /data/seen").stdout, "one\ntwo\n");
    project.run("logs Deployment/db").exits(0).says("[0] up");

    let reboot = || {
        for helper in
            node.processes().iter().filter(|it| it.command.contains("delonix") || it.is_contained())
        {
            node.sh(&format!("kill -KILL {} || true", helper.pid)).exits(0);
        }
    };
    project.run("stop Deployment/db").exits(0);
    reboot();
    project.converge("").changes(&[]);
    assert_eq!(sleepers(), 0);
    project.run("start Deployment/db").exits(0);
    assert_eq!(sleepers(), 1);
    reboot();
    project.converge("").changes(&["update db done"]);
    assert_eq!(sleepers(), 1);
}

fn fetch(project: &Project, client: &str, url: &str) -> Run {
    project.run(&format!("exec Pod/{client} -- timeout 2 wget -qO- {url}"))
}

#[test]
fn a_policy_holds_for_every_replica_and_another_network_is_a_replace() {
    let Some(node) = Node::with_busybox() else { return };
    let all = |replicas, version| {
        let client = |name| pod(name, "network: lab", &["command: [sleep, 1d]"]);
        let policy = document(
            "NetworkPolicy",
            "guard",
            "target: web, direction: ingress, rules: [{from: friend}]",
        );
        [
            network("10.1.0.0/24"),
            web(replicas, version, ""),
            client("friend"),
            client("stranger"),
            policy,
        ]
    };
    let project = node.project(&all(1, "one")).applied();
    project.converge_to(&all(2, "two"));
    for url in ["http://web-0/", "http://web-1/", "http://web/"] {
        fetch(&project, "friend", url).exits(0).says("two");
        assert_ne!(fetch(&project, "stranger", url).code, Some(0), "{url}");
    }
    let moved = [
        network("10.1.0.0/24"),
        document("Network", "other", ""),
        web(2, "two", "").replace("network: lab", "network: other"),
    ];
    project.declare(&moved);
    project.run("apply").exits(3).says("`template.network` cannot change in place");
    project.converge("--prune --replace Deployment/web");
    assert_eq!(running(&node, "two"), 2);
}

#[test]
fn a_secret_in_the_template_hides_only_itself_and_its_change_is_a_rollout() {
    let Some(node) = Node::with_busybox() else { return };
    let all = |version, password: &str| {
        let web = web(1, version, "").replace(
            "readinessProbe",
            "env: [{name: PW, value: '${secret.db.pw}'}], readinessProbe",
        );
        [
            network("10.1.0.0/24"),
            document("Secret", "db", &format!("stringData: {{pw: {password}}}")),
            web,
        ]
    };
    let project = node.project(&all("one", "correct-horse")).applied();
    project.declare(&all("two", "correct-horse"));
    project.run("plan").says("-r two").never_says("(sensitive)");
    project.converge_to(&all("one", "battery-staple")).never_says("battery").never_says("horse");
    assert!(process(&node, "httpd").read("environ").contains("PW=battery-staple\0"));
}

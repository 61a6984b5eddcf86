//! Restarts, probes and hooks, with no run under way.

use std::collections::BTreeSet;

use super::{network, pod, process};
use crate::support::node::Node;
use crate::support::{document, eventually};

const QUICK: &str = "periodSeconds: 1, failureThreshold: 1";

fn server(name: &str, more: &str) -> String {
    let script = format!(
        "cd /tmp; [ ! -e index.html ]; echo {name} >index.html; touch ok; exec httpd -fp 80 -r {name}"
    );
    let container = format!(
        "command: [sh, -ec, '{script}'], ports: [{{name: http, containerPort: 80}}], {more}"
    );
    pod(
        &format!("{name}, labels: {{app: web}}"),
        "network: lab, terminationGracePeriodSeconds: 1",
        &[&container],
    )
}

#[test]
fn a_container_that_is_killed_or_frozen_comes_back_on_a_fresh_copy() {
    let Some(node) = Node::with_busybox() else { return };
    let probe = format!(
        "livenessProbe: {{httpGet: {{port: http}}, timeoutSeconds: 3, {QUICK}}}, startupProbe: {{tcpSocket: {{port: 80}}}}"
    );
    let project = node.project(&[network("10.1.0.0/24"), server("a", &probe)]).applied();
    for signal in ["KILL", "STOP"] {
        let pid = process(&node, "-r a").pid;
        node.sh(&format!("kill -{signal} {pid}")).exits(0);
        eventually("another", || node.container("-r a").is_some_and(|it| it.pid != pid));
        eventually("its readiness", || project.run("get pods").stdout.contains("1/1 running"));
    }
    project.run("get pods").says("2 restarts");
    project.converge("").changes(&[]);
}

#[test]
fn a_service_leads_only_to_the_members_that_are_ready() {
    let Some(node) = Node::with_busybox() else { return };
    let probe = format!(
        "readinessProbe: {{exec: {{command: [test, -e, /tmp/ok]}}, timeoutSeconds: 20, {QUICK}}}"
    );
    let _default_route = node.outside();
    let selector = "selector: {matchLabels: {app: web}}";
    let project = node.project(&[
        network("10.1.0.0/24"),
        server("a", &probe),
        server("b", &probe),
        document("Service", "named", &format!("{selector}, port: 80")),
        document(
            "Service",
            "balanced",
            &format!("{selector}, port: 80, type: VirtualIP, vip: 10.96.0.9"),
        ),
    ]);
    project.converge("");
    let a = project.output("Pod/a", "address");
    let members =
        || BTreeSet::from_iter((0..6).filter_map(|_| node.net().get("10.96.0.9:80", "/")));
    let is_named = || {
        node.sh("busybox nslookup -type=a named.default.delonix.internal 10.1.0.1")
            .stdout
            .contains(&format!("{a}\n"))
    };
    assert!(members().len() == 2 && is_named());

    process(&node, "-r a").sh("rm /tmp/ok").exits(0);
    eventually("its name to go", || !is_named());
    assert_eq!(members(), ["b\n".into()].into());
    project.run("get pods").says("is not ready: its command exits with code 1");
    project.converge("").changes(&[]);
    assert!(
        !node.net().reaches(&format!("{a}:80"))
            && process(&node, "-r b").net().reaches(&format!("{a}:80"))
    );
    process(&node, "-r a").sh("touch /tmp/ok").exits(0);
    eventually("its return", || is_named() && members().len() == 2);
}

#[test]
fn a_services_own_check_takes_out_a_member_that_does_not_listen() {
    let Some(node) = Node::with_busybox() else { return };
    let deaf = pod("deaf, labels: {app: web}", "network: lab", &["command: [sleep, '7003']"]);
    let check = "readiness: {tcp: {intervalSeconds: 1, failureThreshold: 1}}";
    let service = document(
        "Service",
        "web",
        &format!("selector: {{matchLabels: {{app: web}}}}, port: 80, publish: [8080], {check}"),
    );
    let project = node.project(&[network("10.1.0.0/24"), server("a", ""), deaf, service]);
    project.run("apply").exits(0);
    let answers = || BTreeSet::from_iter((0..6).map(|_| node.net().get("127.0.0.1:8080", "/")));
    eventually("only a", || answers() == [Some("a\n".into())].into());
    process(&node, "sleep 7003")
        .net()
        .sh("cd /tmp; busybox httpd -p 80 -h /etc </dev/null >/dev/null 2>&1")
        .exits(0);
    eventually("both", || answers().len() == 2);
}

#[test]
fn hooks_run_after_the_start_and_before_the_stop_and_a_probe_that_never_passes_fails_the_apply() {
    let Some(node) = Node::with_busybox() else { return };
    let hook = |word| format!("{{exec: {{command: [sh, -c, 'echo {word} >>/out/log']}}}}");
    let container = format!(
        "command: [sh, -c, 'trap \"echo term >>/out/log; exit\" TERM; sleep 1d & wait'], volumeMounts: [{{name: v, mountPath: /out}}],
         lifecycle: {{postStart: {}, preStop: {}}}",
        hook("started"),
        hook("stopping")
    );
    let project = node
        .project(&[
            document("Volume", "out", "path: out"),
            pod("a", "volumes: [{name: v, source: out}]", &[&container]),
        ])
        .applied();
    project.run("stop Pod/a").exits(0);
    assert_eq!(project.read("out/log"), "started\nstopping\nterm\n");

    let hangs = format!(
        "command: [sleep, 1d], startupProbe: {{exec: {{command: [sleep, '7004']}}, {QUICK}}}"
    );
    project.declare(&[pod("b", "", &[&hangs])]);
    project
        .run("apply")
        .exits(1)
        .says("its start-up probe failed: its command does not end in time");
    assert!(node.container("sleep").is_none());
}

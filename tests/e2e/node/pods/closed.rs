//! The network fails closed, and a plan shows what will be restarted.

use super::{HTTPD, container, network, pod, process};
use crate::support::node::{Node, UPLINK};
use crate::support::{document, eventually};

fn policy(name: &str, spec: &str) -> String {
    document("NetworkPolicy", name, spec)
}

fn sleeper(name: &str) -> String {
    container(name, &format!("network: lab, command: [sleep, '9{}']", name.len()))
}

#[test]
fn a_workload_is_never_up_without_its_policy() {
    let Some(node) = Node::with_busybox() else { return };
    let (before, listener) = (node.snapshot(), node.net().listen(7000));
    listener.set_nonblocking(true).unwrap();
    // It calls the node as it starts, and as it is stopped.
    let call = "timeout 1 nc 10.1.0.1 7000";
    let script = format!("trap '{call}; exit' TERM; {call}; httpd -p 80; sleep 999 & wait");
    let spec =
        format!("command: [sh, -c, {script:?}], env: [{{ name: PW, value: '${{secret.s.pw}}' }}]");
    let site = |subnet: &str, more: &str| {
        [
            network(subnet),
            document("Secret", "s", "generate: { pw: {} }"),
            pod("jail", &format!("network: lab, readiness: {{ tcp: 80 }}, {more}"), &[&spec]),
            policy("out, dependsOn: [Pod/jail]", "target: jail, direction: egress"),
        ]
    };
    let project = node.project(&site("10.1.0.0/24", "")).applied();
    project.declare(&site("10.1.0.0/24", "hostname: other"));
    project.converge("--replace Pod/jail").changes(&["replace jail done"]);
    project.run("delete NetworkPolicy out").exits(3).says("is still needed by");
    project.run("destroy --yes").exits(0);
    assert!(listener.accept().is_err(), "a connection passed the policy");
    drop(listener);
    node.is_as(&before);
}

#[test]
fn a_policy_holds_though_a_peer_that_it_names_has_failed() {
    let Some(node) = Node::with_busybox() else { return };
    let site = |command: &str| {
        [
            network("10.1.0.0/24"),
            container("db", &format!("network: lab, {HTTPD}")),
            container(
                "app",
                &format!("network: lab, readiness: {{ tcp: 81 }}, command: {command}"),
            ),
            sleeper("stranger"),
            policy("in", "target: db, direction: ingress, rules: [{ port: 80, from: app }]"),
        ]
    };
    let project = node.project(&site("['false']"));
    project.run("apply").exits(1);
    let db = format!("{}:80", project.output("Container/db", "address"));
    assert!(!process(&node, "sleep 98").net().reaches(&db));
    project.converge_to(&site("[httpd, -f, -p, '81']")).changes(&["create app done"]);
    assert!(process(&node, "-p 81").net().reaches(&db));
}

#[test]
fn a_policy_follows_its_workload_to_another_network() {
    let Some(node) = Node::with_busybox() else { return };
    let site = |on: &str| {
        [
            network("10.1.0.0/24"),
            document("Network", "other", "subnet: 10.2.0.0/24"),
            container("db", &format!("network: {on}, {HTTPD}")),
            container("next", "network: other, command: [sleep, '77']"),
            policy("in", "target: db, direction: ingress"),
        ]
    };
    let project = node.project(&site("lab")).applied();
    project.declare(&site("other"));
    project.converge("--replace Container/db").changes(&["update in done", "replace db done"]);
    let db = format!("{}:80", project.output("Container/db", "address"));
    assert!(node.net().reaches(&db) && !process(&node, "sleep 77").net().reaches(&db));
}

#[test]
fn a_network_makes_the_machine_route_nothing_but_its_own_traffic() {
    let Some(node) = Node::new() else { return };
    let outside = node.outside();
    let inside = node.namespace("lan");
    node.sh("echo 0 >/proc/sys/net/ipv4/ip_forward
        ip link add lan0 up type veth peer name eth0 netns lan; ip address add 10.9.0.1/24 dev lan0")
        .exits(0);
    inside.sh("ip address add 10.9.0.2/24 dev eth0; ip link set eth0 up; ip route add default via 10.9.0.1").exits(0);
    outside.sh(&format!("ip route add 10.9.0.0/24 via {UPLINK}")).exits(0);
    let _listener = inside.listen(80);
    let forwarding = || node.sh("cat /proc/sys/net/ipv4/ip_forward").stdout;

    let project = node.project(&[network("10.1.0.0/24")]).applied();
    assert!(forwarding() == "1\n" && !outside.reaches("10.9.0.2:80"));
    node.sh("nft flush ruleset").exits(0);
    assert!(outside.reaches("10.9.0.2:80"));
    project.converge("").changes(&["update lab done"]);
    assert!(!outside.reaches("10.9.0.2:80"));
    project.run("destroy --yes").exits(0);
    assert_eq!(forwarding(), "0\n");

    // A router stays one.
    node.sh("echo 1 >/proc/sys/net/ipv4/ip_forward").exits(0);
    project.converge("");
    assert!(outside.reaches("10.9.0.2:80"));
    project.run("destroy --yes").exits(0);
    assert_eq!(forwarding(), "1\n");
}

#[test]
fn a_new_secret_plans_its_restart_and_leaves_no_old_value_in_the_logs() {
    let Some(node) = Node::with_busybox() else { return };
    let site = |password: &str| {
        let spec = "command: [sh, -c, 'echo with $PW; exec sleep 99'], envFrom: [{ secretRef: { name: s } }]";
        [
            document("Secret", "s", &format!("stringData: {{ PW: {password} }}")),
            pod("db", "", &[spec]),
        ]
    };
    let project = node.project(&site("first-password")).applied();
    eventually("its output", || project.run("logs Pod/db").stdout.contains("with"));
    project.declare(&site("second-password"));
    project.json("plan").changes(&["update s", "update db"]).says("are restarted");
    project.converge("");
    project.run("logs Pod/db").exits(0).never_says("-password");
}

#[test]
fn a_pod_shows_its_new_image_beside_a_secret_and_expands_its_own_variables() {
    let Some(node) = Node::with_busybox() else { return };
    let site = |word: &str| {
        let env = "[{ name: URL, value: '$(USER):$(PW)@$(URL)' }, { name: USER, value: ann },
            { name: PW, value: '${secret.s.pw}' }]";
        let spec = format!(
            "command: [sh, -c, 'sleep 99; :', '{word} $(USER) $$(USER) $(date) $$'], env: {env}"
        );
        [document("Secret", "s", "stringData: { pw: a-password }"), pod("db", "", &[&spec])]
    };
    let project = node.project(&site("one")).applied();
    let shell = process(&node, "one ann $$(USER) $(date) $$");
    assert!(shell.read("environ").contains("URL=ann:a-password@$(URL)\0"));
    project.declare(&site("two"));
    project.run("plan").says("two $(USER)").never_says("a-password");
}

#[test]
fn a_service_counts_the_members_that_run_now() {
    let Some(node) = Node::with_busybox() else { return };
    let service = document("Service", "web", "selector: { matchLabels: { app: web } }, port: 80");
    let member = |name: &str| {
        container(
            &format!("{name}, labels: {{ app: web }}"),
            &format!("network: lab, command: [sleep, '9{}']", name.len()),
        )
    };
    let project = node.project(&[network("10.1.0.0/24"), member("a"), member("bb"), service]);
    project.converge("");
    process(&node, "sleep 91").kill();
    eventually("one member less", || project.run("ls").stdout.contains("1/2 members"));
}

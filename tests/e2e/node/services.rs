//! Services and the name servers of Networks, asked by real queries.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::support::node::{BUSYBOX, Net, Node};
use crate::support::servers::program;
use crate::support::{Project, document};

const WEB: &str = "web.default.delonix.internal";

/// A Container that answers every request on `port` with its own name.
pub fn server(name: &str, labels: &str, network: &str, port: u16) -> String {
    let script = format!(
        "cd /tmp; echo -n {name} >name; echo E404:/tmp/name >conf; trap exit TERM; \
         httpd -f -p {port} -h /root -c /tmp/conf & wait"
    );
    let spec = format!(
        "image: {BUSYBOX}, network: {network}, expose: {port}, readiness: {{ tcp: {port} }}, \
         command: [sh, -c, {script:?}]"
    );
    document("Container", &format!("{name}, labels: {{ {labels} }}"), &spec)
}

pub fn service(name: &str, app: &str, more: &str) -> String {
    document("Service", name, &format!("selector: {{ matchLabels: {{ app: {app} }} }}, {more}"))
}

fn network(name: &str, subnet: &str) -> String {
    document("Network", name, &format!("subnet: {subnet}"))
}

fn outputs(project: &Project, resource: &str) -> Value {
    project.json(&format!("describe {resource}")).exits(0).value()["items"][0]["status"]["outputs"]
        .clone()
}

fn address(project: &Project, name: &str) -> String {
    outputs(project, &format!("Container/{name}"))["address"].as_str().unwrap().into()
}

/// The response's code, and the addresses in it.
fn ask(from: &Net, server: &str, question: &str) -> (String, BTreeSet<String>) {
    let drill = program("drill").get_program().to_str().unwrap().to_owned();
    let text = from.sh(&format!("{drill} @{server} {question}")).exits(0).stdout;
    let code = text.split("rcode: ").nth(1).unwrap().split(',').next().unwrap();
    let records = text.lines().filter(|line| !line.starts_with(';') && line.contains("\tA\t"));
    (code.into(), records.map(|line| line.rsplit('\t').next().unwrap().into()).collect())
}

fn answer<const N: usize>(addresses: [&String; N]) -> (String, BTreeSet<String>) {
    ("NOERROR".into(), addresses.into_iter().cloned().collect())
}

#[test]
fn a_name_follows_its_members_in_the_same_apply_and_outlives_its_bridge_and_server() {
    let Some(node) = Node::with_busybox() else { return };
    let before = node.snapshot();
    let base = [
        network("front", "10.1.0.0/24"),
        network("back", "10.2.0.0/24"),
        service("web", "web", "port: 80"),
        server("other", "app: other", "back", 80),
        server("alien", "app: web", "back", 80)
            .replace("name: alien", "name: alien, namespace: far"),
    ];
    let with = |members: &[String]| [&base[..], members].concat();
    let [a, b] = ["a", "b"].map(|name| server(name, "app: web", "front", 80));
    let project = node.project(&base);
    project.converge("").says("the selector of default/web matches no workload");
    project.converge_to(&with(std::slice::from_ref(&a))).never_says("matches no");
    let (first, other) = (address(&project, "a"), address(&project, "other"));

    // Each Network answers it, and decides alone on what is ours.
    let client = node.at(&other);
    assert_eq!(ask(&node.at(&first), "10.1.0.1", WEB), answer([&first]));
    assert_eq!(ask(&client, "10.2.0.1", WEB), answer([&first]));
    assert_eq!(ask(&client, "10.2.0.1", "other"), answer([&other]));
    assert_eq!(ask(&client, "10.2.0.1", &format!("{WEB} AAAA")), answer([]));
    for unknown in ["a.", "nobody.default.delonix.internal"] {
        assert_eq!(ask(&client, "10.2.0.1", unknown).0, "NXDOMAIN");
    }
    // The server of another Network does not answer it.
    let look_up = |at| client.sh(&format!("timeout 1 busybox nslookup -type=a {WEB} {at}"));
    look_up("10.2.0.1").says(&first);
    look_up("10.1.0.1").never_says(&first);

    project.converge_to(&with(&[a, b.clone()])).changes(&["create b done", "update web done"]);
    let second = address(&project, "b");
    assert_eq!(ask(&client, "10.2.0.1", WEB), answer([&first, &second]));
    project.run("ls").exits(0).says("2/2 members");

    let moved = server("a", "app: web", "back", 80);
    project.declare(&with(&[moved, b.clone()]));
    project.converge("--replace Container/a");
    let third = address(&project, "a");
    assert!(third.starts_with("10.2.0."));
    assert_eq!(ask(&client, "10.2.0.1", WEB), answer([&second, &third]));

    project.declare(&with(&[b]));
    project.converge("--prune").changes(&["delete a done", "update web done"]);
    assert_eq!(ask(&client, "10.2.0.1", WEB), answer([&second]));

    // One server loses its bridge, and the other is killed.
    let links = ["front", "back"].map(|name| outputs(&project, &format!("Network/{name}")));
    let [front, back] = links.each_ref().map(|outputs| outputs["link"].as_str().unwrap());
    let dnsmasq = |link: &str| {
        let is_it = |command: &str| command.contains("dnsmasq") && command.contains(link);
        node.processes().into_iter().find(|it| is_it(&it.command)).unwrap()
    };
    let survivor = dnsmasq(front);
    assert!(!survivor.read("status").contains("Uid:\t0"));
    node.sh(&format!("ls -l /proc/{}/fd", survivor.pid)).never_says("lock").never_says("state.db");
    node.sh(&format!("ip link delete {front}")).exits(0);
    dnsmasq(back).kill();
    project.run("plan --detailed-exitcode").exits(2);
    project.converge("");
    assert_eq!(dnsmasq(front).pid, survivor.pid);
    assert_eq!(ask(&node.at(&second), "10.1.0.1", WEB), answer([&second]));
    assert_eq!(ask(&client, "10.2.0.1", WEB), answer([&second]));

    project.run("destroy --yes").exits(0);
    node.is_as(&before);
    assert!(!node.data.join(".node/dns").exists());
}

#[test]
fn a_virtual_address_sends_connections_to_each_member_in_turn() {
    let Some(node) = Node::with_busybox() else { return };
    let before = node.snapshot();
    let mut documents = vec![
        network("lab", "10.1.0.0/24"),
        service("web", "web", "port: 80, type: VirtualIP, vip: 10.96.0.10"),
        server("client", "app: client", "lab", 80),
        server("a", "app: web", "lab", 80),
        server("b", "app: web", "lab", 80),
    ];
    let project = node.project(&documents).applied();
    let client = node.at(&address(&project, "client"));
    let served = |from: &Net| {
        let names = (0..4).map(|_| from.get("10.96.0.10:80", "/").unwrap());
        Vec::from_iter(names.collect::<BTreeSet<_>>())
    };
    assert_eq!(ask(&client, "10.1.0.1", WEB), answer([&"10.96.0.10".into()]));
    assert_eq!(served(&client), ["a", "b"]);
    assert_eq!(served(&node.at(&address(&project, "a"))), ["a", "b"]);

    documents.pop();
    project.declare(&documents);
    project.converge("--prune");
    assert_eq!(served(&client), ["a"]);

    node.sh("nft flush ruleset").exits(0);
    assert_eq!(project.json("plan").exits(0).change("web")["action"], "update");
    project.converge("");
    assert_eq!(served(&client), ["a"]);

    project.run("destroy --yes").exits(0);
    node.is_as(&before);
}

#[test]
fn a_service_outside_its_grant_is_refused_before_any_change() {
    let Some(node) = Node::new() else { return };
    let before = node.snapshot();
    let lab = network("lab", "10.1.0.0/24");
    let public = service("web", "web", "port: 80, type: VirtualIP, vip: 203.0.113.9");
    let project = node.project(&[lab.clone(), public]);
    project.run("apply").exits(1).says("may not take the virtual address 203.0.113.9");
    project.declare(&[lab, service("web", "web", "port: 80")]);
    project.configure("grants: { Service: { dns: { links: [lab] } } }");
    project.run("apply").exits(1).says("may not serve names on the link dlx");
    node.is_as(&before);
}

#[test]
fn a_wrong_service_fails_validation() {
    let vip = |name, vip| service(name, "web", &format!("port: 80, type: VirtualIP, vip: {vip}"));
    for (documents, message) in [
        (vec![document("Service", "a", "selector: { matchLabels: {} }, port: 80")], "no labels"),
        (vec![service("a", "web", "port: 80, vip: 10.96.0.1")], "only a VirtualIP"),
        (vec![service("a", "web", "port: 80, type: VirtualIP")], "needs a `vip` or a `pool`"),
        (vec![service(&"a".repeat(64), "web", "port: 80")], "cannot be a name in DNS"),
        (vec![vip("a", "'fd00::1'")], "not an IPv4 address"),
        (vec![vip("a", "10.96.0.1"), vip("b", "10.96.0.1")], "the virtual address 10.96.0.1"),
        (vec![vip("a", "10.1.0.9"), network("lab", "10.1.0.0/24")], "overlaps"),
    ] {
        Project::with(&documents).run("validate").exits(1).says(message);
    }
}

#[test]
fn two_services_cannot_have_one_name_in_dns() {
    let service = |name| document("Service", name, "selector: {matchLabels: {a: b}}, port: 80");
    let project = Project::with(&[service("Web"), service("web")]);
    project.run("validate").exits(1).says(&format!("both claim service:{WEB}"));
}

#[test]
fn a_lost_key_takes_a_sealed_pool_with_it() {
    let Some(node) = Node::new() else { return };
    let project = node.project(&[document("Network", "lab", "subnet: '${var.subnet}'")]);
    project.configure("vars: { subnet: { env: SUBNET, sensitive: true } }");
    let project = project.with_variable("SUBNET", "10.1.0.0/24").applied();
    std::fs::remove_file(project.path(".delonix/state.key")).unwrap();
    project.run("forget --lost-key").exits(0);
    project.converge("");
}

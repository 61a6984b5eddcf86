//! The firewall and its Kinds, with real packets.

mod fence;
mod frames;
mod scopes;
mod table;

use std::net::{TcpListener, UdpSocket};
use std::time::Duration;

use crate::support::node::{BUSYBOX, Net, Node, OUTSIDE, UPLINK};
use crate::support::{Project, document};

fn network(name: &str, number: u8) -> String {
    document("Network", name, &format!("subnet: 10.{number}.0.0/24"))
}

/// It only holds a network namespace, in which the test listens and connects.
fn container(metadata: &str, spec: &str) -> String {
    let command = "[sh, -c, 'trap exit TERM; sleep 600 & wait']";
    document("Container", metadata, &format!("image: '{BUSYBOX}', command: {command}, {spec}"))
}

fn guard(kind: &str, name: &str, target: &str, direction: &str, rest: &str) -> String {
    document(kind, name, &format!("target: {target}, direction: {direction}, {rest}"))
}

fn with(base: &[String], more: &[String]) -> Vec<String> {
    [base, more].concat()
}

/// A workload that listens on the ports 80 to 82.
struct Host<'a> {
    net: Net<'a>,
    address: String,
    _listeners: [TcpListener; 3],
}

impl<'a> Host<'a> {
    fn of(node: &'a Node, project: &Project, name: &str) -> Self {
        let address = project.output(&format!("Container/{name}"), "address");
        let net = node.at(&address);
        Self { _listeners: [80, 81, 82].map(|port| net.listen(port)), net, address }
    }

    /// Which of the other's ports it can connect to.
    fn reaches(&self, other: &Host) -> Vec<u16> {
        let try_port =
            |port| self.net.reaches(&format!("{}:{port}", other.address)).then_some(port);
        std::thread::scope(|scope| {
            let tries = [80, 81, 82].map(|port| scope.spawn(move || try_port(port)));
            tries.into_iter().filter_map(|it| it.join().unwrap()).collect()
        })
    }

    /// Whether a datagram from one of its addresses arrives at a port of the other.
    fn sends(&self, from: &str, other: &Host, port: u16) -> bool {
        let receiver = other.net.within(|| UdpSocket::bind(("0.0.0.0", port)).unwrap());
        let sender = self.net.within(|| UdpSocket::bind((from, 0)).unwrap());
        sender.send_to(b"hello", (&*other.address, port)).unwrap();
        receiver.set_read_timeout(Some(Duration::from_millis(400))).unwrap();
        receiver.recv(&mut [0; 8]).is_ok()
    }
}

const ALL: [u16; 3] = [80, 81, 82];
const NONE: [u16; 0] = [];

#[test]
fn networks_are_isolated_until_a_route_opens_the_way_and_policies_still_hold_on_it() {
    let Some(node) = Node::with_busybox() else { return };
    let outside = node.outside();
    let before = node.snapshot();
    let base = [
        network("front", 1),
        network("back", 2),
        container("web", "network: front"),
        container("api", "network: back, ports: ['8080:80', '127.0.0.1:8081:81']"),
    ];
    let project = node.project(&base).applied();
    let [web, api] = ["web", "api"].map(|name| Host::of(&node, &project, name));
    assert_eq!((web.reaches(&api), api.reaches(&web)), (vec![], vec![]));

    // From outside only a published port leads in. The way out is open.
    outside.sh(&format!("ip route add 10.2.0.0/24 via {UPLINK}")).exits(0);
    let published = format!("{UPLINK}:8080");
    assert!(outside.reaches(&published) && !outside.reaches(&format!("{}:80", api.address)));
    assert!(!outside.reaches(&format!("{UPLINK}:8081")));
    assert!(api.net.reaches(&published));
    for address in [&published, "127.0.0.1:8080", "127.0.0.1:8081"] {
        assert!(node.net().reaches(address), "{address}");
    }
    let _server = outside.listen(80);
    assert!(web.net.reaches(&format!("{OUTSIDE}:80")));

    let route = |name| document("NetworkRoute", name, "from: front, to: back");
    project.converge_to(&with(&base, &[route("way")])).changes(&["create way done"]);
    assert_eq!((web.reaches(&api), api.reaches(&web)), (ALL.into(), vec![]));

    let needs = document("Dependency", "needs", "from: web, to: api, ports: [81], proto: tcp");
    project.declare(&with(&base, &[route("path"), needs]));
    project.converge("").changes(&["move path done", "create api-dependents done"]);
    assert_eq!(web.reaches(&api), [81]);
    assert!(!outside.reaches(&published));

    project.declare(&base);
    project.converge("--prune");
    assert_eq!(web.reaches(&api), NONE);
    project.run("destroy --yes").exits(0);
    outside.sh("ip route del 10.2.0.0/24").exits(0);
    node.is_as(&before);
}

#[test]
fn a_policy_blocks_and_allows_what_it_says_between_neighbours() {
    let Some(node) = Node::with_busybox() else { return };
    let base =
        with(&[network("lab", 1)], &["db", "app", "other"].map(|it| container(it, "network: lab")));
    let rules = r#"rules: [
        { from: app, proto: tcp, port: 80-81, note: "\"; flush ruleset; marmalade" },
        { action: deny, from: 10.1.0.0/24, port: 81 },
        { proto: tcp, port: 81-82, from: other },
        { proto: udp, port: 53, from: 10.1.0.200 },
        { proto: udp, port: 53, from: app } ]"#;
    let inbound = guard("NetworkPolicy", "in", "db", "ingress", rules);
    let project = node.project(&with(&base, &[inbound])).applied();
    let [db, app, other] = ["db", "app", "other"].map(|name| Host::of(&node, &project, name));
    assert_eq!((app.reaches(&db), other.reaches(&db)), (vec![80, 81], vec![82]));
    assert_eq!(db.reaches(&other), ALL);
    assert!(node.net().reaches(&format!("{}:80", db.address)));
    assert!(app.sends(&app.address, &db, 53) && !other.sends(&other.address, &db, 53));
    node.sh("nft list ruleset").exits(0).says("delonix").never_says("marmalade");

    // A workload cannot send from an address that is not its own.
    other.net.sh("ip address add 10.1.0.200/24 dev eth0").exits(0);
    assert!(!other.sends("10.1.0.200", &db, 53));
    node.sh("nft flush table bridge delonix").exits(0);
    assert!(other.sends("10.1.0.200", &db, 53));
    other.net.sh("ip address del 10.1.0.200/24 dev eth0").exits(0);

    // One gate's allow does not outweigh another's deny, and egress holds towards the node.
    let inbound = guard(
        "NetworkPolicy",
        "in",
        "db",
        "ingress",
        "defaultPolicy: allow, rules: [{ action: deny, port: 80 }]",
    );
    let rules = "rules: [{ to: db, port: 80-81 }, { to: 10.1.0.1, port: 7001 }]";
    let outbound = guard("NetworkPolicy", "out", "app", "egress", rules);
    project.converge_to(&with(&base, &[inbound, outbound]));
    assert_eq!((app.reaches(&db), other.reaches(&db)), (vec![81], vec![81, 82]));
    assert_eq!((app.reaches(&other), other.reaches(&app)), (vec![], ALL.into()));
    let _servers = [7001, 7002].map(|port| node.net().listen(port));
    assert!(app.net.reaches("10.1.0.1:7001") && !app.net.reaches("10.1.0.1:7002"));
    assert!(other.net.reaches("10.1.0.1:7002"));
}

#[test]
fn access_rules_add_up_are_removed_alone_and_follow_a_workload_that_moves() {
    let Some(node) = Node::with_busybox() else { return };
    let allow = |port| {
        guard(
            "NetworkAccessRule",
            &format!("p{port}"),
            "db",
            "ingress",
            &format!("port: {port}, from: app"),
        )
    };
    let site = |on: &str, rules: &[String]| {
        let [db, app] = ["db", "app"].map(|name| container(name, &format!("network: {on}")));
        let closed = guard("NetworkPolicy", "closed", "db", "ingress", "");
        with(&[network("lab", 1), network("annex", 2), db, app, closed], rules)
    };
    let deny = guard("NetworkAccessRule", "no", "db", "ingress", "action: deny, port: 82");
    let project = node.project(&site("lab", &[allow(80), allow(81), allow(82), deny])).applied();
    let [db, app] = ["db", "app"].map(|name| Host::of(&node, &project, name));
    assert_eq!(app.reaches(&db), [80, 81]);

    project.declare(&site("lab", &[allow(81), allow(82)]));
    project.converge("--prune").changes(&["delete p80 done", "delete no done"]);
    assert_eq!(app.reaches(&db), [81, 82]);
    drop((db, app));

    project.declare(&site("annex", &[allow(81), allow(82)]));
    project.converge("--replace Container/db --replace Container/app");
    let [db, app] = ["db", "app"].map(|name| Host::of(&node, &project, name));
    assert!(db.address.starts_with("10.2."));
    assert_eq!(app.reaches(&db), [81, 82]);
}

#[test]
fn dependencies_on_one_workload_become_one_policy() {
    let on = |metadata| container(metadata, "network: lab");
    let project = Project::with(&[
        network("lab", 1),
        on("db"),
        on("cache"),
        on("web"),
        on("job, namespace: night"),
        document("Dependency", "web", "from: web, to: [db, cache], ports: [5432, '6000-6009']"),
        document("Dependency", "job, namespace: night", "from: job, to: default/db, proto: icmp"),
    ]);
    project.run("validate").exits(0);
    let rendered = project.json("render").exits(0).value();
    let documents = rendered["items"].as_array().or(rendered.as_array()).unwrap();
    let rules = |name: &str| -> Vec<String> {
        let policy = documents.iter().find(|it| it["metadata"]["name"] == name).unwrap();
        assert_eq!(policy["spec"]["defaultPolicy"], "deny");
        let line = |rule: &serde_json::Value| {
            ["from", "proto", "port"]
                .map(|field| rule[field].to_string())
                .join(" ")
                .replace('"', "")
        };
        policy["spec"]["rules"].as_array().unwrap().iter().map(line).collect()
    };
    assert_eq!(rules("cache-dependents"), ["web any 5432", "web any 6000-6009"]);
    assert_eq!(
        rules("db-dependents"),
        ["web any 5432", "web any 6000-6009", "night/job icmp null"]
    );
}

#[test]
fn validate_refuses_what_the_documents_alone_show_to_be_wrong() {
    let policy = |name, rest: &str| guard("NetworkPolicy", name, "db", "ingress", rest);
    let rule = |rule: &str| vec![policy("p", &format!("rules: [{{ {rule} }}]"))];
    let route = |name, spec| document("NetworkRoute", name, spec);
    let whole = |network, rest: &str| {
        vec![guard("NetworkPolicy", "p", network, "egress", &format!("scope: network, {rest}"))]
    };
    let twice = "network-policy:default/db/ingress";
    let project = Project::new();
    for (documents, complaint) in [
        (vec![guard("NetworkPolicy", "p", "gone", "ingress", "")], "Container/default/gone"),
        (vec![policy("p", ""), guard("NetworkPolicy", "q", "default/db", "ingress", "")], twice),
        (vec![policy("p", ""), document("Dependency", "d", "from: 10.0.0.1, to: db")], twice),
        (rule("from: nobody"), "nobody"),
        (rule("from: 'fd00::/8'"), "is IPv6"),
        (rule("from: 10.0.0.5/24"), "write 10.0.0.0/24, or 10.0.0.5"),
        (rule("from: 10.0.0.256"), "is not an address"),
        (rule("to: db"), "an ingress rule has no `to`"),
        (rule("toWorkload: db"), "an ingress rule has no `toWorkload`"),
        (rule("fromWorkload: db, from: 10.0.0.1"), "are both set"),
        (rule("fromWorkload: ''"), "is not the name of a workload"),
        (rule("fromWorkload: 10.0.0.1"), "Container/default/10.0.0.1"),
        (vec![policy("p", "allowCidrs: [10.0.0.0/8]")], "add `scope: network`"),
        (vec![policy("p", "scope: network")], "only for egress"),
        (whole("gone", ""), "Network/gone"),
        (whole("lab", "rules: [{ port: 80 }]"), "has no `rules`"),
        (whole("lab", "allowCidrs: [10.0.0.0/8]"), "add `defaultPolicy: deny`"),
        (whole("lab", "defaultPolicy: deny, allowCidrs: [db]"), "is not an address"),
        (rule("port: 65536"), "is not a port"),
        (rule("port: 90-80"), "is not a port"),
        (rule("port: 8, proto: icmp"), "icmp has no ports"),
        (vec![route("r", "from: lab, to: lab")], "to itself"),
        (vec![route("r", "from: lab, to: gone")], "Network/gone"),
        (["r", "s"].map(|it| route(it, "from: lab, to: annex")).into(), "network-route:lab/annex"),
    ] {
        let base = [network("lab", 1), network("annex", 2), container("db", "network: lab")];
        project.declare(&with(&base, &documents));
        let run = project.run("validate").says(complaint);
        assert_ne!(run.code, Some(0), "{complaint}");
    }
}

#[test]
fn a_policy_that_could_not_hold_is_refused_before_any_change() {
    let Some(node) = Node::with_busybox() else { return };
    node.outside();
    let before = node.snapshot();
    let flat = document("Network", "flat", "driver: macvlan, parent: uplink, subnet: 10.3.0.0/24");
    let project = node.project(&[]);
    project.configure("grants: { Network: { links: { names: [dlx], subnets: [10.0.0.0/8], parents: [uplink], forwarding: true } } }",
    );
    for (spec, complaint) in [("", "is on no Network"), ("network: flat", "is a macvlan")] {
        let policy = guard("NetworkPolicy", "p", "db", "ingress", "");
        project.declare(&[network("lab", 1), flat.clone(), container("db", spec), policy]);
        assert_ne!(project.run("apply").says(complaint).code, Some(0));
        node.is_as(&before);
    }
}

#[test]
fn a_policy_that_moves_to_another_namespace_leaves_its_neighbours_rules() {
    let Some(node) = Node::with_busybox() else { return };
    let site = |metadata, target| {
        [
            network("lab", 1),
            container("db", "network: lab"),
            container("db, namespace: a", "network: lab"),
            guard("NetworkPolicy", "stays", "db", "ingress", "rules: [{ proto: tcp, port: 81 }]"),
            guard("NetworkPolicy", metadata, target, "ingress", "rules: []"),
        ]
    };
    let project = node.project(&site("moves, namespace: a", "db")).applied();
    project.declare(&site("moves", "a/db"));
    project.converge("--replace NetworkPolicy/moves");
}

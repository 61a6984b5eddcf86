//! Networks and IPPools, shown by real packets.

mod refusals;

use std::process::Command;

use crate::support::node::{BUSYBOX, Net, Node, OUTSIDE, UPLINK};
use crate::support::{Run, document};

fn network(name: &str, spec: &str) -> String {
    document("Network", name, spec)
}

fn sleeper(name: &str, network: &str) -> String {
    let spec = format!("image: {BUSYBOX:?}, network: {network}, command: [sleep, {name:?}]");
    document("Container", &format!("c{name}"), &spec)
}

/// A namespace that is plugged into a bridge by hand, at `SUBNET.9`.
fn guest<'a>(node: &'a Node, bridge: &str, subnet: &str) -> Net<'a> {
    let guest = node.namespace(bridge);
    let peer = format!("peer name eth0 netns {bridge}");
    node.sh(&format!("ip link add g{bridge} up master {bridge} type veth {peer}")).exits(0);
    let address = format!("ip address add {subnet}.9/24 dev eth0; ip link set eth0 up");
    guest.sh(&format!("{address}; ip route add default via {subnet}.1")).exits(0);
    guest
}

#[test]
fn networks_reach_the_outside_masqueraded_and_not_each_other_and_leave_nothing() {
    let Some(node) = Node::new() else { return };
    let outside = node.outside();
    let before = node.snapshot();
    let project =
        node.project(&[network("a", "subnet: 10.1.0.0/24"), network("b", "subnet: 10.2.0.0/24")]);
    project.converge("").changes(&["create a done", "create b done"]);
    let (a, b) = (guest(&node, "dlxna", "10.1.0"), guest(&node, "dlxnb", "10.2.0"));

    let (far, _near, _own) = (outside.listen(80), b.listen(80), node.net().listen(80));
    assert!(a.reaches(&format!("{OUTSIDE}:80")) && a.reaches("10.1.0.1:80"));
    assert_eq!(far.accept().unwrap().1.ip().to_string(), UPLINK);
    assert!(node.net().reaches("10.2.0.9:80") && !a.reaches("10.2.0.9:80"));
    outside.sh(&format!("ip route add 10.2.0.0/24 via {UPLINK}")).exits(0);
    assert!(!outside.reaches("10.2.0.9:80"));

    node.sh("ip link delete gdlxna; ip link delete gdlxnb; ip netns delete dlxna; ip netns delete dlxnb").exits(0);
    project.run("destroy --yes").exits(0);
    node.is_as(&before);
}

#[test]
fn each_lost_part_is_found_and_mended_and_a_picked_subnet_stays() {
    let Some(node) = Node::new() else { return };
    let project = node.project(&[network("a", "")]).applied();
    let (subnet, gateway) =
        (project.output("Network/a", "subnet"), project.output("Network/a", "gateway"));
    let mends = |reason: &str| {
        project.run("plan --detailed-exitcode").exits(2).says(reason);
        project.converge("").changes(&["update a done"]);
        assert!(node.net().reaches(&format!("{gateway}:53")), "after: {reason}");
    };
    for (harm, reason) in [
        ("ip link delete dlxna", "the link dlxna is missing"),
        ("ip link set dlxna down", "the link dlxna is down"),
        ("ip address flush dlxna", &format!("lacks the address {gateway}/24")),
        ("echo 0 > /proc/sys/net/ipv4/ip_forward", "does not forward"),
        ("nft flush ruleset", "rules"),
    ] {
        node.sh(harm).exits(0);
        mends(reason);
    }
    node.processes().iter().filter(|it| it.command.contains("dnsmasq")).for_each(|it| it.kill());
    mends("its name server is not running");

    // With the state lost, the bridge itself tells the subnet.
    std::fs::remove_dir_all(project.path(".delonix")).unwrap();
    project.converge("--adopt").changes(&["adopt a done"]);
    assert_eq!(project.output("Network/a", "subnet"), subnet);
}

#[test]
fn a_network_whose_subnet_was_taken_while_it_was_gone_can_move() {
    let Some(node) = Node::new() else { return };
    let project = node.project(&[network("a", "subnet: 10.1.0.0/24")]).applied();
    node.sh("ip link delete dlxna; ip route add blackhole 10.1.0.0/16").exits(0);
    project.run("plan").says("10.1.0.0/24 overlaps 10.1.0.0/16, which a route has");
    project.declare(&[network("a", "subnet: 10.2.0.0/24")]);
    project.converge("--replace Network/a");
    assert!(node.net().reaches("10.2.0.1:53"));
}

#[test]
fn networks_made_at_once_pick_subnets_apart_from_each_other_and_from_the_machines() {
    let Some(node) = Node::new() else { return };
    // These leave 10.207.252.0/22, so every search ends at the same place.
    let mut taken = std::net::Ipv4Addr::new(10, 200, 0, 0);
    for prefix in 14..=22 {
        node.sh(&format!("ip route add blackhole {taken}/{prefix}")).exits(0);
        taken = (taken.to_bits() + (1 << (32 - prefix))).into();
    }
    let names = ["a", "b", "c", "a-name-that-is-too-long-for-a-link"];
    let mut documents = names.map(|name| network(name, "")).to_vec();
    let project = node.project(&documents).applied();
    let mut subnets = names.map(|name| project.output(&format!("Network/{name}"), "subnet"));
    subnets.sort();
    assert_eq!(subnets, [252, 253, 254, 255].map(|third| format!("10.207.{third}.0/24")));

    // Its subnet is still its own while its bridge is gone.
    node.sh("ip link delete dlxna").exits(0);
    documents.push(network("late", ""));
    project.declare(&documents);
    project.run("apply").exits(1).says("leave no /24 of 10.200.0.0/13 free");
    documents[4] = network("named", "subnet: 10.207.0.0/16");
    node.sh("ip route flush type blackhole").exits(0);
    project.declare(&documents);
    project.run("plan").says("which Network/a has");
}

#[test]
fn an_overlay_joins_two_nodes_for_as_long_as_they_are_peers() {
    let (Some(one), Some(two)) = (Node::new(), Node::new()) else { return };
    let mut cable = Command::new(one.bin.join("ip"));
    cable
        .args("link add wan type veth peer name wan netns".split(' '))
        .arg(two.path("/proc/1/ns/net"));
    one.net().within(|| Run::of(&mut cable)).exits(0);
    let overlay = |own: u8, peers: &str| {
        let addresses = format!("subnet: 10.5.0.0/24, gateway: 10.5.0.{own}");
        [network("wide", &format!("driver: overlay, vni: 5, {addresses}, peers: [{peers}]"))]
    };
    let [_, second] = [(&one, 1, 2), (&two, 2, 1)].map(|(node, own, other)| {
        node.sh(&format!("ip address add 192.168.9.{own}/24 dev wan; ip link set wan up")).exits(0);
        node.project(&overlay(own, &format!("192.168.9.{other}"))).applied()
    });
    let guest = guest(&one, "dlxnwide", "10.5.0");
    let _listener = guest.listen(80);
    assert!(two.net().reaches("10.5.0.9:80"));

    second.converge_to(&overlay(2, "192.168.9.7, 192.168.9.3")).changes(&["update wide done"]);
    two.sh("ip neighbour flush dev dlxnwide").exits(0);
    assert!(!two.net().reaches("10.5.0.9:80"));

    second.declare(&overlay(2, "192.168.9.1"));
    two.sh("ip link delete dlxxwide; ip neighbour flush dev dlxnwide").exits(0);
    second.converge("");
    two.sh("ip neighbour flush dev dlxnwide").exits(0);
    assert!(two.net().reaches("10.5.0.9:80"));
}

#[test]
fn workloads_follow_a_bridge_that_is_made_again_and_a_network_that_is_replaced() {
    let Some(node) = Node::with_busybox() else { return };
    let site = |subnet: &str| {
        [network("a", &format!("subnet: {subnet}")), sleeper("1001", "a"), sleeper("1002", "a")]
    };
    let project = node.project(&site("10.1.0.0/24")).applied();
    let talk = || {
        let [one, two] =
            ["Container/c1001", "Container/c1002"].map(|key| project.output(key, "address"));
        let listener = node.at(&two).listen(0);
        assert!(node.at(&one).reaches(&format!("{two}:{}", listener.local_addr().unwrap().port())));
        [one, two]
    };
    let addresses = talk();

    node.sh("ip link delete dlxna").exits(0);
    project.converge("").changes(&["update a done", "update c1001 done", "update c1002 done"]);
    assert_eq!(talk(), addresses);

    project.declare(&site("10.2.0.0/24"));
    project.run("apply").says("--replace Network/a");
    project.converge("--replace Network/a");
    assert!(talk().iter().all(|address| address.starts_with("10.2.0.")));
    node.sh("ip address").never_says("10.1.0.");
}

#[test]
fn a_macvlan_needs_its_parent_granted_and_puts_a_workload_on_that_network() {
    let Some(node) = Node::with_busybox() else { return };
    let (outside, before) = (node.outside(), node.snapshot());
    let addresses = format!("subnet: 192.0.2.0/24, gateway: {OUTSIDE}, ipRange: 192.0.2.77");
    let lan = network("lan", &format!("driver: macvlan, parent: uplink, {addresses}"));
    let project = node.project(&[lan, sleeper("1001", "lan")]);
    project.run("apply").says("may not put a link on uplink").says("parents: [uplink]");
    node.is_as(&before);

    project.configure("grants: { Network: { links: { names: [dlx], parents: [uplink] } } }");
    project.converge("");
    let listener = outside.listen(80);
    assert!(node.at("192.0.2.77").reaches(&format!("{OUTSIDE}:80")));
    assert_eq!(listener.accept().unwrap().1.ip().to_string(), "192.0.2.77");
    project.run("destroy --yes").exits(0);
    node.is_as(&before);
}

#[test]
fn a_pool_grows_and_shrinks_but_not_under_a_lease() {
    let Some(node) = Node::new() else { return };
    let pool = |addresses: &str| document("IPPool", "vips", &format!("addresses: [{addresses}]"));
    let service = document(
        "Service",
        "web",
        "selector: { matchLabels: { app: web } }, port: 80, type: VirtualIP, pool: vips",
    );
    let project = node.project(&[pool("10.96.0.7"), service.clone()]).applied();
    assert_eq!(project.output("Service/web", "vip"), "10.96.0.7");

    project.declare(&[pool("10.96.0.8-10.96.0.15, 10.96.0.0/29, 10.96.0.7"), service.clone()]);
    project.converge("").changes(&["update vips done"]);
    project.run("ls").says("1 of 16 leased");
    let local = document("IPPool", "vips", "addresses: [10.96.0.0/28], announce: local");
    project.converge_to(&[local, service.clone()]).changes(&[]);
    project.declare(&[pool("10.96.0.8/29"), service]);
    project.run("plan").says("cannot shrink while the Service").says("holds 10.96.0.7");
    project.run("destroy --yes").exits(0);
}

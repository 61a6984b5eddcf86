//! A stranger's Kind with a narrow grant.

use super::*;
use crate::support::eventually;

const GRANT: &str = "
grants:
  Fence:
    links: { names: [fen], subnets: [10.50.0.0/16], forwarding: true }
    firewall:
      stages: [path, publish, balance]
      links: [fen]
      ports: [8000-8099]
      addresses: [10.60.0.0/24]
";

fn fence(bridge: &str, address: &str, rules: &str) -> [String; 1] {
    [document("Fence", "f", &format!("bridge: {bridge}, address: {address}, rules: [{rules}]"))]
}

fn project(node: &Node, documents: &[String]) -> Project {
    let project = node.project(documents).with_kind("fence");
    project.configure(GRANT);
    project
}

/// A machine on the bridge fen0, at 10.50.0.`number`.
fn plug(node: &Node, number: u8) -> Net<'_> {
    let name = format!("m{number}");
    let machine = node.namespace(&name);
    let link = format!("ip link add {name} up master fen0 type veth peer name eth0 netns {name}");
    node.sh(&link).exits(0);
    let address = format!("ip address add 10.50.0.{number}/24 dev eth0");
    machine
        .sh(&format!("ip link set eth0 up; {address}; ip route add default via 10.50.0.1"))
        .exits(0);
    machine
}

#[test]
fn it_works_inside_its_grant() {
    let Some(node) = Node::new() else { return };
    let outside = node.outside();
    outside.sh(&format!("ip route add 10.0.0.0/8 via {UPLINK}")).exits(0);
    let rules = "shut fen0, publish fen0 8080 10.50.0.2, balance fen0 10.60.0.1 10.50.0.2 10.50.0.3 10.50.0.4";
    let project = project(&node, &fence("fen0", "10.50.0.1/24", rules)).applied();
    let machines = [2, 3, 4, 5].map(|number| plug(&node, number));
    let servers = machines.each_ref().map(|machine| machine.listen(80));

    for client in [&machines[3], &node.net()] {
        assert!((0..3).all(|_| client.reaches("10.60.0.1:80")));
    }
    servers.iter().for_each(|server| server.set_nonblocking(true).unwrap());
    let mut taken = [0; 4];
    eventually("the servers have the six connections", || {
        for (count, server) in taken.iter_mut().zip(&servers) {
            *count += server.incoming().map_while(Result::ok).count();
        }
        taken.iter().sum::<usize>() == 6
    });
    assert_eq!(taken, [2, 2, 2, 0]);
    assert!(outside.reaches(&format!("{UPLINK}:8080")) && node.net().reaches("127.0.0.1:8080"));
    assert!(!outside.reaches("10.50.0.2:80") && !outside.reaches("10.60.0.1:80"));

    // What serves 127.0.0.1 must not open the node's loopback to the link.
    let _private = node.net().within(|| TcpListener::bind("127.0.0.9:7000").unwrap());
    let detour = "ip address del 127.0.0.1/8 dev lo; ip route add 127.0.0.9 via 10.50.0.1
         echo 1 >/proc/sys/net/ipv4/conf/eth0/route_localnet";
    machines[3].sh(detour).exits(0);
    assert!(!machines[3].reaches("127.0.0.9:7000"));
    node.sh("nft flush chain inet delonix guard").exits(0);
    assert!(machines[3].reaches("127.0.0.9:7000"));
    project.converge_to(&fence("fen0", "10.50.0.1/24", "shut fen0"));
    assert!(!machines[3].reaches("127.0.0.9:7000") && !outside.reaches(&format!("{UPLINK}:8080")));
}

#[test]
fn each_step_outside_its_grant_is_denied() {
    let Some(node) = Node::new() else { return };
    node.outside();
    let project = project(&node, &[]);
    let refuses = |documents: [String; 1], before: &[String], complaint: &str, help: &str| {
        project.declare(&documents);
        assert_ne!(project.run("apply").says(complaint).says(help).code, Some(0));
        node.is_as(before);
    };
    let before = node.snapshot();
    refuses(fence("lab0", "10.50.0.1/24", ""), &before, "may not", "names: [fen, lab0]");
    refuses(fence("fen0", "10.51.0.1/24", ""), &before, "may not", "10.51.0.0/24");

    project.converge_to(&fence("fen0", "10.50.0.1/24", "shut fen0"));
    let neighbour = [
        network("lab", 1),
        document(
            "Fence",
            "g",
            "bridge: fen1, address: 10.50.1.1/24, rules: [publish fen1 8001 10.50.1.2]",
        ),
    ];
    let neighbour = self::project(&node, &neighbour);
    neighbour.converge("");
    let spec = "bridge: fen2, address: 10.50.2.1/24, rules: [publish fen2 8003 10.50.2.2]";
    let named = self::project(&node, &[document("Fence", "h", spec)]);
    named.converge("--stack shop");
    let _server = node.net().listen(8002);
    let before = node.snapshot();
    for (rule, complaint, help) in [
        ("mute fen0", "in the stage `egress`", "stages: [path, publish, balance, egress]"),
        ("shut uplink", "on the link uplink", "links: [fen, uplink]"),
        ("open fen0 uplink", "on the link uplink", "links: [fen, uplink]"),
        ("shut fen*", "is not the name of a link", "up to 15"),
        ("publish fen0 22 10.50.0.2", "may not publish the port 22/tcp", ", 22]"),
        ("publish uplink 8000 192.0.2.2", "on the link uplink", "links: [fen, uplink]"),
        ("publish fen0 8000 192.0.2.2", "is not in a subnet of the link fen0", ""),
        ("publish fen0 8000 10.50.0.1", "which is the node's", ""),
        ("publish fen0 8001 10.50.0.2", "is taken by another stack", "Fence g"),
        ("publish fen0 8003 10.50.0.2", "is taken by another stack", "shop Fence h"),
        ("publish fen0 8002 10.50.0.2", "is in use by a program", "ss -tulpn"),
        ("balance fen0 192.0.2.1 10.50.0.2", "virtual address 192.0.2.1", "192.0.2.1/32"),
    ] {
        refuses(fence("fen0", "10.50.0.1/24", rule), &before, complaint, help);
    }
}

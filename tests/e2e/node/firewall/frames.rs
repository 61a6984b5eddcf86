//! Frames that a bridge would carry past the gates.

use std::net::Ipv4Addr;

use super::*;

const EVERYONE: &str = "ffffffffffff";

/// Sends its input as one frame, as any workload with `NET_RAW` can.
const SENDER: &str = "
#include <net/if.h>
#include <netpacket/packet.h>
#include <sys/socket.h>
#include <stdio.h>
int main() {
    unsigned char frame[100];
    int length = 0;
    while (scanf(\"%2hhx\", frame + length) == 1) length++;
    struct sockaddr_ll link = { .sll_ifindex = if_nametoindex(\"eth0\") };
    return sendto(socket(AF_PACKET, SOCK_RAW, 0), frame, length, 0, (void *) &link, sizeof link) < 0;
}";

/// An empty UDP datagram in its IP header, in hex.
fn datagram(from: &str, to: &str, port: u16) -> String {
    let [from, to] = [from, to].map(|it| it.parse::<Ipv4Addr>().unwrap().to_bits());
    let halves = [from, to].map(|it| (it >> 16) + (it & 0xffff));
    let checksum = 0xffff - (0x4500 + 0x1c + 0x4011 + halves[0] + halves[1]) % 0xffff;
    format!("4500001c000000004011{checksum:04x}{from:08x}{to:08x}0009{port:04x}00080000")
}

#[test]
fn neither_a_vlan_tag_nor_a_link_local_address_gets_round_a_policy() {
    let Some(node) = Node::with_busybox() else { return };
    // Where it is on, it stops some of these before any rule does.
    node.sh("for it in /proc/sys/net/ipv4/conf/*/rp_filter; do echo 0 >$it; done").exits(0);
    let project = node.project(&[
        network("lab", 1),
        container("db", "network: lab"),
        container("app", "network: lab"),
        guard("NetworkPolicy", "out", "app", "egress", "rules: [{ proto: udp, port: 7001 }]"),
    ]);
    project.converge("");
    project.write("sender.c", SENDER);
    let sender = project.path("sender");
    node.sh(&format!("cc -o {sender:?} {:?}", project.path("sender.c"))).exits(0);
    let [db, app] = ["db", "app"].map(|name| Host::of(&node, &project, name));
    // Each is bound once: a child that another test is starting may hold a closed socket open.
    let bind = |net: &Net| [7001, 7002].map(|it| net.within(|| UdpSocket::bind(("0.0.0.0", it))));
    let arrives = |receiver: &UdpSocket, address: &str, mac: &str, tag: &str| {
        let port = receiver.local_addr().unwrap().port();
        let frame = format!("{mac}020000000001{tag}0800{}", datagram(&app.address, address, port));
        app.net.sh(&format!("echo {frame} | {sender:?}")).exits(0);
        receiver.set_read_timeout(Some(Duration::from_millis(400))).unwrap();
        receiver.recv(&mut [0; 8]).is_ok()
    };

    let [open, shut] = bind(&db.net).map(Result::unwrap);
    assert!(arrives(&open, &db.address, EVERYONE, ""));
    for tag in ["", "81000000", "88a80000"] {
        assert!(!arrives(&shut, &db.address, EVERYONE, tag), "{tag}");
    }
    let [open, shut] = bind(&node.net()).map(Result::unwrap);
    assert!(arrives(&open, "10.1.0.1", EVERYONE, ""));
    for mac in [EVERYONE, "0180c2000003", "0180c200000e"] {
        assert!(!arrives(&shut, "10.1.0.1", mac, ""), "{mac}");
    }
}

//! Against the kernel, in network namespaces that end with each test.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::OwnedFd;
use std::process::{Command, Stdio};

use delonix_linux::node::{run, within};

use super::link::Route;
use super::pod::{Attachment, LowerLink};
use super::*;
use crate::grantee::Grantee;

fn namespace() -> OwnedFd {
    let mut command = Command::new("unshare");
    command.args(["--net", "sh", "-c", "echo; cat"]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.spawn().unwrap();
    child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    let network = File::open(format!("/proc/{}/ns/net", child.id())).unwrap();
    child.wait().unwrap();
    network.into()
}

fn apart(test: impl FnOnce(&Netlink) + Send) {
    if !rustix::process::geteuid().is_root() {
        assert!(std::env::var_os("DELONIX_TEST_NO_SKIPS").is_none(), "cannot be skipped");
        // `eprintln!` would be captured.
        return std::io::stderr().write_all(b"SKIPPED a test of `links`: it needs root\n").unwrap();
    }
    within(namespace(), || Netlink::open().map(|netlink| test(&netlink))).unwrap();
}

fn ip(commands: &[u8]) -> String {
    let output = run(Command::new("ip").args(["-oneline", "-batch", "-"]), commands).unwrap();
    String::from_utf8_lossy(&output).into()
}

fn owner(stack: &str, kind: &str) -> Owner {
    Owner(Stamp { stack: stack.into(), kind: kind.into() })
}

fn now(netlink: &Netlink) -> LinkTable {
    LinkTable::read(netlink).unwrap()
}

fn net(text: &str) -> Ipv4Net {
    text.parse().unwrap()
}

fn bridge(name: &str, address: &str) -> Link {
    Link { addresses: vec![net(address)], ..Link::new(name, Device::Bridge) }
}

#[test]
fn each_device_reads_back_as_it_was_put_and_as_it_was_changed() {
    apart(|netlink| {
        ip(b"link add wan type veth peer name isp");
        let (me, master) = (owner("lab", "Switch"), Some(String::from("sw")));
        let route =
            |to, via: Option<&str>| Route { to: net(to), via: via.map(|it| it.parse().unwrap()) };
        let tunnel = |peers: [u8; 2]| {
            let peers = peers.map(|last| [192, 0, 2, last].into()).into();
            let device = Device::Vxlan { vni: 7, parent: Some("wan".into()), peers };
            Link { master: master.clone(), ..Link::new("vx", device) }
        };
        let routes = vec![route("10.2.0.0/16", Some("10.1.0.9")), route("10.3.0.0/16", None)];
        for link in [
            Link { routes, mtu: Some(1400), forwarding: true, ..bridge("sw", "10.1.0.1/24") },
            Link {
                routes: vec![route("10.2.0.0/16", Some("10.1.0.8"))],
                ..bridge("sw", "10.1.0.2/24")
            },
            tunnel([1, 2]),
            tunnel([2, 3]),
            Link { master: master.clone(), ..Link::new("near", Device::Veth("far".into())) },
            Link::new("far", Device::Veth("near".into())),
            Link { up: false, ..Link::new("near", Device::Veth("far".into())) },
            Link::new("vx", Device::Macvlan("wan".into())),
        ] {
            assert!(me.differs(&now(netlink), &link).is_some(), "{link:?}");
            me.put(netlink, &now(netlink), &link).unwrap();
            assert_eq!(me.differs(&now(netlink), &link), None);
        }
        assert_eq!(
            ip(b"route show 10.2.0.0/16").trim(),
            "10.2.0.0/16 via 10.1.0.8 dev sw proto static"
        );
        assert!(ip(b"link show sw").contains("alias delonix.io/stack=lab,delonix.io/kind=Switch"));
        for name in ["sw", "vx", "near", "far"] {
            me.remove(netlink, &now(netlink), name).unwrap();
        }
        assert_eq!(ip(b"link show").lines().count(), 3);
    });
}

#[test]
fn a_link_whose_maker_was_killed_before_the_stamp_is_still_its_alone() {
    apart(|netlink| {
        let (me, link) = (owner("lab", "Switch"), bridge("sw", "10.1.0.1/24"));
        me.create(netlink, &now(netlink), &link).unwrap();
        assert!(owner("other", "Switch").put(netlink, &now(netlink), &link).is_err());
        assert_eq!(me.differs(&now(netlink), &link).unwrap(), "the link sw lacks our stamp");
        me.put(netlink, &now(netlink), &link).unwrap();
        assert!(ip(b"link show sw").contains("group default"));
    });
}

#[test]
fn what_is_not_ours_is_never_changed_joined_overlapped_or_removed() {
    apart(|netlink| {
        ip(b"link add theirs type bridge\nlink set theirs alias caf\xe9\naddress add 10.7.0.1/16 dev theirs");
        ip(b"route add blackhole 10.8.0.0/16\nlink add tun type vxlan id 7 dstport 4789");
        owner("lab", "Other").put(netlink, &now(netlink), &bridge("kin", "10.9.0.1/24")).unwrap();
        let (me, before) = (owner("lab", "Switch"), ip(b"link show\naddress show"));
        let tunnel = Device::Vxlan { vni: 7, parent: None, peers: Vec::new() };
        for (link, refusal) in [
            (bridge("theirs", "10.1.0.1/24"), "which no stack made"),
            (bridge("kin", "10.1.0.1/24"), "which the Kind Other of the stack `lab` made"),
            (Link::new("mine", Device::Veth("theirs".into())), "which no stack made"),
            (
                Link {
                    master: Some("theirs".into()),
                    ..Link::new("mine", Device::Veth("far".into()))
                },
                "which no stack made",
            ),
            (bridge("mine", "10.7.3.1/24"), "overlaps 10.7.0.0/16, which the link theirs has"),
            (bridge("mine", "10.8.0.1/15"), "overlaps"),
            (bridge("mine", "10.8.3.1/24"), "overlaps 10.8.0.0/16, which a route has"),
            (Link::new("mine", tunnel), "the link tun already has the VNI 7"),
            (Link::new("mine", Device::Macvlan("wan".into())), "needs the link wan"),
        ] {
            let message = me.put(netlink, &now(netlink), &link).unwrap_err().message;
            assert!(message.contains(refusal), "{message}");
            me.remove(netlink, &now(netlink), &link.name).unwrap();
        }
        assert_eq!(ip(b"link show\naddress show"), before);
    });
}

#[test]
fn a_pod_is_joined_by_a_veth_or_a_macvlan_and_mended() {
    apart(|netlink| {
        ip(b"link add eth0 up type veth peer name isp");
        let (network, pods, pod) = (owner("lab", "Network"), owner("lab", "Pod"), namespace());
        let switch = Link { mtu: Some(1450), ..bridge("sw", "10.1.0.1/24") };
        let stand_in = Link { up: false, ..Link::new("mv", Device::Macvlan("eth0".into())) };
        for link in [&switch, &switch, &stand_in] {
            network.remove(netlink, &now(netlink), &link.name).unwrap();
            network.put(netlink, &now(netlink), link).unwrap();
            let (address, gateway) = (net("10.1.0.9/24"), Some([10, 1, 0, 1].into()));
            let attachment = Attachment {
                interface: "eth0".into(),
                link: link.name.clone(),
                port: "port".into(),
                address,
                gateway,
            };
            let machine = now(netlink);
            let base = if link.up { LowerLink::Bridge } else { LowerLink::Parent }(
                machine.find(&link.name).unwrap(),
            );
            let detached = || {
                let inside = within(&pod, || LinkTable::read(&Netlink::open()?)).unwrap();
                pods.detached(&now(netlink), base, &inside, &attachment)
            };
            assert!(detached().is_some());
            pods.attach(netlink, &machine, base, &pod, &attachment).unwrap();
            assert_eq!(detached(), None);
            let inside = within(&pod, || Ok(ip(b"link show\naddress show\nroute show"))).unwrap();
            assert!(
                inside.contains("02:64:0a:01:00:09")
                    && inside.contains("default via 10.1.0.1 dev eth0")
            );
            assert!(!inside.contains("inet6"), "{inside}");

            let own = File::open("/proc/thread-self/ns/net").unwrap().into();
            assert!(pods.attach(netlink, &machine, base, &own, &attachment).is_err());
        }
        assert!(now(netlink).find("port").is_none() && now(netlink).find("eth0").is_some());
    });
}

#[test]
fn a_grant_bounds_every_name_and_address_of_a_link() {
    let policy = LinkPolicy { grantee: Grantee::named("Switch"), grant: LinksGrant::example() };
    let good = bridge("lab0", "10.99.1.1/24");
    let routed = |to, via: [u8; 4]| Link {
        routes: vec![Route { to: net(to), via: Some(via.into()) }],
        ..good.clone()
    };
    let tunnel = |parent, peers| Link::new("lab1", Device::Vxlan { vni: 1, parent, peers });
    assert!(policy.link(&routed("10.99.2.0/24", [10, 99, 1, 2])).is_ok());
    for link in [
        bridge("eth0", "10.99.1.1/24"),
        bridge("lab/../x", "10.99.1.1/24"),
        bridge("lab0", "10.99.1.1/8"),
        routed("0.0.0.0/0", [10, 99, 1, 2]),
        routed("10.99.2.0/24", [10, 1, 1, 1]),
        tunnel(None, vec![[192, 0, 2, 1].into()]),
        tunnel(Some("eth0".into()), Vec::new()),
        Link::new("lab1", Device::Macvlan("lab0".into())),
        Link::new("lab1", Device::Veth("eth1".into())),
        Link { master: Some("docker0".into()), ..good.clone() },
        Link { forwarding: true, ..good.clone() },
    ] {
        assert!(policy.link(&link).is_err(), "{link:?}");
    }
}

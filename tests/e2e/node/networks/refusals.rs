//! What a Network or an IPPool refuses, before any change.

use super::network;
use crate::support::node::Node;
use crate::support::{Project, document};

#[test]
fn a_bad_document_is_refused_with_no_look_at_the_machine() {
    let pool =
        |name, addresses: &str| document("IPPool", name, &format!("addresses: [{addresses}]"));
    let cases = [
        (network("a", "subnet: 10.1.0.5/24"), "write 10.1.0.0/24"),
        (network("b", "subnet: 'fd00::/64'"), "IPv6"),
        (network("c", "subnet: 10.3.0.0/31"), "from /8 to /30"),
        (
            network("d", "subnet: 10.4.0.0/24, gateway: 10.4.0.255"),
            "not a host's address in 10.4.0.0/24",
        ),
        (network("e", "gateway: 10.5.0.1"), "`gateway` needs `subnet`"),
        (network("f", "subnet: 10.6.0.0/24, ipRange: 10.6.0.1"), "with room for a workload"),
        (network("g", "driver: ipvlan"), "\"ipvlan\" is not built yet"),
        (network("h", "driver: overlay"), "needs `vni`"),
        (network("i", "vni: 4"), "no use for `vni`"),
        (network("j", "wg_ip: 10.0.0.1"), "WireGuard is not built yet"),
        (document("IPPool", "l", "addresses: [10.8.0.1], announce: l2"), "\"l2\" is not built"),
        (pool("k", "10.9.0.9-10.9.0.1"), "write 10.9.0.1-10.9.0.9"),
    ];
    let run = Project::with(&cases.clone().map(|(document, _)| document)).run("validate");
    assert_ne!(run.code, Some(0));
    cases.iter().fold(run, |run, (_, refusal)| run.says(refusal));

    let overlay = |name| network(name, "driver: overlay, vni: 7");
    let rivals =
        [network("a", "subnet: 10.1.0.0/16"), pool("b", "10.1.2.3"), overlay("c"), overlay("d")];
    let run = Project::with(&rivals).run("validate").says("10.1.2.3").says("the VNI 7");
    assert_ne!(run.code, Some(0));
}

#[test]
fn what_is_not_this_stacks_is_in_the_way_and_stays_as_it_is() {
    let Some(node) = Node::new() else { return };
    node.sh("ip link add dlxntaken up type bridge; ip address add 10.7.0.1/16 dev dlxntaken")
        .exits(0);
    let first = node.project(&[network("shared", "subnet: 10.8.0.0/24")]);
    first.converge("--stack first");
    let before = node.snapshot();
    for (rival, refusal) in [
        (network("taken", ""), "there is a link dlxntaken already, which no stack made"),
        (network("a", "subnet: 10.7.3.0/24"), "overlaps 10.7.0.0/16, which the link dlxntaken has"),
        (
            network("a", "subnet: 10.8.0.0/23"),
            "overlaps 10.8.0.0/24, which the link dlxnshared has",
        ),
        (network("shared", ""), "the stack `first` owns it"),
        (network("a", "subnet: 198.51.100.0/24"), "may not use 198.51.100.0/24"),
        (network("a", "driver: overlay, vni: 1, parent: wan"), "may not put a link on wan"),
    ] {
        let run =
            node.project(&[network("harmless", ""), rival]).run("apply --adopt --stack second");
        assert_ne!(run.says(refusal).code, Some(0));
        node.is_as(&before);
    }
    let namesake = node.project(&[network("a", "subnet: 10.8.0.0/25")]);
    namesake.run("plan --stack first").says("of which the state knows nothing");
    let project = node.project(&[network("a", "")]).without_root();
    project.run("plan").says("needs root").says("sudo");

    // A stranger's link that has taken the place of ours outlives the Network.
    node.sh("ip link delete dlxnshared; ip link add dlxnshared type bridge").exits(0);
    first.run("destroy --yes --stack first").exits(0);
    node.sh("ip link show dlxnshared; ip link show dlxntaken").exits(0);
}

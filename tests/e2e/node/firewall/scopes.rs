//! Delonix's ways to write a NetworkPolicy.

use super::{ALL, Host, NONE, container, guard, network, with};
use crate::support::document;
use crate::support::node::{Node, OUTSIDE, UPLINK};

#[test]
fn from_workload_and_to_workload_are_from_and_to() {
    let Some(node) = Node::with_busybox() else { return };
    let base =
        with(&[network("lab", 1)], &["db", "app", "other"].map(|it| container(it, "network: lab")));
    let policies = |scope: &str, end: &str| {
        let inbound = format!("rules: [{{ from{end}: app, port: 80-81 }}], {scope}");
        let outbound = format!("rules: [{{ to{end}: default/db, port: 81-82 }}], {scope}");
        let inbound = guard("NetworkPolicy", "in", "db", "ingress", &inbound);
        with(&base, &[inbound, guard("NetworkPolicy", "out", "app", "egress", &outbound)])
    };
    let project = node.project(&policies("scope: container", "Workload")).applied();
    let [db, app, other] = ["db", "app", "other"].map(|name| Host::of(&node, &project, name));
    assert_eq!(app.reaches(&db), [81]);
    assert_eq!((other.reaches(&db), app.reaches(&other)), (vec![], vec![]));
    project.converge_to(&policies("", "")).changes(&[]);

    // A change of scope leaves none of the old rules.
    let whole =
        guard("NetworkPolicy", "out", "lab", "egress", "scope: network, defaultPolicy: deny");
    project.declare(&with(&base, &[whole]));
    project.converge("--prune --replace NetworkPolicy/out");
    assert_eq!(app.reaches(&other), ALL);
    let _server = node.outside().listen(80);
    assert!(!other.net.reaches(&format!("{OUTSIDE}:80")));
    project.declare(&policies("", ""));
    project.converge("--replace NetworkPolicy/out");
    assert!(other.net.reaches(&format!("{OUTSIDE}:80")));
}

#[test]
fn a_networks_policy_limits_the_way_out_and_opens_nothing() {
    let Some(node) = Node::with_busybox() else { return };
    let outside = node.outside();
    outside.sh("ip address add 192.0.2.3/24 dev eth0").exits(0);
    let _servers = [outside.listen(80), node.net().listen(7000)];
    let before = node.snapshot();
    let policy = |rest: &str| {
        guard("NetworkPolicy", "out", "lab", "egress", &format!("scope: network, {rest}"))
    };
    let closed = policy(&format!("defaultPolicy: deny, allowCidrs: [{OUTSIDE}, 198.51.100.0/24]"));
    let mut base = vec![
        document("Network", "lab", ""),
        container("app", "network: lab"),
        container("strict", "network: lab"),
        guard("NetworkPolicy", "strict", "strict", "egress", "rules: [{ to: 192.0.2.3 }]"),
    ];
    let project = node.project(&with(&base, std::slice::from_ref(&closed))).applied();
    let [app, strict] = ["app", "strict"].map(|name| Host::of(&node, &project, name));
    let ways_out = |host: &Host| {
        let ends = [format!("{OUTSIDE}:80"), "192.0.2.3:80".into(), format!("{UPLINK}:7000")];
        ends.map(|end| host.net.reaches(&end))
    };
    assert_eq!((ways_out(&app), ways_out(&strict)), ([true, false, false], [false; 3]));
    assert_eq!((app.reaches(&strict), strict.reaches(&app)), (ALL.into(), NONE.into()));
    assert!(app.net.reaches(&format!("{}:53", project.output("Network/lab", "gateway"))));

    // A Network that comes later is not outside either.
    base.extend([
        document("Network", "annex", ""),
        container("far", "network: annex"),
        document("NetworkRoute", "way", "from: lab, to: annex"),
    ]);
    project.converge_to(&with(&base, &[closed]));
    let far = Host::of(&node, &project, "far");
    assert_eq!((app.reaches(&far), ways_out(&far)), (ALL.into(), [true; 3]));

    project
        .converge_to(&with(&base, &[policy("defaultPolicy: deny")]))
        .changes(&["update out done"]);
    assert_eq!(ways_out(&app), [false; 3]);
    project.converge_to(&with(&base, &[policy("")])).changes(&["update out done"]);
    assert_eq!((ways_out(&app), ways_out(&strict)), ([true; 3], [false, true, false]));
    project.converge_to(&with(&base, &[policy("defaultPolicy: deny")]));
    project.run("destroy --yes").exits(0);
    node.is_as(&before);
}

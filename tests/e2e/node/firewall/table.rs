//! One table for all projects, of which the kernel is the truth.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::*;

/// Two Networks, and a route between them.
fn pair(name: &str, number: u8) -> Vec<String> {
    let route = document("NetworkRoute", name, &format!("from: {name}1, to: {name}2"));
    vec![network(&format!("{name}1"), number), network(&format!("{name}2"), number + 1), route]
}

/// Sorted, since sets that were written side by side stand in either order.
fn rules(node: &Node) -> Vec<String> {
    let listing = node.sh("nft list ruleset").exits(0).stdout;
    let mut lines = Vec::from_iter(listing.lines().map(String::from));
    lines.sort();
    lines
}

/// Puts a script in the place of nft, which it finds in `$real`.
fn wrap_nft(node: &Node, script: &str) {
    let nft = node.bin.join("nft");
    let real = fs::read_link(&nft).unwrap();
    fs::remove_file(&nft).unwrap();
    fs::write(&nft, format!("#!/bin/sh\nreal={real:?}\n{script}\n")).unwrap();
    fs::set_permissions(&nft, fs::Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn rules_read_back_with_no_names_of_protocols_and_as_nft_1_1_4_lists_them() {
    let Some(node) = Node::with_busybox() else { return };
    node.sh("[ ! -e /etc/protocols ] || mount --bind /dev/null /etc/protocols").exits(0);
    let rules = "rules: [{ proto: tcp }, { proto: udp }, { proto: icmp }]";
    let project = node.project(&[
        network("lab", 1),
        container("db", "network: lab, ports: ['8080:80']"),
        guard("NetworkPolicy", "in", "db", "ingress", rules),
    ]);
    project.converge("");
    wrap_nft(&node, r#""$real" "$@" | sed 's/"flags": \["daddr"\]/"flags": "daddr"/g'"#);
    node.sh("nft --json list ruleset").exits(0).says(r#""flags": "daddr""#);
    project.run("plan --detailed-exitcode").exits(0);
}

#[test]
fn foreign_tables_and_other_projects_rules_are_kept_and_runs_may_overlap() {
    let Some(node) = Node::new() else { return };
    node.sh("nft 'add table inet theirs; add chain inet theirs in { type filter hook input priority 0; }; add rule inet theirs in tcp dport 23 drop; add table ip delonix'").exits(0);
    let foreign = rules(&node);
    let first = node.project(&pair("a", 1)).applied();
    let alone = rules(&node);

    // These know nothing of the first, nor of each other, but what the kernel shows.
    let others = [("b", 11), ("c", 21), ("d", 31)].map(|(name, number)| {
        let data = node.data.with_file_name(name);
        node.project(&pair(name, number)).with_variable("DELONIX_DATA", data.to_str().unwrap())
    });
    let all_at_once = |arguments| {
        std::thread::scope(|scope| {
            others
                .iter()
                .for_each(|project| drop(scope.spawn(move || project.run(arguments).exits(0))));
        });
    };
    all_at_once("apply");
    all_at_once("plan --detailed-exitcode");
    first.run("plan --detailed-exitcode").exits(0);
    all_at_once("destroy --yes");
    assert_eq!(rules(&node), alone);
    first.run("destroy --yes").exits(0);
    assert_eq!(rules(&node), foreign);
}

#[test]
fn a_plan_reads_the_ruleset_once_and_finds_what_was_changed_by_hand() {
    let Some(node) = Node::with_busybox() else { return };
    let allow = |port| {
        guard(
            "NetworkAccessRule",
            &format!("p{port}"),
            "db",
            "ingress",
            &format!("proto: tcp, port: {port}"),
        )
    };
    let base = with(&pair("a", 1), &[container("db", "network: a1, ports: ['8080:80']")]);
    let project = node.project(&with(&base, &Vec::from_iter((1000..1020).map(allow))));
    let log = node.bin.join("nft.log");
    wrap_nft(&node, &format!(r#"echo "$*" >>{log:?}; exec "$real" "$@""#));
    let runs_of = |arguments: &str, word: &str| {
        fs::write(&log, "").unwrap();
        project.run(arguments).exits(0);
        fs::read_to_string(&log).unwrap().lines().filter(|line| line.contains(word)).count()
    };
    // A write does not read the ruleset again.
    let reads = runs_of("apply", "list");
    let looks_for_other_firewalls =
        fs::read_to_string(&log).unwrap().matches("list chains").count();
    assert!(reads <= looks_for_other_firewalls + 1);
    assert!(looks_for_other_firewalls <= 3, "each Network looks, and the Container");
    assert_eq!(runs_of("plan --detailed-exitcode", ""), 1);

    let sound = rules(&node);
    let handle = "$(nft -a list ruleset | sed -n 's/.*dport 1007 .* handle //p')";
    let comment = "$(nft list ruleset | sed -n 's/.*dport 1007 .* comment //p')";
    for harm in [
        format!("nft delete rule inet delonix ingress-allow handle {handle}"),
        format!(
            "nft replace rule inet delonix ingress-allow handle {handle} accept comment {comment}"
        ),
    ] {
        node.sh(&harm).exits(0);
        project.json("plan").exits(0).changes(&["update p1007"]);
        project.converge("");
        assert_eq!(rules(&node), sound, "{harm}");
    }

    // Any write puts back all the rules, another stack's too.
    node.sh("nft flush ruleset").exits(0);
    project.run("plan --detailed-exitcode").exits(2).says("its firewall rules are gone");
    let other = node.project(&[network("other", 9)]);
    other.converge("--stack other");
    other.run("destroy --yes --stack other").exits(0);
    assert_eq!(rules(&node), sound);
    project.run("plan --detailed-exitcode").exits(0);
}

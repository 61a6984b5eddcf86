use std::fs::File;
use std::net::Ipv4Addr;
use std::process::Command;

use delonix_model::FaultClass;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

use super::*;
use crate::grantee::Grantee;

fn filter(verdict: RuleVerdict, link: &str) -> Filter {
    Filter {
        gate: FilterStage::Ingress,
        verdict,
        link: link.into(),
        local: None,
        peer: None,
        peer_link: None,
        protocol: None,
        ports: None,
    }
}

fn port(address: Option<&str>, number: u16) -> Port {
    Port { protocol: Protocol::Tcp, address: address.map(|it| it.parse().unwrap()), number }
}

fn backend(last: u8) -> Backend {
    Backend { link: "lab0".into(), address: Ipv4Addr::new(10, 0, 0, last), port: 80 }
}

#[test]
fn a_link_is_never_a_pattern_a_set_or_a_path() {
    let check =
        |link, purpose| rule::validate(&[Rule::Filter(filter(RuleVerdict::Deny, link))], purpose);
    for link in ["lab*", "@lab", "..", "a/b", "a\"b", "", "sixteen-letters-"] {
        assert_eq!(check(link, Purpose::Write).unwrap_err().class, FaultClass::Invalid, "{link}");
    }
    assert!(check("lab0.7", Purpose::Write).is_ok() && check("", Purpose::Check).is_ok());
}

#[test]
fn a_comment_fits_nft_and_needs_no_escaping() {
    let tag = Tag::new("shop", "Fence", "a");
    let comment = tag.comment(&"\"; flush ruleset\né".repeat(20));
    assert!(comment.len() == 128 && !comment.contains(['"', ';', '\n']));
    assert_eq!(Tag::of(&comment), Some(tag));
}

#[test]
fn a_denial_shows_a_grant_that_is_enough() {
    let grant = json!({ "stages": ["publish"], "links": ["lab"], "ports": ["8000-8099", 443] });
    let grant: FirewallGrant = serde_json::from_value(grant).unwrap();
    let publish = |number| Rule::Publish(port(None, number), backend(2));
    assert!(
        grant
            .check(&Grantee::named("Fence"), &[publish(8000), publish(8099), publish(443)])
            .is_ok()
    );
    let rules = [publish(8100), Rule::Balance(port(Some("10.9.0.1"), 80), vec![backend(2)])];
    let fault = grant.check(&Grantee::named("Fence"), &rules).unwrap_err();
    assert_eq!(fault.message, "may not publish the port 8100/tcp");
    let help = fault.help.unwrap();
    assert!(["balance", "8100", "10.9.0.1/32"].iter().all(|it| help.contains(it)), "{help}");
}

/// What a chain of lines that test only a port does with a connection to `port`.
fn run(lines: &[NftRule], chain: &str, port: u16) -> Option<bool> {
    for line in lines.iter().filter(|line| line.chain == chain) {
        let last = line.expr.last().unwrap();
        if let Some(target) = last["jump"]["target"].as_str() {
            match run(lines, target, port) {
                None => continue,
                verdict => return verdict,
            }
        }
        let ports = &expr::compared(&line.expr, "/payload/field", "dport").unwrap()["right"];
        let end = |end: usize| ports.as_u64().or(ports["range"][end].as_u64()).unwrap();
        if (end(0)..=end(1)).contains(&port.into()) {
            return last.get("return").is_none().then(|| last.get("accept").is_some());
        }
    }
    None
}

fn sets() -> impl Strategy<Value = Vec<Vec<Filter>>> {
    let verdict =
        prop_oneof![Just(RuleVerdict::Allow), Just(RuleVerdict::Deny), Just(RuleVerdict::Fallback)];
    let one = (verdict, 1..6u16, 0..3u16).prop_map(|(verdict, first, more)| Filter {
        ports: Some((first, first + more)),
        protocol: Some(Protocol::Tcp),
        ..filter(verdict, "lab0")
    });
    prop::collection::vec(prop::collection::vec(one, 0..5), 1..4)
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Config::default() })]

    #[test]
    fn the_first_match_decides_in_a_set_and_a_deny_between_sets(sets in sets(), port in 1..8u16) {
        let matches = |it: &&Filter| it.ports.is_some_and(|(a, b)| (a..=b).contains(&port));
        let is_firm = |it: &&Filter| it.verdict != RuleVerdict::Fallback;
        let first = |set: &Vec<Filter>| Some(set.iter().filter(matches).find(is_firm)?.verdict);
        let verdicts: Vec<_> = sets.iter().filter_map(first).collect();
        let expected = match verdicts.is_empty() {
            true => !sets.iter().flatten().any(|it| matches(&it)),
            false => !verdicts.contains(&RuleVerdict::Deny),
        };

        let translated = sets.iter().enumerate().flat_map(|(number, set)| {
            let rules: Vec<_> = set.iter().cloned().map(Rule::Filter).collect();
            translate::lines(&Tag::new("a", "B", &number.to_string()), &rules, &[])
        });
        let lines: Vec<_> = translated.collect();
        let tiers = ["ingress-deny", "ingress-allow", "ingress-fallback"];
        prop_assert_eq!(tiers.iter().find_map(|it| run(&lines, it, port)).unwrap_or(true), expected);
    }
}

fn every_shape() -> Vec<Rule> {
    let subnet = |text: &str| text.parse().ok();
    let mut rules = vec![
        Rule::Publish(port(None, 8080), backend(2)),
        Rule::Publish(Port { protocol: Protocol::Udp, ..port(Some("192.0.2.1"), 53) }, backend(2)),
        Rule::Publish(port(Some("127.0.0.1"), 81), backend(3)),
        Rule::Balance(port(Some("10.9.0.1"), 80), vec![backend(2), backend(3), backend(4)]),
        Rule::Pin { link: "lab0p".into(), address: backend(2).address },
    ];
    for except in [None, Some("lab".into())] {
        let source = subnet("10.0.0.1/24").unwrap();
        rules.push(Rule::Masquerade { link: "lab0".into(), source, except });
    }
    let protocols = [None, Some(Protocol::Tcp), Some(Protocol::Udp), Some(Protocol::Icmp)];
    let ends = [None, subnet("10.0.0.2/32"), subnet("10.1.2.3/17"), subnet("0.0.0.0/0")];
    for (gate, protocol) in
        FilterStage::ALL.into_iter().flat_map(|gate| protocols.map(|it| (gate, it)))
    {
        for (local, peer) in ends.into_iter().flat_map(|local| ends.map(|peer| (local, peer))) {
            for ports in [None, Some((53, 53)), Some((1, 65535))] {
                let verdict =
                    [RuleVerdict::Allow, RuleVerdict::Deny, RuleVerdict::Fallback][rules.len() % 3];
                let peer_link = (rules.len() % 2 == 0).then(|| "lab1".into());
                let ports = ports.filter(|_| protocol != Some(Protocol::Icmp));
                let rest = filter(verdict, "lab0");
                rules.push(Rule::Filter(Filter {
                    gate,
                    protocol,
                    local,
                    peer,
                    ports,
                    peer_link,
                    ..rest
                }));
            }
        }
    }
    rules
}

/// Against the real kernel, in a network namespace of its own.
#[test]
fn every_shape_of_rule_reads_back_and_any_damage_is_found_and_mended() {
    if !rustix::process::geteuid().is_root() {
        assert!(std::env::var_os("DELONIX_TEST_NO_SKIPS").is_none(), "it needs root");
        return eprintln!("SKIPPED: it needs root, to make a network namespace");
    }
    let mut holder = Command::new("unshare");
    holder.args(["--net", "sh", "-c", "echo; read -r line"]);
    let piped = std::process::Stdio::piped;
    let mut holder = holder.stdin(piped()).stdout(piped()).spawn().unwrap();
    std::io::Read::read_exact(holder.stdout.as_mut().unwrap(), &mut [0]).unwrap();
    let network = File::open(format!("/proc/{}/ns/net", holder.id())).unwrap();
    holder.wait().unwrap();
    let data = tempfile::tempdir().unwrap();
    let node = &LinuxHost::in_namespace(data.path(), network.into());
    let nft = |script: &str| {
        let mut command = Command::new(nft::program().unwrap());
        node.enter(|| delonix_linux::node::run(command.args(["-f", "-"]), script.as_bytes()))
            .unwrap()
    };

    let tag = &Tag::new("a", "B", "c");
    let write = |rules: Option<Vec<Rule>>| {
        let entry = rules.map(|rules| NotedRules {
            label: "a B c".into(),
            project: String::new(),
            rules,
            memo: String::new(),
        });
        kernel::with(node, |kernel| {
            let turn = kernel.take_turn(node)?;
            kernel.write(node, &turn, tag, entry.as_ref())
        })
        .unwrap();
    };
    let damage = || {
        *delonix_model::locked(&node.caches.get_or_default::<std::sync::Mutex<Option<Kernel>>>()) =
            None;
        let lines =
            ledger::read(node, tag).unwrap().unwrap().wanted(tag, &Default::default()).lines;
        kernel::with(node, |kernel| kernel.damage(node, tag, &lines)).unwrap()
    };
    write(Some(every_shape()));
    assert_eq!(damage(), None);

    nft("add table ip theirs { flags dormant; }");
    write(Some(every_shape().into_iter().take(12).collect()));
    let edited = format!("insert rule inet delonix egress-allow accept comment \"{tag}\"");
    for harm in [
        "delete table inet delonix",
        "flush table bridge delonix",
        "flush chain inet delonix balance",
        "flush chain inet delonix gate-path",
        "insert rule inet delonix gate-ingress accept",
        "insert rule inet delonix path-deny accept",
        "add chain inet delonix to-node { type filter hook input priority -3; policy drop; }",
        "delete chain inet delonix leaving\nadd chain inet delonix leaving",
        "add table inet delonix { flags dormant; }",
        &edited,
    ] {
        nft(harm);
        assert!(damage().is_some(), "{harm}");
        restore(node).unwrap();
        assert_eq!(damage(), None, "{harm}");
    }
    nft("flush table inet delonix");
    write(None);
    assert_eq!(nft("list tables"), b"table ip theirs\n");
}

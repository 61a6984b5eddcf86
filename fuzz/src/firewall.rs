//! Firewall rules. The fields: a Kind's `grant.yaml`, and bytes that choose a packet and rules.

mod choose;
mod packet;

use arbitrary::Unstructured;
use delonix_local::Grantee;
use delonix_local::capabilities::firewall::{
    FilterStage, FirewallGrant, NftRule, Purpose, Rule, Tag, lines, validate,
};
use serde_json::{Value, json};

use crate::{BETWEEN, Target, documents, seeds};

pub const TARGET: Target = Target {
    name: "firewall",
    check,
    seeds: || {
        let grants = seeds::files("kinds").into_iter().flat_map(|it| documents(it.as_bytes()));
        let grants = grants.filter_map(|grant| Some(grant.get("firewall")?.to_string()));
        let seed = |(step, grant): (usize, String)| {
            let choices = (0..200).map(|at| (at * at * (step + 1) / 7 % 120) as u8);
            grant.bytes().chain([BETWEEN]).chain(choices).collect()
        };
        grants.chain(["{}".into()]).enumerate().map(seed).collect()
    },
    words: "stages links ports addresses 8000-8099 10.0.0.0/8 lab lab* @lab",
    longest: 512,
};

fn check(input: &[u8]) {
    let at = input.iter().position(|&byte| byte == BETWEEN).unwrap_or(0);
    let (grant, choices) = input.split_at(at);
    let choices = &mut Unstructured::new(choices.get(1..).unwrap_or_default());
    let (packet, rules) = choose::all(choices).expect("it makes do with any bytes");
    if validate(&rules, Purpose::Write).is_err() {
        return;
    }
    let kept: Vec<Rule> = serde_json::from_value(json!(rules)).unwrap();
    assert_eq!(kept, rules, "the ledger gives them back");

    let (label, tag) = (String::from_utf8_lossy(grant), Tag::new("a", "B", "c"));
    let comment = tag.comment(&label);
    assert!(comment.len() <= 128 && !comment.contains(['"', '\\', '\n']), "{comment:?}");
    assert_eq!(Tag::of(&comment).as_ref(), Some(&tag));

    let lines = lines(&tag, &rules, &[]);
    lines.iter().for_each(|line| check_line(line, &rules));
    for gate in FilterStage::ALL {
        let (found, meant) = (packet.fate_in_nft(gate, &lines), packet.fate(gate, &rules));
        assert_eq!(found, meant, "{packet:?} at {gate:?} of {rules:#?}");
    }

    let grant = documents(grant).pop().and_then(|it| serde_json::from_value(it).ok());
    check_grant(&grant.unwrap_or_default(), &rules);
}

/// A line names only the links that the grant was asked about, and reads back as its rule.
fn check_line(line: &NftRule, rules: &[Rule]) {
    let is_named = |link: &str| rules.iter().any(|rule| rule.links().contains(&link));
    let names_link = |test: &&Value| {
        test["op"] == "==" && test["left"]["meta"]["key"].as_str().is_some_and(is_link_key)
    };
    for test in line.expr.iter().map(|part| &part["match"]).filter(names_link) {
        let link = test["right"].as_str().unwrap();
        let is_syntax = |it: char| !it.is_ascii_graphic() || "*@$\"\\/".contains(it);
        assert!(is_named(link) && (1..16).contains(&link.len()), "{line:?}");
        assert!(!link.contains(is_syntax), "nft would not take {link:?} as a name");
    }
    if line.expr.iter().any(|part| part.get("dnat").is_some()) {
        let found = line.port().expect("a redirection has a port");
        let is_its_rule = |rule: &Rule| match rule {
            Rule::Publish(port, _) | Rule::Balance(port, _) => {
                port.overlaps(found) && port.only_at() == found.only_at()
            }
            _ => false,
        };
        assert!(rules.iter().any(is_its_rule), "no rule asks for {found}");
    }
}

fn is_link_key(key: &str) -> bool {
    key.ends_with("ifname")
}

fn check_grant(grant: &FirewallGrant, rules: &[Rule]) {
    assert_eq!(&serde_json::from_value::<FirewallGrant>(json!(grant)).unwrap(), grant);
    let Err(denial) = grant.check(&Grantee::named("Fence"), rules) else {
        let has_link = |link: &&str| {
            grant.links.iter().any(|start| link.starts_with(start.trim_end_matches('*')))
        };
        for rule in rules {
            assert!(grant.stages.contains(&rule.stage()) && rule.links().iter().all(has_link));
        }
        return;
    };
    let help = denial.help.unwrap();
    let shown = documents(help.split_once('\n').unwrap().1.as_bytes()).pop().expect(&help);
    let shown = shown["grants"]["Fence"]["firewall"].clone();
    let enough: FirewallGrant = serde_json::from_value(shown).expect(&help);
    assert!(
        enough.check(&Grantee::named("Fence"), rules).is_ok(),
        "the grant is not enough: {help}"
    );
}

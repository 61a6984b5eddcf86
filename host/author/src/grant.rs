//! The grant that a Kind would need.

use delonix_engine::Entry;
use delonix_plan::Form;
use delonix_sandbox::containers::ContainersGrant;
use delonix_sandbox::dns::DnsGrant;
use delonix_sandbox::firewall::FirewallGrant;
use delonix_sandbox::links::LinksGrant;
use delonix_sandbox::mounts::MountsGrant;
use delonix_sandbox::without_blanks;
use serde_json::{Map, Value, json};

/// Stands for the directories, which only the operator knows.
const SOME_DIRECTORY: &str = "./out";
/// A component does not say what it calls its endpoints until it uses them.
const SOME_ENDPOINT: &str = "ENDPOINT";
const SOME_KIND: &str = "KIND";
const SOME_SECRET: &str = "SECRET";

/// The least that its imports and its form call for.
pub fn needed_grant(entry: &Entry) -> Map<String, Value> {
    let (form, mut grant) = (&entry.facts().form, Map::new());
    if entry.component.imports("files") {
        // No phase lets a Kind that only lowers write.
        let access = if form.behaviour().is_some() { "write" } else { "read" };
        grant.insert("files".into(), json!({ access: [SOME_DIRECTORY] }));
    }
    let endpoints = &entry.facts().extras.endpoints;
    if !endpoints.is_empty() {
        grant.insert("http".into(), json!(endpoints));
    } else if !entry.is_yaml() && entry.component.imports("http") {
        grant.insert("http".into(), json!([SOME_ENDPOINT]));
    }
    if entry.component.imports("secrets") {
        grant.insert("secrets".into(), json!([SOME_SECRET]));
    }
    let examples = [
        ("containers", json!(ContainersGrant::example())),
        ("dns", json!(DnsGrant::example())),
        ("firewall", json!(FirewallGrant::example())),
        ("links", json!(LinksGrant::example())),
        ("mounts", json!(MountsGrant::example())),
    ];
    for (name, example) in examples.into_iter().filter(|(name, _)| entry.component.imports(name)) {
        grant.extend(without_blanks(example).map(|example| (name.into(), example)));
    }
    if entry.component.is_policy() {
        grant.insert("admits".into(), json!([SOME_KIND]));
    }
    match form {
        Form::Sugar(kinds) | Form::Compat(kinds) => grant.insert("lowersTo".into(), json!(kinds)),
        Form::Aggregate => grant.insert("lowersTo".into(), json!(["*"])),
        Form::Primary(_) | Form::Sunset { .. } => None,
    };
    grant
}

/// The same, as lines for `delonix.yaml`. `None` if it needs no grant.
pub fn grant_lines(entry: &Entry) -> Option<String> {
    let grant = Some(needed_grant(entry)).filter(|grant| !grant.is_empty())?;
    let yaml = delonix_yaml::to_string(&json!({ "grants": { &entry.facts().kind: grant } }));
    let annotate = |line: &str| match line.contains(SOME_DIRECTORY) {
        true => format!("{line} # or wherever your manifests point it\n"),
        false => format!("{line}\n"),
    };
    Some(yaml.lines().map(annotate).collect())
}

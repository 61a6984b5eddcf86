//! The grant that a Kind would need.

use delonix_engine::Entry;
use delonix_plan::Form;
use serde_json::{Map, Value, json};

/// Stands for the directories, which only the operator knows.
const SOME_DIRECTORY: &str = "./out";
/// A component does not say what it calls its endpoints until it uses them.
const SOME_ENDPOINT: &str = "ENDPOINT";
const SOME_SECRET: &str = "SECRET";

/// The least that its imports and its form call for.
pub fn needed_grant(entry: &Entry) -> Map<String, Value> {
    let (form, mut grant) = (&entry.facts().form, Map::new());
    if entry.component.capabilities().iter().any(|name| name == "files") {
        // No phase lets a Kind that only lowers write.
        let access = if form.behaviour().is_some() { "write" } else { "read" };
        grant.insert("files".into(), json!({ access: [SOME_DIRECTORY] }));
    }
    let endpoints = &entry.facts().extras.endpoints;
    if !endpoints.is_empty() {
        grant.insert("http".into(), json!(endpoints));
    } else if !entry.is_yaml() && entry.component.capabilities().iter().any(|name| name == "http") {
        grant.insert("http".into(), json!([SOME_ENDPOINT]));
    }
    if entry.component.capabilities().iter().any(|name| name == "secrets") {
        grant.insert("secrets".into(), json!([SOME_SECRET]));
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

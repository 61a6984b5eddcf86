//! The grant that a Kind would need.

use delonix_engine::Entry;
use delonix_plan::Form;
use serde_json::{Map, Value, json};

/// Stands for the directories, which only the operator knows.
const SOME_DIRECTORY: &str = "./out";

/// The least that its imports and its form call for.
pub fn needed_grant(entry: &Entry) -> Map<String, Value> {
    let (form, mut grant) = (&entry.facts().form, Map::new());
    if entry.component.capabilities().iter().any(|name| name == "files") {
        // No phase lets a Kind that only lowers write.
        let access = if form.behaviour().is_some() { "write" } else { "read" };
        grant.insert("files".into(), json!({ access: [SOME_DIRECTORY] }));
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

//! The grant that a Kind would need.

use delonix_local::Grant;
use delonix_local::capabilities::files::EXAMPLE_DIRECTORY;
use delonix_model::Fields;
use delonix_project::Entry;
use serde_json::json;

/// The least that its imports and its form call for.
pub fn needed_grant(entry: &Entry) -> Fields {
    Grant::example(&entry.component).to_fields()
}

/// The same, as lines for `delonix.yaml`. `None` if it needs no grant.
pub fn grant_lines(entry: &Entry) -> Option<String> {
    let grant = Some(needed_grant(entry)).filter(|grant| !grant.is_empty())?;
    let yaml = delonix_yaml::to_string(&json!({ "grants": { &entry.facts().kind: grant } }));
    let annotate = |line: &str| match line.contains(EXAMPLE_DIRECTORY) {
        true => format!("{line} # or wherever your manifests point it\n"),
        false => format!("{line}\n"),
    };
    Some(yaml.lines().map(annotate).collect())
}

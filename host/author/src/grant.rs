//! The grant that a Kind would need.

use std::sync::Arc;

use delonix_local::Grant;
use delonix_local::capabilities::files::EXAMPLE_DIRECTORY;
use delonix_model::Fields;
use delonix_project::Entry;
use serde_json::{Value, json};

/// The least that the imports and the forms of these Kinds call for, as one grant.
pub fn needed_grant(entries: &[Arc<Entry>]) -> Fields {
    let mut all = Fields::new();
    for (name, needed) in
        entries.iter().flat_map(|entry| Grant::example(&entry.component).to_fields())
    {
        match (all.get_mut(&name), needed) {
            (Some(Value::Array(listed)), Value::Array(mut more)) => {
                more.retain(|it| !listed.contains(it));
                listed.extend(more);
            }
            (_, needed) => _ = all.insert(name, needed),
        }
    }
    all
}

/// The same, as lines for `delonix.yaml`, under `name`. `None` if they need no grant.
pub fn grant_lines(name: &str, entries: &[Arc<Entry>]) -> Option<String> {
    let grant = Some(needed_grant(entries)).filter(|grant| !grant.is_empty())?;
    let yaml = delonix_yaml::to_string(&json!({ "grants": { name: grant } }));
    let annotate = |line: &str| match line.contains(EXAMPLE_DIRECTORY) {
        true => format!("{line} # or wherever your manifests point it\n"),
        false => format!("{line}\n"),
    };
    Some(yaml.lines().map(annotate).collect())
}

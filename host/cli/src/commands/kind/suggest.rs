//! `kind test --suggest`, whose output is a file of hints.

use delonix_laws::Suggestion;
use delonix_local::{flow_yaml, yaml_text};
use delonix_project::Entry;
use serde_json::Value;

use crate::render::clean;

/// As hints name it: less the package's name.
pub fn resource_name(entry: &Entry) -> &str {
    let (kind, package) =
        (&entry.facts().kind, entry.package.as_deref().unwrap_or_default().replace('-', ""));
    let start = kind.get(..package.len()).filter(|start| start.eq_ignore_ascii_case(&package));
    start.and_then(|start| kind.strip_prefix(start)).filter(|rest| !rest.is_empty()).unwrap_or(kind)
}

/// The lines of one resource, below `resources`.
pub fn hints(name: &str, suggestions: &[Suggestion]) -> String {
    let mut text = format!("  {}:\n", yaml_text(name));
    let comment = |it: &Suggestion| {
        clean(&it.reasons.join("; ").replace('\n', " ")).chars().take(240).collect::<String>()
    };
    for suggestion in suggestions.iter().filter(|it| it.field.is_none()) {
        for (key, value) in &suggestion.hints {
            text += &format!("    {key}: {} # {}\n", flow_yaml(value), comment(suggestion));
        }
    }
    for (at, (field, suggestion)) in
        suggestions.iter().filter_map(|it| Some((it.field.as_ref()?, it))).enumerate()
    {
        text += if at == 0 { "    fields:\n" } else { "" };
        text += &format!(
            "      {}: {} # {}\n",
            yaml_text(field),
            flow_yaml(&Value::from(suggestion.hints.clone())),
            comment(suggestion)
        );
    }
    text
}

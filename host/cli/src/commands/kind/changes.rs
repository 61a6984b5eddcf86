//! What differs between two versions of a Kind or a package.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use delonix_author::needed_grant;
use delonix_model::Errors;
use delonix_project::Entry;

use crate::commands::grants;
use crate::render::fields;

/// A line for each Kind, field and needed grant that comes, goes or changes.
pub fn changes(old: &[Arc<Entry>], new: &[Arc<Entry>]) -> Result<Vec<String>, Errors> {
    let (before, after) = (describe(old)?, describe(new)?);
    let is_in_both = |kind: &String| {
        [&before, &after].iter().all(|it| it.contains_key(&(kind.clone(), String::new())))
    };
    let mut lines = Vec::new();
    for key @ (kind, field) in BTreeSet::from_iter(before.keys().chain(after.keys())) {
        let name = if field.is_empty() { kind.clone() } else { format!("{kind}.{field}") };
        lines.extend(match (before.get(key), after.get(key)) {
            _ if !field.is_empty() && !is_in_both(kind) => None,
            (Some(was), Some(is)) => (was != is).then(|| format!("~ {name}: {was} -> {is}")),
            (None, Some(is)) if !field.is_empty() => Some(format!("+ {name}: {is}")),
            (None, _) => Some(format!("+ {name}")),
            (Some(_), None) => Some(format!("- {name}")),
        });
    }
    let [was, is] = [old, new].map(|entries| grants::lines(&needed_grant(entries)));
    lines.extend(was.iter().filter(|it| !is.contains(it)).map(|line| format!("- grant {line}")));
    lines.extend(is.iter().filter(|it| !was.contains(it)).map(|line| format!("+ grant {line}")));
    Ok(lines)
}

/// By Kind and field, its type, marks and rules. The Kind itself has the empty name.
fn describe(entries: &[Arc<Entry>]) -> Result<BTreeMap<(String, String), String>, Errors> {
    let mut all = BTreeMap::new();
    for entry in entries {
        let (kind, schema) = (&entry.facts().kind, entry.schema()?);
        all.insert((kind.clone(), String::new()), String::new());
        for (path, field) in schema.outline().flatten() {
            let rules =
                fields::rules(field).into_iter().map(|(word, value)| format!("{word} {value}"));
            let words = [field.type_name.clone(), fields::marks(field)].into_iter().chain(rules);
            all.insert(
                (kind.clone(), path),
                Vec::from_iter(words.filter(|it| !it.is_empty())).join(", "),
            );
        }
    }
    Ok(all)
}

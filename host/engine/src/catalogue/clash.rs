//! Two Kinds that claim one name.

use std::collections::HashMap;
use std::sync::Arc;

use delonix_plan::{Code, Diagnostic, Errors};

use super::Entry;

/// One error for each Kind that claims a word of an earlier one.
pub fn clashes(entries: &[Arc<Entry>]) -> Errors {
    let mut claimed: HashMap<_, &Arc<Entry>> = HashMap::new();
    let mut errors = Vec::new();
    for entry in entries {
        let names = entry.facts().names().map(|name| ("name", name));
        let groups = entry.facts().groups().iter().map(|key| ("Stack group", key.as_str()));
        let mut rivals = names.chain(groups).filter_map(|(what, word)| {
            let first = *claimed.entry((what, word.to_lowercase())).or_insert(entry);
            (!Arc::ptr_eq(first, entry)).then_some((first, what, word))
        });
        let Some((first, what, word)) = rivals.next() else { continue };
        let (one, other, kind) = (first.describe(), entry.describe(), &entry.facts().kind);
        let message = format!("{one} and {other} both claim the {what} `{word}`");
        errors.push(Diagnostic::new(Code::NameClash, message).help(
            match first.file.is_none() && first.facts().kind == *kind {
                true => format!(
                    "to replace the stock Kind, add to delonix.yaml\n\
                         grants:\n  {kind}:\n    override: true"
                ),
                false => "keep only one of them, or rebuild one under another name".into(),
            },
        ));
    }
    errors
}

//! `plugin`: the Kind's names and its endpoints.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::node::{Located, is_name};

pub(crate) const KEYS: [&str; 12] = [
    "type",
    "version",
    "resyncInterval",
    "auth",
    "apiVersion",
    "plural",
    "short",
    "description",
    "after",
    "sensitiveOutputs",
    "setting",
    "needs",
];
const API_VERSION: &str = "plugins.delonix.io/v1alpha1";
/// Leaves room for the plural's ending in the contract's 63.
const LONGEST: usize = 60;

#[derive(Clone, Debug, Default)]
pub struct PluginHeader {
    pub kind: String,
    pub aliases: Vec<String>,
    pub plural: String,
    pub short: Vec<String>,
    pub api_version: String,
    pub version: String,
    pub description: Option<String>,
    pub resync_interval: Option<String>,
    /// It always exists, and its removal resets it.
    pub is_setting: bool,
    /// The documents that its examples need beside them.
    pub needs: Vec<Value>,
    /// For each name under `auth`, its `credentialRef`.
    pub endpoints: BTreeMap<String, String>,
}

impl PluginHeader {
    pub(crate) fn read(node: &Located) -> Self {
        node.only("key of `plugin`", &KEYS);
        let written = node.need("type");
        let kind = written.as_ref().and_then(kind_name).unwrap_or_default();
        let alias = written.and_then(|it| it.value.as_str());
        let plural = node.get("plural").and_then(|it| word(&it));
        let mut header = Self {
            aliases: alias
                .iter()
                .filter(|it| !it.eq_ignore_ascii_case(&kind))
                .map(|&it| it.into())
                .collect(),
            plural: plural.unwrap_or_else(|| self::plural(&kind.to_ascii_lowercase())),
            short: Vec::new(),
            api_version: node.get("apiVersion").and_then(api_version).unwrap_or(API_VERSION).into(),
            version: node.need("version").and_then(version).unwrap_or_default(),
            description: node.get("description").and_then(|it| it.text()).map(Into::into),
            resync_interval: (node.get("resyncInterval"))
                .and_then(|it| it.duration().and(it.value.as_str()).map(Into::into)),
            endpoints: node.get("auth").map(|it| endpoints(&it)).unwrap_or_default(),
            is_setting: node.flag("setting"),
            needs: node
                .get("needs")
                .iter()
                .flat_map(Located::items)
                .map(|it| it.value.clone())
                .collect(),
            kind,
        };
        let short =
            node.get("short").map(|it| if it.value.is_array() { it.items() } else { vec![it] });
        for node in short.unwrap_or_default() {
            let Some(name) = word(&node) else { continue };
            let taken = [&header.kind, &header.plural].into_iter().chain(&header.short);
            if header.short.len() == 16 || { taken }.any(|it| it.eq_ignore_ascii_case(&name)) {
                node.error(format!("the Kind has the name `{name}` already, or too many names"));
            } else {
                header.short.push(name);
            }
        }
        header
    }
}

/// `status-check` is `StatusCheck`.
pub(crate) fn kind_name(node: &Located) -> Option<String> {
    let text = node.text()?;
    if !is_name(text)
        || text.len() > LONGEST
        || !text.starts_with(|c: char| c.is_ascii_alphabetic())
        || text.ends_with(['-', '_'])
    {
        let help = format!("use up to {LONGEST} letters, digits and `-`, such as `status-check`");
        return node.refuse(format!("`{text}` cannot name a Kind"), Some(help));
    }
    let letters = text.split(['-', '_']).flat_map(str::char_indices);
    Some(letters.map(|(at, c)| if at == 0 { c.to_ascii_uppercase() } else { c }).collect())
}

/// The English plural of a word in small letters.
pub fn plural(word: &str) -> String {
    match word.strip_suffix('y') {
        Some(stem) if !stem.ends_with(['a', 'e', 'i', 'o', 'u']) => format!("{stem}ies"),
        _ if ["s", "x", "z", "ch", "sh"].iter().any(|end| word.ends_with(end)) => {
            format!("{word}es")
        }
        _ => format!("{word}s"),
    }
}

fn word(node: &Located) -> Option<String> {
    let text = node.text()?;
    let starts_well = text.starts_with(|c: char| c.is_ascii_lowercase());
    match starts_well && is_name(text) && !text.contains(['-', '_']) {
        true => Some(text.into()),
        false => node.refuse("expected letters and digits, starting with a small letter", None),
    }
}

fn api_version<'a>(node: Located<'a>) -> Option<&'a str> {
    let text = node.text()?;
    match text.split_once('/') {
        Some((group, version)) if group.split('.').all(is_name) && is_name(version) => Some(text),
        _ => node.refuse("expected GROUP/VERSION, such as `example.org/v1`", None),
    }
}

fn version(node: Located) -> Option<String> {
    let text = match node.value {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    let completed = ["", ".0", ".0.0"].map(|rest| format!("{text}{rest}"));
    let found = completed.into_iter().find(|it| semver::Version::parse(it).is_ok());
    found.or_else(|| node.refuse("expected a whole number, or a version such as `1.2.0`", None))
}

fn endpoints(node: &Located) -> BTreeMap<String, String> {
    let entry = |(name, entry): (&str, Located)| {
        let endpoint = entry.only("key", &["credentialRef"]).need("credentialRef");
        (name.into(), endpoint.and_then(|it| it.text()).unwrap_or_default().into())
    };
    node.entries().into_iter().map(entry).collect()
}

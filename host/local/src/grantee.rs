//! The holder of a grant, and the lines that a denial offers it.

use std::fmt::Display;

use delonix_model::{Code, Fault, FaultClass, Fields};
use serde::Serialize;
use serde_json::{Map, Value};

/// A Kind, as `grants` in `delonix.yaml` names it.
#[derive(Clone, Default)]
pub struct Grantee {
    pub kind: String,
    /// The key of its entry in `grants`, if that is not its own name.
    pub entry: Option<String>,
    /// A stock Kind's default grant, if it has that. An entry in `grants` replaces the default, so
    /// an offer must keep the rest of it.
    pub default_grant: Fields,
}

impl Grantee {
    pub fn named(kind: &str) -> Self {
        Self { kind: kind.into(), ..Self::default() }
    }

    /// The help that gives it `grant`, which is YAML, for one capability.
    pub fn offer(&self, capability: &str, grant: impl Display) -> String {
        let kind = yaml_text(self.entry.as_ref().unwrap_or(&self.kind));
        let mut help = format!(
            "to allow it, add to delonix.yaml\ngrants:\n  {kind}:\n    {capability}: {grant}"
        );
        for (name, part) in self.default_grant.iter().filter(|(name, _)| *name != capability) {
            help += &format!("\n    {name}: {}", flow_yaml(part));
        }
        help
    }

    /// "may not `attempt`". `enough` is the capability's whole grant, widened to allow it.
    pub fn denial(
        &self,
        attempt: impl Display,
        capability: &str,
        enough: &impl Serialize,
    ) -> Fault {
        let grant = without_blanks(serde_json::to_value(enough).unwrap_or_default());
        let help = self.offer(capability, grant.as_ref().map_or("{}".into(), flow_yaml));
        let fault = Fault::failed(Code::NodeDenied, format!("may not {attempt}")).with_help(help);
        Fault { class: FaultClass::Denied, ..fault }
    }
}

/// A grant, less the parts that allow nothing.
pub fn without_blanks(grant: Value) -> Option<Value> {
    match grant {
        Value::Object(map) => {
            let kept = map.into_iter().filter_map(|(key, it)| Some((key, without_blanks(it)?)));
            Some(Map::from_iter(kept)).filter(|it| !it.is_empty()).map(Value::Object)
        }
        Value::Null | Value::Bool(false) => None,
        Value::Array(items) if items.is_empty() => None,
        value => Some(value),
    }
}

/// YAML on one line.
pub fn flow_yaml(value: &Value) -> String {
    match value {
        Value::String(text) => yaml_text(text),
        Value::Array(items) => {
            format!("[{}]", Vec::from_iter(items.iter().map(flow_yaml)).join(", "))
        }
        Value::Object(map) => {
            let entries =
                map.iter().map(|(key, value)| format!("{}: {}", yaml_text(key), flow_yaml(value)));
            format!("{{ {} }}", Vec::from_iter(entries).join(", "))
        }
        other => other.to_string(),
    }
}

/// Text as YAML reads it back, inside `[…]` too.
pub fn yaml_text(text: &str) -> String {
    const KEYWORDS: [&str; 9] = ["null", "true", "false", "yes", "no", "on", "off", "y", "n"];
    let starts_well = text == "."
        || text.starts_with("./")
        || text.starts_with(|c: char| c == '/' || c.is_ascii_alphabetic());
    if starts_well
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c))
        && !KEYWORDS.iter().any(|word| word.eq_ignore_ascii_case(text))
    {
        return text.into();
    }
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        ' '..='~' => c.into(),
        c if c.is_alphanumeric() => c.into(),
        c => format!("\\U{:08x}", u32::from(c)),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

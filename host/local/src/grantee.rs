//! The holder of a grant, and the lines that a denial offers it.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::sync::{Arc, Mutex};

use delonix_model::{Code, Errors, Fault, FaultClass, Fields, locked};
use serde::Serialize;
use serde_json::{Map, Value};

const OFFER: &str = "to allow it, add to delonix.yaml\n";

/// A Kind, as `grants` in `delonix.yaml` names it.
#[derive(Clone, Default)]
pub struct Grantee {
    pub kind: String,
    /// The key of its entry in `grants`, if that is not its own name.
    pub entry: Option<String>,
    /// A stock Kind's default grant, if it has that. An entry in `grants` replaces the default, so
    /// an offer must keep the rest of it.
    pub default_grant: Fields,
    pub offers: Arc<Offers>,
}

impl Grantee {
    pub fn named(kind: &str) -> Self {
        Self { kind: kind.into(), ..Self::default() }
    }

    /// The help that gives it `grant`, which is YAML, for one capability.
    pub fn offer(&self, capability: &str, grant: impl Display) -> String {
        let kind = yaml_text(self.entry.as_ref().unwrap_or(&self.kind));
        let mut help = format!("grants:\n  {kind}:\n    {capability}: {grant}");
        for (name, part) in self.default_grant.iter().filter(|(name, _)| *name != capability) {
            help += &format!("\n    {name}: {}", flow_yaml(part));
        }
        locked(&self.offers.0).insert(help.clone());
        format!("{OFFER}{help}")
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

/// What the denials of one run have offered, each as a YAML document. A Kind may go on after a
/// denial, so only those count that come back in the help of an error.
#[derive(Default)]
pub struct Offers(Mutex<BTreeSet<String>>);

impl Offers {
    /// Takes in those that a machine's agent has made.
    pub fn learn(&self, help: &str) {
        locked(&self.0).extend(help.split(OFFER).skip(1).map(|offer| offer.trim_end().to_owned()));
    }

    /// Has the last denial offer all that was missing, and the others nothing.
    pub fn join(&self, mut errors: Errors) -> Errors {
        let (made, mut offers) = (std::mem::take(&mut *locked(&self.0)), BTreeSet::new());
        let mut denials = Vec::new();
        for error in errors.iter_mut() {
            let Some(help) = error.help.as_ref().and_then(|it| it.strip_prefix(OFFER)) else {
                continue;
            };
            if let Some(own) =
                Option::<Vec<_>>::from_iter(help.split(OFFER).map(|it| made.get(it.trim_end())))
            {
                offers.extend(own);
                denials.push(error);
            }
        }
        let Some(last) = denials.pop().filter(|_| offers.len() > 1) else { return errors };
        denials.into_iter().for_each(|denial| denial.help = None);

        let mut all = Value::Null;
        offers.iter().filter_map(|offer| parse(offer)).for_each(|offer| widen(&mut all, offer));
        let mut help = "to allow all that this plan needs, add to delonix.yaml\ngrants:".to_owned();
        for (kind, grant) in all["grants"].as_object().into_iter().flatten() {
            help += &format!("\n  {}:", yaml_text(kind));
            for (capability, part) in grant.as_object().into_iter().flatten() {
                help += &format!("\n    {capability}: {}", flow_yaml(part));
            }
        }
        last.help = Some(help);
        errors
    }
}

fn parse(offer: &str) -> Option<Value> {
    let source = delonix_yaml::Source::decode("", offer.into()).ok()?;
    Some(delonix_yaml::parse(&source, &Default::default()).next()?.ok()?.value)
}

fn widen(grant: &mut Value, more: Value) {
    match (grant, more) {
        (Value::Object(parts), Value::Object(more)) => {
            more.into_iter()
                .for_each(|(name, it)| widen(parts.entry(name).or_insert(Value::Null), it));
        }
        (Value::Array(items), Value::Array(more)) => {
            for item in more {
                items.extend((!items.contains(&item)).then_some(item));
            }
        }
        (grant, more) => *grant = more,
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

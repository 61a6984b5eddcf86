//! What a Kind says of itself. `wit/about.wit` describes each part.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::StoredVersion;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Facts {
    pub kind: String,
    pub plural: String,
    pub short: Vec<String>,
    pub aliases: Vec<String>,
    pub api_versions: Vec<String>,
    pub version: String,
    pub domain: String,
    pub form: Form,
    pub namespaced: Namespaced,
    pub stack_group: StackGroup,
    pub schema: Value,
    pub extras: Extras,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Extras {
    pub outputs: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub columns: Vec<String>,
    pub sensitive_outputs: Vec<String>,
    pub names_stack: bool,
    pub stored_version: StoredVersion,
    pub endpoints: Vec<String>,
    /// For a component that holds several Kinds: the names of all.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub kinds: Vec<String>,
    /// False if its component exports `discover` only for other Kinds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lists: Option<bool>,
    pub resync_interval: Option<String>,
    pub fault_policy: Value,
    pub ras: Value,
    pub cbr: Value,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Form {
    Primary(Behaviour),
    Sunset { successor: String, behaviour: Behaviour },
    Sugar(Vec<String>),
    Compat(Vec<String>),
    Aggregate,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Behaviour {
    pub reach: LifecycleSupport,
    pub presence: PresenceSource,
}

/// How far the host may take a resource: the contract's `lifecycle`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum LifecycleSupport {
    Full,
    NoTeardown(String),
    EnsurePresent(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum PresenceSource {
    Registry,
    Derived,
    Declarative,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Namespaced {
    Never,
    Always,
    PerDocument,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum StackGroup {
    Keys(Vec<String>),
    Ungrouped(String),
}

impl Form {
    /// `None` for a form that lowers.
    pub fn behaviour(&self) -> Option<&Behaviour> {
        match self {
            Self::Primary(behaviour) | Self::Sunset { behaviour, .. } => Some(behaviour),
            Self::Sugar(_) | Self::Compat(_) | Self::Aggregate => None,
        }
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Primary(_) => "primary",
            Self::Sunset { .. } => "sunset",
            Self::Sugar(_) => "sugar",
            Self::Compat(_) => "compat",
            Self::Aggregate => "aggregate",
        }
    }
}

impl LifecycleSupport {
    /// Why the host may not remove such a resource.
    pub fn limit(&self) -> Option<&str> {
        match self {
            Self::Full => None,
            Self::NoTeardown(reason) | Self::EnsurePresent(reason) => Some(reason),
        }
    }
}

impl StackGroup {
    pub fn keys(&self) -> &[String] {
        match self {
            Self::Keys(keys) => keys,
            Self::Ungrouped(_) => &[],
        }
    }
}

impl Facts {
    /// Every word that picks this Kind, in any letter case.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let others = self.short.iter().chain(&self.aliases);
        [&self.kind, &self.plural].into_iter().chain(others).map(String::as_str)
    }

    pub fn is_named(&self, word: &str) -> bool {
        self.names().any(|name| name.eq_ignore_ascii_case(word))
    }

    pub fn groups(&self) -> &[String] {
        self.stack_group.keys()
    }

    pub fn reach(&self) -> &LifecycleSupport {
        self.form.behaviour().map_or(&LifecycleSupport::Full, |behaviour| &behaviour.reach)
    }

    /// How the facts are malformed or contradict each other.
    pub fn problems(&self) -> Vec<String> {
        let mut problems = Vec::new();
        let mut require =
            |holds: bool, problem: String| problems.extend((!holds).then_some(problem));

        let successor = match &self.form {
            Form::Sunset { successor, .. } => Some(successor),
            _ => None,
        };
        for kind in [&self.kind].into_iter().chain(successor) {
            require(
                is_word(kind, char::is_ascii_uppercase),
                format!(
                    "the Kind name {kind:?} is not letters and digits, starting with a capital"
                ),
            );
        }
        for name in [&self.plural].into_iter().chain(&self.short).chain(self.groups()) {
            require(
                is_word(name, char::is_ascii_lowercase),
                format!("{name:?} is not letters and digits, starting with a small letter"),
            );
        }
        for name in self.aliases.iter().chain([&self.domain]) {
            require(crate::check_name(name).is_ok(), format!("{name:?} is not a name"));
        }
        require(!self.api_versions.is_empty(), "it has no apiVersion".into());
        for version in &self.api_versions {
            let parts: Vec<_> = version.split('/').collect();
            require(
                parts.len() == 2 && parts.iter().all(|part| crate::check_name(part).is_ok()),
                format!("the apiVersion {version:?} is not GROUP/VERSION"),
            );
        }
        require(
            semver::Version::parse(&self.version).is_ok(),
            format!("the version {:?} is not a semantic version", self.version),
        );
        require(
            self.reach().limit().is_none_or(|reason| !reason.trim().is_empty()),
            "its lifecycle is limited, and gives no reason".into(),
        );
        match &self.stack_group {
            StackGroup::Keys(keys) => {
                require(!keys.is_empty(), "its Stack group has no key".into())
            }
            StackGroup::Ungrouped(reason) => require(
                !reason.trim().is_empty(),
                "it has no Stack group, and gives no reason".into(),
            ),
        }
        if let Err(problem) = crate::Policies::of(&self.extras) {
            require(false, format!("its policies cannot be read: {problem}"));
        }
        require(successor != Some(&self.kind), "it is its own successor".into());
        if let Form::Sugar(kinds) | Form::Compat(kinds) = &self.form {
            require(!kinds.is_empty(), "it names no Kind to lower to".into());
            require(!kinds.contains(&self.kind), "it lowers to itself".into());
        }
        problems
    }
}

fn is_word(text: &str, starts: fn(&char) -> bool) -> bool {
    text.len() <= 63
        && text.chars().next().as_ref().is_some_and(starts)
        && text.chars().all(|c| c.is_ascii_alphanumeric())
}

//! The name of a resource.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

const LONGEST_NAME: usize = 253;

/// Names one resource in a stack. Written `Kind/name` or `Kind/namespace/name`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Key {
    pub kind: String,
    pub namespace: Option<String>,
    pub name: String,
}

impl Key {
    pub const DEFAULT_NAMESPACE: &str = "default";

    pub fn new(kind: &str, namespace: Option<&str>, name: &str) -> Self {
        Self { kind: kind.into(), namespace: namespace.map(Into::into), name: name.into() }
    }

    /// Whether a name that a person wrote means this one. The default namespace may be left out.
    pub fn answers_to(&self, written: &Self) -> bool {
        let [ours, theirs] =
            [self, written].map(|it| it.namespace.as_deref().unwrap_or(Self::DEFAULT_NAMESPACE));
        self.name == written.name && self.kind.eq_ignore_ascii_case(&written.kind) && ours == theirs
    }
}

/// Checks the name of a resource, a namespace or a stack. Such names end up in paths.
pub fn check_name(name: &str) -> Result<(), String> {
    let allowed = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
    if name.is_empty() {
        Err("a name cannot be empty".into())
    } else if name.len() > LONGEST_NAME {
        Err(format!("a name has at most {LONGEST_NAME} characters"))
    } else if let Some(odd) = name.chars().find(|&c| !allowed(c)) {
        Err(format!(
            "the name {name:?} holds {odd:?}; a name is made of a-z, A-Z, digits, `.`, `_` and `-`"
        ))
    } else if name == "." || name == ".." {
        Err(format!("{name:?} cannot be a name"))
    } else {
        Ok(())
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.namespace {
            Some(namespace) => write!(f, "{}/{namespace}/{}", self.kind, self.name),
            None => write!(f, "{}/{}", self.kind, self.name),
        }
    }
}

impl FromStr for Key {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parts: Vec<&str> = text.split('/').collect();
        let key = match parts[..] {
            [kind, name] => Self::new(kind, None, name),
            [kind, namespace, name] => Self::new(kind, Some(namespace), name),
            _ => return Err(format!("{text:?} is not Kind/name or Kind/namespace/name")),
        };
        parts.into_iter().try_for_each(check_name)?;
        Ok(key)
    }
}

//! The name of a resource.

use std::borrow::Cow;
use std::fmt;
use std::ops::Deref;
use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

const LONGEST_NAME: usize = 253;

/// Names one resource in a stack. Written `Kind/name` or `Kind/namespace/name`. Clones share it.
///
/// The `name` of a copy on a machine ends in `@MACHINE`, which no document's own name can.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Key(Arc<KeyParts>);

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct KeyParts {
    pub kind: String,
    pub namespace: Option<String>,
    pub name: String,
}

impl Deref for Key {
    type Target = KeyParts;

    fn deref(&self) -> &KeyParts {
        &self.0
    }
}

impl Key {
    pub const DEFAULT_NAMESPACE: &str = "default";

    pub fn new(kind: &str, namespace: Option<&str>, name: &str) -> Self {
        let namespace = namespace.map(Into::into);
        Self(Arc::new(KeyParts { kind: kind.into(), namespace, name: name.into() }))
    }

    pub fn with_kind(&self, kind: &str) -> Self {
        Self::new(kind, self.namespace.as_deref(), &self.name)
    }

    pub fn with_name(&self, name: &str) -> Self {
        Self::new(&self.kind, self.namespace.as_deref(), name)
    }

    pub fn machine(&self) -> Option<&str> {
        self.name.split_once('@').map(|it| it.1)
    }

    /// Its name as its document has it.
    pub fn own_name(&self) -> &str {
        self.name.split_once('@').map_or(&self.name, |it| it.0)
    }

    /// The same document's copy on a machine, or with `None` the document itself.
    pub fn on(&self, machine: Option<&str>) -> Self {
        match self.machine() == machine {
            true => self.clone(),
            false => self.with_name(&on_machine(self.own_name(), machine)),
        }
    }

    /// Its Kind on its machine. What comes after a whole Kind comes after one of these.
    pub fn family(&self) -> Cow<'_, str> {
        on_machine(&self.kind, self.machine())
    }

    /// Whether a name that a person wrote means this one. The default namespace may be left out.
    pub fn answers_to(&self, written: &Self) -> bool {
        let [ours, theirs] =
            [self, written].map(|it| it.namespace.as_deref().unwrap_or(Self::DEFAULT_NAMESPACE));
        self.name == written.name && self.kind.eq_ignore_ascii_case(&written.kind) && ours == theirs
    }
}

pub fn on_machine<'a>(name: &'a str, machine: Option<&str>) -> Cow<'a, str> {
    machine.map_or(name.into(), |machine| format!("{name}@{machine}").into())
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
        let parts = parts[..parts.len() - 1].iter().copied();
        parts.chain([key.own_name()]).chain(key.machine()).try_for_each(check_name)?;
        Ok(key)
    }
}

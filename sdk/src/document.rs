use serde::de::DeserializeOwned;

use crate::bindings::types;
use crate::{Fields, Result, json};

/// The name of a resource.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Key {
    /// Its Kind, such as `File`.
    pub kind: String,
    /// Its namespace, if it has one.
    pub namespace: Option<String>,
    /// `metadata.name`.
    pub name: String,
}

impl Key {
    /// A key with no namespace.
    pub fn new(kind: impl Into<String>, name: impl Into<String>) -> Self {
        Self { kind: kind.into(), namespace: None, name: name.into() }
    }

    /// The same name in a namespace, or in none.
    pub fn in_namespace(self, namespace: Option<&str>) -> Self {
        Self { namespace: namespace.map(Into::into), ..self }
    }

    pub(crate) fn from_wire(types::Key { kind, namespace, name }: types::Key) -> Self {
        Self { kind, namespace, name }
    }

    pub(crate) fn into_wire(self) -> types::Key {
        types::Key { kind: self.kind, namespace: self.namespace, name: self.name }
    }
}

/// A manifest document whose spec has been checked against the schema.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Document<S> {
    /// Its Kind, namespace and name.
    pub key: Key,
    /// The `apiVersion` that it was written with.
    pub api_version: String,
    /// `labels`, `annotations`, `dependsOn` and `lifecycle`, where set.
    pub metadata: Fields,
    /// Its spec.
    pub spec: S,
    /// JSON Pointers to the values that are not known yet. Each still holds its reference text.
    pub unknown: Vec<String>,
    /// JSON Pointers to the values that came from a secret.
    pub sensitive: Vec<String>,
}

impl<S> Document<S> {
    /// Whether all of a field is known. If not, leave it as it is: `desired` is asked again.
    /// A nested field is written `share/from`.
    pub fn is_known(&self, field: &str) -> bool {
        self.unknown.is_empty() || !touches(&self.unknown, &format!("/{field}"))
    }

    /// Whether it is only read, by `lifecycle.observe`, and so needs no right to write.
    pub fn is_lookup(&self) -> bool {
        is_lookup(&self.metadata)
    }

    /// Whether any of a field came from a secret.
    pub fn is_sensitive(&self, field: &str) -> bool {
        !self.sensitive.is_empty() && touches(&self.sensitive, &format!("/{field}"))
    }

    pub(crate) fn from_wire(document: types::Document) -> Result<Self>
    where
        S: DeserializeOwned,
    {
        Ok(Self {
            key: Key::from_wire(document.key),
            api_version: document.api_version,
            metadata: json::parse_object(&document.metadata)?,
            spec: json::parse_spec(&document.spec)?,
            unknown: document.unknown,
            sensitive: document.sensitive,
        })
    }
}

pub(crate) fn is_lookup(metadata: &Fields) -> bool {
    metadata.get("lifecycle").is_some_and(|rules| rules.get("observe").is_some())
}

/// Whether any of `pointers` is at, above or below `pointer`.
pub(crate) fn touches(pointers: &[String], pointer: &str) -> bool {
    pointers.iter().any(|other| holds(other, pointer) || holds(pointer, other))
}

pub(crate) fn holds(outer: &str, inner: &str) -> bool {
    inner.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use crate::bindings::{lower, types};
use crate::{Document, Error, Facts, Fields, Key, Spec, Value, json};

/// A Kind that is rewritten into others: sugar, compat or an aggregate. Export it with
/// `export_kind!(lower Name)`.
///
/// ```
/// use delonix_sdk::prelude::*;
///
/// /// The message of the day.
/// #[derive(Deserialize, JsonSchema, Spec)]
/// struct Motd {
///     text: String,
/// }
///
/// impl Lower for Motd {
///     const FACTS: Facts = Facts::sugar("Motd", "motds", "example.org/v1", &["File"]);
///
///     fn lower(documents: Vec<Document<Self>>, lowering: &mut Lowering) {
///         for document in documents {
///             let spec = json!({ "path": "/etc/motd", "content": document.spec.text });
///             lowering.emit(Lowered::in_place_of(&document, "File", spec));
///         }
///     }
/// }
///
/// export_kind!(lower Motd);
/// ```
pub trait Lower: Spec + DeserializeOwned + JsonSchema {
    /// Its names and its form.
    const FACTS: Facts;

    /// Sees all documents of the Kind at once, so that it can merge them.
    fn lower(documents: Vec<Document<Self>>, lowering: &mut Lowering);
}

/// A document that stands for one or more others.
#[derive(Clone, Debug)]
pub struct Lowered {
    key: Key,
    api_version: String,
    metadata: Fields,
    spec: Value,
    origins: Vec<Key>,
    at: Option<String>,
}

impl Lowered {
    /// A document with no metadata, in its Kind's preferred apiVersion.
    pub fn new(origin: &Key, key: Key, spec: impl Into<Value>) -> Self {
        Self {
            key,
            api_version: String::new(),
            metadata: Fields::new(),
            spec: spec.into(),
            origins: vec![origin.clone()],
            at: None,
        }
    }

    /// A document of another Kind, with the name, namespace and metadata of its origin.
    pub fn in_place_of<S>(origin: &Document<S>, kind: &str, spec: impl Into<Value>) -> Self {
        let key = Key { kind: kind.into(), ..origin.key.clone() };
        Self::new(&origin.key, key, spec).metadata(origin.metadata.clone())
    }

    /// Sets its `labels`, `annotations`, `dependsOn` and `lifecycle`.
    pub fn metadata(self, metadata: Fields) -> Self {
        Self { metadata, ..self }
    }

    /// Picks another apiVersion than its Kind's preferred one.
    pub fn api_version(self, api_version: impl Into<String>) -> Self {
        Self { api_version: api_version.into(), ..self }
    }

    /// Names a further document that was merged into it.
    pub fn also_from(mut self, origin: &Key) -> Self {
        self.origins.push(origin.clone());
        self
    }

    /// Says where in its first origin's spec it is written as `{name, spec, …}`, as a JSON Pointer.
    pub fn at(self, pointer: impl Into<String>) -> Self {
        Self { at: Some(pointer.into()), ..self }
    }
}

/// Gathers what [`Lower::lower`] answers. One rejection voids every document.
#[derive(Debug, Default)]
pub struct Lowering {
    lowered: Vec<lower::Lowered>,
    rejections: Vec<lower::Rejection>,
}

impl Lowering {
    /// Adds a document.
    pub fn emit(&mut self, lowered: Lowered) {
        let spec = match lowered.spec {
            Value::Object(fields) => json::text(fields),
            other => other.to_string(),
        };
        let document = types::Document {
            key: lowered.key.into_wire(),
            api_version: lowered.api_version,
            metadata: json::text(lowered.metadata),
            spec,
            unknown: Vec::new(),
            sensitive: Vec::new(),
            extras: String::new(),
        };
        let origins = lowered.origins.into_iter().map(Key::into_wire).collect();
        self.lowered.push(lower::Lowered { document, origins, at: lowered.at });
    }

    /// Refuses a document. Carry on afterwards, so that all errors are reported together.
    pub fn reject(&mut self, origin: &Key, error: Error) {
        self.rejections
            .push(lower::Rejection { origin: origin.clone().into_wire(), error: error.0 });
    }

    pub(crate) fn into_wire(self) -> Result<Vec<lower::Lowered>, Vec<lower::Rejection>> {
        if self.rejections.is_empty() { Ok(self.lowered) } else { Err(self.rejections) }
    }
}

//! The Kind under test.

use std::sync::{Arc, Mutex};

use delonix_engine::{Catalogue, Entry};
use delonix_plan::{Errors, Facts, Fields, Reach, Schema};
use delonix_sandbox::{FilesGrant, Grant, SecretsGrant};
use serde_json::{Value, json};

use crate::http::Servers;
use crate::recorder::Evidence;
use crate::samples::Samples;

/// The name of the document under test.
pub const NAME: &str = "example";

pub struct Subject {
    /// It holds the Kind, and those that the Kind may lower to or depend on.
    pub(crate) catalogue: Catalogue,
    pub(crate) entry: Arc<Entry>,
    pub(crate) schema: Schema,
    pub(crate) samples: Samples,
    /// What all its trials have shown.
    pub(crate) evidence: Arc<Mutex<Evidence>>,
    /// What answers its requests. An old version shares the new one's.
    pub servers: Arc<Servers>,
}

impl Subject {
    /// The Kinds get a grant for the throwaway world, whatever they have in a project.
    pub async fn new(mut catalogue: Catalogue, entry: Arc<Entry>) -> Result<Self, Errors> {
        let files =
            FilesGrant { write: vec![".".into(), "../root".into()], ..FilesGrant::default() };
        let grant = |entry: &Entry| Grant {
            files: FilesGrant { data_of: entry.grant.files.data_of.clone(), ..files.clone() },
            lowers_to: vec!["*".into()],
            secrets: SecretsGrant::Both { read: Vec::new(), write: vec!["*".into()] },
            ..Grant::default()
        };
        let entry = catalogue.regrant(entry, grant).await?;
        let schema = entry.schema()?;
        let samples = Samples::of(&schema);
        Ok(Self {
            catalogue,
            entry,
            schema,
            samples,
            evidence: Arc::default(),
            servers: Arc::default(),
        })
    }

    pub fn facts(&self) -> &Facts {
        self.entry.facts()
    }

    pub(crate) fn lowers(&self) -> bool {
        self.facts().form.behaviour().is_none()
    }

    pub(crate) fn tears_down(&self) -> bool {
        *self.facts().reach() == Reach::Full
    }

    /// The documents that its examples need beside them.
    pub(crate) fn companions(&self) -> Vec<Value> {
        self.schema.json()["x-delonix-needs"].as_array().cloned().unwrap_or_default()
    }

    pub(crate) fn document(&self, spec: &Fields) -> Value {
        let (kind, version) = (&self.facts().kind, self.facts().api_versions.first());
        let metadata = json!({"name": NAME, "lifecycle": {"replace": "allow"}});
        json!({"apiVersion": version, "kind": kind, "metadata": metadata, "spec": spec})
    }
}

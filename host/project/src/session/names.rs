//! The names in a project, found without asking a Kind to judge its documents.

use std::collections::BTreeSet;

use delonix_engine::Request;
use delonix_model::{Errors, Key, refuse_any};

use super::Session;

impl Session {
    /// The Kinds that the manifests lower to. There may be no manifest.
    pub async fn declared_kinds(&mut self) -> Result<BTreeSet<String>, Errors> {
        let manifests =
            self.manifests(&Request { prune: true, offline: true, ..Request::default() }).await?;
        refuse_any(self.stack.scrub(manifests.errors))?;
        Ok(manifests.documents.into_iter().map(|it| it.key.kind.clone()).collect())
    }

    /// What the manifests declare and the state holds, less whatever cannot be read.
    pub async fn known_keys(&mut self) -> BTreeSet<Key> {
        let records = self.snapshot().await.unwrap_or_default().records;
        let offline = Request { offline: true, ..Request::default() };
        let documents = self.manifests(&offline).await.unwrap_or_default().documents;
        let remembered = records.into_iter().map(|(key, record)| (key, record.origins));
        let declared = documents.into_iter().map(|it| (it.key, it.origins));
        remembered
            .chain(declared)
            .flat_map(|(key, origins)| origins.into_iter().chain([key]))
            .collect()
    }
}

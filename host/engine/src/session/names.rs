//! What a shell can complete.

use std::collections::BTreeSet;

use delonix_plan::Key;

use super::{Request, Session};
use crate::blocking;
use crate::state::Store;

impl Session {
    /// What the manifests declare and the state holds, less whatever cannot be read.
    pub async fn known_keys(&mut self) -> BTreeSet<Key> {
        let (store, stack) = (self.store.clone(), self.stack().to_owned());
        let records = blocking(move || store.read(&stack)).await.unwrap_or_default().records;
        let documents = self.manifests(&Request::default()).await.unwrap_or_default().documents;
        let remembered = records.into_iter().map(|(key, record)| (key, record.origins));
        let declared = documents.into_iter().map(|it| (it.key, it.origins));
        remembered
            .chain(declared)
            .flat_map(|(key, origins)| origins.into_iter().chain([key]))
            .collect()
    }
}

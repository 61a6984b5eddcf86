//! What all endpoints have, whatever they speak: a grant, a credential, and resources to wait for.

mod awaited;
mod grant;
mod granted;
mod source;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use delonix_model::Key;

pub(crate) use self::awaited::AwaitedResources;
pub use self::grant::EndpointGrant;
pub(crate) use self::granted::{EndpointChoice, Granted};
pub use self::source::CredentialSource;
pub(crate) use self::source::Fetcher;

/// The endpoints of one protocol, in one run.
pub struct EndpointSet<T> {
    /// The names of all in `delonix.yaml`.
    pub declared: BTreeSet<String>,
    /// Those that a grant names.
    pub granted: BTreeMap<String, Arc<T>>,
}

impl<T> Default for EndpointSet<T> {
    fn default() -> Self {
        Self { declared: BTreeSet::new(), granted: BTreeMap::new() }
    }
}

/// What the engine must know of an endpoint.
#[derive(Clone, Default)]
pub struct EndpointInfo {
    /// The same for all endpoints that lead to the same resources. It holds no credential.
    pub address: String,
    pub secrets: Vec<String>,
    pub awaits: Vec<Key>,
}

impl EndpointInfo {
    pub(crate) fn new<'a>(
        address: String,
        depends_on: &[Key],
        sources: impl Iterator<Item = &'a CredentialSource>,
    ) -> Self {
        let mut info = Self { address, secrets: Vec::new(), awaits: depends_on.into() };
        for source in sources {
            match source {
                CredentialSource::Secret { name, .. } => info.secrets.push(name.clone()),
                CredentialSource::Output { key, .. } => info.awaits.push(key.clone()),
                CredentialSource::Host(_) => {}
            }
        }
        info
    }
}

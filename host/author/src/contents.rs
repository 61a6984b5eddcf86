//! What is shipped and pinned as one: a Kind's file, or a package.

use std::path::Path;
use std::sync::Arc;

use delonix_model::{Diagnostic, Errors, digest_of};
use delonix_project::signature::Signature;
use delonix_project::{Catalogue, Entry, Package};

pub enum Contents {
    File(Vec<u8>),
    Package(Package),
}

pub struct Fetched {
    pub contents: Contents,
    /// The digest of its manifest, if it came from a registry.
    pub manifest: Option<String>,
    /// One by a key that the project trusts.
    pub signature: Option<Signature>,
}

impl Contents {
    /// `source` says where the bytes came from.
    pub(crate) fn of(source: &str, bytes: Vec<u8>) -> Result<Self, Diagnostic> {
        match Package::is_archive(&bytes) {
            true => Package::unpack(source, &bytes).map(Self::Package),
            false => Ok(Self::File(bytes)),
        }
    }

    pub fn digest(&self) -> String {
        match self {
            Self::File(bytes) => digest_of(bytes),
            Self::Package(package) => package.digest(),
        }
    }

    /// Checks its Kinds, of which there is at least one. `near` is the directory of a file.
    pub(crate) async fn load(
        &self,
        catalogue: &Catalogue,
        source: &str,
        near: Option<&Path>,
    ) -> Result<Vec<Arc<Entry>>, Errors> {
        match self {
            Self::File(bytes) => Ok(catalogue
                .load_near(source, bytes.clone(), near)
                .await?
                .into_iter()
                .map(Arc::new)
                .collect()),
            Self::Package(package) => catalogue.load_package(package, source.as_ref()).await,
        }
    }

    /// Its name and its version, given its Kinds.
    pub fn identity(&self, entries: &[Arc<Entry>]) -> (String, String) {
        match self {
            Self::Package(package) => (package.header.name.clone(), package.header.version.clone()),
            Self::File(_) => entries
                .first()
                .map(|it| (it.facts().kind.clone(), it.facts().version.clone()))
                .unwrap_or_default(),
        }
    }
}

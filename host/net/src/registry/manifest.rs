//! The parts of a manifest or an index that are read.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::Error;

pub const OCI_MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";
pub const MANIFEST_TYPES: [&str; 4] = [
    OCI_MANIFEST,
    "application/vnd.oci.image.index.v1+json",
    "application/vnd.docker.distribution.manifest.v2+json",
    "application/vnd.docker.distribution.manifest.list.v2+json",
];

#[derive(Deserialize)]
#[serde(untagged)]
pub enum Manifest {
    Image { config: Box<Descriptor>, layers: Vec<Descriptor> },
    Index { manifests: Vec<Descriptor> },
}

impl Manifest {
    pub fn parse(bytes: &[u8]) -> Result<Self, Error> {
        let unknown = "its manifest is neither OCI's nor Docker's of schema 2";
        serde_json::from_slice(bytes).map_err(|_| Error::Damaged(unknown.into()))
    }

    /// An index has none.
    pub fn layers(&self) -> &[Descriptor] {
        if let Self::Image { layers, .. } = self { layers } else { &[] }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Descriptor {
    pub media_type: String,
    pub digest: String,
    pub size: u64,
    pub platform: Option<Platform>,
    pub annotations: Option<BTreeMap<String, String>>,
}

#[derive(Deserialize)]
pub struct Platform {
    pub os: String,
    pub architecture: String,
    pub variant: Option<String>,
}

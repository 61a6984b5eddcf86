//! What the operator allows a Kind, and where it runs.

use std::path::PathBuf;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::http::{Endpoints, HttpGrant};
use crate::{FilesGrant, HostFiles, Probe, Records, Scrubber, Secrets, SecretsGrant};

/// What one Kind may do. Whatever is not written here is denied.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Grant {
    /// The files and directories that it may reach.
    pub files: FilesGrant,
    /// The endpoints that it may send requests to; or a map from its own names for them.
    pub http: HttpGrant,
    /// The secrets that it may read and receive; or `{read, write}`.
    pub secrets: SecretsGrant,
    /// The Kinds that it may rewrite its documents into.
    pub lowers_to: Vec<String>,
    /// Whether it may take the place of the stock Kind of the same name.
    #[serde(rename = "override")]
    pub overrides: bool,
}

/// What all the Kinds of one run share.
pub struct World {
    /// Canonical.
    pub project: PathBuf,
    /// A Kind's private directory is `data_root/stack/Kind`.
    pub data_root: PathBuf,
    pub stack: String,
    pub host_files: Arc<HostFiles>,
    pub records: Arc<dyn Records>,
    pub endpoints: Endpoints,
    pub secrets: Arc<dyn Secrets>,
    pub scrubber: Arc<Scrubber>,
    /// For a throwaway world: it stands for `/` in any path outside its own parent directory.
    pub root: Option<PathBuf>,
    pub probe: Option<Arc<dyn Probe>>,
}

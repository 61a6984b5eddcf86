//! What the operator allows a Kind, and where it runs.

use std::path::PathBuf;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::containers::ContainersGrant;
use crate::dns::DnsGrant;
use crate::firewall::FirewallGrant;
use crate::http::{Endpoints, HttpGrant};
use crate::links::LinksGrant;
use crate::mounts::MountsGrant;
use crate::{FilesGrant, HostFiles, Node, Probe, Records, Scrubber, Secrets, SecretsGrant};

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
    /// The network links that it may make, and their addresses.
    pub links: LinksGrant,
    /// The stages and links for which it may set firewall rules.
    pub firewall: FirewallGrant,
    /// The links on which it may serve names.
    pub dns: DnsGrant,
    /// What it may mount in its writable directories.
    pub mounts: MountsGrant,
    /// The containers that it may run.
    pub containers: ContainersGrant,
    /// For a policy: the Kinds whose documents it sees, and may refuse. `*` is every Kind.
    pub admits: Vec<String>,
    /// The Kinds that it may rewrite its documents into.
    pub lowers_to: Vec<String>,
    /// Under the operator: the namespaces whose objects may use the Kind; by default, all.
    pub namespaces: Vec<String>,
    /// Whether it may take the place of the stock Kind of the same name.
    #[serde(rename = "override")]
    pub overrides: bool,
}

/// What all the Kinds of one run share.
#[derive(Clone)]
pub struct World {
    /// Canonical.
    pub project: PathBuf,
    /// A Kind's private directory is `data_root/stack/Kind`.
    pub data_root: PathBuf,
    pub stack: String,
    pub host_files: Arc<HostFiles>,
    pub records: Arc<dyn Records>,
    pub endpoints: Endpoints,
    pub node: Arc<Node>,
    pub secrets: Arc<dyn Secrets>,
    pub scrubber: Arc<Scrubber>,
    /// For a throwaway world: it stands for `/` in any path outside its own parent directory.
    pub root: Option<PathBuf>,
    pub probe: Option<Arc<dyn Probe>>,
}

/// A grant, less the parts that allow nothing.
pub fn without_blanks(grant: Value) -> Option<Value> {
    match grant {
        Value::Object(map) => {
            let kept = map.into_iter().filter_map(|(key, it)| Some((key, without_blanks(it)?)));
            Some(Map::from_iter(kept)).filter(|it| !it.is_empty()).map(Value::Object)
        }
        Value::Null | Value::Bool(false) => None,
        Value::Array(items) if items.is_empty() => None,
        value => Some(value),
    }
}

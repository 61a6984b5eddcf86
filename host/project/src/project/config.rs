//! The shape of `delonix.yaml`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use delonix_engine::cases::Topic;
use delonix_local::Grant;
use delonix_local::capabilities::http::EndpointSettings;
use delonix_local::capabilities::programs::DeclaredProgram;
use delonix_manifest::InputLimits;
use delonix_model::{Period, Policies};
use delonix_remote::MachineConfig;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::endpoints::EndpointConfig;
use super::setting::Setting;

/// A project's settings. This file alone gives a Kind its authority.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct Config {
    /// The name under which the resources are owned.
    pub stack: Option<String>,
    /// The files and directories to read when there is no `-f`.
    pub manifests: Option<Vec<PathBuf>>,
    /// Where the state is kept; `.delonix/state.db` by default.
    pub state: Option<Setting>,
    /// The key that seals sensitive values; by default a file made in `.delonix/`.
    pub state_key: Option<Setting>,
    /// Values for `${var.NAME}`: any value, or `{env, file or value; default; sensitive}`.
    pub vars: BTreeMap<String, Value>,
    /// The other stacks of this state whose outputs `${stack.NAME…}` may use.
    pub reads: Vec<String>,
    /// The HTTP APIs and PostgreSQL servers that a grant may open to a Kind.
    pub endpoints: BTreeMap<String, EndpointConfig>,
    /// The other machines that documents may be on.
    pub machines: BTreeMap<String, MachineConfig>,
    /// An inventory of Ansible's, in INI or YAML, whose hosts are machines too.
    pub inventory: Option<PathBuf>,
    /// The names of its groups.
    #[serde(skip)]
    pub groups: BTreeSet<String>,
    /// The programs that a grant may open to a Kind.
    pub programs: BTreeMap<String, DeclaredProgram>,
    /// What each Kind or package may do. An entry replaces a stock Kind's default.
    pub grants: BTreeMap<String, Grant>,
    /// Files of public keys. If there are any, all in `kinds/` must be signed by one of them.
    pub trusted_keys: Vec<PathBuf>,
    /// By Kind, how `watch` treats it.
    pub policies: BTreeMap<String, Policies>,
    /// Where `watch` posts its events.
    pub webhook: Option<WebhookConfig>,
    /// Past a limit, the answer is a refusal that names it.
    pub limits: Limits,
    /// Settings that `--env NAME` lays over the rest, with a stack of its own.
    pub environments: BTreeMap<String, Config>,
}

/// Where `watch` posts its events, each as one JSON object.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WebhookConfig {
    /// The name of one of the `endpoints`.
    pub endpoint: String,
    /// Below the endpoint's URL.
    #[serde(default)]
    pub path: String,
    /// Only these events; by default, all.
    pub events: Option<Vec<Topic>>,
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// All the manifests of one run; 256MiB by default.
    manifests: Option<Size>,
    /// One document, with aliases and references expanded; 16MiB by default.
    document: Option<Size>,
    /// The number of documents, before and after lowering; 1000000 by default.
    documents: Option<usize>,
    /// The depth of YAML nesting; 64 by default.
    #[schemars(range(max = 100))]
    nesting: Option<usize>,
    /// How often a document may be lowered in turn; 8 by default.
    lowering: Option<usize>,
    /// A component's file; 64MiB by default.
    component: Option<Size>,
    /// A component's memory; 256MiB by default.
    memory: Option<Size>,
    /// Compiling one component; 5m by default.
    compile: Option<Period>,
    /// A component's computing in one call; 10s by default.
    compute: Option<Period>,
    /// One resource's change; 5m by default.
    change: Option<Period>,
    /// One HTTP request; 30s by default.
    request: Option<Period>,
    /// One HTTP response, also after decompression; 32MiB by default.
    response: Option<Size>,
}

impl Limits {
    pub fn input(&self) -> InputLimits {
        let default = InputLimits::default();
        InputLimits {
            manifests: self.manifests.map_or(default.manifests, Size::bytes),
            documents: self.documents.unwrap_or(default.documents),
            lowering: self.lowering.unwrap_or(default.lowering),
            yaml: delonix_yaml::YamlLimits {
                document_bytes: self.document.map_or(default.yaml.document_bytes, Size::bytes),
                nesting: self.nesting.unwrap_or(default.yaml.nesting),
            },
        }
    }

    pub fn endpoint(&self) -> EndpointSettings {
        let default = EndpointSettings::default();
        EndpointSettings {
            timeout: self.request.map_or(default.timeout, |period| period.0),
            response_bytes: self.response.map_or(default.response_bytes, |size| size.0),
            ..default
        }
    }

    pub fn sandbox(&self) -> delonix_runtime::RuntimeLimits {
        let default = delonix_runtime::RuntimeLimits::default();
        delonix_runtime::RuntimeLimits {
            component_bytes: self.component.map_or(default.component_bytes, |size| size.0),
            memory_bytes: self.memory.map_or(default.memory_bytes, |size| size.0),
            compile: self.compile.map_or(default.compile, |period| period.0),
            compute: self.compute.map_or(default.compute, |period| period.0),
            change: self.change.map_or(default.change, |period| period.0),
        }
    }
}

/// A number of bytes, such as `16MiB`.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
struct Size(u64);

impl Size {
    fn bytes(self) -> usize {
        self.0.try_into().unwrap_or(usize::MAX)
    }
}

impl TryFrom<String> for Size {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let size = text.parse::<bytesize::ByteSize>().map(|size| Self(size.0));
        size.map_err(|_| format!("{text:?} is not a size, such as 16MiB"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_time_limits_have_the_promised_defaults() {
        let it = Limits::default();
        let times = [it.sandbox().compute, it.sandbox().change, it.endpoint().timeout];
        assert_eq!(times.map(|it| it.as_secs_f64()), [10.0, 300.0, 30.0]);
    }
}

//! `containers` is a list, which changes as a whole. So the normal form moves what is hot out of
//! it, to `ports`, `limits` and `secretEnv`.

use std::collections::BTreeMap;

use delonix_sdk::prelude::*;
use delonix_shared_workload::{Allowance, Common, Pull};

use crate::env::{EnvFrom, Variable};
use crate::probes::{Lifecycle, Probe};
use crate::security::{PodSecurity, SecurityContext};
use crate::volumes::{Volume, VolumeMount};

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema, Spec)]
#[serde(rename_all = "camelCase")]
pub struct PodSpec {
    /// They are started in this order.
    // A plan with no key goes without them, if one was given a secret.
    #[serde(default)]
    #[schemars(!default, length(min = 1))]
    pub containers: Vec<Container>,
    /// What the containers may mount.
    pub volumes: Option<Vec<Volume>>,
    /// A Network's name, `host`, or `none`, the default, which has only loopback.
    pub network: Option<String>,
    /// Further Networks, as `eth1` and so on. With no `network`, the first is that.
    pub networks: Option<Vec<String>>,
    /// More names for it on its Networks.
    #[spec(hot, set)]
    pub network_alias: Option<Vec<String>>,
    /// Kubernetes's spelling of `network: host`.
    pub host_network: Option<bool>,
    /// More lines for /etc/hosts.
    pub host_aliases: Option<Vec<HostAlias>>,
    #[serde(flatten)]
    pub common: Common,
    /// What each container may use, by its name. `resources.limits` is moved here.
    #[spec(hot)]
    pub limits: Option<BTreeMap<String, Allowance>>,
    /// By container, variables that are never shown, and whose change is a restart and not a
    /// replace. The sensitive values of `env` are moved here.
    #[spec(hot, sensitive)]
    pub secret_env: Option<BTreeMap<String, BTreeMap<String, String>>>,
    /// Not built yet.
    pub share_process_namespace: Option<Value>,
    /// Each runs to its end, in this order, before `containers` start.
    pub init_containers: Option<Vec<Container>>,
    /// Groups, and defaults for each container's own.
    pub security_context: Option<PodSecurity>,
    /// Secrets with a login for the images' registries.
    #[spec(hot)]
    pub image_pull_secrets: Option<Vec<Named>>,
    /// How long a container has to end by itself; 10 if unset.
    #[spec(hot)]
    #[schemars(range(max = 600))]
    pub termination_grace_period_seconds: Option<u32>,
    /// With `Kubernetes`, `$$` stands for `$`, and `$(NAME)` sees `envFrom` and only earlier variables. With `None`,
    /// nothing is expanded.
    pub expansion: Option<Dialect>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Container {
    /// Unique in the Pod; `c0`, `c1` and so on if unset.
    #[schemars(length(min = 1, max = 63))]
    pub name: Option<String>,
    /// The image, which is pulled if the machine does not have it.
    #[schemars(length(min = 1))]
    pub image: String,
    /// In place of the image's entrypoint and command.
    pub command: Option<Vec<String>>,
    /// In place of the image's command.
    pub args: Option<Vec<String>>,
    /// The directory that it starts in.
    pub working_dir: Option<String>,
    /// Those that have a `hostPort` are published, and moved to the Pod's `ports`.
    pub ports: Option<Vec<ContainerPort>>,
    /// Variables. They win over those of `envFrom`.
    pub env: Option<Vec<Variable>>,
    /// Secrets and ConfigMaps whose keys all become variables.
    pub env_from: Option<Vec<EnvFrom>>,
    /// Where it sees the Pod's `volumes`.
    pub volume_mounts: Option<Vec<VolumeMount>>,
    /// What it may use.
    pub resources: Option<Resources>,
    /// Its user, and how far it is confined.
    pub security_context: Option<SecurityContext>,
    /// `IfNotPresent`, the default; `Always`, at each change; or `Never`.
    pub image_pull_policy: Option<Pull>,
    /// The other probes wait until it has passed. If it never does, the container is ended.
    pub startup_probe: Option<Probe>,
    /// It is sent traffic only while this passes.
    pub readiness_probe: Option<Probe>,
    /// When it fails, the container is ended, and `restartPolicy` says what follows.
    pub liveness_probe: Option<Probe>,
    /// What is done after its start, and before its stop.
    pub lifecycle: Option<Lifecycle>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ContainerPort {
    /// The port that the container listens on.
    #[schemars(range(min = 1))]
    pub container_port: u16,
    /// The port of the machine that leads to it.
    pub host_port: Option<u16>,
    /// The one address of the machine to publish on.
    #[serde(rename = "hostIP")]
    pub host_ip: Option<String>,
    /// `TCP`, the default, or `UDP`.
    pub protocol: Option<String>,
    /// What probes may call it.
    pub name: Option<String>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Resources {
    /// They change live, and are moved to the Pod's `limits`.
    pub limits: Option<Quantities>,
    /// What it is favoured up to, when the machine is short. Nothing is reserved.
    pub requests: Option<Quantities>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Quantities {
    /// Processors, such as `2` or `500m`.
    pub cpu: Option<String>,
    /// Such as `256Mi`. As in Kubernetes, `M` is a million bytes.
    pub memory: Option<String>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Named {
    /// The Secret's name.
    pub name: String,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub enum Dialect {
    Kubernetes,
    None,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct HostAlias {
    /// An IPv4 address.
    pub ip: String,
    /// The names that stand for it.
    #[schemars(length(min = 1))]
    pub hostnames: Vec<String>,
}

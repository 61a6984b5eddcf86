//! `containers` is a list, which changes as a whole. So the normal form moves what is hot out of
//! it, to `ports`, `limits` and `secretEnv`.

use std::collections::BTreeMap;

use delonix_sdk::prelude::*;
use delonix_shared_workload::{Allowance, Common};

/// Containers that share one network namespace, written as in Kubernetes and run by runc.
#[derive(Clone, Serialize, Deserialize, JsonSchema, Spec)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("examples" = [
    {
        "network": "lab",
        "ports": ["8080:80"],
        "containers": [{ "name": "web", "image": "localhost/busybox:1" }],
    },
    {
        "network": "lab",
        "ports": ["8081:80"],
        "containers": [{ "name": "web", "image": "localhost/busybox:2" }],
    },
]))]
#[schemars(extend("x-delonix-needs" = [
    { "apiVersion": "delonix.io/v1", "kind": "Network", "metadata": { "name": "lab" }, "spec": {} },
]))]
pub struct Pod {
    /// They are started in this order.
    // A plan with no key goes without them, if one was given a secret.
    #[serde(default)]
    #[schemars(!default, length(min = 1))]
    pub containers: Vec<Container>,
    /// What the containers may mount.
    pub volumes: Option<Vec<Volume>>,
    /// A Network's name, `host`, or `none`, the default, which has only loopback.
    pub network: Option<String>,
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
    /// Not built yet.
    pub init_containers: Option<Value>,
    /// Not built yet: set it on each container.
    pub security_context: Option<Value>,
    /// Not built yet: declare an Image with `pullSecret`.
    pub image_pull_secrets: Option<Value>,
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
    /// Secrets whose keys all become variables.
    pub env_from: Option<Vec<EnvFrom>>,
    /// Where it sees the Pod's `volumes`.
    pub volume_mounts: Option<Vec<VolumeMount>>,
    /// What it may use.
    pub resources: Option<Resources>,
    /// Its user, and how far it is confined.
    pub security_context: Option<SecurityContext>,
    /// Only `IfNotPresent`. An Image document pulls again.
    pub image_pull_policy: Option<String>,
    /// Not built yet: use the Pod's `readiness`.
    pub readiness_probe: Option<Value>,
    /// Not built yet.
    pub liveness_probe: Option<Value>,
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
    /// Only a comment.
    pub name: Option<String>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Variable {
    /// Its name.
    pub name: String,
    /// Its value, in which `$(OTHER)` is not expanded.
    pub value: Option<String>,
    /// In place of `value`.
    pub value_from: Option<ValueFrom>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ValueFrom {
    /// One value of a Secret.
    pub secret_key_ref: SecretKeyRef,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct SecretKeyRef {
    #[serde(flatten)]
    pub secret: SecretRef,
    /// One of its keys.
    pub key: String,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct EnvFrom {
    /// A Secret.
    pub secret_ref: SecretRef,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct SecretRef {
    /// The Secret's name.
    pub name: String,
    /// Whether it may be missing.
    pub optional: Option<bool>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct VolumeMount {
    /// The name of one of the Pod's `volumes`.
    pub name: String,
    /// Where the container sees it.
    pub mount_path: String,
    /// Whether writing is refused.
    pub read_only: Option<bool>,
    /// Not built yet.
    pub sub_path: Option<Value>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Resources {
    /// They change live, and are moved to the Pod's `limits`.
    pub limits: Option<Quantities>,
    /// Not built yet: nothing is scheduled or reserved.
    pub requests: Option<Value>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Quantities {
    /// Processors, such as `2` or `500m`.
    pub cpu: Option<String>,
    /// Such as `256Mi`. As in Kubernetes, `M` is a million bytes.
    pub memory: Option<String>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SecurityContext {
    /// In place of the image's user.
    pub run_as_user: Option<u32>,
    /// In place of that user's group. It needs `runAsUser`.
    pub run_as_group: Option<u32>,
    /// Every capability, and no seccomp filter. It needs a grant.
    pub privileged: Option<bool>,
    /// Whether only its mounts can be written to.
    pub read_only_root_filesystem: Option<bool>,
    /// Changes to the default capabilities.
    pub capabilities: Option<Capabilities>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Capabilities {
    /// One that is not a default needs a grant.
    pub add: Option<Vec<String>>,
    /// Taken away first; `ALL` for all.
    pub drop: Option<Vec<String>>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Volume {
    /// What `volumeMounts` call it.
    pub name: String,
    /// A file or directory of the machine, which needs a grant.
    pub host_path: Option<HostPath>,
    /// An empty directory in memory, which the containers share.
    pub empty_dir: Option<EmptyDir>,
    /// A Volume.
    pub persistent_volume_claim: Option<Claim>,
    /// A Secret, with a file for each key.
    pub secret: Option<SecretVolume>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct HostPath {
    /// A relative path starts at the project.
    #[schemars(length(min = 1))]
    pub path: String,
    /// `Directory` or `File`, to have that checked.
    pub r#type: Option<String>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct EmptyDir {
    /// `Memory`, which it always is.
    pub medium: Option<String>,
    /// The most that it may hold, such as `64Mi`.
    pub size_limit: Option<String>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Claim {
    /// The Volume's name.
    pub claim_name: String,
    /// Whether every mount of it is read-only.
    pub read_only: Option<bool>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SecretVolume {
    /// The Secret's name.
    pub secret_name: String,
    /// Whether it may be missing.
    pub optional: Option<bool>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct HostAlias {
    /// An IPv4 address.
    pub ip: String,
    /// The names that stand for it.
    #[schemars(length(min = 1))]
    pub hostnames: Vec<String>,
}

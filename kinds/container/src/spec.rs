//! Every field of a group may also stand flat, beside `image`. The normal form is flat.

use std::collections::BTreeMap;

use delonix_sdk::prelude::*;
use delonix_shared_workload::{Allowance, Common};

/// One container, run by runc. The fields of `resources`, `security`, `storage` and `limits` may
/// stand in their group or beside `image`.
#[derive(Clone, Serialize, Deserialize, JsonSchema, Spec)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("examples" = [
    { "image": "localhost/busybox:1", "env": ["MODE=one"], "memory": "64M" },
    { "image": "localhost/busybox:2", "env": { "MODE": "two" }, "memory": "128M" },
]))]
pub struct Container {
    /// The image, which is pulled if the machine does not have it. Required.
    pub image: Option<String>,
    /// The arguments, in place of the image's command.
    pub command: Option<Vec<String>>,
    /// The program, in place of the image's entrypoint and command; "" for none.
    pub entrypoint: Option<String>,
    /// `USER` or `USER:GROUP`, each a number or a name in the image.
    pub user: Option<String>,
    /// The directory that it starts in.
    pub workdir: Option<String>,
    /// Variables: a map, a list of `KEY=value`, or the group of `vars`, `files`, `secrets` and
    /// `secretFiles`.
    pub env: Option<Env>,
    /// Variables that are never shown, and whose change is a restart and not a replace. Those of
    /// `envFile`, and the sensitive ones of `env`, are moved here.
    #[spec(hot, sensitive)]
    pub secret_env: Option<BTreeMap<String, String>>,
    /// Files of `KEY=value` lines. A later one wins, and `env` wins over all.
    #[spec(hot)]
    pub env_file: Option<Vec<String>>,
    /// Secrets whose keys all become variables.
    pub secrets: Option<Vec<String>>,
    /// Another spelling of `secrets`.
    pub secret: Option<Vec<String>>,
    /// Another spelling of `restartPolicy`.
    pub restart: Option<String>,
    /// Gives `secrets` as files, /run/secrets/NAME/KEY, and not as variables.
    pub secret_files: Option<bool>,
    /// A Network's name, `host`, or `none`, the default, which has only loopback. Or the group of
    /// `name`, `ports`, `expose` and `alias`.
    pub network: Option<Network>,
    /// More names for it on its Network.
    #[spec(hot, set)]
    pub network_alias: Option<Vec<String>>,
    /// More lines for /etc/hosts, each `NAME:ADDRESS`.
    pub add_host: Option<Vec<String>>,
    /// A map or a list of `KEY=value`, given as an output. A Service selects by `metadata.labels`.
    #[spec(hot)]
    pub labels: Option<Pairs>,
    #[serde(flatten)]
    pub common: Common,

    /// The group of `memory` and `cpus`.
    pub resources: Option<Resources>,
    #[serde(flatten)]
    pub flat_resources: Resources,
    /// The group of `privileged`, `readOnly`, `capAdd`, `capDrop` and `securityOpt`.
    pub security: Option<Security>,
    #[serde(flatten)]
    pub flat_security: Security,
    /// The group of `volumes` and `tmpfs`.
    pub storage: Option<Storage>,
    #[serde(flatten)]
    pub flat_storage: Storage,
    /// The group of `devices`, `gpus`, `ulimit` and `sysctl`. Not built yet.
    pub limits: Option<Limits>,
    #[serde(flatten)]
    pub flat_limits: Limits,
    #[serde(flatten)]
    pub traffic: Traffic,

    /// Only `true`: it always runs in the background.
    pub detach: Option<bool>,
    /// Not built yet.
    pub log_driver: Option<Value>,
    /// Refused: several containers, or Kubernetes's shape, make a Pod.
    pub containers: Option<Value>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Pairs {
    List(Vec<String>),
    Map(BTreeMap<String, String>),
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Env {
    Pairs(Pairs),
    Group(EnvGroup),
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct EnvGroup {
    /// A map, or a list of `KEY=value`.
    vars: Option<Pairs>,
    /// As `envFile`.
    files: Option<Vec<String>>,
    /// As `secrets`.
    secrets: Option<Vec<String>>,
    /// As `secretFiles`.
    secret_files: Option<bool>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Network {
    Name(String),
    Group(NetworkGroup),
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct NetworkGroup {
    /// A Network's name, `host` or `none`.
    name: Option<String>,
    /// As `ports`.
    ports: Option<Vec<String>>,
    /// As `expose`.
    #[schemars(range(min = 1))]
    expose: Option<u16>,
    /// As `networkAlias`.
    alias: Option<Vec<String>>,
    #[serde(flatten)]
    traffic: Traffic,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Traffic {
    /// Not built yet: a Dependency says who may reach whom.
    knows: Option<Value>,
    /// Not built yet.
    rate_bps: Option<Value>,
    /// Not built yet.
    rate_burst: Option<Value>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema, Spec)]
#[serde(rename_all = "camelCase")]
pub struct Resources {
    #[serde(flatten)]
    pub allowance: Allowance,
    /// Not built yet.
    cpu_weight: Option<Value>,
    /// Not built yet.
    cpuset: Option<Value>,
    /// Not built yet.
    io_weight: Option<Value>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema, Spec)]
#[serde(rename_all = "camelCase")]
pub struct Security {
    /// Every capability, and no seccomp filter. It needs a grant.
    pub privileged: Option<bool>,
    /// Whether only its mounts can be written to.
    pub read_only: Option<bool>,
    /// Capabilities to add. One that is not a default needs a grant.
    #[spec(set)]
    pub cap_add: Option<Vec<String>>,
    /// Capabilities to take away, or `ALL`.
    #[spec(set)]
    pub cap_drop: Option<Vec<String>>,
    /// `seccomp=unconfined`, which needs a grant; or `no-new-privileges`, which is the default.
    pub security_opt: Option<Vec<String>>,
    /// Not built yet.
    apparmor: Option<Value>,
    /// Not built yet.
    selinux: Option<Value>,
    /// Not built yet.
    userns: Option<Value>,
    /// Not built yet.
    host_pid: Option<Value>,
    /// Not built yet.
    host_ipc: Option<Value>,
    /// Not built yet.
    detect: Option<Value>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Storage {
    /// Each `SOURCE:PATH[:ro]`. A source that starts with `/` or `.` is a path of the machine,
    /// which needs a grant; any other is a Volume's name.
    pub volumes: Option<Vec<String>>,
    /// Directories in memory, each `PATH[:size=SIZE]`.
    pub tmpfs: Option<Vec<String>>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Limits {
    /// Not built yet.
    devices: Option<Value>,
    /// Not built yet.
    gpus: Option<Value>,
    /// Not built yet.
    ulimit: Option<Value>,
    /// Not built yet.
    sysctl: Option<Value>,
}

pub const UNBUILT: [&str; 17] = [
    "knows",
    "rateBps",
    "rateBurst",
    "cpuWeight",
    "cpuset",
    "ioWeight",
    "apparmor",
    "selinux",
    "userns",
    "hostPid",
    "hostIpc",
    "detect",
    "devices",
    "gpus",
    "ulimit",
    "sysctl",
    "logDriver",
];

//! Every field of a group may also stand flat, beside `disk`. The normal form is flat.

use delonix_sdk::prelude::*;
use delonix_shared_workload::values::{self, Port, Restart, Size};
use delonix_shared_workload::{NO_NETWORK, Reader, is_empty, refuse_unbuilt};

use crate::seed;

/// A virtual machine on qemu, which cloud-init sets up. Only another `disk` is a replace. Other changes
/// restart it, and keep what it has written.
#[derive(Clone, Serialize, Deserialize, JsonSchema, Spec)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("examples" = [
    { "disk": "out/one.raw", "memory": "32M", "terminationGracePeriodSeconds": 0 },
    { "disk": "out/two.raw", "memory": "48M", "terminationGracePeriodSeconds": 0, "vcpus": 2 },
]))]
#[schemars(extend("x-delonix-needs" = [
    { "apiVersion": "delonix.io/v1", "kind": "File", "metadata": { "name": "one" }, "spec": { "path": "out/one.raw", "content": "1" } },
    { "apiVersion": "delonix.io/v1", "kind": "File", "metadata": { "name": "two" }, "spec": { "path": "out/two.raw", "content": "2" } },
]))]
pub struct VirtualMachine {
    /// The path of a raw or qcow2 image. The machine writes to an overlay on a copy of it.
    #[schemars(length(min = 1))]
    pub disk: String,
    /// The size that its disk grows to, such as `20G`. It never shrinks.
    #[spec(hot)]
    pub disk_size: Option<String>,
    /// A Network's name, or `none`, the default. Or a group with that as its `name`.
    #[spec(hot)]
    pub network: Option<Network>,
    /// Ports of the machine that lead to it, each `[ADDRESS:]PORT:GUEST_PORT[/udp]`.
    #[spec(hot, set)]
    pub ports: Option<Vec<String>>,
    /// Volumes that the guest mounts, by 9p.
    #[spec(hot)]
    pub volumes: Option<Vec<Share>>,
    /// Whether it starts again after it has ended: `always` (the default), `on-failure` or `no`.
    #[spec(hot)]
    pub restart_policy: Option<String>,
    /// How long it has to power off; 60 if unset.
    #[spec(hot)]
    #[schemars(range(max = 600))]
    pub termination_grace_period_seconds: Option<u32>,
    /// The group of `vcpus` and `memory`.
    pub resources: Option<Resources>,
    #[serde(flatten)]
    pub flat_resources: Resources,
    /// The group of `kernel`, `initrd` and `cmdline`.
    pub boot: Option<Boot>,
    #[serde(flatten)]
    pub flat_boot: Boot,
    /// The group of `hostname`, `sshKeys` and `userData`.
    pub cloud_init: Option<CloudInit>,
    #[serde(flatten)]
    pub flat_cloud_init: CloudInit,
    /// Not built yet: it is always qemu.
    provider: Option<Value>,
    /// Not built yet.
    devices: Option<Value>,
    /// Not built yet.
    vnc: Option<Value>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Network {
    Name(String),
    Group(NetworkGroup),
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NetworkGroup {
    /// A Network's name.
    name: Option<String>,
    /// Not built yet.
    mode: Option<Value>,
    /// Not built yet.
    bridge: Option<Value>,
    /// Not built yet.
    static_ip: Option<Value>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Share {
    /// The Volume's name.
    pub name: String,
    /// Where the guest sees it.
    pub mount_path: String,
    /// Whether writing is refused.
    pub read_only: Option<bool>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema, Spec)]
#[serde(rename_all = "camelCase")]
pub struct Resources {
    /// Its processors; 1 if unset.
    #[spec(hot)]
    #[schemars(range(min = 1, max = 255))]
    pub vcpus: Option<u32>,
    /// Its memory, in powers of 1024; `1G` if unset.
    #[spec(hot)]
    pub memory: Option<String>,
    /// Not built yet.
    hugepages: Option<Value>,
    /// Not built yet.
    cpu_affinity: Option<Value>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema, Spec)]
pub struct Boot {
    /// The path of a kernel to boot, in place of the disk's own loader.
    #[spec(hot)]
    pub kernel: Option<String>,
    /// The path of its initrd.
    #[spec(hot)]
    pub initrd: Option<String>,
    /// Its command line.
    #[spec(hot)]
    pub cmdline: Option<String>,
    /// Not built yet: it boots by BIOS.
    firmware: Option<Value>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema, Spec)]
#[serde(rename_all = "camelCase")]
pub struct CloudInit {
    /// Its host name; the document's name if unset.
    #[spec(hot)]
    pub hostname: Option<String>,
    /// Public keys for the image's default user, each a key or `@PATH`.
    #[spec(hot)]
    pub ssh_keys: Option<Vec<String>>,
    /// Your own user data: its text, which starts with `#`, or `@PATH`. A change has cloud-init run anew.
    #[spec(hot, sensitive)]
    #[schemars(pattern(r"^([#@/.]|Content-Type:|\S+\.yaml$)"))]
    pub user_data: Option<String>,
    /// Not built yet.
    seed: Option<Value>,
}

const UNBUILT: [&str; 10] = [
    "provider",
    "devices",
    "vnc",
    "mode",
    "bridge",
    "staticIp",
    "hugepages",
    "cpuAffinity",
    "firmware",
    "seed",
];

impl VirtualMachine {
    pub fn network(&self) -> &str {
        match &self.network {
            Some(Network::Name(name)) => name,
            _ => NO_NETWORK,
        }
    }

    pub fn normalised(&self, reader: &Reader) -> Result<Self> {
        reader.refuse_stray_secrets(|steps| steps.last() == Some(&"userData"))?;
        let mut vm = self.flattened()?;
        // Another spelling must not be a replace.
        vm.disk = std::path::Path::new(&vm.disk)
            .components()
            .filter(|it| it.as_os_str() != ".")
            .collect::<std::path::PathBuf>()
            .display()
            .to_string();
        let (Resources { memory, .. }, CloudInit { ssh_keys, user_data, .. }) =
            (&mut vm.flat_resources, &mut vm.flat_cloud_init);
        for (field, size) in [("memory", memory), ("diskSize", &mut vm.disk_size)] {
            size.iter_mut().try_for_each(|size| reader.respell::<Size>(field, size))?;
        }
        vm.ports.iter_mut().flatten().try_for_each(|port| reader.respell::<Port>("ports", port))?;
        vm.restart_policy
            .iter_mut()
            .try_for_each(|policy| reader.respell::<Restart>("restartPolicy", policy))?;
        if let Some(written) = ssh_keys.take() {
            let read = |text: &String| {
                Ok(reader.read("sshKeys", text, seed::keys)?.unwrap_or(vec![text.clone()]))
            };
            *ssh_keys = Some(written.iter().map(read).collect::<Result<Vec<_>>>()?.concat());
        }
        *user_data = reader.optional("userData", user_data, seed::user_data)?.or(user_data.take());
        for share in vm.volumes.iter_mut().flatten() {
            share.mount_path = reader
                .read("volumes", &share.mount_path, values::mount_point)?
                .unwrap_or(share.mount_path.clone());
        }
        let Boot { kernel, initrd, cmdline, .. } = &vm.flat_boot;
        match vm.network() {
            "host" => Err(Error::invalid("a virtual machine cannot be on `host`")
                .field("network")
                .help("name a Network")),
            NO_NETWORK if vm.ports.is_some() => {
                Err(Error::invalid("it publishes a port, and is on no Network").field("ports"))
            }
            _ if kernel.is_none() && (initrd.is_some() || cmdline.is_some()) => {
                Err(Error::invalid("`initrd` and `cmdline` need `kernel`"))
            }
            _ => Ok(vm),
        }
    }

    fn flattened(&self) -> Result<Self> {
        let (mut flat, mut unbuilt) = (Fields::new(), Vec::new());
        let says = |value: &Value| !is_empty(value);
        for (name, value) in serde_json::from_value::<Fields>(serde_json::to_value(self)?)?
            .into_iter()
            .filter(|it| says(&it.1))
        {
            let inside = match value {
                Value::Object(inside) if !UNBUILT.contains(&name.as_str()) => inside,
                other => Fields::from_iter([(name.clone(), other)]),
            };
            for (field, value) in inside.into_iter().filter(|it| says(&it.1)) {
                let field = if field == "name" { name.clone() } else { field };
                if UNBUILT.contains(&&*field) {
                    unbuilt.push(if field == name { field } else { format!("{name}.{field}") });
                } else if flat.insert(field.clone(), value).is_some() {
                    return Err(Error::invalid(format!("`{field}` is set twice"))
                        .field(name)
                        .help("keep one"));
                }
            }
        }
        refuse_unbuilt(&unbuilt)?;
        Ok(serde_json::from_value(flat.into())?)
    }
}

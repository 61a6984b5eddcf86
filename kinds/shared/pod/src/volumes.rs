//! A Pod's volumes, and where its containers see them.

use std::collections::BTreeMap;

use delonix_sdk::files::EntryType;
use delonix_sdk::prelude::*;
use delonix_shared_workload::{Item, Mounted, Reader, Source, StoreKind, Workload, values};

use crate::env::StoreRef;
use crate::normalise::quantity;
use crate::spec::Container;

/// By name: its source, once that is known, and whether it is read-only.
pub type Volumes<'a> = BTreeMap<&'a str, (Option<Source>, bool)>;

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct VolumeMount {
    /// The name of one of the Pod's `volumes`.
    pub name: String,
    /// Where the container sees it.
    pub mount_path: String,
    /// Whether writing is refused.
    pub read_only: Option<bool>,
    /// The one file or directory of the volume to mount. A missing directory is made.
    pub sub_path: Option<String>,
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
    /// A ConfigMap, with a file for each key.
    pub config_map: Option<ConfigVolume>,
    /// A Volume's name: another spelling of `persistentVolumeClaim`.
    pub source: Option<String>,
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
    #[serde(flatten)]
    layout: Layout,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct ConfigVolume {
    #[serde(flatten)]
    store: StoreRef,
    #[serde(flatten)]
    layout: Layout,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Layout {
    /// The keys to give, and their files. If unset, each key is a file.
    items: Option<Vec<Item>>,
    /// The files' permissions, such as 0440, or 288 in decimal; 0644 if unset.
    default_mode: Option<values::Mode>,
}

impl Layout {
    fn source(
        &self,
        store: &StoreRef,
        kind: StoreKind,
        field: &str,
        reader: &Reader,
    ) -> Result<Option<Source>> {
        let items = self.items.clone().filter(|it| !it.is_empty());
        Ok(store
            .read(kind, field, reader)?
            .map(|store| Source::Files(store, items, self.default_mode)))
    }
}

/// Also gives the workload its directories in memory.
pub fn read<'a>(
    written: &'a [Volume],
    reader: &Reader,
    workload: &mut Workload,
) -> Result<Volumes<'a>> {
    let mut volumes = Volumes::new();
    for (at, volume) in written.iter().enumerate() {
        let field = format!("volumes[{at}]");
        let source = source(volume, &field, reader, workload)?;
        let claim = volume.persistent_volume_claim.as_ref();
        let read_only = claim.is_some_and(|claim| claim.read_only == Some(true));
        if volumes.insert(&volume.name, (source, read_only)).is_some() {
            let message = format!("two volumes are called `{}`", volume.name);
            return Err(Error::invalid(message).field(field));
        }
    }
    Ok(volumes)
}

pub fn mounts(
    container: &Container,
    field: &str,
    reader: &Reader,
    volumes: &Volumes,
) -> Result<Vec<Mounted>> {
    let mut mounts = Vec::new();
    for (at, mount) in container.volume_mounts.iter().flatten().enumerate() {
        let field = format!("{field}.volumeMounts[{at}]");
        let (source, read_only) = volumes.get(mount.name.as_str()).ok_or_else(|| {
            Error::invalid(format!("the Pod has no volume `{}`", mount.name))
                .field(format!("{field}.name"))
                .help("list it under `volumes`")
        })?;
        let field = format!("{field}.mountPath");
        let target = reader.read(&field, &mount.mount_path, values::mount_point)?;
        let read_only = *read_only || mount.read_only == Some(true);
        let known = source.clone().zip(target);
        mounts.extend(known.map(|(source, target)| Mounted {
            source,
            target,
            read_only,
            sub_path: mount.sub_path.clone(),
        }));
    }
    Ok(mounts)
}

fn source(
    volume: &Volume,
    field: &str,
    reader: &Reader,
    workload: &mut Workload,
) -> Result<Option<Source>> {
    let Volume { name, host_path, empty_dir, persistent_volume_claim, .. } = volume;
    reader.read(&format!("{field}.name"), name, values::name)?;
    match (host_path, empty_dir, persistent_volume_claim, &volume.secret, &volume.config_map) {
        (Some(host_path), None, None, None, None) => {
            let expected = match host_path.r#type.as_deref().unwrap_or_default() {
                "" => None,
                "Directory" => Some(EntryType::Directory),
                "File" => Some(EntryType::File),
                other => {
                    return Err(Error::invalid(format!("the type {other:?} is not built yet"))
                        .field(format!("{field}.hostPath.type"))
                        .help("write Directory or File; a document of that Kind can make it"));
                }
            };
            reader.read(field, &host_path.path, |path| Ok(Source::Path(path.into(), expected)))
        }
        (None, Some(directory), None, None, None) => {
            let field = format!("{field}.emptyDir.sizeLimit");
            let size = reader.optional(&field, &directory.size_limit, quantity)?;
            workload.scratch.insert(name.clone(), size.map(|size| size.0));
            Ok(Some(Source::Scratch(name.clone())))
        }
        (None, None, Some(claim), None, None) => {
            let field = format!("{field}.persistentVolumeClaim.claimName");
            Ok(reader.read(&field, &claim.claim_name, values::name)?.map(Source::Volume))
        }
        (None, None, None, Some(secret), None) => {
            let store = StoreRef { name: secret.secret_name.clone(), optional: secret.optional };
            secret.layout.source(&store, StoreKind::Secret, &format!("{field}.secret"), reader)
        }
        (None, None, None, None, Some(map)) => map.layout.source(
            &map.store,
            StoreKind::ConfigMap,
            &format!("{field}.configMap"),
            reader,
        ),
        _ => Err(Error::invalid(format!("the volume `{name}` must have exactly one source"))
            .field(field)
            .help(
                "give it `hostPath`, `emptyDir`, `persistentVolumeClaim`, `secret` or `configMap`",
            )),
    }
}

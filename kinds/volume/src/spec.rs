use delonix_sdk::files::Permissions;
use delonix_sdk::prelude::*;

use crate::{mount, usage};

const LOCAL: &str = "local";
const NFS: &str = "nfs";
pub const TMPFS: &str = "tmpfs";

/// A directory for data: a private one, one at `path`, a share of another Volume, an NFS export or
/// a tmpfs. Deleting a Volume that has no `path` deletes its data, unless that is on NFS. To rename
/// one, set `metadata.movedFrom`.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema, Spec)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("examples" = [
    { "driver": "local", "quota": "2G", "alertPct": 80 },
    { "path": "out/data", "quota": "512M", "alertPct": 95, "mode": "0750" },
    {},
]))]
pub struct Volume {
    /// What holds the data. `local`, `nfs` or `tmpfs`. The last two are mounts, and need root.
    #[serde(default = "local")]
    pub driver: String,
    /// A directory of your own for the data, which is removed only when it is empty. Missing
    /// parents are made. If unset, the data is kept in the user's data directory, and is deleted
    /// with the Volume. For a mount, this is the mount point.
    #[schemars(length(min = 1))]
    pub path: Option<String>,
    /// A size such as "2G", in powers of 1024. It is the size of a tmpfs. Elsewhere it is only
    /// watched: the status reports usage against it, and no write is ever refused.
    #[spec(hot)]
    pub quota: Option<String>,
    /// The percentage of `quota` from which the status warns; 90 if unset. It is only watched.
    #[spec(hot)]
    #[schemars(range(min = 1, max = 100))]
    pub alert_pct: Option<u8>,
    /// Makes this a subdirectory of another Volume, one for each namespace and name. Its data is
    /// deleted with it, unless that is on NFS.
    pub share: Option<Share>,
    /// An older spelling of `share.from`.
    pub storage_ref: Option<String>,
    /// An NFS export to mount. Its server needs a grant, and its data is never deleted.
    pub nfs: Option<Export>,
    /// An SMB share. Not built yet.
    pub cifs: Option<Value>,
    /// A WebDAV collection. Not built yet.
    pub webdav: Option<Value>,
    /// The same as `driver: tmpfs`: the data is in memory, and is lost at a restart.
    pub tmpfs: Option<bool>,
    /// With `driver: nfs`, another way to write `nfs`: `SERVER:/SHARE`.
    pub device: Option<String>,
    /// With commas between them: `ro`, `noexec`, `noatime`; for NFS also `soft`, `nolock`, `vers=`,
    /// `port=`, `timeo=`, `retrans=`, `rsize=` and `wsize=`.
    #[spec(renamed_from = "options")]
    pub mount_options: Option<String>,
    /// Its mode in octal, such as "0750".
    #[spec(hot)]
    #[schemars(pattern(r"^(0o|0)?[0-7]{3,4}$"))]
    pub mode: Option<String>,
    /// Its owner, by name or number.
    #[spec(hot)]
    pub owner: Option<String>,
    /// Its group, likewise.
    #[spec(hot)]
    pub group: Option<String>,
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema, Spec)]
#[serde(rename_all = "camelCase")]
pub struct Export {
    /// A host name or an IPv4 address.
    pub server: String,
    /// The absolute path that the server exports.
    pub share: String,
    /// The same as `ro` in `mountOptions`.
    pub read_only: Option<bool>,
    /// Another place for the Volume's `mountOptions`.
    pub mount_options: Option<String>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema, Spec)]
pub struct Share {
    /// The name of the Volume to carve it out of. It can follow a rename of that Volume; to name
    /// another is a replace.
    #[spec(hot, renamed_from = "storageRef")]
    #[schemars(length(min = 1))]
    pub from: String,
}

fn local() -> String {
    LOCAL.into()
}

/// Refuses what is not built or does not fit together, and leaves one spelling of the rest.
pub fn normalise(document: &Document<Volume>) -> Result<Volume> {
    let mut volume = document.spec.clone();
    for (field, value) in [("cifs", volume.cifs.take()), ("webdav", volume.webdav.take())] {
        if value.is_some_and(|value| !is_empty(&value)) {
            return Err(not_built(&format!("`{field}`")).field(field));
        }
    }
    volume.device.take_if(|device| device.is_empty());
    volume.mount_options.take_if(|options| options.is_empty());
    if ["driver", "device", "nfs", "mountOptions"].iter().all(|field| document.is_known(field)) {
        settle_driver(&mut volume)?;
        settle_options(&mut volume)?;
        check_mount(&volume)?;
    }
    if let Some(quota) = volume.quota.as_ref().filter(|_| document.is_known("quota")) {
        usage::quota_bytes(quota)?;
    }
    if let Some(from) = volume.storage_ref.take()
        && volume.share.replace(Share { from }).is_some()
    {
        return Err(Error::invalid("`share` and `storageRef` are both set")
            .field("storageRef")
            .help("keep `share`"));
    }
    if volume.share.is_some() && volume.path.is_some() {
        return Err(Error::invalid("a share lives inside its parent, so it has no `path`")
            .field("path")
            .help("take `path` out, or set it on the parent"));
    }
    volume.set_permissions(match volume.path {
        Some(_) => volume.permissions().normalised(document)?,
        None => volume.permissions().respelt(document)?,
    });
    Ok(volume)
}

/// Folds `device` into `nfs`, and makes `driver` agree with the other fields.
fn settle_driver(volume: &mut Volume) -> Result<()> {
    if let Some(device) = volume.device.take() {
        let export =
            device.split_once(':').filter(|_| volume.driver == NFS && volume.nfs.is_none());
        let (server, share) = export.ok_or_else(|| {
            Error::invalid("`device` is SERVER:/SHARE, with `driver: nfs` and no `nfs`")
                .field("device")
        })?;
        volume.nfs =
            Some(Export { server: server.into(), share: share.into(), ..Export::default() });
    }
    let is_tmpfs = volume.tmpfs.take() == Some(true);
    let driver = match (volume.driver.as_str(), volume.nfs.is_some(), is_tmpfs) {
        ("" | LOCAL, false, false) => LOCAL,
        ("" | LOCAL | NFS, true, false) => NFS,
        ("" | LOCAL, false, true) | (TMPFS, false, _) => TMPFS,
        (NFS, false, false) => {
            return Err(Error::invalid("the driver \"nfs\" needs an export")
                .field("driver")
                .help("add `nfs: {server: HOST, share: /PATH}`"));
        }
        ("" | LOCAL | NFS | TMPFS, ..) => {
            return Err(Error::invalid("it cannot be both NFS and a tmpfs").field("driver"));
        }
        (other, ..) => return Err(not_built(&format!("the driver {other:?}")).field("driver")),
    };
    volume.driver = driver.into();
    Ok(())
}

/// Folds the options in `nfs` into the Volume's own.
fn settle_options(volume: &mut Volume) -> Result<()> {
    let Some(export) = &mut volume.nfs else { return Ok(()) };
    if let Some(options) = export.mount_options.take().filter(|it| !it.is_empty())
        && volume.mount_options.replace(options).is_some()
    {
        return Err(Error::invalid("`mountOptions` and `nfs.mountOptions` are both set")
            .field("nfs.mountOptions")
            .help("keep one"));
    }
    if export.read_only.take() == Some(true) {
        // Last, so that it outweighs an `rw`.
        let others = volume.mount_options.take();
        volume.mount_options = Some(others.map_or_else(|| "ro".into(), |it| it + ",ro"));
    }
    Ok(())
}

fn check_mount(volume: &Volume) -> Result<()> {
    if let Some(Export { server, share, .. }) = &volume.nfs {
        if server.is_empty()
            || !server.chars().all(|c| c.is_ascii_alphanumeric() || ".-".contains(c))
        {
            return Err(Error::invalid(format!(
                "{server:?} is not a host name or an IPv4 address"
            ))
            .field("nfs.server"));
        }
        if !share.starts_with('/') {
            return Err(
                Error::invalid(format!("{share:?} is not an absolute path")).field("nfs.share")
            );
        }
    }
    match mount::of(volume)? {
        None if volume.mount_options.is_some() => {
            Err(Error::invalid("a local Volume is not a mount, so it has no `mountOptions`")
                .field("mountOptions"))
        }
        Some(_) if volume.share.is_some() || volume.storage_ref.is_some() => {
            Err(Error::invalid("a share lives inside its parent, so it is not a mount")
                .field("share")
                .help("set the driver on the parent"))
        }
        _ => Ok(()),
    }
}

fn is_empty(value: &Value) -> bool {
    match value {
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        other => other.is_null() || other == false,
    }
}

fn not_built(what: &str) -> Error {
    Error::invalid(format!("{what} is not built yet: a Volume is local, NFS or a tmpfs"))
        .help("mount it yourself, and give the mount point as `path`")
}

// `#[serde(flatten)]` would add a tenth to the component's size.
impl Volume {
    pub fn permissions(&self) -> Permissions {
        Permissions {
            mode: self.mode.clone(),
            owner: self.owner.clone(),
            group: self.group.clone(),
        }
    }

    pub fn set_permissions(&mut self, Permissions { mode, owner, group }: Permissions) {
        (self.mode, self.owner, self.group) = (mode, owner, group);
    }
}

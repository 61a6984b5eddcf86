use delonix_sdk::prelude::*;

use crate::usage;

/// A directory for data: a private one, one at `path`, or a share of another Volume.
/// Deleting or renaming a Volume that has no `path` deletes its data.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema, Spec)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("examples" = [
    { "driver": "local", "quota": "2G", "alertPct": 80 },
    { "path": "out/data", "quota": "512M", "alertPct": 95 },
    {},
]))]
pub struct Volume {
    /// What holds the data. Only `local` is built.
    #[serde(default = "local")]
    pub driver: String,
    /// A directory of your own for the data, which is removed only when it is empty. Missing
    /// parents are made. If unset, the data is kept in the user's data directory, and is deleted
    /// with the Volume.
    #[schemars(length(min = 1))]
    pub path: Option<String>,
    /// A size such as "2G", in powers of 1024. It is only watched: the status reports usage
    /// against it, and no write is ever refused.
    #[spec(hot)]
    pub quota: Option<String>,
    /// The percentage of `quota` from which the status warns; 90 if unset. It is only watched.
    #[spec(hot)]
    #[schemars(range(min = 1, max = 100))]
    pub alert_pct: Option<u8>,
    /// Makes this a subdirectory of another Volume, one for each namespace and name. Its data is
    /// deleted with it.
    pub share: Option<Share>,
    /// An older spelling of `share.from`.
    pub storage_ref: Option<String>,
    /// An NFS export. Not built yet.
    pub nfs: Option<Value>,
    /// An SMB share. Not built yet.
    pub cifs: Option<Value>,
    /// A WebDAV collection. Not built yet.
    pub webdav: Option<Value>,
    /// A file system in memory. Not built yet.
    pub tmpfs: Option<Value>,
    /// A device or export to mount. Not built yet.
    pub device: Option<Value>,
    /// Options for the mount. Not built yet.
    #[spec(renamed_from = "options")]
    pub mount_options: Option<Value>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema, Spec)]
pub struct Share {
    /// The name of the Volume to carve it out of.
    #[spec(renamed_from = "storageRef")]
    #[schemars(length(min = 1))]
    pub from: String,
}

fn local() -> String {
    "local".into()
}

/// Refuses what is not built or does not fit together, and leaves one spelling of the rest.
pub fn normalise(document: &Document<Volume>) -> Result<Volume> {
    let mut volume = document.spec.clone();
    for (field, value) in [
        ("nfs", volume.nfs.take()),
        ("cifs", volume.cifs.take()),
        ("webdav", volume.webdav.take()),
        ("tmpfs", volume.tmpfs.take()),
        ("device", volume.device.take()),
        ("mountOptions", volume.mount_options.take()),
    ] {
        if value.is_some_and(|value| !is_empty(&value)) {
            return Err(not_built(&format!("`{field}`")).field(field));
        }
    }
    if volume.driver.is_empty() {
        volume.driver = local();
    }
    if document.is_known("driver") && volume.driver != "local" {
        return Err(not_built(&format!("the driver {:?}", volume.driver)).field("driver"));
    }
    if let Some(quota) = volume.quota.as_ref().filter(|_| document.is_known("quota")) {
        usage::parse_size(quota)?;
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
    Ok(volume)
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
    Error::invalid(format!("{what} is not built yet: a Volume is a local directory or a share"))
        .help("mount it yourself, and give the mount point as `path`")
}

//! The Kind `Storage`.

use delonix_sdk::prelude::*;

/// An older way to write a Volume, with the type of storage as a field.
#[derive(Deserialize, JsonSchema, Spec)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("examples" = [
    { "type": "local", "quota": "2G", "alertPct": 80 },
    { "path": "out/data" },
]))]
struct Storage {
    /// `local`, the default, `nfs` or `tmpfs`. `cifs` and `webdav` are not built yet.
    r#type: Option<String>,
    /// The server, for `nfs`.
    server: Option<String>,
    /// The export on that server.
    share: Option<String>,
    /// Options for the mount, as a Volume has them.
    mount_options: Option<String>,
    /// A directory of your own for the data.
    path: Option<String>,
    /// A size such as "2G". It is the size of a tmpfs, and elsewhere is only watched.
    quota: Option<String>,
    /// The percentage of `quota` from which the status warns; 90 if unset.
    // It may still hold the text of a reference.
    #[schemars(with = "Option<u8>", range(min = 1, max = 100))]
    alert_pct: Option<Value>,
}

impl Lower for Storage {
    const FACTS: Facts =
        Facts::sugar("Storage", "storages", "storage.delonix.io/v1alpha1", &["Volume"])
            .also_accepts(&["delonix.io/v1"])
            .domain("storage")
            .stack_group(&["storages", "storage"]);

    fn lower(documents: Vec<Document<Self>>, lowering: &mut Lowering) {
        for document in &documents {
            match document.spec.as_volume() {
                Ok(spec) => lowering.emit(Lowered::in_place_of(document, "Volume", spec)),
                Err(error) => lowering.reject(&document.key, error),
            }
        }
    }
}

impl Storage {
    fn as_volume(&self) -> Result<Value> {
        let mut volume = json!({
            "path": self.path,
            "quota": self.quota,
            "alertPct": self.alert_pct,
            "mountOptions": self.mount_options,
        });
        match (self.r#type.as_deref().unwrap_or("local"), &self.server, &self.share) {
            ("local", None, None) => {}
            ("tmpfs", None, None) => volume["driver"] = "tmpfs".into(),
            (nearby @ ("local" | "tmpfs"), server, _) => {
                let field = if server.is_some() { "server" } else { "share" };
                return Err(Error::invalid(format!("{nearby} storage has no `{field}`"))
                    .field(field)
                    .help("take it out, or set `type`"));
            }
            (remote @ ("nfs" | "cifs" | "webdav"), Some(server), Some(share)) => {
                volume[remote] = json!({ "server": server, "share": share });
            }
            (remote @ ("nfs" | "cifs" | "webdav"), ..) => {
                let message = format!("{remote} storage needs `server` and `share`");
                return Err(Error::invalid(message).field("type"));
            }
            (other, ..) => {
                return Err(Error::invalid(format!("{other:?} is not a type of storage"))
                    .field("type")
                    .help("the types are local, tmpfs, nfs, cifs and webdav"));
            }
        }
        Ok(volume)
    }
}

export_kind!(lower Storage);

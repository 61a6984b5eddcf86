//! The Kind `ShareVolume`.

use delonix_sdk::prelude::*;

/// An older way to write a Volume that has `share`.
#[derive(Deserialize, JsonSchema, Spec)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("examples" = [
    { "storageRef": "data", "quota": "5G", "alertPct": 80 },
    { "storageRef": "archive" },
]))]
#[schemars(extend("x-delonix-needs" = [
    { "apiVersion": "delonix.io/v1", "kind": "Volume", "metadata": { "name": "data" } },
    { "apiVersion": "delonix.io/v1", "kind": "Volume", "metadata": { "name": "archive" } },
]))]
struct ShareVolume {
    /// The name of the Volume to carve it out of.
    storage_ref: String,
    /// A size such as "2G". It is only watched: no write is ever refused.
    quota: Option<String>,
    /// The percentage of `quota` from which the status warns; 90 if unset.
    // It may still hold the text of a reference.
    #[schemars(with = "Option<u8>", range(min = 1, max = 100))]
    alert_pct: Option<Value>,
}

impl Lower for ShareVolume {
    const FACTS: Facts =
        Facts::sugar("ShareVolume", "sharevolumes", "storage.delonix.io/v1alpha1", &["Volume"])
            .also_accepts(&["delonix.io/v1"])
            .domain("storage")
            .namespaced(Namespaced::PerDocument);

    fn lower(documents: Vec<Document<Self>>, lowering: &mut Lowering) {
        for document in &documents {
            let Self { storage_ref, quota, alert_pct } = &document.spec;
            let spec =
                json!({ "share": { "from": storage_ref }, "quota": quota, "alertPct": alert_pct });
            lowering.emit(Lowered::in_place_of(document, "Volume", spec));
        }
    }
}

export_kind!(lower ShareVolume);

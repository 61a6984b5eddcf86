//! The Kind `ConfigMap`. Its record only shows that it is there: workloads read its outputs.

use std::collections::BTreeMap;

use delonix_sdk::prelude::*;

/// As in Kubernetes.
const LARGEST: usize = 1 << 20;

/// Texts that are no secret, which the workloads of its namespace take as variables or files.
#[derive(Serialize, Deserialize, JsonSchema, Spec)]
#[schemars(extend("examples" = [
    { "data": { "LOG_LEVEL": "info" } },
    { "data": { "LOG_LEVEL": "debug", "app.conf": "workers = 2\n" } },
]))]
struct ConfigMap {
    /// The texts by key. A change restarts the containers that use it.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[spec(hot)]
    data: BTreeMap<String, String>,
}

impl ConfigMap {
    fn outputs(&self) -> [(&'static str, Value); 2] {
        [("data", json!(self.data)), ("keys", self.data.keys().cloned().collect())]
    }

    fn observed(self) -> Observed<Self> {
        self.outputs().into_iter().fold(Observed::new(self), |all, (name, it)| all.output(name, it))
    }
}

fn name_of(key: &Key) -> String {
    format!("{}/{}", key.namespace.as_deref().unwrap_or("default"), key.name)
}

impl Kind for ConfigMap {
    const FACTS: Facts = Facts::primary("ConfigMap", "configmaps", "core.delonix.io/v1alpha1")
        .also_accepts(&["delonix.io/v1"])
        .short(&["cm"])
        .domain("storage")
        .namespaced(Namespaced::Always)
        .outputs(&[("data", "Its texts by key."), ("keys", "Their names.")])
        .columns(&["keys"]);

    fn desired(document: Document<Self>) -> Result<Wanted<Self>> {
        if let Some(pointer) = document.sensitive.first() {
            // The host overlooks `invalid` in a value that is not known yet, and this holds anyway.
            let refusal =
                if document.unknown.contains(pointer) { Error::conflict } else { Error::invalid };
            return Err(refusal("a ConfigMap cannot hold a sensitive value")
                .field("data")
                .help("declare a Secret"));
        } else if serde_json::to_string(&document.spec)?.len() > LARGEST {
            return Err(Error::invalid("it holds more than 1 MiB").field("data"));
        }
        let wanted =
            Wanted::new(&document.spec).id(format!("configmap:{}", name_of(&document.key)));
        let known = document
            .spec
            .outputs()
            .into_iter()
            .filter(|(name, _)| *name == "keys" || document.is_known("data"));
        Ok(known.fold(wanted, |all, (name, it)| all.output(name, it)))
    }

    fn actual(target: &Target<Self>) -> Result<Option<Observed<Self>>> {
        let Some(record) = records::get(&name_of(&target.key))? else { return Ok(None) };
        Ok(Some(serde_json::from_str::<Self>(&record)?.observed()))
    }

    fn converge(change: &Change<Self>) -> Result<Observed<Self>> {
        records::put(&name_of(&change.target.key), &serde_json::to_string(change.spec())?)?;
        Ok(Self { data: change.spec().data.clone() }.observed())
    }

    fn remove(target: &Target<Self>) -> Result<()> {
        records::remove(&name_of(&target.key))
    }
}

export_kind!(ConfigMap);

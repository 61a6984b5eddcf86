//! What is noted in the labels of a pod and its containers. Any value may hold a secret, so only
//! digests are kept, under a key of the pod's own.

use delonix_sdk::containers::{Container, Labels, Pod};
use delonix_sdk::prelude::*;
use sha2::{Digest, Sha256};

/// Of a container: all that it was started with, and the part of that which no field shows.
pub const LAUNCH: &str = "launch";
pub const INPUTS: &str = "inputs";
/// The single files that it has mounted, as they were then.
pub const FILES: &str = "files";
/// The `reloadOn` that it has seen.
pub const RELOADED: &str = "reloaded";
/// The Secrets that it was given by name, and a digest of them.
pub const SECRETS: &str = "secrets";
/// An operator has stopped it.
pub const STOPPED: &str = "stopped";

/// Stands for a value of which only the digest is left.
const FORGOTTEN: &str = "(an earlier value)";

pub struct Notary {
    key: String,
}

impl Notary {
    pub fn of(pod: &str) -> Result<Self> {
        let key = containers::fingerprint(pod, "notes")?;
        Ok(Self { key: key.ok_or_else(|| Error::transient("it was removed meanwhile"))? })
    }

    pub fn digest(&self, value: &Value) -> String {
        hex::encode(Sha256::digest(format!("{}{value}", self.key)))
    }

    /// The names, and then the digest of what those Secrets hold now.
    pub fn secrets(&self, names: &[&str]) -> Result<String> {
        let values = names.iter().map(|name| secrets::get(name)).collect::<Result<Vec<_>>>()?;
        Ok([names, &[&self.digest(&json!(values))]].concat().join(" "))
    }

    /// A pod's labels, once it has been brought to these fields.
    pub fn labels(&self, fields: &Fields) -> Labels {
        fields.iter().map(|(name, value)| (name.clone(), self.digest(value))).collect()
    }

    /// The fields that a pod was last brought to, recognised among those that are `known`.
    pub fn recall(&self, pod: &Pod, known: &[&Fields]) -> Fields {
        let recall = |(name, digest): (&String, &String)| {
            let mut values = known.iter().filter_map(|fields| fields.get(name));
            let value = values.find(|value| self.digest(value) == *digest);
            (name.clone(), value.cloned().unwrap_or_else(|| FORGOTTEN.into()))
        };
        pod.labels.iter().map(recall).collect()
    }
}

/// A spec as the host has it, with no nulls.
pub fn fields(spec: &impl Serialize) -> Result<Fields> {
    fn drop_nulls(value: &mut Value) {
        match value {
            Value::Object(fields) => {
                fields.retain(|_, field| !field.is_null());
                fields.values_mut().for_each(drop_nulls);
            }
            Value::Array(items) => items.iter_mut().for_each(drop_nulls),
            _ => {}
        }
    }
    let mut value = serde_json::to_value(spec)?;
    drop_nulls(&mut value);
    Ok(serde_json::from_value(value)?)
}

pub fn has(container: &Container, label: &str, value: &str) -> bool {
    container.labels.get(label).is_some_and(|noted| noted == value)
}

pub fn is_stopped(container: &Container) -> bool {
    container.labels.contains_key(STOPPED) && !container.is_running()
}

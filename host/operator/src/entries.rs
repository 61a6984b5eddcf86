//! The state's key-value spaces: a Kind's records in ConfigMaps, and `secrets` in Secrets.

use std::collections::{BTreeMap, HashMap};

use delonix_model::{Code, Diagnostic, Fields, Remedy};
use delonix_state::{CASE_SPACES, HOST, RUNS, SEALED, SECRETS};
use serde_json::{Value, json};
use tokio::sync::Mutex;

use crate::Share;
use crate::api::{self, Api, Collection, Result, short_digest};
use crate::vault::{self, Vault};

const LABEL: &str = "delonix.io/records";
/// The history is not kept: the objects' events tell it.
const UNSAVED: [&str; 2] = [HOST.name, RUNS];

/// Of one namespace.
pub struct Entries {
    api: Api,
    namespace: String,
    share: Share,
    /// The spaces that only this share writes.
    known: Mutex<HashMap<String, BTreeMap<String, String>>>,
}

impl Entries {
    pub fn new(api: Api, namespace: &str, share: Share) -> Self {
        let known = UNSAVED.map(|space| (space.into(), BTreeMap::new()));
        Self { api, namespace: namespace.into(), share, known: Mutex::new(known.into()) }
    }

    fn collection(&self, plural: &str) -> Collection {
        self.api.collection("v1", Some(&self.namespace), plural)
    }

    fn is_ours_alone(space: &str) -> bool {
        UNSAVED.contains(&space) || CASE_SPACES.contains(&space)
    }

    /// A Kind's records are its node's, however the Kinds are split.
    fn label(&self, space: &str) -> String {
        short_digest(&(
            space,
            &self.share.node,
            Self::is_ours_alone(space).then(|| self.share.name()),
        ))
    }

    fn name(&self, space: &str, key: &str) -> String {
        format!("delonix-record-{}", short_digest(&(self.label(space), key)))
    }

    pub async fn get(&self, space: &str, key: &str) -> Result<Option<String>> {
        if space == SECRETS {
            return Ok(self.secret(key).await?.map(|secret| values(&secret).to_string()));
        } else if Self::is_ours_alone(space) {
            return Ok(self
                .list(space, key)
                .await?
                .into_iter()
                .find(|it| it.0 == key)
                .map(|it| it.1));
        }
        match self.collection("configmaps").get(&self.name(space, key)).await? {
            Some(found) => self.value(&found).await.map(Some),
            None => Ok(None),
        }
    }

    pub async fn list(&self, space: &str, prefix: &str) -> Result<Vec<(String, String)>> {
        let select = |all: &BTreeMap<String, String>| {
            let from = all.range(prefix.to_owned()..).take_while(|it| it.0.starts_with(prefix));
            from.map(|(key, value)| (key.clone(), value.clone())).collect()
        };
        let mut known =
            if Self::is_ours_alone(space) { Some(self.known.lock().await) } else { None };
        if let Some(all) = known.as_ref().and_then(|known| known.get(space)) {
            return Ok(select(all));
        }
        let mut all = BTreeMap::new();
        for found in self.collection("configmaps").list(LABEL, &self.label(space)).await? {
            all.insert(
                found["data"]["key"].as_str().unwrap_or_default().into(),
                self.value(&found).await?,
            );
        }
        let selected = select(&all);
        if let Some(known) = &mut known {
            known.insert(space.into(), all);
        }
        Ok(selected)
    }

    pub async fn swap(
        &self,
        space: &str,
        key: &str,
        expected: Option<&str>,
        value: Option<&str>,
    ) -> Result<bool> {
        if space == SECRETS {
            return self.set_secret(key, value).await;
        } else if !Self::is_ours_alone(space) {
            return self.store(space, key, Some(expected), value).await;
        }
        self.list(space, key).await?;
        let mut known = self.known.lock().await;
        let all = known.entry(space.into()).or_default();
        let swapped = all.get(key).map(String::as_str) == expected
            && (UNSAVED.contains(&space) || self.store(space, key, None, value).await?);
        match value {
            Some(value) if swapped => _ = all.insert(key.into(), value.into()),
            None if swapped => _ = all.remove(key),
            _ => {}
        }
        Ok(swapped)
    }

    async fn value(&self, found: &Value) -> Result<String> {
        let Some(tag) = found["data"]["sealed"].as_str() else {
            return Ok(found["data"]["value"].as_str().unwrap_or_default().into());
        };
        let name = found["metadata"]["name"].as_str().unwrap_or_default();
        let value =
            Vault { secrets: self.collection("secrets"), name: name.into() }.get(tag).await?;
        let lost = || {
            format!("the Secret {name} is gone; restore it, or delete the ConfigMap of that name")
        };
        value.ok_or_else(|| Diagnostic::new(Code::StateUnusable, lost()))
    }

    /// A namespace that is being deleted takes no new record, and would delete it at once. That
    /// must not fail the removals that it waits for.
    async fn store(
        &self,
        space: &str,
        key: &str,
        expected: Option<Option<&str>>,
        value: Option<&str>,
    ) -> Result<bool> {
        match self.write(space, key, expected, value).await {
            Err(error) if error.remedy == Some(Remedy::Wait) => Ok(true),
            stored => stored,
        }
    }

    async fn write(
        &self,
        space: &str,
        key: &str,
        expected: Option<Option<&str>>,
        value: Option<&str>,
    ) -> Result<bool> {
        let (maps, name) = (self.collection("configmaps"), self.name(space, key));
        let found = maps.get(&name).await?.unwrap_or_default();
        let current = if found.is_null() { None } else { Some(self.value(&found).await?) };
        if expected.is_some_and(|expected| expected != current.as_deref()) {
            return Ok(false);
        }
        let (tag, version) =
            (found["data"]["sealed"].as_str(), found["metadata"]["resourceVersion"].as_str());
        let vault = Vault { secrets: self.collection("secrets"), name: name.clone() };
        let mut data = json!({"space": space, "key": key});
        match value {
            Some(value) if value.starts_with(SEALED) => {
                data["sealed"] = vault.put(value, tag.zip(current.as_deref()), None).await?.into();
            }
            _ => data["value"] = value.into(),
        }
        let metadata =
            json!({"name": name, "resourceVersion": version, "labels": {LABEL: self.label(space)}});
        let map =
            json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data});
        let stored = match value {
            Some(_) => maps.put(&map).await?.is_some(),
            None => found.is_null() || maps.delete(&name, version).await?,
        };
        if stored && tag.is_some() && data["sealed"].is_null() {
            vault.remove().await?;
        }
        Ok(stored)
    }

    async fn secret(&self, name: &str) -> Result<Option<Value>> {
        match self.collection("secrets").get(name).await? {
            Some(secret) if secret["metadata"]["labels"][vault::LABEL].is_string() => {
                Err(Diagnostic::new(
                    Code::SecretDenied,
                    format!("the Secret {name} is the operator's own"),
                ))
            }
            found => Ok(found),
        }
    }

    async fn set_secret(&self, name: &str, json: Option<&str>) -> Result<bool> {
        let (secrets, found) = (self.collection("secrets"), self.secret(name).await?);
        let Some(json) = json else { return secrets.delete(name, None).await.map(|_| true) };
        let values: BTreeMap<String, String> =
            serde_json::from_str(json.trim_start_matches(SEALED)).map_err(|_| {
                Diagnostic::new(Code::StateUnusable, "a secret's values are damaged")
            })?;
        let metadata =
            json!({"name": name, "labels": {"app.kubernetes.io/managed-by": api::MANAGER}});
        let mut secret = found
            .unwrap_or_else(|| json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata}));
        // What is not text was never shown to the Kind, so it cannot have meant to drop that.
        let mut data = secret["data"].as_object().cloned().unwrap_or_default();
        data.retain(|_, value| vault::decode(value).is_none());
        data.extend(values.iter().map(|(key, value)| (key.clone(), vault::encode(value))));
        secret["data"] = data.into();
        Ok(secrets.put(&secret).await?.is_some())
    }
}

/// Those that are text.
fn values(secret: &Value) -> Value {
    let data = secret["data"].as_object().into_iter().flatten();
    Fields::from_iter(
        data.filter_map(|(key, value)| Some((key.clone(), vault::decode(value)?.into()))),
    )
    .into()
}

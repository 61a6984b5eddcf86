//! A container's variables.

use delonix_sdk::prelude::*;
use delonix_shared_workload::{Fact, Member, Reader, Store, StoreKind, values};

use crate::spec::Container;

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Variable {
    /// Its name.
    pub name: String,
    /// Its value, in which `$(OTHER)` stands for another's.
    pub value: Option<String>,
    /// In place of `value`.
    pub value_from: Option<ValueFrom>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ValueFrom {
    /// One value of a Secret.
    pub secret_key_ref: Option<KeyRef>,
    /// One value of a ConfigMap.
    pub config_map_key_ref: Option<KeyRef>,
    /// Something of the Pod's own.
    pub field_ref: Option<FieldRef>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct KeyRef {
    #[serde(flatten)]
    pub store: StoreRef,
    /// One of its keys.
    pub key: String,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FieldRef {
    /// `metadata.name`, `metadata.namespace`, `metadata.labels['KEY']`, `metadata.annotations['KEY']`,
    /// `status.podIP` or `status.hostIP`.
    pub field_path: String,
    /// Only a comment.
    pub api_version: Option<String>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct EnvFrom {
    /// A Secret.
    pub secret_ref: Option<StoreRef>,
    /// A ConfigMap.
    pub config_map_ref: Option<StoreRef>,
    /// What is put before each key.
    pub prefix: Option<String>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct StoreRef {
    /// Its name.
    pub name: String,
    /// Whether it may be missing.
    pub optional: Option<bool>,
}

impl StoreRef {
    pub fn read(&self, kind: StoreKind, field: &str, reader: &Reader) -> Result<Option<Store>> {
        let name = reader.read(field, &self.name, values::name)?;
        Ok(name.map(|name| Store { kind, name, optional: self.optional == Some(true) }))
    }
}

impl Variable {
    /// Replaces a `fieldRef` to a label or an annotation with its value, which the document has.
    pub fn fill_in(&mut self, reader: &Reader) {
        let path = self
            .value_from
            .as_ref()
            // One with a second source stays, for `add` to refuse.
            .filter(|it| it.secret_key_ref.is_none() && it.config_map_key_ref.is_none())
            .and_then(|it| it.field_ref.as_ref()?.field_path.strip_prefix("metadata."));
        if let Some((map @ ("labels" | "annotations"), key)) =
            path.and_then(|it| it.strip_suffix("']")?.split_once("['"))
        {
            let value =
                reader.metadata.get(map).and_then(|it| it[key].as_str()).unwrap_or_default();
            (self.value, self.value_from) = (Some(value.into()), None);
        }
    }
}

fn fact(path: &str) -> Result<Fact> {
    match path {
        "metadata.name" => Ok(Fact::Name),
        "metadata.namespace" => Ok(Fact::Namespace),
        "status.podIP" | "status.podIPs" => Ok(Fact::Address),
        "status.hostIP" | "status.hostIPs" => Ok(Fact::Gateway),
        _ => Err(Error::invalid(format!("a Pod here has no field {path:?}"))
            .help("write metadata.name, metadata.namespace, metadata.labels['KEY'], status.podIP or status.hostIP")),
    }
}

pub fn add(member: &mut Member, container: &Container, field: &str, reader: &Reader) -> Result<()> {
    let not_one = |field: &str| Error::invalid("it must have exactly one source").field(field);
    for (at, from) in container.env_from.iter().flatten().enumerate() {
        let field = format!("{field}.envFrom[{at}]");
        let store = match (&from.secret_ref, &from.config_map_ref) {
            (Some(it), None) => it.read(StoreKind::Secret, &field, reader)?,
            (None, Some(it)) => it.read(StoreKind::ConfigMap, &field, reader)?,
            _ => return Err(not_one(&field)),
        };
        member.env_from.extend(store.map(|store| (store, from.prefix.clone().unwrap_or_default())));
    }
    for (at, variable) in container.env.iter().flatten().enumerate() {
        let field = format!("{field}.env[{at}]");
        let Some(name) = reader.read(&field, &variable.name, values::variable_name)? else {
            continue;
        };
        let (kind, from) = match variable
            .value_from
            .as_ref()
            .map(|it| (&it.secret_key_ref, &it.config_map_key_ref, &it.field_ref))
        {
            Some((Some(it), None, None)) => (StoreKind::Secret, it),
            Some((None, Some(it), None)) => (StoreKind::ConfigMap, it),
            Some((None, None, Some(it))) => {
                member
                    .env_facts
                    .extend(reader.read(&field, &it.field_path, fact)?.map(|fact| (name, fact)));
                continue;
            }
            Some(_) => return Err(not_one(&field)),
            None => {
                member.spec.env.entry(name).or_insert(variable.value.clone().unwrap_or_default());
                continue;
            }
        };
        let store = from.store.read(kind, &field, reader)?.filter(|_| !reader.is_gap(&from.key));
        member.env_keys.extend(store.map(|store| (name, (store, from.key.clone()))));
    }
    Ok(())
}

//! The spec, which is the object itself.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use delonix_sdk::prelude::*;

use crate::{builtin, scalar};

/// The annotation that names the stack.
pub const STAMP: &str = "delonix.io/stack";
/// Where a Secret's `data` is kept, since a mark on `data` would hide a ConfigMap's too.
pub const SECRET_DATA: &str = "secretData";

/// Where `kubectl apply` keeps a copy of the object.
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
const SET_BY_THE_SERVER: [&str; 8] = [
    "creationTimestamp",
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "generation",
    "managedFields",
    "resourceVersion",
    "selfLink",
    "uid",
];

/// Any Kubernetes object, as `kubectl apply` takes it. It is kept by server-side apply.
#[derive(Clone, Serialize, Deserialize, JsonSchema, Spec)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-delonix-unquoted" = "unquoted"))]
#[schemars(extend("additionalProperties" = { "x-delonix-hot": true }, "examples" = [
    {
        "apiVersion": "v1", "kind": "Secret",
        "metadata": { "name": "example", "namespace": "default" },
    },
    {
        "apiVersion": "v1", "kind": "Secret",
        "metadata": { "name": "example", "namespace": "default" },
        "stringData": { "password": "correct-horse" },
    },
    {
        "apiVersion": "v1", "kind": "ConfigMap",
        "metadata": { "name": "example", "namespace": "default", "labels": { "team": "web" } },
        "data": { "greeting": "hello" },
    },
]))]
pub struct KubernetesObject {
    /// Such as `apps/v1`. Another version changes it in place; another group is a replace.
    #[spec(hot)]
    #[schemars(regex(pattern = "^([a-z0-9][a-z0-9.-]*/)?[a-z0-9][a-z0-9-]*$"))]
    pub api_version: String,
    /// Such as `Deployment`.
    #[schemars(regex(pattern = "^[A-Za-z][A-Za-z0-9-]*$"))]
    pub kind: String,
    /// The object's own metadata.
    pub metadata: Metadata,
    /// A Secret's values, as text. They are sent as `data`.
    #[spec(hot, sensitive)]
    string_data: Option<BTreeMap<String, String>>,
    /// A Secret's `data`, under the name that a plan shows.
    #[spec(hot, sensitive)]
    #[schemars(extend("examples" = [{ "password": "YmF0dGVyeS1zdGFwbGU=" }]))]
    secret_data: Option<BTreeMap<String, String>>,
    /// Filled in by the host: where a custom resource has such words as `False` or `0400` without quotes.
    #[spec(hot)]
    unquoted: Option<Vec<String>>,
    #[serde(flatten)]
    #[schemars(skip)]
    rest: Fields,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema, Spec)]
#[schemars(extend("additionalProperties" = { "x-delonix-hot": true }))]
pub struct Metadata {
    /// Its name in the cluster.
    pub name: String,
    /// Needed if its type is namespaced.
    #[schemars(regex(pattern = "^[a-z0-9]([a-z0-9-]*[a-z0-9])?$"))]
    pub namespace: Option<String>,
    /// Its labels. Those that others add are left alone.
    #[spec(hot)]
    labels: Option<BTreeMap<String, String>>,
    /// Its annotations. The host adds `delonix.io/stack`.
    #[spec(hot)]
    annotations: Option<BTreeMap<String, String>>,
    #[serde(flatten)]
    #[schemars(skip)]
    rest: Fields,
}

impl KubernetesObject {
    /// `is_known` is as [`Document::is_known`].
    pub fn normalise(&mut self, is_known: impl Fn(&str) -> bool) -> Result<()> {
        let is_cluster_scoped = builtin::is_cluster_scoped(self);
        let Metadata { name, namespace, annotations, rest, .. } = &mut self.metadata;
        let is_odd = matches!(name.as_str(), "" | "." | "..") || name.contains(['/', '%']);
        if is_odd && is_known("metadata/name") {
            return Err(Error::invalid("this cannot name an object").field("metadata.name"));
        }
        // As from a generator or `kubectl get`.
        namespace.take_if(|_| is_cluster_scoped);
        annotations
            .iter_mut()
            .for_each(|it| it.retain(|key, _| key != STAMP && key != LAST_APPLIED));
        rest.retain(|key, _| !SET_BY_THE_SERVER.contains(&key.as_str()));
        self.rest.remove("status");
        [&mut self.metadata.rest, &mut self.rest].into_iter().for_each(drop_nulls);
        if builtin::is_own_group(self.group()) {
            builtin::normalise(&self.kind, &mut self.rest);
        }
        self.retain_ambiguous_unquoted()?;
        match self.is("", "Secret") {
            true => self.gather_values(is_known),
            false if self.secret_data.is_none() => Ok(()),
            false => Err(Error::invalid("only a Secret has this field").field(SECRET_DATA)),
        }
    }

    /// The quotes matter only in a field of no type, which Kubernetes' own objects do not have.
    fn retain_ambiguous_unquoted(&mut self) -> Result<()> {
        let may_matter = self.is_definition() || !builtin::is_own_group(self.group());
        let Some(mut pointers) = self.unquoted.take().filter(|_| may_matter) else { return Ok(()) };
        let rest = serde_json::to_value(&self.rest)?;
        pointers.retain(|at| {
            rest.pointer(at).and_then(Value::as_str).and_then(scalar::unquoted).is_some()
        });
        self.unquoted = Some(pointers).filter(|pointers| !pointers.is_empty());
        Ok(())
    }

    pub fn unquoted(&self) -> &[String] {
        self.unquoted.as_deref().unwrap_or_default()
    }

    /// The object's own `spec`.
    pub fn spec(&self) -> &Value {
        self.rest.get("spec").unwrap_or(&Value::Null)
    }

    /// The server never takes away a key that came as `stringData`.
    fn gather_values(&mut self, is_known: impl Fn(&str) -> bool) -> Result<()> {
        let mut values = BTreeMap::new();
        let data = self.rest.remove("data").map(serde_json::from_value).transpose();
        let data = data.map_err(|_| Error::invalid("it must map keys to text").field("data"))?;
        let given = [
            (SECRET_DATA, self.secret_data.take()),
            ("data", data),
            ("stringData", self.string_data.take()),
        ];
        for (field, entries) in given {
            for (key, value) in entries.unwrap_or_default() {
                let value = match field {
                    _ if !is_known(&format!("{field}/{key}")) => value,
                    "stringData" => BASE64_STANDARD.encode(value),
                    _ => canonical(&value).ok_or_else(|| {
                        Error::invalid(format!("the value of `{key}` is not base64"))
                            .field(field)
                            .help("put plain text under `stringData`")
                    })?,
                };
                values.insert(key, value);
            }
        }
        self.secret_data = Some(values).filter(|values| !values.is_empty());
        Ok(())
    }

    /// Empty for the core group.
    pub fn group(&self) -> &str {
        self.api_version.split_once('/').map_or("", |(group, _)| group)
    }

    pub fn is(&self, group: &str, kind: &str) -> bool {
        self.group() == group && self.kind == kind
    }

    pub fn is_definition(&self) -> bool {
        self.is("apiextensions.k8s.io", "CustomResourceDefinition")
    }

    /// A definition goes by the type that it defines: its objects know that, and not its plural.
    pub fn id(&self) -> String {
        let Metadata { name, namespace, .. } = &self.metadata;
        let spec = self.spec();
        match (spec["group"].as_str(), spec["names"]["kind"].as_str()) {
            (Some(group), Some(kind)) if self.is_definition() => definition_id(group, kind),
            _ => id(self.group(), &self.kind, namespace.as_deref(), name),
        }
    }

    /// Its namespace and its type's definition, where they are declared.
    pub fn prerequisites(&self) -> impl Iterator<Item = Dependency> {
        let namespace = self.metadata.namespace.iter().map(|it| id("", "Namespace", None, it));
        namespace.chain([definition_id(self.group(), &self.kind)]).map(Dependency::Claimant)
    }

    /// The object as the server gets it.
    pub fn body(&self, stack: &str) -> Result<Fields> {
        let mut object = Self { unquoted: None, ..self.clone() };
        object.metadata.annotations.get_or_insert_default().insert(STAMP.into(), stack.into());
        if let Some(values) = object.secret_data.take() {
            object.rest.insert("data".into(), json!(values));
        }
        object.fields()
    }

    /// Without those that are not set.
    pub fn fields(&self) -> Result<Fields> {
        let mut fields: Fields = serde_json::from_value(serde_json::to_value(self)?)?;
        fields.retain(|_, value| !value.is_null());
        if let Some(Value::Object(metadata)) = fields.get_mut("metadata") {
            metadata.retain(|_, value| !value.is_null());
        }
        Ok(fields)
    }
}

fn drop_nulls(fields: &mut Fields) {
    fn within(value: &mut Value) {
        match value {
            Value::Object(fields) => drop_nulls(fields),
            Value::Array(items) => items.iter_mut().for_each(within),
            _ => {}
        }
    }
    fields.retain(|_, value| !value.is_null());
    fields.values_mut().for_each(within);
}

fn canonical(base64: &str) -> Option<String> {
    let joined = base64.replace(['\r', '\n'], "");
    BASE64_STANDARD.decode(&joined).is_ok().then_some(joined)
}

fn id(group: &str, kind: &str, namespace: Option<&str>, name: &str) -> String {
    let dot = if group.is_empty() { "" } else { "." };
    let namespace = namespace.map(|it| format!("{it}/")).unwrap_or_default();
    format!("object:{kind}{dot}{group}/{namespace}{name}")
}

fn definition_id(group: &str, kind: &str) -> String {
    format!("definition:{kind}.{group}")
}

//! The spec, which is the object itself.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use delonix_sdk::prelude::*;

/// The annotation that names the stack.
pub const STAMP: &str = "delonix.io/stack";
/// Where a Secret's `data` is kept, since a mark on `data` would hide a ConfigMap's too.
pub const SECRET_DATA: &str = "secretData";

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
    #[serde(flatten)]
    #[schemars(skip)]
    rest: Fields,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema, Spec)]
#[schemars(extend("additionalProperties" = { "x-delonix-hot": true }))]
pub struct Metadata {
    /// Its name in the cluster.
    pub name: String,
    /// Needed if its type is namespaced, and refused if not.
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
        let Metadata { name, annotations, rest, .. } = &self.metadata;
        let is_odd = matches!(name.as_str(), "" | "." | "..") || name.contains(['/', '%']);
        if is_odd && is_known("metadata/name") {
            return Err(Error::invalid("this cannot name an object").field("metadata.name"));
        }
        let not_ours = |field: &str, setter| {
            let error = Error::invalid(format!("`{field}` is set by {setter}"));
            Err(error.field(field).help("take it out"))
        };
        if annotations.iter().any(|it| it.contains_key(STAMP)) {
            return not_ours(&format!("metadata.annotations.{STAMP}"), "the host");
        } else if let Some(key) = SET_BY_THE_SERVER.iter().find(|key| rest.contains_key(**key)) {
            return not_ours(&format!("metadata.{key}"), "the server");
        } else if self.rest.remove("status").is_some_and(|it| it != json!({})) {
            return not_ours("status", "the cluster");
        }
        match self.is("", "Secret") {
            true => self.gather_values(is_known),
            false if self.secret_data.is_none() => Ok(()),
            false => Err(Error::invalid("only a Secret has this field").field(SECRET_DATA)),
        }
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
        let spec = self.rest.get("spec").unwrap_or(&Value::Null);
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
        let mut object = self.clone();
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

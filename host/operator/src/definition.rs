//! A Kind as a custom resource.

mod schema;

use std::sync::Arc;

use delonix_model::{Errors, Facts, Key, Namespaced};
use delonix_project::{Catalogue, Entry};
use kube::api::ApiResource;
use serde_json::{Value, json};

/// `kubectl get delonix` lists the objects of every Kind.
const CATEGORY: &str = "delonix";
/// Kubernetes's own, which would hide ours or be hidden by them.
const TAKEN_SHORT_NAMES: [&str; 32] = [
    "all", "cj", "cm", "crd", "crds", "cs", "csr", "deploy", "ds", "ep", "ev", "hpa", "ing", "ip",
    "limits", "netpol", "no", "ns", "pc", "pdb", "po", "psp", "pv", "pvc", "quota", "rc", "rs",
    "sa", "sc", "sts", "svc", "vac",
];

pub struct Served {
    pub facts: Facts,
    /// The first of the Kind's.
    pub api_version: String,
    pub plural: String,
    pub(crate) entry: Arc<Entry>,
    spec: Value,
}

/// Every Kind that can be a custom resource, sorted by name. It warns of the others.
pub async fn served(catalogue: &mut Catalogue) -> Result<Vec<Arc<Served>>, Errors> {
    let mut all = Vec::new();
    for entry in catalogue.all().await? {
        let served = Served::new(entry.clone())?;
        match served.obstacle() {
            Some(why) => tracing::warn!(
                "{} cannot be a custom resource, and is left out: {why}",
                served.facts.kind
            ),
            None => all.push(Arc::new(served)),
        }
    }
    Ok(all)
}

impl Served {
    pub fn new(entry: Arc<Entry>) -> Result<Self, Errors> {
        let (facts, spec) = (entry.facts().clone(), schema::of_spec(&entry.schema()?.outline()));
        let api_version = facts.api_versions.first().cloned().unwrap_or_default();
        Ok(Self { plural: facts.plural.to_lowercase(), entry, facts, api_version, spec })
    }

    pub fn group(&self) -> &str {
        self.api_version.split_once('/').unwrap_or_default().0
    }

    fn version(&self) -> &str {
        self.api_version.split_once('/').unwrap_or_default().1
    }

    /// That of its CustomResourceDefinition.
    pub fn name(&self) -> String {
        format!("{}.{}", self.plural, self.group())
    }

    pub fn resource(&self) -> ApiResource {
        ApiResource {
            group: self.group().into(),
            version: self.version().into(),
            api_version: self.api_version.clone(),
            kind: self.facts.kind.clone(),
            plural: self.plural.clone(),
        }
    }

    /// The name that an object has in its namespace's stack.
    pub(crate) fn key(&self, namespace: &str, name: &str) -> Key {
        let has_namespace = match self.facts.namespaced {
            Namespaced::Never => false,
            Namespaced::Always => true,
            Namespaced::PerDocument => namespace != Key::DEFAULT_NAMESPACE,
        };
        Key::new(&self.facts.kind, has_namespace.then_some(namespace), name)
    }

    pub fn is_granted_in(&self, namespace: &str) -> bool {
        let granted = &self.entry.grant.namespaces;
        granted.is_empty() || granted.iter().any(|it| it == namespace)
    }

    /// Its CustomResourceDefinition.
    pub fn definition(&self) -> Value {
        let (kind, singular) = (&self.facts.kind, self.facts.kind.to_lowercase());
        let mut short = Vec::from_iter(self.facts.short.iter().map(|it| it.to_lowercase()));
        short.retain(|it| !TAKEN_SHORT_NAMES.contains(&it.as_str()));
        let mut names = json!({"kind": kind, "plural": self.plural, "singular": singular, "categories": [CATEGORY]});
        if !short.is_empty() {
            names["shortNames"] = short.into();
        }
        let ready = |field| format!(r#".status.conditions[?(@.type=="Ready")].{field}"#);
        let version = json!({
            "name": self.version(), "served": true, "storage": true,
            "schema": {"openAPIV3Schema": schema::of_object(&self.spec)},
            "subresources": {"status": {}},
            "additionalPrinterColumns": [
                {"name": "Ready", "type": "string", "jsonPath": ready("status")},
                {"name": "Reason", "type": "string", "jsonPath": ready("reason")},
                {"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"},
                {"name": "Id", "type": "string", "jsonPath": ".status.id", "priority": 1},
                {"name": "Message", "type": "string", "jsonPath": ready("message"), "priority": 1},
            ],
        });
        json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": self.name()},
            "spec": {"group": self.group(), "scope": "Namespaced", "names": names, "versions": [version]},
        })
    }

    /// Why the API server would refuse its definition.
    fn obstacle(&self) -> Option<String> {
        let (group, version) = (self.group(), self.version());
        let is_within = |domain| format!(".{group}").ends_with(domain);
        if !group.contains('.') || !group.split('.').all(is_label) || self.name().len() > 253 {
            Some(format!("its group `{group}` is not a domain name in small letters, with a dot"))
        } else if is_within(".k8s.io") || is_within(".kubernetes.io") {
            Some(format!("its group `{group}` is Kubernetes's own"))
        } else if !is_label(version) || !version.starts_with(|c: char| c.is_ascii_lowercase()) {
            Some(format!("its version `{version}` is not a name such as `v1`"))
        } else {
            (!is_label(&format!("{}list", self.facts.kind.to_lowercase())))
                .then(|| "its name is too long".into())
        }
    }
}

fn is_label(text: &str) -> bool {
    (1..=63).contains(&text.len())
        && text.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-')
        && text.trim_matches('-') == text
}

//! The documents that a Suite lowers to, and the shapes that several of them have.

use std::collections::{BTreeMap, BTreeSet};

use delonix_sdk::prelude::*;

/// Tells `export` what belongs to one cluster: `true`, or JSON Pointers into the object.
const LOCAL: &str = "delonix.io/local";

pub struct Part {
    kind: &'static str,
    pub name: String,
    spec: Value,
    local: Option<String>,
    is_kept: bool,
}

pub struct Parts {
    pub suite: String,
    /// Where the processes run.
    pub namespace: String,
    /// The namespaces that are used, if they are ours to make.
    namespaces: Option<BTreeSet<String>>,
    parts: Vec<Part>,
}

impl Parts {
    pub fn new(suite: &str, namespace: String, makes_namespaces: bool) -> Self {
        let namespaces = makes_namespaces.then(BTreeSet::new);
        Self { suite: suite.into(), namespace, namespaces, parts: Vec::new() }
    }

    /// An object beside the processes.
    pub fn object(&mut self, kind: &str, name: &str, body: Value) -> &mut Part {
        self.object_in(&self.namespace.clone(), kind, name, body)
    }

    pub fn object_in(
        &mut self,
        namespace: &str,
        kind: &str,
        name: &str,
        mut body: Value,
    ) -> &mut Part {
        let is_workload = matches!(kind, "Deployment" | "DaemonSet");
        body["apiVersion"] = if is_workload { "apps/v1" } else { "v1" }.into();
        body["kind"] = kind.into();
        body["metadata"]["name"] = name.into();
        body["metadata"]["namespace"] = namespace.into();
        body["metadata"]["labels"]["app.kubernetes.io/part-of"] = self.suite.clone().into();
        self.namespaces.iter_mut().for_each(|used| _ = used.insert(namespace.into()));
        self.add(
            "KubernetesObject",
            format!("{namespace}.{}.{name}", kind.to_lowercase()),
            tidy(body),
        )
    }

    pub fn add(&mut self, kind: &'static str, name: String, spec: Value) -> &mut Part {
        self.parts.push_mut(Part { kind, name, spec, local: None, is_kept: false })
    }

    /// The labels that pick the pods of one workload.
    pub fn selector(&self, role: &str, name: &str) -> Value {
        json!({ "app.kubernetes.io/part-of": self.suite, format!("delonix.io/{role}"): name })
    }

    pub fn finish(mut self) -> Vec<Part> {
        for name in self.namespaces.take().into_iter().flatten().filter(|it| it != "default") {
            let spec =
                json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": name } });
            // Deleting a namespace would take all that is in it, whoever put it there.
            self.add("KubernetesObject", format!("namespace.{name}"), spec).keep();
        }
        self.parts
    }
}

impl Part {
    pub fn is_namespace(&self) -> bool {
        self.spec["kind"] == "Namespace"
    }

    /// It stays when the Suite no longer asks for it.
    pub fn keep(&mut self) -> &mut Self {
        self.is_kept = true;
        self
    }

    /// All of it is one cluster's choice.
    pub fn local(&mut self) -> &mut Self {
        self.local_at(["true".into()])
    }

    pub fn local_at(&mut self, pointers: impl IntoIterator<Item = String>) -> &mut Self {
        self.local = Some(Vec::from_iter(pointers).join(" "));
        self
    }

    pub fn lowered_from<S>(self, suite: &Document<S>) -> Lowered {
        let inherited = |key| suite.metadata.get(key);
        let mut metadata = json!({
            "labels": inherited("labels"),
            "dependsOn": inherited("dependsOn"),
            "lifecycle": inherited("lifecycle"),
            "annotations": self.local.map(|local| json!({ LOCAL: local })),
        });
        if self.is_kept {
            metadata["lifecycle"]["keep"] = true.into();
        }
        let metadata = tidy(metadata).as_object().cloned().unwrap_or_default();
        Lowered::new(&suite.key, Key::new(self.kind, self.name), self.spec).metadata(metadata)
    }
}

/// Leaves out what is unset, and the empty lists, which the API server would not give back.
fn tidy(value: Value) -> Value {
    let is_set = |value: &Value| !value.is_null() && !value.as_array().is_some_and(Vec::is_empty);
    match value {
        Value::Object(map) => {
            map.into_iter().map(|(key, it)| (key, tidy(it))).filter(|(_, it)| is_set(it)).collect()
        }
        Value::Array(items) => items.into_iter().map(tidy).collect(),
        other => other,
    }
}

/// The `spec` of a Deployment or a DaemonSet.
pub fn workload(selector: &Value, mut pod: Value) -> Value {
    // Else a Service named `redis` would set REDIS_PORT, and the like, in every pod.
    pod["enableServiceLinks"] = false.into();
    pod["automountServiceAccountToken"] = pod["serviceAccountName"].is_string().into();
    json!({
        "selector": { "matchLabels": selector },
        "template": { "metadata": { "labels": selector }, "spec": pod },
    })
}

pub fn service(selector: &Value, port: u16) -> Value {
    json!({ "spec": { "selector": selector, "ports": [{ "port": port, "targetPort": port }] } })
}

pub fn claim(access: &str, size: &str, class: Option<&str>) -> Value {
    let resources = json!({ "requests": { "storage": size } });
    json!({ "spec": { "accessModes": [access], "resources": resources, "storageClassName": class } })
}

/// A container. It is ready when its port answers.
pub fn container(name: &str, image: &str, port: Option<u16>, mut rest: Value) -> Value {
    rest["name"] = name.into();
    rest["image"] = image.into();
    if let Some(port) = port {
        rest["ports"] = json!([{ "containerPort": port }]);
        rest["readinessProbe"] = json!({ "tcpSocket": { "port": port } });
    }
    rest
}

pub fn environment(variables: &BTreeMap<String, String>) -> Vec<Value> {
    variables.iter().map(|(name, value)| variable(name, value)).collect()
}

pub fn variable(name: &str, value: &str) -> Value {
    json!({ "name": name, "value": (!value.is_empty()).then(|| text(value)) })
}

pub fn texts(words: &[String]) -> Vec<String> {
    words.iter().map(|word| text(word)).collect()
}

/// A reference that stands alone would keep its type, and Kubernetes takes only text here.
fn text(written: &str) -> String {
    let is_alone = written.starts_with("${") && written.ends_with('}');
    if is_alone { format!("{written}${{\"\"}}") } else { written.into() }
}

/// Optional, so that a missing Secret keeps no pod from starting.
pub fn secret_source(name: &str) -> Value {
    json!({ "secretRef": { "name": name, "optional": true } })
}

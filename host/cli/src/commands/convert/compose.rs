//! A compose file on its way to manifests. What is carried over is taken out of it, and the rest is named.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::variables::SECRET;

pub struct Compose {
    rest: Value,
    pub folder: PathBuf,
    /// The workloads' namespace, and the start of the Networks' names.
    pub project: String,
    documents: Vec<Value>,
    pub left_out: Vec<String>,
}

impl Compose {
    pub fn new(mut rest: Value, folder: &Path) -> Self {
        let written = rest["name"].take().as_str().map(String::from);
        let name =
            written.or_else(|| Some(folder.file_name()?.to_str()?.into())).unwrap_or_default();
        let plain = name.to_lowercase().replace(|it: char| !it.is_ascii_alphanumeric(), "-");
        let project =
            Some(plain.trim_matches('-')).filter(|it| !it.is_empty()).unwrap_or("compose").into();
        Self { rest, folder: folder.into(), project, documents: Vec::new(), left_out: Vec::new() }
    }

    pub fn convert(&mut self, has_secrets: bool) -> Vec<Value> {
        self.take(&["version"]);
        if has_secrets {
            self.declare("Secret", SECRET, json!({ "fromEnvFile": ".env" }));
        }
        self.services();
        // Those that no service uses, compose leaves out too.
        for section in ["networks", "volumes", "secrets", "configs"] {
            self.rest[section].take();
        }
        let rest = self.rest.take();
        self.name_rest("", &rest);
        std::mem::take(&mut self.documents)
    }

    /// Null if it is not there.
    pub fn take(&mut self, path: &[&str]) -> Value {
        path.iter()
            .try_fold(&mut self.rest, |value, step| value.get_mut(*step))
            .map(Value::take)
            .unwrap_or_default()
    }

    pub fn peek(&self, section: &str, name: &str) -> Value {
        self.rest[section][name].clone()
    }

    /// Names each value of `rest` that says something.
    pub fn name_rest(&mut self, path: &str, rest: &Value) {
        match rest {
            Value::Object(fields) => fields.iter().for_each(|(name, it)| {
                self.name_rest(format!("{path}.{name}").trim_start_matches('.'), it)
            }),
            Value::Array(items) => items.iter().for_each(|it| self.name_rest(path, it)),
            Value::Null | Value::Bool(false) => {}
            _ if self.left_out.iter().any(|it| it == path) => {}
            _ => self.left_out.push(path.into()),
        }
    }

    /// Names the value if it is not text.
    pub fn text_at(&mut self, path: &str, value: &Value) -> Option<String> {
        let found = text(value);
        if found.is_none() {
            self.name_rest(path, value);
        }
        found
    }

    /// Names the items that are not text.
    pub fn texts_at(&mut self, path: &str, value: Value) -> Vec<String> {
        list(value).iter().filter_map(|it| self.text_at(path, it)).collect()
    }

    pub fn declare(&mut self, kind: &str, name: &str, spec: Value) {
        self.declare_with(kind, json!({ "name": name }), spec);
    }

    /// Once for each name.
    pub fn declare_with(&mut self, kind: &str, mut metadata: Value, spec: Value) {
        let group = match kind {
            "Deployment" | "Job" => "compute",
            "Network" | "NetworkPolicy" => "networking",
            "Volume" | "Directory" => "storage",
            "Image" => "artifact",
            _ => "core",
        };
        if matches!(kind, "Deployment" | "Job" | "ConfigMap") {
            metadata["namespace"] = self.project.clone().into();
        }
        if !self
            .documents
            .iter()
            .any(|it| it["kind"] == kind && it["metadata"]["name"] == metadata["name"])
        {
            let version = format!("{group}.delonix.io/v1alpha1");
            self.documents.push(json!({ "apiVersion": version, "kind": kind, "metadata": tidy(metadata), "spec": tidy(spec) }));
        }
    }
}

/// Without nulls and empty lists.
fn tidy(value: Value) -> Value {
    match value {
        Value::Object(fields) => fields
            .into_iter()
            .filter(|(_, it)| !it.is_null() && *it != json!([]))
            .map(|(name, it)| (name, tidy(it)))
            .collect(),
        Value::Array(items) => items.into_iter().map(tidy).collect(),
        other => other,
    }
}

/// Takes a field of what may not be a map.
pub fn take(value: &mut Value, field: &str) -> Value {
    value.get_mut(field).map(Value::take).unwrap_or_default()
}

/// A value that is neither `true` nor `false` stays, to be named.
pub fn take_switch(value: &mut Value, path: &str) -> bool {
    let Some(switch) = value.pointer_mut(&format!("/{path}")) else { return false };
    matches!(text(switch).as_deref(), Some("true" | "false")) && is_true(&switch.take())
}

pub fn text(value: &Value) -> Option<String> {
    value.as_str().map(Into::into).or(value.as_bool().map(|it| it.to_string()))
}

pub fn is_true(value: &Value) -> bool {
    text(value).is_some_and(|it| it == "true")
}

/// One value counts as a list of it.
pub fn list(value: Value) -> Vec<Value> {
    match value {
        Value::Array(items) => items,
        Value::Null => Vec::new(),
        one => vec![one],
    }
}

/// Of a map, or of a list of `NAME` or `NAME=VALUE`.
pub fn pairs(value: Value) -> Vec<(String, Value)> {
    let split = |item: String| {
        item.split_once('=')
            .map_or((item.clone(), Value::Null), |(name, it)| (name.into(), it.into()))
    };
    match value {
        Value::Object(fields) => fields.into_iter().collect(),
        other => list(other).iter().filter_map(text).map(split).collect(),
    }
}

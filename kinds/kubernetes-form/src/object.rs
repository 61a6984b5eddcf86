//! One document on its way from Kubernetes's schema to ours. What is taken out of it is carried over or
//! named in the warning, and what is left is refused.

use delonix_sdk::prelude::*;

use crate::{KubernetesForm, SHARED};

pub struct Object {
    pub origin: Key,
    /// Kubernetes's at first, and then ours. Empty for what becomes nothing.
    pub kind: String,
    pub name: String,
    pub metadata: Fields,
    /// What has not been taken.
    pub written: Value,
    pub spec: Value,
    /// The field in which it names the shared Network or IPPool.
    pub shares: Option<&'static str>,
    pub ignored: Vec<String>,
    pub refused: Vec<String>,
    pub help: &'static str,
}

impl Object {
    pub fn new(document: &Document<KubernetesForm>) -> Self {
        let KubernetesForm { kind, data, string_data, rest } = &document.spec;
        let mut written = Value::from(rest.clone());
        (written["data"], written["stringData"]) = (json!(data), json!(string_data));
        let name = &document.key.name;
        let mut object = Self {
            origin: document.key.clone(),
            kind: kind.clone(),
            name: name.strip_prefix(&format!("{}.", kind.to_lowercase())).unwrap_or(name).into(),
            metadata: document.metadata.clone(),
            written,
            spec: json!({}),
            shares: None,
            ignored: Vec::new(),
            refused: Vec::new(),
            help: "take that out, or write it in the machine's own Kinds",
        };
        // What a server adds.
        for path in ["apiVersion", "status"] {
            object.take(path);
        }
        for name in ["creationTimestamp", "uid", "resourceVersion", "generation", "managedFields"] {
            object.take(&format!("metadata.{name}"));
        }
        // It is a copy of the whole document, a Secret's values too.
        if let Some(Value::Object(annotations)) = object.metadata.get_mut("annotations") {
            annotations.remove("kubectl.kubernetes.io/last-applied-configuration");
        }
        object.ignore("metadata", &["finalizers", "ownerReferences"]);
        object
    }

    /// Null if it is not there.
    pub fn take(&mut self, path: &str) -> Value {
        take_all(&mut self.written, path).pop().unwrap_or_default()
    }

    /// Moves a field to our spec.
    pub fn carry(&mut self, path: &str, field: &str) {
        self.spec[field] = self.take(path);
    }

    /// A `*` in a path is each item of a list.
    pub fn ignore(&mut self, parent: &str, names: &[&str]) {
        for name in names {
            if !take_all(&mut self.written, &format!("{parent}.{name}")).iter().all(is_empty) {
                self.ignored.push(name.replace(".*", ""));
            }
        }
    }

    /// Takes a field that says what holds anyway.
    pub fn accept(&mut self, path: &str, usual: &[Value]) {
        if !take_all(&mut self.written, path).iter().all(|it| it.is_null() || usual.contains(it)) {
            self.refused.push(path.replace(".*", "[]"));
        }
    }

    /// The name that an annotation gives, or else the shared one.
    pub fn chosen(&mut self, field: &'static str) -> Value {
        let own = self
            .metadata
            .get("annotations")
            .and_then(|it| it.get(format!("delonix.io/{field}")))
            .cloned();
        self.shares = own.is_none().then_some(field);
        own.unwrap_or(SHARED.into())
    }

    pub fn finish(mut self, lowering: &mut Lowering) {
        leaves(&self.written, "", &mut self.refused);
        if let Some(first) = self.refused.first() {
            let message = format!("`{}` cannot be carried out here", self.refused.join("`, `"));
            let field = first.split([' ', ':']).next().unwrap_or_default().replace("[]", "[0]");
            lowering.reject(&self.origin, Error::invalid(message).field(field).help(self.help));
        } else if !self.kind.is_empty() {
            let namespace = self.origin.namespace.as_deref().filter(|_| self.kind != "Secret");
            let key = Key::new(self.kind, self.name).in_namespace(namespace);
            lowering.emit(Lowered::new(&self.origin, key, self.spec).metadata(self.metadata));
        }
    }
}

pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn take_all(value: &mut Value, path: &str) -> Vec<Value> {
    match (path.split_once('.'), value) {
        (Some(("*", rest)), Value::Array(items)) => {
            items.iter_mut().flat_map(|it| take_all(it, rest)).collect()
        }
        (Some((first, rest)), Value::Object(fields)) => {
            fields.get_mut(first).map(|it| take_all(it, rest)).unwrap_or_default()
        }
        (None, Value::Object(fields)) => fields.remove(path).into_iter().collect(),
        _ => Vec::new(),
    }
}

fn is_empty(value: &Value) -> bool {
    let mut found = Vec::new();
    leaves(value, "", &mut found);
    found.is_empty()
}

/// The paths of the values that say something.
fn leaves(value: &Value, path: &str, found: &mut Vec<String>) {
    match value {
        Value::Null => {}
        Value::Object(fields) => fields.iter().for_each(|(name, it)| {
            leaves(it, format!("{path}.{name}").trim_start_matches('.'), found)
        }),
        Value::Array(items) => items
            .iter()
            .enumerate()
            .for_each(|(at, it)| leaves(it, &format!("{path}[{at}]"), found)),
        _ => found.push(path.into()),
    }
}

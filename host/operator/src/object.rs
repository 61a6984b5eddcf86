//! One custom resource, as the operator knows it.

use std::collections::BTreeMap;
use std::sync::Arc;

use delonix_model::{Key, Lifecycle, Record};
use kube::api::DynamicObject;
use serde_json::{Value, json};

use crate::condition::{ReadyCondition, ReadyVerdict};
use crate::definition::Served;
use crate::names::{ADOPT, DEPENDS_ON, FINALIZER, LIFECYCLE, NODE, RELEASE, REPLACE};

/// The status holds the fields twice during a change, and etcd takes 1.5 MiB.
const LARGEST_SPEC: usize = 256 << 10;
/// Of the status. A newer one is left untouched.
const FORMAT: u64 = 1;

#[derive(Clone)]
pub struct Object {
    pub served: Arc<Served>,
    pub written: ObjectSpec,
    pub has_finalizer: bool,
    pub status: ObjectStatus,
    /// The status as the API has it.
    pub saved: ObjectStatus,
    /// What the record has sealed, as its Secret holds it.
    pub hidden: Option<String>,
    /// The tag of `hidden` in its state Secret, until that has been read.
    pub unread_tag: Option<String>,
    /// With the generation that it was about.
    pub last_event: (i64, String),
    /// Its writes take turns.
    pub turn: Arc<tokio::sync::Mutex<()>>,
}

/// What its author decides.
#[derive(Clone, PartialEq)]
pub struct ObjectSpec {
    pub namespace: String,
    pub name: String,
    pub uid: String,
    pub generation: i64,
    pub labels: BTreeMap<String, String>,
    pub annotations: BTreeMap<String, String>,
    /// Their uids.
    pub owners: Vec<String>,
    pub is_deleting: bool,
    /// It was deleted with `--cascade=orphan`.
    pub leaves_children: bool,
    pub spec: Value,
}

#[derive(Clone, Default, PartialEq)]
pub struct ObjectStatus {
    /// In it, `sealed` names an entry of the object's Secret.
    pub record: Option<Record>,
    /// Where the record was made.
    pub node: Option<String>,
    pub ready: Option<ReadyCondition>,
    /// The record could not be read, so the resource is left alone.
    pub is_damaged: bool,
}

impl Object {
    pub fn new(
        served: Arc<Served>,
        DynamicObject { metadata, mut data, .. }: DynamicObject,
    ) -> Self {
        let mut annotations = metadata.annotations.unwrap_or_default();
        // It repeats the spec, secrets and all.
        annotations.remove("kubectl.kubernetes.io/last-applied-configuration");
        let has_finalizer = |name: &str| metadata.finalizers.iter().flatten().any(|it| it == name);
        let written = ObjectSpec {
            namespace: metadata.namespace.unwrap_or_default(),
            name: metadata.name.unwrap_or_default(),
            uid: metadata.uid.unwrap_or_default(),
            generation: metadata.generation.unwrap_or_default(),
            labels: metadata.labels.unwrap_or_default(),
            owners: metadata.owner_references.into_iter().flatten().map(|it| it.uid).collect(),
            is_deleting: metadata.deletion_timestamp.is_some(),
            leaves_children: has_finalizer("orphan"),
            spec: data.get_mut("spec").map_or_else(|| json!({}), Value::take),
            annotations,
        };
        let status = ObjectStatus::from_json(&data["status"]);
        Self {
            has_finalizer: has_finalizer(FINALIZER),
            saved: status.clone(),
            served,
            written,
            status,
            hidden: None,
            unread_tag: None,
            last_event: Default::default(),
            turn: Arc::default(),
        }
    }

    /// Its name in its namespace's stack.
    pub fn key(&self) -> Key {
        self.served.key(&self.written.namespace, &self.written.name)
    }

    /// A resource stays with the node that made it.
    pub fn node(&self) -> Option<&String> {
        match self.status.record {
            Some(_) => self.status.node.as_ref(),
            None => self.written.labels.get(NODE),
        }
    }

    pub fn lowers(&self) -> bool {
        self.served.facts.form.behaviour().is_none()
    }

    pub fn allows(&self, annotation: &str) -> bool {
        self.written.annotations.get(annotation).is_some_and(|value| value == "true")
    }

    pub fn lifecycle(&self) -> Result<Lifecycle, String> {
        let text = self.written.annotations.get(LIFECYCLE).map_or("{}", String::as_str);
        serde_json::from_str(text).map_err(|error| {
            format!("the annotation {LIFECYCLE} is not a lifecycle in JSON: {error}")
        })
    }

    /// As a manifest would have it, or why it cannot be applied.
    pub fn document(&self) -> Result<Value, String> {
        let (it, kind) = (&self.written, &self.served.facts.kind);
        if !self.served.is_granted_in(&it.namespace) {
            return Err(format!(
                "the grant for {kind} does not cover the namespace {}",
                it.namespace
            ));
        } else if self.status.is_damaged {
            return Err(
                "its status cannot be read; a newer delonix-host may have written it".into()
            );
        } else if self.node() != it.labels.get(NODE) {
            return Err(format!(
                "the label {NODE} cannot change; put it back, or delete the object"
            ));
        } else if it.spec.to_string().len() > LARGEST_SPEC {
            return Err(format!("its spec is larger than the limit of {} KiB", LARGEST_SPEC >> 10));
        }
        let is_odd =
            |name: &&str| it.annotations.get(*name).is_some_and(|it| it != "true" && it != "false");
        if let Some(name) = [ADOPT, REPLACE, RELEASE].into_iter().find(is_odd) {
            return Err(format!("the annotation {name} must be \"true\" or \"false\""));
        }
        let listed = it.annotations.get(DEPENDS_ON).into_iter().flat_map(|it| it.split(','));
        let mut annotations = it.annotations.clone();
        annotations.remove(RELEASE);
        let metadata = json!({
            "name": it.name, "namespace": self.key().namespace, "labels": it.labels, "annotations": annotations,
            "dependsOn": Vec::from_iter(listed.map(str::trim).filter(|it| !it.is_empty())),
            "lifecycle": self.lifecycle()?,
        });
        Ok(
            json!({"apiVersion": self.served.api_version, "kind": kind, "metadata": metadata, "spec": it.spec}),
        )
    }

    /// For `ownerReferences` and events.
    pub fn reference(&self) -> Value {
        let (served, it) = (&self.served, &self.written);
        json!({"apiVersion": served.api_version, "kind": served.facts.kind, "name": it.name, "uid": it.uid})
    }

    pub fn set_ready(&mut self, verdict: ReadyVerdict) {
        self.status.ready = Some(ReadyCondition::after(
            self.status.ready.as_ref(),
            verdict,
            self.written.generation,
        ));
    }

    /// Its condition, if that is about the spec as it is now.
    pub fn current(&self) -> Option<&ReadyCondition> {
        self.status.ready.as_ref().filter(|it| it.observed_generation == self.written.generation)
    }
}

impl ObjectStatus {
    /// The record's fields stand beside `conditions`.
    fn from_json(status: &Value) -> Self {
        let record = status.get("scope").map(|_| serde_json::from_value(status.clone()));
        let mut conditions = status["conditions"].as_array().into_iter().flatten();
        let ready = conditions.find(|it| it["type"] == "Ready").cloned();
        Self {
            is_damaged: matches!(record, Some(Err(_)))
                || status["format"].as_u64().is_some_and(|it| it > FORMAT),
            record: record.and_then(Result::ok),
            node: status["node"].as_str().map(Into::into),
            ready: ready.and_then(|it| serde_json::from_value(it).ok()),
        }
    }

    pub fn to_json(&self) -> Value {
        let mut status = self.record.as_ref().map_or_else(|| json!({}), |record| json!(record));
        status["format"] = FORMAT.into();
        status["conditions"] = json!(Vec::from_iter(&self.ready));
        if let Some(ready) = &self.ready {
            status["observedGeneration"] = ready.observed_generation.into();
        }
        if let (Some(node), Some(_)) = (&self.node, &self.record) {
            status["node"] = node.as_str().into();
        }
        status
    }
}

//! A resource as `get`, `describe`, `render` and `graph` show it. No sensitive value gets in here.

use delonix_manifest::marked_pointers;
use delonix_model::{Facts, Fields, HIDDEN, Key, Metadata, Scrubber, each_leaf};
use serde_json::{Value, json};

use crate::assess::{Assessment, Item};

#[derive(Clone, Debug)]
pub struct View {
    pub key: Key,
    pub api_version: String,
    pub metadata: Metadata,
    pub spec: Value,
    pub id: Option<String>,
    pub outputs: Fields,
    /// What it depends on.
    pub edges: Vec<Key>,
    /// The Kinds on whose every resource it depends too.
    pub after_kinds: Vec<String>,
    /// The documents that it was lowered from, the nearest first.
    pub origins: Vec<Key>,
    pub file: Option<String>,
}

/// Which form of the spec to show.
#[derive(Clone, Copy, PartialEq)]
pub enum SpecForm {
    /// After variables and lowering, with references to outputs and secrets left in. It loads again.
    Written,
    /// As its Kind normalised it, with defaults filled in; with no document, as last applied.
    Normal,
}

impl View {
    /// As a manifest has it.
    pub fn document(&self) -> Value {
        let mut metadata = self.metadata.to_fields();
        metadata.insert("name".into(), self.key.name.clone().into());
        metadata.extend(
            self.key.namespace.clone().map(|namespace| ("namespace".into(), namespace.into())),
        );
        json!({"apiVersion": self.api_version, "kind": self.key.kind, "metadata": metadata, "spec": self.spec})
    }
}

impl Assessment {
    pub fn views(&self, form: SpecForm) -> Vec<View> {
        self.shown().map(|item| view(self, item, form)).collect()
    }

    /// The Kinds of the declared resources, each once.
    pub fn kinds(&self) -> Vec<&Facts> {
        let declared = self.items().iter().filter_map(|item| item.declared.as_ref());
        let by_name: std::collections::BTreeMap<_, _> =
            declared.map(|it| (&it.key.kind, it.kind.facts())).collect();
        by_name.into_values().collect()
    }
}

pub(crate) fn view(assessment: &Assessment, item: &Item, form: SpecForm) -> View {
    let (scrubber, record) = (assessment.stack().scrubber(), item.record.as_deref());
    let (mut spec, mut sensitive) = match (&item.declared, form) {
        (Some(declared), SpecForm::Written) => (declared.template(), Vec::new()),
        _ => (item.wanted.fields.to_value(), [&item.sensitive[..], &item.was_sensitive].concat()),
    };
    sensitive.extend(item.kind.iter().flat_map(|kind| marked_pointers(&spec, kind.schema.marks())));
    for pointer in sensitive {
        spec.pointer_mut(&pointer)
            .into_iter()
            .for_each(|value| each_leaf(value, &mut |leaf| *leaf = HIDDEN.into()));
    }
    each_leaf(&mut spec, &mut |leaf| {
        if scrubber.finds_in(leaf) {
            *leaf = HIDDEN.into();
        }
    });
    let preferred = item.kind.as_ref().and_then(|kind| kind.facts().api_versions.first());
    let written = item.declared.as_ref().map(|it| it.api_version());
    View {
        key: item.key.clone(),
        api_version: written.or(preferred.map(String::as_str)).unwrap_or_default().into(),
        metadata: item.metadata().clone(),
        spec,
        id: record.and_then(|record| record.id.as_ref()).map(|id| scrubber.scrub(id).into()),
        outputs: outputs(item, scrubber),
        edges: match (&item.declared, record) {
            (None, Some(record)) => record.edges.clone().into(),
            _ => item.after.iter().map(|&source| assessment[source].key.clone()).collect(),
        },
        after_kinds: item.after_kinds().into(),
        origins: item.origins().into(),
        file: match &item.declared {
            Some(declared) => declared.origin.file.as_deref().map(Into::into),
            None => record.and_then(|record| record.file.as_deref().map(Into::into)),
        },
    }
}

fn outputs(item: &Item, scrubber: &Scrubber) -> Fields {
    let mut outputs =
        item.observed.as_ref().map_or_else(|| item.outputs(), |it| it.outputs.clone()).open();
    for (name, value) in &mut outputs {
        if item.is_sensitive_output(name, value, scrubber) || scrubber.finds_in(value) {
            *value = HIDDEN.into();
        }
    }
    outputs
}

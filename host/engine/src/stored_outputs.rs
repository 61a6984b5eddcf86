//! The outputs that a stack's state holds, for `output` and for `${stack…}`.

use std::collections::HashMap;

use delonix_expr::{Failure, Segment, follow};
use delonix_manifest::keys_and_paths;
use delonix_model::{Key, Record};
use delonix_state::Snapshot;
use serde_json::Value;

/// The records of what has been applied, by their names as people write them.
pub struct StoredOutputs(HashMap<Key, (Key, Record)>);

fn loosely(key: &Key) -> Key {
    let namespace = key.namespace.as_deref().filter(|it| *it != Key::DEFAULT_NAMESPACE);
    Key::new(&key.kind.to_lowercase(), namespace, &key.name)
}

impl StoredOutputs {
    pub fn new(snapshot: Snapshot) -> Self {
        let records =
            snapshot.records.into_iter().filter(|(_, it)| it.applied.is_some() || it.unowned);
        Self(records.map(|(key, record)| (loosely(&key), (key, *record))).collect())
    }

    /// The resource that a path starts with, and the rest of the path.
    pub fn find<'a>(&self, path: &'a [Segment]) -> Result<(Key, &Record, &'a [Segment]), Failure> {
        let mut readings = keys_and_paths(path);
        let found = readings
            .clone()
            .find_map(|(key, rest)| Some((&self.0.get(&loosely(&key))?.1, key, rest)));
        found.map(|(record, key, rest)| (key, record, rest)).ok_or_else(|| match readings.next() {
            Some((key, _)) => match self
                .0
                .iter()
                .filter(|(known, _)| known.on(None) == loosely(&key))
                .map(|it| &it.1.0)
                .min()
            {
                Some(copy) => {
                    format!("{key} is on a machine; name one copy, such as {copy}").into()
                }
                None => format!("the state has no {key}; has it been applied?").into(),
            },
            None => "an output is written Kind/name.OUTPUT".into(),
        })
    }

    /// The full name of that resource, if the stack owns it.
    pub fn owned_key(&self, path: &[Segment]) -> Option<Key> {
        let (key, record) = self.0.get(&loosely(&self.find(path).ok()?.0))?;
        (!record.unowned).then(|| key.clone())
    }

    /// Whether the output that a path leads to is sensitive.
    pub fn is_sensitive(&self, path: &[Segment]) -> Result<bool, Failure> {
        let (_, record, rest) = self.find(path)?;
        Ok(matches!(rest, [Segment::Field(name), ..] if record.sensitive_outputs.contains(name)))
    }

    pub fn value(&self, path: &[Segment]) -> Result<Value, Failure> {
        let (key, record, rest) = self.find(path)?;
        let outputs = record.outputs.to_value();
        let value = follow(&outputs, rest).map_err(|why| Failure {
            message: format!("among the outputs of {key}, {why}"),
            ..why
        })?;
        rest.first()
            .map(|_| value.clone())
            .ok_or_else(|| format!("name one of the outputs of {key}").into())
    }
}

//! What the host sends to a Kind, put in the contract's types.

use std::sync::Arc;

use delonix_model::{
    Change, Document, Fault, FaultClass, Key, Stored, StoredVersion, Target, Verb,
};
use serde::Serialize;

use crate::wit::types::ErrorClass;
use crate::wit::{reconcile, types};

/// One input of a call that takes many.
pub trait Question: Send + 'static {
    type Sent: Send + Sync + 'static;

    fn send(self) -> Self::Sent;
    /// About how many bytes it takes in the guest.
    fn weight(sent: &Self::Sent) -> usize;
}

/// Stands for the key and the other short parts.
const OVERHEAD: usize = 256;

impl Question for Document {
    type Sent = types::Document;

    fn send(self) -> Self::Sent {
        types::Document {
            key: key(self.key),
            api_version: self.api_version,
            metadata: json(&self.metadata),
            spec: self.spec.text().into(),
            unknown: self.unknown,
            sensitive: self.sensitive,
            extras: String::new(),
        }
    }

    fn weight(sent: &Self::Sent) -> usize {
        OVERHEAD + sent.metadata.len() + sent.spec.len()
    }
}

/// A policy, and a document for it to judge.
impl Question for (Arc<types::Document>, Document) {
    type Sent = (Arc<types::Document>, types::Document);

    fn send(self) -> Self::Sent {
        (self.0, self.1.send())
    }

    fn weight((_, document): &Self::Sent) -> usize {
        Document::weight(document)
    }
}

impl Question for Target {
    type Sent = reconcile::Target;

    fn send(self) -> Self::Sent {
        let mut extras = serde_json::Map::new();
        extras.extend((!self.declared).then(|| ("undeclared".into(), true.into())));
        extras.extend(self.adopted.then(|| ("adopted".into(), true.into())));
        extras.extend(self.successor.map(|fields| ("successor".into(), fields.to_value())));
        reconcile::Target {
            key: key(self.key),
            stack: self.stack,
            metadata: json(&self.metadata),
            fields: self.fields.text().into(),
            applied: self.applied.map(|it| it.text().into()),
            id: self.id.as_deref().map(Into::into),
            outputs: self.outputs.text().into(),
            inputs: json(&self.inputs),
            token: self.token,
            interrupted: self.interrupted,
            extras: if extras.is_empty() { String::new() } else { json(&extras) },
        }
    }

    fn weight(sent: &Self::Sent) -> usize {
        let parts = [&sent.metadata, &sent.fields, &sent.outputs, &sent.inputs, &sent.extras];
        OVERHEAD + parts.into_iter().chain(&sent.applied).map(String::len).sum::<usize>()
    }
}

impl Question for (StoredVersion, Stored) {
    type Sent = (u32, String);

    fn send(self) -> Self::Sent {
        let (StoredVersion(from), stored) = self;
        (from.get(), json(&stored))
    }

    fn weight((_, stored): &Self::Sent) -> usize {
        stored.len()
    }
}

pub fn change(change: Change) -> reconcile::Change {
    reconcile::Change {
        action: match change.verb {
            Verb::Create => reconcile::Action::Create,
            Verb::Adopt => reconcile::Action::Adopt,
            Verb::Update => reconcile::Action::Update,
        },
        target: change.target.send(),
        current: change.current.map(|it| it.text().into()),
        diffs: json(&change.diffs),
    }
}

/// A host call's failure, as the guest sees it.
pub fn wit_error(fault: Fault) -> types::Error {
    let extras = fault.code.map(|code| serde_json::json!({ "code": code.to_string() }).to_string());
    types::Error {
        class: match fault.class {
            FaultClass::Invalid => ErrorClass::Invalid,
            FaultClass::Denied => ErrorClass::Denied,
            FaultClass::Transient => ErrorClass::Transient,
            FaultClass::Conflict => ErrorClass::Conflict,
            FaultClass::Failed => ErrorClass::Failed,
        },
        message: fault.message,
        field: fault.field,
        help: fault.help,
        extras: extras.unwrap_or_default(),
    }
}

fn key(key: Key) -> types::Key {
    types::Key { kind: key.kind.clone(), namespace: key.namespace.clone(), name: key.name.clone() }
}

/// Only given JSON values, which always serialise.
fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).unwrap_or_default()
}

//! What the state remembers of one resource.

use std::collections::BTreeMap;
use std::fmt;
use std::num::NonZeroU32;

use delonix_expr::child_pointer;
use serde::{Deserialize, Serialize};

use crate::metadata::is_default;
use crate::{ArcStr, Fields, Key, Marks, Metadata, Packed, Range, Rare, ThinVec};

/// A digest of a value that a server shows in a list's item, in a field that the schema lists and
/// the manifest leaves out. It is the server's default, or someone else's change.
pub type Addition = u64;

/// Stored as JSON. A field may be added, with a default; none may change its meaning.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Record {
    #[serde(skip_serializing_if = "is_default")]
    pub id: Option<ArcStr>,
    /// Where the id means something: the project, a machine or an endpoint.
    pub scope: ArcStr,
    /// The URL of each endpoint that it may be on, by its Kind's name for the endpoint.
    #[serde(skip_serializing_if = "is_default")]
    pub endpoints: Rare<BTreeMap<String, String>>,
    /// The name under which its Kind keeps its data, if that is not its own. It outlasts renames.
    #[serde(skip_serializing_if = "is_default")]
    pub data_key: Option<Key>,
    /// A digest of the entry of a list that its data, or its object on a server, is for.
    #[serde(skip_serializing_if = "is_default")]
    pub entry: Option<u64>,
    /// Its document was renamed, and its Kind has yet to give it the id of the new name.
    #[serde(skip_serializing_if = "is_default")]
    pub renaming: bool,
    /// `createFirst` has set it aside for this one, and once that has taken over it goes even without `--prune`.
    #[serde(skip_serializing_if = "is_default")]
    pub deposed_by: Option<Key>,
    /// It was there before it was ours.
    #[serde(skip_serializing_if = "is_default")]
    pub adopted: bool,
    /// Counts the changes that were begun since it was made or adopted.
    #[serde(skip_serializing_if = "is_default")]
    pub changes: u32,
    /// It holds only the outputs of a lookup or of a module's instance, and stands for no resource.
    #[serde(skip_serializing_if = "is_default")]
    pub unowned: bool,
    /// The id means something only in its stack, so another stack may have the same.
    #[serde(skip_serializing_if = "is_default")]
    pub in_stack: bool,
    /// `None` until a first change has finished.
    #[serde(skip_serializing_if = "is_default")]
    pub applied: Option<Packed>,
    #[serde(skip_serializing_if = "is_default")]
    pub outputs: Packed,
    /// What its server showed in the items of its lists, just after its change.
    #[serde(skip_serializing_if = "is_default")]
    pub additions: ThinVec<Addition>,
    /// Pointers to the fields that came from a secret.
    #[serde(skip_serializing_if = "is_default")]
    pub sensitive: ThinVec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub sensitive_outputs: ThinVec<String>,
    /// In the state, the sensitive fields and outputs are here and not in their places.
    #[serde(skip_serializing_if = "is_default")]
    pub sealed: Option<ArcStr>,
    /// When it was made, in Unix seconds, if its server has not shown it since.
    #[serde(skip_serializing_if = "is_default")]
    pub unseen_since: Option<u64>,
    /// Its server has accepted its create for later, so the create is never sent again.
    #[serde(skip_serializing_if = "is_default")]
    pub accepted: bool,
    /// The documents that it was lowered from, the nearest first.
    #[serde(skip_serializing_if = "is_default")]
    pub origins: ThinVec<Key>,
    #[serde(skip_serializing_if = "is_default")]
    pub claims: ThinVec<Range>,
    /// What it depends on.
    #[serde(skip_serializing_if = "is_default")]
    pub edges: ThinVec<Key>,
    /// The Kinds on whose every resource it depends.
    #[serde(skip_serializing_if = "is_default")]
    pub after_kinds: ThinVec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub metadata: Rare<Metadata>,
    pub kind_version: ArcStr,
    #[serde(skip_serializing_if = "is_default")]
    pub stored_version: StoredVersion,
    /// The manifest that declared it; `None` for standard input.
    #[serde(skip_serializing_if = "is_default")]
    pub file: Option<ArcStr>,
    /// The idempotency key of its create.
    pub token: Box<str>,
    #[serde(skip_serializing_if = "is_default")]
    pub intent: Option<Intent>,
}

/// A change that has begun, and whose outcome is not recorded.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Intent {
    /// What is found afterwards may be ours, or someone else's.
    Create(Packed),
    /// A change to something known to be ours. A checkpoint turns a create into this.
    Change(Packed),
    Remove,
}

/// The version of the shape in which a Kind stores its ids, fields and outputs.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize, Deserialize)]
pub struct StoredVersion(pub NonZeroU32);

impl Default for StoredVersion {
    fn default() -> Self {
        Self(NonZeroU32::MIN)
    }
}

impl fmt::Display for StoredVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// The part of a record whose shape is the Kind's, as `upgrade` takes and gives it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stored {
    pub id: Option<ArcStr>,
    pub applied: Packed,
    #[serde(default)]
    pub outputs: Packed,
}

impl Record {
    /// Gives up its own copies of what its neighbour mostly has too.
    pub fn share_with(&mut self, other: &Self) {
        let pairs =
            [(&mut self.scope, &other.scope), (&mut self.kind_version, &other.kind_version)];
        let pairs = pairs.into_iter().chain(self.file.as_mut().zip(other.file.as_ref()));
        pairs.filter(|(own, twin)| own == twin).for_each(|(own, twin)| own.clone_from(twin));
    }

    /// Every field that we have set, or may have.
    pub fn written(&self) -> Packed {
        let applied = self.applied.clone().unwrap_or_default();
        let Some(Intent::Create(intended) | Intent::Change(intended)) = &self.intent else {
            return applied;
        };
        let mut fields = intended.open();
        crate::overlay(&mut fields, applied.open());
        fields.into()
    }

    /// Whether it stands for a create of which nothing was heard, not even an id.
    pub fn is_unidentified(&self) -> bool {
        self.id.is_none() && matches!(self.intent, Some(Intent::Create(_)))
    }

    /// The record of a create that came back with another resource's id, and so owns nothing.
    pub fn disowned(self) -> Self {
        let intent = Some(Intent::Create(self.written()));
        Self { id: None, applied: None, unseen_since: None, intent, ..self }
    }

    /// Whether the two are known to be on different servers, where one id means two things.
    pub fn is_apart_from(&self, other: &Self) -> bool {
        let is_shared = |url| other.endpoints.values().any(|theirs| theirs == url);
        !self.endpoints.is_empty()
            && !other.endpoints.is_empty()
            && !self.endpoints.values().any(is_shared)
    }

    /// What a Kind has to upgrade: one part for the applied fields and one for an intent's, and
    /// never none.
    pub fn stored(&self) -> Vec<Stored> {
        let mut all: Vec<_> = self.clone().fields_mut().map(std::mem::take).collect();
        all.resize(all.len().max(1), Packed::default());
        let part = |applied| Stored { id: self.id.clone(), applied, outputs: self.outputs.clone() };
        all.into_iter().map(part).collect()
    }

    /// With the Kind's answers to [`Self::stored`] in place.
    pub fn upgraded(&self, parts: Vec<Stored>) -> Self {
        let mut record = self.clone();
        if let Some(first) = parts.first() {
            (record.id, record.outputs) = (first.id.clone(), first.outputs.clone());
        }
        let mut changed = Vec::new();
        for (fields, part) in record.fields_mut().zip(parts) {
            let (old, new) = (fields.open(), part.applied.open());
            let differing = new.iter().filter(|&(key, new)| old.get(key) != Some(new));
            changed.extend(differing.map(|(key, _)| child_pointer("", key)));
            *fields = part.applied;
        }
        // A secret may have gone into any field that changed.
        if !record.sensitive.is_empty() {
            record.sensitive.extend(changed);
            record.sensitive.sort();
            record.sensitive.dedup();
        }
        record
    }

    /// Gives renamed fields their new names, wherever the record names them.
    pub fn rename(&mut self, marks: &Marks) {
        if !marks.holds_renamed() {
            return;
        }
        self.fields_mut().for_each(|fields| fields.edit(|fields| marks.rename(fields)));
        self.sensitive.iter_mut().for_each(|at| *at = marks.renamed_pointer(at));
        let ignored = self.metadata.lifecycle.ignore.iter_mut();
        ignored.for_each(|field| *field = marks.renamed_field(field));
    }

    /// Takes out what must be sealed: a part for the outputs, and one for each set of fields.
    pub fn take_sensitive(&mut self) -> Vec<Fields> {
        let take = |packed: &mut Packed, is_sensitive: &dyn Fn(&String) -> bool| {
            let all = packed.open().into_iter();
            let (taken, left): (Fields, Fields) = all.partition(|(name, _)| is_sensitive(name));
            *packed = left.into();
            taken
        };
        if self.sensitive.is_empty() && self.sensitive_outputs.is_empty() {
            return Vec::new();
        }
        let pointers = self.sensitive.clone();
        let holds_one =
            |name: &String| pointers.iter().any(|at| crate::within(at, &child_pointer("", name)));
        let outputs = take(&mut self.outputs, &|name| self.sensitive_outputs.contains(name));
        [outputs].into_iter().chain(self.fields_mut().map(|it| take(it, &holds_one))).collect()
    }

    /// Puts back what [`Self::take_sensitive`] took.
    pub fn restore(&mut self, parts: Vec<Fields>) {
        let mut parts = parts.into_iter();
        self.outputs.edit(|outputs| outputs.extend(parts.next().unwrap_or_default()));
        self.fields_mut().zip(parts).for_each(|(fields, part)| fields.edit(|it| it.extend(part)));
    }

    fn fields_mut(&mut self) -> impl Iterator<Item = &mut Packed> {
        let intended = match &mut self.intent {
            Some(Intent::Create(fields) | Intent::Change(fields)) => Some(fields),
            Some(Intent::Remove) | None => None,
        };
        self.applied.iter_mut().chain(intended)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::Schema;
    use crate::testing::fields;

    fn record(json: Value) -> Record {
        serde_json::from_value(json).unwrap()
    }

    #[test]
    fn a_rename_reaches_every_place_that_names_the_field() {
        let login = json!({"properties": {"password": {"x-delonix-renamed-from": "a/b"}}});
        let logins = json!({"additionalProperties": login, "x-delonix-renamed-from": "users"});
        let schema = Schema::new(json!({"properties": {"logins": logins}})).unwrap();
        let named = |outer: &str, inner: &str| {
            record(json!({
                "applied": {outer: {"users": {inner: 1}}},
                "intent": {"change": {outer: {"users": {inner: 2}}}},
                "sensitive": [child_pointer(&format!("/{outer}/users"), inner)],
                "metadata": {"lifecycle": {"ignore": [format!("{outer}.users.{inner}")]}},
            }))
        };
        let mut old = named("users", "a/b");
        old.rename(schema.marks());
        assert_eq!(old, named("logins", "password"));
    }

    #[test]
    fn a_secret_that_an_upgrade_moves_stays_sensitive() {
        let old = record(json!({"applied": {"pin": "1", "size": 2}, "sensitive": ["/pin"]}));
        let applied = fields(json!({"login": {"pin": "1"}, "size": 2})).into();
        let new = old.upgraded(vec![Stored { id: None, applied, outputs: Packed::default() }]);
        assert_eq!(new.sensitive, ["/login", "/pin"]);
    }
}

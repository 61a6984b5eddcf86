//! The record that is stored of a resource, before its change and after it.

use delonix_model::{ArcStr, Intent, Kind, Record, ThinVec, now, take_out};
use delonix_plan::Action;

use super::Assessment;
use super::item::Stage;

/// The record of a resource that is now known to be ours, though its change has not finished.
pub fn identified(kind: &Kind, mut record: Record, id: Option<ArcStr>) -> Record {
    let (intent, unseen_since) = match record.intent.take() {
        Some(Intent::Create(fields)) => (Some(Intent::Change(fields)), kind.is_served.then(now)),
        other => (other, record.unseen_since),
    };
    Record { intent, unseen_since, ..with_id(kind, record, id) }
}

fn with_id(kind: &Kind, record: Record, id: Option<ArcStr>) -> Record {
    let in_stack = id.as_deref().is_some_and(|id| kind.keeps_in_stack(id));
    Record { scope: kind.scope(id.as_deref()).into(), in_stack, id, ..record }
}

impl Assessment {
    /// `record`, with what the document says now.
    pub(crate) fn describe(&self, index: usize, id: Option<ArcStr>, record: Record) -> Record {
        let item = &self.items[index];
        let Some(declared) = &item.declared else { return record };
        let mut edges: Vec<_> =
            item.after.iter().map(|&source| self.items[source].key.clone()).collect();
        edges.sort();
        let mut record = Record {
            endpoints: match record.endpoints.is_empty() {
                true => declared.kind.endpoints.clone().into(),
                false => record.endpoints.clone(),
            },
            data_key: item.rare.data_key.clone().or(record.data_key.clone()),
            entry: match declared.is_restored {
                true => record.entry,
                false => declared.entry.filter(|_| {
                    declared.kind.keeps_data()
                        || declared.kind.goes_by_fields && item.sensitive.is_empty()
                }),
            },
            deposed_by: None,
            sensitive: item.sensitive.clone(),
            sensitive_outputs: item
                .sensitive_outputs(&record.outputs, &self.graph.stack.scope.scrubber)
                .into(),
            edges: edges.into(),
            after_kinds: item.wanted.after_kinds.clone(),
            claims: item.wanted.claims.clone(),
            origins: declared.origins.clone(),
            metadata: declared.metadata.clone(),
            kind_version: declared.kind.facts().version.as_str().into(),
            stored_version: declared.kind.facts().extras.stored_version,
            file: declared.origin.file.clone(),
            ..with_id(&declared.kind, record, id)
        };
        item.record.iter().for_each(|earlier| keep_sealed(earlier, &mut record));
        record
    }

    /// Makes ours, as it stands, something that is adopted only to be replaced.
    pub(super) fn take_over(&mut self, index: usize) {
        let Some(mut found) = self.items[index].observed.clone() else { return };
        found
            .fields
            .edit(|fields| found.remarks.private.iter().for_each(|it| _ = take_out(fields, it)));
        let record =
            Record { applied: Some(found.fields), outputs: found.outputs, ..Record::default() };
        self.remember(index, Some(self.describe(index, found.id, record)));
    }

    /// The record of a declared resource that stands as it was observed.
    pub(crate) fn settled_record(&self, index: usize) -> Record {
        let item = &self.items[index];
        let (id, outputs) = match &item.observed {
            Some(observed) => (&observed.id, &observed.outputs),
            None => (&item.wanted.id, &item.wanted.outputs),
        };
        let applied = match (&item.record, item.verdict.action) {
            (Some(record), Action::Unconverged) => record.written(),
            _ => item.fields_to_record(),
        };
        let mut record =
            Record { applied: Some(applied), outputs: outputs.clone(), ..Record::default() };
        if let Some(earlier) = &item.record {
            (record.token, record.endpoints) = (earlier.token.clone(), earlier.endpoints.clone());
            record.additions.clone_from(&earlier.additions);
            (record.adopted, record.changes) = (earlier.adopted, earlier.changes);
        }
        record.adopted |= item.verdict.action == Action::Adopt;
        // Only what is there just after a change of ours is taken for the server's own.
        if let (Some(kind), Some(observed), Stage::Changing) =
            (&item.kind, &item.observed, item.stage)
        {
            record.additions =
                item.rules(kind).additions_in(&item.wanted.fields, &observed.fields).into();
        }
        self.describe(index, id.clone(), record)
    }
}

/// A value can outlast its place in the document: in an ignored field, in a resource that cannot be
/// changed, or in the outputs while a change is under way. It stays sensitive while it is stored.
fn keep_sealed(earlier: &Record, record: &mut Record) {
    if earlier.sensitive.is_empty() && earlier.sensitive_outputs.is_empty() {
        return;
    }
    let (was, is) = (earlier.written().to_value(), record.written().to_value());
    let stays = |at: &&String| is.pointer(at).is_some_and(|it| was.pointer(at) == Some(it));
    add(&mut record.sensitive, earlier.sensitive.iter().filter(stays));

    let (was, is) = (earlier.outputs.open(), record.outputs.open());
    let stays = |name: &&String| is.get(*name).is_some_and(|it| was.get(*name) == Some(it));
    add(&mut record.sensitive_outputs, earlier.sensitive_outputs.iter().filter(stays));
}

fn add<'a>(names: &mut ThinVec<String>, more: impl Iterator<Item = &'a String>) {
    names.extend(more.cloned());
    names.sort();
    names.dedup();
}

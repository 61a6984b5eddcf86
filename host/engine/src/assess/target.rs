//! What a Kind is told about a resource.

use delonix_model::{
    Change, Fields, Intent, Packed, Record, Target, Verb, carry_over, locating, take_out,
};
use delonix_plan::{Action, Diff, relocates_by_hot_field};
use serde_json::{Value, json};

use super::{Assessment, Item};

impl Assessment {
    /// The resource where the document puts it, as if nothing were remembered.
    pub(super) fn fresh_target(&self, index: usize) -> Target {
        let item = &self.items[index];
        Target {
            key: item.key_for_kind(),
            stack: self.graph.stack.name.clone(),
            metadata: item.metadata_for_kind(),
            fields: item.wanted.fields.clone(),
            applied: None,
            id: item.wanted.id.clone(),
            outputs: Packed::default(),
            inputs: (item.after.iter().map(|&source| self.input(source, item)))
                .chain(
                    item.rare
                        .guarded
                        .iter()
                        .map(|&it| input(&self.items[it], self.items[it].intended_outputs(), None)),
                )
                .collect(),
            token: format!("{}{index:08x}", self.nonce),
            interrupted: false,
            adopted: false,
            declared: item.declared.is_some(),
            successor: None,
            awaited: self.awaited(item),
            secrets: self.secrets_for(item, item.after.iter().copied()),
        }
    }

    /// The resource where it was made, for `actual`, `presence` and `remove`.
    pub fn target(&self, index: usize) -> Target {
        let (item, mut fresh) = (&self.items[index], self.fresh_target(index));
        let (Some(record), Some(kind)) = (&item.record, &item.kind) else { return fresh };
        let written = record.written();
        let fields = if item.declared.is_none() {
            let sources = record.edges.iter().filter_map(|key| self.end_of_edge(key));
            fresh.secrets = self.secrets_for(item, sources.clone());
            fresh.inputs = sources.map(|source| self.input(source, item)).collect();
            written.clone()
        } else if fresh.fields == written
            // Any of its fields may be what finds it.
            || record.is_unidentified()
            || relocates_by_hot_field(&item.rules(kind), &item.wanted, record)
        {
            written.clone()
        } else {
            let (mut wanted, written) = (fresh.fields.open(), written.open());
            // The last value stands in for one that is not known yet.
            let gaps = item.unknown.iter().filter_map(|pointer| pointer.split('/').nth(1));
            gaps.for_each(|field| carry_over(&mut wanted, &written, field));
            locating(&wanted, &written, kind.schema.marks()).into()
        };
        let declared = fresh.declared && !item.relocates();
        Target { fields, declared, ..remembered(fresh, record, written) }
    }

    /// For `presence`: its dependencies are as they were found, and not as they are to become.
    pub fn target_as_found(&self, index: usize) -> Target {
        let (item, mut target) = (&self.items[index], self.target(index));
        for (told, &source) in target.inputs.iter_mut().zip(&item.after) {
            let source = &self.items[source];
            if source.due().is_some() {
                let found = source.observed.as_ref().map(|found| found.outputs.clone());
                *told = input(source, found.unwrap_or_else(|| source.wanted.outputs.clone()), None);
            }
        }
        target
    }

    /// What `converge` is given.
    pub fn change(&self, index: usize) -> Change {
        let (item, mut target) = (&self.items[index], self.fresh_target(index));
        let verb = match item.verdict.action {
            Action::Create => Verb::Create,
            Action::Adopt => Verb::Adopt,
            _ => Verb::Update,
        };
        let observed = item.observed.as_ref().filter(|_| verb != Verb::Create);
        match (item.record.as_deref(), verb) {
            (Some(record), Verb::Update) => target = remembered(target, record, record.written()),
            (Some(Record { intent: Some(Intent::Create(_)), token, .. }), Verb::Create) => {
                (target.token, target.interrupted) = (token.to_string(), true);
            }
            _ => {}
        }
        target.adopted = verb == Verb::Adopt || item.record.as_ref().is_some_and(|it| it.adopted);
        if let Some(observed) = observed {
            target.fields = item.with_ignored_from(item.fields_to_record(), &observed.fields);
            for field in item.withheld() {
                for fields in [&mut target.fields].into_iter().chain(&mut target.applied) {
                    fields.edit(|fields| _ = take_out(fields, field));
                }
            }
            target.outputs = observed.outputs.clone();
            target.id = observed.id.clone().or(target.id);
        }
        let describe = |it: &Diff| json!({"field": it.field, "pointer": it.pointer, "from": it.from, "to": it.to});
        let of_spec = item.verdict.diffs.iter().filter(|diff| !diff.pointer.is_empty());
        let diffs = of_spec.filter(|_| verb != Verb::Create).map(describe).collect();
        Change { verb, target, current: observed.map(|it| it.fields.clone()), diffs }
    }

    fn input(&self, index: usize, user: &Item) -> Value {
        let (item, mut input) = (&self.items[index], self.input_with_outputs(index, user));
        if user.kind.as_ref().is_some_and(|kind| kind.follows_changes()) {
            input["revision"] = json!(item.revision());
        }
        if user.kind.as_ref().is_some_and(|kind| kind.reads_fields()) {
            input["fields"] = self.memo.open(&item.wanted.fields).keys().cloned().collect();
        }
        input
    }

    fn input_with_outputs(&self, index: usize, user: &Item) -> Value {
        let item = &self.items[index];
        // Its outputs may hold the endpoint's credential.
        if self.awaited_by(user).any(|(_, source)| source == index) {
            return input(item, Packed::default(), item.due());
        }
        let Some(read) = user.kind.as_ref().and_then(|kind| kind.outputs_read()) else {
            return input(item, item.outputs(), item.due());
        };
        let recorded = item.record.as_ref().map(|record| &record.outputs);
        let places = match item.lasting() {
            Some(found) => [Some(&found.outputs), None],
            None => [Some(&item.wanted.outputs), recorded],
        };
        let pick = |name: &Value| {
            let name = name.as_str()?;
            let value =
                places.iter().flatten().find_map(|it| self.memo.open(it).get(name).cloned());
            Some((name.to_owned(), value?))
        };
        input(item, Fields::from_iter(read.iter().filter_map(pick)).into(), item.due())
    }
}

fn input(item: &Item, outputs: Packed, due: Option<Action>) -> Value {
    json!({
        "kind": item.key.kind, "namespace": item.key.namespace, "name": item.key.name,
        "labels": item.metadata().labels, "outputs": outputs.open(), "due": due,
    })
}

impl Item {
    /// Whether its verdict is to alter the resource, and not only to take it over or to finish.
    pub fn is_to_be_altered(&self) -> bool {
        !matches!(self.verdict.action, Action::Adopt | Action::Update | Action::Move)
            || self.verdict.diffs.iter().any(|diff| !diff.pointer.is_empty())
            || self.observed.as_ref().is_some_and(|found| found.remarks.drift.is_some())
    }

    /// It changes with the intent, so a run that is killed still leaves it changed.
    fn revision(&self) -> Option<String> {
        if self.due().is_some() && self.is_to_be_altered() {
            return Some("due".into());
        }
        let record = self.record.as_ref().filter(|it| !it.adopted || it.changes > 0)?;
        Some(format!("{}.{}", record.token, record.changes))
    }

    /// The ignored fields that cannot be read back. An update leaves them out, or it would undo
    /// what others have set.
    fn withheld(&self) -> impl Iterator<Item = &String> {
        self.metadata().lifecycle.ignore.iter().filter(|field| {
            self.kind.as_ref().is_some_and(|kind| {
                let marks = field.split('.').fold(kind.schema.marks(), |it, key| it.child(key));
                marks.write_only && marks.hot && (kind.is_interpreted || !kind.requires(field))
            })
        })
    }

    /// The fields that an update sends to a server though no diff shows them, since they cannot be
    /// read back.
    pub(super) fn sent_along(&self, diffs: &[Diff]) -> Vec<String> {
        let Some(kind) = self.kind.as_ref().filter(|kind| kind.is_fallible) else {
            return Vec::new();
        };
        let is_sent = |field: &String| {
            let marks = kind.schema.marks().child(field);
            marks.write_only
                && marks.hot
                && self.withheld().all(|it| it != field)
                && diffs.iter().all(|diff| diff.field != *field)
        };
        self.wanted.fields.open().into_iter().map(|(field, _)| field).filter(is_sent).collect()
    }
}

fn remembered(target: Target, record: &Record, written: Packed) -> Target {
    Target {
        applied: Some(written),
        id: record.id.clone(),
        outputs: record.outputs.clone(),
        token: record.token.to_string(),
        interrupted: record.intent.is_some(),
        adopted: record.adopted,
        ..target
    }
}

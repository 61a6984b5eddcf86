//! One resource on its way through a run.

use std::borrow::Cow;
use std::ops::Deref;
use std::sync::LazyLock;

use delonix_expr::normalise;
use delonix_model::{
    Code, Diagnostic, Empty, Fields, Key, Kind, Lifecycle, Metadata, Observed, Packed, Rare,
    Record, Remedy, ThinVec, Wanted, carry_over, overlay, take_out,
};
use delonix_plan::{Action, Reason, Rules, Verdict, relocates};
use serde_json::Value;

use crate::link::Resource;

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Stage {
    Listed,
    /// Its Kind has said what is wanted.
    Desired,
    Decided,
    /// The executor has begun to change it.
    Changing,
    /// The executor is done with it.
    Settled,
}

/// Whether a run is to look at a resource.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Turn {
    Due,
    /// It is taken to stand as the state says.
    Resting,
    /// It is left alone, and so is what depends on it.
    Stalled,
    /// The same, until a person releases it.
    Held,
}

impl Turn {
    pub fn blocks(self) -> bool {
        matches!(self, Self::Stalled | Self::Held)
    }
}

/// A resource with all that is known of it. Only this module can change one.
pub struct Item {
    resource: Box<Resource>,
    pub record: Option<Box<Record>>,
    pub rare: Rare<ItemExtras>,

    /// The run was narrowed to other resources.
    pub left_out: bool,
    pub turn: Turn,
    pub stage: Stage,
    /// What the manifest makes it depend on, and that with what its Kind adds.
    pub named: ThinVec<usize>,
    pub after: ThinVec<usize>,
    pub wanted: Wanted,
    /// Those of `desired`, where the resource may stay unlike its document. They wait for a look.
    pub doubtful_outputs: Option<Packed>,
    /// Those of `desired`, even of a spec with gaps. Only a guard goes by them.
    pub declared_outputs: Packed,
    /// Pointers into the spec.
    pub unknown: ThinVec<String>,
    pub sensitive: ThinVec<String>,
    /// Those of every record that it has had in this run, whose values a diff may show.
    pub was_sensitive: ThinVec<String>,
    pub source_replaced: bool,
    /// Its server has refused to make its change in place.
    pub is_immutable: bool,
    /// Its record is one that another document had no more use for.
    pub has_leftover: bool,

    /// What stands where the record says; with no record, where the document says.
    pub observed: Option<Observed>,
    /// What stands where the document says, if the record says another place, or one that is empty.
    pub successor: Option<Box<Observed>>,
    pub verdict: Rare<Verdict>,
    pub problem: Option<Box<Diagnostic>>,
    /// Its outputs turned out other than its dependents were told.
    pub surprised: bool,
    /// It needs a resource that a late document may give, and waits for that.
    pub is_postponed: bool,
    /// This run has set it aside for a new one.
    pub is_deposed: bool,
    /// Its change has been made.
    pub is_done: bool,
}

/// What few resources have.
#[derive(Clone, Default, PartialEq)]
pub struct ItemExtras {
    /// The item under whose name its record was stored when the run began, if that is another.
    pub moved_from: Option<usize>,
    /// Where its record went, if that left it with neither a record nor a document.
    pub moved_to: Option<usize>,
    /// See [`Record::data_key`].
    pub data_key: Option<Key>,
    /// The case that holds it.
    pub case: Option<u64>,
    /// What it guards, and what guards it. Its guards are in `after` too.
    pub guarded: ThinVec<usize>,
    pub guards: ThinVec<usize>,
    /// What a run without the key ignores, if that is more than the document says.
    pub uncompared: ThinVec<String>,
}

impl Empty for ItemExtras {
    fn empty() -> &'static Self {
        static EMPTY: LazyLock<ItemExtras> = LazyLock::new(ItemExtras::default);
        &EMPTY
    }
}

impl Deref for Item {
    type Target = Resource;

    fn deref(&self) -> &Resource {
        &self.resource
    }
}

impl Item {
    pub(super) fn new(resource: Box<Resource>) -> Self {
        Self {
            left_out: resource.is_foreign,
            resource,
            record: None,
            rare: Rare::default(),
            turn: Turn::Due,
            stage: Stage::Listed,
            named: ThinVec::new(),
            after: ThinVec::new(),
            wanted: Wanted::default(),
            doubtful_outputs: None,
            declared_outputs: Packed::default(),
            unknown: ThinVec::new(),
            sensitive: ThinVec::new(),
            was_sensitive: ThinVec::new(),
            source_replaced: false,
            is_immutable: false,
            has_leftover: false,
            observed: None,
            successor: None,
            verdict: Rare::default(),
            problem: None,
            surprised: false,
            is_postponed: false,
            is_deposed: false,
            is_done: false,
        }
    }

    /// Whether a report lists it.
    pub fn is_shown(&self) -> bool {
        self.rare.moved_to.is_none() && !self.left_out
    }

    /// Whether it is this resource, or was lowered from it.
    pub fn answers_to(&self, is_meant: impl Fn(&Key) -> bool) -> bool {
        is_meant(&self.key) || self.origins().iter().any(is_meant)
    }

    pub fn origins(&self) -> &[Key] {
        let declared = self.declared.as_ref().map(|declared| &declared.origins[..]);
        declared.or(self.record.as_ref().map(|record| &record.origins[..])).unwrap_or_default()
    }

    /// The Kinds whose every resource comes before it.
    pub fn after_kinds(&self) -> &[String] {
        match &self.record {
            Some(record) if self.declared.is_none() => &record.after_kinds,
            _ => &self.wanted.after_kinds,
        }
    }

    pub fn is_orphan(&self) -> bool {
        self.declared.is_none() && self.rare.moved_to.is_none() && !self.is_foreign
    }

    pub fn metadata(&self) -> &Metadata {
        let declared = self.declared.as_ref().map(|declared| &declared.metadata);
        declared
            .or(self.record.as_ref().map(|record| &record.metadata))
            .map_or(Metadata::empty(), |it| it)
    }

    /// The metadata as its Kind is given it.
    pub fn metadata_for_kind(&self) -> Fields {
        let mut fields = self.metadata().to_fields();
        let recorded = self.record.as_ref().and_then(|record| record.data_key.as_ref());
        if let Some(key) = self.rare.data_key.as_ref().or(recorded) {
            let key = serde_json::json!({ "namespace": key.namespace, "name": key.name });
            fields.insert("dataKey".into(), key);
        }
        fields
    }

    /// A record that has come from another name is still under that name's protection.
    pub fn lifecycle(&self) -> Cow<'_, Lifecycle> {
        let own = &self.metadata().lifecycle;
        match self.record.as_ref().filter(|_| self.rare.moved_from.is_some()) {
            Some(record) if record.metadata.lifecycle.protect => {
                Cow::Owned(Lifecycle { protect: true, ..own.clone() })
            }
            _ => Cow::Borrowed(own),
        }
    }

    pub fn rules<'a>(&'a self, kind: &'a Kind) -> Rules<'a> {
        let own = &self.metadata().lifecycle.ignore;
        let ignore = if self.rare.uncompared.is_empty() { &own[..] } else { &self.rare.uncompared };
        Rules { ignore, unknown: &self.unknown, ..Rules::of(kind) }
    }

    /// Whether the document now describes another place than the record does.
    pub fn relocates(&self) -> bool {
        match (&self.declared, &self.record) {
            (Some(declared), Some(record)) => {
                relocates(&self.rules(&declared.kind), &self.wanted, record)
            }
            _ => false,
        }
    }

    /// What this run is yet to have its Kind do.
    pub fn due(&self) -> Option<Action> {
        let is_due = self.verdict.action.is_change() && !self.verdict.on_paper;
        (is_due && self.stage == Stage::Decided).then_some(self.verdict.action)
    }

    /// Whether something has to be removed: the resource itself, or what is left of it.
    pub fn must_remove(&self) -> bool {
        match self.verdict.action {
            Action::Delete | Action::Replace => true,
            Action::Create | Action::Adopt => self.successor.is_some() || self.relocates(),
            _ => false,
        }
    }

    /// Whether it may turn out to be what an orphan of its Kind has become.
    pub fn is_arriving(&self) -> bool {
        let is_stuck = self.problem.is_some() || self.turn.blocks();
        let applied = self.record.as_ref().and_then(|record| record.applied.as_ref());
        self.declared.is_some()
            && !self.is_lookup()
            && applied.is_none_or(|it| is_stuck && *it != self.wanted.fields)
    }

    /// Whether a field that may name the resource is not known yet.
    pub fn has_unknown_identity(&self) -> bool {
        self.names_itself_by(&self.unknown)
    }

    /// Whether one of the pointers leads to a field that is not hot.
    pub fn names_itself_by(&self, pointers: &[String]) -> bool {
        let Some(kind) = &self.kind else { return false };
        pointers.iter().any(|pointer| !kind.schema.marks().at(pointer).hot)
    }

    /// The wanted fields, with those that are ignored as they were first applied. One that is
    /// ignored and no longer declared is no longer ours.
    pub fn fields_to_record(&self) -> Packed {
        match self.record.as_ref().and_then(|record| record.applied.as_ref()) {
            Some(applied) => {
                let mut fields = self.with_ignored_from(self.wanted.fields.clone(), applied);
                for field in &self.metadata().lifecycle.ignore {
                    if !take_out(&mut self.wanted.fields.open(), field) {
                        fields.edit(|fields| _ = take_out(fields, field));
                    }
                }
                fields
            }
            None => self.wanted.fields.clone(),
        }
    }

    pub fn with_ignored_from(&self, mut fields: Packed, source: &Packed) -> Packed {
        let ignored = &self.metadata().lifecycle.ignore;
        if !ignored.is_empty() {
            let source = source.open();
            fields.edit(|fields| ignored.iter().for_each(|it| carry_over(fields, &source, it)));
        }
        fields
    }

    /// What was observed, if it is going to stay so.
    pub fn lasting(&self) -> Option<&Observed> {
        let stays = match self.verdict.action {
            Action::Noop | Action::Unconverged => true,
            _ => self.verdict.on_paper || self.is_done,
        };
        self.observed.as_ref().filter(|_| stays && self.stage >= Stage::Decided)
    }

    /// An output that an update or an adoption leaves as it is: its id, or the echo of a field
    /// that has its value already.
    pub fn steady_output(&self, name: &str) -> Option<Value> {
        let stays = matches!(self.verdict.action, Action::Update | Action::Adopt | Action::Move);
        let observed = self.observed.as_ref().filter(|_| stays && self.stage >= Stage::Decided)?;
        let value = observed.outputs.open().remove(name)?;
        // A YAML Kind leaves no stamp.
        let is_untouched = self.verdict.action == Action::Adopt
            && self.verdict.diffs.is_empty()
            && self.kind.as_ref()?.is_interpreted;
        let is_steady = match self.wanted.fields.open().get(name) {
            _ if is_untouched => true,
            Some(wanted) => {
                *wanted == normalise(&value, &self.kind.as_ref()?.schema.marks().child(name).normal)
            }
            None => {
                let text = value.as_str().map_or_else(|| value.to_string(), Into::into);
                name == "id" && observed.id.as_ref()?.rsplit([':', '/']).next() == Some(&text)
            }
        };
        is_steady.then_some(value)
    }

    /// Its outputs, as far as they can be told now.
    pub fn outputs(&self) -> Packed {
        match (self.lasting(), &self.record) {
            (Some(observed), _) => observed.outputs.clone(),
            (None, Some(record)) if record.outputs != self.wanted.outputs => {
                let mut outputs = record.outputs.open();
                overlay(&mut outputs, self.wanted.outputs.open());
                outputs.into()
            }
            (None, _) => self.wanted.outputs.clone(),
        }
    }

    pub(super) fn set_former_name(&mut self, name: String) {
        if let Some(declared) = &mut self.resource.declared {
            declared.metadata.moved_from = Some(name);
        }
    }

    /// Keeps what is wanted once, where the document or the record says the same.
    pub(super) fn share_wanted(&mut self) {
        if let Some(declared) = &self.resource.declared {
            self.wanted.fields.share_with(&declared.spec);
        }
        if let Some(record) = &mut self.record {
            if self.wanted.id == record.id {
                self.wanted.id.clone_from(&record.id);
            }
            self.wanted.outputs.share_with(&record.outputs);
            record.applied.iter_mut().for_each(|it| it.share_with(&self.wanted.fields));
        }
    }

    /// Leaves the resource alone, as `unknown`.
    pub(super) fn give_up(&mut self, mut problem: Diagnostic) {
        if problem.help.is_none() && self.record.is_some() && problem.code != Code::NoResponse {
            let help =
                format!("if it is gone for good, `forget {}` drops it from the state", self.key);
            problem = problem.advise(Remedy::Forget, help);
        }
        *self.verdict = Verdict::because(Action::Unknown, Reason::Other(problem.as_reason()));
        self.problem = Some(Box::new(problem));
        self.stage = Stage::Decided;
    }
}

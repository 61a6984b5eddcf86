//! Asking each Kind what is wanted.

use delonix_expr::child_pointer;
use delonix_model::{
    Code, Document, Effects, Errors, Fault, FaultClass, LifecycleSupport, Packed, Wanted,
    field_pointer, within,
};
use serde_json::Value;
use tokio::task::JoinSet;

use super::resolve::{Resolver, Trace};
use super::secrets::mark_copied_secrets;
use super::speculation::SpeculativeAnswers;
use super::{AT_ONCE, Assessment, Depth, Item, Stage, answers};

pub const ONE_DOCUMENT: &str = "the two describe one resource; change one, or take it out";

/// Items, each with those whose outputs it waits for.
type Postponed = Vec<(usize, Vec<usize>)>;

impl Assessment {
    /// Gives the items that were desired, and those that wait.
    pub(super) async fn desire(
        &mut self,
        batch: &[usize],
        speculation: &mut SpeculativeAnswers,
    ) -> (Vec<usize>, Postponed) {
        let (mut advanced, mut postponed) = (Vec::new(), Vec::new());
        // Those that keep secrets come first, so that a copy of one in another document is known.
        let keeps = |&index: &usize| {
            self.items[index].kind.as_ref().is_some_and(|it| it.has(Effects::SECRETS))
        };
        let (keepers, others): (Vec<_>, Vec<_>) = batch.iter().copied().partition(keeps);
        // After each empty slice no answer is still to come.
        let slices = keepers
            .chunks(*AT_ONCE)
            .chain([&[][..]])
            .chain(others.chunks(*AT_ONCE))
            .chain([&[][..]]);
        let mut asked = JoinSet::new();
        for slice in slices {
            let mut questions = Vec::new();
            for &index in slice {
                let Some(declared) = &self.items[index].declared else { continue };
                let mut resolver = Resolver::new(self, Some(declared));
                let mut filled = self.fill(declared, &mut resolver);
                if let Ok(Some(document)) = &mut filled {
                    mark_copied_secrets(document, declared, &self.graph.stack.scope.scrubber);
                }
                let Trace { sources, waiting, source_replaced, is_postponed } = resolver.trace;
                self.items[index].add_sources(sources);
                self.items[index].is_postponed |= is_postponed;
                match filled {
                    Ok(None) => {
                        postponed.push((index, waiting));
                        continue;
                    }
                    Ok(Some(mut document)) => {
                        self.items[index].await_answer(&mut document, source_replaced);
                        match speculation.take(index, &document) {
                            Some(wanted) => self.take_answer(index, Ok(wanted)),
                            None => questions.push((index, document)),
                        }
                    }
                    Err(errors) => self.reject(index, errors),
                }
                advanced.push(index);
            }
            let next = self.start_asking(questions, |kind, batch| kind.desired(batch));
            for (index, answer) in answers(std::mem::replace(&mut asked, next)).await {
                self.take_answer(index, answer);
            }
        }
        (advanced, postponed)
    }

    fn take_answer(&mut self, index: usize, answer: Result<Wanted, Fault>) {
        let is_exposed =
            self.items[index].after.iter().any(|&it| !self.items[it].sensitive.is_empty())
                || answer
                    .as_ref()
                    .is_ok_and(|it| self.graph.stack.scope.scrubber.finds(it.fields.text()));
        // Neighbours mostly need the same, as the files of one directory do.
        let twin = index.checked_sub(1).map(|it| self.items[it].wanted.after.clone());
        let item = &mut self.items[index];
        match answer {
            Ok(mut wanted) => {
                let has_any = |kind: &str| !self.labels.of_kind(kind).is_empty();
                wanted.after_kinds.retain(|kind| *kind != item.key.family() && has_any(kind));
                wanted.after_kinds.shrink_to_fit();
                if let Some(twin) = twin.filter(|it| *it == wanted.after) {
                    wanted.after = twin;
                }
                let spec = std::mem::replace(&mut item.wanted, wanted).fields;
                item.unknown = follow_gaps(&item.unknown, &spec, &item.wanted.fields).into();
                item.share_wanted();
            }
            Err(fault) if is_due_to_a_gap(&fault, &item.unknown) => {}
            // What it lacks here, such as a file of secrets, may be there where it is applied.
            Err(fault)
                if fault.class == FaultClass::Transient && self.depth == Depth::Documents =>
            {
                self.warnings.push(item.fault(fault, Code::Unobservable, "could not be checked"));
            }
            Err(fault) => {
                use FaultClass::{Denied, Invalid, Transient};
                let is_bad_input = matches!(fault.class, Invalid | Denied | Transient)
                    && fault.code != Some(Code::WrongPhase);
                let error = item.fault(fault, Code::Unobservable, "could not be planned");
                return if is_bad_input {
                    self.reject(index, error.into())
                } else {
                    item.give_up(error)
                };
            }
        }
        if item.problem.is_some() {
            return;
        }
        item.stage = Stage::Desired;
        let from_secrets = item.sensitive.clone();
        item.follow_sensitivity(&self.graph.stack.scope.scrubber, is_exposed);
        if self.graph.stack.keyless {
            item.skip_sensitive_fields();
        }
        let Some(kind) = item.kind.clone() else { return };
        let may_stay_different = item.is_lookup()
            || !item.metadata().lifecycle.ignore.is_empty()
            || matches!(kind.facts().reach(), LifecycleSupport::EnsurePresent(_));
        item.declared_outputs = item.wanted.outputs.clone();
        if !item.unknown.is_empty() {
            item.wanted.outputs = Packed::default();
        }
        item.doubtful_outputs =
            may_stay_different.then(|| std::mem::take(&mut item.wanted.outputs));
        if item.has_unknown_identity() {
            item.wanted.id = None;
        }
        if item.is_lookup() {
            return item.want_nothing();
        }
        let Some(id) = item.wanted.id.clone() else { return };
        if !from_secrets.is_empty()
            && item.names_itself_by(&from_secrets)
            && self.graph.stack.scope.scrubber.finds(&id)
        {
            let error = item.error(Code::SecretInId, "would have a sensitive value in its id");
            return self.reject(index, error.help("an id is stored and shown in the clear").into());
        }
        let rival = self.claim(&kind, &id, index);
        let claims_it =
            |&rival: &usize| rival != index && self.items[rival].wanted.id.as_ref() == Some(&id);
        if let Some(rival) = rival.filter(claims_it) {
            // Where each fails alone, the one that has the resource must go on.
            let holds_it = self.holders_of(&kind, &id).contains(&index);
            let (late, early) = if holds_it { (rival, index) } else { (index, rival) };
            let error = self.items[late]
                .error(Code::DuplicateId, format!("and {} both claim {id}", self.items[early].key));
            self.errors.push(error.help(ONE_DOCUMENT));
        }
    }

    pub(super) fn reject(&mut self, index: usize, errors: Errors) {
        if let Some(first) = errors.first() {
            self.items[index].give_up(first.clone());
        }
        self.errors.extend(errors);
    }
}

impl Item {
    /// Adds the dependencies that only filling in has shown.
    fn add_sources(&mut self, mut sources: Vec<usize>) {
        sources.retain(|source| self.named.binary_search(source).is_err());
        for edges in [&mut self.named, &mut self.after].into_iter().filter(|_| !sources.is_empty())
        {
            edges.extend_from_slice(&sources);
            edges.sort_unstable();
            edges.dedup();
        }
    }

    /// Readies it for its Kind's answer about `document`.
    fn await_answer(&mut self, document: &mut Document, source_replaced: bool) {
        if self.declared.as_ref().is_some_and(|it| it.is_restored) {
            document.sensitive = self.was_sensitive.to_vec();
        }
        if self.rare.data_key.is_some() {
            document.metadata = self.metadata_for_kind();
        }
        if self.declared.as_ref().is_some_and(|it| it.holds_private_file) {
            document.metadata.insert("private".into(), true.into());
        }
        self.unknown = document.unknown[..].into();
        self.sensitive = document.sensitive[..].into();
        self.source_replaced = source_replaced;
        // Stands in, should the Kind be unable to read a spec with gaps.
        let fields =
            if self.unknown.is_empty() { Packed::default() } else { document.spec.clone() };
        self.wanted = Wanted { fields, ..Wanted::default() };
    }
}

/// Where the unknown values are now: `desired` may have moved their reference text.
fn follow_gaps(unknown: &[String], spec: &Packed, fields: &Packed) -> Vec<String> {
    fn find(value: &Value, at: &str, texts: &[&str], found: &mut Vec<String>) {
        match value {
            Value::String(text) if texts.iter().any(|it| text.contains(it)) => {
                found.push(at.into())
            }
            Value::Array(items) => (items.iter().enumerate())
                .for_each(|(n, it)| find(it, &format!("{at}/{n}"), texts, found)),
            Value::Object(map) => {
                map.iter().for_each(|(key, it)| find(it, &child_pointer(at, key), texts, found));
            }
            _ => {}
        }
    }
    if unknown.is_empty() {
        return Vec::new();
    }
    let (spec, fields) = (spec.to_value(), fields.to_value());
    let mut gaps = Vec::new();
    for pointer in unknown {
        let (before, count) = (spec.pointer(pointer), gaps.len());
        if fields.pointer(pointer) != before {
            let text = before.and_then(Value::as_str).unwrap_or_default();
            let references = text
                .match_indices("${")
                .filter_map(|(at, _)| text[at..].split_inclusive('}').next());
            find(&fields, "", &Vec::from_iter(references), &mut gaps);
        }
        gaps.extend((gaps.len() == count).then(|| pointer.clone()));
    }
    gaps.sort();
    gaps.dedup();
    gaps
}

/// Whether a Kind may be objecting to the reference text that stands in for an unknown value.
fn is_due_to_a_gap(fault: &Fault, unknown: &[String]) -> bool {
    let field = fault.field.as_deref().map(field_pointer).unwrap_or_default();
    matches!(fault.class, FaultClass::Invalid | FaultClass::Denied)
        && unknown.iter().any(|at| within(at, &field) || within(&field, at))
}

//! The second stage of filling in references, and asking each Kind what is wanted.

use delonix_expr::{Output, Reference, Resolved, Segment, child_pointer, follow};
use delonix_plan::{
    Action, Code, Document, Errors, Fault, FaultClass, Fields, Reach, Wanted, field_pointer, within,
};
use serde_json::Value;

use super::{Depth, Item, Stage, Survey};
use crate::manifests::{Declared, ROOTS, variable};

/// What a reference stands for, so far.
pub(super) enum Lookup {
    Known {
        value: Value,
        sensitive: bool,
    },
    /// Known only after apply.
    Later {
        sensitive: bool,
        source_replaced: bool,
    },
    /// The survey has not got to that item yet.
    Pending(usize),
}

enum Filled {
    Ready { document: Document, source_replaced: bool },
    Waiting(Vec<usize>),
}

impl Survey {
    /// Gives the items that were desired, and those that wait, each with what it waits for.
    pub(super) async fn desire(
        &mut self,
        batch: &[usize],
    ) -> (Vec<usize>, Vec<(usize, Vec<usize>)>) {
        let (mut advanced, mut postponed, mut questions) = (Vec::new(), Vec::new(), Vec::new());
        for &index in batch {
            let Some(declared) = &self.items[index].declared else { continue };
            match self.fill(declared) {
                Ok(Filled::Waiting(sources)) => {
                    postponed.push((index, sources));
                    continue;
                }
                Ok(Filled::Ready { mut document, source_replaced }) => {
                    if declared.is_restored {
                        document.sensitive.clone_from(&self.items[index].was_sensitive);
                    }
                    let item = &mut self.items[index];
                    item.unknown.clone_from(&document.unknown);
                    item.sensitive.clone_from(&document.sensitive);
                    item.source_replaced = source_replaced;
                    // Stands in, should the Kind be unable to read a spec with gaps.
                    let fields =
                        if item.unknown.is_empty() { Fields::new() } else { document.spec.clone() };
                    item.wanted = Wanted { fields, ..Wanted::default() };
                    questions.push((index, document));
                }
                Err(errors) => self.reject(index, errors),
            }
            advanced.push(index);
        }
        let answers = self.ask(questions, async |kind, batch| kind.plugin.desired(batch).await);
        for (index, answer) in answers.await {
            self.take_answer(index, answer);
        }
        (advanced, postponed)
    }

    fn take_answer(&mut self, index: usize, answer: Result<Wanted, Fault>) {
        let item = &mut self.items[index];
        match answer {
            Ok(wanted) => {
                let spec = std::mem::replace(&mut item.wanted, wanted).fields;
                item.unknown = follow_gaps(&item.unknown, spec, &item.wanted.fields);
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
        item.follow_sensitivity(&self.world.scrubber);
        if self.keyless {
            item.skip_sensitive_fields();
        }
        let Some(kind) = item.kind.clone() else { return };
        let may_stay_different = !item.metadata().lifecycle.ignore.is_empty()
            || matches!(kind.facts().reach(), Reach::EnsurePresent(_));
        if may_stay_different || !item.unknown.is_empty() {
            item.wanted.outputs.clear();
        }
        if item.has_unknown_identity() {
            item.wanted.id = None;
        }
        let Some(id) = item.wanted.id.clone() else { return };
        if !from_secrets.is_empty()
            && item.names_itself_by(&from_secrets)
            && self.world.scrubber.finds(&id)
        {
            let error = item.error(Code::SecretInId, "would have a sensitive value in its id");
            return self.reject(index, error.help("an id is stored and shown in the clear").into());
        }
        let rival = self.claimants.insert(kind.scope(Some(&id)), &id, index);
        let claims_it =
            |&rival: &usize| rival != index && self.items[rival].wanted.id.as_ref() == Some(&id);
        if let Some(rival) = rival.filter(claims_it) {
            // Where each fails alone, the one that has the resource must go on.
            let holds_it = self.holders.get(kind.scope(Some(&id)), &id) == Some(&index);
            let (late, early) = if holds_it { (rival, index) } else { (index, rival) };
            let error = self.items[late]
                .error(Code::DuplicateId, format!("and {} both claim {id}", self.items[early].key));
            self.errors.push(error);
        }
    }

    pub(super) fn reject(&mut self, index: usize, errors: Errors) {
        if let Some(first) = errors.first() {
            self.items[index].give_up(first.clone());
        }
        self.errors.extend(errors);
    }

    fn fill(&self, declared: &Declared) -> Result<Filled, Errors> {
        let mut spec = declared.spec.clone();
        let (mut unknown, mut secret, mut waiting) = (Vec::new(), Vec::new(), Vec::new());
        let mut replaced = false;
        if !declared.references.is_empty() {
            let mut resolve = |reference: &Reference, pointer: &str| {
                match self.look_up(reference, declared)? {
                    Lookup::Known { value, sensitive } => {
                        secret.extend(sensitive.then(|| pointer.to_owned()));
                        return Ok(Resolved::Value(value));
                    }
                    Lookup::Later { sensitive, source_replaced } => {
                        secret.extend(sensitive.then(|| pointer.to_owned()));
                        replaced |= source_replaced;
                    }
                    Lookup::Pending(source) => waiting.push(source),
                }
                unknown.push(pointer.to_owned());
                Ok(Resolved::Later)
            };
            let limit = self.project.config.limits.yaml().document_bytes;
            let problems =
                delonix_expr::expand(&mut spec, ROOTS, Output::Text, limit, &mut resolve);
            let report = |it: delonix_expr::Problem| {
                declared.error_at(&it.pointer, Code::BadReference, it.message)
            };
            if !problems.is_empty() {
                return Err(problems.into_iter().map(report).collect());
            } else if !waiting.is_empty() {
                return Ok(Filled::Waiting(waiting));
            }
            unknown.dedup();
            secret.dedup();
            declared.conform(&mut spec, &unknown, &secret)?;
        }
        Ok(Filled::Ready {
            document: declared.document(spec, unknown, secret),
            source_replaced: replaced,
        })
    }

    fn look_up(&self, reference: &Reference, user: &Declared) -> Result<Lookup, String> {
        match reference.root.as_str() {
            // Only sensitive variables are left by now.
            "var" if self.keyless => Ok(Lookup::Later { sensitive: true, source_replaced: false }),
            "var" => {
                let (var, value) = variable(&self.project, reference)?;
                Ok(Lookup::Known { value: value.clone(), sensitive: var.sensitive })
            }
            "ref" => match self.source_of(reference, &user.key) {
                Ok((source, path)) => self.output(source, path),
                // Reported when the items were linked.
                Err(_) => Ok(Lookup::Later { sensitive: false, source_replaced: false }),
            },
            _ => self.secret(reference),
        }
    }

    fn output(&self, index: usize, path: &[Segment]) -> Result<Lookup, String> {
        let source = &self.items[index];
        let Some((Segment::Field(name), rest)) = path.split_first() else {
            return Err(format!("name one of the outputs of {}{}", source.key, listed(source)));
        };
        let is_secret = |names: &Vec<String>| names.contains(name);
        let sensitive = source.record.as_ref().is_some_and(|it| is_secret(&it.sensitive_outputs))
            || source
                .kind
                .as_ref()
                .is_some_and(|it| is_secret(&it.facts().extras.sensitive_outputs));
        if sensitive && self.keyless {
            return Ok(Lookup::Later { sensitive, source_replaced: false });
        }
        let has = |outputs: &&Fields| outputs.contains_key(name);
        let remembered = source.record.as_ref().filter(|_| source.declared.is_none());
        let remembered = remembered.filter(|_| !source.is_outdated());
        let certain = source.lasting().map(|it| &it.outputs).or(remembered.map(|it| &it.outputs));
        let declared = source.kind.as_ref().map(|kind| &kind.facts().extras.outputs);
        let undeclared = declared.is_some_and(|all| !all.is_empty() && !all.contains_key(name));
        if let Some(value) =
            certain.or(Some(&source.wanted.outputs)).filter(has).and_then(|it| it.get(name))
        {
            let sensitive = source.is_sensitive_output(name, value, &self.world.scrubber);
            if sensitive {
                self.world.scrubber.add_all(value);
            }
            Ok(Lookup::Known { value: follow(value, rest)?.clone(), sensitive })
        } else if certain.is_some() || undeclared {
            Err(format!("{} has no output `{name}`{}", source.key, listed(source)))
        } else if source.stage == Stage::Listed
            || source.stage == Stage::Desired && self.depth == Depth::Machine
        {
            Ok(Lookup::Pending(index))
        } else {
            Ok(Lookup::Later {
                sensitive,
                source_replaced: source.verdict.action == Action::Replace,
            })
        }
    }
}

/// "; it has …", where the outputs are known.
fn listed(source: &Item) -> String {
    let declared = source.kind.iter().flat_map(|kind| kind.facts().extras.outputs.keys().cloned());
    let names: std::collections::BTreeSet<_> =
        declared.chain(source.outputs().keys().cloned()).collect();
    match names.is_empty() {
        true => String::new(),
        false => format!("; it has `{}`", Vec::from_iter(names).join("`, `")),
    }
}

/// Where the unknown values are now: `desired` may have moved their reference text.
fn follow_gaps(unknown: &[String], spec: Fields, fields: &Fields) -> Vec<String> {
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
    let (spec, fields) = (Value::from(spec), Value::from(fields.clone()));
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

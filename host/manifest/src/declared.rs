//! A document that has been checked against its Kind.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use delonix_expr::{Output, Problem, Reference, Resolved, escaped};
use delonix_model::{
    Code, Diagnostic, Document, Errors, Fault, FaultClass, HIDDEN, Intent, Key, Kind, Metadata,
    Packed, ROOTS, Rare, Record, ThinVec, field_pointer,
};
use delonix_yaml::Place;
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::envelope::{self, Envelope};
use crate::expand::{Expander, no_each, unfilled};
use crate::instance::Instance;
use crate::lookup::add_stand_ins;
use crate::machines::Machine;
use crate::origin::Origin;
use crate::raw::{Premise, Raw};

#[derive(Clone)]
pub struct Declared {
    pub key: Key,
    pub kind: Arc<Kind>,
    /// Which of its Kind's it is written for.
    api_version: u16,
    pub metadata: Rare<Metadata>,
    /// In template form if it has `references`, or is yet to be lowered; else final.
    pub spec: Packed,
    /// What is still to be filled in, each with the pointer to its string.
    pub references: ThinVec<(Reference, String)>,
    pub origin: Origin,
    /// The documents that it was lowered from, the nearest first.
    pub origins: ThinVec<Key>,
    /// The instance whose module it is written in.
    pub instance: Option<Arc<Instance>>,
    pub premises: ThinVec<Premise>,
    /// It is what was last applied, and no manifest's.
    pub is_restored: bool,
    /// A digest of its entry in a `forEach` list, if its name holds the index, and so may pass to
    /// its neighbour.
    pub entry: Option<u64>,
    /// It holds a template or a variable whose file others may not read.
    pub holds_private_file: bool,
    pub(crate) depth: u32,
    pub(crate) machine: Option<Arc<Machine>>,
}

impl Declared {
    /// Gives the document with the warnings about it.
    pub(crate) fn new(
        raw: &Raw,
        mut envelope: Envelope,
        kind: Arc<Kind>,
        expander: &Expander,
        each: Option<&Value>,
        loops: &[String],
    ) -> Result<(Self, Errors), Errors> {
        let (facts, origin) = (&*kind.facts.clone(), raw.origin.clone());
        let api_version = envelope::api_version(envelope.api_version, facts, raw);
        let is_indexed = each.is_some_and(|each| each["key"].is_number())
            && envelope.metadata["name"].as_str().is_some_and(|name| name.contains("${each.key}"));
        let requires = envelope.metadata.as_object_mut().and_then(|it| it.remove("requires"));
        let premises =
            expander.require(&requires.unwrap_or_default(), each, raw, "/metadata/requires");
        let heading = expander
            .fill(&mut envelope.metadata, each, raw, "/metadata", Output::Text)
            .and_then(|()| envelope::heading(envelope.metadata, facts, raw));
        expander.used_private.set(false);
        let filled =
            expander.fill_around(&mut envelope.spec, each, raw, "/spec", Output::Template, loops);

        // A bad heading does not hide what is wrong with the spec.
        let mut errors = Errors::new();
        let api_version = api_version.map_err(|error| errors.push(error)).unwrap_or_default();
        let (key, metadata) = heading.unwrap_or_else(|found| {
            errors.extend(found);
            (Key::new(&facts.kind, None, "?"), Metadata::default())
        });
        let premises =
            premises.unwrap_or_else(|found| {
                errors.extend(found.into_iter().map(|it| Diagnostic {
                    message: format!("{key}: {}", it.message),
                    ..it.of(&key)
                }));
                Vec::new()
            });
        let kind = kind.at(metadata.endpoint.as_deref()).unwrap_or_else(|fault| {
            let error = Diagnostic::new(Code::EndpointDenied, format!("{key}: {}", fault.message));
            errors.push(Diagnostic {
                help: fault.help,
                ..error.at(origin.value("/metadata/endpoint")).of(&key)
            });
            kind.clone()
        });
        let key = key.on(raw.machine.as_ref().map(|it| &*it.name));
        let kind = match kind.of_key(&key) {
            // What it lowers to goes to the machine.
            _ if facts.form.behaviour().is_none() || raw.machine.is_none() => kind.clone(),
            Some(there) if !kind.handle.may_store_secret(key.own_name()) => there,
            _ => {
                let problem = "cannot be on a machine: what only calls an API, stores secrets or judges documents runs here";
                let error = Diagnostic::about(&key, Code::BadDocument, problem).at(origin.name());
                errors.push(error.help("declare it with no `machines`"));
                kind.clone()
            }
        };
        let (spec, references, depth) = (Packed::default(), ThinVec::new(), raw.depth);
        let mut declared = Self {
            key,
            kind,
            api_version,
            metadata: metadata.into(),
            spec,
            references,
            origin,
            origins: raw.origins.clone(),
            instance: None,
            premises: raw.premises.iter().cloned().chain(premises).collect(),
            is_restored: false,
            entry: each.filter(|_| is_indexed).map(digest).or(raw.entry),
            holds_private_file: expander.used_private.get(),
            depth,
            machine: raw.machine.clone(),
        };
        match filled.and_then(|()| declared.take_spec(envelope.spec)) {
            Ok(warnings) if errors.is_empty() => {
                return Ok((Self { instance: raw.instance.clone(), ..declared }, warnings));
            }
            Ok(_) => {}
            Err(found) => errors.extend(found.into_iter().map(|error| error.of(&declared.key))),
        }
        Err(errors)
    }

    /// A document for what was last applied, unless that is nothing or is being removed.
    pub fn restored(key: &Key, record: &Record, kind: Arc<Kind>) -> Option<Self> {
        let applied = record.applied.clone().filter(|_| record.intent != Some(Intent::Remove))?;
        Some(Self {
            key: key.clone(),
            api_version: 0,
            kind: kind.of_key(key)?.of_record(record),
            metadata: record.metadata.clone(),
            spec: applied,
            references: ThinVec::new(),
            origin: Origin::of_state(record.file.as_deref())?,
            origins: record.origins.clone(),
            instance: None,
            premises: ThinVec::new(),
            is_restored: true,
            entry: None,
            holds_private_file: false,
            depth: 0,
            machine: None,
        })
    }

    /// What `movedFrom` may mean, the likeliest first.
    pub fn former_names(&self) -> Vec<Key> {
        let own = self.metadata.moved_from.as_ref().and_then(|it| it.parse().ok());
        match &self.instance {
            Some(instance) => instance.former_names_of(&self.key, own),
            None => Vec::from_iter(own),
        }
    }

    pub fn api_version(&self) -> &str {
        self.kind.facts.api_versions.get(usize::from(self.api_version)).map_or("", String::as_str)
    }

    /// Its spec, as a manifest would have to write it.
    pub fn template(&self) -> Value {
        let spec = self.spec.to_value();
        if self.references.is_empty() { escaped(spec) } else { spec }
    }

    /// Tells, within one process, whether the document has changed.
    pub fn fingerprint(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        (&self.spec, self.metadata.to_fields()).hash(&mut hasher);
        // Its references may stand for its instance's inputs.
        self.instance
            .as_ref()
            .filter(|_| !self.references.is_empty())
            .map(|it| &it.inputs)
            .hash(&mut hasher);
        hasher.finish()
    }

    /// About what the document would take if it were written out, which needs no quotes or escapes.
    pub(crate) fn weight(&self) -> usize {
        let spec = self.spec.text().bytes().filter(|byte| !matches!(byte, b'"' | b'\\')).count();
        let metadata = &self.metadata;
        let pairs = metadata.labels.iter().chain(&metadata.annotations);
        let texts = pairs.flat_map(|(key, value)| [key, value]).chain(&metadata.depends_on);
        spec + texts.map(String::len).sum::<usize>()
    }

    pub fn lowers(&self) -> bool {
        self.kind.facts().form.behaviour().is_none()
    }

    /// Checks it, and gives the warnings.
    fn take_spec(&mut self, mut spec: Value) -> Result<Errors, Errors> {
        if !spec.is_object() {
            let message =
                format!("the `spec` of {} must be a map whose keys are known at once", self.key);
            return Err(self.error_at("", Code::BadDocument, message).into());
        }
        self.find_references(&spec);
        if let Some(pointer) = placeholder(&spec).filter(|_| !self.lowers()) {
            let message = format!(
                "{} holds the text {HIDDEN}, which is how a hidden value is shown",
                self.key
            );
            let error = self.error_at(&pointer, Code::BadValue, message);
            return Err(error.help("put the real value back, or a reference to it").into());
        }
        let loose = self.references.iter().find(|(reference, _)| reference.root == "each");
        // What a document lowers to may have a `forEach` of its own.
        if let Some((reference, pointer)) = loose.filter(|_| !self.lowers()) {
            let error = Diagnostic::new(Code::BadReference, no_each(reference)).of(&self.key);
            return Err(error.at(self.place_of(reference, pointer)).into());
        }
        if self.references.is_empty() && !self.lowers() {
            delonix_expr::expand(&mut spec, ROOTS, Output::Text, usize::MAX, &mut |_, _| {
                Ok(Resolved::Later)
            });
        }
        super::unquoted::note(&mut spec, &self.kind, &self.origin);
        let mut unchecked = self.unknown();
        if self.metadata.is_lookup() && !self.lowers() {
            unchecked.extend(add_stand_ins(&mut spec, &self.kind));
        }
        let mut warnings = self.conform(&mut spec, &unchecked, &[])?;
        self.spec = self.pack(&spec)?;
        if !warnings.is_empty() && !self.references.is_empty() {
            // A field was renamed, and the pointers with it.
            self.find_references(&spec);
        }
        warnings.extend(self.rename_ignored());
        self.check_ignored()?;
        Ok(warnings)
    }

    fn find_references(&mut self, spec: &Value) {
        self.references.clear();
        delonix_expr::references(spec, ROOTS, &mut |reference, pointer| {
            self.references.push((reference.clone(), pointer.into()));
        });
    }

    /// Gives the warnings.
    fn rename_ignored(&mut self) -> Errors {
        let mut warnings = Errors::new();
        if self.metadata.lifecycle.ignore.is_empty() {
            return warnings;
        }
        for (index, field) in self.metadata.lifecycle.ignore.iter_mut().enumerate() {
            let new = self.kind.schema.marks().renamed_field(field);
            if new != *field {
                let problem = format!("ignores `{field}`, which is now `{new}`");
                let warning = Diagnostic::about(&self.key, Code::RenamedField, problem)
                    .at(self.origin.value(&format!("/metadata/lifecycle/ignore/{index}")));
                warnings.push(warning.help(format!("write `{new}`")));
                *field = new;
            }
        }
        warnings
    }

    fn check_ignored(&self) -> Result<(), Diagnostic> {
        let schema = self.kind.schema.json();
        let is_open = self.lowers() || schema["additionalProperties"].is_object();
        let known = schema["properties"].as_object().filter(|_| !is_open);
        for (index, field) in self.metadata.lifecycle.ignore.iter().enumerate() {
            let first = field.split('.').next().unwrap_or_default();
            if let Some(known) = known.filter(|known| !known.contains_key(first)) {
                let problem = format!("ignores `{field}`, which is not one of its fields");
                return Err(Diagnostic::about(&self.key, Code::UnknownField, problem)
                    .at(self.origin.value(&format!("/metadata/lifecycle/ignore/{index}")))
                    .suggest(first, known.keys().map(String::as_str)));
            }
        }
        Ok(())
    }

    pub(crate) fn unknown(&self) -> Vec<String> {
        self.references.iter().map(|(_, pointer)| pointer.clone()).collect()
    }

    /// Checks a spec of this document against the schema, and gives the warnings.
    pub fn conform(
        &self,
        spec: &mut Value,
        unknown: &[String],
        sensitive: &[String],
    ) -> Result<Errors, Errors> {
        let findings = self.kind.schema.conform(spec, unknown, sensitive).into_iter();
        let report = |finding| {
            let found = envelope::located(finding, &self.origin, "/spec").of(&self.key);
            self.blame(Diagnostic { message: format!("{}: {}", self.key, found.message), ..found })
        };
        let (warnings, errors): (Errors, Errors) =
            findings.map(report).partition(|found| found.code == Code::RenamedField);
        if errors.is_empty() { Ok(warnings) } else { Err(errors) }
    }

    /// References can take a spec past the depth that a file may have.
    pub fn pack(&self, spec: &Value) -> Result<Packed, Diagnostic> {
        spec.as_object().map_or(Some(Packed::default()), Packed::checked).ok_or_else(|| {
            let (key, most) = (&self.key, Packed::MOST_LEVELS);
            let message = format!("{key} is nested more than {most} levels deep, once filled in");
            self.error_at("", Code::InputTooLarge, message)
        })
    }

    /// As its Kind is given it.
    pub fn document(&self, spec: Packed, unknown: Vec<String>, sensitive: Vec<String>) -> Document {
        Document {
            key: self.key.clone(),
            api_version: self.api_version().into(),
            metadata: self.metadata.to_fields(),
            spec,
            unknown,
            sensitive,
        }
    }

    /// An error about the value at `pointer` in the spec.
    pub fn error_at(&self, pointer: &str, code: Code, message: String) -> Diagnostic {
        let place = self.origin.value(&format!("/spec{pointer}"));
        self.blame(Diagnostic::new(code, message).of(&self.key).at(place))
    }

    /// Says in which instance an error is.
    pub fn blame(&self, error: Diagnostic) -> Diagnostic {
        self.instance.iter().fold(error, |error, instance| instance.blame(error))
    }

    /// Where one of its `references` stands.
    pub fn place_of(&self, reference: &Reference, pointer: &str) -> Place {
        self.origin.part(&format!("/spec{pointer}"), &reference.to_string())
    }

    /// A problem with a reference in the spec.
    pub fn unfilled(&self, problem: Problem) -> Diagnostic {
        self.blame(unfilled(problem, &self.origin, "/spec").of(&self.key))
    }

    /// A Kind's failure, pointing at the field that it names.
    pub fn fault(&self, fault: Fault, code: Code, doing: &str) -> Diagnostic {
        let place = match &fault.field {
            Some(field) => self.origin.value(&format!("/spec{}", field_pointer(field))),
            None => self.origin.name(),
        };
        let error = match fault.class {
            FaultClass::Invalid if fault.code != Some(Code::BadEndpoint) => {
                Diagnostic::from_fault(&self.key, fault, Code::Rejected, "is not valid")
            }
            _ => Diagnostic::from_fault(&self.key, fault, code, doing),
        };
        self.blame(error.at(place))
    }
}

/// Where a spec that was copied from our own output still has a value blanked out.
fn placeholder(value: &Value) -> Option<String> {
    let below = |key: &str, rest: String| delonix_expr::child_pointer("", key) + &rest;
    match value {
        Value::String(text) => (text == HIDDEN).then(String::new),
        Value::Object(map) => {
            map.iter().find_map(|(key, it)| placeholder(it).map(|rest| below(key, rest)))
        }
        Value::Array(items) => items
            .iter()
            .enumerate()
            .find_map(|(at, it)| placeholder(it).map(|rest| below(&at.to_string(), rest))),
        _ => None,
    }
}

fn digest(each: &Value) -> u64 {
    let mut value = each["value"].clone();
    delonix_expr::expand(&mut value, ROOTS, Output::Text, usize::MAX, &mut |_, _| {
        Ok(Resolved::Later)
    });
    Sha256::digest(value.to_string())
        .iter()
        .take(6)
        .fold(0, |all, &byte| all << 8 | u64::from(byte))
}

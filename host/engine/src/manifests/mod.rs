//! From files to checked documents: read, fill in, check, lower.

mod declared;
mod envelope;
mod expand;
mod lower;
mod origin;
mod parse;
mod repeat;
mod room;
mod sources;
mod unquoted;

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use delonix_expr::Output;
use delonix_plan::{Code, Diagnostic, Errors, Form, Key, Packed, check_name};
use delonix_sandbox::HostFiles;
use serde_json::Value;

pub use self::declared::Declared;
use self::envelope::Envelope;
pub(crate) use self::envelope::Heading;
use self::expand::Expander;
pub(crate) use self::expand::{ROOTS, variable};
pub use self::origin::Origin;
use self::repeat::{Each, Items};
use self::room::{too_large, too_many, weight};
pub use self::sources::{Inputs, is_yaml};
pub(crate) use self::sources::{Sources, has_extension};
use crate::catalogue::Catalogue;
use crate::kinds::Kinds;
use crate::project::Project;

/// A document as it was written, or as a Kind lowered it.
#[derive(Clone)]
pub struct Raw {
    /// `None` if it is no map.
    body: Option<Packed>,
    kind: Option<String>,
    /// It has `forEach` or `when`.
    may_repeat: bool,
    origin: Origin,
    /// How many lowerings led to it.
    depth: usize,
    /// The documents that it was lowered from, the nearest first.
    origins: Vec<Key>,
}

/// The documents that are left after lowering. Those with errors are missing.
#[derive(Clone, Default)]
pub struct Manifests {
    pub documents: Vec<Declared>,
    pub files: BTreeSet<String>,
    /// Whether the files held any document at all.
    pub any_given: bool,
    /// If given, only these count as orphans.
    pub doomed: Option<Arc<HashSet<Key>>>,
    pub errors: Errors,
    pub warnings: Errors,
}

impl Manifests {
    /// Fails only if a Kind cannot be loaded.
    pub(crate) async fn load(
        project: &Project,
        kinds: &mut Kinds,
        sources: Sources,
    ) -> Result<Self, Errors> {
        let Sources { documents: mut pending, files, errors } = sources;
        let manifests = Self { files, errors, any_given: !pending.is_empty(), ..Self::default() };
        let strays = project.stray_vars();
        // A document that `when` drops still counts as a use.
        let is_written = |name: &str| {
            let spellings =
                [format!("var.{name}"), format!("var[\\\"{name}\\"), format!("var['{name}'")];
            let bodies = pending.iter().filter_map(|raw| raw.body.as_ref());
            bodies.flat_map(|body| spellings.iter().map(|it| body.text().contains(it))).any(|is| is)
        };
        let strays = Vec::from_iter(strays.into_iter().filter(|(name, _)| !is_written(name)));
        let (waiting, seen) = (Vec::new(), HashMap::new());
        let mut loader = Loader { project, manifests, waiting, seen, bytes: 0 };
        loop {
            loader.count_ahead(&pending, &kinds.world.host_files)?;
            for raw in pending {
                loader.add(raw, kinds).await?;
            }
            let batch = lower::next_batch(&mut loader.waiting);
            if batch.is_empty() {
                let unused = strays.into_iter().filter(|(name, _)| !project.vars.is_used(name));
                loader.manifests.errors.extend(unused.map(|(_, error)| error));
                return Ok(loader.manifests);
            }
            loader.bytes -= batch.iter().map(weight).sum::<usize>();
            let lowered = lower::lower(batch, kinds, project.config.limits.lowering()).await;
            pending = lowered
                .map_err(|errors| loader.manifests.errors.extend(errors))
                .unwrap_or_default();
        }
    }
}

struct Loader<'a> {
    project: &'a Project,
    manifests: Manifests,
    /// Documents that are yet to be lowered.
    waiting: Vec<Declared>,
    seen: HashMap<Key, Origin>,
    /// The weight of the documents that are kept, or waiting.
    bytes: usize,
}

impl Loader<'_> {
    /// A document that has been lowered no longer counts.
    fn count(&self) -> usize {
        self.manifests.documents.len() + self.waiting.len()
    }

    /// Refuses too many copies before it makes the first.
    fn count_ahead(&self, pending: &[Raw], host_files: &HostFiles) -> Result<(), Diagnostic> {
        let (expander, limits) =
            (Expander::new(self.project, host_files), &self.project.config.limits);
        let mut count = self.count();
        for raw in pending {
            count += expander.fewest_copies(raw);
            if count > limits.documents() {
                return Err(too_many(limits).at(raw.origin.name()));
            }
        }
        Ok(())
    }

    async fn add(&mut self, mut raw: Raw, kinds: &mut Kinds) -> Result<(), Errors> {
        let world = kinds.world.clone();
        let expander = Expander::new(self.project, &world.host_files);
        let mut body = raw.body();
        raw.origin.learn_secrecy(&raw.body, None);
        let copies = expander.copies(&mut body, &raw);
        let opened = copies.and_then(|each| Ok((each, Envelope::open(body, &mut raw)?)));
        let (copies, envelope) = match opened {
            Ok(opened) => opened,
            Err(errors) => {
                self.manifests.errors.extend(errors);
                return Ok(());
            }
        };
        let Some(kind) = kinds.find(&envelope.kind).await? else {
            let error = kinds.catalogue.unknown(&envelope.kind);
            self.manifests.errors.push(error.at(raw.origin.value("/kind")));
            return Ok(());
        };
        let marks = kind.schema.marks();
        if kind.facts().form.behaviour().is_some() {
            raw.origin.learn_secrecy(&raw.body, Some(&kind.schema));
        }
        if let Some(spec) = envelope.spec.as_object() {
            crate::survey::learn_marked(spec, marks, &world.scrubber);
        }
        let limits = &self.project.config.limits;
        if self.count() + copies.len() > limits.documents() {
            return Err(too_many(limits).at(raw.origin.name()).into());
        }
        let items = match kind.facts().extras.names_stack && kind.facts().form == Form::Aggregate {
            true => expander.items(&envelope.spec, &copies, &raw),
            false => Ok(Items::default()),
        };
        let Ok(items) = items.map_err(|errors| self.manifests.errors.extend(errors)) else {
            return Ok(());
        };
        // One faulty copy is reported: the others would say the same.
        let mut declare = |mut envelope: Envelope, copy: usize| {
            let each = copies[copy].as_ref().map(Each::to_value);
            items.settle(&mut envelope.spec, copy);
            let (kind, loops) = (kind.clone(), &items.loops);
            let declared = Declared::new(&raw, envelope, kind, &expander, each.as_ref(), loops);
            let name_entry = |error| copies[copy].iter().fold(error, |error, it| it.blame(error));
            self.keep(declared.map_err(|errors| errors.into_iter().map(name_entry).collect()))
                && self.bytes <= limits.manifests()
        };
        if let Some(last) = copies.len().checked_sub(1) {
            _ = (0..last).all(|copy| declare(envelope.clone(), copy)) && declare(envelope, last);
        }
        if self.bytes > limits.manifests() {
            return Err(too_large(limits, "copies and references").at(raw.origin.name()).into());
        }
        Ok(())
    }

    fn keep(&mut self, outcome: Result<(Declared, Errors), Errors>) -> bool {
        let unique = outcome.and_then(|(declared, warnings)| {
            match self.seen.entry(declared.key.clone()) {
                Entry::Vacant(free) => _ = free.insert(declared.origin.clone()),
                Entry::Occupied(first) => return Err(repeated(&declared, first.get()).into()),
            }
            self.manifests.warnings.extend(warnings);
            self.bytes += weight(&declared);
            Ok(declared)
        });
        match unique {
            Ok(declared) if declared.lowers() => self.waiting.push(declared),
            Ok(declared) => self.manifests.documents.push(declared),
            Err(errors) => {
                self.manifests.errors.extend(errors);
                return false;
            }
        }
        true
    }
}

fn repeated(second: &Declared, first: &Origin) -> Diagnostic {
    let (first, here) = (first.name(), second.origin.name());
    let help = match first == here {
        true => "give each copy a name of its own, with ${each.key} or ${each.value}".into(),
        false => format!("the other is at {}:{}", first.file, first.line),
    };
    Diagnostic::about(&second.key, Code::DuplicateDocument, "is declared twice").at(here).help(help)
}

impl Sources {
    /// The name of the only document whose Kind gives a stack its name.
    pub(crate) async fn stack_name(
        &self,
        project: &Project,
        host_files: &HostFiles,
        catalogue: &mut Catalogue,
    ) -> Result<Option<String>, Errors> {
        let mut naming = Vec::new();
        let written: BTreeSet<_> = self.documents.iter().filter_map(Raw::kind).collect();
        for kind in written {
            if catalogue.find(kind).await?.is_some_and(|entry| entry.facts().extras.names_stack) {
                naming.extend(self.documents.iter().filter(|raw| raw.kind() == Some(kind)));
            }
        }
        let [only] = naming[..] else { return Ok(None) };
        // What is wrong with the name is reported when the document is checked.
        let mut name = only.body()["metadata"]["name"].clone();
        let filled =
            Expander::new(project, host_files).fill(&mut name, None, only, "", Output::Text);
        let name = name.as_str().map_or_else(|| name.to_string(), Into::into);
        let is_good = filled.is_ok() && check_name(&name).is_ok();
        Ok(is_good.then(|| crate::session::with_environment(name, project)))
    }
}

impl Raw {
    /// Neither a file nor a Kind can give a `body` that is too deep to pack.
    fn new(body: &Value, origin: Origin) -> Self {
        Self {
            body: body.as_object().map(Packed::from),
            kind: body["kind"].as_str().map(Into::into),
            may_repeat: ["forEach", "when"].iter().any(|key| !body["metadata"][key].is_null()),
            origin,
            depth: 0,
            origins: Vec::new(),
        }
    }

    fn body(&self) -> Value {
        self.body.as_ref().map(Packed::to_value).unwrap_or_default()
    }

    fn kind(&self) -> Option<&str> {
        self.kind.as_deref()
    }
}

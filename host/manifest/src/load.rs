//! Making checked documents of raw ones, until none is left to lower.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use delonix_expr::Output;
use delonix_model::{Code, Diagnostic, Errors, Form, Key, Kind, Kinds, check_name};
use foldhash::HashMap;
use rayon::prelude::*;

use crate::budget::{too_large, too_many};
use crate::declared::Declared;
use crate::envelope::Envelope;
use crate::expand::Expander;
use crate::instance::Instance;
use crate::late::{Late, Outputs};
use crate::members::Blueprint;
use crate::origin::Origin;
use crate::parse::{FEWEST_FOR_A_CORE, Sources};
use crate::raw::{Premise, Raw};
use crate::repeat::{Each, Items};
use crate::scope::Scope;
use crate::sensitive::learn_marked;
use crate::{foreign, lower};

/// How many documents are checked before the limits are looked at again.
const BATCH: usize = 2048;

/// The documents that are left after lowering. Those with errors are missing.
#[derive(Clone, Default)]
pub struct Manifests {
    pub documents: Vec<Declared>,
    /// The documents that modules have expanded.
    pub instances: Vec<Arc<Instance>>,
    /// Those that have no copies yet.
    pub late: Vec<Late>,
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
    pub async fn load(
        scope: &Scope,
        kinds: &mut dyn Kinds,
        sources: Sources,
    ) -> Result<Self, Errors> {
        let Sources { documents: pending, files, errors } = sources;
        let manifests = Self { files, errors, any_given: !pending.is_empty(), ..Self::default() };
        let strays = scope.vars.strays().filter(|_| !scope.serves_strangers);
        // A document that `when` drops still counts as a use.
        let is_written = |name: &str| {
            let spellings =
                [format!("var.{name}"), format!("var[\\\"{name}\\"), format!("var['{name}'")];
            let bodies = pending.iter().filter_map(|raw| raw.body.as_ref());
            bodies.flat_map(|body| spellings.iter().map(|it| body.text().contains(it))).any(|is| is)
        };
        let strays = Vec::from_iter(strays.filter(|(name, _)| !is_written(name)));
        let mut manifests = Loader::new(scope, manifests, None).run(pending, kinds).await?;
        let unused = strays.into_iter().filter(|(name, _)| !scope.vars.is_used(name));
        manifests.errors.extend(unused.map(|(_, error)| error));
        Ok(manifests)
    }

    /// Goes on with the late documents, and says whether any of them could be decided.
    pub async fn resume(
        mut self,
        scope: &Scope,
        kinds: &mut dyn Kinds,
        outputs: &dyn Outputs,
    ) -> Result<(Self, bool), Errors> {
        let pending = Vec::from_iter(self.late.drain(..).map(|it| it.raw));
        let size = |it: &Self| [it.documents.len(), it.instances.len(), it.errors.len()];
        let before = (size(&self), pending.len());
        let after = Loader::new(scope, self, Some(outputs)).run(pending, kinds).await?;
        let has_advanced = (size(&after), after.late.len()) != before;
        Ok((after, has_advanced))
    }
}

struct Loader<'a> {
    scope: &'a Scope,
    outputs: Option<&'a dyn Outputs>,
    manifests: Manifests,
    /// Documents that are yet to be lowered.
    waiting: Vec<Declared>,
    seen: HashMap<Key, Origin>,
    /// The weight of the documents that are kept, or waiting.
    bytes: usize,
}

impl<'a> Loader<'a> {
    fn new(scope: &'a Scope, manifests: Manifests, outputs: Option<&'a dyn Outputs>) -> Self {
        let documents = manifests.documents.iter().map(|it| (it.key.clone(), it.origin.clone()));
        let instances = manifests.instances.iter().map(|it| (it.key.clone(), it.origin.clone()));
        let (seen, bytes) = (
            documents.chain(instances).collect(),
            manifests.documents.iter().map(Declared::weight).sum(),
        );
        Self { scope, outputs, manifests, waiting: Vec::new(), seen, bytes }
    }

    async fn run(
        mut self,
        mut pending: Vec<Raw>,
        kinds: &mut dyn Kinds,
    ) -> Result<Manifests, Errors> {
        loop {
            pending = self.spread(pending)?;
            self.count_ahead(&pending)?;
            let mut rest = pending.into_iter();
            while rest.len() > 0 {
                self.add_batch(rest.by_ref().take(BATCH).collect(), kinds).await?;
            }
            drop(rest);
            let batch = lower::next_batch(&mut self.waiting);
            if batch.is_empty() {
                return Ok(self.manifests);
            }
            self.bytes -= batch.iter().map(Declared::weight).sum::<usize>();
            let lowered = self.lower(batch, kinds).await;
            pending =
                lowered.map_err(|errors| self.manifests.errors.extend(errors)).unwrap_or_default();
        }
    }

    /// Puts a copy for each machine in the place of a document that has `machines`.
    fn spread(&mut self, mut pending: Vec<Raw>) -> Result<Vec<Raw>, Diagnostic> {
        pending.iter_mut().for_each(|raw| raw.machines.clone_from(&self.scope.machines));
        if !pending.iter().any(|raw| raw.spreads) {
            return Ok(pending);
        }
        let (expander, mut all) = (Expander::new(self.scope), Vec::new());
        for raw in pending {
            match if raw.spreads { expander.spread(&raw) } else { Ok(vec![raw.clone()]) } {
                Ok(copies) => all.extend(copies),
                Err(errors) => self.manifests.errors.extend(raw.blame(errors)),
            }
            if all.len() > self.scope.limits.documents {
                return Err(too_many(&self.scope.limits).at(raw.origin.name()));
            }
        }
        Ok(all)
    }

    /// `batch` is of one Kind.
    async fn lower(
        &mut self,
        mut batch: Vec<Declared>,
        kinds: &mut dyn Kinds,
    ) -> Result<Vec<Raw>, Errors> {
        let limits = &self.scope.limits;
        lower::check_depth(&batch, limits.lowering)?;
        let Some(module) = batch.first().and_then(|it| it.kind.module.clone()) else {
            return lower::lower(batch, kinds).await;
        };
        let (blueprint, mut members) =
            (Blueprint::new(&module, &batch[0], kinds).await?, Vec::new());
        if self.count() + batch.len() * blueprint.members() > limits.documents {
            return Err(too_many(limits).at(batch[0].origin.name()).into());
        }
        // One goes first, so that a module that is too costly is not tried for all.
        let rest = batch.split_off(1);
        for batch in [batch, rest] {
            for expanded in blueprint.expand(batch, self.scope) {
                match expanded {
                    Ok((instance, own)) => {
                        self.manifests.instances.push(instance);
                        members.extend(own);
                    }
                    Err(errors) if is_past_a_limit(&errors) => return Err(errors),
                    Err(errors) => self.manifests.errors.extend(errors),
                }
            }
        }
        Ok(members)
    }

    /// A document that has been lowered no longer counts.
    fn count(&self) -> usize {
        self.manifests.documents.len() + self.waiting.len()
    }

    /// Refuses too many copies before it makes the first.
    fn count_ahead(&self, pending: &[Raw]) -> Result<(), Diagnostic> {
        let (expander, limits) = (Expander::new(self.scope), &self.scope.limits);
        let mut count = self.count();
        for raw in pending {
            count += expander.fewest_copies(raw);
            if count > limits.documents {
                return Err(too_many(limits).at(raw.origin.name()));
            }
        }
        Ok(())
    }

    /// Checks the documents that have one copy on all cores, and takes all in their order.
    async fn add_batch(&mut self, batch: Vec<Raw>, kinds: &mut dyn Kinds) -> Result<(), Errors> {
        let mut found = HashMap::default();
        for name in BTreeSet::from_iter(batch.iter().filter_map(Raw::kind)) {
            found.insert(
                name.to_owned(),
                kinds.find(name).await?.filter(|it| it.facts.form != Form::Aggregate),
            );
        }
        let (limit, bytes) = (self.scope.limits.manifests, AtomicUsize::new(self.bytes));
        let check = |raw: &Raw| {
            let kind = found
                .get(raw.kind()?)?
                .clone()
                .filter(|_| !raw.may_repeat && bytes.load(Relaxed) <= limit)?;
            let checked = declare_single(raw.clone(), kind, self.scope);
            let cost = |errors| if is_past_a_limit(errors) { limit + 1 } else { 0 };
            bytes.fetch_add(checked.as_ref().map_or_else(cost, |(it, _)| it.weight()), Relaxed);
            Some(checked)
        };
        let checked: Vec<_> = batch.par_iter().with_min_len(FEWEST_FOR_A_CORE).map(check).collect();
        for (raw, checked) in batch.into_iter().zip(checked) {
            let earlier = self.manifests.errors.len();
            let may_be_foreign = || {
                let named = raw.kind().and_then(|name| found.get(name)?.as_deref());
                foreign::alias(&raw.body(), named).is_some()
            };
            match checked.filter(|it| it.is_ok() || !may_be_foreign()) {
                Some(declared) => _ = self.keep(declared),
                None => self.add(raw.clone(), kinds).await?,
            }
            let errors = raw.blame(self.manifests.errors.split_off(earlier));
            // The next may take as long to fail.
            let must_stop = is_past_a_limit(&errors);
            self.manifests.errors.extend(errors);
            if must_stop {
                return Err(std::mem::take(&mut self.manifests.errors));
            } else if self.bytes > limit {
                let error = too_large(&self.scope.limits, "copies and references");
                return Err(error.at(raw.origin.name()).into());
            }
        }
        Ok(())
    }

    async fn add(&mut self, mut raw: Raw, kinds: &mut dyn Kinds) -> Result<(), Errors> {
        let mut found = kinds.find(raw.kind().unwrap_or_default()).await?;
        let (mut expander, mut body, whole) = (Expander::new(self.scope), raw.body(), raw.clone());
        expander.outputs = self.outputs;
        raw.origin.learn_secrecy(&raw.body, None);
        if let Some(alias) = foreign::alias(&body, found.as_deref())
            && let Some(compat) =
                kinds.find(&alias).await?.filter(|it| matches!(it.facts.form, Form::Compat(_)))
        {
            (body, raw.origin) =
                (foreign::wrap(body, &compat.facts), raw.origin.with_bare_spec().discreet());
            found = Some(compat);
        }
        let copies = expander.copies(&mut body, &raw);
        let opened = copies.and_then(|each| Ok((each, Envelope::open(body, &mut raw)?)));
        let (copies, envelope) = match opened {
            Ok(opened) => opened,
            Err(errors) => {
                self.manifests.errors.extend(errors);
                return Ok(());
            }
        };
        let Some(kind) = found else {
            let error = kinds.unknown(&envelope.kind);
            self.manifests.errors.push(error.at(raw.origin.value("/kind")));
            return Ok(());
        };
        learn_secrets(&mut raw, &envelope, &kind, self.scope);
        let limits = &self.scope.limits;
        if self.count() + copies.as_ref().map_or(0, Vec::len) > limits.documents {
            return Err(too_many(limits).at(raw.origin.name()).into());
        }
        let is_stack = kind.facts().extras.names_stack && kind.facts().form == Form::Aggregate;
        let items = match copies.as_ref().filter(|_| is_stack) {
            Some(copies) => expander.items(&envelope.spec, copies, &raw),
            None => Ok(Some(Items::default())),
        };
        let Ok(items) = items.map_err(|errors| self.manifests.errors.extend(errors)) else {
            return Ok(());
        };
        let outputs = expander.used_outputs.take().into_iter();
        let (Some(copies), Some(items)) = (copies, items) else {
            self.manifests.late.push(Late::new(whole, kind, outputs.collect()));
            return Ok(());
        };
        raw.premises.extend(outputs.map(|it| Premise { text: it.to_string(), message: None }));
        // One faulty copy is reported: the others would say the same.
        let mut declare = |mut envelope: Envelope, copy: usize| {
            let each = copies[copy].as_ref().map(Each::to_value);
            items.settle(&mut envelope.spec, copy);
            let (kind, loops) = (kind.clone(), &items.loops);
            let declared = Declared::new(&raw, envelope, kind, &expander, each.as_ref(), loops);
            let name_entry = |error| copies[copy].iter().fold(error, |error, it| it.blame(error));
            self.keep(declared.map_err(|errors| errors.into_iter().map(name_entry).collect()))
                && self.bytes <= limits.manifests
        };
        if let Some(last) = copies.len().checked_sub(1) {
            _ = (0..last).all(|copy| declare(envelope.clone(), copy)) && declare(envelope, last);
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
            self.bytes += declared.weight();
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

fn is_past_a_limit(errors: &Errors) -> bool {
    errors.iter().any(|error| error.code == Code::InputTooLarge)
}

/// For a document with neither `forEach` nor `when`.
fn declare_single(
    mut raw: Raw,
    kind: Arc<Kind>,
    scope: &Scope,
) -> Result<(Declared, Errors), Errors> {
    let (expander, mut body) = (Expander::new(scope), raw.body());
    raw.origin.learn_secrecy(&raw.body, None);
    expander.copies(&mut body, &raw)?;
    let envelope = Envelope::open(body, &mut raw)?;
    learn_secrets(&mut raw, &envelope, &kind, scope);
    Declared::new(&raw, envelope, kind, &expander, None, &[])
}

fn learn_secrets(raw: &mut Raw, envelope: &Envelope, kind: &Kind, scope: &Scope) {
    if kind.facts.form.behaviour().is_some() {
        raw.origin.learn_secrecy(&raw.body, Some(&kind.schema));
    }
    if let Some(spec) = envelope.spec.as_object() {
        learn_marked(spec, kind.schema.marks(), &scope.scrubber);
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
    /// As the documents write them.
    pub fn kinds(&self) -> BTreeSet<&str> {
        self.documents.iter().filter_map(Raw::kind).collect()
    }

    /// The name of the only document of any of these Kinds.
    pub fn only_name(&self, kinds: &[&str], scope: &Scope) -> Option<String> {
        let is_meant = |raw: &&Raw| raw.kind().is_some_and(|kind| kinds.contains(&kind));
        let [only] = Vec::from_iter(self.documents.iter().filter(is_meant))[..] else {
            return None;
        };
        // What is wrong with the name is reported when the document is checked.
        let mut name = only.body()["metadata"]["name"].clone();
        Expander::new(scope).fill(&mut name, None, only, "", Output::Text).ok()?;
        let name = name.as_str().map_or_else(|| name.to_string(), Into::into);
        check_name(&name).is_ok().then_some(name)
    }
}

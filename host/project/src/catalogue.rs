//! Which Kinds there are: the stock ones and the project's, with their facts and grants.

mod clash;
mod folder;
mod listing;
mod module;
mod own;
mod stock;
mod yaml;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use delonix_local::Grant;
use delonix_model::{Code, Diagnostic, Errors, Facts, Fault, Schema, StockKind};
use delonix_runtime::{Component, Interpreter, Runtime};
use futures::future::join_all;
use serde_json::json;

use self::folder::list;
pub use self::listing::Listing;
pub use self::own::{read_component, too_large};
pub use self::yaml::is_definition;
use crate::files::KIND_EXTENSIONS;
use crate::lockfile::Lockfile;
use crate::project::Project;

#[derive(Clone)]
pub struct Entry {
    pub component: Component,
    pub grant: Grant,
    pub has_default_grant: bool,
    /// `None` for a stock Kind.
    pub file: Option<PathBuf>,
    /// The file's name in messages, or "stock".
    pub source: String,
}

impl Entry {
    pub fn facts(&self) -> &Facts {
        self.component.facts()
    }

    pub fn listing(&self) -> Listing {
        Listing::of(self.facts())
    }

    pub fn schema(&self) -> Result<Schema, Diagnostic> {
        Schema::new(self.facts().schema.clone()).map_err(|problem| {
            let message =
                format!("{} has a schema that cannot be used: {problem}", self.describe());
            Diagnostic::new(Code::BadFacts, message)
        })
    }

    pub fn is_yaml(&self) -> bool {
        !self.component.definitions().is_empty()
    }

    fn overrides(&self, other: &Self) -> bool {
        self.grant.overrides && other.file.is_none() && other.facts().kind == self.facts().kind
    }

    fn describe(&self) -> String {
        match self.file {
            Some(_) => format!("{} ({})", self.source, self.facts().kind),
            None => format!("the stock Kind {}", self.facts().kind),
        }
    }
}

/// Stock Kinds load when first asked for, so that a run compiles only what it uses.
#[derive(Clone)]
pub struct Catalogue {
    project: Arc<Project>,
    runtime: Runtime,
    interpreter: Interpreter,
    entries: Vec<Arc<Entry>>,
    /// What the stock Kinds are called, by folder.
    listed: Arc<HashMap<&'static str, Listing>>,
    unloaded: Vec<&'static StockKind>,
    /// The words that no Kind of a project may claim.
    reserved: &'static str,
    /// A warning for each stock Kind that gave up another.
    yielded: Errors,
}

impl Catalogue {
    pub async fn open(project: Arc<Project>) -> Result<Self, Errors> {
        let lock = Lockfile::read(&project)?;
        let (catalogue, errors) = Self::of_those_that_load(project, &lock).await?;
        if errors.is_empty() { Ok(catalogue) } else { Err(errors) }
    }

    /// Also says why the others do not. Where names clash, the project's Kinds are all left out.
    pub async fn of_those_that_load(
        project: Arc<Project>,
        lock: &Lockfile,
    ) -> Result<(Self, Errors), Errors> {
        let (mut catalogue, mut errors) = Self::salvage(project, lock).await?;
        let clashes = catalogue.clashes(&catalogue.entries);
        catalogue.entries.retain(|entry| clashes.is_empty() || entry.file.is_none());
        errors.extend(clashes);
        Ok((catalogue, errors))
    }

    /// The stock Kinds alone, whatever is in `kinds/`.
    pub fn stock(project: Arc<Project>) -> Result<Self, Diagnostic> {
        let runtime =
            delonix_local::runtime(project.cache_dir.clone(), project.config.limits.sandbox())
                .map_err(|fault| refusal("the sandbox", fault))?;
        let stock = project.options.stock;
        let listed = Arc::new(Listing::of_stock(&stock));
        let unloaded = stock.kinds.iter().collect();
        let interpreter = Interpreter::new(&runtime, stock.interpreter);
        let (entries, reserved, yielded) = (Vec::new(), stock.reserved, Vec::new());
        Ok(Self { project, runtime, interpreter, entries, listed, unloaded, reserved, yielded })
    }

    /// The Kinds that load, and why the others do not. Their names may clash.
    pub async fn salvage(project: Arc<Project>, lock: &Lockfile) -> Result<(Self, Errors), Errors> {
        let mut catalogue = Self::stock(project)?;
        let files = list(&catalogue.project.kinds_dir, &KIND_EXTENSIONS)?;
        let mut errors = catalogue.missing(lock, &files);
        let mut own = Vec::new();
        let mut all = join_all(files.iter().map(|file| catalogue.load_pinned(file, lock))).await;
        all.extend(
            join_all(catalogue.module_files()?.iter().map(|file| catalogue.load_file(file))).await,
        );
        for loaded in all {
            match loaded {
                Ok(entry) => own.push(Arc::new(entry)),
                Err(mut found) => {
                    // Each Kind that calls a shared primitive meets its mistakes.
                    found.retain(|error| !errors.contains(error));
                    errors.extend(found);
                }
            }
        }
        catalogue.admit(own).await?;
        Ok((catalogue, errors))
    }

    /// Fails if a Kind would clash with another, once it had taken the place of its file.
    pub async fn check_newcomer(&mut self, entry: &Arc<Entry>) -> Result<(), Errors> {
        let stays = |other: &&Arc<Entry>| other.file != entry.file && !entry.overrides(other);
        self.all().await?;
        let others = self.entries.iter().filter(stays);
        let errors: Errors =
            others.flat_map(|other| self.clashes(&[other.clone(), entry.clone()])).collect();
        if errors.is_empty() { Ok(()) } else { Err(errors) }
    }

    /// The Kind that a name, plural, short name or alias picks, in any letter case.
    pub async fn find(&mut self, name: &str) -> Result<Option<Arc<Entry>>, Errors> {
        let named =
            |entry: &&Arc<Entry>| entry.facts().names().any(|n| n.eq_ignore_ascii_case(name));
        if !self.entries.iter().any(|entry| named(&entry)) {
            let is_listed = |listing: Option<&Listing>| listing.is_some_and(|it| it.is_named(name));
            self.load_stock(is_listed).await?;
        }
        Ok(self.entries.iter().filter(named).max_by_key(|entry| entry.file.is_some()).cloned())
    }

    /// Every Kind, sorted by name.
    pub async fn all(&mut self) -> Result<&[Arc<Entry>], Errors> {
        self.load_stock(|_| true).await?;
        self.entries.sort_by(|a, b| a.facts().kind.cmp(&b.facts().kind));
        Ok(&self.entries)
    }

    /// The error for a name that [`Self::find`] did not find.
    pub fn unknown(&self, name: &str) -> Diagnostic {
        if self.project.options.stock.not_built.iter().any(|kind| kind.eq_ignore_ascii_case(name)) {
            return Diagnostic::new(
                Code::UnknownKind,
                format!("Delonix's Kind `{name}` is not built yet"),
            )
            .help("take the document out, or put a Kind of that name into kinds/");
        }
        let listings = self.listings();
        Diagnostic::new(Code::UnknownKind, format!("there is no Kind `{name}`"))
            .help("`api-resources` lists the Kinds; a third party's goes into kinds/, and an object of a \
                 cluster into the `spec` of a KubernetesObject")
            .suggest(name, listings.iter().map(|listing| listing.kind.as_str()))
    }

    /// What an aggregate Kind is told of the others.
    pub fn summary(&self) -> String {
        json!(self.listings()).to_string()
    }

    /// The project's Kinds come first, so that they win a word that a stock Kind yields.
    fn listings(&self) -> Vec<Listing> {
        let loaded = self.entries.iter().map(|entry| (entry.file.is_none(), entry.listing()));
        let unloaded = self.unloaded.iter().filter_map(|stock| self.listed.get(stock.folder));
        let mut all: Vec<_> = loaded.chain(unloaded.map(|it| (true, it.clone()))).collect();
        all.sort_by(|a, b| (a.0, &a.1.kind).cmp(&(b.0, &b.1.kind)));
        all.into_iter().map(|(_, listing)| listing).collect()
    }

    /// For stock Kinds that yielded, and for grants and policies that name no Kind.
    pub async fn warnings(&mut self) -> Result<Errors, Errors> {
        let (project, mut warnings) = (self.project.clone(), self.yielded.clone());
        let grants = project.config.grants.keys().map(|name| ("/grants", "grant", name));
        let policies = project.config.policies.keys().map(|name| ("/policies", "policy", name));
        for (section, what, name) in grants.chain(policies) {
            if self.find(name).await?.is_none_or(|entry| entry.facts().kind != *name) {
                let message =
                    format!("the {what} for `{name}` has no effect: no Kind has that name");
                let place = project.config_place(&delonix_expr::child_pointer(section, name));
                warnings.push(Diagnostic { message, ..self.unknown(name) }.at(place));
            }
        }
        Ok(warnings)
    }

    /// Puts `entry` in the place of any Kind of its name, and gives every Kind another grant.
    pub async fn regrant(
        &mut self,
        entry: Arc<Entry>,
        grant: impl Fn(&Entry) -> Grant,
    ) -> Result<Arc<Entry>, Errors> {
        if entry.facts().form.behaviour().is_none()
            || entry.facts().schema.get("x-delonix-needs").is_some()
        {
            self.all().await?;
        }
        let regranted = |it: &Entry| Arc::new(Entry { grant: grant(it), ..it.clone() });
        let others = self.entries.iter().filter(|other| other.facts().kind != entry.facts().kind);
        let entry = regranted(&entry);
        self.entries = [entry.clone()].into_iter().chain(others.map(|it| regranted(it))).collect();
        self.unloaded.clear();
        Ok(entry)
    }

    pub fn project(&self) -> &Arc<Project> {
        &self.project
    }

    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.entries.iter().filter_map(|entry| entry.file.as_deref())
    }
}

fn refusal(name: &str, fault: Fault) -> Diagnostic {
    let message = format!("cannot load {name}: {}", fault.message);
    let code = fault.code.unwrap_or(Code::BadComponent);
    Diagnostic { help: fault.help, ..Diagnostic::new(code, message) }
}

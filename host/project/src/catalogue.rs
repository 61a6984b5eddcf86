//! Which Kinds there are: the stock ones and the project's, with their facts and grants.

mod clash;
mod listing;
mod module;
mod own;
mod packages;
mod stock;
mod yaml;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use delonix_local::Grant;
use delonix_model::{Code, Diagnostic, Errors, Facts, Fault, Form, Schema, StockKind, refuse_any};
use delonix_runtime::{Component, Interpreter, Runtime};
use futures::future::join_all;
use serde_json::{Value, json};

pub use self::listing::Listing;
use self::packages::{PackageFolder, is_file_of};
pub use self::yaml::is_definition;
use crate::files::{KIND_EXTENSIONS, is_yaml, list};
use crate::lockfile::Lockfile;
use crate::project::Project;

#[derive(Clone)]
pub struct Entry {
    pub component: Component,
    pub grant: Grant,
    pub has_default_grant: bool,
    /// `None` for a stock Kind.
    pub file: Option<PathBuf>,
    pub package: Option<String>,
    /// The file's name in messages, or "stock".
    pub source: String,
}

impl Entry {
    pub fn facts(&self) -> &Facts {
        self.component.facts()
    }

    /// The key of its entry in `grants`: its own name, unless it goes by its package's.
    pub fn grantee(&self, project: &Project) -> &str {
        let kind = &self.facts().kind;
        self.package.as_ref().filter(|_| !project.config.grants.contains_key(kind)).unwrap_or(kind)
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

    /// Whether it comes in the same file or package.
    pub fn replaces(&self, other: &Self) -> bool {
        self.file == other.file || self.package.is_some() && self.package == other.package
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

/// Stock Kinds and those of packages load when first asked for, so that a run compiles only what it uses.
#[derive(Clone)]
pub struct Catalogue {
    project: Arc<Project>,
    runtime: Runtime,
    interpreter: Interpreter,
    entries: Vec<Arc<Entry>>,
    /// What the stock Kinds are called, by folder.
    listed: Arc<HashMap<&'static str, Listing>>,
    unloaded: Vec<&'static StockKind>,
    folders: Vec<PackageFolder>,
    /// The words that no Kind of a project may claim.
    reserved: &'static str,
    /// A warning for each stock Kind that gave up a word to one of the project's.
    yielded: Errors,
}

impl Catalogue {
    pub async fn open(project: Arc<Project>) -> Result<Self, Errors> {
        let lock = Lockfile::read(&project)?;
        let (catalogue, mut errors) = Self::gather(project, &lock).await?;
        errors.extend(catalogue.clashes(&catalogue.entries));
        if errors.is_empty() { Ok(catalogue) } else { Err(errors) }
    }

    /// As [`Self::salvage`], but where names clash, the project's Kinds are all left out.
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
        Ok(Self {
            project,
            runtime,
            interpreter,
            entries: Vec::new(),
            listed,
            unloaded,
            folders: Vec::new(),
            reserved: stock.reserved,
            yielded: Vec::new(),
        })
    }

    /// The Kinds that load, and why the others do not. Their names may clash.
    pub async fn salvage(project: Arc<Project>, lock: &Lockfile) -> Result<(Self, Errors), Errors> {
        let (mut catalogue, mut errors) = Self::gather(project, lock).await?;
        errors.extend(catalogue.salvage_packaged(|_, _| true).await?);
        Ok((catalogue, errors))
    }

    /// The same, with the Kinds of packages left for later.
    async fn gather(project: Arc<Project>, lock: &Lockfile) -> Result<(Self, Errors), Errors> {
        let mut catalogue = Self::stock(project)?;
        let files = list(&catalogue.project.kinds_dir, Some(&KIND_EXTENSIONS))?;
        let keys = catalogue.project.trusted_keys()?;
        let mut errors = catalogue.missing(lock);
        errors.extend(catalogue.index_packages(lock, &keys)?);
        let mut own = Vec::new();
        let mut all =
            join_all(files.iter().map(|file| catalogue.load_pinned(file, lock, &keys))).await;
        all.extend(
            join_all(catalogue.module_files()?.iter().map(|file| catalogue.load_file(file))).await,
        );
        for loaded in all {
            match loaded {
                Ok(entries) => own.extend(entries.into_iter().map(Arc::new)),
                Err(found) => add_new(&mut errors, found),
            }
        }
        catalogue.admit(own).await?;
        let rivals = catalogue.rival_files();
        errors.extend(catalogue.salvage_packaged(|_, file| rivals.contains(file)).await?);
        Ok((catalogue, errors))
    }

    /// Fails if Kinds would clash, once these had taken the place of their file or their package.
    pub async fn check_newcomers(&mut self, new: &[Arc<Entry>]) -> Result<(), Errors> {
        self.load_packaged(|_, _| true).await?;
        self.load_rivals(new).await?;
        let mut errors = self.clashes(new);
        for entry in new {
            let others = self
                .entries
                .iter()
                .filter(|other| !entry.replaces(other) && !entry.overrides(other));
            errors.extend(others.flat_map(|other| self.clashes(&[other.clone(), entry.clone()])));
        }
        refuse_any(errors)
    }

    /// The Kind that a name, plural, short name or alias picks, in any letter case.
    pub async fn find(&mut self, name: &str) -> Result<Option<Arc<Entry>>, Errors> {
        let named =
            |entry: &&Arc<Entry>| entry.facts().names().any(|n| n.eq_ignore_ascii_case(name));
        let is_listed = |listing: Option<&Listing>| listing.is_some_and(|it| it.is_named(name));
        // The cheapest way first. Any file of a package may hold a Kind of that name.
        for way in 0..4 {
            match way {
                _ if self.entries.iter().any(|entry| named(&entry)) => break,
                0 => self.load_packaged(|_, file| is_file_of(file, name)).await?,
                1 => self.load_stock(is_listed).await?,
                2 => self.load_packaged(|_, file| !is_yaml(file.as_ref())).await?,
                _ => self.load_packaged(|_, _| true).await?,
            }
        }
        let found =
            self.entries.iter().filter(named).max_by_key(|entry| entry.file.is_some()).cloned();
        // An aggregate Kind is given a summary of all the others.
        if found.as_ref().is_some_and(|entry| entry.facts().form == Form::Aggregate) {
            self.load_packaged(|_, _| true).await?;
        }
        Ok(found)
    }

    /// Every Kind, sorted by name.
    pub async fn all(&mut self) -> Result<&[Arc<Entry>], Errors> {
        self.load_packaged(|_, _| true).await?;
        self.load_stock(|_| true).await?;
        self.entries.sort_by(|a, b| a.facts().kind.cmp(&b.facts().kind));
        Ok(&self.entries)
    }

    /// Those of the project and its packages. It compiles no stock Kind.
    pub async fn own(&mut self) -> Result<impl Iterator<Item = &Arc<Entry>>, Errors> {
        self.load_packaged(|_, _| true).await?;
        self.entries.sort_by(|a, b| a.facts().kind.cmp(&b.facts().kind));
        Ok(self.entries.iter().filter(|entry| entry.file.is_some()))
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
        let mut packages = self.project.options.stock.packages.iter().map(|it| it.name);
        let fits = |package: &&str| {
            name.to_lowercase().starts_with(*package) && !self.has_package(package)
        };
        let error = Diagnostic::new(Code::UnknownKind, format!("there is no Kind `{name}`"));
        if let Some(package) = packages.find(fits) {
            return error
                .help(format!("`delonix-host kind add {package}` adds the Kinds for that server"));
        }
        let listings = self.listings();
        error
            .help("`api-resources` lists the Kinds; a third party's goes into kinds/, and an object of a \
                 cluster into the `spec` of a KubernetesObject")
            .suggest(name, listings.iter().map(|listing| listing.kind.as_str()))
    }

    /// What an aggregate Kind is told of the others.
    pub fn summary(&self) -> String {
        json!(self.listings()).to_string()
    }

    /// The project's Kinds come first, so that they win a word that a stock Kind yields.
    pub fn listings(&self) -> Vec<Listing> {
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
            let is_package = section == "/grants" && self.has_package(name);
            if !is_package && self.find(name).await?.is_none_or(|entry| entry.facts().kind != *name)
            {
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
        self.load_packaged(|_, _| true).await?;
        let is_loaded = |need: &Value| {
            self.entries
                .iter()
                .any(|it| need["kind"] == it.facts().kind && it.facts().form.behaviour().is_some())
        };
        let mut needs = entry.facts().schema["x-delonix-needs"].as_array().into_iter().flatten();
        if entry.facts().form.behaviour().is_none() || !needs.all(is_loaded) {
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
        self.entries
            .iter()
            .filter_map(|entry| entry.file.as_deref())
            .chain(self.folders.iter().map(|it| &*it.dir))
    }
}

/// Leaves out repeats: a mistake in a shared primitive is reported by each Kind that calls it.
fn add_new(errors: &mut Errors, mut found: Errors) {
    found.retain(|error| !errors.contains(error));
    errors.extend(found);
}

fn refusal(name: &str, fault: Fault) -> Diagnostic {
    let message = format!("cannot load {name}: {}", fault.message);
    let code = fault.code.unwrap_or(Code::BadComponent);
    Diagnostic { help: fault.help, ..Diagnostic::new(code, message) }
}

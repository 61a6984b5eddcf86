//! The packages in `kinds/`. A file `shop-widget.yaml` is read when `ShopWidget` is asked for, so a
//! run does not pay for the Kinds that it does not use.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use delonix_model::{Code, Diagnostic, Errors, refuse_any};
use futures::future::join_all;

use super::yaml::Neighbours;
use super::{Catalogue, Entry, add_new};
use crate::files::{is_hidden, list};
use crate::lockfile::{Lockfile, Pin};
use crate::package::Package;
use crate::signature::TrustedKeys;

/// A package's folder, and what is yet to be loaded of it.
#[derive(Clone)]
pub(super) struct PackageFolder {
    name: String,
    pub dir: PathBuf,
    pin: Option<Pin>,
    keys: TrustedKeys,
    unloaded: BTreeSet<String>,
    /// Read whole and checked, once one of its Kinds is needed.
    package: Option<Arc<Package>>,
}

/// A file's name or a Kind's, as they compare.
fn stem(name: &str) -> String {
    name.split('.').next().unwrap_or_default().replace(['-', '_'], "").to_ascii_lowercase()
}

pub(super) fn is_file_of(file: &str, kind: &str) -> bool {
    stem(file) == stem(kind)
}

impl Catalogue {
    pub(super) fn index_packages(
        &mut self,
        lock: &Lockfile,
        keys: &TrustedKeys,
    ) -> Result<Errors, Diagnostic> {
        let mut errors = Errors::new();
        for dir in list(&self.project.kinds_dir, None)?
            .into_iter()
            .filter(|dir| !is_hidden(dir) && Package::is_in(dir))
        {
            let name = dir.file_name().unwrap_or_default().to_string_lossy().into_owned();
            let pin = lock.pin_of(&format!("{name}/")).map(|(_, pin)| pin.clone());
            match Package::paths_in(&dir) {
                Ok(paths) => {
                    let unloaded =
                        paths.into_iter().filter(|path| Package::is_kind_file(path)).collect();
                    self.folders.push(PackageFolder {
                        name,
                        dir,
                        pin,
                        keys: keys.clone(),
                        unloaded,
                        package: None,
                    });
                }
                Err(error) => errors.push(error),
            }
        }
        Ok(errors)
    }

    pub fn has_package(&self, name: &str) -> bool {
        self.folders.iter().any(|folder| folder.name == name)
    }

    /// The Kinds of a package of the project, sorted by name.
    pub async fn of_package(&mut self, name: &str) -> Result<Vec<Arc<Entry>>, Errors> {
        self.load_packaged(|package, _| package == name).await?;
        let own = self.entries.iter().filter(|entry| entry.package.as_deref() == Some(name));
        let mut own = Vec::from_iter(own.cloned());
        own.sort_by(|a, b| a.facts().kind.cmp(&b.facts().kind));
        Ok(own)
    }

    /// Takes in Kinds from elsewhere, in place of those of their names.
    pub fn insert(&mut self, entries: &[Arc<Entry>]) {
        self.entries.retain(|old| entries.iter().all(|new| new.facts().kind != old.facts().kind));
        self.entries.extend_from_slice(entries);
    }

    /// The files that are named as another Kind is. Which of the two is meant cannot be left open.
    pub(super) fn rival_files(&self) -> BTreeSet<String> {
        let files = self.folders.iter().flat_map(|folder| &folder.unloaded);
        let listings = if self.folders.is_empty() { Vec::new() } else { self.listings() };
        let mut counts = BTreeMap::<_, usize>::new();
        for name in listings.iter().map(|it| &it.kind).chain(files.clone()) {
            *counts.entry(stem(name)).or_default() += 1;
        }
        files.filter(|file| counts.get(&stem(file)) > Some(&1)).cloned().collect()
    }

    /// `wanted` is given the names of a package and of a file.
    pub(super) async fn load_packaged(
        &mut self,
        wanted: impl Fn(&str, &str) -> bool,
    ) -> Result<(), Errors> {
        let earlier = self.entries.len();
        let mut errors = self.salvage_packaged(wanted).await?;
        if self.entries.len() != earlier {
            errors.extend(self.clashes(&self.entries));
        }
        refuse_any(errors)
    }

    /// Loads the `wanted` files that can be loaded, and gives the errors of the others.
    pub(super) async fn salvage_packaged(
        &mut self,
        wanted: impl Fn(&str, &str) -> bool,
    ) -> Result<Errors, Errors> {
        let (mut errors, mut entries) = (Errors::new(), Vec::new());
        for at in 0..self.folders.len() {
            let PackageFolder { name, unloaded, .. } = &mut self.folders[at];
            let due = Vec::from_iter(unloaded.extract_if(.., |file| wanted(name, file)));
            if due.is_empty() {
                continue;
            }
            match self.open_package(at) {
                Ok(package) => {
                    let (loaded, problems) =
                        self.load_files(&package, &self.folders[at].dir, &due).await;
                    entries.extend(loaded);
                    errors.extend(problems);
                }
                Err(error) => errors.push(error),
            }
        }
        if !entries.is_empty() {
            self.admit(entries).await?;
        }
        Ok(errors)
    }

    fn open_package(&mut self, at: usize) -> Result<Arc<Package>, Diagnostic> {
        let folder = &self.folders[at];
        if let Some(package) = &folder.package {
            return Ok(package.clone());
        }
        let source = self.project.name_of(&folder.dir);
        let package = Package::read(
            &folder.dir,
            &source,
            self.project.config.limits.sandbox().component_bytes,
        )?;
        if folder.pin.is_some() || !folder.keys.is_empty() {
            self.check_pin(&source, &package.digest(), folder.pin.as_ref(), &folder.keys)?;
        }
        // Its grant goes by that name, so the two must not differ.
        if package.header.name != folder.name {
            let message = format!("{source} holds the package `{}`", package.header.name);
            return Err(
                Diagnostic::new(Code::BadPackage, message).help("give the folder that name")
            );
        }
        Ok(self.folders[at].package.insert(package.into()).clone())
    }

    /// Checks all the Kinds of a package that is, or is to be, in `dir`, and keeps them out of the catalogue.
    pub async fn load_package(
        &self,
        package: &Package,
        dir: &Path,
    ) -> Result<Vec<Arc<Entry>>, Errors> {
        let files =
            Vec::from_iter(package.files.keys().filter(|it| Package::is_kind_file(it)).cloned());
        let (mut entries, mut errors) = self.load_files(package, dir, &files).await;
        if files.is_empty() {
            errors.push(Diagnostic::new(
                Code::BadPackage,
                format!("the package `{}` holds no Kind", package.header.name),
            ));
        }
        errors.extend(self.clashes(&entries));
        entries.sort_by(|a, b| a.facts().kind.cmp(&b.facts().kind));
        refuse_any(errors).map(|()| entries)
    }

    async fn load_files(
        &self,
        package: &Package,
        dir: &Path,
        files: &[String],
    ) -> (Vec<Arc<Entry>>, Errors) {
        let source = |path: &str| self.project.name_of(&dir.join(path));
        let primitives = package.files.iter().filter(|(path, _)| path.starts_with("primitives/"));
        let primitives =
            &Vec::from_iter(primitives.map(|(path, bytes)| (source(path), bytes.clone())));
        let load = async |path: &String| {
            let (bytes, name) =
                (package.files.get(path).cloned().unwrap_or_default(), &package.header.name);
            let entries = self
                .load_among(&source(path), bytes, Neighbours::Package(primitives), Some(name))
                .await?;
            let placed = entries
                .into_iter()
                .map(|entry| Arc::new(Entry { file: Some(dir.join(path)), ..entry }));
            Ok::<_, Errors>(Vec::from_iter(placed))
        };
        let (mut entries, mut errors) = (Vec::new(), Errors::new());
        for loaded in join_all(Vec::from_iter(files.iter().map(load))).await {
            match loaded {
                Ok(loaded) => entries.extend(loaded),
                Err(found) => add_new(&mut errors, found),
            }
        }
        (entries, errors)
    }
}

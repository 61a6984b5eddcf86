//! Finding the manifest files, and reading them.

use std::path::{Path, PathBuf};
use std::{fs, io};

use delonix_linux::{HostFiles, unreadable};
use delonix_manifest::{InputBudget, Sources};
use delonix_model::{Code, Diagnostic, Errors, mask};

use crate::files::{YAML, has_extension, is_hidden, is_module};
use crate::project::{CONFIG_FILE, Project, read_source, under_limit};

const YAML_AND_JSON: &[&str] = &["yaml", "yml", "json"];

/// The `-f` and `-R` of a command.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Inputs {
    pub paths: Vec<PathBuf>,
    pub recursive: bool,
}

struct InputRoot {
    path: PathBuf,
    extensions: &'static [&'static str],
}

impl Inputs {
    fn roots(&self, project: &Project) -> Vec<InputRoot> {
        let root = |path| InputRoot { path, extensions: YAML_AND_JSON };
        let argument = |path: &PathBuf| match path.as_os_str() == "-" {
            true => root(path.clone()),
            false => root(project.argument_path(path)),
        };
        match (&self.paths[..], &project.config.manifests) {
            ([], Some(paths)) => paths.iter().map(|path| root(project.dir.join(path))).collect(),
            // JSON in a project's top folder mostly belongs to other programs.
            ([], None) => vec![InputRoot { path: project.dir.clone(), extensions: YAML }],
            (paths, _) => paths.iter().map(argument).collect(),
        }
    }

    /// Keeps Kinds from whatever the next run would read as a manifest.
    pub(crate) fn protect(&self, project: &Project, files: &mut HostFiles) {
        let configured = project.config.manifests.as_ref().map(|_| Self::default().roots(project));
        for root in self.roots(project).into_iter().chain(configured.into_iter().flatten()) {
            if root.path.is_dir() {
                files.protect_manifests(&root.path, self.recursive, root.extensions);
            } else if root.path.is_absolute() {
                files.protect(&root.path);
            }
        }
    }

    /// The files to read, and why some directory could not be listed.
    pub fn paths(&self, project: &Project) -> (Vec<PathBuf>, Errors) {
        let (mut paths, mut errors) = (Vec::new(), Errors::new());
        for root in self.roots(project) {
            if root.path.is_absolute() && root.path.is_dir() {
                errors.extend(self.list(project, &root.path, root.extensions, &mut paths).err());
            } else {
                paths.push(root.path);
            }
        }
        (paths, errors)
    }

    pub(crate) fn read(&self, project: &Project, files: &mut HostFiles) -> Sources {
        let (paths, errors) = self.paths(project);
        let (mut sources, limits) = (Sources::default(), project.config.limits.input());
        sources.errors = errors;
        let (mut budget, mut read) = (InputBudget::new(&limits), Vec::new());
        for path in paths {
            let file = path.is_absolute().then(|| path.canonicalize().unwrap_or(path.clone()));
            let name = file.as_ref().map(|file| project.name_of(file));
            if !sources.files.insert(name.clone().unwrap_or_default()) {
                continue;
            }
            if file.as_ref().is_some_and(|file| *file != path) {
                files.protect(&path);
            }
            let source = match file {
                Some(_) => project.read(&path, budget.bytes),
                None => read_source("(standard input)", io::stdin(), 0, budget.bytes),
            };
            let source = source.map_err(under_limit("manifests"));
            match source.and_then(|source| budget.take(source.text().len()).map(|()| source)) {
                Ok(source) => read.push((source, name.map(Into::into))),
                Err(error) if error.code == Code::InputTooLarge => {
                    sources.errors.push(error);
                    return sources;
                }
                Err(error) => sources.errors.push(mask(error)),
            }
        }
        // Only now that all the text fits is any of it parsed, which counting aliases takes.
        sources.add_files(read, budget);
        sources
    }

    fn list(
        &self,
        project: &Project,
        dir: &Path,
        extensions: &[&str],
        found: &mut Vec<PathBuf>,
    ) -> Result<(), Diagnostic> {
        let entries = fs::read_dir(dir).and_then(Iterator::collect);
        let mut entries: Vec<fs::DirEntry> = entries.map_err(|error| unreadable(dir, &error))?;
        entries.sort_by_key(fs::DirEntry::file_name);
        let is_var_file = |path: &Path| {
            project.options.var_files.iter().any(|file| project.argument_path(file) == path)
        };
        let inventory = project.inventory_files();
        for entry in entries {
            let (path, name) = (entry.path(), entry.file_name());
            let is_module =
                || path.starts_with(project.modules_dir()) && path.is_file() && is_module(&path);
            if is_hidden(&path)
                || name == CONFIG_FILE
                || is_var_file(&path)
                || is_module()
                || inventory.contains(&path)
            {
                continue;
            }
            if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                found.extend(has_extension(&path, extensions).then_some(path));
            } else if self.recursive && path != project.kinds_dir {
                self.list(project, &path, extensions, found)?;
            }
        }
        Ok(())
    }
}

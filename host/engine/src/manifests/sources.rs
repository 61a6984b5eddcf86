//! Finding the manifest files, and reading them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use delonix_plan::{Code, Diagnostic, Errors};
use delonix_sandbox::HostFiles;

use super::Raw;
use super::parse::File;
use super::room::Room;
use crate::discretion::mask;
use crate::project::{CONFIG_FILE, Project, read_source, under_limit, unreadable};

const YAML: &[&str] = &["yaml", "yml"];
const YAML_AND_JSON: &[&str] = &["yaml", "yml", "json"];

/// The `-f` and `-R` of a command.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Inputs {
    pub paths: Vec<PathBuf>,
    pub recursive: bool,
}

/// What was read, before any Kind has seen it.
#[derive(Default)]
pub struct Sources {
    pub documents: Vec<Raw>,
    /// The files, named as the state names them.
    pub files: BTreeSet<String>,
    pub errors: Errors,
}

struct Root {
    path: PathBuf,
    extensions: &'static [&'static str],
}

impl Inputs {
    fn roots(&self, project: &Project) -> Vec<Root> {
        let root = |path| Root { path, extensions: YAML_AND_JSON };
        let argument = |path: &PathBuf| match path.as_os_str() == "-" {
            true => root(path.clone()),
            false => root(project.argument_path(path)),
        };
        match (&self.paths[..], &project.config.manifests) {
            ([], Some(paths)) => paths.iter().map(|path| root(project.dir.join(path))).collect(),
            // JSON in a project's top folder mostly belongs to other programs.
            ([], None) => vec![Root { path: project.dir.clone(), extensions: YAML }],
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
    pub(crate) fn paths(&self, project: &Project) -> (Vec<PathBuf>, Errors) {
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
        let mut sources = Sources { errors, ..Sources::default() };
        let (mut room, mut read) = (Room::new(&project.config.limits), Vec::new());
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
                Some(_) => project.read(&path, room.bytes),
                None => read_source("(standard input)", io::stdin(), 0, room.bytes),
            };
            let source = source.map_err(under_limit("manifests"));
            match source.and_then(|source| room.take(source.text().len()).map(|()| source)) {
                Ok(source) => read.push((source, name.map(Arc::from))),
                Err(error) if error.code == Code::InputTooLarge => {
                    sources.errors.push(error);
                    return sources;
                }
                Err(error) => sources.errors.push(mask(error)),
            }
        }
        // Only now that all the text fits is any of it parsed, which counting aliases takes.
        let files = read.into_iter().map(|(source, name)| File::new(&source, name, &mut room));
        match files.collect::<Result<_, _>>() {
            Ok(files) => sources.parse(&project.config.limits, files),
            Err(error) => sources.errors.push(error),
        }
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
        for entry in entries {
            let (path, name) = (entry.path(), entry.file_name());
            if is_hidden(&path) || name == CONFIG_FILE || is_var_file(&path) {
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

/// Editors and file managers leave hidden files beside the real ones.
fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

pub fn is_yaml(path: &Path) -> bool {
    has_extension(path, YAML)
}

pub(crate) fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    let found = path.extension().unwrap_or_default();
    !is_hidden(path) && extensions.iter().any(|wanted| found.eq_ignore_ascii_case(wanted))
}

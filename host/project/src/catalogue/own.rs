//! Loading a third party's Kinds from their files.

use std::fs;
use std::path::{Path, PathBuf};

use delonix_linux::unreadable;
use delonix_model::{Code, Diagnostic, Errors, raise_limit};
use delonix_runtime::Component;

use super::{Catalogue, Entry, is_definition, refusal};
use crate::lockfile::Lockfile;
use crate::project::LOCK_FILE;

impl Catalogue {
    /// An error for each pinned file that is not among `files`.
    pub(super) fn missing(&self, lock: &Lockfile, files: &[PathBuf]) -> Errors {
        let pinned = lock.kinds.values().map(|pin| self.project.kinds_dir.join(&pin.file));
        let report = |path: PathBuf| {
            let message =
                format!("{} is missing, and {LOCK_FILE} names it", self.project.name_of(&path));
            Diagnostic::new(Code::LockMismatch, message).help(format!(
                "`kind add` restores it; to drop the Kind, take it out of {LOCK_FILE}"
            ))
        };
        pinned.filter(|path| !files.contains(path)).map(report).collect()
    }

    /// Bytes that differ from the lock are neither compiled nor run.
    pub(super) async fn load_pinned(&self, path: &Path, lock: &Lockfile) -> Result<Entry, Errors> {
        let source = self.project.name_of(path);
        let bytes =
            read_component(path, &source, self.project.config.limits.sandbox().component_bytes)?;
        if let Some((_, pin)) = path.file_name().and_then(|name| lock.pin_of(name.to_str()?)) {
            let help =
                format!("`kind add` restores the pinned one; `kind add {source}` pins this one");
            pin.check(&source, &bytes).map_err(|error| error.help(help))?;
        }
        Ok(Entry {
            file: Some(path.into()),
            ..self.load_near(&source, bytes, path.parent()).await?
        })
    }

    /// Loads a file that need not be the project's, so the lock has no say.
    pub async fn load_file(&self, path: &Path) -> Result<Entry, Errors> {
        self.load_pinned(path, &Lockfile::default()).await
    }

    /// Checks a third party's Kind, and keeps it out of the catalogue. `source` names it.
    pub async fn load_bytes(&self, source: &str, bytes: Vec<u8>) -> Result<Entry, Errors> {
        self.load_near(source, bytes, None).await
    }

    /// The same for a file in the directory `near`, where a definition may have its primitives.
    pub async fn load_near(
        &self,
        source: &str,
        bytes: Vec<u8>,
        near: Option<&Path>,
    ) -> Result<Entry, Errors> {
        let component = match is_definition(source, &bytes) {
            true => self.load_definition(source, &bytes, near).await?,
            false => Component::load(&self.runtime, bytes.into())
                .await
                .map_err(|it| refusal(source, it))?,
        };
        let grant = self.project.config.grants.get(&component.facts().kind).cloned();
        let (file, source) = (Some(source.into()), source.into());
        let entry = Entry {
            component,
            grant: grant.unwrap_or_default(),
            has_default_grant: false,
            file,
            source,
        };
        entry.schema()?;
        Ok(entry)
    }
}

pub fn read_component(path: &Path, name: &str, limit: u64) -> Result<Vec<u8>, Diagnostic> {
    let metadata = fs::metadata(path).map_err(|error| unreadable(name.as_ref(), &error))?;
    if !metadata.is_file() {
        Err(Diagnostic::new(Code::BadComponent, format!("cannot load {name}: it is not a file")))
    } else if metadata.len() > limit {
        Err(too_large(name, limit))
    } else {
        fs::read(path).map_err(|error| unreadable(name.as_ref(), &error))
    }
}

pub fn too_large(name: &str, limit: u64) -> Diagnostic {
    let message = format!("{name} is larger than the limit of {}", bytesize::ByteSize(limit));
    Diagnostic::new(Code::ComponentTooLarge, message).help(raise_limit("component"))
}

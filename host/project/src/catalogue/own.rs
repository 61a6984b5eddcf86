//! Loading a third party's Kinds from their files.

use std::path::Path;

use delonix_model::{Code, Diagnostic, Errors, digest_of};
use delonix_runtime::Component;

use super::yaml::Neighbours;
use super::{Catalogue, Entry, is_definition, refusal};
use crate::files::read_component;
use crate::lockfile::{Lockfile, Pin};
use crate::package::Package;
use crate::project::LOCK_FILE;
use crate::signature::{TrustedKeys, unsigned};

impl Catalogue {
    /// An error for each pinned file or package that is not there.
    pub(super) fn missing(&self, lock: &Lockfile) -> Errors {
        let report = |pin: &Pin| {
            let path = self.project.kinds_dir.join(&pin.file);
            let is_there = if pin.package().is_some() {
                Package::is_in(&path)
            } else {
                path.symlink_metadata().is_ok()
            };
            let message =
                format!("{} is missing, and {LOCK_FILE} names it", self.project.name_of(&path));
            let help = format!("`kind add` restores it; `kind remove` takes it out of {LOCK_FILE}");
            (!is_there).then(|| Diagnostic::new(Code::LockMismatch, message).help(help))
        };
        lock.kinds.values().filter_map(report).collect()
    }

    /// Fails unless what has this digest is as it is pinned, and signed where that is asked for.
    pub(super) fn check_pin(
        &self,
        source: &str,
        digest: &str,
        pin: Option<&Pin>,
        keys: &TrustedKeys,
    ) -> Result<(), Diagnostic> {
        let help = format!("`kind add` restores the pinned one; `kind add {source}` pins this one");
        pin.map_or(Ok(()), |pin| pin.check(source, digest)).map_err(|error| error.help(help))?;
        let is_signed = || {
            pin.and_then(|it| it.signature.as_ref()).is_some_and(|it| keys.vouch_for(digest, it))
        };
        // What the binary carries is trusted as the binary is.
        let is_builtin = || {
            self.project
                .options
                .stock
                .packages
                .iter()
                .flat_map(Package::of_stock)
                .any(|it| it.digest() == digest)
        };
        if keys.is_empty() || is_signed() || is_builtin() { Ok(()) } else { Err(unsigned(source)) }
    }

    /// Bytes that differ from the lock are neither compiled nor run.
    pub(super) async fn load_pinned(
        &self,
        path: &Path,
        lock: &Lockfile,
        keys: &TrustedKeys,
    ) -> Result<Vec<Entry>, Errors> {
        let source = self.project.name_of(path);
        let bytes =
            read_component(path, &source, self.project.config.limits.sandbox().component_bytes)?;
        let pin = path.file_name().and_then(|name| lock.pin_of(name.to_str()?)).map(|(_, pin)| pin);
        if pin.is_some() || !keys.is_empty() {
            self.check_pin(&source, &digest_of(&bytes), pin, keys)?;
        }
        let entries = self.load_near(&source, bytes, path.parent()).await?;
        Ok(entries.into_iter().map(|entry| Entry { file: Some(path.into()), ..entry }).collect())
    }

    /// Loads a file that need not be the project's, so the lock has no say.
    pub async fn load_file(&self, path: &Path) -> Result<Vec<Entry>, Errors> {
        self.load_pinned(path, &Lockfile::default(), &TrustedKeys::default()).await
    }

    /// Checks the Kinds of a third party's file, and keeps them out of the catalogue. `source` names
    /// it. There is at least one.
    pub async fn load_bytes(&self, source: &str, bytes: Vec<u8>) -> Result<Vec<Entry>, Errors> {
        self.load_near(source, bytes, None).await
    }

    /// The same for a file in the directory `near`, where a definition may have its primitives.
    pub async fn load_near(
        &self,
        source: &str,
        bytes: Vec<u8>,
        near: Option<&Path>,
    ) -> Result<Vec<Entry>, Errors> {
        self.load_among(source, bytes, Neighbours::Folder(near), None).await
    }

    pub(super) async fn load_among(
        &self,
        source: &str,
        bytes: Vec<u8>,
        neighbours: Neighbours<'_>,
        package: Option<&str>,
    ) -> Result<Vec<Entry>, Errors> {
        let first = match is_definition(source, &bytes) {
            true => self.load_definition(source, &bytes, neighbours).await?,
            false => Component::load(&self.runtime, bytes.into())
                .await
                .map_err(|it| refusal(source, it))?,
        };
        let siblings = first.siblings().await.map_err(|it| refusal(source, it))?;
        let enter = |component| {
            let mut entry = Entry {
                component,
                grant: Default::default(),
                has_default_grant: false,
                file: Some(source.into()),
                package: package.map(Into::into),
                source: source.into(),
            };
            entry.grant = self
                .project
                .config
                .grants
                .get(entry.grantee(&self.project))
                .cloned()
                .unwrap_or_default();
            entry.schema()?;
            Ok(entry)
        };
        [first].into_iter().chain(siblings).map(enter).collect()
    }
}

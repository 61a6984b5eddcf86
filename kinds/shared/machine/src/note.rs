use delonix_sdk::Diff;
use delonix_sdk::files::{Attributes, Location};
use delonix_sdk::prelude::*;
use serde::de::DeserializeOwned;

/// A file in the Kind's private directory. It may hold others' secrets, which the state must not.
pub struct Note {
    pub path: String,
}

impl Note {
    pub const PRIVATE: Attributes = Attributes { mode: Some(0o600), ..Attributes::KEEP };

    pub fn of(subject: &str) -> Self {
        Self::within(&files::private_directory(), subject)
    }

    /// One of the notes on a path. A relative name outlasts a move of the project, but is another file in each project.
    pub fn on(Location { name, .. }: &Location, label: &str) -> Self {
        let folder =
            if name.starts_with('/') { files::private_directory } else { files::project_data };
        Self::within(&folder(), &format!("{label}\0{name}"))
    }

    fn within(folder: &str, subject: &str) -> Self {
        Self { path: format!("{folder}/{}", crate::short_digest(subject)) }
    }

    pub fn exists(&self) -> Result<bool> {
        Ok(files::stat(&self.path)?.is_some())
    }

    pub fn read<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        Ok(files::read(&self.path)?.map(|bytes| serde_json::from_slice(&bytes)).transpose()?)
    }

    pub fn write(&self, value: &impl Serialize) -> Result<()> {
        files::write_with(&self.path, serde_json::to_vec(value)?, Self::PRIVATE)
    }

    /// Writes it, unless an earlier change has.
    /// [`starts_afresh`] says when an adoption writes it anew.
    pub fn begin<S>(&self, change: &Change<S>, value: &impl Serialize) -> Result<()> {
        if starts_afresh(change) || !self.exists()? { self.write(value) } else { Ok(()) }
    }

    pub fn erase(&self) -> Result<()> {
        files::remove(&self.path)
    }

    /// For `actual`: what [`Self::vouch`] says, and what a removal would do.
    pub fn remark<S: Serialize>(
        &self,
        target: &Target<S>,
        found: Observed<S>,
    ) -> Result<Observed<S>> {
        crate::stays(target, self.vouch(target, found)?, || self.exists())
    }

    /// Marks as ours what an interrupted change has half made, which would otherwise need adopting.
    pub fn vouch<S: Serialize>(
        &self,
        target: &Target<S>,
        found: Observed<S>,
    ) -> Result<Observed<S>> {
        Ok(if target.interrupted && self.exists()? { found.owner(&target.stack) } else { found })
    }
}

/// Whether earlier notes are out of date: true for an adoption that changes something. One that
/// changes nothing may follow a lost state, and the notes then still hold.
pub fn starts_afresh<S>(change: &Change<S>) -> bool {
    // A write-only field differs at every adoption, though it is echoed or not reported at all.
    let found = |diff: &Diff| change.current.as_ref().and_then(|it| it.get(&diff.field));
    let differs = |diff: &Diff| diff.field != "source" && found(diff) != Some(&diff.to);
    change.action == Action::Adopt && change.diffs.iter().any(differs)
}

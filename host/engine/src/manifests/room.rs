//! The limits on a whole run. They are checked before the work that they bound, which is slow.

use std::sync::Arc;

use delonix_plan::{Code, Diagnostic, raise_limit};
use delonix_yaml::{Part, Source};

use super::Declared;
use crate::project::Limits;

/// A document that is still to be read, or what measuring it found wrong.
pub(super) type Found = Result<Part, Box<delonix_yaml::Error>>;

/// What is left for the files that are still to be read.
pub(super) struct Room<'a> {
    limits: &'a Limits,
    pub bytes: usize,
    documents: usize,
}

impl<'a> Room<'a> {
    pub fn new(limits: &'a Limits) -> Self {
        Self { limits, bytes: limits.manifests(), documents: limits.documents() }
    }

    pub fn take(&mut self, bytes: usize) -> Result<(), Diagnostic> {
        let left = self.bytes.checked_sub(bytes);
        self.bytes = left.ok_or_else(|| too_large(self.limits, "aliases"))?;
        Ok(())
    }

    /// Takes room for the documents of a file, and for what their aliases add to its text.
    pub fn split(&mut self, source: &Arc<Source>) -> Result<Vec<Found>, Diagnostic> {
        let (limits, mut found) = (self.limits.yaml(), Vec::new());
        for part in delonix_yaml::parts(source) {
            self.documents = self.documents.checked_sub(1).ok_or_else(|| too_many(self.limits))?;
            found.push(match part.alias_bytes(&limits) {
                Ok(added) => self.take(added).map(|()| Ok(part))?,
                Err(error) => Err(Box::new(error)),
            });
        }
        Ok(found)
    }
}

pub(super) fn too_many(limits: &Limits) -> Diagnostic {
    let message = format!("there are more than {} documents", limits.documents());
    Diagnostic::new(Code::InputTooLarge, message).help(raise_limit("documents"))
}

pub(super) fn too_large(limits: &Limits, expanded: &str) -> Diagnostic {
    let limit = bytesize::ByteSize(limits.manifests() as u64);
    let message = format!("the manifests are larger than {limit} with their {expanded} expanded");
    Diagnostic::new(Code::InputTooLarge, message).help(raise_limit("manifests"))
}

/// About what the document would take if it were written out, which needs no quotes or escapes.
pub(super) fn weight(declared: &Declared) -> usize {
    let spec = declared.spec.text().bytes().filter(|byte| !matches!(byte, b'"' | b'\\')).count();
    let metadata = &declared.metadata;
    let pairs = metadata.labels.iter().chain(&metadata.annotations);
    let texts = pairs.flat_map(|(key, value)| [key, value]).chain(&metadata.depends_on);
    spec + texts.map(String::len).sum::<usize>()
}

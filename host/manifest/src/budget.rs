//! The limits on a whole run. They are checked before the work that they bound, which is slow.

use std::sync::Arc;

use delonix_model::{Code, Diagnostic, raise_limit};
use delonix_yaml::{DocumentText, Source};

/// The `limits` of `delonix.yaml` that concern manifests.
#[derive(Clone)]
pub struct InputLimits {
    /// The bytes of all together.
    pub manifests: usize,
    pub documents: usize,
    /// How often a document may be lowered in turn.
    pub lowering: usize,
    pub yaml: delonix_yaml::YamlLimits,
}

impl Default for InputLimits {
    fn default() -> Self {
        Self { manifests: 256 << 20, documents: 1_000_000, lowering: 8, yaml: Default::default() }
    }
}

/// A document that is still to be read, or what measuring it found wrong.
pub(crate) type Found = Result<DocumentText, Box<delonix_yaml::Error>>;

/// What is left for the files that are still to be read.
pub struct InputBudget<'a> {
    pub(crate) limits: &'a InputLimits,
    pub bytes: usize,
    documents: usize,
}

impl<'a> InputBudget<'a> {
    pub fn new(limits: &'a InputLimits) -> Self {
        Self { limits, bytes: limits.manifests, documents: limits.documents }
    }

    pub fn take(&mut self, bytes: usize) -> Result<(), Diagnostic> {
        let left = self.bytes.checked_sub(bytes);
        self.bytes = left.ok_or_else(|| too_large(self.limits, "aliases"))?;
        Ok(())
    }

    /// Takes room for the documents of a file, and for what their aliases add to its text.
    pub(crate) fn split(&mut self, source: &Arc<Source>) -> Result<Vec<Found>, Diagnostic> {
        let (limits, mut found) = (&self.limits.yaml, Vec::new());
        for part in delonix_yaml::parts(source) {
            self.documents = self.documents.checked_sub(1).ok_or_else(|| too_many(self.limits))?;
            found.push(match part.alias_bytes(limits) {
                Ok(added) => self.take(added).map(|()| Ok(part))?,
                Err(error) => Err(Box::new(error)),
            });
        }
        Ok(found)
    }
}

pub(crate) fn too_many(limits: &InputLimits) -> Diagnostic {
    let message = format!("there are more than {} documents", limits.documents);
    Diagnostic::new(Code::InputTooLarge, message).help(raise_limit("documents"))
}

pub(crate) fn too_large(limits: &InputLimits, expanded: &str) -> Diagnostic {
    let limit = bytesize::ByteSize(limits.manifests as u64);
    let message = format!("the manifests are larger than {limit} with their {expanded} expanded");
    Diagnostic::new(Code::InputTooLarge, message).help(raise_limit("manifests"))
}

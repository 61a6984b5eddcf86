use crate::bindings::{admit, types};
use crate::export::{Reconciles, log_panics};
use crate::{Document, Error, Kind, Result, Value};

/// A Kind whose resources are policies for the Kinds under `admits` in its grant. Export it with
/// `export_kind!(Name, admit)`.
pub trait Admit: Kind {
    /// Judges one document. Its spec holds the fields that its Kind's `desired` gave, with
    /// sensitive values masked. It comes again once its unknown values are known.
    fn admit(policy: &Document<Self>, document: &Document<Value>) -> Verdict;
}

/// A policy's answer.
#[derive(Debug)]
pub enum Verdict {
    /// It has no objection.
    Allow,
    /// The run goes on, with this warning.
    Warn(String),
    /// The run stops before any change.
    Refuse(Error),
}

impl<K: Admit> admit::Guest for Reconciles<K> {
    fn admit(policy: types::Document, documents: Vec<types::Document>) -> Vec<admit::Verdict> {
        log_panics();
        let policy = Document::<K>::from_wire(policy);
        let judge = |document| -> Result<Verdict> {
            Ok(K::admit(policy.as_ref().map_err(Clone::clone)?, &Document::from_wire(document)?))
        };
        let answer = |document| match judge(document).unwrap_or_else(Verdict::Refuse) {
            Verdict::Allow => admit::Verdict::Allow,
            Verdict::Warn(warning) => admit::Verdict::Warn(warning),
            Verdict::Refuse(error) => admit::Verdict::Refuse(error.0),
        };
        documents.into_iter().map(answer).collect()
    }
}

//! A stack whose documents are handed in one by one, by people who do not own the project.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use delonix_engine::cases::{How, Ledger};
use delonix_engine::{Goal, Request, blocking};
use delonix_expr::escaped;
use delonix_manifest::{Declared, Instance, Manifests};
use delonix_model::{Diagnostic, Errors, Key, Metadata};
use delonix_project::{Dependencies, Inputs, Project, Session};
use delonix_state::Stores;
use serde_json::Value;

use crate::Revision;

pub struct SubmittedStack {
    session: Session,
    stores: Arc<dyn Stores>,
    /// Those that were last lowered. Other documents may use their outputs.
    instances: Vec<Arc<Instance>>,
}

/// What is left of some documents after lowering.
pub struct Child {
    pub key: Key,
    pub metadata: Metadata,
    /// It loads again.
    pub spec: Value,
    /// The documents that it came from, the nearest first.
    pub origins: Vec<Key>,
}

/// What is wrong with each document that cannot be used.
pub type Problems = BTreeMap<Key, String>;

impl SubmittedStack {
    pub async fn new(
        project: Arc<Project>,
        dependencies: Dependencies,
        stores: Arc<dyn Stores>,
    ) -> Result<Self, Errors> {
        let session =
            Session::assemble(project, dependencies, &Inputs::default(), Goal::Remembered).await?;
        Ok(Self { session, stores, instances: Vec::new() })
    }

    /// A bad document fails all that are lowered with it, so those are tried again without it.
    pub async fn lower(&mut self, mut documents: Vec<(Key, Value)>) -> (Vec<Child>, Problems) {
        documents.iter_mut().for_each(quote_annotations);
        let mut rejected = Problems::new();
        loop {
            let errors = match self.session.load(&documents).await {
                Ok(manifests) if manifests.errors.is_empty() => {
                    self.instances = manifests.instances;
                    let child = |it: Declared| Child {
                        spec: it.template(),
                        key: it.key,
                        metadata: Metadata::clone(&it.metadata),
                        origins: it.origins.into(),
                    };
                    return (manifests.documents.into_iter().map(child).collect(), rejected);
                }
                Ok(Manifests { errors, .. }) | Err(errors) => errors,
            };
            rejected.extend(problems(&errors));
            if documents.extract_if(.., |(key, _)| rejected.contains_key(key)).count() == 0 {
                // No one document is to blame.
                let problem = errors.first().map(Diagnostic::to_string).unwrap_or_default();
                rejected.extend(documents.into_iter().map(|(key, _)| (key, problem.clone())));
                return (Vec::new(), rejected);
            }
        }
    }

    /// Of the resources that have no document, only the `doomed` are removed. The others are
    /// someone else's, and may be depended on.
    pub async fn revision(
        &mut self,
        mut documents: Vec<(Key, Value)>,
        doomed: HashSet<Key>,
        request: Request,
    ) -> Result<(Revision, Problems), Errors> {
        documents.iter_mut().for_each(quote_annotations);
        let (doomed, instances) = (Some(doomed.into()), self.instances.clone());
        let manifests = Manifests { doomed, instances, ..self.session.load(&documents).await? };
        let session = self.session.fork(self.stores.open()?)?;
        let mut revision =
            Revision::of(session, self.stores.clone(), request, Some(manifests)).await?;
        (revision.may_prune, revision.renews_all, revision.warnings) = (true, false, Errors::new());
        let problems = problems(&std::mem::take(&mut revision.errors));
        Ok((revision, problems))
    }

    /// The caller has the right to write.
    pub async fn end_cases(&self, key: &Key, how: How) -> Result<(), Diagnostic> {
        let (store, stack, key) =
            (self.stores.open()?, self.session.stack().to_owned(), key.clone());
        let _turn = Ledger::turn(&stack).await;
        blocking(move || {
            let mut ledger = Ledger::read(&*store, &stack)?;
            ledger.end(&key, how).and_then(|_| ledger.save()).map(drop)
        })
        .await
    }
}

/// Other programs write them too, and mean no reference.
fn quote_annotations((_, document): &mut (Key, Value)) {
    if let Some(annotations) = document.pointer_mut("/metadata/annotations") {
        *annotations = escaped(annotations.take());
    }
}

/// Each document is a file of its own, named by its key.
fn problems(errors: &Errors) -> Problems {
    let mut problems = Problems::new();
    for error in errors {
        let written_in = error.place.as_ref().and_then(|place| place.file.parse().ok());
        let Some(key) = written_in.or(error.resource.as_deref().cloned()) else { continue };
        let help = error.help.as_ref().map(|help| format!(" ({help})")).unwrap_or_default();
        problems.entry(key).or_insert_with(|| format!("{error}{help}"));
    }
    problems
}

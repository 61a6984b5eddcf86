//! What lets `watch` run a session's pipeline many times, and what a person does beside it.

use std::sync::Arc;

use delonix_plan::{Code, Diagnostic, Errors, Key};
use delonix_sandbox::{Node, World};

use super::Session;
use crate::blocking;
use crate::cases::{Case, How, Ledger};
use crate::manifests::{Declared, Manifests};
use crate::state::{StackRecords, Store, lock_after_passes};
use crate::survey::Survey;

impl Session {
    /// The same Kinds, on another handle of the state, knowing nothing of the machine.
    pub(crate) fn fork(&self, store: Arc<dyn Store>) -> Self {
        let store = Arc::new(self.store.around(store));
        let world = World {
            secrets: store.clone(),
            records: Arc::new(StackRecords { store: store.clone(), stack: self.stack().into() }),
            node: Arc::new(Node::new(&self.project.data_dir)),
            ..World::clone(&self.kinds.world)
        };
        let (project, kinds) = (self.project.clone(), self.kinds.in_world(world));
        Self { project, kinds, store, sources: Default::default(), is_named: self.is_named }
    }

    /// Sets manifests that another session loaded beside the state. With none, what was last
    /// applied stands for them.
    pub(crate) async fn survey_again(
        &mut self,
        loaded: Option<&Manifests>,
        prune: bool,
    ) -> Result<Survey, Errors> {
        let mut manifests = loaded.cloned().unwrap_or_default();
        let snapshot = self.read_state(&manifests, false).await?;
        for declared in &mut manifests.documents {
            if let Some(kind) = self.kinds.find(&declared.key.kind).await? {
                declared.kind = kind;
            }
        }
        for (key, record) in snapshot.records.iter().filter(|_| loaded.is_none()) {
            let kind = self.kinds.find(&key.kind).await?;
            manifests.documents.extend(kind.and_then(|kind| Declared::restored(key, record, kind)));
        }
        let mut survey = self.survey(manifests, snapshot, prune).await?;
        survey.take_cases(&self.cases().await?, true);
        Ok(survey)
    }

    /// The open ones, the oldest first.
    pub async fn cases(&self) -> Result<Vec<Case>, Diagnostic> {
        let (store, stack) = (self.store.clone(), self.stack().to_owned());
        blocking(move || Ledger::open_cases(&*store, &stack)).await
    }

    pub async fn past_cases(&self) -> Result<Vec<Case>, Diagnostic> {
        let (store, stack) = (self.store.clone(), self.stack().to_owned());
        blocking(move || Ledger::past_cases(&*store, &stack)).await
    }

    /// Ends the resources' cases, and gives their full names.
    pub async fn release(&mut self, written: &[Key]) -> Result<Vec<Key>, Errors> {
        let (cases, mut keys) = (self.cases().await?, Vec::new());
        for written in written {
            let meant = Key { kind: self.facts(&written.kind).await?.kind, ..written.clone() };
            let Some(case) = cases.iter().find(|case| case.resource.answers_to(&meant)) else {
                let error = Diagnostic::about(&meant, Code::NotFound, "has no open case");
                return Err(error.help("`cases` lists those that have").into());
            };
            keys.push(case.resource.clone());
        }
        let (store, stack) = (self.store.clone(), self.stack().to_owned());
        let release = move || {
            lock_after_passes(&*store, &stack)?;
            let mut ledger = Ledger::read(&*store, &stack)?;
            keys.iter().try_for_each(|key| ledger.end(key, How::Released).map(drop))?;
            ledger.save().map(|_| keys)
        };
        Ok(blocking(release).await?)
    }
}

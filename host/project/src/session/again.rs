//! What lets `watch`, the operator and `export` plan documents that are loaded already.

use std::sync::Arc;

use delonix_engine::{Materials, Mode, Plan, Request, Stack};
use delonix_linux::LinuxHost;
use delonix_local::RunContext;
use delonix_manifest::{Declared, Manifests, Sources};
use delonix_model::{Diagnostic, Errors, Key, Kinds};
use delonix_state::{StackRecords, Store};
use serde_json::Value;

use super::Session;

impl Session {
    /// The same Kinds, on another handle of the state, knowing nothing of the machine.
    pub fn fork(&self, store: Arc<dyn Store>) -> Result<Self, Diagnostic> {
        let store = Arc::new(self.stack.store.around(store));
        let run = RunContext {
            secrets: store.clone(),
            records: Arc::new(StackRecords { store: store.clone(), stack: self.stack().into() }),
            node: Arc::new(LinuxHost::new(&self.project.data_dir)),
            ..RunContext::clone(&self.kinds.run)
        };
        Ok(Self {
            project: self.project.clone(),
            stack: Arc::new(Stack { store, ..Stack::clone(&self.stack) }),
            kinds: self.kinds.rebound(run, &self.fleet)?,
            fleet: self.fleet.clone(),
            sources: Sources::default(),
            unfinished: None,
        })
    }

    pub fn run_context(&self) -> &Arc<RunContext> {
        &self.kinds.run
    }

    /// Loads documents that are in no file.
    pub async fn load(&mut self, documents: &[(Key, Value)]) -> Result<Manifests, Errors> {
        let scope = &self.stack.scope;
        let mut manifests =
            Manifests::load(scope, &mut self.kinds, Sources::given(scope, documents)).await?;
        manifests.errors = self.stack.scrub(manifests.errors);
        Ok(manifests)
    }

    /// Plans the last plan's manifests again, under the same lock, for the parts that it could not show.
    pub async fn plan_the_rest(&mut self, request: &Request) -> Result<Plan, Errors> {
        let manifests = self.unfinished.clone().unwrap_or_default();
        self.plan_loaded(Some(&manifests), request, Mode::Run)
            .await
            .map_err(|it| self.stack.scrub(it))
    }

    /// Plans manifests that this or another session loaded. With none, what was last applied stands
    /// for them. It takes no lock.
    pub async fn plan_loaded(
        &mut self,
        loaded: Option<&Manifests>,
        request: &Request,
        mode: Mode<'_>,
    ) -> Result<Plan, Errors> {
        self.reach(request).await?;
        if matches!(mode, Mode::Pass(_)) && !self.fleet.0.is_empty() {
            self.fleet.reach(self.kinds.run.records.clone(), request.rehome).await?;
            self.fleet.remember(self.kinds.run.records.clone()).await?;
        }
        let mut manifests = loaded.cloned().unwrap_or_default();
        let snapshot = self.read_state(&manifests, false).await?;
        for declared in &mut manifests.documents {
            if let Some(kind) =
                self.kinds.find(&declared.key.kind).await?.and_then(|it| it.of_key(&declared.key))
            {
                declared.kind = kind.at(declared.metadata.endpoint.as_deref()).unwrap_or(kind);
            }
        }
        for (key, record) in snapshot.records.iter().filter(|_| loaded.is_none()) {
            let kind = self.kinds.find(&key.kind).await?;
            manifests.documents.extend(kind.and_then(|kind| Declared::restored(key, record, kind)));
        }
        let (cases, stack, kinds) = (self.cases().await?, self.stack.clone(), &mut self.kinds);
        delonix_engine::plan(Materials { stack, kinds, manifests, snapshot, cases }, request, mode)
            .await
    }
}

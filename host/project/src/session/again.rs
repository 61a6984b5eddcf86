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
            whereabouts: self.whereabouts.clone(),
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

    /// Plans the last plan's manifests again, under the same lock.
    pub async fn plan_again(&mut self, request: &Request) -> Result<Plan, Errors> {
        let manifests = self.unfinished.clone().unwrap_or_default();
        let plan = self.plan_loaded(Some(&manifests), request, Mode::Run).await;
        self.worded(plan)
    }

    /// The same after an apply, for the parts that the last plan could not show.
    pub async fn plan_the_rest(&mut self, request: &Request) -> Result<Plan, Errors> {
        if !self.fleet.has_unmade() {
            return self.plan_again(request).await;
        }
        let plan = match self.reach_the_new(request).await {
            Ok(()) => self.make_plan(request, false).await,
            Err(errors) => Err(errors),
        };
        self.worded(plan)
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
        if matches!(mode, Mode::Pass(_)) && !self.fleet.is_empty() {
            self.fleet.reach(&self.kinds.run.records, request.rehome).await?;
        }
        let mut manifests = loaded.cloned().unwrap_or_default();
        let mut snapshot = self.read_state(&manifests, false).await?;
        self.drop_outlived(&mut snapshot, request);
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
        let materials = Materials { stack, kinds, manifests, snapshot, cases };
        let plan = delonix_engine::plan(materials, request, mode).await?;
        self.occupy(&plan, request, request.write).await?;
        Ok(plan)
    }
}

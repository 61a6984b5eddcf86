//! A Kind with its capabilities, ready to be called.

use std::sync::Arc;
use std::time::Duration;

use delonix_model::{
    Admission, Attempt, Change, Checkpoint, Document, Fault, Found, Key, Lowered, Observed,
    Operation, OperationAnswer, Status, Stored, StoredVersion, Target, Wanted,
};
use serde_json::Value;
use wasmtime::Store;

use crate::batch::{Batch, LISTED};
use crate::call::Export;
use crate::call_state::{BoundCapabilities, CallState};
use crate::component::{Component, admitter, lister, lowerer, reconciler, upgrader};
use crate::job::GuestCall;
use crate::question::{self, Question};
use crate::wit::reconcile::Guest;
use crate::wit::{Reply, types};
use crate::{answer, operate};

/// A component with its capabilities, in one stack. Clones share everything.
///
/// Its calls are those of [`delonix_model::KindHandle`].
#[derive(Clone)]
pub struct Plugin {
    component: Component,
    capabilities: Arc<BoundCapabilities>,
    /// See [`crate::call_state::CallContext`].
    inputs: Arc<[Value]>,
}

impl Plugin {
    pub fn new(component: Component, capabilities: BoundCapabilities) -> Self {
        Self { component, capabilities: Arc::new(capabilities), inputs: Arc::default() }
    }

    /// The same Kind, in a call about these resources.
    fn about(&self, targets: &[Target]) -> Self {
        let targets = targets.iter().filter(|_| self.capabilities.reads_inputs);
        Self { inputs: targets.flat_map(|target| target.inputs.clone()).collect(), ..self.clone() }
    }

    pub async fn desired(&self, documents: Vec<Document>) -> Vec<Result<Wanted, Fault>> {
        let batch = Batch::<Document, _, _> {
            job: &|export| Box::pin(self.job(export)),
            export: Export::Desired,
            call: |store, instance, documents| {
                reconciler(store, instance)?.call_desired(store, documents)
            },
            check: |wanted, document| answer::wanted(wanted, &document.spec),
        };
        batch.ask(documents).await
    }

    pub async fn actual(&self, targets: Vec<Target>) -> Vec<Result<Option<Observed>, Fault>> {
        let about = self.about(&targets);
        let batch = Batch::<Target, _, _> {
            job: &|export| Box::pin(about.job(export)),
            export: Export::Actual,
            call: |store, instance, targets| {
                reconciler(store, instance)?.call_actual(store, targets)
            },
            check: |found, target| found.map(|it| answer::observed(it, Some(target))).transpose(),
        };
        batch.ask_by(if self.component.lists() { LISTED } else { 1 }, targets).await
    }

    pub async fn list(&self) -> Result<Vec<Result<Found, Fault>>, Fault> {
        let mut job = self.job(Export::List).await?;
        job.budget = job.budget.times(LISTED as u32);
        let attempt = job.run(move |store, instance| {
            let reply = lister(store, instance)?.call_list(&mut *store, &String::new())?;
            let log = &store.data().log;
            Ok(log
                .reply(reply)
                .map(|all| all.into_iter().map(|it| answer::found(log.reply(it)?)).collect()))
        });
        attempt.await.result.flatten()
    }

    pub async fn presence(&self, targets: Vec<Target>) -> Vec<Result<Status, Fault>> {
        let about = self.about(&targets);
        let batch = Batch::<Target, _, _> {
            job: &|export| Box::pin(about.job(export)),
            export: Export::Presence,
            call: |store, instance, targets| {
                reconciler(store, instance)?.call_presence(store, targets)
            },
            check: |status, _| Ok(answer::status(status)),
        };
        batch.ask(targets).await
    }

    pub async fn upgrade(&self, old: Vec<(StoredVersion, Stored)>) -> Vec<Result<Stored, Fault>> {
        let batch = Batch::<(StoredVersion, Stored), _, _> {
            job: &|export| Box::pin(self.job(export)),
            export: Export::Upgrade,
            call: |store, instance, old| {
                let guest = upgrader(store, instance)?;
                old.iter().map(|(from, it)| guest.call_upgrade(&mut *store, *from, it)).collect()
            },
            check: |json, _| answer::stored(json),
        };
        batch.ask(old).await
    }

    /// An error means that the policy could not answer.
    pub async fn admit(
        &self,
        policy: Document,
        documents: Vec<Document>,
    ) -> Vec<Result<Admission, Fault>> {
        let batch = Batch::<(Arc<types::Document>, Document), _, _> {
            job: &|export| Box::pin(self.job(export)),
            export: Export::Admit,
            call: |store, instance, pairs| {
                let Some((policy, _)) = pairs.first() else { return Ok(Vec::new()) };
                let documents: Vec<_> = pairs.iter().map(|(_, it)| it.clone()).collect();
                let verdicts = admitter(store, instance)?.call_admit(store, policy, &documents)?;
                Ok(verdicts.into_iter().map(Ok).collect())
            },
            check: |verdict, _| Ok(answer::admission(verdict)),
        };
        let policy = Arc::new(policy.send());
        batch.ask(documents.into_iter().map(|it| (policy.clone(), it)).collect()).await
    }

    pub async fn operate(
        &self,
        target: Target,
        operation: Operation,
    ) -> Result<OperationAnswer, Fault> {
        let job =
            self.about(std::slice::from_ref(&target)).job(operate::export_for(&operation)).await?;
        let attempt = job
            .run(move |store, instance| operate::call(store, instance, &target.send(), operation));
        attempt.await.result.flatten()
    }

    /// Each fault comes with the document at fault, where that is known.
    pub async fn lower(
        &self,
        documents: Vec<Document>,
        catalogue: String,
    ) -> Result<Vec<Lowered>, Vec<(Option<Key>, Fault)>> {
        let blame_all = |fault| vec![(None, fault)];
        let sent: Vec<_> = documents.into_iter().map(Document::send).collect();
        let mut job = self.job(Export::Lower).await.map_err(blame_all)?;
        job.budget = job.budget.grown_for(sent.iter().map(Document::weight).sum::<usize>() as u64);
        job.context.catalogue = Some(catalogue);
        let attempt =
            job.run(move |store, instance| lowerer(store, instance)?.call_lower(store, &sent));
        answer::lowering(attempt.await.result.map_err(blame_all)?)
    }

    /// `timeout` takes the place of [`crate::limits::RuntimeLimits::change`].
    pub async fn converge(
        &self,
        change: Change,
        timeout: Option<Duration>,
        checkpoint: Checkpoint,
    ) -> Attempt<Observed> {
        let about = self.about(std::slice::from_ref(&change.target));
        let change = question::change(change);
        let call =
            move |guest: &Guest, store: &mut Store<CallState>| guest.call_converge(store, &change);
        let attempt = about.change(Export::Converge, timeout, Some(checkpoint), call).await;
        Attempt {
            result: attempt.result.and_then(|it| answer::observed(it, None)),
            wrote: attempt.wrote,
        }
    }

    /// `timeout` takes the place of [`crate::limits::RuntimeLimits::change`].
    pub async fn remove(&self, target: Target, timeout: Option<Duration>) -> Attempt<()> {
        let about = self.about(std::slice::from_ref(&target));
        let target = target.send();
        let call =
            move |guest: &Guest, store: &mut Store<CallState>| guest.call_remove(store, &target);
        about.change(Export::Remove, timeout, None, call).await
    }

    async fn change<T: Send + 'static>(
        &self,
        export: Export,
        timeout: Option<Duration>,
        checkpoint: Option<Checkpoint>,
        call: impl FnOnce(&Guest, &mut Store<CallState>) -> Reply<T> + Send + 'static,
    ) -> Attempt<T> {
        let mut job = match self.job(export).await {
            Ok(job) => job,
            Err(fault) => return Attempt { result: Err(fault), wrote: false },
        };
        job.budget.time = timeout.unwrap_or(job.budget.time);
        job.context.checkpoint = checkpoint;
        let attempt = job.run(move |store, instance| {
            let reply = call(&reconciler(store, instance)?, store)?;
            Ok(store.data().log.reply(reply))
        });
        let Attempt { result, wrote } = attempt.await;
        Attempt { result: result.flatten(), wrote }
    }

    async fn job(&self, export: Export) -> Result<GuestCall, Fault> {
        let mut job = self.component.job(export).await?;
        job.context.inputs = self.inputs.clone();
        Ok(GuestCall { capabilities: Some(Arc::clone(&self.capabilities)), ..job })
    }
}

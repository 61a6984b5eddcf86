//! One run of the pipeline over the resources that are due.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};

use delonix_engine::cases::{CaseInput, How, Ledger, Notice, Topic};
use delonix_engine::{Execution, Item, Mode, Outcomes, Plan, Turn, blocking};
use delonix_model::{Diagnostic, Errors, Happening, Key, Trigger, locked, refuse_any};
use delonix_state::Store;

use crate::Revision;
use crate::continuity::Continuity;
use crate::finding::Finding;
use crate::lease::{LockSharing, SharedLock};
use crate::situations::Situations;

/// What all passes share.
pub struct Common {
    pub leases: LockSharing,
    pub situations: Mutex<Situations>,
    pub continuity: Continuity,
    pub settings: crate::Settings,
    /// Once true, no change begins.
    pub stop: tokio::sync::watch::Receiver<bool>,
}

pub struct Pass {
    pub common: Arc<Common>,
    pub revision: Arc<Revision>,
    /// If not, it only looks, and needs no lock.
    pub mends: bool,
    pub due: HashSet<Key>,
    /// Those that fail, or that another pass is changing.
    pub stalled: HashSet<Key>,
    /// Those whose last look did not find them well.
    pub ailing: HashSet<Key>,
}

#[derive(Default)]
pub struct Findings {
    pub all: Vec<Finding>,
    pub notices: Vec<Notice>,
    /// That the state was lost, if this pass is the first to see it.
    pub loss: Option<Diagnostic>,
}

impl Pass {
    /// `None` if it gave way to newer documents, or to a stop.
    pub async fn run(&self) -> Result<Option<Findings>, Errors> {
        let mut lease = None;
        if self.mends {
            lease = self.lease().await?.filter(|_| !self.revision.is_stale());
            if lease.is_none() {
                return Ok(None);
            }
        }
        let store = lease
            .as_ref()
            .map_or_else(|| self.revision.stores.open(), |it| Ok(it.store.clone()))?;
        let Some(plan) = self.unless_stopped(self.plan(store.clone())).await else {
            return Ok(None);
        };
        let plan = plan?;
        let drifts: Vec<_> = plan.items().iter().map(Item::has_drifted).collect();
        let outcomes = match self.mends {
            true => {
                let (parallel, stop) =
                    (self.common.settings.parallel, Some(self.common.stop.clone()));
                plan.apply(Execution { parallel, stop, ..Execution::SERIAL }).await
            }
            false => Outcomes::unapplied(plan, Errors::new()),
        };
        refuse_any(outcomes.general_errors())?;
        self.unless_stopped(self.revision.follow_outputs(store)).await.transpose()?;
        let store = &outcomes.stack().store;
        let mut presences = HashMap::new();
        if self.common.settings.asks_presence {
            let stands = |item: &Item| {
                item.declared.is_some() && item.problem.is_none() && item.lasting().is_some()
            };
            presences.extend(outcomes.presence_of(stands).await);
        }
        let (mut findings, mut sightings) = (Findings::default(), Vec::new());
        findings.loss = self.loss(store.clone()).await?;
        let open = self.ledger(store.clone(), |ledger| Ok(ledger.resources())).await?;
        for (index, (item, is_drift)) in outcomes.items().iter().zip(drifts).enumerate() {
            if self.due.contains(&item.key) && item.rare.moved_to.is_none() {
                let finding = Finding {
                    presence: presences.remove(&item.key),
                    ..Finding::of(&outcomes, index, is_drift)
                };
                sightings.extend(self.judge(
                    &outcomes,
                    item,
                    &finding,
                    &open,
                    &mut findings.notices,
                ));
                findings.all.push(finding);
            }
        }
        // What never came to exist leaves no orphan when its document goes.
        let mut gone =
            Vec::from_iter(open.into_iter().filter(|it| outcomes.index_of(it).is_none()));
        if !gone.is_empty() && !self.revision.is_whole() {
            gone.clear();
        }
        findings.notices.extend(self.record(sightings, gone, store.clone(), lease).await?);
        Ok(Some(findings))
    }

    async fn unless_stopped<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        let mut stop = self.common.stop.clone();
        tokio::select! {
            biased;
            _ = stop.wait_for(|stop| *stop) => None,
            value = work => Some(value),
        }
    }

    async fn lease(&self) -> Result<Option<Arc<SharedLock>>, Diagnostic> {
        self.unless_stopped(self.common.leases.take(&self.revision)).await.transpose()
    }

    async fn plan(&self, store: Arc<dyn Store>) -> Result<Plan, Errors> {
        let turn_of = |key: &Key| match key {
            _ if self.due.contains(key) => Turn::Due,
            _ if self.stalled.contains(key) => Turn::Stalled,
            _ => Turn::Resting,
        };
        let (session, plan) = self.revision.plan(store, Mode::Pass(&turn_of)).await?;
        if self.mends {
            session.occupy(&plan, &self.revision.request, true).await?;
        }
        Ok(plan)
    }

    /// Counts a finding towards its situations, and gives what the ledger is to know of it.
    fn judge(
        &self,
        outcomes: &Outcomes,
        item: &Item,
        finding: &Finding,
        open: &HashSet<Key>,
        notices: &mut Vec<Notice>,
    ) -> Option<CaseInput> {
        let policies = self.revision.policies.get(&item.key.kind)?;
        let fault = finding.fault(item);
        if fault.is_none() && !finding.is_well() {
            return None;
        }
        let happened = [
            (Happening::Drifted, finding.is_drift),
            (Happening::Faulted, finding.error.is_some()),
            (
                Happening::Recovered,
                fault.is_none() && (finding.is_drift || self.ailing.contains(&item.key)),
            ),
        ];
        let happened = Vec::from_iter(happened.into_iter().filter(|it| it.1).map(|it| it.0));
        let mut raised = Vec::new();
        for situation in policies.situations() {
            let key = outcomes.correlation_key(item, &situation.correlation_key);
            if locked(&self.common.situations).note(&item.key.kind, situation, key, &happened) {
                let name = situation.name.clone();
                let notice = Notice::about(
                    Topic::Situation,
                    &item.key,
                    format!("is in the situation {name}"),
                );
                notices.push(Notice { situation: Some(name.clone()), ..notice });
                raised.extend((situation.trigger == Trigger::CreateCase).then_some(name));
            }
        }
        (fault.is_some() || !raised.is_empty() || open.contains(&item.key)).then(|| CaseInput {
            fault,
            raised,
            help: finding.error.as_ref().and_then(|it| it.help.clone()),
            remedy: finding.error.as_ref().and_then(|error| error.remedy),
            ..outcomes.sighting(
                item,
                finding.row.action,
                policies,
                finding.is_well(),
                finding.detail(),
            )
        })
    }

    async fn loss(&self, store: Arc<dyn Store>) -> Result<Option<Diagnostic>, Diagnostic> {
        let (common, revision) = (self.common.clone(), self.revision.clone());
        blocking(move || common.continuity.check(&revision, &*store)).await
    }

    async fn ledger<T: Send + 'static>(
        &self,
        store: Arc<dyn Store>,
        work: impl FnOnce(&mut Ledger) -> Result<T, Diagnostic> + Send + 'static,
    ) -> Result<T, Diagnostic> {
        let stack = self.revision.stack().to_owned();
        blocking(move || work(&mut Ledger::read(&*store, &stack)?)).await
    }

    /// Takes the lock only if the ledger has to change.
    async fn record(
        &self,
        sightings: Vec<CaseInput>,
        gone: Vec<Key>,
        store: Arc<dyn Store>,
        lease: Option<Arc<SharedLock>>,
    ) -> Result<Vec<Notice>, Diagnostic> {
        let note = move |ledger: &mut Ledger| {
            gone.iter().try_for_each(|key| ledger.end(key, How::Removed).map(drop))?;
            sightings.iter().try_for_each(|it| ledger.note(it))
        };
        let trial = note.clone();
        if !self.ledger(store, move |it| trial(it).map(|()| it.has_changed())).await? {
            return Ok(Vec::new());
        }
        let lease = if lease.is_some() { lease } else { self.lease().await? };
        let Some(lease) = lease else { return Ok(Vec::new()) };
        let _turn = Ledger::turn(self.revision.stack()).await;
        self.ledger(lease.store.clone(), move |it| note(it).and_then(|()| it.save())).await
    }
}

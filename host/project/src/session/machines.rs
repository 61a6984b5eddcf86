//! Finding the project's machines, before their documents are read for a plan.

use std::sync::Arc;
use std::time::{Duration, Instant};

use delonix_engine::{
    Goal, History, Materials, Mode, Plan, Request, Stack, StoredOutputs, Whereabouts,
};
use delonix_expr::{Failure, Reference};
use delonix_local::RunContext;
use delonix_manifest::{Manifests, Scope};
use delonix_model::{Diagnostic, Errors, Key, Record};
use delonix_runtime::NOTICE;
use delonix_state::Snapshot;
use serde_json::Value;

use super::Session;

/// Between tries of a machine that is starting.
const PAUSE: Duration = Duration::from_secs(1);

/// An output's value in the state, and the token of its record.
pub(super) type StoredWhereabouts = Option<(Value, String)>;

fn in_state(outputs: &StoredOutputs, reference: &Reference) -> Result<Whereabouts, Failure> {
    if outputs.is_sensitive(&reference.path)? {
        return Err("it is sensitive".into());
    }
    let value = Some(outputs.value(&reference.path)?);
    Ok(Whereabouts { value, makers: outputs.owned_key(&reference.path).into_iter().collect() })
}

impl Session {
    /// Connects to the project's machines, unless the request is offline. Only the first call does.
    /// An address that is an output is as it was applied.
    pub async fn reach(&mut self, request: &Request) -> Result<(), Errors> {
        self.reach_for(request, Mode::Revision).await
    }

    /// Under [`Mode::Run`], such an address is as its Kind finds it now.
    pub(super) async fn reach_for(
        &mut self,
        request: &Request,
        mode: Mode<'_>,
    ) -> Result<(), Errors> {
        if self.fleet.is_empty() || self.stack.scope.machines.is_some() {
            return Ok(());
        } else if !request.offline {
            self.fleet = self.fleet.awaiting_outputs();
            self.fleet.reach(&self.kinds.run.records, request.rehome).await?;
        }
        self.take_fleet().await?;
        self.locate(request, mode, Duration::ZERO).await
    }

    /// After an apply: connects to those that it has made, and gives them time to start.
    pub(super) async fn reach_the_new(&mut self, request: &Request) -> Result<(), Errors> {
        self.locate(request, Mode::Run, self.project.config.limits.sandbox().change).await
    }

    /// It goes on while it finds more, since what makes a machine may be on another such machine.
    async fn locate(
        &mut self,
        request: &Request,
        mode: Mode<'_>,
        patience: Duration,
    ) -> Result<(), Errors> {
        while self.fleet.has_unmade() {
            let (snapshot, unmade) = (self.snapshot().await?, self.stack.scope.unmade().to_vec());
            self.whereabouts = self.stored_whereabouts(snapshot.clone());
            self.fleet = if request.goal == Goal::Manifests && !self.sources.is_empty() {
                let (stack, kinds) = (self.stack.clone(), &mut self.kinds);
                let manifests = Manifests::load(&stack.scope, kinds, self.sources.clone()).await?;
                let materials = Materials {
                    stack,
                    kinds,
                    manifests,
                    snapshot: snapshot.clone(),
                    cases: Vec::new(),
                };
                let seen = delonix_engine::foresee(materials, request, mode).await?;
                self.fleet.located(&snapshot, &|it| seen.whereabouts(it))
            } else {
                let outputs = StoredOutputs::new(snapshot.clone());
                self.fleet.located(&snapshot, &|it| in_state(&outputs, it))
            };
            self.await_answers(&unmade, request, patience).await?;
            self.take_fleet().await?;
            if self.stack.scope.unmade() == unmade {
                break;
            }
        }
        Ok(())
    }

    async fn await_answers(
        &mut self,
        new: &[String],
        request: &Request,
        patience: Duration,
    ) -> Result<(), Diagnostic> {
        let began = Instant::now();
        for round in 0.. {
            self.fleet.reach(&self.kinds.run.records, request.rehome).await?;
            let Some(fleet) = self.fleet.trying_again(new).filter(|_| began.elapsed() < patience)
            else {
                break;
            };
            for machine in
                self.fleet.machines.iter().filter(|it| round % 30 == 0 && new.contains(&it.name))
            {
                if let Some(why) = machine.problem().filter(|_| machine.is_down()) {
                    tracing::info!(target: NOTICE, "waiting for {} to answer: {why}", machine.name);
                }
            }
            tokio::time::sleep(PAUSE).await;
            self.fleet = fleet;
        }
        Ok(())
    }

    /// Gives the documents and the Kinds the machines as they now are.
    async fn take_fleet(&mut self) -> Result<(), Diagnostic> {
        let machines = Some(self.fleet.describe(&self.project).await.into());
        let scope = Arc::new(Scope { machines, ..Scope::clone(&self.stack.scope) });
        self.stack = Arc::new(Stack { scope, ..Stack::clone(&self.stack) });
        self.kinds = self.kinds.rebound(RunContext::clone(&self.kinds.run), &self.fleet)?;
        Ok(())
    }

    fn stored_whereabouts(&self, snapshot: Snapshot) -> Vec<StoredWhereabouts> {
        let outputs = StoredOutputs::new(snapshot);
        let stored = |it: &Reference| {
            Some((outputs.value(&it.path).ok()?, outputs.find(&it.path).ok()?.1.token.to_string()))
        };
        self.project.machine_outputs().iter().map(stored).collect()
    }

    /// For `watch`: whether a machine has come or moved since the documents were read.
    pub async fn have_machines_changed(&self) -> Result<bool, Diagnostic> {
        Ok(self.fleet.machines.iter().any(|it| it.is_newcomer())
            || !self.whereabouts.is_empty()
                && self.stored_whereabouts(self.snapshot().await?) != self.whereabouts)
    }

    /// Takes out the records that have gone with their machine, and gives their keys.
    pub(super) fn drop_outlived(&self, snapshot: &mut Snapshot, request: &Request) -> Vec<Key> {
        let is_gone = |(key, record): &mut (Key, Box<Record>)| {
            !request.rehome && self.fleet.has_outlived(key, record)
        };
        snapshot.records.extract_if(.., is_gone).map(|(key, _)| key).collect()
    }

    async fn forget_outlived(&self, request: &Request) -> Result<(), Diagnostic> {
        let gone = self.drop_outlived(&mut self.snapshot().await?, request);
        if gone.is_empty() {
            return Ok(());
        }
        let removals = Vec::from_iter(gone.into_iter().map(|key| (key, None)));
        self.stack
            .with_store(move |store, stack| History { store, stack }.amend("forget", &removals))
            .await
            .map(drop)
    }

    /// Checks that the stack's name is this state's on the plan's machines, and with `writes` makes it so.
    pub async fn occupy(&self, plan: &Plan, request: &Request, writes: bool) -> Result<(), Errors> {
        if self.fleet.is_empty() || request.offline || plan.items().is_empty() {
            return Ok(());
        }
        let (records, keys) = (&self.kinds.run.records, || plan.shown().map(|it| &it.key));
        if !request.rehome && request.goal != Goal::Remembered {
            self.fleet.check_owner(records, self.stack(), keys()).await?;
        }
        if writes && !self.whereabouts.is_empty() {
            self.forget_outlived(request).await?;
        }
        if writes {
            self.fleet.remember(records, self.stack(), keys()).await?;
        }
        Ok(())
    }

    /// After a run that may have left a machine with nothing of the stack.
    pub async fn vacate(&self) {
        if !self.fleet.is_empty()
            && let Ok(Snapshot { records, .. }) = self.snapshot().await
        {
            let keys = records.iter().filter(|(_, it)| !it.unowned).map(|(key, _)| key);
            self.fleet.vacate(&self.kinds.run.records, self.stack(), keys).await;
        }
    }
}

//! A Kind on a machine, as the engine calls it.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use delonix_local::{Authority, Offers, RunContext};
use delonix_model::{
    Admission, Answers, Attempt, Awaited, Change, Checkpoint, Document, Effects, Fault, Found, Key,
    Kind, KindHandle, KindInfo, Lowered, Observed, Operation, OperationAnswer, Packed, Status,
    Stored, StoredVersion, Target, Wanted, clip, each_leaf,
};
use delonix_runtime::Component;
use serde::de::DeserializeOwned;
use tokio::sync::{Mutex, OnceCell};

use crate::callback::{Allowance, Services};
use crate::connection::AgentConnection;
use crate::machine::RemoteMachine;
use crate::sources::SourceTree;
use crate::wire::{KindCall, RunSettings, Terms, ToAgent};
use crate::{sources, vet};

/// What the agent's own limits leave over, for the way there and back.
const MARGIN: Duration = Duration::from_secs(60);

/// A Kind for one machine in one run.
pub struct Placement<'a> {
    pub machine: &'a Arc<RemoteMachine>,
    pub component: &'a Component,
    pub authority: Arc<Authority>,
    /// The same Kind here, under the same grant.
    pub here: Arc<Kind>,
    pub run: &'a Arc<RunContext>,
    pub settings: Arc<RunSettings>,
}

/// Nothing is sent before its first call.
pub fn place(placement: Placement) -> Result<Kind, Fault> {
    let Placement { machine, component, authority, here, run, settings } = placement;
    let info = KindInfo {
        machine: machine.id().into(),
        is_away: true,
        awaits: [&here.awaits[..], &machine.makers].concat(),
        // Its resources are on the machine, whichever servers it fetches from.
        endpoints: Default::default(),
        is_served: false,
        is_fallible: false,
        goes_by_fields: false,
        ..KindInfo::clone(&here)
    };
    let suffix = format!("@{}", machine.id().rsplit(' ').next().unwrap_or_default());
    let http =
        here.has(Effects::REMOTE).then(|| authority.http(&here.facts.kind, run)).transpose()?;
    let handle = RemoteKind {
        machine: machine.clone(),
        component: component.clone(),
        authority,
        services: Arc::new(Services { here, run: run.clone(), http, suffix, stored: 0.into() }),
        settings,
        bound: OnceCell::new(),
        sent: Mutex::default(),
    };
    Ok(Kind::new(info, handle))
}

struct RemoteKind {
    machine: Arc<RemoteMachine>,
    component: Component,
    authority: Arc<Authority>,
    services: Arc<Services>,
    settings: Arc<RunSettings>,
    /// A run keeps to one connection: on a new one it could meet its own change, still under way.
    bound: OnceCell<(Arc<AgentConnection>, u64)>,
    /// By path, each source as it was sent. A change of this very run may alter one.
    sent: Mutex<HashMap<String, SourceTree>>,
}

impl Drop for RemoteKind {
    fn drop(&mut self) {
        if let Some(&(ref connection, binding)) = self.bound.get() {
            connection.try_send(&ToAgent::Unbind { binding });
        }
    }
}

/// A Kind is not told which machine it is on.
fn alone(mut target: Target) -> Target {
    let own = target.key.machine().map(|machine| format!("@{machine}")).unwrap_or_default();
    for input in &mut target.inputs {
        if let Some(name) = input["name"].as_str().and_then(|it| it.strip_suffix(&own)) {
            input["name"] = name.to_owned().into();
        }
    }
    Target { key: target.key.on(None), ..target }
}

impl RemoteKind {
    async fn binding(&self) -> Result<(&AgentConnection, u64), Fault> {
        let bind = async || {
            let (connection, digest) =
                (self.machine.connection()?, self.component.digest().to_owned());
            let mut components = connection.components.lock().await;
            if components.insert(digest.clone()) {
                connection
                    .send(&ToAgent::Component { digest: digest.clone() }, self.component.bytes())
                    .await;
            }
            drop(components);
            let terms = Terms {
                kind: self.component.facts().kind.clone(),
                digest,
                authority: Authority::clone(&self.authority),
                settings: RunSettings::clone(&self.settings),
            };
            let binding = connection.number();
            connection.send(&ToAgent::Bind { binding, terms: terms.into() }, &[]).await;
            Ok((connection, binding))
        };
        self.bound
            .get_or_try_init(bind)
            .await
            .map(|(connection, binding)| (&**connection, *binding))
    }

    /// Gives their names inside the project.
    async fn send_sources(&self, document: &Document) -> Result<Vec<String>, Fault> {
        let Services { here, run, .. } = &*self.services;
        let mut names = Vec::new();
        for (field, path) in sources::named_by(document, &here.schema) {
            let ((connection, binding), mut sent) = (self.binding().await?, self.sent.lock().await);
            let files = self.authority.files(&here.facts.kind, run);
            let at_field = |fault| Fault { field: Some(field.clone()), ..fault };
            let tree = SourceTree::list(&files, &run.project, &path).map_err(at_field)?;
            let name = tree.top.clone();
            if sent.get(&name) != Some(&tree) {
                tree.send(connection, binding, sent.remove(&name).is_some())
                    .await
                    .map_err(at_field)?;
                sent.insert(name.clone(), tree);
            }
            names.push(name);
        }
        Ok(names)
    }

    /// The agent keeps a file private if it holds one of these.
    fn secrets_in<'a>(&self, all: impl Iterator<Item = &'a Packed>) -> Vec<String> {
        let mut secrets = Vec::new();
        for fields in all {
            each_leaf(&mut fields.to_value(), &mut |leaf| {
                let text = leaf.as_str().unwrap_or_default();
                secrets.extend(
                    self.services
                        .run
                        .scrubber
                        .spans(text)
                        .into_iter()
                        .filter_map(|it| Some(text.get(it)?.to_owned())),
                );
            });
        }
        secrets
    }

    async fn call<T: DeserializeOwned>(
        &self,
        request: KindCall,
        checkpoint: Option<Checkpoint>,
    ) -> Result<T, Fault> {
        let (connection, binding) = self.binding().await?;
        let (documents, timeout) = match &request {
            KindCall::Desired(documents) => (&documents[..], None),
            KindCall::Converge(_, timeout) | KindCall::Remove(_, timeout) => (&[][..], *timeout),
            _ => (&[][..], None),
        };
        let (targets, limits) = (request.targets(), &self.settings.limits);
        self.learn(targets.first().map_or(&[], |it| &it.awaited));
        let specs = documents.iter().map(|it| &it.spec);
        let secrets = self.secrets_in(specs.chain(targets.iter().map(|it| &it.fields)));
        let patience = timeout.unwrap_or(limits.change) + limits.compile + MARGIN;
        let allowance = Allowance {
            binding,
            services: self.services.clone(),
            phase: request.phase(),
            secrets: targets.iter().flat_map(|it| it.secrets.clone()).collect(),
            checkpoint: checkpoint.into(),
        };
        let answer = connection.call(request, secrets, allowance, patience).await;
        let answer = serde_json::from_slice::<Result<T, Fault>>(
            &answer.map_err(|why| self.machine.unreachable(&why))?,
        );
        answer
            .map_err(|_| vet::bad_answer("an answer of the wrong shape"))?
            .map_err(|it| self.vetted(it))
    }

    fn learn(&self, awaited: &[Awaited]) {
        self.services.http.iter().for_each(|it| it.learn(awaited));
    }

    fn vetted(&self, fault: Fault) -> Fault {
        let shown = |text: &String| clip(&self.services.run.scrubber.scrub_words(text));
        let help = fault.help.as_ref().map(shown);
        help.iter().for_each(|it| self.services.run.settings.get_or_default::<Offers>().learn(it));
        Fault {
            message: shown(&fault.message),
            field: fault.field.as_ref().map(shown),
            help,
            ..fault
        }
    }

    /// Exactly `count` answers.
    async fn ask<T: DeserializeOwned>(&self, count: usize, request: KindCall) -> Answers<T> {
        let fault = match self.call::<Answers<T>>(request, None).await {
            Ok(all) if all.len() == count => {
                return all.into_iter().map(|it| it.map_err(|it| self.vetted(it))).collect();
            }
            Ok(_) => vet::bad_answer("too few or too many answers"),
            Err(fault) => fault,
        };
        (0..count).map(|_| Err(fault.clone())).collect()
    }

    /// With no word of how it went, it counts as one that was killed.
    async fn change<T: DeserializeOwned>(
        &self,
        request: KindCall,
        checkpoint: Option<Checkpoint>,
    ) -> Attempt<T> {
        let may_arrive = self.binding().await.is_ok_and(|it| it.0.end.get().is_none());
        match self.call::<Attempt<T>>(request, checkpoint).await {
            Ok(Attempt { result, wrote }) => {
                Attempt { result: result.map_err(|it| self.vetted(it)), wrote }
            }
            Err(fault) => Attempt { result: Err(fault), wrote: may_arrive },
        }
    }
}

#[async_trait]
impl KindHandle for RemoteKind {
    async fn desired(&self, documents: Vec<Document>) -> Answers<Wanted> {
        let mut sources = Vec::new();
        for document in &documents {
            sources.push(self.send_sources(document).await);
        }
        let sent = documents.iter().map(|it| Document { key: it.key.on(None), ..it.clone() });
        let answers = self.ask(documents.len(), KindCall::Desired(sent.collect())).await;
        let all = answers.into_iter().zip(sources).zip(&documents);
        all.map(|((answer, sent), document)| {
            sent.and_then(|sources| vet::wanted(answer?, document, &sources))
        })
        .collect()
    }

    async fn actual(&self, targets: Vec<Target>) -> Answers<Option<Observed>> {
        let answers = self
            .ask(targets.len(), KindCall::Actual(targets.into_iter().map(alone).collect()))
            .await;
        answers
            .into_iter()
            .map(|found: Result<Option<_>, _>| found?.map(vet::observed).transpose())
            .collect()
    }

    async fn presence(&self, targets: Vec<Target>) -> Answers<Status> {
        self.ask(targets.len(), KindCall::Presence(targets.into_iter().map(alone).collect())).await
    }

    async fn upgrade(&self, old: Vec<(StoredVersion, Stored)>) -> Answers<Stored> {
        self.ask(old.len(), KindCall::Upgrade(old)).await
    }

    async fn admit(&self, policy: Document, documents: Vec<Document>) -> Answers<Admission> {
        self.services.here.handle.admit(policy, documents).await
    }

    async fn lower(
        &self,
        documents: Vec<Document>,
        catalogue: String,
    ) -> Result<Vec<Lowered>, Vec<(Option<Key>, Fault)>> {
        self.services.here.handle.lower(documents, catalogue).await
    }

    async fn operate(
        &self,
        target: Target,
        operation: Operation,
    ) -> Result<OperationAnswer, Fault> {
        self.call::<Result<_, _>>(KindCall::Operate(alone(target), operation), None)
            .await?
            .map_err(|it| self.vetted(it))
    }

    async fn list(&self, awaited: Vec<Awaited>) -> Result<Answers<Found>, Fault> {
        self.learn(&awaited);
        let all: Answers<Found> =
            self.call::<Result<_, _>>(KindCall::List, None).await?.map_err(|it| self.vetted(it))?;
        let vet = |it: Found| Ok(Found { observed: vet::observed(it.observed)?, ..it });
        Ok(all.into_iter().map(|found| found.map_err(|it| self.vetted(it)).and_then(vet)).collect())
    }

    async fn converge(
        &self,
        change: Change,
        timeout: Option<Duration>,
        checkpoint: Checkpoint,
    ) -> Attempt<Observed> {
        let request =
            KindCall::Converge(Change { target: alone(change.target), ..change }, timeout);
        let Attempt { result, wrote } = self.change(request, Some(checkpoint)).await;
        Attempt { result: result.and_then(vet::observed), wrote }
    }

    async fn remove(&self, target: Target, timeout: Option<Duration>) -> Attempt<()> {
        self.change(KindCall::Remove(alone(target), timeout), None).await
    }

    fn check_secret(&self, name: &str) -> Result<(), Fault> {
        self.services.here.handle.check_secret(name)
    }

    fn may_store_secret(&self, _: &str) -> bool {
        false
    }
}

//! Making a component and its grant into a Kind that the engine can call.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::slice::from_ref;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use delonix_linux::LinuxHost;
use delonix_model::{
    Admission, Answers, Attempt, Awaited, Change, Checkpoint, Document, Effects, Fault, Found, Key,
    Kind, KindHandle, KindInfo, Lowered, Observed, Operation, OperationAnswer, Schema, Status,
    Stored, StoredVersion, Target, TypeMap, Wanted,
};
use delonix_runtime::{BoundCapabilities, Component, Interface, Plugin, Runtime, RuntimeLimits};
use serde::{Deserialize, Serialize};

use crate::capabilities;
use crate::capabilities::files::Files;
use crate::capabilities::http::Http;
use crate::capabilities::secrets::SecretsCapability;
use crate::capabilities::sql::Sql;
use crate::capability::{Binding, Capability};
use crate::endpoints::{AwaitedResources, EndpointChoice};
use crate::grant::Grant;
use crate::grantee::Grantee;
use crate::run_context::RunContext;
use crate::system::Underway;

/// A runtime that offers every capability.
pub fn runtime(cache: Option<PathBuf>, limits: RuntimeLimits) -> Result<Runtime, Fault> {
    let interfaces =
        capabilities::ALL.iter().map(|it| Interface { name: it.interface, link: it.link });
    Runtime::new(cache, limits, interfaces.collect())
}

/// Those of all the capabilities that it imports.
pub fn effects_of(component: &Component) -> Effects {
    capabilities::imported_by(component).map(|capability| capability.effects).collect()
}

/// Whether it can be on another machine. What only talks to servers has nothing to do there.
pub fn can_be_away(component: &Component) -> bool {
    let is_local =
        |it: Effects| it & (Effects::OUTSIDE_STATE | Effects::REMOTE) == Effects::OUTSIDE_STATE;
    let mut imported = capabilities::imported_by(component);
    let is_bound_here = component.is_policy()
        || component.imports(Sql::INTERFACE)
        || !component.definitions().is_empty()
        || component.facts().form.behaviour().is_none();
    !is_bound_here
        && (!component.imports(Http::INTERFACE) || imported.any(|it| is_local(it.effects)))
}

/// What a Kind is bound with.
#[derive(Clone, Serialize, Deserialize)]
pub struct Authority {
    pub grant: Grant,
    /// The name that the grant is under, or would be: the Kind's, or its package's.
    pub grantee: String,
    /// The grant is a stock Kind's own, and not from `delonix.yaml`.
    pub is_default: bool,
}

impl Authority {
    fn grantee(&self, kind: &str, run: &RunContext) -> Grantee {
        Grantee {
            kind: kind.into(),
            entry: Some(self.grantee.clone()),
            default_grant: if self.is_default {
                self.grant.to_fields()
            } else {
                Default::default()
            },
            offers: run.settings.get_or_default(),
        }
    }

    /// The files as the Kind may see them.
    pub fn files(&self, kind: &str, run: &Arc<RunContext>) -> Files {
        Files::new(self.grantee(kind, run), self.grant.of::<Files>(), run.clone())
    }

    /// The endpoints as the Kind may use them.
    pub fn http(&self, kind: &str, run: &Arc<RunContext>) -> Result<Http, Fault> {
        Http::bind(self.grant.of::<Http>(), &self.binding(kind, None, run))
    }

    fn binding(&self, kind: &str, chosen: Option<String>, run: &Arc<RunContext>) -> Binding {
        Binding {
            grantee: self.grantee(kind, run),
            run: run.clone(),
            bound: TypeMap::default(),
            endpoints: EndpointChoice { chosen, ..EndpointChoice::default() }.into(),
        }
    }
}

/// Binds it once more for each endpoint that a document may choose.
pub fn bind(
    component: &Component,
    schema: Arc<Schema>,
    authority: &Authority,
    run: &Arc<RunContext>,
) -> Result<Kind, Fault> {
    let (kind, mut granted) = bind_at(None, component, schema.clone(), authority, run)?;
    granted.retain(|_| kind.has(Effects::REMOTE) && kind.facts.extras.endpoints.len() <= 1);
    let alternative = |name: String| {
        let (kind, _) = bind_at(Some(name.clone()), component, schema.clone(), authority, run)?;
        Ok((name, Arc::new(kind)))
    };
    Ok(kind.with_alternatives(granted.into_iter().map(alternative).collect::<Result<_, Fault>>()?))
}

/// Also gives the names of the endpoints that it is granted.
fn bind_at(
    chosen: Option<String>,
    component: &Component,
    schema: Arc<Schema>,
    authority @ Authority { grant, .. }: &Authority,
    run: &Arc<RunContext>,
) -> Result<(Kind, BTreeSet<String>), Fault> {
    let kind = component.facts().kind.clone();
    let binding = authority.binding(&kind, chosen, run);
    for capability in capabilities::ALL {
        (capability.bind)(grant.for_interface(capability.interface), &binding)?;
    }

    let (http, secrets) = (binding.earlier::<Http>()?, binding.earlier()?);
    let underway = binding.bound.get_or_default();
    let effects = effects_of(component);
    let is_remote = effects.contains(Effects::REMOTE);
    let EndpointChoice { chosen, bound: mut endpoints, granted } = binding.endpoints.into_inner();
    // It is on no server that it never calls. A component may call more than its facts name.
    let named = &component.facts().extras.endpoints;
    let is_exact = chosen.is_none()
        && !named.is_empty()
        && (!component.definitions().is_empty() || !component.imports(Http::INTERFACE));
    endpoints.retain(|name, _| is_remote && (!is_exact || named.contains(name)));
    // What only fetches has its resources on the machine, where they may meet those of other Kinds.
    let is_served = is_remote && schema.json()["x-delonix-fetches"] != true;
    let uses_name = |definition: &String| {
        definition
            .split("${")
            .skip(1)
            .any(|rest| rest.split('}').next().is_some_and(|it| it.contains("self.name")))
    };
    let info = KindInfo {
        facts: component.facts().clone(),
        schema,
        digest: component.digest().into(),
        effects,
        machine: run.node.id(),
        is_away: false,
        credential_secrets: endpoints.values().flat_map(|it| it.secrets.clone()).collect(),
        awaits: endpoints.values().flat_map(|it| it.awaits.clone()).collect(),
        endpoints: (endpoints.into_iter().filter(|_| is_served))
            .map(|(name, it)| (name, it.address))
            .collect(),
        chosen_endpoint: chosen,
        lists: component.lists(),
        admits: component.is_policy().then(|| grant.admits.clone()),
        lowers_to: grant.lowers_to.clone(),
        module: component.module().cloned(),
        operations: component.operations().into(),
        is_interpreted: !component.definitions().is_empty(),
        is_served,
        is_fallible: is_served && http.endpoints.stand_in.is_none(),
        goes_by_fields: is_served && !component.definitions().iter().any(uses_name),
    };
    let bound = BoundCapabilities {
        kind,
        all: binding.bound.freeze(),
        scrubber: run.scrubber.clone(),
        probe: run.probe.clone(),
        reads_inputs: effects.contains(Effects::READS_INPUTS),
        asks_in_bulk: effects.intersects(Effects::REMOTE | Effects::KERNEL),
    };
    let (plugin, awaited) = (Plugin::new(component.clone(), bound), run.settings.get_or_default());
    Ok((
        Kind::new(
            info,
            LocalKind { plugin, http, secrets, awaited, underway, node: run.node.clone() },
        ),
        granted,
    ))
}

/// A Kind that runs in this process.
struct LocalKind {
    plugin: Plugin,
    http: Arc<Http>,
    secrets: Arc<SecretsCapability>,
    awaited: Arc<AwaitedResources>,
    underway: Arc<Underway>,
    node: Arc<LinuxHost>,
}

impl LocalKind {
    /// Takes in what its endpoints need of other resources.
    fn ready_for(&self, targets: &[Target]) -> &Plugin {
        targets.first().into_iter().for_each(|target| self.awaited.learn(&target.awaited));
        &self.plugin
    }
}

#[async_trait]
impl KindHandle for LocalKind {
    async fn desired(&self, documents: Vec<Document>) -> Answers<Wanted> {
        self.plugin.desired(documents).await
    }

    async fn actual(&self, targets: Vec<Target>) -> Answers<Option<Observed>> {
        let check = |found: Option<_>| found.map(|it| self.http.endpoints.check(it)).transpose();
        self.ready_for(&targets)
            .actual(targets)
            .await
            .into_iter()
            .map(|answer| answer.and_then(check))
            .collect()
    }

    async fn presence(&self, targets: Vec<Target>) -> Answers<Status> {
        self.ready_for(&targets).presence(targets).await
    }

    async fn upgrade(&self, old: Vec<(StoredVersion, Stored)>) -> Answers<Stored> {
        self.plugin.upgrade(old).await
    }

    async fn admit(&self, policy: Document, documents: Vec<Document>) -> Answers<Admission> {
        self.plugin.admit(policy, documents).await
    }

    async fn lower(
        &self,
        documents: Vec<Document>,
        catalogue: String,
    ) -> Result<Vec<Lowered>, Vec<(Option<Key>, Fault)>> {
        self.plugin.lower(documents, catalogue).await
    }

    async fn operate(
        &self,
        target: Target,
        operation: Operation,
    ) -> Result<OperationAnswer, Fault> {
        let _change = operation.writes().then(|| self.underway.begin(&self.node));
        self.ready_for(from_ref(&target)).operate(target, operation).await
    }

    async fn list(&self, awaited: Vec<Awaited>) -> Result<Answers<Found>, Fault> {
        self.awaited.learn(&awaited);
        let check =
            |it: Found| Ok(Found { observed: self.http.endpoints.check(it.observed)?, ..it });
        Ok(self.plugin.list().await?.into_iter().map(|found| found.and_then(check)).collect())
    }

    async fn converge(
        &self,
        change: Change,
        timeout: Option<Duration>,
        checkpoint: Checkpoint,
    ) -> Attempt<Observed> {
        let _change = self.underway.begin(&self.node);
        let Attempt { result, wrote } =
            self.ready_for(from_ref(&change.target)).converge(change, timeout, checkpoint).await;
        Attempt { result: result.and_then(|found| self.http.endpoints.check(found)), wrote }
    }

    async fn remove(&self, target: Target, timeout: Option<Duration>) -> Attempt<()> {
        let _change = self.underway.begin(&self.node);
        self.ready_for(from_ref(&target)).remove(target, timeout).await
    }

    fn check_secret(&self, name: &str) -> Result<(), Fault> {
        self.secrets.open(name, false).map(drop)
    }

    fn may_store_secret(&self, name: &str) -> bool {
        self.secrets.grant.may_write(name)
    }
}

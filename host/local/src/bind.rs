//! Making a component and its grant into a Kind that the engine can call.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use delonix_model::{
    Admission, Answers, Attempt, Change, Checkpoint, Document, Effects, Fault, Key, Kind,
    KindHandle, KindInfo, Lowered, Observed, Schema, Status, Stored, StoredVersion, Target,
    TypeMap, Wanted,
};
use delonix_runtime::{BoundCapabilities, Component, Interface, Plugin, Runtime, RuntimeLimits};

use crate::capabilities;
use crate::capabilities::http::Http;
use crate::capabilities::secrets::SecretsCapability;
use crate::capability::Binding;
use crate::grant::Grant;
use crate::grantee::Grantee;
use crate::run_context::RunContext;

/// A runtime that offers every capability.
pub fn runtime(cache: Option<PathBuf>, limits: RuntimeLimits) -> Result<Runtime, Fault> {
    let interfaces =
        capabilities::ALL.iter().map(|it| Interface { name: it.interface, link: it.link });
    Runtime::new(cache, limits, interfaces.collect())
}

/// Those of all the capabilities that it imports.
pub fn effects_of(component: &Component) -> Effects {
    let imported = capabilities::ALL.iter().filter(|it| component.imports(it.interface));
    imported.map(|capability| capability.effects).collect()
}

/// `is_default`: the grant is a stock Kind's own, and not from `delonix.yaml`.
pub fn bind(
    component: &Component,
    schema: Arc<Schema>,
    grant: &Grant,
    is_default: bool,
    run: &Arc<RunContext>,
) -> Result<Kind, Fault> {
    let kind = component.facts().kind.clone();
    let default_grant = if is_default { grant.to_fields() } else { Default::default() };
    let grantee = Grantee { kind: kind.clone(), default_grant };
    let binding = Binding { grantee, run: run.clone(), bound: TypeMap::default() };
    for capability in capabilities::ALL {
        (capability.bind)(grant.for_interface(capability.interface), &binding)?;
    }

    let (http, secrets) = (binding.earlier::<Http>()?, binding.earlier()?);
    let effects = effects_of(component);
    let is_remote = effects.contains(Effects::REMOTE);
    let endpoints = BTreeMap::from_iter(http.granted().filter(|_| is_remote));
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
        credential_secrets: endpoints
            .values()
            .flat_map(|it| it.secrets())
            .map(Into::into)
            .collect(),
        endpoints: endpoints
            .into_iter()
            .map(|(name, it)| (name.into(), it.policy.base.to_string()))
            .collect(),
        admits: component.is_policy().then(|| grant.admits.clone()),
        lowers_to: grant.lowers_to.clone(),
        module: component.module().cloned(),
        has_logs: component.has_logs(),
        is_interpreted: !component.definitions().is_empty(),
        is_fallible: is_remote && http.endpoints.stand_in.is_none(),
        goes_by_fields: is_remote && !component.definitions().iter().any(uses_name),
    };
    let bound = BoundCapabilities {
        kind,
        all: binding.bound,
        scrubber: run.scrubber.clone(),
        probe: run.probe.clone(),
        reads_inputs: effects.contains(Effects::READS_INPUTS),
    };
    Ok(Kind::new(info, LocalKind { plugin: Plugin::new(component.clone(), bound), http, secrets }))
}

/// A Kind that runs in this process.
struct LocalKind {
    plugin: Plugin,
    http: Arc<Http>,
    secrets: Arc<SecretsCapability>,
}

#[async_trait]
impl KindHandle for LocalKind {
    async fn desired(&self, documents: Vec<Document>) -> Answers<Wanted> {
        self.plugin.desired(documents).await
    }

    async fn actual(&self, targets: Vec<Target>) -> Answers<Option<Observed>> {
        let check = |found: Option<_>| found.map(|it| self.http.endpoints.check(it)).transpose();
        self.plugin.actual(targets).await.into_iter().map(|answer| answer.and_then(check)).collect()
    }

    async fn presence(&self, targets: Vec<Target>) -> Answers<Status> {
        self.plugin.presence(targets).await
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

    async fn logs(&self, target: Target, tail: Option<u32>) -> Result<String, Fault> {
        self.plugin.logs(target, tail).await
    }

    async fn converge(
        &self,
        change: Change,
        timeout: Option<Duration>,
        checkpoint: Checkpoint,
    ) -> Attempt<Observed> {
        let Attempt { result, wrote } = self.plugin.converge(change, timeout, checkpoint).await;
        Attempt { result: result.and_then(|found| self.http.endpoints.check(found)), wrote }
    }

    async fn remove(&self, target: Target, timeout: Option<Duration>) -> Attempt<()> {
        self.plugin.remove(target, timeout).await
    }

    fn check_secret(&self, name: &str) -> Result<(), Fault> {
        self.secrets.open(name, false).map(drop)
    }

    fn may_store_secret(&self, name: &str) -> bool {
        self.secrets.grant.may_write(name)
    }
}

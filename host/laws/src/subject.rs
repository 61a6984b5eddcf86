//! The Kind under test.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use delonix_local::effects_of;
use delonix_model::{Effects, Errors, Facts, Fields, Form, LifecycleSupport, Schema, locked};
use delonix_project::{Catalogue, Entry};
use serde_json::{Value, json};

use crate::http::Servers;
use crate::machine::{IsolationProof, run_again_isolated};
use crate::recorder::Evidence;
use crate::samples::{NAME, Samples, Variation};
use crate::{Trial, TrialResult};

pub struct TestedKind {
    /// It holds the Kind, and those that the Kind may lower to or depend on.
    pub(crate) catalogue: Catalogue,
    pub(crate) entry: Arc<Entry>,
    pub(crate) schema: Schema,
    pub(crate) samples: Samples,
    /// What all its trials have shown.
    pub(crate) evidence: Arc<Mutex<Evidence>>,
    /// What answers its requests. An old version shares the new one's.
    pub servers: Arc<Servers>,
    /// What its examples need is on the servers already, and no world is to make it.
    pub(crate) has_fixture: bool,
    /// By field, the change of it that law 4 has seen work, if any.
    pub(crate) variations: Mutex<BTreeMap<String, Option<Variation>>>,
    /// Whether its worlds get a machine, or else why not.
    pub(crate) isolation: Result<IsolationProof, String>,
    pub(crate) may_change_system: bool,
}

impl TestedKind {
    /// The Kinds get a grant for the throwaway world, whatever they have in a project. Only if it
    /// `may_change_system` do they keep their packages, units and the like.
    pub async fn new(
        mut catalogue: Catalogue,
        entry: Arc<Entry>,
        may_change_system: bool,
    ) -> Result<Self, Errors> {
        let isolation = IsolationProof::find().ok_or_else(|| "none were asked for".to_owned());
        let mut barred = Effects::empty();
        barred.set(Effects::NEEDS_ISOLATION, isolation.is_err());
        barred.set(Effects::CHANGES_SYSTEM, !may_change_system);
        let grant = |entry: &Entry| entry.grant.for_tests(barred);
        // No stock Kind loads after the grants have changed.
        if let Form::Sunset { successor, .. } = &entry.facts().form {
            catalogue.find(successor).await?;
        }
        let entry = catalogue.regrant(entry, grant).await?;
        let schema = entry.schema()?;
        let samples = Samples::of(&schema);
        Ok(Self {
            catalogue,
            entry,
            schema,
            samples,
            evidence: Arc::default(),
            servers: Arc::default(),
            has_fixture: false,
            variations: Mutex::default(),
            isolation,
            may_change_system,
        })
    }

    /// If a trial could reach the machine, the whole command starts again in namespaces of its
    /// own, and this does not return. Where there are none to be had, such trials are skipped.
    /// `documents` are those that the cases bring.
    pub async fn leave_the_machine(&mut self, documents: &[&Value]) -> Result<(), Errors> {
        if let Ok(isolation) = self.isolation {
            // If this fails, the call that needs /run says so.
            _ = isolation.cover_run();
        } else if self.may_reach_the_machine(documents).await? {
            self.isolation = Err(run_again_isolated(self.servers.are_live()));
        }
        Ok(())
    }

    async fn may_reach_the_machine(&self, documents: &[&Value]) -> Result<bool, Errors> {
        let (mut catalogue, companions) = (self.catalogue.clone(), self.companions());
        let documents = companions.iter().chain(documents.iter().copied());
        let mut unseen: Vec<String> =
            documents.filter_map(|it| it["kind"].as_str()).map(Into::into).collect();
        unseen.push(self.facts().kind.clone());
        let mut seen = BTreeSet::new();
        while let Some(name) = unseen.pop() {
            let found = catalogue.find(&name).await?;
            let Some(entry) = found.filter(|_| seen.insert(name)) else { continue };
            match &entry.facts().form {
                _ if effects_of(&entry.component).contains(Effects::NEEDS_ISOLATION) => {
                    return Ok(true);
                }
                Form::Aggregate => return Ok(true),
                Form::Sugar(kinds) | Form::Compat(kinds) => unseen.extend(kinds.iter().cloned()),
                Form::Primary(_) | Form::Sunset { .. } => {}
            }
        }
        Ok(false)
    }

    /// However a trial ended, it proves nothing if this machine stood in its way.
    pub(crate) fn unless_hindered<T>(&self, trial: Trial<T>) -> Trial<T> {
        locked(&self.evidence).hindrance.take().map_or(trial, |why| Err(TrialResult::skipped(why)))
    }

    pub fn facts(&self) -> &Facts {
        self.entry.facts()
    }

    pub(crate) fn lowers(&self) -> bool {
        self.facts().form.behaviour().is_none()
    }

    pub(crate) fn tears_down(&self) -> bool {
        *self.facts().reach() == LifecycleSupport::Full
    }

    /// The documents that its examples need beside them.
    pub(crate) fn companions(&self) -> Vec<Value> {
        self.schema.json()["x-delonix-needs"]
            .as_array()
            .filter(|_| !self.has_fixture)
            .cloned()
            .unwrap_or_default()
    }

    pub(crate) fn document(&self, spec: &Fields) -> Value {
        let (kind, version) = (&self.facts().kind, self.facts().api_versions.first());
        let metadata = json!({"name": NAME, "lifecycle": {"replace": "allow"}});
        json!({"apiVersion": version, "kind": kind, "metadata": metadata, "spec": spec})
    }
}

//! The Kind under test.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use delonix_engine::{Catalogue, Entry, locked};
use delonix_plan::{Errors, Facts, Fields, Form, Reach, Schema};
use delonix_sandbox::containers::ContainersGrant;
use delonix_sandbox::dns::DnsGrant;
use delonix_sandbox::firewall::FirewallGrant;
use delonix_sandbox::links::LinksGrant;
use delonix_sandbox::mounts::MountsGrant;
use delonix_sandbox::{FilesGrant, Grant, SecretsGrant};
use serde_json::{Value, json};

use crate::http::Servers;
use crate::machine::{Apart, CAPABILITIES, run_again_apart};
use crate::recorder::Evidence;
use crate::samples::Samples;
use crate::{Case, Finding, Trial};

/// The name of the document under test.
pub const NAME: &str = "example";

pub struct Subject {
    /// It holds the Kind, and those that the Kind may lower to or depend on.
    pub(crate) catalogue: Catalogue,
    pub(crate) entry: Arc<Entry>,
    pub(crate) schema: Schema,
    pub(crate) samples: Samples,
    /// What all its trials have shown.
    pub(crate) evidence: Arc<Mutex<Evidence>>,
    /// What answers its requests. An old version shares the new one's.
    pub servers: Arc<Servers>,
    /// Whether its worlds get a machine, or else why not.
    pub(crate) apart: Result<Apart, String>,
}

impl Subject {
    /// The Kinds get a grant for the throwaway world, whatever they have in a project.
    pub async fn new(mut catalogue: Catalogue, entry: Arc<Entry>) -> Result<Self, Errors> {
        let files =
            FilesGrant { write: vec![".".into(), "../root".into()], ..FilesGrant::default() };
        let apart = Apart::find().ok_or_else(|| "none were asked for".to_owned());
        let on_the_machine = apart.as_ref().map(|_| Grant {
            links: LinksGrant::for_tests(),
            firewall: FirewallGrant::for_tests(),
            dns: DnsGrant::for_tests(),
            mounts: MountsGrant::for_tests(),
            // Every image is stood in for, so no registry is asked.
            containers: ContainersGrant {
                registries: vec!["*".into()],
                ..ContainersGrant::for_tests()
            },
            ..Grant::default()
        });
        let on_the_machine = on_the_machine.unwrap_or_default();
        let grant = |entry: &Entry| Grant {
            files: FilesGrant { data_of: entry.grant.files.data_of.clone(), ..files.clone() },
            lowers_to: vec!["*".into()],
            secrets: SecretsGrant::Both { read: Vec::new(), write: vec!["*".into()] },
            ..on_the_machine.clone()
        };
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
            apart,
        })
    }

    /// If a trial could reach the machine, the whole command starts again in namespaces of its
    /// own, and this does not return. Where there are none to be had, such trials are skipped.
    pub async fn leave_the_machine(&mut self, cases: &[Case]) -> Result<(), Errors> {
        if let Ok(apart) = self.apart {
            // If this fails, the call that needs /run says so.
            _ = apart.cover_run();
        } else if self.may_reach_the_machine(cases).await? {
            self.apart = Err(run_again_apart(self.servers.are_live()));
        }
        Ok(())
    }

    async fn may_reach_the_machine(&self, cases: &[Case]) -> Result<bool, Errors> {
        let (mut catalogue, companions) = (self.catalogue.clone(), self.companions());
        let documents = companions.iter().chain(cases.iter().flat_map(Case::documents));
        let mut unseen: Vec<String> =
            documents.filter_map(|it| it["kind"].as_str()).map(Into::into).collect();
        unseen.push(self.facts().kind.clone());
        let mut seen = BTreeSet::new();
        while let Some(name) = unseen.pop() {
            let found = catalogue.find(&name).await?;
            let Some(entry) = found.filter(|_| seen.insert(name)) else { continue };
            match &entry.facts().form {
                _ if CAPABILITIES.iter().any(|it| entry.component.imports(it)) => return Ok(true),
                Form::Aggregate => return Ok(true),
                Form::Sugar(kinds) | Form::Compat(kinds) => unseen.extend(kinds.iter().cloned()),
                Form::Primary(_) | Form::Sunset { .. } => {}
            }
        }
        Ok(false)
    }

    /// However a trial ended, it proves nothing if this machine stood in its way.
    pub(crate) fn unless_hindered<T>(&self, trial: Trial<T>) -> Trial<T> {
        locked(&self.evidence).hindrance.take().map_or(trial, |why| Err(Finding::skipped(why)))
    }

    pub fn facts(&self) -> &Facts {
        self.entry.facts()
    }

    pub(crate) fn lowers(&self) -> bool {
        self.facts().form.behaviour().is_none()
    }

    pub(crate) fn tears_down(&self) -> bool {
        *self.facts().reach() == Reach::Full
    }

    /// The documents that its examples need beside them.
    pub(crate) fn companions(&self) -> Vec<Value> {
        self.schema.json()["x-delonix-needs"].as_array().cloned().unwrap_or_default()
    }

    pub(crate) fn document(&self, spec: &Fields) -> Value {
        let (kind, version) = (&self.facts().kind, self.facts().api_versions.first());
        let metadata = json!({"name": NAME, "lifecycle": {"replace": "allow"}});
        json!({"apiVersion": version, "kind": kind, "metadata": metadata, "spec": spec})
    }
}

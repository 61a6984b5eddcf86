//! A Kind as the engine sees it: what is known of it, and a handle to call it by.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Deref;
use std::sync::Arc;

use async_trait::async_trait;
use serde_json::Value;

use crate::{
    Diagnostic, Effects, Errors, Facts, Fault, Key, KindHandle, Module, Record, SECRET_ID, Schema,
};

/// The Kinds that a run may use, each bound when it is first asked for.
#[async_trait]
pub trait Kinds: Send {
    /// By a name, plural, short name or alias, in any letter case.
    async fn find(&mut self, name: &str) -> Result<Option<Arc<Kind>>, Errors>;

    /// The error for a name that `find` did not find.
    fn unknown(&self, name: &str) -> Diagnostic;

    /// What an aggregate Kind is told of the others, as JSON.
    fn summary(&self) -> String;
}

/// What is known of a Kind without calling it. It does not change during a run.
#[derive(Clone)]
pub struct KindInfo {
    pub facts: Arc<Facts>,
    pub schema: Arc<Schema>,
    /// Of its file.
    pub digest: String,
    pub effects: Effects,
    /// The machine that it runs on, as records name that. Empty for one that has never answered.
    pub machine: String,
    /// It runs on one of the project's `machines`, where nothing lies inside the project.
    pub is_away: bool,
    /// The URL of each endpoint that its resources are on, by its name for that.
    pub endpoints: BTreeMap<String, String>,
    /// The names of the secrets that those take credentials from.
    pub credential_secrets: BTreeSet<String>,
    /// The resources that those wait for, as `delonix.yaml` writes them, and those that make its machine.
    pub awaits: Vec<Key>,
    /// The one endpoint that all its calls go to, for documents that name that.
    pub chosen_endpoint: Option<String>,
    /// For a policy: the Kinds whose documents it judges. `*` is every Kind.
    pub admits: Option<Vec<String>>,
    /// The Kinds that it may rewrite its documents into.
    pub lowers_to: Vec<String>,
    pub module: Option<Arc<Module>>,
    /// Those of [`crate::Operation::INTERFACES`] that it exports.
    pub operations: Vec<String>,
    /// It can list what exists.
    pub lists: bool,
    /// It is written in YAML.
    pub is_interpreted: bool,
    /// Its resources are on servers. One that only fetches from them has its own on a machine.
    pub is_served: bool,
    /// It asks real servers, which may lag or give a stray answer. A script in `kind test` does not.
    pub is_fallible: bool,
    /// Two of its documents with the same fields describe the same resource, whatever their names.
    pub goes_by_fields: bool,
}

pub struct Kind {
    info: KindInfo,
    pub handle: Box<dyn KindHandle>,
    /// The URLs of its endpoints, sorted and joined. Empty if it has none.
    servers: String,
    /// The same Kind at each endpoint that a document may name.
    alternatives: BTreeMap<String, Arc<Kind>>,
    /// The same Kind on each of the project's `machines`. Empty if it runs only here.
    away: BTreeMap<String, Arc<Kind>>,
}

impl Deref for Kind {
    type Target = KindInfo;

    fn deref(&self) -> &KindInfo {
        &self.info
    }
}

/// Between the URLs in a scope.
const SEPARATOR: &str = ", ";

impl Kind {
    pub fn new(info: KindInfo, handle: impl KindHandle + 'static) -> Self {
        let urls = BTreeSet::from_iter(info.endpoints.values().map(String::as_str));
        let servers = Vec::from_iter(urls).join(SEPARATOR);
        Self {
            servers,
            info,
            handle: Box::new(handle),
            alternatives: BTreeMap::new(),
            away: BTreeMap::new(),
        }
    }

    pub fn with_alternatives(self, alternatives: BTreeMap<String, Arc<Kind>>) -> Self {
        Self { alternatives, ..self }
    }

    pub fn with_machines(self, away: BTreeMap<String, Arc<Kind>>) -> Self {
        Self { away, ..self }
    }

    /// The Kind that serves a resource of this name. `None` if it cannot run on that one's machine.
    pub fn of_key(self: &Arc<Self>, key: &Key) -> Option<Arc<Self>> {
        key.machine().map_or(Some(self), |machine| self.away.get(machine)).cloned()
    }

    /// The Kind that serves a document with this `metadata.endpoint`.
    pub fn at(self: &Arc<Self>, endpoint: Option<&str>) -> Result<Arc<Self>, Fault> {
        let Some(name) = endpoint else { return Ok(self.clone()) };
        self.alternatives.get(name).cloned().ok_or_else(|| {
            let kind = &self.facts.kind;
            let granted = Vec::from_iter(self.alternatives.keys().map(String::as_str)).join("`, `");
            let help = match granted.is_empty() {
                _ if !self.has(Effects::REMOTE) => "it calls no server itself".into(),
                _ if self.facts.extras.endpoints.len() > 1 => "it uses several at once".into(),
                true => "add it to the grant in delonix.yaml".into(),
                false => format!("it is granted `{granted}`; add this one in delonix.yaml"),
            };
            Fault::failed(
                crate::Code::EndpointDenied,
                format!("{kind} may not use the endpoint `{name}`"),
            )
            .with_help(help)
        })
    }

    /// The Kind that serves a record. If its endpoint is no longer granted, that is one of the same URL,
    /// or else the usual one. [`Self::is_home_of`] is then false for both.
    pub fn of_record(self: &Arc<Self>, record: &Record) -> Arc<Self> {
        let renamed = || self.alternatives.values().find(|it| record.scope == it.servers);
        self.at(record.metadata.endpoint.as_deref())
            .unwrap_or_else(|_| renamed().unwrap_or(self).clone())
    }

    pub fn facts(&self) -> &Facts {
        &self.facts
    }

    pub fn has(&self, effects: Effects) -> bool {
        self.effects.contains(effects)
    }

    /// Whether the resource lives in the stack's own state, where no other stack can clash with it.
    pub fn keeps_in_stack(&self, id: &str) -> bool {
        id.starts_with(SECRET_ID) && self.has(Effects::SECRETS) || !self.has(Effects::OUTSIDE_STATE)
    }

    /// Where an id of this Kind means something. What lies inside the project moves with it.
    pub fn scope(&self, id: Option<&str>) -> &str {
        if !self.servers.is_empty() {
            return &self.servers;
        }
        let outside = |id: &str| id.split_once(':').is_some_and(|(_, rest)| rest.starts_with('/'));
        if self.is_away || self.has(Effects::KERNEL) || id.is_some_and(outside) {
            &self.machine
        } else {
            "the project"
        }
    }

    /// Whether the record's id means here what it meant where it was stored. Endpoints that the
    /// resource is not on may come, go and change.
    pub fn is_home_of(&self, record: &Record) -> bool {
        let is_granted = |url: &str| self.endpoints.values().any(|it| it == url);
        if self.endpoints.is_empty() {
            self.machine.is_empty() || record.scope == self.scope(record.id.as_deref())
        } else if record.metadata.endpoint != self.chosen_endpoint {
            // Two endpoints of one URL may be two accounts.
            false
        } else if record.endpoints.is_empty() {
            record.scope.split(SEPARATOR).all(is_granted)
        } else {
            let agrees = |(name, url)| self.endpoints.get(name).is_none_or(|now| now == url);
            record.endpoints.iter().all(agrees)
                && record.endpoints.values().any(|it| is_granted(it))
        }
    }

    /// Whether a scope that another stack stored may hold the same resources as ours.
    pub fn shares_scope(&self, id: &str, theirs: &str) -> bool {
        theirs == self.scope(Some(id))
            || theirs.split(SEPARATOR).any(|url| self.endpoints.values().any(|it| it == url))
    }

    /// The record in today's scope, with the URLs that its endpoints have today.
    pub fn at_home(&self, record: &Record) -> Record {
        let is_its = |name: &String, url: &String| match record.endpoints.is_empty() {
            true => record.scope.split(SEPARATOR).any(|it| it == url),
            false => record.endpoints.contains_key(name),
        };
        let mut endpoints = self.endpoints.clone();
        if endpoints.iter().any(|(name, url)| is_its(name, url)) {
            endpoints.retain(|name, url| is_its(name, url));
        }
        let scope = self.scope(record.id.as_deref()).into();
        let mut record = Record { scope, endpoints: BTreeMap::into(endpoints), ..record.clone() };
        if record.metadata.endpoint != self.chosen_endpoint {
            record.metadata.endpoint.clone_from(&self.chosen_endpoint);
        }
        record
    }

    /// Whether it can give a resource the id of a new name, with what the resource holds.
    pub fn renames(&self) -> bool {
        self.schema.json()["x-delonix-renames"] == true
    }

    /// The Kinds whose resources its own may guard.
    pub fn guards(&self) -> impl Iterator<Item = &str> {
        let kinds = self.schema.json()["x-delonix-guards"].as_array().into_iter().flatten();
        kinds.filter_map(|kind| kind.as_str())
    }

    /// The only outputs of its dependencies that it reads, if it says so.
    pub fn outputs_read(&self) -> Option<&[Value]> {
        let listed = self.schema.json()["x-delonix-reads-outputs"].as_array().map(Vec::as_slice);
        listed.or(self.is_interpreted.then_some(&[]))
    }

    /// Whether it acts on each change of its dependencies, as a service restarts for a file.
    pub fn follows_changes(&self) -> bool {
        self.schema.json()["x-delonix-follows-changes"] == true
    }

    /// Whether it is told which fields its dependencies set.
    pub fn reads_fields(&self) -> bool {
        self.schema.json()["x-delonix-reads-fields"] == true
    }

    /// Whether its resources may hold data that goes by their names.
    pub fn keeps_data(&self) -> bool {
        self.renames() || self.has(Effects::KEEPS_DATA)
    }

    pub fn requires(&self, field: &str) -> bool {
        self.schema.json()["required"]
            .as_array()
            .is_some_and(|all| all.iter().any(|it| it == field))
    }
}

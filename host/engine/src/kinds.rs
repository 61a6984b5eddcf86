//! Kinds made ready to call, in one stack.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, LazyLock};

use delonix_plan::{Errors, Facts, Fault, Record, Rules, Schema};
use delonix_sandbox::node::flow_yaml;
use delonix_sandbox::{Plugin, World, without_blanks};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::catalogue::{Catalogue, Entry};

pub struct Kind {
    pub entry: Arc<Entry>,
    pub schema: Arc<Schema>,
    pub plugin: Plugin,
    /// The URL of each of its endpoints, by its name for that.
    pub endpoints: BTreeMap<String, String>,
    /// Those URLs, sorted and joined. Empty if it has none.
    servers: String,
    /// It asks real servers, which may lag or give a stray answer. A script in `kind test` does not.
    pub is_fallible: bool,
}

/// Between the URLs in a scope.
const SEPARATOR: &str = ", ";

impl Kind {
    fn new(entry: Arc<Entry>, schema: Arc<Schema>, world: &Arc<World>) -> Self {
        let plugin = Plugin::new(entry.component.clone(), &entry.grant, world.clone());
        let urls = plugin.endpoints().map(|(name, it)| (name.into(), it.policy.base.to_string()));
        let endpoints: BTreeMap<String, String> = urls.collect();
        let sorted = BTreeSet::from_iter(endpoints.values().map(String::as_str));
        Self {
            servers: Vec::from_iter(sorted).join(SEPARATOR),
            is_fallible: entry.component.imports("http") && world.endpoints.stand_in.is_none(),
            endpoints,
            schema,
            plugin,
            entry,
        }
    }

    /// The names of the secrets that its endpoints take values from.
    pub fn credential_secrets(&self) -> Vec<String> {
        let names: BTreeSet<_> = self.plugin.endpoints().flat_map(|(_, it)| it.secrets()).collect();
        names.into_iter().map(Into::into).collect()
    }

    pub fn facts(&self) -> &Facts {
        self.entry.facts()
    }

    pub fn imports(&self, capability: &str) -> bool {
        self.entry.component.imports(capability)
    }

    /// How its resources are compared, where their documents say nothing of that.
    pub fn rules(&self) -> Rules<'_> {
        Rules { is_served: self.imports("http"), ..Rules::plain(self.schema.marks()) }
    }

    /// Whether what it makes lives in this machine's kernel.
    pub fn is_on_node(&self) -> bool {
        ["containers", "dns", "firewall", "links"].iter().any(|name| self.imports(name))
    }

    /// An entry in `grants` replaces a stock Kind's default, so the lines that a denial offers must
    /// keep the rest of that.
    pub fn offering_whole_grant(&self, mut fault: Fault) -> Fault {
        let heading = format!("\ngrants:\n  {}:\n", self.facts().kind);
        if let Some(help) =
            fault.help.as_mut().filter(|it| self.entry.has_default_grant && it.contains(&heading))
        {
            let parts = without_blanks(json!(self.entry.grant)).unwrap_or_default();
            let end = help.find("\nendpoints:").unwrap_or(help.len());
            let lacking = parts
                .as_object()
                .into_iter()
                .flatten()
                .filter(|it| !help.contains(&format!("\n    {}: ", it.0)));
            let lines: String =
                lacking.map(|(name, part)| format!("\n    {name}: {}", flow_yaml(part))).collect();
            help.insert_str(end, &lines);
        }
        fault
    }

    /// Whether the resource lives in the stack's own state, where no other stack can clash with it.
    pub fn keeps_in_stack(&self, id: &str) -> bool {
        let is_state =
            |name: &String| ["context", "leases", "records", "secrets"].contains(&name.as_str());
        id.starts_with("secret:") && self.imports("secrets")
            || self.entry.component.capabilities().iter().all(is_state)
    }

    /// Where an id of this Kind means something. What lies inside the project moves with it.
    pub fn scope(&self, id: Option<&str>) -> &str {
        if !self.servers.is_empty() {
            return &self.servers;
        }
        let outside = |id: &str| id.split_once(':').is_some_and(|(_, rest)| rest.starts_with('/'));
        if self.is_on_node() || id.is_some_and(outside) { &MACHINE } else { "the project" }
    }

    /// Whether the record's id means here what it meant where it was stored. Endpoints that the
    /// resource is not on may come, go and change.
    pub fn is_home_of(&self, record: &Record) -> bool {
        let is_granted = |url: &str| self.endpoints.values().any(|it| it == url);
        if self.endpoints.is_empty() {
            record.scope == self.scope(record.id.as_deref())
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
        Record { scope: self.scope(record.id.as_deref()).into(), endpoints, ..record.clone() }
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
        listed.or(self.is_interpreted().then_some(&[]))
    }

    /// Whether a change to a dependency may change its resources, with no reference to show it.
    pub fn follows_inputs(&self) -> bool {
        self.is_on_node() || self.imports("secrets") || self.imports("files")
    }

    /// Whether its resources may hold data that goes by their names.
    pub fn keeps_data(&self) -> bool {
        self.renames() || self.imports("mounts")
    }

    pub fn requires(&self, field: &str) -> bool {
        self.schema.json()["required"]
            .as_array()
            .is_some_and(|all| all.iter().any(|it| it == field))
    }

    /// Whether it is written in YAML.
    pub fn is_interpreted(&self) -> bool {
        !self.entry.component.definitions().is_empty()
    }

    /// Whether two of its documents with the same fields describe the same resource.
    pub fn goes_by_fields(&self) -> bool {
        let uses_name = |definition: &String| definition.contains("${self.name");
        self.imports("http") && !self.entry.component.definitions().iter().any(uses_name)
    }
}

/// The machine's id is meant to stay private, so only a digest of it is stored.
static MACHINE: LazyLock<String> = LazyLock::new(|| {
    let id = std::fs::read("/etc/machine-id").ok().filter(|id| !id.trim_ascii().is_empty());
    let id = id.unwrap_or_else(|| rustix::system::uname().nodename().to_bytes().into());
    let digest = Sha256::new_with_prefix("delonix-host").chain_update(id.trim_ascii()).finalize();
    format!("the machine {:.12}", hex::encode(digest))
});

pub struct Kinds {
    pub catalogue: Catalogue,
    pub world: Arc<World>,
    /// See [`crate::Rig::nonce`].
    pub nonce: Option<[u8; 12]>,
    /// By each spelling that was asked for.
    ready: HashMap<String, Arc<Kind>>,
}

impl Kinds {
    pub fn new(catalogue: Catalogue, world: World, nonce: Option<[u8; 12]>) -> Self {
        Self { catalogue, world: Arc::new(world), nonce, ready: HashMap::new() }
    }

    /// The same Kinds, with nothing compiled again.
    pub fn in_world(&self, world: World) -> Self {
        let mut kinds = Self::new(self.catalogue.clone(), world, self.nonce);
        for (name, kind) in self.ready.iter().filter(|(name, it)| **name == it.facts().kind) {
            let kind = Kind::new(kind.entry.clone(), kind.schema.clone(), &kinds.world);
            kinds.ready.insert(name.clone(), Arc::new(kind));
        }
        kinds
    }

    pub async fn find(&mut self, name: &str) -> Result<Option<Arc<Kind>>, Errors> {
        if let Some(kind) = self.ready.get(name) {
            return Ok(Some(kind.clone()));
        }
        let Some(entry) = self.catalogue.find(name).await? else { return Ok(None) };
        let kind = match self.ready.get(&entry.facts().kind) {
            Some(kind) => kind.clone(),
            None => {
                entry.component.warm();
                let schema = entry.schema()?.into();
                Arc::new(Kind::new(entry, schema, &self.world))
            }
        };
        self.ready.extend([name, &kind.facts().kind].map(|name| (name.to_owned(), kind.clone())));
        Ok(Some(kind))
    }
}

//! Kinds made ready to call, in one stack.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, LazyLock};

use delonix_plan::{Errors, Facts, Fault, Schema};
use delonix_sandbox::node::flow_yaml;
use delonix_sandbox::{Plugin, World, without_blanks};
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::catalogue::{Catalogue, Entry};

pub struct Kind {
    pub entry: Arc<Entry>,
    pub schema: Arc<Schema>,
    pub plugin: Plugin,
    /// The URLs of its endpoints, sorted. Empty if it has none.
    servers: String,
}

impl Kind {
    fn new(entry: Arc<Entry>, plugin: Plugin) -> Result<Self, Errors> {
        let urls: BTreeSet<_> = plugin.endpoints().map(|it| it.policy.base.to_string()).collect();
        Ok(Self {
            schema: entry.schema()?.into(),
            servers: Vec::from_iter(urls).join(", "),
            plugin,
            entry,
        })
    }

    /// The names of the secrets that its endpoints take values from.
    pub fn credential_secrets(&self) -> Vec<String> {
        let names: BTreeSet<_> = self.plugin.endpoints().flat_map(|it| it.secrets()).collect();
        names.into_iter().map(Into::into).collect()
    }

    pub fn facts(&self) -> &Facts {
        self.entry.facts()
    }

    pub fn imports(&self, capability: &str) -> bool {
        self.entry.component.imports(capability)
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
            let (entry, schema, servers) =
                (kind.entry.clone(), kind.schema.clone(), kind.servers.clone());
            let plugin = Plugin::new(entry.component.clone(), &entry.grant, kinds.world.clone());
            kinds.ready.insert(name.clone(), Arc::new(Kind { entry, schema, plugin, servers }));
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
                let plugin = Plugin::new(entry.component.clone(), &entry.grant, self.world.clone());
                Arc::new(Kind::new(entry, plugin)?)
            }
        };
        self.ready.extend([name, &kind.facts().kind].map(|name| (name.to_owned(), kind.clone())));
        Ok(Some(kind))
    }
}

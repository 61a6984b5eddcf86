//! Kinds made ready to call, in one stack.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use delonix_plan::{Errors, Facts, Schema};
use delonix_sandbox::{Plugin, World};
use sha2::{Digest, Sha256};

use crate::catalogue::{Catalogue, Entry};

pub struct Kind {
    pub entry: Arc<Entry>,
    pub schema: Schema,
    pub plugin: Plugin,
}

impl Kind {
    pub fn facts(&self) -> &Facts {
        self.entry.facts()
    }

    /// Where an id of this Kind means something. What lies inside the project moves with it.
    pub fn scope(&self, id: Option<&str>) -> &str {
        let outside = |id: &str| id.split_once(':').is_some_and(|(_, rest)| rest.starts_with('/'));
        if id.is_some_and(outside) { &MACHINE } else { "the project" }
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
    /// By each spelling that was asked for.
    ready: HashMap<String, Arc<Kind>>,
}

impl Kinds {
    pub fn new(catalogue: Catalogue, world: World) -> Self {
        Self { catalogue, world: Arc::new(world), ready: HashMap::new() }
    }

    pub async fn find(&mut self, name: &str) -> Result<Option<Arc<Kind>>, Errors> {
        if let Some(kind) = self.ready.get(name) {
            return Ok(Some(kind.clone()));
        }
        let Some(entry) = self.catalogue.find(name).await? else { return Ok(None) };
        let kind = match self.ready.get(&entry.facts().kind) {
            Some(kind) => kind.clone(),
            None => {
                let plugin = Plugin::new(entry.component.clone(), &entry.grant, self.world.clone());
                Arc::new(Kind { schema: entry.schema()?, plugin, entry })
            }
        };
        self.ready.extend([name, &kind.facts().kind].map(|name| (name.to_owned(), kind.clone())));
        Ok(Some(kind))
    }
}

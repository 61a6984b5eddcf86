//! The catalogue's Kinds, bound to one stack, here and on the project's machines.

use std::collections::HashMap;
use std::sync::Arc;

use async_trait::async_trait;
use delonix_local::{Authority, RunContext};
use delonix_model::{Code, Diagnostic, Errors, Kind, Kinds, Schema};

use crate::catalogue::{Catalogue, Entry};
use crate::fleet::{Deployment, Fleet};

pub struct BoundKinds {
    pub catalogue: Catalogue,
    pub run: Arc<RunContext>,
    deployment: Deployment,
    /// By each spelling that was asked for.
    ready: HashMap<String, (Arc<Entry>, Arc<Kind>)>,
}

impl BoundKinds {
    pub fn new(catalogue: Catalogue, run: RunContext, fleet: &Fleet) -> Self {
        let deployment = Deployment::new(fleet, catalogue.project(), &run);
        Self { catalogue, run: Arc::new(run), deployment, ready: HashMap::new() }
    }

    /// The same Kinds in another run, with nothing compiled again.
    pub fn rebound(&self, run: RunContext, fleet: &Fleet) -> Result<Self, Diagnostic> {
        let mut kinds = Self::new(self.catalogue.clone(), run, fleet);
        for (name, (entry, kind)) in
            self.ready.iter().filter(|(name, it)| **name == it.1.facts.kind)
        {
            let kind = kinds.bind(entry, kind.schema.clone())?;
            kinds.ready.insert(name.clone(), (entry.clone(), kind));
        }
        Ok(kinds)
    }

    fn bind(&self, entry: &Entry, schema: Arc<Schema>) -> Result<Arc<Kind>, Diagnostic> {
        let Entry { component, grant, has_default_grant, .. } = entry;
        let authority = Authority {
            grant: grant.clone(),
            grantee: entry.grantee(self.catalogue.project()).into(),
            is_default: *has_default_grant,
        };
        let bind = |it: &Authority| delonix_local::bind(component, schema.clone(), it, &self.run);
        let kind = bind(&authority).and_then(|kind| {
            Ok(kind.with_machines(self.deployment.place(entry, authority, &self.run, bind)?))
        });
        kind.map(Arc::new).map_err(|fault| Diagnostic::new(Code::BadComponent, fault.message))
    }
}

#[async_trait]
impl Kinds for BoundKinds {
    async fn find(&mut self, name: &str) -> Result<Option<Arc<Kind>>, Errors> {
        if let Some((_, kind)) = self.ready.get(name) {
            return Ok(Some(kind.clone()));
        }
        let Some(entry) = self.catalogue.find(name).await? else { return Ok(None) };
        let kind = match self.ready.get(&entry.facts().kind) {
            Some((_, kind)) => kind.clone(),
            None => {
                entry.component.warm();
                self.bind(&entry, entry.schema()?.into())?
            }
        };
        for name in [name, &kind.facts.kind] {
            self.ready.insert(name.into(), (entry.clone(), kind.clone()));
        }
        Ok(Some(kind))
    }

    fn unknown(&self, name: &str) -> Diagnostic {
        self.catalogue.unknown(name)
    }

    fn summary(&self) -> String {
        self.catalogue.summary()
    }
}

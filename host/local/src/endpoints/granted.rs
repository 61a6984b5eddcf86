//! The endpoints that one Kind may use.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use delonix_model::Fault;

use super::{EndpointGrant, EndpointInfo, EndpointSet};
use crate::grantee::Grantee;

/// What the capabilities of one Kind have bound of endpoints.
#[derive(Default)]
pub struct EndpointChoice {
    /// The one that all its calls are to go to.
    pub chosen: Option<String>,
    /// By the Kind's names for them.
    pub bound: BTreeMap<String, EndpointInfo>,
    /// The names in `delonix.yaml` of all that it is granted.
    pub granted: BTreeSet<String>,
}

/// The endpoints of one protocol that one Kind may use.
pub(crate) struct Granted<T> {
    interface: &'static str,
    grantee: Grantee,
    grant: EndpointGrant,
    declared: BTreeSet<String>,
    /// By the Kind's names for them.
    by_name: BTreeMap<String, Arc<T>>,
    /// The one that all its calls go to.
    chosen: Option<String>,
}

impl<T: AsRef<EndpointInfo>> Granted<T> {
    pub fn bind(
        interface: &'static str,
        grant: EndpointGrant,
        all: &EndpointSet<T>,
        grantee: &Grantee,
        choice: &mut EndpointChoice,
    ) -> Self {
        let chosen = choice.chosen.clone();
        let mut by_name = BTreeMap::new();
        for (own, name) in grant.pairs() {
            let Some(endpoint) = all.granted.get(name) else { continue };
            choice.granted.insert(name.into());
            let own = if chosen.is_some() { name } else { own };
            if chosen.as_deref().is_none_or(|chosen| chosen == name) {
                by_name.insert(own.to_owned(), endpoint.clone());
                choice.bound.insert(own.into(), T::as_ref(endpoint).clone());
            }
        }
        let (grantee, declared) = (grantee.clone(), all.declared.clone());
        Self { interface, grantee, grant, declared, by_name, chosen }
    }

    /// The name under which records note the endpoint that the Kind calls `asked`.
    pub fn name(&self, asked: &str) -> Option<&str> {
        let found = self.by_name.get_key_value(self.chosen.as_deref().unwrap_or(asked));
        found.map(|(name, _)| name.as_str())
    }

    pub fn get(&self, asked: &str) -> Result<Arc<T>, Fault> {
        let found = self.name(asked).and_then(|name| self.by_name.get(name)).cloned();
        found.ok_or_else(|| self.grant.denial(&self.grantee, self.interface, asked, &self.declared))
    }
}

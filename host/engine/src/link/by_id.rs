//! Finding something by the id of a resource.

use delonix_model::{ArcStr, SmolStr};
use foldhash::HashMap;

/// Values by scope and id.
pub(crate) struct ById<T>(HashMap<SmolStr, HashMap<ArcStr, T>>);

impl<T> Default for ById<T> {
    fn default() -> Self {
        Self(HashMap::default())
    }
}

impl<T> ById<T> {
    pub fn get(&self, scope: &str, id: &str) -> Option<&T> {
        self.0.get(scope)?.get(id)
    }

    /// For a Kind that names an id of another Kind, whose scope it cannot know.
    pub fn in_any_scope(&self, id: &str) -> impl Iterator<Item = &T> {
        self.0.values().filter_map(move |ids| ids.get(id))
    }

    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.0.values().flat_map(HashMap::values)
    }

    pub fn insert(&mut self, scope: &str, id: &ArcStr, value: T) -> Option<T> {
        self.0.entry(scope.into()).or_default().insert(id.clone(), value)
    }

    pub fn in_scopes(&self, id: &str, is_meant: impl Fn(&str) -> bool) -> Option<&T> {
        self.0.iter().find_map(|(scope, ids)| ids.get(id).filter(|_| is_meant(scope)))
    }

    pub fn entry(&mut self, scope: &str, id: &ArcStr) -> &mut T
    where
        T: Default,
    {
        self.0.entry(scope.into()).or_default().entry(id.clone()).or_default()
    }
}

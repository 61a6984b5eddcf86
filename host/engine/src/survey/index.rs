//! Finding a resource by its name, its labels or its id.

use std::collections::{BTreeSet, HashMap};

use delonix_plan::{Key, Labels};

use super::Item;

#[derive(Default)]
pub(crate) struct Names {
    by_key: HashMap<Key, usize>,
    /// Each spelling of a Kind, in small letters, to its name.
    kinds: HashMap<String, String>,
    /// Under the operator, the namespace of all that have one.
    pub home: Option<String>,
}

impl Names {
    pub fn add(&mut self, item: &Item, index: usize) {
        self.by_key.insert(item.key.clone(), index);
        let kind = &item.key.kind;
        if !self.kinds.contains_key(&kind.to_lowercase()) {
            let spellings = item.kind.iter().flat_map(|kind| kind.facts().names());
            let spellings = spellings.chain([kind.as_str()]);
            self.kinds.extend(spellings.map(|name| (name.to_lowercase(), kind.clone())));
        }
    }

    pub fn exact(&self, key: &Key) -> Option<usize> {
        self.by_key.get(key).copied()
    }

    /// A name as people write it. With no namespace, that of the document it stands in is tried first.
    pub fn find(&self, written: &Key, home: Option<&str>) -> Option<usize> {
        let kind = self.kinds.get(&written.kind.to_lowercase())?;
        let in_namespace = |namespace| self.exact(&Key::new(kind, namespace, &written.name));
        let namespace = written
            .namespace
            .as_deref()
            .or(home)
            .or(self.home.as_deref())
            .unwrap_or(Key::DEFAULT_NAMESPACE);
        let may_be_global = written.namespace.is_none() || namespace == Key::DEFAULT_NAMESPACE;
        in_namespace(Some(namespace)).or_else(|| in_namespace(None).filter(|_| may_be_global))
    }
}

/// Items by Kind, and by each label that they have or had.
#[derive(Default)]
pub(crate) struct ByLabel {
    kinds: HashMap<String, Vec<usize>>,
    labels: HashMap<(String, String), BTreeSet<usize>>,
}

impl ByLabel {
    pub fn add(&mut self, item: &Item, index: usize) {
        self.kinds.entry(item.key.kind.clone()).or_default().push(index);
        self.relabel(item, index);
    }

    pub fn relabel(&mut self, item: &Item, index: usize) {
        for label in item.metadata().labels.clone() {
            self.labels.entry(label).or_default().insert(index);
        }
    }

    pub fn of_kind(&self, kind: &str) -> &[usize] {
        self.kinds.get(kind).map_or(&[], Vec::as_slice)
    }

    /// At least those that a selector means. No `kinds` stand for all.
    pub fn candidates(&self, kinds: &[String], labels: &Labels) -> Vec<usize> {
        let with = |label| self.labels.get(&label);
        match labels.clone().into_iter().map(with).min_by_key(|it| it.map_or(0, BTreeSet::len)) {
            Some(rarest) => rarest.into_iter().flatten().copied().collect(),
            None => {
                let meant = self.kinds.iter().filter(|it| kinds.is_empty() || kinds.contains(it.0));
                meant.flat_map(|(_, items)| items).copied().collect()
            }
        }
    }
}

/// Values by scope and id.
pub(crate) struct ById<T>(HashMap<String, HashMap<String, T>>);

impl<T> Default for ById<T> {
    fn default() -> Self {
        Self(HashMap::new())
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

    pub fn insert(&mut self, scope: &str, id: &str, value: T) -> Option<T> {
        self.0.entry(scope.into()).or_default().insert(id.into(), value)
    }

    pub fn in_scopes(&self, id: &str, is_meant: impl Fn(&str) -> bool) -> Option<&T> {
        self.0.iter().find_map(|(scope, ids)| ids.get(id).filter(|_| is_meant(scope)))
    }

    pub fn entry(&mut self, scope: &str, id: &str) -> &mut T
    where
        T: Default,
    {
        self.0.entry(scope.into()).or_default().entry(id.into()).or_default()
    }
}

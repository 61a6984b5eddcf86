//! Finding a resource by its name.

use std::collections::BTreeSet;

use delonix_model::{Key, Kind};
use foldhash::HashMap;

#[derive(Default)]
pub(crate) struct Names {
    by_key: HashMap<Key, usize>,
    /// Each spelling of a Kind, in small letters, to its name.
    kinds: HashMap<String, String>,
    /// The last that was new to `kinds`.
    last_kind: String,
    pub machines: BTreeSet<String>,
    /// Under the operator, the namespace of all that have one.
    pub home: Option<String>,
}

impl Names {
    pub fn add(&mut self, key: &Key, of: Option<&Kind>, index: usize) {
        self.by_key.insert(key.clone(), index);
        if let Some(machine) = key.machine().filter(|it| !self.machines.contains(*it)) {
            self.machines.insert(machine.into());
        }
        let kind = &key.kind;
        if *kind != self.last_kind && !self.kinds.contains_key(&kind.to_lowercase()) {
            self.last_kind.clone_from(kind);
            let spellings = of.iter().flat_map(|kind| kind.facts().names());
            let spellings = spellings.chain([kind.as_str()]);
            self.kinds.extend(spellings.map(|name| (name.to_lowercase(), kind.clone())));
        }
    }

    pub fn exact(&self, key: &Key) -> Option<usize> {
        self.by_key.get(key).copied()
    }

    /// A name as people write it. The machine and the namespace of the document that it stands in are
    /// tried first, unless it has its own.
    pub fn find(&self, written: &Key, user: Option<&Key>) -> Option<usize> {
        let home = user.and_then(|it| it.namespace.as_deref());
        let beside = user.and_then(Key::machine).filter(|_| written.machine().is_none());
        let beside = beside.and_then(|machine| self.find_in(&written.on(Some(machine)), home));
        beside.or_else(|| self.find_in(written, home))
    }

    fn find_in(&self, written: &Key, home: Option<&str>) -> Option<usize> {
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

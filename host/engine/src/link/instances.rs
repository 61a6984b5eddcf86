//! The instances of modules, which references and `dependsOn` may name as if they were resources.

use std::sync::Arc;

use delonix_manifest::Instance;
use delonix_model::Key;

use super::names::Names;

#[derive(Default)]
pub(crate) struct Instances {
    names: Names,
    /// Each with its members, and those of the instances inside it.
    all: Vec<(Arc<Instance>, Vec<usize>)>,
}

impl Instances {
    pub fn new(instances: Vec<Arc<Instance>>) -> Self {
        let mut names = Names::default();
        for (index, instance) in instances.iter().enumerate() {
            names.add(&instance.key, Some(&instance.kind), index);
        }
        Self { names, all: instances.into_iter().map(|it| (it, Vec::new())).collect() }
    }

    pub fn add_member(&mut self, origins: &[Key], member: usize) {
        for index in origins.iter().filter_map(|key| self.names.exact(key)) {
            self.all[index].1.push(member);
        }
    }

    /// By a name as people write it.
    pub fn find(&self, written: &Key) -> Option<(&Instance, &[usize])> {
        let (instance, members) = &self.all[self.names.find(written, None)?];
        Some((instance, members))
    }

    /// The same, for a document that may be on a machine.
    pub fn find_for(&self, written: &Key, machine: Option<&str>) -> Option<(&Instance, &[usize])> {
        let machine = written.machine().or(machine);
        self.find(&written.on(machine)).or_else(|| self.find(written))
    }

    pub fn contains(&self, key: &Key) -> bool {
        self.names.exact(key).is_some()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Instance> {
        self.all.iter().map(|(instance, _)| &**instance)
    }
}

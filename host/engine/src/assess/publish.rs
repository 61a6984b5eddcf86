//! Keeping the outputs of lookups and instances in the state, for `output` and for other stacks.

use std::collections::HashSet;

use delonix_manifest::{Instance, Origin};
use delonix_model::{Fields, Key, Packed, Record, ThinVec};

use super::resolve::Resolver;
use super::{Assessment, Item, Turn};
use crate::request::{Goal, Request};

impl Assessment {
    /// The records that are to change, once an apply has ended.
    pub(crate) fn publications(&self, request: &Request) -> Vec<(Key, Option<Record>)> {
        let (graph, scrubber) = (&self.graph, self.graph.stack.scrubber());
        if graph.stack.scope.serves_strangers || graph.stack.keyless {
            return Vec::new();
        }
        let lookups =
            self.items.iter().filter(|it| it.is_lookup() && !it.left_out && it.problem.is_none());
        let lookups = lookups.filter_map(|item| {
            let outputs = item.observed.as_ref()?.outputs.clone();
            let sensitive = item.sensitive_outputs(&outputs, scrubber).into();
            Some((&item.key, record(&item.declared.as_ref()?.origin, outputs.open(), sensitive)))
        });
        let behind = self.items.iter().filter(|it| !it.stands());
        let behind = HashSet::<_>::from_iter(behind.flat_map(|it| it.origins()));
        let instances = graph
            .instances
            .iter()
            .map(|it| (&it.key, self.record_of(it, behind.contains(&it.key))));
        let changed = lookups
            .chain(instances)
            .filter(|(key, record)| graph.published.get(*key) != Some(record));

        let recorded = self.items.iter().filter_map(|item| Some((item, item.record.as_ref()?)));
        let in_use = std::cell::LazyCell::new(|| {
            HashSet::<_>::from_iter(
                recorded.flat_map(|(item, record)| record.origins.iter().chain([&item.key])),
            )
        });
        let is_whole = !graph.incomplete
            && !graph.is_partial()
            && request.only.is_none()
            && request.target.is_empty();
        let is_gone = |(key, record): &(&Key, &Record)| {
            let is_declared = graph.instances.contains(key) || self.declares(key);
            let was_read = request.goal == Goal::Nothing || graph.unread_file(record).is_none();
            is_whole && was_read && !is_declared && !in_use.contains(key)
        };
        let gone = graph.published.iter().filter(is_gone).map(|(key, _)| (key.clone(), None));
        changed.map(|(key, record)| (key.clone(), Some(record))).chain(gone).collect()
    }

    /// An output that rests on something which was not applied stays as it was. One that is made of
    /// inputs alone rests on all the members.
    fn record_of(&self, instance: &Instance, is_behind: bool) -> Record {
        let earlier = self.graph.published.get(&instance.key).cloned().unwrap_or_default();
        let (mut outputs, mut sensitive) = (Fields::new(), ThinVec::new());
        for (name, written) in
            instance.outputs.get().and_then(|it| it.as_object()).into_iter().flatten()
        {
            let mut resolver = Resolver::new(self, None);
            let now = resolver.settle(written.clone()).ok().flatten().filter(|_| {
                match resolver.sources() {
                    [] => !is_behind,
                    sources => sources.iter().all(|&it| self.items[it].stands()),
                }
            });
            let is_sensitive =
                now.as_ref().map_or(earlier.sensitive_outputs.contains(name), |it| {
                    resolver.is_sensitive || self.graph.stack.scrubber().finds_in(it)
                });
            outputs.extend(
                now.or_else(|| earlier.outputs.open().remove(name)).map(|it| (name.clone(), it)),
            );
            sensitive.extend(is_sensitive.then(|| name.clone()));
        }
        record(&instance.origin, outputs, sensitive)
    }
}

impl Item {
    /// Whether it is known to be as its document says, if it has one.
    fn stands(&self) -> bool {
        let was_seen = !self.left_out || self.turn == Turn::Resting;
        self.lasting().is_some() && self.problem.is_none() && was_seen || self.declared.is_none()
    }
}

fn record(origin: &Origin, outputs: Fields, sensitive_outputs: ThinVec<String>) -> Record {
    let (file, outputs) = (origin.file.clone(), Packed::checked(&outputs).unwrap_or_default());
    Record { unowned: true, outputs, sensitive_outputs, file, ..Record::default() }
}

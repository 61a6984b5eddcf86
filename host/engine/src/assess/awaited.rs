//! The resources that endpoints and machines wait for: one starts the server, or holds the credential.

use delonix_expr::{Failure, Reference, Resolved};
use delonix_manifest::Declared;
use delonix_model::{Awaited, Diagnostic, Key, ThinVec};
use delonix_plan::Action;
use serde_json::Value;

use super::{Assessment, Item, Resolver};

/// An output that says where a machine is.
pub struct Whereabouts {
    /// `None` until what it comes of is made.
    pub value: Option<Value>,
    /// The resources that it comes of.
    pub makers: Vec<Key>,
}

impl Assessment {
    /// Fails for a sensitive one, which would end up on a command line.
    pub fn whereabouts(&self, reference: &Reference) -> Result<Whereabouts, Failure> {
        let mut resolver = Resolver::new(self, None);
        let resolved = resolver.resolve(reference)?;
        if resolver.is_sensitive {
            return Err("it is sensitive".into());
        }
        let makers = Vec::from_iter(resolver.sources().iter().map(|&it| &self.items[it]));
        let is_unmade = |it: &&Item| {
            let is_applied = it.record.as_ref().is_some_and(|record| record.applied.is_some());
            match it.due() {
                Some(action) => matches!(action, Action::Create | Action::Replace),
                None => !is_applied && !it.is_lookup(),
            }
        };
        let value = match resolved {
            Resolved::Value(value) if !makers.iter().any(is_unmade) => Some(value),
            _ => None,
        };
        Ok(Whereabouts { value, makers: makers.iter().map(|it| it.key.clone()).collect() })
    }

    pub(super) fn awaited_edges(&self, user: &Declared) -> Vec<Result<usize, Diagnostic>> {
        let help = "its endpoint or its machine in delonix.yaml waits for that";
        let edge = |key| self.dependency(key, &user.key).map_err(|error| error.help(help));
        let is_itself =
            |edge: &Result<usize, _>| edge.as_ref().is_ok_and(|&it| self.items[it].key == user.key);
        user.kind.awaits.iter().map(edge).filter(|edge| !is_itself(edge)).collect()
    }

    /// Each with its name in `delonix.yaml`.
    pub(super) fn awaited_by<'a>(
        &'a self,
        item: &'a Item,
    ) -> impl Iterator<Item = (&'a Key, usize)> {
        let written = item.kind.iter().flat_map(|kind| &kind.awaits);
        let find = |key| Some((key, self.graph.names.find(key, Some(&item.key))?));
        written.filter_map(find).filter(|(_, source)| self.items[*source].key != item.key)
    }

    /// What the host needs of them, to call the item's server.
    pub(super) fn awaited(&self, item: &Item) -> ThinVec<Awaited> {
        let describe = |(key, source): (&Key, usize)| {
            let source = &self.items[source];
            let is_starting =
                source.is_done && source.verdict.action.is_change() && !source.verdict.on_paper;
            Awaited { key: key.clone(), outputs: source.outputs(), is_starting }
        };
        self.awaited_by(item).map(describe).collect()
    }

    /// Whether its server is yet to be made, so that there is nobody to ask.
    pub(super) fn lacks_server(&self, item: &Item) -> bool {
        self.awaited_by(item).any(|(_, source)| {
            matches!(self.items[source].due(), Some(Action::Create | Action::Replace))
        })
    }
}

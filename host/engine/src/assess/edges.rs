//! The dependency graph: references, `dependsOn`, and what each Kind asks for.

use std::collections::BTreeSet;

use delonix_expr::{Reference, Segment};
use delonix_manifest::Declared;
use delonix_model::{Code, Dependency, Diagnostic, Key, ThinVec};
use delonix_plan::leave;

use super::{Assessment, Item};

impl Assessment {
    /// Adds the edges that the manifests name.
    pub(super) fn link_named(&mut self) {
        for index in 0..self.items.len() {
            let Some(declared) = &self.items[index].declared else { continue };
            let (mut named, mut errors) = (ThinVec::new(), Vec::new());
            for edge in self.named_edges(declared) {
                match edge {
                    Ok(source) => named.push(source),
                    Err(error) => errors.push(error.of(&declared.key)),
                }
            }
            let recorded = self.items[index].record.iter().filter(|_| declared.is_restored);
            named.extend(recorded.flat_map(|it| &it.edges).filter_map(|key| self.index_of(key)));
            self.report_missing(errors);
            named.sort_unstable();
            named.dedup();
            self.items[index].after.clone_from(&named);
            self.items[index].named = named;
        }
    }

    fn named_edges<'a>(
        &'a self,
        user: &'a Declared,
    ) -> impl Iterator<Item = Result<usize, Diagnostic>> {
        let references = user.references.iter().filter(|(reference, _)| reference.root == "ref");
        let references = references.map(|(reference, pointer)| {
            let source = self.source_of(reference, &user.key).map(|(source, _)| source);
            source.map_err(|error| error.at(user.place_of(reference, pointer)))
        });
        let listed = user.metadata.depends_on.iter().enumerate().map(|(position, written)| {
            let key =
                written.parse().map_err(|problem: String| Diagnostic::new(Code::BadValue, problem));
            let source = key.and_then(|key| self.dependency(&key, &user.key));
            source.map_err(|error| {
                error.at(user.origin.value(&format!("/metadata/dependsOn/{position}")))
            })
        });
        references.chain(listed).chain(self.secret_edges(user))
    }

    /// Splits `${ref.Kind/name.OUTPUT}`. A name may hold dots, so the longest that exists is meant.
    pub(super) fn source_of<'a>(
        &self,
        reference: &'a Reference,
        user: &Key,
    ) -> Result<(usize, &'a [Segment]), Diagnostic> {
        let field = |segment: &'a Segment| match segment {
            Segment::Field(field) => Some(field.as_str()),
            Segment::Index(_) => None,
        };
        let fields: Vec<&str> = reference.path.iter().map_while(field).take(128).collect();
        let key = |length: usize| fields[..length].join(".").parse::<Key>().ok();
        let likeliest = fields.len().saturating_sub(1).max(fields.len().min(1));
        let mut lengths = (1..=likeliest).rev().chain([fields.len()]);
        let find = |length| {
            Some((self.graph.names.find(&key(length)?, user.namespace.as_deref())?, length))
        };
        let length = match lengths.find_map(find) {
            Some((index, length)) if self.stays(&self.items[index]) => {
                return Ok((index, &reference.path[length..]));
            }
            found => found.map_or(likeliest, |(_, length)| length),
        };
        let key = key(length).ok_or_else(|| {
            Diagnostic::new(
                Code::BadReference,
                format!("{reference} is not ${{ref.Kind/name.OUTPUT}}"),
            )
        })?;
        Ok((self.dependency(&key, user)?, &reference.path[length..]))
    }

    pub(crate) fn dependency(&self, written: &Key, user: &Key) -> Result<usize, Diagnostic> {
        let missing = |why| {
            Diagnostic::about(
                user,
                Code::MissingDependency,
                format!("needs {written}, which {why}"),
            )
        };
        match self.graph.names.find(written, user.namespace.as_deref()) {
            Some(index) if self.stays(&self.items[index]) => Ok(index),
            Some(_) => Err(missing("is no longer declared, and would be pruned")),
            None => Err(self.suggest(written, missing("is not declared"))),
        }
    }

    pub(super) fn stays(&self, item: &Item) -> bool {
        match (&item.declared, &item.record, &item.kind) {
            _ if item.is_foreign => true,
            (Some(_), ..) => true,
            (None, Some(record), Some(kind)) => {
                leave(record, kind.facts().reach(), self.graph.prune)
                    .is_some_and(|it| !it.action.is_change())
            }
            (None, record, _) => record.is_some() && !self.graph.prune,
        }
    }

    fn report_missing(&mut self, mut errors: Vec<Diagnostic>) {
        errors.retain(|error| !(self.graph.incomplete && error.code == Code::MissingDependency));
        self.errors.extend(errors);
    }

    /// Adds the edges that the Kinds ask for, and gives the items whose edges changed.
    pub(super) fn link(&mut self, batch: &[usize]) -> Vec<usize> {
        let mut changed = Vec::new();
        for &index in batch {
            if self.items[index].is_guard() {
                self.link_guarded(index);
            }
            let item = &self.items[index];
            let mut after = item.guards.clone();
            for dependency in item.wanted.after.iter() {
                after.extend(self.matches(item, dependency));
            }
            after.retain(|&source| source != index);
            match item.guarded.is_empty() {
                true => after.extend(item.named.iter().copied()),
                false => after.extend(self.named_by(item)),
            }
            after.sort_unstable();
            after.dedup();
            if after != item.after {
                self.items[index].after = after;
                changed.push(index);
            }
        }
        changed
    }

    pub(crate) fn matches(&self, item: &Item, dependency: &Dependency) -> Vec<usize> {
        let find = |key| {
            let found = self.graph.names.find(key, item.key.namespace.as_deref());
            found.filter(|&index| self.stays(&self.items[index]))
        };
        match dependency {
            Dependency::Claimant(id) | Dependency::Maker(id) => {
                self.claimants.in_any_scope(id).copied().collect()
            }
            Dependency::OneOf(keys) => {
                let found = keys.iter().filter_map(find);
                let others = found.filter(|&index| self.items[index].key != item.key);
                others.collect::<BTreeSet<_>>().into_iter().collect()
            }
            Dependency::FirstOf(keys) => Vec::from_iter(keys.iter().find_map(find)),
            Dependency::Selected { kinds, namespace, labels } => {
                let selected = |other: &Item| {
                    let has = |(name, value)| other.metadata().labels.get(name) == Some(value);
                    (kinds.is_empty() || kinds.contains(&other.key.kind))
                        && (namespace.is_none() || *namespace == other.key.namespace)
                        && labels.iter().all(has)
                        && self.stays(other)
                };
                let mut found = self.labels.candidates(kinds, labels);
                found.retain(|&index| selected(&self.items[index]));
                found
            }
        }
    }
}

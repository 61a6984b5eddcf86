//! The dependency graph: references, `dependsOn`, and what each Kind asks for.

use std::collections::BTreeSet;

use delonix_expr::{Reference, Segment};
use delonix_manifest::{Declared, keys_and_paths};
use delonix_model::{Code, Dependency, Diagnostic, Key, ThinVec, project_path};
use delonix_plan::leave;

use super::{Assessment, Item};

impl Assessment {
    /// Adds the edges that the manifests name.
    pub(super) fn link_named(&mut self) {
        for index in 0..self.items.len() {
            let Some(declared) = &self.items[index].declared else { continue };
            let (mut named, mut errors, mut is_postponed) = (ThinVec::new(), Vec::new(), false);
            for edge in self.named_edges(declared) {
                match edge {
                    Ok(Some(source)) => named.push(source),
                    Ok(None) => is_postponed = true,
                    Err(error) => errors.push(declared.blame(error.of(&declared.key))),
                }
            }
            let recorded = self.items[index].record.iter().filter(|_| declared.is_restored);
            named.extend(recorded.flat_map(|it| &it.edges).filter_map(|key| self.index_of(key)));
            self.report_missing(errors);
            named.sort_unstable();
            named.dedup();
            self.items[index].after.clone_from(&named);
            (self.items[index].named, self.items[index].is_postponed) = (named, is_postponed);
        }
    }

    /// Whether the field holds the id of a neighbour, and the source is none.
    fn is_foreign_id(&self, source: usize, user: &Declared, pointer: &str) -> bool {
        let (source, ours) = (&self.items[source], &user.kind);
        let field = pointer.split('/').nth(1).unwrap_or_default();
        source.kind.as_ref().is_some_and(|theirs| {
            theirs.chosen_endpoint != ours.chosen_endpoint
                && theirs.scope(None) != ours.scope(None)
                && ours.schema.json()["properties"][field]["x-delonix-refers-to"]
                    == format!("{}.id", source.key.kind)
        })
    }

    /// `None` stands for a resource that a late document may give.
    fn named_edges(&self, user: &Declared) -> Vec<Result<Option<usize>, Diagnostic>> {
        let mut edges = Vec::from_iter(
            self.secret_edges(user)
                .into_iter()
                .chain(self.awaited_edges(user))
                .map(|it| it.map(Some)),
        );
        // What an instance's output rests on shows when it is filled in.
        let is_direct = |it: &Reference| {
            it.root == "ref"
                && !it.path.is_empty()
                && self.instance_of(it, user.key.machine()).is_none()
        };
        for (reference, pointer) in user.references.iter().filter(|(it, _)| is_direct(it)) {
            edges.push(match self.source_of(reference, &user.key) {
                Ok((source, _)) if self.is_foreign_id(source, user, pointer) => {
                    let problem = format!(
                        "takes the id of {}, which is on another server",
                        self.items[source].key
                    );
                    let error = Diagnostic::about(&user.key, Code::BadReference, problem);
                    Err(error.help("give both the same `metadata.endpoint`").at(user.origin.name()))
                }
                Ok((source, _)) => Ok(Some(source)),
                Err(_)
                    if keys_and_paths(&reference.path)
                        .any(|(key, _)| self.graph.may_come(&key)) =>
                {
                    Ok(None)
                }
                Err(error) => Err(error.at(user.place_of(reference, pointer))),
            });
        }
        for (position, written) in user.metadata.depends_on.iter().enumerate() {
            let locate = |error: Diagnostic| {
                error.at(user.origin.value(&format!("/metadata/dependsOn/{position}")))
            };
            let key: Key = match written.parse() {
                Ok(key) => key,
                Err(problem) => {
                    edges.push(Err(locate(Diagnostic::new(Code::BadValue, problem))));
                    continue;
                }
            };
            let mut copies = self.graph.copies(&key, Some(&user.key));
            copies.retain(|&it| self.stays(&self.items[it]));
            match (
                self.graph.instances.find_for(&key, user.key.machine()),
                self.graph.may_come(&key),
            ) {
                _ if !copies.is_empty() => edges.extend(copies.into_iter().map(|it| Ok(Some(it)))),
                (Some((instance, members)), _) => {
                    edges.extend(members.iter().map(|&it| Ok(Some(it))));
                    edges.extend(
                        self.graph
                            .late
                            .iter()
                            .filter(|it| it.origins().contains(&instance.key))
                            .map(|_| Ok(None)),
                    );
                }
                (None, true) => edges.push(Ok(self.dependency(&key, &user.key).ok())),
                (None, false) => {
                    edges.push(self.dependency(&key, &user.key).map(Some).map_err(locate))
                }
            }
        }
        edges
    }

    /// Splits `${ref.Kind/name.OUTPUT}`. A name may hold dots, so the longest that exists is meant.
    pub(super) fn source_of<'a>(
        &self,
        reference: &'a Reference,
        user: &Key,
    ) -> Result<(usize, &'a [Segment]), Diagnostic> {
        let mut readings = keys_and_paths(&reference.path);
        let exists = |(key, _): &(Key, _)| self.graph.names.find(key, Some(user)).is_some();
        let (key, path) =
            readings.clone().find(exists).or_else(|| readings.next()).ok_or_else(|| {
                Diagnostic::new(
                    Code::BadReference,
                    format!("{reference} is not ${{ref.Kind/name.OUTPUT}}"),
                )
            })?;
        Ok((self.dependency(&key, user)?, path))
    }

    pub(crate) fn dependency(&self, written: &Key, user: &Key) -> Result<usize, Diagnostic> {
        let missing = |why| {
            Diagnostic::about(
                user,
                Code::MissingDependency,
                format!("needs {written}, which {why}"),
            )
        };
        match self.graph.names.find(written, Some(user)) {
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
            let mut after = item.rare.guards.clone();
            for dependency in item.wanted.after.iter() {
                after.extend(self.matches(item, dependency));
            }
            after.retain(|&source| source != index);
            match item.rare.guarded.is_empty() {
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
            let found = self.graph.names.find(key, Some(&item.key));
            found.filter(|&index| self.stays(&self.items[index]))
        };
        let is_beside = |&index: &usize| self.items[index].key.machine() == item.key.machine();
        match dependency {
            Dependency::Claimant(id) | Dependency::Maker(id) => {
                let is_meant = |index: &usize| {
                    is_beside(index)
                        || project_path(id).is_some() && self.items[*index].key.machine().is_none()
                };
                self.claimants.in_any_scope(id).copied().filter(is_meant).collect()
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
                found.retain(is_beside);
                found.retain(|&index| selected(&self.items[index]));
                found
            }
        }
    }
}

//! Checks that need all the verdicts, made before the first change.

use std::collections::{BTreeMap, BTreeSet};

use delonix_plan::{Action, Code, Consent, Diagnostic, Errors, Key, Record, cycles};

use super::index::ById;
use super::{Item, Survey};

pub(super) const ONE_DOCUMENT: &str = "the two describe one resource; change one, or take it out";

impl Survey {
    pub(super) fn review(&mut self) {
        self.check_needs();
        self.check_old_names();
        self.check_cycles();
        self.check_claims();
        self.check_displaced();
        self.check_observed_ids();
    }

    /// A document may name an orphan, but not the old name of what has moved.
    fn check_old_names(&mut self) {
        for item in &self.items {
            for old in item.named.iter().map(|&source| &self.items[source]) {
                let Some(new) = old.moved_to else { continue };
                let problem = format!("needs {}, which is now {}", old.key, self.items[new].key);
                self.errors
                    .push(item.error(Code::MissingDependency, problem).help("write the new name"));
            }
        }
    }

    fn check_cycles(&mut self) {
        let items = self.items.iter().enumerate();
        let edges = items.flat_map(|(index, item)| item.after.iter().map(move |&to| (index, to)));
        let groups = self.groups();
        let through_groups = groups.iter().zip(self.items.len()..).flat_map(|(group, node)| {
            let users = group.users.iter().map(move |&user| (user, node));
            users.chain(group.staying.iter().map(move |&member| (node, member)))
        });
        for mut circle in cycles(self.items.len() + groups.len(), edges.chain(through_groups)) {
            circle.retain(|&node| node < self.items.len());
            circle.sort_unstable();
            let Some((&first, others)) = circle.split_first() else { continue };
            let names: Vec<_> =
                others.iter().take(10).map(|&it| self.items[it].key.to_string()).collect();
            let problem = match others.len() {
                0 => "depends on itself".into(),
                1..=10 => format!("depends on itself, through {}", names.join(", ")),
                all => {
                    format!("depends on itself, through {} and {} more", names.join(", "), all - 10)
                }
            };
            self.errors.push(self.items[first].error(Code::Cycle, problem));
        }
    }

    /// An id can be taken only from a resource that gives it up.
    fn check_displaced(&mut self) {
        for index in self.indices(|item| item.verdict.displaces.is_some()) {
            let Some(holder) = self.displaced(index).map(|holder| &self.items[holder]) else {
                continue;
            };
            let item = &self.items[index];
            let problem = format!("claims the id that {} holds", holder.key);
            if let Some(file) = self.unread_file(holder) {
                let error = item.error(Code::DuplicateId, problem);
                self.errors
                    .push(error.help(format!("that was declared in {file}, which was not read")));
            } else if !holder.must_remove() && holder.verdict.action != Action::Orphan {
                let error = item.error(Code::DuplicateId, problem);
                self.items[index].give_up(error.help(ONE_DOCUMENT));
            }
        }
    }

    fn check_observed_ids(&mut self) {
        let mut seen = ById::default();
        let mut finders =
            self.indices(|item| item.verdict.action.is_change() && item.wanted.id.is_none());
        // What an interrupted create has left is its own first.
        finders.sort_by_key(|&index| self.items[index].verdict.adopts);
        for index in finders {
            let item = &self.items[index];
            let takes_it = item.declared.is_some() && item.verdict.displaces.is_none();
            let id = item.found_by_name().filter(|_| takes_it);
            let (Some(kind), Some(id)) = (&item.kind, id) else { continue };
            if let Some(rival) = seen.insert(kind.scope(Some(id)), id, index) {
                let error = item.error(
                    Code::DuplicateId,
                    format!("and {} are both {id}", self.items[rival].key),
                );
                self.items[index].give_up(error.help(ONE_DOCUMENT));
            }
        }
    }

    pub fn displaced(&self, index: usize) -> Option<usize> {
        self.index_of(self.items[index].verdict.displaces.as_ref()?)
    }

    /// The manifest that may still declare an orphan.
    pub(super) fn unread_file<'a>(&self, item: &'a Item) -> Option<&'a str> {
        let file = item.record.as_ref().filter(|_| item.is_orphan())?.file.as_deref()?;
        let is_gone = || matches!(self.project.dir.join(file).try_exists(), Ok(false));
        (!self.files_read.contains(file) && !is_gone()).then_some(file)
    }

    /// Why `--prune` cannot be trusted: an orphan may only look like one.
    pub fn unsafe_prune(&self) -> Errors {
        if !self.any_given {
            let error = Diagnostic::new(Code::UnsafePrune, "--prune was given no documents");
            return error.help("to remove everything that the stack owns, use `destroy`").into();
        }
        self.unread_files(|file| format!("add `-f {file}`, or delete that file"))
    }

    /// Why `destroy -f` is refused: it would remove more than those files declare.
    pub fn beyond_the_files(&self) -> Errors {
        self.unread_files(|_| "`destroy` takes the whole stack; to do that, leave `-f` out".into())
    }

    fn unread_files(&self, help: impl Fn(&str) -> String) -> Errors {
        let mut unread = BTreeMap::new();
        for item in &self.items {
            unread.extend(self.unread_file(item).map(|file| (file, &item.key)));
        }
        let refuse = |(file, key)| {
            let problem = format!("would be removed, but it came from {file}, which was not read");
            Diagnostic::about(key, Code::UnsafePrune, problem).help(help(file))
        };
        unread.into_iter().map(refuse).collect()
    }

    /// `--replace` allows a replace, and does not force one as Terraform's does.
    pub fn needs_no_replace(&self, key: &Key) -> Option<Diagnostic> {
        let item = &self.items[self.index_of(key)?];
        let is_idle = item.verdict.action == Action::Noop
            && item.after.iter().all(|&it| self.items[it].lasting().is_some());
        let warning =
            Diagnostic::about(key, Code::Usage, "has not changed, so --replace does nothing");
        let removes = item.kind.as_ref().is_some_and(|it| it.facts().reach().limit().is_none());
        let help = match removes {
            true => format!("to make it again, `delete {key}` and apply"),
            false => {
                format!("its Kind removes nothing; to apply it afresh, `forget {key}` and apply")
            }
        };
        is_idle.then(|| warning.help(help))
    }

    pub fn owns_nothing(&self) -> Diagnostic {
        let warning =
            Diagnostic::new(Code::EmptyStack, format!("the stack `{}` owns nothing", self.stack));
        let others: BTreeSet<_> = self.other_stacks.values().map(String::as_str).collect();
        match others.is_empty() {
            true => warning.help("is this the project's directory? -C names another"),
            false => warning.help(format!(
                "--stack or --env picks one of: {}",
                Vec::from_iter(others).join(", ")
            )),
        }
    }

    /// Refusals for ids that were recorded on another machine, or for another endpoint.
    pub fn strayed(&self) -> Errors {
        let mut told = BTreeSet::new();
        let refuse = |item: &Item| {
            let scopes = || Some((item.key.kind.clone(), item.record.as_ref()?.scope.clone()));
            self.is_astray(item).filter(|_| told.insert(scopes()))
        };
        self.items.iter().filter_map(refuse).collect()
    }

    pub(super) fn is_astray(&self, item: &Item) -> Option<Diagnostic> {
        let Some(dir) = self.other_data_dir(item) else { return item.strayed() };
        let here = self.project.data_dir.display();
        let problem = format!("has its data in {dir}, and this run's data directory is {here}");
        Some(Diagnostic::about(&item.key, Code::ScopeChanged, problem).help(format!(
            "set DELONIX_DATA={dir}; or move the data here, and apply with `--rehome`"
        )))
    }

    /// Takes it that every remembered id means the same here as where it was recorded.
    pub fn rehome(&mut self) -> Vec<usize> {
        let mut changed = Vec::new();
        for index in 0..self.items.len() {
            if let Item { kind: Some(kind), record: Some(record), .. } = &self.items[index]
                && !kind.is_home_of(record)
            {
                self.remember(index, Some(kind.at_home(record)));
                changed.push(index);
            }
            let item = &self.items[index];
            let dir = self.other_data_dir(item).zip(item.record.as_ref());
            if let Some(record) = dir.and_then(|(dir, record)| self.in_this_data_dir(record, &dir))
            {
                self.remember(index, Some(record));
                changed.push(index);
            }
        }
        changed
    }

    /// The orphans that someone has asked to remove: by `destroy` or `delete`, or by deleting the
    /// object that declared them to the operator.
    pub fn named_for_removal(&self) -> BTreeSet<Key> {
        if self.any_given && !self.project.serves_strangers {
            return BTreeSet::new();
        }
        let declared = self.items.iter().filter(|item| item.declared.is_some());
        let sources = BTreeSet::from_iter(declared.filter_map(|item| item.origins().last()));
        let is_named = |item: &&Item| {
            item.is_orphan() && item.origins().last().is_none_or(|it| !sources.contains(it))
        };
        self.items.iter().filter(is_named).map(|item| item.key.clone()).collect()
    }

    /// What `apply` would refuse of one item.
    pub fn refusals(&self, index: usize, consent: &Consent) -> Errors {
        let item = &self.items[index];
        let mut refusals = consent.refusals(&item.key, &item.verdict, &item.lifecycle());
        let holder = self.displaced(index).map(|holder| &self.items[holder]);
        if let Some(holder) = holder.filter(|holder| holder.verdict.action == Action::Orphan) {
            let problem = format!("needs the place of {}, which is no longer declared", holder.key);
            let help = if self.prune {
                "its Kind cannot remove it; `forget` it"
            } else {
                "to remove it, add `--prune`"
            };
            refusals.push(Diagnostic::about(&item.key, Code::NeedsPrune, problem).help(help));
        }
        refusals.into_iter().map(|refusal| item.locate(refusal)).collect()
    }
}

impl Item {
    fn strayed(&self) -> Option<Diagnostic> {
        let (kind, record) = (self.kind.as_ref()?, self.record.as_ref()?);
        (!kind.is_home_of(record)).then(|| {
            let place = |record: &Record| match record.endpoints.is_empty() {
                true => record.scope.clone(),
                false => Vec::from_iter(record.endpoints.values().cloned()).join(", "),
            };
            let (there, here) = (place(record), place(&kind.at_home(record)));
            let problem = format!("was made on {there}, and this run is on {here}");
            Diagnostic::about(&self.key, Code::ScopeChanged, problem).help(
                "if these are one and the same, apply with `--rehome`; if not, use another stack or \
                 state, or `forget` the resource",
            )
        })
    }
}

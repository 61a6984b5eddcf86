//! `metadata.movedFrom`: a move that a document asks for, where no id would show it.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashSet};

use delonix_manifest::Instance;
use delonix_model::{Code, Diagnostic, Key, Record};

use super::recording::identified;
use super::{Assessment, Item};

impl Assessment {
    /// Comes before any Kind is asked, since the Kinds must be told where the data is kept.
    pub(super) fn follow_named_moves(&mut self) {
        let (mut former, may_move) =
            (Vec::new(), |it: &Item| it.former_name().is_some() || it.moved_instance().is_some());
        let (moving, origins) =
            (self.indices(|it| may_move(it) && !it.is_lookup()), OnceCell::new());
        for index in moving {
            self.choose_former_name(index);
            let origins = origins.get_or_init(|| self.recorded_origins());
            let mut around = self.items[index]
                .origins()
                .iter()
                .rev()
                .filter_map(|it| self.graph.instances.find(it));
            let followed = around.try_for_each(|it| self.check_instance_move(index, it.0, origins));
            match followed.and_then(|()| self.follow_named_move(index)) {
                Ok(key) => former.extend(key.map(|key| (index, key))),
                Err(error) => self.errors.push(error),
            }
        }
        self.assign_data_keys(former);
    }

    /// Of the names that a member may have had, it takes the one that the state knows.
    fn choose_former_name(&mut self, index: usize) {
        let item = &self.items[index];
        let Some(declared) = item.declared.as_ref().filter(|it| it.instance.is_some()) else {
            return;
        };
        let names = declared.former_names();
        let holder = |key: &Key| {
            let found = self.graph.names.find(key, Some(&item.key));
            found.map(|it| &self.items[it]).filter(|it| it.record.is_some())
        };
        let stored = item.record.as_ref().and_then(|it| it.metadata.moved_from.as_deref());
        let chosen = (names.iter().find(|it| Some(&*it.to_string()) == stored))
            .or_else(|| names.iter().find(|it| holder(it).is_some_and(Item::is_orphan)))
            .or_else(|| names.iter().find(|it| item.record.is_none() && holder(it).is_some()));
        if let Some(chosen) = chosen.map(Key::to_string) {
            self.items[index].set_former_name(chosen);
        }
    }

    /// Each instance that the state has members of, and whether those are orphans.
    fn recorded_origins(&self) -> BTreeMap<Key, bool> {
        let mut origins = BTreeMap::new();
        for item in &self.items {
            for origin in item.record.iter().flat_map(|record| &record.origins) {
                *origins.entry(origin.clone()).or_insert(true) &= item.is_orphan();
            }
        }
        origins
    }

    /// Refuses a member of an instance whose `movedFrom` names nothing, and is near to what has left.
    fn check_instance_move(
        &self,
        index: usize,
        instance: &Instance,
        origins: &BTreeMap<Key, bool>,
    ) -> Result<(), Diagnostic> {
        let item = &self.items[index];
        let is_recorded =
            |key: &Key| origins.contains_key(key) || self.graph.names.find(key, None).is_some();
        if instance.former_names.iter().chain([&instance.key]).any(is_recorded) {
            return Ok(());
        }
        let near = |former: &Key| {
            let left = origins.iter().filter(|(_, has_left)| **has_left).map(|(key, _)| key);
            let left = Vec::from_iter(left.filter(|it| it.kind == former.kind && **it != *former));
            let name = delonix_expr::suggest(&former.name, left.iter().map(|it| it.name.as_str()));
            name.map(|it| former.with_name(it))
                .or_else(|| self.orphan_near(&former.kind, &former.name).cloned())
        };
        let Some(near) = instance.former_names.iter().find_map(near) else { return Ok(()) };
        let problem = format!(
            "cannot be moved with {}: the stack has nothing of the name in its `movedFrom`",
            instance.key
        );
        let error = Diagnostic::about(&item.key, Code::BadMove, problem);
        Err(error
            .at(instance.origin.value("/metadata/movedFrom"))
            .help(format!("did you mean `{near}`? If not, take `movedFrom` out")))
    }

    /// Gives the former name, if the resource's data would be kept under that.
    fn follow_named_move(&mut self, index: usize) -> Result<Option<Key>, Diagnostic> {
        let item = &self.items[index];
        let Some(written) = item.former_name() else { return Ok(None) };
        let refuse = |why: &str| item.bad_move(format!("cannot be moved from {written}: {why}"));
        let key: Key = written.parse().map_err(|problem: String| refuse(&problem))?;
        let facts = item.kind.as_ref().map(|kind| kind.facts());
        if !facts.is_some_and(|it| it.names().any(|name| name.eq_ignore_ascii_case(&key.kind))) {
            return Err(refuse(&format!("that is not a {}", item.key.kind)));
        }
        let old = self.graph.names.find(&key, Some(&item.key));
        let is_elsewhere = |old: &Item| {
            let record = old.record.as_ref().filter(|_| old.key.machine() != item.key.machine());
            record.zip(item.kind.as_ref()).is_some_and(|(record, kind)| !kind.is_home_of(record))
        };
        if old.is_some_and(|old| is_elsewhere(&self.items[old])) {
            return Err(refuse("that is on another machine"));
        }
        let Some(old) = old.filter(|&old| old != index && self.items[old].record.is_some()) else {
            if item.record.is_some() {
                return Ok(None);
            } else if let Some(near) = self.orphan_near(&item.key.kind, &key.name) {
                let help = format!("did you mean `{near}`? If not, take `movedFrom` out");
                return Err(refuse("the stack has no such resource").help(help));
            }
            let namespace = key.namespace.as_ref().or(item.key.namespace.as_ref());
            return Ok(Some(Key::new(&item.key.kind, namespace.map(String::as_str), &key.name)));
        };
        let former = &self.items[old];
        let id = |item: &Item| item.record.as_ref().and_then(|record| record.id.clone());
        // The name may have been used again since this move was made.
        let is_done = |record: &Record| {
            record.metadata.moved_from.as_deref() == Some(written)
                || record.data_key.as_ref() == Some(&former.key)
        };
        if item.record.as_ref().is_some_and(|record| is_done(record) || record.id == id(former)) {
            return Ok(None);
        } else if item.record.is_some() && former.is_orphan() {
            return Err(refuse("both exist").help(format!(
                "to keep both, take `movedFrom` out, and rename in two applies if need be\n\
                 if {0} was made by mistake, `delete` it and what needs it; that destroys what {0} \
                 holds, and {1} then takes its place",
                item.key, former.key
            )));
        } else if !former.is_orphan() {
            let help = "apply the rename first, and use the old name again after that";
            return Err(refuse("that is still declared").help(help));
        } else if item
            .kind
            .iter()
            .zip(&former.record)
            .any(|(kind, record)| !kind.is_home_of(record))
        {
            return Err(refuse("that is on another endpoint"));
        } else if let Some(file) = self.unread_file(former) {
            return Err(refuse(&format!("that was declared in {file}, which was not read")));
        } else if former.is_outdated() {
            return Err(refuse("its record could not be upgraded"));
        }
        let kept = former.record.as_ref().and_then(|record| record.data_key.clone());
        let kept = kept.unwrap_or_else(|| former.key.clone());
        let renames = item.kind.as_ref().is_some_and(|kind| kind.renames());
        self.exchange(index, old);
        self.items[index].record.iter_mut().for_each(|record| record.renaming = renames);
        Ok(Some(kept))
    }

    /// A misspelt name would make a new, empty resource in place of the one that was meant.
    fn orphan_near(&self, kind: &str, name: &str) -> Option<&Key> {
        let orphans = self.graph.undeclared.iter().map(|&index| &self.items[index]);
        let mut keys = orphans.filter(|it| it.is_orphan() && it.key.kind == kind).map(|it| &it.key);
        let names = Vec::from_iter(keys.clone().map(|key| key.name.as_str()));
        let near = names.iter().copied().find(|&it| it == name);
        let near = near.or_else(|| delonix_expr::suggest(name, names.iter().copied()))?;
        keys.find(|key| key.name == near)
    }

    /// Data stays under the name that it was made with. A resource whose own name is taken so gets
    /// one with a `~`, which no document can have.
    fn assign_data_keys(&mut self, former: Vec<(usize, Key)>) {
        let mut taken = HashSet::new();
        for item in &mut self.items {
            let kept = item.record.as_ref().and_then(|record| record.data_key.clone());
            taken.extend(kept.clone());
            if item.rare.data_key != kept {
                item.rare.data_key = kept;
            }
        }
        for (index, key) in former {
            if taken.insert(key.clone()) {
                self.items[index].rare.data_key = Some(key);
            }
        }
        if taken.is_empty() {
            return;
        }
        for item in
            self.items.iter_mut().filter(|it| it.rare.data_key.is_none() && it.record.is_none())
        {
            if item.declared.is_some() && taken.contains(&item.key) {
                let numbered = |n| item.key.with_name(&format!("{}~{n}", item.key.name));
                item.rare.data_key = (2..).map(numbered).find(|key| !taken.contains(key));
            }
        }
    }

    /// Refuses to move a record to a document that describes another resource.
    pub(super) fn check_named_move(&mut self, index: usize) {
        let item = &self.items[index];
        // What is named after its instance is replaced, as after any other edit.
        let is_asked = item.moved_instance().is_none() && self.is_named_move(index);
        let Some(record) = item.record.as_ref().filter(|_| is_asked) else {
            return;
        };
        if let (Some(held), Some(wanted)) = (record.id.clone(), item.wanted.id.clone())
            && held != wanted
            && !record.renaming
            && item.problem.is_none()
        {
            if self.follow_server_rename(index).is_some() {
                return;
            }
            let item = &self.items[index];
            let written = item.former_name().unwrap_or_default();
            let problem = format!("cannot be moved from {written}: that is {held}, not {wanted}");
            let help = "keep what decides its id as it was; if that is its name, it cannot be \
                        renamed from here: take `movedFrom` out to make a new one, or, if a server holds it, rename it there first";
            self.reject(index, item.bad_move(problem).help(help).into());
        } else {
            self.follow_server_rename(index);
        }
    }

    /// Gives the record its new id, where the old place is empty and the new one is nobody's.
    fn follow_server_rename(&mut self, index: usize) -> Option<()> {
        let item = &self.items[index];
        let id = item
            .successor
            .as_ref()
            .filter(|_| item.observed.is_none() && item.relocates())?
            .id
            .clone()?;
        let record = item.record.as_deref().filter(|_| self.holder(index, &id).is_none())?;
        let record = Record { applied: Some(item.wanted.fields.clone()), ..record.clone() };
        let record = identified(item.kind.as_ref()?, record, Some(id));
        self.remember(index, Some(record));
        self.items[index].observed = self.items[index].successor.take().map(|found| *found);
        Some(())
    }

    fn is_named_move(&self, index: usize) -> bool {
        let item = &self.items[index];
        let old = &self.items[self.moves.stored(index)];
        old.rare.moved_to == Some(index)
            && (item.former_name().and_then(|written| written.parse::<Key>().ok()))
                .is_some_and(|written| written.name == old.key.name)
    }

    /// Such a move has not been checked against its Kind's answer, or was found wrong.
    pub(super) fn is_failed_rename(&self, index: usize) -> bool {
        let item = &self.items[index];
        (item.problem.is_some() || item.turn.blocks()) && self.is_named_move(index)
    }

    /// Has a record that moves say where its data stays, before anything else is stored of it.
    pub(super) fn keep_data_key(&mut self, index: usize) {
        let item = &mut self.items[index];
        if let (Some(record), Some(key)) = (&mut item.record, &item.rare.data_key) {
            record.data_key.get_or_insert_with(|| key.clone());
        }
    }
}

impl Item {
    fn former_name(&self) -> Option<&str> {
        self.declared.as_ref()?.metadata.moved_from.as_deref()
    }

    fn moved_instance(&self) -> Option<&Instance> {
        self.declared.as_ref()?.instance.as_deref().filter(|it| !it.former_names.is_empty())
    }

    fn bad_move(&self, problem: String) -> Diagnostic {
        let place = self.declared.as_ref().map(|it| it.origin.value("/metadata/movedFrom"));
        Diagnostic::about(&self.key, Code::BadMove, problem).at(place)
    }
}

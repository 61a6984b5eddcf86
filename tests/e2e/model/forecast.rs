//! What the manual says that a command does, when nothing disturbs it.

use std::collections::{BTreeMap, BTreeSet};

use super::world::{Content, Document, Record, World};

#[derive(Clone, Copy, PartialEq)]
pub enum Verb {
    Plan,
    Apply,
    Destroy,
}

#[derive(Clone)]
pub struct Order {
    pub verb: Verb,
    pub prune: bool,
    pub adopt_all: bool,
    pub adopt: Vec<String>,
    pub replace: Vec<String>,
}

impl Order {
    pub fn new(verb: Verb) -> Self {
        Self { verb, prune: false, adopt_all: false, adopt: Vec::new(), replace: Vec::new() }
    }

    pub fn arguments(&self) -> String {
        let mut words = vec![String::from(match self.verb {
            Verb::Plan => "plan --detailed-exitcode",
            Verb::Apply => "apply",
            Verb::Destroy => "destroy --yes",
        })];
        words.extend(self.prune.then(|| "--prune".into()));
        match self.adopt_all {
            true => words.push("--adopt".into()),
            false => words.extend(self.adopt.iter().map(|name| format!("--adopt=File/{name}"))),
        }
        words.extend(self.replace.iter().map(|name| format!("--replace=File/{name}")));
        words.join(" ")
    }
}

#[derive(Default)]
pub struct Forecast {
    /// By the name of each File.
    pub actions: BTreeMap<String, &'static str>,
    /// Those that may be planned as an update, since their text waits for the Secret.
    pub vague: BTreeSet<String>,
    /// By path, the resource that has to read it.
    pub readers: BTreeMap<String, String>,
    pub is_refused: bool,
    /// A stranger's file comes to light only once another resource has let go of its path.
    pub fails_late: bool,
    /// The paths that may be written, and those that may be emptied.
    pub written: BTreeSet<String>,
    pub emptied: BTreeSet<String>,
    /// With the moves alone, which come first.
    pub moved: World,
    /// With every change that is allowed.
    pub after: World,
}

impl Forecast {
    pub fn of(before: &World, order: &Order) -> Self {
        let destroys = order.verb == Verb::Destroy;
        let world = &if destroys { before.clone() } else { before.with_moves() };
        let mut forecast = Self { moved: world.clone(), after: world.clone(), ..Self::default() };
        let documents: &[_] = if destroys { &[] } else { &world.documents };
        let mut orphans = BTreeSet::from_iter(world.records.keys());
        let mut allowed = Vec::new();
        for document in documents {
            let known_as = world.records.get_key_value(&document.name).map(|(name, _)| name);
            orphans.retain(|name| Some(*name) != known_as);
            if forecast.judge(world, order, document, known_as, before) {
                known_as.into_iter().for_each(|name| forecast.release(world, name, Some(document)));
                allowed.push(document);
            }
        }
        for name in orphans {
            let goes = order.prune || destroys;
            forecast.actions.insert(name.clone(), if goes { "delete" } else { "orphan" });
            if goes {
                forecast.is_refused |= !destroys && world.holds_foreign_text(name);
                forecast.readers.insert(world.records[name].path.clone(), name.clone());
                forecast.release(world, name, None);
            }
        }
        for document in allowed {
            let written = Some(world.wanted(document).text);
            let record = Record { path: document.path.clone(), written, ..Record::default() };
            forecast.after.records.insert(document.name.clone(), record);
            forecast.after.disk.insert(document.path.clone(), world.wanted(document));
        }
        forecast.after.stored_password = (!destroys).then_some(world.password);
        forecast
    }

    /// Gives a document its action, and says whether the order allows that.
    fn judge(
        &mut self,
        world: &World,
        order: &Order,
        document: &Document,
        known_as: Option<&String>,
        before: &World,
    ) -> bool {
        let Document { name, path, .. } = document;
        let record = known_as.map(|name| &world.records[name]);
        let ours = record.filter(|record| world.owns(&record.path));
        let rival = world.holder(path).filter(|holder| Some(*holder) != known_as);
        let meets_stranger = world.disk.contains_key(path) && !world.owns(path);
        let is_right = ours.is_some_and(|it| it.path == *path && !it.interrupted)
            && world.disk[path] == world.wanted(document);
        let action = match ours {
            Some(record) if record.path != *path => "replace",
            Some(_) if before.holder(path) != Some(name) => "move",
            Some(_) if is_right => "noop",
            Some(_) => "update",
            None if meets_stranger && rival.is_none() => "adopt",
            None => "create",
        };
        self.actions.insert(name.clone(), action);
        if action == "noop"
            && world.stored_password != Some(world.password)
            && world.lineage(document).any(|it| it.content == Content::Password)
        {
            self.vague.insert(name.clone());
        }
        let read = record.map(|it| &it.path).into_iter().chain(rival.is_none().then_some(path));
        self.readers.extend(read.map(|path| (path.clone(), name.clone())));

        let may_not_adopt = meets_stranger && !order.adopt_all && !order.adopt.contains(name);
        let is_refused = action == "replace" && !order.replace.contains(name)
            || may_not_adopt && rival.is_none()
            || rival.is_some_and(|it| world.document(it).is_none()) && !order.prune;
        self.is_refused |= is_refused;
        self.fails_late |= may_not_adopt && rival.is_some();
        let is_allowed = !is_refused && !may_not_adopt;
        self.written.extend((is_allowed && !is_right).then(|| path.clone()));
        is_allowed
    }

    /// Drops a record, and its file unless that is a stranger's, the heir stays there, or it is put back.
    fn release(&mut self, world: &World, name: &str, heir: Option<&Document>) {
        let path = &world.records[name].path;
        self.after.records.remove(name);
        let is_strangers = world.disk.contains_key(path) && !world.owns(path);
        if is_strangers || heir.is_some_and(|heir| heir.path == *path) {
            return;
        }
        if let Some(kept) = world.kept.get(path) {
            self.after.disk.extend(world.put_back(path, kept).map(|file| (path.clone(), file)));
            self.written.insert(path.clone());
        } else if world.owns(path) {
            self.after.disk.remove(path);
            self.emptied.insert(path.clone());
        }
    }
}

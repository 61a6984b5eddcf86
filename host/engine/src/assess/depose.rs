//! `lifecycle.createFirst`: the old resource is set aside as an orphan, and so goes after its users
//! have turned to the new one. A run that is cut short leaves both in the state.

use std::collections::{BTreeMap, HashMap};

use delonix_model::{Code, Diagnostic, Key, check_name};
use delonix_plan::{Action, Reason, Verdict};

use super::overlay::Overlay;
use super::{Assessment, Item, Stage};
use crate::link::Resource;

const SUFFIX: &str = ".replaced-";

impl Item {
    pub(crate) fn is_made_first(&self) -> bool {
        self.verdict.action == Action::Replace && self.metadata().lifecycle.create_first
    }

    pub(super) fn is_set_aside(&self) -> bool {
        self.deposed_by().is_some()
    }

    fn deposed_by(&self) -> Option<&Key> {
        self.record.as_ref().filter(|_| self.declared.is_none())?.deposed_by.as_ref()
    }

    /// The name under which its Kind knows it.
    pub(super) fn key_for_kind(&self) -> Key {
        let former = self.key.name.rsplit_once(SUFFIX).filter(|_| self.is_set_aside());
        former.map_or_else(
            || self.key.clone(),
            |(name, _)| self.key.with_name(name).on(self.key.machine()),
        )
    }
}

impl Assessment {
    /// Why the two cannot exist side by side.
    pub(crate) fn cannot_be_made_first(&self, index: usize) -> Option<Diagnostic> {
        let item = Some(&self.items[index]).filter(|it| it.is_made_first())?;
        let held = item.record.as_ref().and_then(|record| record.id.as_ref());
        let why = match held {
            _ if self.graph.stack.scope.serves_strangers => {
                "the operator keeps one resource for an object".into()
            }
            _ if item.kind.as_ref()?.keeps_data() => "its data goes by its name".into(),
            _ if check_name(self.name_aside(&item.key).own_name()).is_err() => {
                "its name is too long".into()
            }
            Some(id) if item.wanted.id.as_ref() == held => format!("the new one is {id} too"),
            Some(_) => return None,
            None => "the new one takes the old one's place".into(),
        };
        let error = item
            .error(Code::BadValue, format!("must be replaced, and cannot be made first: {why}"));
        Some(error.help("change what names it as well, or take `createFirst` out"))
    }

    /// For each one that is set aside and whose successor is declared: that, and the users of either.
    /// It may go only in a run that settles all of those.
    pub(crate) fn handovers(&self) -> BTreeMap<usize, Vec<usize>> {
        let (mut handovers, mut old_of) = (BTreeMap::new(), HashMap::<_, Vec<_>>::new());
        for old in self.indices(Item::is_set_aside) {
            // The successor may have been renamed, or set aside in its turn.
            let places = self.items[old]
                .deposed_by()
                .map(|key| [self.end_of_edge(key), self.graph.names.exact(key)]);
            if let Some(new) =
                places.into_iter().flatten().flatten().find(|&it| self.items[it].declared.is_some())
            {
                handovers.insert(old, vec![new]);
                [old, new].into_iter().for_each(|it| old_of.entry(it).or_default().push(old));
            }
        }
        for (user, item) in self.items.iter().enumerate().filter(|_| !old_of.is_empty()) {
            let edges = item.record.iter().flat_map(|record| &record.edges);
            for old in edges.filter_map(|key| old_of.get(&self.end_of_edge(key)?)).flatten() {
                handovers.entry(*old).or_default().push(user);
            }
        }
        handovers
    }

    /// Those that are set aside and that an item has used. It may go on doing so until its change has ended.
    pub(crate) fn deposed_in_use(&self, index: usize) -> impl Iterator<Item = Key> {
        let edges = self.items[index].record.iter().flat_map(|record| &record.edges);
        edges
            .filter(|key| self.end_of_edge(key).is_some_and(|it| self.items[it].is_set_aside()))
            .cloned()
    }

    fn name_aside(&self, key: &Key) -> Key {
        let mut names = (1..).map(|number| {
            key.with_name(&format!("{}{SUFFIX}{number}", key.own_name())).on(key.machine())
        });
        names.find(|it| self.graph.names.exact(it).is_none()).unwrap_or_else(|| key.clone())
    }
}

impl Overlay {
    /// Splits each such replace into a create and a delete. Gives each with its verdict.
    pub fn depose(&mut self) -> Vec<(usize, Verdict)> {
        let due = self.indices(|item| item.is_made_first() && item.problem.is_none());
        let depose = |index: usize| {
            let (old, this) = (self.0.items.len(), &mut self.0);
            let (key, kind) =
                (this.name_aside(&this.items[index].key), this.items[index].kind.clone());
            let resource =
                Resource { key, kind, declared: None, is_foreign: false, was_owned: false };
            this.graph.add(&resource, old);
            this.items.push(Item::new(resource.into()));
            let (observed, successor) =
                (this.items[index].observed.take(), this.items[index].successor.take());
            this.exchange(old, index);
            this.items[index].successor = successor;
            let verdict = self.vacate(index);
            let (new, old) = (self[index].key.clone(), &mut self.0.items[old]);
            old.record.iter_mut().for_each(|record| record.deposed_by = Some(new.clone()));
            // The consent to the replace covers what is lost with it.
            *old.verdict = Verdict {
                removes: verdict.removes.clone(),
                ..Verdict::because(Action::Delete, Reason::Deposed)
            };
            (old.observed, old.stage, old.is_deposed) = (observed, Stage::Decided, true);
            (index, verdict)
        };
        let deposed = due.into_iter().map(depose).collect();
        let lags = |it: &Item| it.left_out || it.is_orphan() && !it.must_remove();
        for (old, awaited) in self.0.handovers() {
            if self.0.items[old].is_deposed && awaited.iter().any(|&it| lags(&self.0.items[it])) {
                *self.0.items[old].verdict = Verdict::because(Action::Orphan, Reason::Deposed);
            }
        }
        deposed
    }
}

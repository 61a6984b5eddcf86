//! `lifecycle.observe`: resources that are read, and never changed, owned or removed.

use delonix_model::{Code, Dependency, Fields, Observation, Observed};
use delonix_plan::{Action, Reason, Verdict};
use serde_json::Value;

use super::resolve::output_names;
use super::{Assessment, Item, Stage};

impl Item {
    /// A lookup claims nothing, and needs only the resource of this stack that it may be about.
    pub(super) fn want_nothing(&mut self) {
        let maker = self.wanted.id.as_deref().map(|id| Dependency::Claimant(id.into()));
        self.wanted.after = maker.into_iter().collect();
        (self.wanted.before, self.wanted.claims, self.wanted.covers) = Default::default();
    }
}

impl Assessment {
    /// Whether it is a lookup, and the verdict on something that it depends on is yet to come.
    pub(super) fn is_early_lookup(&self, index: usize) -> bool {
        let is_open = |it: &Item| it.declared.is_some() && it.stage < Stage::Decided;
        self.items[index].is_lookup()
            && self.items[index].after.iter().any(|&it| is_open(&self.items[it]))
    }

    /// Whether a change that is yet to be made may alter what a lookup finds.
    fn must_wait(&self, item: &Item) -> bool {
        let may_change = |it: &Item| it.declared.is_some() && it.lasting().is_none();
        !item.unknown.is_empty() || item.after.iter().any(|&it| may_change(&self.items[it]))
    }

    pub(super) async fn look_up(&mut self, batch: &[usize]) {
        batch.iter().for_each(|&index| self.items[index].observed = None);
        let ready =
            Vec::from_iter(batch.iter().copied().filter(|&it| !self.must_wait(&self.items[it])));
        self.look_surely(&ready).await;
        for &index in batch {
            let (waits, item) = (ready.binary_search(&index).is_err(), &mut self.items[index]);
            let Some(kind) = item.kind.clone().filter(|_| item.problem.is_none()) else { continue };
            if item.metadata().lifecycle.observe == Observation::Optional && !waits {
                item.observed.get_or_insert_default();
            }
            let mut outputs = Fields::from_iter(output_names(item).map(|name| (name, Value::Null)));
            if let Some(found) = &mut item.observed {
                let mut fields = found.fields.open();
                // Of those a Kind can only repeat what it was given.
                fields.retain(|name, _| !kind.schema.marks().child(name).write_only);
                outputs.extend(fields.into_iter().chain(found.outputs.open()));
                outputs.retain(|name, _| !found.remarks.unread.contains_key(name));
                found.outputs = outputs.into();
                found
                    .id
                    .iter()
                    .for_each(|id| _ = self.looked_up.insert(kind.scope(Some(id)), id, index));
            }
            let reason = if waits { Reason::LookedUpLater } else { Reason::LookedUp };
            *item.verdict = match item.was_owned {
                true => Verdict {
                    on_paper: true,
                    ..Verdict::because(Action::Update, Reason::NoLongerOwned)
                },
                false => Verdict::because(Action::Noop, reason),
            };
            (item.stage, item.surprised) = (Stage::Decided, self.is_applying);
        }
    }

    /// Comes last, since only then is it known that nothing will make them.
    pub(super) fn refuse_missing(&mut self, batch: &[usize]) {
        for &index in batch {
            let item = &self.items[index];
            if item.is_unread_lookup()
                && item.problem.is_none()
                && !item.turn.blocks()
                && !self.must_wait(item)
            {
                let error = item.error(Code::NotFound, "is only read, and does not exist");
                self.reject(
                    index,
                    error.help("if it may be missing, write `observe: optional`").into(),
                );
            }
        }
    }
}

impl Item {
    pub(crate) fn is_unread_lookup(&self) -> bool {
        self.is_lookup() && self.stage == Stage::Decided && self.observed.is_none()
    }

    /// Whether a lookup gives a field whose value must not be shown.
    pub(super) fn hides_field(&self, name: &str) -> bool {
        let is_private = |found: &Observed| found.remarks.private.iter().any(|it| it == name);
        self.is_lookup()
            && (self.observed.as_ref().is_some_and(is_private)
                || self
                    .kind
                    .as_ref()
                    .is_some_and(|it| it.schema.marks().child(name).holds_sensitive()))
    }
}

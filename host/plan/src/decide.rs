//! The planner: from what is wanted, observed and remembered of one resource, to a verdict.

use delonix_model::{
    Intent, Key, LifecycleSupport, Marks, Observed, Packed, Record, ThinVec, Wanted,
};

use crate::diff::covers;
use crate::reason::Reason;
use crate::{Action, Diff, Holder, Rules, Verdict};

/// All that is known of one declared resource.
pub struct Declaration<'a> {
    pub stack: &'a str,
    pub reach: &'a LifecycleSupport,
    pub rules: Rules<'a>,
    pub wanted: &'a Wanted,
    pub record: Option<&'a Record>,
    /// The name that `record` was stored under, if that is another.
    pub moved_from: Option<&'a Key>,
    /// What stands where the record says; with no record, where the document says.
    pub observed: Option<&'a Observed>,
    /// What stands where the document says, if the resource [`relocates`] or has gone missing.
    pub successor: Option<&'a Observed>,
    /// Its unknown values come from a resource that is being replaced.
    pub source_replaced: bool,
    /// Its server has refused to change it in place.
    pub is_immutable: bool,
    /// `record` is of an entry that has left its list, and this one is new there.
    pub is_unrelated: bool,
    pub holder: &'a dyn Fn(&str) -> Option<Holder>,
}

/// Whether the document now describes another resource than the one that we made.
pub fn relocates(rules: &Rules, wanted: &Wanted, record: &Record) -> bool {
    edits(rules, wanted, record).iter().any(is_cold)
        || relocates_by_hot_field(rules, wanted, record)
}

/// Whether the id rests on a field that has changed, although its Kind calls that field hot.
pub fn relocates_by_hot_field(rules: &Rules, wanted: &Wanted, record: &Record) -> bool {
    other_id(rules, wanted, record).is_some() && {
        let edits = edits(rules, wanted, record);
        !edits.is_empty() && !edits.iter().any(is_cold)
    }
}

/// How the document differs from what we wrote.
fn edits(rules: &Rules, wanted: &Wanted, record: &Record) -> ThinVec<Diff> {
    let written = record.written();
    Rules { is_served: false, ..*rules }.diff(&wanted.fields, &written, Some(&written))
}

fn is_cold(diff: &Diff) -> bool {
    !diff.hot && !diff.unknown
}

/// The held id and the wanted one, if they differ, and neither a rename nor an ignored field is why.
fn other_id<'a>(rules: &Rules, wanted: &'a Wanted, record: &'a Record) -> Option<[&'a str; 2]> {
    let ids = [record.id.as_deref()?, wanted.id.as_deref()?];
    let count = |ignore| edits(&Rules { ignore, ..*rules }, wanted, record).len();
    (ids[0] != ids[1] && !record.renaming && count(rules.ignore) == count(&[])).then_some(ids)
}

impl Declaration<'_> {
    pub fn decide(&self) -> Verdict {
        let Some(record) = self.record else { return self.settle(self.observed) };
        let relocates = self.is_unrelated || relocates(&self.rules, self.wanted, record);
        if let Some([held, wanted]) = other_id(&self.rules, self.wanted, record)
            && !relocates
        {
            return id_changed(held, wanted);
        }
        let Some(observed) = self.observed else { return self.settle(self.successor) };
        // A create that heard no id can only have found what it looked for by name.
        let is_held = || observed.id.as_ref().is_some_and(|id| (self.holder)(id).is_some());
        match whose(self.stack, self.rules.marks, record, observed) {
            Whose::Ours if !(record.is_unidentified() && is_held()) => {
                self.mend(record, observed, relocates)
            }
            Whose::Disputed(verdict) => verdict,
            _ => self.settle(if relocates { self.successor } else { self.observed }),
        }
    }

    /// For a resource of ours that exists.
    fn mend(&self, record: &Record, observed: &Observed, relocates: bool) -> Verdict {
        let mut verdict = self.compare(observed, Some(record));
        if matches!(verdict.action, Action::Noop | Action::Update)
            && relocates_by_hot_field(&self.rules, self.wanted, record)
        {
            let id = self.wanted.id.as_deref().unwrap_or_default();
            let cause = Reason::NewId(id.into());
            verdict = Verdict { diffs: verdict.diffs, ..replace(cause, observed) };
        } else if verdict.action == Action::Update && self.is_unrelated {
            let cause = Reason::ListShifted;
            verdict = Verdict { diffs: verdict.diffs, ..replace(cause, observed) };
        }
        if verdict.action == Action::Replace {
            let successor =
                self.successor.filter(|found| found.id != record.id || found.id.is_none());
            // With no ids, a successor that equals the resource is the resource.
            let next = self.settle(successor.filter(|found| relocates && *found != observed));
            return match next.action {
                Action::Conflict => next,
                _ => Verdict { adopts: next.adopts, displaces: next.displaces, ..verdict },
            };
        }
        let is_renaming = record.renaming && record.id != self.wanted.id;
        let on_paper = verdict.action != Action::Update && record.intent.is_none() && !is_renaming;
        match self.moved_from {
            Some(old) => {
                let moved = Verdict::because(Action::Move, Reason::MovedFrom(old.to_string()));
                Verdict { diffs: verdict.diffs, loss: verdict.loss, on_paper, ..moved }
            }
            None if verdict.action == Action::Noop && !on_paper => {
                Verdict::because(Action::Update, Reason::Interrupted)
            }
            None => verdict,
        }
    }

    /// For the place that the document describes, where nothing of ours stands.
    fn settle(&self, found: Option<&Observed>) -> Verdict {
        let id = self.wanted.id.as_ref().or(found.and_then(|found| found.id.as_ref()));
        let stamp =
            found.and_then(|found| found.remarks.owner.as_ref()).filter(|&s| s != self.stack);
        match (stamp.cloned().map(Holder::Stack).or_else(|| (self.holder)(id?)), found) {
            (Some(Holder::Stack(stack)), _) => conflict(&stack),
            (Some(Holder::Resource(key)), _) => Verdict { displaces: Some(key), ..self.create() },
            (None, None) => self.create(),
            (None, Some(found)) => {
                let verdict = self.compare(found, None);
                let action = match verdict.action {
                    Action::Replace => Action::Replace,
                    _ => Action::Adopt,
                };
                let on_paper = matches!(self.reach, LifecycleSupport::EnsurePresent(_));
                Verdict { action, adopts: true, on_paper, ..verdict }
            }
        }
    }

    fn create(&self) -> Verdict {
        let rules = Rules { ignore: &[], ..self.rules };
        let nothing = Packed::default();
        let diffs = rules.diff(&self.wanted.fields, &nothing, Some(&nothing));
        let reason = match self.record {
            Some(Record { intent: Some(_), .. }) => Some(Reason::Interrupted),
            Some(_) => Some(Reason::Missing),
            None => None,
        };
        Verdict { diffs, reasons: ThinVec::from_iter(reason), ..Verdict::new(Action::Create) }
    }

    fn compare(&self, observed: &Observed, record: Option<&Record>) -> Verdict {
        let additions = record.filter(|it| it.applied.is_some()).map(|it| &it.additions[..]);
        let rules = Rules { cold: &observed.remarks.cold, additions, ..self.rules };
        let written = record.filter(|it| it.intent.is_some() || it.applied.is_some());
        let applied = written.map(Record::written);
        let mut diffs = rules.diff(&self.wanted.fields, &observed.fields, applied.as_ref());
        for diff in &mut diffs {
            diff.private = observed.remarks.private.iter().any(|field| covers(field, &diff.field));
        }

        let certain = cold_fields(&diffs, |diff| !diff.unknown || self.source_replaced);
        let possible = cold_fields(&diffs, |diff| diff.unknown);
        let (action, reason) = match self.reach {
            _ if diffs.is_empty() && observed.remarks.drift.is_none() => (Action::Noop, None),
            LifecycleSupport::EnsurePresent(reason) => {
                (Action::Unconverged, Some(Reason::Other(reason.clone())))
            }
            _ if !certain.is_empty() => {
                let cause = Reason::ColdFields(certain);
                return Verdict { diffs, ..replace(cause, observed) };
            }
            _ if self.is_immutable => {
                let cause = Reason::ServerRefuses;
                return Verdict { diffs, ..replace(cause, observed) };
            }
            _ if !possible.is_empty() => {
                (Action::Update, Some(Reason::UnknownColdFields(possible)))
            }
            _ => (Action::Update, observed.remarks.drift.clone().map(Reason::Other)),
        };
        let is_changed = |field: &str| diffs.iter().any(|diff| covers(field, &diff.field));
        let lost =
            observed.remarks.losses.iter().find(|it| action == Action::Update && is_changed(it.0));
        let loss = lost.map(|(_, loss)| loss.clone());
        let reasons = ThinVec::from_iter(loss.clone().map(Reason::Loss).or(reason));
        Verdict { diffs, reasons, loss: loss.map(Into::into), ..Verdict::new(action) }
    }
}

fn replace(cause: Reason, observed: &Observed) -> Verdict {
    let reasons =
        [cause].into_iter().chain(observed.remarks.loss.clone().map(Reason::Loss)).collect();
    let (removes, loss) =
        (observed.id.as_ref().map(Into::into), observed.remarks.loss.as_ref().map(Into::into));
    Verdict { reasons, removes, loss, ..Verdict::new(Action::Replace) }
}

fn cold_fields(diffs: &[Diff], counts: impl Fn(&Diff) -> bool) -> String {
    let cold = diffs.iter().filter(|diff| !diff.hot && counts(diff));
    cold.map(|diff| format!("`{}`", diff.field)).collect::<Vec<_>>().join(", ")
}

/// The verdict on a resource that is no longer declared, where no look at the machine is needed.
pub fn leave(record: &Record, reach: &LifecycleSupport, prune: bool) -> Option<Verdict> {
    if !prune {
        Some(Verdict::because(Action::Orphan, Reason::Undeclared))
    } else if record.metadata.lifecycle.keep {
        Some(forget(Reason::Kept))
    } else {
        reach.limit().map(|reason| Verdict::because(Action::Orphan, Reason::Other(reason.into())))
    }
}

/// The verdict on removing what we remember, given what stands there now.
pub fn delete(stack: &str, marks: &Marks, record: &Record, found: Option<&Observed>) -> Verdict {
    match found.map(|found| whose(stack, marks, record, found)) {
        // The Kind is still asked, so that it can clear away what is left.
        None => Verdict::because(Action::Delete, Reason::AlreadyGone),
        Some(Whose::Ours) => {
            let loss = found.and_then(|found| found.remarks.loss.clone());
            let removes = found.and_then(|found| found.id.as_ref()).map(Into::into);
            let stays = found.and_then(|found| found.remarks.stays.clone()).map(Reason::Other);
            let reasons = stays.into_iter().chain(loss.clone().map(Reason::Loss)).collect();
            Verdict { reasons, removes, loss: loss.map(Into::into), ..Verdict::new(Action::Delete) }
        }
        Some(Whose::Strangers) => forget(Reason::NotWhatWeMade),
        Some(Whose::Disputed(verdict)) => verdict,
    }
}

enum Whose {
    Ours,
    Strangers,
    Disputed(Verdict),
}

fn whose(stack: &str, marks: &Marks, record: &Record, found: &Observed) -> Whose {
    match (&found.remarks.owner, &record.id, &found.id, &record.intent) {
        (Some(owner), ..) if owner != stack => Whose::Disputed(conflict(owner)),
        (_, Some(held), Some(seen), _) if held != seen => Whose::Disputed(id_changed(held, seen)),
        // A create may have been cut short, so only a field with another value speaks against it.
        (None, _, _, Some(Intent::Create(fields))) => {
            let diffs = Rules { is_served: true, ..Rules::plain(marks) }.diff(
                fields,
                &found.fields,
                Some(fields),
            );
            match diffs.iter().any(|diff| diff.from.is_some()) {
                true => Whose::Strangers,
                false => Whose::Ours,
            }
        }
        _ => Whose::Ours,
    }
}

fn conflict(stack: &str) -> Verdict {
    Verdict::because(Action::Conflict, Reason::OwnedByStack(stack.into()))
}

fn id_changed(held: &str, seen: &str) -> Verdict {
    Verdict::because(
        Action::Unknown,
        Reason::Other(format!("its id was {held}, and is now {seen}")),
    )
}

/// A delete that only drops the record.
pub fn forget(reason: Reason) -> Verdict {
    Verdict { on_paper: true, ..Verdict::because(Action::Delete, reason) }
}

#[cfg(test)]
mod tests;

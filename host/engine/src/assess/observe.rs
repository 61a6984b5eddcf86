//! Reading the machine, and having the planner decide.

use delonix_model::{Code, Effects, Fault, FaultClass, Fields, LifecycleSupport, Observed, Target};
use delonix_plan::{
    Action, Declaration, Holder, Reason, Verdict, delete, leave, protection_changes,
};
use tokio::task::JoinSet;

use super::{AT_ONCE, Assessment, Depth, Item, Stage, Turn, answers};

pub(crate) type Sighting = Result<Option<Observed>, Fault>;

impl Assessment {
    /// Decides the declared items of `batch`.
    pub(super) async fn observe(&mut self, batch: &[usize]) {
        if self.depth == Depth::Documents {
            return;
        }
        let mut batch: Vec<usize> = batch.into();
        batch.retain(|&index| self.items[index].problem.is_none());
        for index in Vec::from_iter(batch.extract_if(.., |at| self.items[*at].turn.blocks())) {
            self.items[index].pass_over();
        }

        let mut lookups = Vec::from_iter(batch.extract_if(.., |at| self.items[*at].is_lookup()));
        lookups.sort_unstable();

        self.follow_fields(&batch);
        let mut moved = self.follow_ids(&batch);
        let mut unseen = std::mem::take(&mut batch);
        unseen.append(&mut moved);
        // An id that the server assigns shows a move only after a look.
        while !unseen.is_empty() {
            unseen.sort_unstable();
            unseen.dedup();
            self.look_surely(&unseen).await;
            self.look_ahead(&unseen).await;
            batch.extend(&unseen);
            unseen = self.follow_ids(&unseen);
        }
        batch.sort_unstable();
        batch.dedup();
        for index in batch {
            self.check_named_move(index);
            self.claim_found(index);
            self.decide(index);
        }
        self.look_up(&lookups).await;
    }

    /// Looks where the documents say, for those whose records say another place, or an empty one.
    async fn look_ahead(&mut self, batch: &[usize]) {
        let mut targets = Vec::new();
        for &index in batch {
            self.items[index].successor = None;
            let item = &self.items[index];
            if item.problem.is_none()
                && (item.relocates() || item.has_shifted() || item.is_lost_by_id())
                && self.can_look_ahead(index)
            {
                targets.push((index, self.fresh_target(index)));
            }
        }
        let mut sightings = self.actual(targets).await;
        let is_doubted = |(index, seen): &mut (usize, Sighting)| {
            matches!(seen, Ok(None))
                && self.items[*index].kind.as_ref().is_some_and(|it| it.is_fallible)
        };
        let again = sightings
            .extract_if(.., is_doubted)
            .map(|(at, _)| (at, self.fresh_target(at)))
            .collect();
        sightings.extend(self.actual(again).await);
        for (index, sighting) in sightings {
            let found = self.accept(index, sighting, true);
            let item = &mut self.items[index];
            let held = item.record.as_ref().and_then(|record| record.id.as_ref());
            match found {
                Some(found) if found.id.as_ref() == held && !item.relocates() => {
                    (item.observed, item.has_leftover) = (Some(found), false);
                }
                found => item.successor = found.map(Box::new),
            }
        }
    }

    /// Whether the place that a document describes is known, and not one that we must first clear.
    fn can_look_ahead(&self, index: usize) -> bool {
        let item = &self.items[index];
        let holder = item.wanted.id.as_ref().and_then(|id| self.holder(index, id));
        !item.has_unknown_identity()
            && !self.lacks_server(item)
            && (item.is_lookup() || !matches!(holder, Some(Holder::Resource(_))))
    }

    pub(crate) async fn actual(&self, targets: Vec<(usize, Target)>) -> Vec<(usize, Sighting)> {
        self.ask(targets, async |kind, targets| kind.handle.actual(targets).await).await
    }

    pub(super) async fn look(&mut self, batch: &[usize]) {
        let mut asked = JoinSet::new();
        // One listing may answer for all of a Kind, so those are not split up.
        let (listed, others): (Vec<_>, Vec<_>) = batch
            .iter()
            .partition(|&&index| self.items[index].kind.as_ref().is_some_and(|kind| kind.lists));
        for slice in [&listed[..]].into_iter().chain(others.chunks(*AT_ONCE)).chain([&[][..]]) {
            let findable =
                |&index: &usize| self.items[index].record.is_some() || self.can_look_ahead(index);
            let targets = slice.iter().copied().filter(findable).map(|at| (at, self.target(at)));
            let next = self.start_asking(targets.collect(), |kind, batch| kind.actual(batch));
            for (index, sighting) in answers(std::mem::replace(&mut asked, next)).await {
                let is_new = self.items[index].record.is_none();
                self.items[index].observed = self.accept(index, sighting, is_new);
            }
        }
    }

    /// `is_new`: the Kind was asked about a place where we have made nothing yet.
    fn accept(&mut self, index: usize, sighting: Sighting, is_new: bool) -> Option<Observed> {
        let item = &self.items[index];
        let lacks_inputs = || {
            let unmade = |&source: &usize| self.items[source].record.is_none();
            !item.unknown.is_empty() || item.after.iter().any(unmade) || self.awaits_a_group(item)
        };
        match sighting {
            Ok(found) => found.map(|found| {
                self.learn_outputs(index, &found.outputs);
                item.complete(found, is_new)
            }),
            // Without the key a secret cannot be read, and is taken to be as we left it.
            Err(Fault { code: Some(Code::NoKey), .. }) if self.graph.stack.keyless && !is_new => {
                let record = item.record.as_deref().cloned()?;
                let found = Observed {
                    fields: record.written(),
                    outputs: record.outputs,
                    ..Observed::default()
                };
                Some(item.complete(found, false))
            }
            // It is looked for again once its inputs exist, before anything is made.
            Err(fault) if is_new && fault.class == FaultClass::Invalid && lacks_inputs() => None,
            // A value that is not known yet may have gone into the request.
            Err(Fault { class: FaultClass::Failed, code: None, .. })
                if is_new && !item.unknown.is_empty() && item.has(Effects::REMOTE) =>
            {
                None
            }
            Err(fault) if item.declared.is_some() && item.cannot_be_had(&fault) => {
                self.reject(index, item.fault(fault, Code::InUse, "cannot be applied").into());
                None
            }
            Err(fault) => {
                let error = item.fault(fault, Code::Unobservable, "could not be read");
                self.items[index].give_up(error);
                None
            }
        }
    }

    pub(super) fn decide(&mut self, index: usize) {
        let item = &self.items[index];
        let (Some(kind), None) = (&item.kind, &item.problem) else { return };
        let mut verdict = Declaration {
            stack: &self.graph.stack.name,
            reach: kind.facts().reach(),
            rules: item.rules(kind),
            wanted: &item.wanted,
            record: item.record.as_deref(),
            moved_from: item.rare.moved_from.map(|old| &self.items[old].key),
            observed: item.observed.as_ref(),
            successor: item.successor.as_deref(),
            source_replaced: item.source_replaced,
            is_immutable: item.is_immutable,
            is_unrelated: item.has_shifted() && (item.has_leftover || item.is_for_another_entry()),
            holder: &|id| self.holder(index, id),
        }
        .decide();
        let item = &mut self.items[index];
        if !item.rare.uncompared.is_empty() && verdict.reasons.is_empty() {
            verdict.reasons.push(Reason::Other("sensitive values were not compared".into()));
        }
        if matches!(verdict.action, Action::Update | Action::Move) && !verdict.on_paper {
            verdict.sent_along = item.sent_along(&verdict.diffs).into();
        }
        if verdict.action == Action::Replace && item.metadata().lifecycle.create_first {
            verdict.reasons.push(Reason::MadeFirst);
        }
        item.show_protection(&mut verdict);
        let expected = item.outputs();
        item.pronounce(verdict);
        if self.is_watching {
            item.leave_drift();
        }
        item.surprised |= item.lasting().is_some_and(|observed| observed.outputs != expected);
    }

    /// Whether a document that has no copies yet may turn out to describe it.
    pub(crate) fn may_be_described(&self, item: &Item) -> bool {
        item.is_orphan() && self.graph.late.iter().any(|it| it.may_describe(&item.key.kind))
    }

    fn prunes(&self, item: &Item) -> bool {
        self.graph.prune && !self.may_be_described(item)
    }

    pub(super) async fn observe_orphans(&mut self) {
        let (mut doomed, handovers) = (Vec::new(), self.handovers());
        for index in self.indices(|item| item.is_orphan() && !item.is_outdated()) {
            let are_declared = |all: &Vec<usize>| all.iter().all(|&it| !self.items[it].is_orphan());
            let may_go =
                self.prunes(&self.items[index]) || handovers.get(&index).is_some_and(are_declared);
            let item = &mut self.items[index];
            if item.turn != Turn::Due && (self.graph.prune || self.is_watching) {
                item.pass_over();
                continue;
            }
            let Some(record) = &item.record else { continue };
            let reach =
                item.kind.as_ref().map_or(&LifecycleSupport::Full, |kind| kind.facts().reach());
            match (leave(record, reach, may_go), &item.kind) {
                (Some(verdict), _) => item.pronounce(verdict),
                (None, Some(_)) => doomed.push(index),
                (None, None) => {
                    let problem = format!("cannot be removed: {}", item.lack());
                    item.give_up(item.error(Code::UnknownKind, problem));
                }
            }
        }
        if self.depth == Depth::Machine {
            self.look_surely(&doomed).await;
        }
        for index in doomed {
            let item = &self.items[index];
            if let (Some(kind), Some(record), None) = (&item.kind, &item.record, &item.problem) {
                let found = item.observed.as_ref();
                let verdict = (self.spare(index)).unwrap_or_else(|| {
                    delete(&self.graph.stack.name, kind.schema.marks(), record, found)
                });
                self.items[index].pronounce(verdict);
            }
        }
        for index in self.indices(|item| item.is_orphan() && item.rare.moved_from.is_some()) {
            let old = &self.items[self.moves.stored(index)].key;
            let was = Reason::MovedFrom(old.to_string());
            self.items[index].verdict.reasons.insert(0, was);
        }
    }
}

impl Item {
    /// Fills in what a Kind may leave out because `desired` has said it.
    pub fn complete(&self, mut found: Observed, is_new: bool) -> Observed {
        let remembered = self.record.as_ref().filter(|_| !is_new).and_then(|it| it.id.as_ref());
        found.id = found.id.or_else(|| remembered.or(self.wanted.id.as_ref()).cloned());
        // With no document, `desired` was not asked.
        let recorded = self.record.as_ref().filter(|_| self.declared.is_none());
        let desired = self.doubtful_outputs.as_ref().unwrap_or(&self.wanted.outputs);
        let said = recorded.map_or(desired, |it| &it.outputs);
        if found.outputs != *said && !said.is_empty() {
            let all = said.open().into_iter().chain(found.outputs.open());
            found.outputs = Fields::from_iter(all).into();
        }
        found.outputs.share_with(said);
        found.fields.share_with(&self.wanted.fields);
        found
    }

    /// Whether it was not found under the id that its server gave it. Its name may still find it.
    fn is_lost_by_id(&self) -> bool {
        self.observed.is_none()
            && self.declared.is_some()
            && self.wanted.id.is_none()
            && self.record.as_ref().is_some_and(|record| record.id.is_some())
            && self.kind.as_ref().is_some_and(|kind| kind.is_fallible)
    }

    /// A change of protection is a change, though only the state takes it.
    fn show_protection(&self, verdict: &mut Verdict) {
        let Some(record) = self.record.as_ref().filter(|_| verdict.action != Action::Create) else {
            return;
        };
        let changes = protection_changes(&record.metadata.lifecycle, &self.metadata().lifecycle);
        if verdict.action == Action::Noop && !changes.is_empty() {
            (verdict.action, verdict.on_paper) = (Action::Update, true);
        }
        verdict.diffs.extend(changes);
    }

    /// Whether `actual` found that no change could succeed, so that the run is not to begin.
    fn cannot_be_had(&self, fault: &Fault) -> bool {
        match fault.class {
            // A server says "conflict" of many things, and then names no field.
            FaultClass::Conflict if self.has(Effects::REMOTE) => fault.field.is_some(),
            FaultClass::Conflict => self.has(Effects::FATAL_CONFLICTS),
            FaultClass::Denied if self.has(Effects::KERNEL) => fault.code != Some(Code::WrongPhase),
            _ => matches!(
                fault.code,
                Some(Code::NodeDenied | Code::NodeLacks | Code::EndpointDenied)
            ),
        }
    }

    fn pronounce(&mut self, verdict: Verdict) {
        if verdict.action == Action::Unknown {
            let reason = verdict.explanation();
            return self
                .give_up(self.error(Code::IdChanged, format!("is not what we made: {reason}")));
        }
        (self.verdict, self.stage) = (verdict.into(), Stage::Decided);
    }
}

//! Carrying out a plan: in dependency order, in parallel, and with an intent before each change.

mod failures;
mod queues;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use delonix_model::{Code, Diagnostic, Effects, Errors, Fault, Record, Remedy};
use delonix_plan::{Action, Consent, ScheduledStep};
use delonix_state::Store;
use tokio::task::JoinSet;

use self::queues::Queues;
use super::job::{Job, JobResult};
use super::schedule;
use crate::assess::{Assessment, Item, Overlay, Stage, Turn};
use crate::check::Successions;
use crate::outcome::{Event, ItemProgress, Outcome};

/// Once it is true, no change begins.
pub type Stop = Option<tokio::sync::watch::Receiver<bool>>;

/// Runs the steps of one apply.
pub(crate) struct Executor<'a> {
    overlay: Overlay,
    progress: Vec<ItemProgress>,
    consent: &'a Consent,
    notify: &'a (dyn Fn(Event) + Sync),

    steps: Vec<ScheduledStep>,
    followers: Vec<Vec<usize>>,
    /// For each step: how many it still waits for, and whether a failure has ruled it out.
    waiting: Vec<usize>,
    blocked: Vec<bool>,
    /// By item, the step that removes it ahead of its create, until that step begins.
    early_removals: HashMap<usize, usize>,
    /// For each item: whether this run has changed it, or what it tells its dependents.
    changed: Vec<bool>,
    /// The Kinds of those, each with whether it brings things with it.
    changed_kinds: BTreeMap<String, bool>,
    /// The items that the plan did not find, and that this run has since brought into being.
    brought: BTreeSet<usize>,

    /// Steps whose turn has come, and those of them that need a call to their Kind.
    ready: Vec<usize>,
    queues: Queues,
    /// Each with its step, and the record from before its intent.
    running: JoinSet<(usize, Option<Record>, JobResult)>,
    /// Items whose record is not stored yet.
    unsaved: BTreeSet<usize>,
}

impl<'a> Executor<'a> {
    pub fn new(
        mut overlay: Overlay,
        successions: &Successions,
        consent: &'a Consent,
        notify: &'a (dyn Fn(Event) + Sync),
    ) -> Self {
        let deposed = overlay.depose();
        let mut progress = vec![ItemProgress::default(); overlay.items().len()];
        deposed
            .into_iter()
            .for_each(|(index, verdict)| progress[index].vacated = Some(verdict.into()));
        let unsaved = overlay.start();
        let steps = schedule::steps(&overlay, successions, consent);
        let mut followers = vec![Vec::new(); steps.len()];
        for (index, step) in steps.iter().enumerate() {
            step.waits_for.iter().for_each(|&leader| followers[leader].push(index));
        }
        // The first steps settle one item each.
        let separate =
            steps.iter().enumerate().skip(overlay.items().len()).filter(|(_, it)| it.removal);
        Self {
            early_removals: separate.map(|(index, step)| (step.node, index)).collect(),
            waiting: steps.iter().map(|step| step.waits_for.len()).collect(),
            blocked: vec![false; steps.len()],
            changed: vec![false; overlay.items().len()],
            changed_kinds: BTreeMap::new(),
            brought: BTreeSet::new(),
            ready: (0..steps.len()).filter(|&step| steps[step].waits_for.is_empty()).collect(),
            queues: Queues::default(),
            running: JoinSet::new(),
            unsaved,
            progress,
            overlay,
            consent,
            notify,
            steps,
            followers,
        }
    }

    /// Once `stop` is true, no change begins.
    ///
    /// Fails only if the state does. A resource's failure is left with its item.
    pub async fn run(
        mut self,
        parallel: usize,
        stop: &Stop,
    ) -> (Assessment, Vec<ItemProgress>, Errors) {
        self.block_what_will_fail();
        let mut errors = Errors::new();
        loop {
            while !self.ready.is_empty() {
                self.take_up_ready().await;
            }
            let mut starting = Vec::new();
            let goes_on = errors.is_empty() && stop.as_ref().is_none_or(|stop| !*stop.borrow());
            while goes_on && let Some(steps) = self.queues.next(parallel, self.ready.is_empty()) {
                for step in steps {
                    let start = self.begin(step);
                    if start.is_none() {
                        self.queues.end(self.overlay[self.steps[step].node].key.machine());
                    }
                    starting.extend(start);
                }
            }
            // One commit holds the new intents and the outcomes that allowed them.
            match self.commit().await {
                Ok(()) => starting.into_iter().for_each(|start| self.spawn(start)),
                Err(error) if errors.is_empty() => errors.push(error),
                Err(_) => {}
            }
            if !self.ready.is_empty() {
                continue;
            }
            let Some(first) = self.running.join_next().await else { break };
            let mut next = Some(first);
            while let Some(joined) = next {
                match joined {
                    Ok((step, before, ending)) => self.conclude(step, before, ending),
                    Err(error) => {
                        errors.push(Diagnostic::new(Code::ChangeFailed, error.to_string()))
                    }
                }
                next = self.running.try_join_next();
            }
        }
        if errors.is_empty() {
            self.unsaved.extend(self.overlay.confirm_new().await);
            errors.extend(self.commit().await.err());
        }
        for (item, progress) in self.overlay.items().iter().zip(&mut self.progress) {
            if item.verdict.action.is_change() {
                progress.outcome.get_or_insert(Outcome::Skipped);
            }
        }
        (self.overlay.finish(), self.progress, errors)
    }

    async fn take_up_ready(&mut self) {
        let mut ready = std::mem::take(&mut self.ready);
        for barrier in Vec::from_iter(ready.extract_if(.., |step| self.steps[*step].barrier)) {
            self.release_followers(barrier);
        }
        let stale = ready.iter().filter(|&&step| self.is_stale(step));
        let stale: Vec<_> = stale.map(|&step| self.steps[step].node).collect();
        for &index in &stale {
            // Once a change was due it has a result, even if nothing turns out to be needed.
            self.progress[index].was_due |= self.overlay[index].verdict.action.is_change();
        }
        let unfound = Vec::from_iter(stale.iter().copied().filter(|&it| self.is_known_absent(it)));
        self.unsaved.extend(self.overlay.replan(&stale).await);
        let brought = Vec::from_iter(unfound.into_iter().filter(|&it| self.was_brought(it)));
        self.brought.extend(brought);
        ready.into_iter().for_each(|step| self.take_up(step));
    }

    fn is_known_absent(&self, index: usize) -> bool {
        let item = &self.overlay[index];
        item.verdict.action == Action::Create
            && item.unknown.is_empty()
            && item.verdict.displaces.is_none()
            && !item.has(Effects::REMOTE)
    }

    /// Whether what stands there now is this run's doing, and so may be taken over unasked.
    fn was_brought(&self, index: usize) -> bool {
        let item = &self.overlay[index];
        let changed = item.after_kinds().iter().filter_map(|kind| self.changed_kinds.get(kind));
        let own = self.changed_kinds.get(&*item.key.family()).filter(|&&brings| brings);
        let brings = Vec::from_iter(changed.chain(own).copied());
        // A mount, for one, may uncover someone's data.
        let holds_data = item.observed.as_ref().is_some_and(|it| it.remarks.loss.is_some());
        item.verdict.action == Action::Adopt
            && !brings.is_empty()
            && !(holds_data && brings.contains(&false))
    }

    fn is_stale(&self, step: usize) -> bool {
        let ScheduledStep { node, removal, .. } = self.steps[step];
        let item = &self.overlay[node];
        let inputs_changed = || {
            item.after.iter().any(|&source| self.changed[source])
                || item.after_kinds().iter().any(|kind| self.changed_kinds.contains_key(kind))
        };
        let is_open = !removal
            && !item.left_out
            && item.turn == Turn::Due
            && !self.blocked[step]
            && item.stage != Stage::Settled;
        is_open
            && match item.problem {
                // What changed may be what kept it from being read, as a wrong credential does.
                Some(_) => !item.is_outdated() && inputs_changed(),
                None => {
                    !item.unknown.is_empty()
                        || item.is_unread_lookup()
                        || item.verdict.displaces.is_some()
                        || self.progress[node]
                            .vacated
                            .as_ref()
                            .is_some_and(|verdict| verdict.adopts)
                        || inputs_changed()
                }
            }
    }

    fn take_up(&mut self, step: usize) {
        let ScheduledStep { node: index, removal, .. } = self.steps[step];
        let item = &self.overlay[index];
        if self.is_passed_over(step) {
            return self.finish(step, Outcome::Done);
        } else if self.blocked[step] || item.turn.blocks() {
            return self.finish(step, Outcome::Skipped);
        } else if item.problem.is_some() {
            return self.finish(step, Outcome::Failed);
        } else if let Some(error) = self.objection(step) {
            return self.fail(step, error);
        }
        let needs_kind = match removal {
            true => item.must_remove(),
            false => {
                item.must_remove() || item.verdict.action.is_change() && !item.verdict.on_paper
            }
        };
        if needs_kind {
            return self.queues.push(item.key.machine(), step, item.has(Effects::BATCHED));
        }
        if !removal {
            self.changed[index] |= item.surprised;
            let record = (!item.is_lookup()).then(|| self.overlay.settled_record(index));
            if record.as_ref() != item.record.as_deref() || item.was_owned {
                self.store_record(index, record);
            }
        }
        self.finish(step, Outcome::Done);
    }

    /// Planning again may not make a change more destructive than what was allowed.
    fn objection(&self, step: usize) -> Option<Diagnostic> {
        let ScheduledStep { node: index, removal, .. } = self.steps[step];
        let item = &self.overlay[index];
        if let Some(holder) = item.verdict.displaces.as_ref().filter(|_| !removal) {
            return Some(
                item.error(Code::DuplicateId, format!("claims the id that {holder} holds")),
            );
        } else if !removal && !item.unknown.is_empty() {
            return Some(item.error(Code::BadReference, "uses an output that never became known"));
        } else if item.is_made_first() {
            let error =
                item.error(Code::Escalated, "turns out to need a replace, and is to be made first");
            return Some(error.help("apply again, now that the plan can show that"));
        } else if self.brought.contains(&index) {
            return None;
        }
        let refusal = self.consent.refusals(&item.key, &item.verdict, &item.lifecycle()).pop()?;
        Some(item.locate(Diagnostic { code: Code::Escalated, ..refusal }))
    }

    /// Notes the intent of a step's next call, unless only the state has to change.
    fn begin(&mut self, step: usize) -> Option<(usize, Option<Record>, Job)> {
        if self.blocked[step] {
            self.finish(step, Outcome::Skipped);
            return None;
        }
        let index = self.steps[step].node;
        self.early_removals.remove(&index);
        if self.overlay[index].rare.moved_to.is_some() {
            // A document has turned out to describe it since it was queued.
            self.finish(step, Outcome::Done);
            return None;
        }
        let item = &self.overlay[index];
        (self.notify)(Event::Started(&item.key, item.verdict.action));
        let before = item.record.as_deref().cloned();
        self.overlay.begin(index);
        let job = match self.overlay[index].must_remove() {
            true if self.overlay.forgets_instead(index) => None,
            true => Job::remove(&self.overlay, index, self.consent),
            false => Job::converge(&self.overlay, index),
        };
        match &job {
            Some(job) => self.store_record(index, Some(job.intent())),
            None => self.removed(step),
        }
        Some((step, before, job?))
    }

    fn spawn(&mut self, (step, before, job): (usize, Option<Record>, Job)) {
        let store = self.overlay.stack().store.clone();
        self.running.spawn(async move { (step, before, job.run(store).await) });
    }

    fn conclude(&mut self, step: usize, before: Option<Record>, ending: JobResult) {
        let index = self.steps[step].node;
        self.unsaved.insert(index);
        self.queues.end(self.overlay[index].key.machine());
        let (fault, wrote, doing) = match ending {
            JobResult::Removed(attempt) => match attempt.result {
                Ok(()) => return self.removed(step),
                Err(fault) if self.overlay[index].verdict.action == Action::Replace => {
                    (fault, attempt.wrote, "could not be replaced")
                }
                Err(fault) => (fault, attempt.wrote, "could not be removed"),
            },
            JobResult::Converged(attempt, learnt) => {
                let wrote = attempt.wrote || learnt.id.is_some();
                let kept = learnt.kept.clone();
                let checkpointed = self.overlay.learn(index, learnt, attempt.result.is_ok());
                let done = |answer| self.overlay.converged(index, answer, &kept);
                match checkpointed.map(|()| attempt.result.map(done)) {
                    Ok(Ok(Ok(()))) => {
                        self.changed[index] = true;
                        return self.finish(step, Outcome::Done);
                    }
                    Err(error) | Ok(Ok(Err(error))) => return self.fail(step, error),
                    Ok(Err(fault)) => (fault, wrote, "could not be applied"),
                }
            }
        };
        // After a write the intent stays, so that the next run looks before it acts.
        if !wrote {
            self.overlay.remember(index, before);
        }
        if fault.code == Some(Code::NeedsReplace)
            && self.overlay.turn_to_replace(index, self.consent)
        {
            return self.ready.push(step);
        }
        let fault = match fault.code {
            Some(Code::NeedsReplace) => with_advice_to_replace(fault, &self.overlay[index]),
            _ => fault,
        };
        self.fail(step, self.overlay[index].fault(fault, Code::ChangeFailed, doing));
    }

    fn removed(&mut self, step: usize) {
        let ScheduledStep { node: index, removal, .. } = self.steps[step];
        self.store_record(index, None);
        if self.overlay[index].declared.is_none() {
            return self.finish(step, Outcome::Done);
        }
        let verdict = self.overlay.vacate(index);
        self.progress[index].vacated.get_or_insert(Box::new(verdict));
        if removal { self.finish(step, Outcome::Done) } else { self.ready.push(step) }
    }

    fn fail(&mut self, step: usize, error: Diagnostic) {
        self.overlay.fail(self.steps[step].node, error);
        self.finish(step, Outcome::Failed);
    }

    fn finish(&mut self, step: usize, outcome: Outcome) {
        let ScheduledStep { node, removal, .. } = self.steps[step];
        let (item, progress) = (&self.overlay[node], &mut self.progress[node]);
        if self.changed[node] && !self.changed_kinds.contains_key(&*item.key.family()) {
            self.changed_kinds.insert(item.key.family().into(), item.has(Effects::BRINGS));
        }
        let goes_on = removal && item.declared.is_some() && outcome == Outcome::Done;
        if !goes_on && item.stage != Stage::Settled {
            if progress.was_due || progress.vacated.is_some() || item.verdict.action.is_change() {
                progress.outcome = Some(outcome);
                let action = progress.shown(&item.verdict).action;
                (self.notify)(Event::Finished(&item.key, action, outcome));
            }
            self.overlay.settle(node, progress.outcome == Some(Outcome::Done));
        }
        self.early_removals.remove(&node);
        if outcome != Outcome::Done {
            self.block_followers(step);
        }
        self.release_followers(step);
    }

    fn release_followers(&mut self, step: usize) {
        for &follower in &self.followers[step] {
            self.waiting[follower] -= 1;
            if self.waiting[follower] == 0 {
                self.ready.push(follower);
            }
        }
    }

    fn store_record(&mut self, index: usize, record: Option<Record>) {
        self.overlay.remember(index, record);
        self.unsaved.insert(index);
    }

    async fn commit(&mut self) -> Result<(), Diagnostic> {
        if self.unsaved.is_empty() {
            return Ok(());
        }
        let items = std::mem::take(&mut self.unsaved).into_iter().map(|index| &self.overlay[index]);
        let records: Vec<_> =
            items.map(|item| (item.key.clone(), item.record.as_deref().cloned())).collect();
        self.overlay.stack().with_store(move |store, stack| store.write(stack, &records)).await
    }
}

fn with_advice_to_replace(fault: Fault, item: &Item) -> Fault {
    let key = &item.key;
    match item.observed.as_ref().and_then(|found| found.remarks.loss.as_ref()) {
        Some(loss) => {
            fault.with_help(format!("undo the edit; or `delete {key}` and apply, by which {loss}"))
        }
        None => fault.advise(
            Remedy::Replace,
            format!("to remove it and make it again, add `--replace {key}`"),
        ),
    }
}

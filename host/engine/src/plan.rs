//! A finished survey, which can be shown, asked about and applied.

use std::sync::Arc;

use delonix_plan::{
    Action, Code, Consent, Diagnostic, Errors, Fields, Key, Packed, Record, Status, Wanted,
};

use crate::blocking;
use crate::cases::Ledger;
use crate::data::DataFolder;
use crate::discretion::scrub;
use crate::execute::{Executor, Stop};
use crate::history::History;
use crate::report::{Event, Report};
use crate::session::{Goal, Request};
use crate::state::{HOST, Sealed, Store};
use crate::survey::{Item, Survey, Turn};

/// One resource as the engine knows it. Unlike a [`Report`], it may hold sensitive values.
pub struct Resource<'a> {
    pub key: &'a Key,
    pub id: Option<&'a str>,
    pub wanted: &'a Wanted,
    pub applied: Option<&'a Packed>,
    pub outputs: Fields,
}

/// The verdict on every resource. It holds the lock, if that was asked for.
pub struct Plan {
    pub(crate) survey: Survey,
    pub(crate) consent: Consent,
    pub(crate) warnings: Errors,
    pub(crate) rehomed: Vec<usize>,
    /// Where to note the stack's name, if only the manifests gave it.
    pub(crate) unnamed: Option<String>,
    pub(crate) store: Arc<Sealed>,
    pub(crate) data: DataFolder,
    pub(crate) request: Request,
    pub(crate) stop: Stop,
}

impl Plan {
    pub fn report(&self) -> Report {
        let warnings = scrub(self.warnings.clone(), &self.survey.world.scrubber);
        Report {
            warnings,
            is_drift: self.request.goal == Goal::Remembered,
            ..Report::of(&self.survey)
        }
    }

    pub fn declares(&self, key: &Key) -> bool {
        self.survey.index_of(key).is_some_and(|index| self.survey.items[index].declared.is_some())
    }

    pub fn resources(&self) -> impl Iterator<Item = Resource<'_>> {
        self.survey.items.iter().filter(|item| item.moved_to.is_none()).map(|item| {
            let record = item.record.as_ref();
            let seen = item.observed.as_ref().and_then(|observed| observed.id.as_deref());
            Resource {
                key: &item.key,
                id: record.and_then(|it| it.id.as_deref()).or(seen).or(item.wanted.id.as_deref()),
                wanted: &item.wanted,
                applied: record.and_then(|record| record.applied.as_ref()),
                outputs: item.outputs().open(),
            }
        })
    }

    /// Asks how each declared resource stands now.
    pub async fn presence(&self) -> Vec<(Key, Result<Status, Diagnostic>)> {
        let remembered = self.request.goal == Goal::Remembered;
        self.presence_of(|item| remembered || item.declared.is_some()).await
    }

    pub(crate) async fn presence_of(
        &self,
        is_asked: impl Fn(&Item) -> bool,
    ) -> Vec<(Key, Result<Status, Diagnostic>)> {
        let survey = &self.survey;
        let declared = survey.indices(|item| !item.left_out && is_asked(item));
        let targets =
            declared.into_iter().map(|index| (index, survey.target_as_found(index))).collect();
        let answers = survey.ask(targets, async |kind, batch| kind.plugin.presence(batch).await);
        let named = |(index, status): (usize, Result<_, _>)| {
            let item = &survey.items[index];
            let unread = |fault| item.fault(fault, Code::Unobservable, "could not be read");
            let scrubbed = |text: String| survey.world.scrubber.scrub(&text).into_owned();
            let status = status.map_err(unread).map(|status| match status {
                Status::Ready(message) => Status::Ready(scrubbed(message)),
                Status::Pending(message) => Status::Pending(scrubbed(message)),
                other => other,
            });
            (item.key.clone(), status)
        };
        let mut answers = answers.await;
        answers.sort_by_key(|(index, _)| *index);
        answers.into_iter().map(named).collect()
    }

    /// What a resource has printed, less any secret.
    pub async fn logs(&self, key: &Key, tail: Option<u32>) -> Result<String, Errors> {
        let (index, scrubber) = (self.survey.lookup(key)?, &self.survey.world.scrubber);
        let item = &self.survey.items[index];
        let Some(kind) = item.kind.as_ref().filter(|kind| kind.entry.component.has_logs()) else {
            return Err(item.error(Code::Usage, "is of a Kind that keeps no logs").into());
        };
        match kind.plugin.logs(self.survey.target(index), tail).await {
            Ok(text) => Ok(scrubber.scrub_words(&text)),
            Err(fault) => Err(scrub(
                item.fault(fault, Code::Unobservable, "could not be read").into(),
                scrubber,
            )),
        }
    }

    /// The records that the declared resources would have, had we made them as they stand.
    pub fn as_if_applied(&self) -> Vec<(Key, Record)> {
        let declared = self.survey.indices(|item| item.declared.is_some()).into_iter();
        declared
            .map(|at| (self.survey.items[at].key.clone(), self.survey.settled_record(at)))
            .collect()
    }

    /// Ties the resource that the request named to its id, and gives its row. Changes only the state.
    pub async fn import(&mut self) -> Result<Report, Errors> {
        let imported = self.survey.imported_record().await;
        let imported =
            imported.map_err(|error| scrub(error.into(), &self.survey.world.scrubber))?;
        let records: Vec<_> =
            imported.into_iter().map(|(key, record)| (key, Some(record))).collect();
        let mut report = self.report();
        report.rows.retain(|row| records.iter().any(|(key, _)| *key == row.key));
        report.errors.clear();
        self.note_stack().await?;
        let (store, stack) = (self.store.clone(), self.survey.stack.clone());
        blocking(move || History { store: &*store, stack: &stack }.amend("import", &records))
            .await?;
        Ok(report)
    }

    /// For `kind test` alone: has a Kind create a resource, or remove it, whatever it has observed.
    /// Records nothing.
    pub async fn force(&self, key: &Key, removes: bool) -> Result<(), Diagnostic> {
        let index = self.survey.lookup(key)?;
        let (item, mut target) = (&self.survey.items[index], self.survey.target(index));
        let Some(kind) = &item.kind else { return Ok(()) };
        let result = if removes {
            target.applied = Some(target.fields.clone());
            kind.plugin.remove(target, None).await.result
        } else {
            let verb = delonix_plan::Verb::Create;
            let change = delonix_plan::Change { verb, target, current: None, diffs: Vec::new() };
            kind.plugin.converge(change, None, Box::new(|_| Ok(()))).await.result.map(drop)
        };
        result.map_err(|fault| item.fault(fault, Code::ChangeFailed, "could not be changed"))
    }

    /// Why `apply` would not start.
    pub fn refusals(&self) -> Errors {
        let all = 0..self.survey.items.len();
        let refusals = |index| match self.data.refusal(&self.survey.items[index]) {
            Some(refusal) => vec![refusal],
            None => self.survey.refusals(index, &self.consent),
        };
        scrub(all.flat_map(refusals).collect(), &self.survey.world.scrubber)
    }

    pub async fn apply(&mut self, parallel: usize, notify: &(dyn Fn(Event) + Sync)) -> Report {
        let refusals = self.refusals();
        let ran = match refusals.is_empty() && !self.survey.items.is_empty() {
            true => self.execute(parallel, notify).await,
            false => Err(refusals),
        };
        ran.unwrap_or_else(|errors| {
            let mut report = self.report();
            report.errors.extend(errors);
            report
        })
    }

    async fn execute(
        &mut self,
        parallel: usize,
        notify: &(dyn Fn(Event) + Sync),
    ) -> Result<Report, Errors> {
        self.prepare_key().await?;
        self.note_stack().await?;
        // A pass with nothing to do is no run, and makes no saved plan stale.
        let is_idle =
            self.survey.is_watching && !self.survey.shown().any(|it| it.verdict.action.is_change());
        let (store, stack) = (self.store.clone(), self.survey.stack.clone());
        let begin = move || {
            (!is_idle).then(|| History { store: &*store, stack: &stack }.begin()).transpose()
        };
        let serial = blocking(begin).await?;

        let executor = Executor::new(&mut self.survey, self.store.clone(), &self.consent, notify);
        let errors = executor.run(parallel, std::mem::take(&mut self.rehomed), &self.stop).await;
        self.data.claim(&self.survey.items);
        let mut report = self.report();
        report.errors.extend(errors);
        let Some(serial) = serial else { return Ok(report) };
        let command = match (self.request.goal, &self.request.only) {
            _ if self.survey.is_watching => "watch",
            (Goal::Nothing, Some(_)) => "delete",
            (Goal::Nothing, None) => "destroy",
            _ => "apply",
        };
        if !self.survey.is_watching {
            report.errors.extend(self.holds());
        }
        let (store, stack) = (self.store.clone(), self.survey.stack.clone());
        let (report, cured) = (Arc::new(report), self.survey.cured());
        let ended = report.clone();
        let noted = blocking(move || {
            History { store: &*store, stack: &stack }.end(serial, command, &ended)?;
            if cured.is_empty() {
                return Ok(());
            }
            let mut ledger = Ledger::read(&*store, &stack)?;
            cured.iter().try_for_each(|it| ledger.note(it)).and_then(|()| ledger.save().map(drop))
        });
        let noted = noted.await.err();
        let mut report = Arc::unwrap_or_clone(report);
        report.errors.extend(noted.filter(|_| report.errors.is_empty()));
        Ok(report)
    }

    /// One for each resource that waits for `release`.
    pub fn holds(&self) -> Errors {
        let held = |item: &Item| {
            let (Turn::Held(case), Action::Held) = (item.turn, item.verdict.action) else {
                return None;
            };
            let help = format!("`cases` says why; change its spec, or `release {}`", item.key);
            Some(item.error(Code::Held, format!("is held by case {case}")).help(help))
        };
        self.survey.shown().filter_map(held).collect()
    }

    async fn prepare_key(&self) -> Result<(), Diagnostic> {
        let store = self.store.clone();
        let seals = self.survey.items.iter().any(|item| !item.sensitive.is_empty());
        blocking(move || if seals { store.prepare() } else { Ok(()) }).await
    }

    async fn note_stack(&self) -> Result<(), Diagnostic> {
        let Some(key) = self.unnamed.clone() else { return Ok(()) };
        let (store, stack) = (self.store.clone(), self.survey.stack.clone());
        blocking(move || match store.get(HOST, &key)? {
            Some(noted) if noted == stack => Ok(()),
            _ => store.set(HOST, &key, Some(&stack)),
        })
        .await
    }

    /// Stores the outputs that resources have gained since their changes, as by becoming ready.
    pub async fn record_outputs(&mut self) -> Result<(), Diagnostic> {
        let changed =
            self.survey.refresh_outputs().await.into_iter().map(|it| &self.survey.items[it]);
        let records = Vec::from_iter(changed.map(|item| (item.key.clone(), item.record.clone())));
        let (store, stack) = (self.store.clone(), self.survey.stack.clone());
        crate::blocking(move || store.write(&stack, &records)).await
    }
}

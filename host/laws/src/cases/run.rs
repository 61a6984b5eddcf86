//! Carrying out one case.

use std::fs;
use std::path::{Component, Path, PathBuf};

use delonix_model::Errors;
use delonix_plan::Action;

use super::{CaseAction, CaseEnding, ExpectedState, TestCase};
use crate::http::{Script, Stub};
use crate::laws::is_own;
use crate::subject::TestedKind;
use crate::world::{World, reason, word};
use crate::{Trial, TrialResult, describe};

impl TestCase {
    pub async fn run(&self, subject: &TestedKind) -> TrialResult {
        let trial = async { self.trial(subject).await.map(|()| String::new()) };
        let trial = subject.servers.run_case(&self.name, trial).await;
        subject.unless_hindered(trial).map_or_else(|ended| ended, TrialResult::passed)
    }

    pub fn documents(&self) -> &[serde_json::Value] {
        &self.given.documents
    }

    async fn trial(&self, subject: &TestedKind) -> Trial {
        let mut world = World::new(subject)?;
        if self.action == CaseAction::Expand {
            let expansion = self.expand(subject).await;
            self.check_ending(&world, &expansion.as_ref().err().cloned().unwrap_or_default())?;
            return expansion
                .map_or(Ok(()), |(documents, outputs)| self.check_expansion(documents, &outputs));
        } else if self.assert.documents.is_some() {
            return Err(TrialResult::failed("`assert.documents` needs `action: expand`"));
        }
        world.declare_too(&self.given.documents);
        let stubs = [self.expectations.as_slice(), &self.given.http].concat();
        if !stubs.is_empty() || self.fault_injection.is_some() {
            let removes = self.action == CaseAction::Deprovision && self.given.applied.is_none();
            world.site.follow(match Script::new(stubs) {
                script if removes && self.expects_write() => script.presuming(self.spec.clone()),
                script => script,
            });
        } else if subject.servers.are_shared() {
            self.check_absent(&world).await?;
        }
        self.prepare(&world).await.map_err(|it| it.during("while making what is given"))?;
        world.site.begin_action(self.fault_injection.clone());
        let errors = match self.force(&world).await {
            Some(errors) => errors,
            None => self.act(&world).await?,
        };
        let expects_write = self.expects_write() && errors.is_empty();
        world.site.check_script(expects_write).map_err(|problem| world.broken(problem))?;
        self.check_ending(&world, &errors)?;
        self.check_files(&world)?;
        self.check_resource(&world).await
    }

    /// A case adopts what it finds, and on a real server that would be someone's own.
    async fn check_absent(&self, world: &World<'_>) -> Trial {
        let plan = world.try_plan(Some(&self.spec), false).await;
        let rows = plan.map(|plan| plan.report().rows).unwrap_or_default();
        match rows.iter().find(|row| !matches!(row.action, Action::Create | Action::Noop)) {
            Some(row) => Err(world.broken(format!(
                "{} must be absent from the server, and it plans as {}",
                row.key,
                word(row.action)
            ))),
            None => Ok(()),
        }
    }

    fn expects_write(&self) -> bool {
        matches!(self.action, CaseAction::Provision | CaseAction::Deprovision)
            && self.expectations.iter().any(Stub::is_write)
    }

    /// CaseHub's cases script only the write. Where the reads would have the pipeline leave it
    /// out, the Kind is asked for it directly.
    async fn force(&self, world: &World<'_>) -> Option<Errors> {
        if !self.expects_write() || self.given.applied.is_some() {
            return None;
        }
        let plan = world.try_plan(Some(&self.spec), true).await.ok()?;
        world.site.begin_action(self.fault_injection.clone());
        let row = plan.report().rows.into_iter().find(|row| is_own(world.subject, &row.key))?;
        let removes = self.action == CaseAction::Deprovision;
        let is_due = match row.action {
            Action::Create => !removes,
            Action::Adopt => removes || !row.diffs.is_empty(),
            _ => false,
        };
        if is_due { None } else { Some(Vec::from_iter(plan.force(&row.key, removes).await.err())) }
    }

    async fn prepare(&self, world: &World<'_>) -> Trial {
        world.check_succeeded(&world.try_apply(self.given.applied.as_ref(), false).await)?;
        for (name, text) in &self.given.files {
            let path = inside(world, name)?;
            let written = path
                .parent()
                .map_or(Ok(()), fs::create_dir_all)
                .and_then(|()| fs::write(&path, text));
            written
                .map_err(|error| TrialResult::failed(format!("cannot write {name}: {error}")))?;
        }
        Ok(())
    }

    /// What is given counts as the resource, so it is taken over with no question.
    async fn act(&self, world: &World<'_>) -> Trial<Errors> {
        let spec = Some(&self.spec);
        Ok(match self.action {
            CaseAction::Provision => world.try_apply(spec, true).await.errors,
            CaseAction::Validate | CaseAction::Expand => {
                world.try_plan(spec, true).await.err().unwrap_or_default()
            }
            CaseAction::ActualState => {
                world.try_plan(spec, true).await.map_or_else(|e| e, |plan| plan.report().errors)
            }
            CaseAction::Deprovision => {
                let plan = world
                    .try_plan(spec, true)
                    .await
                    .map_err(|errors| world.broken(describe(&errors)))?;
                world.restore_records(plan.as_if_applied())?;
                world.try_apply(None, false).await.errors
            }
        })
    }

    fn check_ending(&self, world: &World, errors: &Errors) -> Trial {
        let assert = &self.assert;
        let endings = [
            (CaseAction::Provision, assert.provision),
            (CaseAction::Deprovision, assert.deprovision),
            (CaseAction::Validate, assert.validate),
        ];
        if endings.iter().any(|(action, ending)| ending.is_some() && *action != self.action) {
            return Err(TrialResult::failed(
                "`assert` may name `provision`, `deprovision` or `validate` only if that is the `action`",
            ));
        }
        let may_fail =
            assert.error_matches.is_some() || assert.actual_state == Some(ExpectedState::Unknown);
        let expected = endings
            .iter()
            .find_map(|(_, ending)| *ending)
            .or((!may_fail).then_some(CaseEnding::Success));
        let said = describe(errors);
        match (expected, errors.is_empty()) {
            (Some(CaseEnding::Success), false) => {
                return Err(world.broken(format!("it failed: {said}")));
            }
            (Some(CaseEnding::Failed), true) => {
                return Err(world.broken("it succeeded, and should have failed"));
            }
            _ => {}
        }
        let matches = |pattern: &&String| {
            said.contains(*pattern)
                || regex::Regex::new(pattern).is_ok_and(|regex| regex.is_match(&said))
        };
        match assert.error_matches.as_ref().filter(|pattern| errors.is_empty() || !matches(pattern))
        {
            Some(pattern) if errors.is_empty() => {
                Err(world.broken(format!("there was no error to match {pattern:?}")))
            }
            Some(pattern) => {
                Err(world.broken(format!("the error does not match {pattern:?}: {said}")))
            }
            None => Ok(()),
        }
    }

    fn check_files(&self, world: &World) -> Trial {
        for (name, expected) in &self.assert.files {
            let path = inside(world, name)?;
            let found = path.exists().then(|| {
                String::from_utf8_lossy(&fs::read(&path).unwrap_or_default()).into_owned()
            });
            if found != *expected {
                let shown = |text: &Option<String>| {
                    text.as_ref().map_or("absent".into(), |text| format!("{text:?}"))
                };
                return Err(world.broken(format!(
                    "{name} is {}, not {}",
                    shown(&found),
                    shown(expected)
                )));
            }
        }
        Ok(())
    }

    async fn check_resource(&self, world: &World<'_>) -> Trial {
        let assert = &self.assert;
        if assert.actual_state.is_none() && assert.plan.is_none() && assert.outputs.is_empty() {
            return Ok(());
        }
        world.recorder.note("plan");
        let plan = world
            .try_plan(Some(&self.spec), true)
            .await
            .map_err(|errors| world.broken(describe(&errors)))?;
        let (subject, mut rows) = (world.subject, plan.report().rows);
        // For a Kind that lowers, the first resource that is out of line speaks for all.
        rows.sort_by_key(|row| (!is_own(subject, &row.key), row.action));
        let row = rows.first().ok_or_else(|| world.broken("it makes no resource"))?;
        let standing = match row.action {
            Action::Create => ExpectedState::Absent,
            Action::Noop => ExpectedState::Present,
            Action::Adopt if row.diffs.is_empty() && row.reason().is_none() => {
                ExpectedState::Present
            }
            Action::Unknown | Action::Conflict => ExpectedState::Unknown,
            _ => ExpectedState::Drifted,
        };
        if let Some(expected) = assert.actual_state.filter(|expected| *expected != standing) {
            let [found, expected] = [standing, expected].map(|it| format!("{it:?}").to_uppercase());
            let why = reason(row);
            return Err(world.broken(format!("it is {found}{why}, not {expected}")));
        }
        if let Some(expected) = assert.plan.filter(|expected| *expected != row.action) {
            return Err(world.broken(format!(
                "it plans as {}, not {}",
                word(row.action),
                word(expected)
            )));
        }
        let outputs =
            plan.resources().find(|it| *it.key == row.key).map(|it| it.outputs).unwrap_or_default();
        match assert.outputs.iter().find(|(name, value)| outputs.get(*name) != Some(value)) {
            Some((name, value)) => {
                let found = outputs.get(name).cloned().unwrap_or_default();
                Err(world.broken(format!("the output `{name}` is {found}, not {value}")))
            }
            None => Ok(()),
        }
    }
}

/// A case file may come from a stranger too.
fn inside(world: &World, name: &str) -> Trial<PathBuf> {
    match Path::new(name).components().any(|part| part == Component::ParentDir) {
        true => Err(TrialResult::failed(format!("the path {name} of a case may not hold `..`"))),
        false => Ok(world.path(name)),
    }
}

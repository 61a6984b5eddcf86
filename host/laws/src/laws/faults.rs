//! Laws 7 and 8: a fault at every host call.

use std::collections::BTreeSet;
use std::sync::Mutex;

use delonix_model::{Fields, Status, locked};
use delonix_plan::Action;
use delonix_runtime::{Export, Interference};
use futures::future::try_join_all;
use futures::{StreamExt, TryStreamExt, stream};

use super::count;
use super::fields::{is_marked_hot, working_variation};
use crate::recorder::Trap;
use crate::samples::properties;
use crate::subject::TestedKind;
use crate::world::World;
use crate::{Trial, TrialResult};

/// A Kind that polls has no last call.
const MOST_CALLS: usize = 200;
const STEPS_AT_ONCE: usize = 3;

/// Of each step that has been tried: whether there was a resource before and after, and its calls.
type Tried = Mutex<BTreeSet<(bool, bool, Vec<String>)>>;

/// A step from one spec to another; `None` is no resource.
struct FaultedStep {
    name: String,
    from: Option<Fields>,
    to: Option<Fields>,
    /// Its host calls, if law 4 has seen them.
    calls: Option<Vec<String>>,
}

pub async fn recover(subject: &TestedKind) -> Trial<String> {
    let mut steps = Vec::new();
    for spec in &subject.samples.specs {
        steps.push(FaultedStep {
            name: "a create".into(),
            from: None,
            to: Some(spec.clone()),
            calls: None,
        });
        if subject.tears_down() {
            steps.push(FaultedStep {
                name: "a remove".into(),
                from: Some(spec.clone()),
                to: None,
                calls: None,
            });
        }
    }
    let can_update = !subject.lowers()
        && !matches!(subject.facts().reach(), delonix_model::LifecycleSupport::EnsurePresent(_));
    for (field, _) in
        properties(subject.schema.json()).filter(|(it, _)| can_update && is_marked_hot(subject, it))
    {
        // One that fails with no fault injected is law 4's to report.
        if let Ok(Some(it)) = working_variation(subject, field).await {
            steps.push(FaultedStep {
                name: format!("an update of `{field}`"),
                from: Some(it.from),
                to: Some(it.to),
                calls: Some(it.calls),
            });
        }
    }
    // A world spends most of its time waiting for the kernel.
    let at_once = if subject.servers.are_shared() { 1 } else { STEPS_AT_ONCE };
    let tried = Tried::default();
    let trials = stream::iter(&steps).map(|step| step.disturb(subject, &tried)).buffered(at_once);
    let faults = Vec::from_iter(trials.try_collect::<Vec<_>>().await?.into_iter().flatten());
    match faults.iter().sum() {
        0 => Err(TrialResult::skipped("its changes make no host call")),
        all => Ok(format!("{} in {}", count(all, "fault"), count(faults.len(), "change"))),
    }
}

impl FaultedStep {
    async fn start<'a>(&self, subject: &'a TestedKind) -> Trial<World<'a>> {
        let world = World::holding_nothing(subject).await?;
        if self.from.is_some() {
            world.check_succeeded(&world.try_apply(self.from.as_ref(), false).await)?;
        }
        Ok(world)
    }

    /// Gives the number of faults. A real server is slow, so there a step is passed over if one of its
    /// sort has made the same calls: it could only be cut at the same places.
    async fn disturb(&self, subject: &TestedKind, tried: &Tried) -> Trial<Option<usize>> {
        let is_repeat = |calls: Vec<String>| {
            !locked(tried).insert((self.from.is_some(), self.to.is_some(), calls))
                && subject.servers.may_cut_short()
        };
        if self.calls.clone().is_some_and(is_repeat) {
            return Ok(None);
        }
        let undisturbed = self.start(subject).await?;
        let converged = undisturbed.converge(self.to.as_ref()).await;
        converged.map_err(|it| it.during(format!("in {}", self.name)))?;
        if self.calls.is_none() && is_repeat(undisturbed.recorder.calls_of_last_change()) {
            return Ok(None);
        }
        let expected = undisturbed.inventory().await?;
        drop(undisturbed);
        let [failures, stops] = [Interference::Fail, Interference::StopAfter]
            .map(|how| self.disturb_each_call(subject, how, &expected));
        match subject.servers.are_shared() {
            true => Ok(Some(failures.await? + stops.await?)),
            false => Ok(Some(try_join_all([failures, stops]).await?.iter().sum())),
        }
    }

    /// Gives the number of calls.
    async fn disturb_each_call(
        &self,
        subject: &TestedKind,
        interference: Interference,
        expected: &[String],
    ) -> Trial<usize> {
        for number in 0..MOST_CALLS {
            let world = self.start(subject).await?;
            world.recorder.arm(Trap {
                exports: &[Export::Converge, Export::Remove],
                number,
                interference,
            });
            world.try_apply(self.to.as_ref(), false).await;
            let Some(call) = world.recorder.disarm() else { return Ok(number) };
            let recovered = async {
                world.converge(self.to.as_ref()).await?;
                world.holds_as_much_as(expected).await
            };
            let fault =
                if interference == Interference::Fail { "a failure of" } else { "a stop after" };
            recovered
                .await
                .map_err(|it| it.during(format!("after {fault} `{call}` in {}", self.name)))?;
        }
        Ok(MOST_CALLS)
    }
}

pub async fn never_absent(subject: &TestedKind) -> Trial<String> {
    let mut reads = 0;
    for spec in &subject.samples.specs {
        let world = World::holding(subject, spec).await?;
        let settled = world.plan(Some(spec)).await?;
        for exports in [&[Export::Actual], &[Export::Presence]] {
            for number in 0..MOST_CALLS {
                world.recorder.note("plan");
                world.recorder.arm(Trap { exports, number, interference: Interference::Fail });
                let says_absent = match exports {
                    [Export::Actual] => {
                        (world.try_plan(Some(spec), false).await).is_ok_and(|plan| {
                            plan.report().rows.iter().any(|row| row.action == Action::Create)
                        })
                    }
                    _ => settled
                        .presence()
                        .await
                        .iter()
                        .any(|(_, status)| *status == Ok(Status::Absent)),
                };
                let Some(call) = world.recorder.disarm() else { break };
                if says_absent {
                    let export = exports.map(Export::name).concat();
                    return Err(world.broken(format!(
                        "when `{call}` failed, `{export}` said that the resource is absent"
                    )));
                }
                reads += 1;
            }
        }
    }
    match reads {
        0 => Err(TrialResult::skipped("it reads nothing")),
        _ => Ok(count(reads, "failed read")),
    }
}

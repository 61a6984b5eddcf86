//! Laws 2, 3, 6 and 10: a resource's life when nothing goes wrong.

use std::time::{Duration, Instant};

use delonix_engine::Plan;
use delonix_model::{Fields, Key, Status, Wanted};
use delonix_plan::Action;
use serde_json::json;

use super::count;
use crate::samples::NAME;
use crate::subject::TestedKind;
use crate::world::{World, word};
use crate::{Trial, TrialResult};

/// How long a new resource may stay pending.
const READY_TIMEOUT: Duration = Duration::from_secs(20);

pub async fn deterministic(subject: &TestedKind) -> Trial<String> {
    for spec in &subject.samples.specs {
        let world = World::new(subject)?;
        let wanted = async |spec| {
            let plan = world.try_plan(Some(spec), false).await;
            let plan = plan.map_err(|errors| world.broken(crate::describe(&errors)))?;
            Trial::Ok(
                plan.resources().map(|it| (it.key.clone(), it.wanted.clone())).collect::<Vec<_>>(),
            )
        };
        let first = wanted(spec).await?;
        // A clock must have moved, for its use to show.
        tokio::time::sleep(Duration::from_millis(2)).await;
        same(&world, &first, &wanted(spec).await?).map_err(|it| it.during("asked twice"))?;
        if let Some((_, own)) = first.iter().find(|(key, _)| is_own(subject, key)) {
            let own = own.fields.open();
            let again = wanted(&own).await.and_then(|again| same(&world, &first, &again));
            again.map_err(|it| it.during("given its own output"))?;
        }
    }
    Ok(tried(subject))
}

fn same(world: &World, first: &[(Key, Wanted)], second: &[(Key, Wanted)]) -> Trial {
    let shown = |all: &[(Key, Wanted)], at: usize| {
        all.get(at).map(|(key, it)| json!({"resource": key.to_string(), "id": it.id, "fields": it.fields, "outputs": it.outputs}))
    };
    match (0..first.len().max(second.len())).find(|&at| first.get(at) != second.get(at)) {
        Some(at) => Err(world.broken(format!(
            "it gave {}, and then {}",
            json!(shown(first, at)),
            json!(shown(second, at))
        ))),
        None => Ok(()),
    }
}

pub async fn create(subject: &TestedKind) -> Trial<String> {
    for spec in &subject.samples.specs {
        let advice = match subject.samples.are_examples {
            true => "",
            false => " (made up: give the schema `examples` of its own)",
        };
        create_one(subject, spec)
            .await
            .map_err(|it| it.during(format!("with {}{advice}", json!(spec))))?;
    }
    Ok(tried(subject))
}

async fn create_one(subject: &TestedKind, spec: &Fields) -> Trial {
    let world = World::holding_nothing(subject).await?;
    absent(&world, spec).await.map_err(|it| it.during("before a create"))?;
    let plan = world.converge(Some(spec)).await?;
    let began = Instant::now();
    while let Some((key, reason)) = unready(&world, &plan).await? {
        if began.elapsed() > READY_TIMEOUT {
            return Err(world.broken(format!("{key} never became ready: {reason}")));
        }
        tokio::time::sleep(began.elapsed() / 4 + Duration::from_millis(10)).await;
    }
    Ok(())
}

async fn unready(world: &World<'_>, plan: &Plan) -> Trial<Option<(Key, String)>> {
    for (key, status) in plan.presence().await {
        match status.map_err(|error| world.broken(error.to_string()))? {
            Status::Ready(_) | Status::Declarative => {}
            Status::Pending(reason) => return Ok(Some((key, reason))),
            Status::Absent => {
                return Err(
                    world.broken(format!("after a create, `presence` says that {key} is absent"))
                );
            }
        }
    }
    Ok(None)
}

async fn absent(world: &World<'_>, spec: &Fields) -> Trial {
    let plan = world.plan(Some(spec)).await?;
    let rows = plan.report().rows;
    if let Some(row) = rows.iter().find(|row| !matches!(row.action, Action::Create | Action::Noop))
    {
        return Err(world.broken(format!(
            "`actual` finds {}, so the plan is {}",
            row.key,
            word(row.action)
        )));
    }
    for (key, status) in plan.presence().await {
        if is_own(world.subject, &key)
            && matches!(status, Ok(Status::Ready(_) | Status::Pending(_)))
        {
            return Err(world.broken(format!("`presence` finds {key}")));
        }
    }
    Ok(())
}

pub async fn remove(subject: &TestedKind) -> Trial<String> {
    if let Some(reason) = subject.facts().reach().limit() {
        return Err(TrialResult::skipped(format!("the Kind is never removed: {reason}")));
    }
    for spec in &subject.samples.specs {
        let world = World::holding_nothing(subject).await?;
        let before = world.inventory().await?;
        world.converge(Some(spec)).await?;
        let records = world.records()?;
        for time in ["after `remove`", "after a second `remove`"] {
            world.restore_records(records.clone())?;
            let removed = async {
                world.converge(None).await?;
                world.holds_as_much_as(&before).await?;
                absent(&world, spec).await
            };
            removed.await.map_err(|it| it.during(time))?;
        }
    }
    Ok(tried(subject))
}

pub async fn upgrade(subject: &TestedKind, old: Option<&TestedKind>) -> Trial<String> {
    let old = old.ok_or_else(|| TrialResult::skipped("it needs --upgrade-from OLD"))?;
    for spec in &old.samples.specs {
        let world =
            World::holding(old, spec).await.map_err(|it| it.during("with the old version"))?;
        let world = world.handed_to(subject);
        let upgraded = async {
            world.check_empty(&world.plan(Some(spec)).await?.report())?;
            world.converge(Some(spec)).await
        };
        upgraded.await.map_err(|it| it.during(format!("with {}", json!(spec))))?;
    }
    Ok(tried(old))
}

pub fn is_own(subject: &TestedKind, key: &Key) -> bool {
    key.kind == subject.facts().kind && key.name == NAME
}

fn tried(subject: &TestedKind) -> String {
    let noun = if subject.samples.are_examples { "example" } else { "made-up spec" };
    count(subject.samples.specs.len(), noun)
}

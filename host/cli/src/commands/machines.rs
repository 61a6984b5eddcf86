//! `machines`, and the `agent` that runs on each.

use delonix_engine::{Goal, Request};
use delonix_model::{Code, Diagnostic, Errors};
use delonix_project::own_directories;
use delonix_remote::RemoteMachine;
use serde_json::json;

use super::{Context, Exit};
use crate::args::FileArgs;
use crate::render::{self, tr};

pub async fn list(context: &mut Context, files: FileArgs) -> Result<Exit, Errors> {
    let mut session = context.open(&files, Goal::Remembered).await?;
    session.reach(&Request { goal: Goal::Remembered, rehome: true, ..Request::default() }).await?;
    let machines = || session.fleet.machines.iter().map(|it| &**it);
    let item = |it: &RemoteMachine| {
        let (labels, facts, problem) =
            (&it.config.labels, it.identity().map(|it| &it.facts), it.problem());
        json!({"name": it.name, "labels": labels, "answers": problem.is_none(), "problem": problem, "facts": facts})
    };
    if !context.print_items(machines().map(item)) {
        let heading = [
            tr("NAME"),
            tr("LABELS"),
            tr("SYSTEM"),
            tr("ADDRESS"),
            tr("CORES"),
            tr("MEMORY"),
            tr("ANSWERS"),
        ];
        render::print(&render::table(&heading, machines().map(row).collect()));
    }
    Ok(if machines().all(|it| it.problem().is_none()) { Exit::Done } else { Exit::Error })
}

fn row(machine: &RemoteMachine) -> Vec<String> {
    let labels =
        Vec::from_iter(machine.config.labels.iter().map(|(name, it)| format!("{name}={it}")));
    let facts = machine.identity().map(|it| &it.facts).map(|facts| {
        [
            format!("{} {} {}", facts.os.id, facts.os.version, facts.architecture),
            facts.addresses.first().map(ToString::to_string).unwrap_or_default(),
            facts.processors.to_string(),
            format!("{} MiB", facts.memory >> 20),
        ]
    });
    let answers = machine.problem().map_or(tr("yes").into(), |why| format!("{}: {why}", tr("no")));
    [machine.name.clone(), labels.join(",")]
        .into_iter()
        .chain(facts.unwrap_or_default())
        .chain([answers])
        .collect()
}

pub async fn agent() -> Result<Exit, Errors> {
    let (cache, data) = own_directories()?;
    let failed =
        |why: String| Diagnostic::new(Code::NodeFailed, format!("the agent has failed: {why}"));
    let cache = cache.ok_or_else(|| failed("it has no cache".into()))?;
    delonix_remote::serve(&cache, data).await.map_err(|error| failed(error.to_string()))?;
    Ok(Exit::Done)
}

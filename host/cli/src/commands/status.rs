//! `ls`, `wait` and `drift`: how the stack stands.

use std::collections::HashSet;
use std::time::Duration;

use clap::Args;
use delonix_engine::{Goal, Plan, Report, Request};
use delonix_plan::{Code, Diagnostic, Errors, Key, Period, Status};
use serde::Serialize;
use serde_json::json;
use tokio::time::{Instant, sleep, timeout_at};

use super::{Context, Exit, reconcile};
use crate::args::Files;
use crate::render::{self, tr};

#[derive(Args)]
pub struct WaitArgs {
    /// Wait only for these, and what they depend on
    #[arg(value_name = "Kind/name")]
    resources: Vec<Key>,
    #[command(flatten)]
    files: Files,
    /// How long to wait
    #[arg(long, default_value = "5m", value_name = "TIME")]
    timeout: Period,
}

/// From best to worst.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Declarative,
    Ready,
    Pending,
    Absent,
    #[default]
    Unknown,
}

#[derive(Clone, Default)]
pub struct Standing {
    pub state: State,
    pub message: String,
}

impl Standing {
    pub async fn of_all(plan: &Plan) -> Vec<(Key, Self)> {
        let standing = |status: Result<Status, Diagnostic>| match status {
            Ok(Status::Ready(message)) => Self { state: State::Ready, message },
            Ok(Status::Pending(message)) => Self { state: State::Pending, message },
            Ok(Status::Absent) => Self { state: State::Absent, message: String::new() },
            Ok(Status::Declarative) => Self { state: State::Declarative, message: String::new() },
            Err(error) => Self { state: State::Unknown, message: error.message },
        };
        plan.presence().await.into_iter().map(|(key, status)| (key, standing(status))).collect()
    }

    pub fn word(&self) -> &'static str {
        match self.state {
            State::Declarative => tr("declarative"),
            State::Ready => tr("ready"),
            State::Pending => tr("pending"),
            State::Absent => tr("absent"),
            State::Unknown => tr("unknown"),
        }
    }
}

pub async fn ls(context: &mut Context, files: Files) -> Result<Exit, Errors> {
    let request = Request { lenient: true, ..Request::default() };
    let plan = context.open(&files, Goal::Manifests).await?.plan(&request).await?;
    let standings = Standing::of_all(&plan).await;
    show(context, &standings);
    render::diagnostics(&Report { warnings: plan.report().warnings, ..Report::default() });
    Ok(if standings.iter().any(|(_, it)| it.state == State::Unknown) {
        Exit::Error
    } else {
        Exit::Done
    })
}

fn show(context: &Context, standings: &[(Key, Standing)]) {
    let item = |(key, it): &(Key, Standing)| json!({"kind": key.kind, "namespace": key.namespace, "name": key.name, "status": it.state, "message": it.message});
    if !context.print_items(standings.iter().map(item)) {
        let row = |(key, it): &(Key, Standing)| {
            vec![key.to_string(), it.word().into(), it.message.clone()]
        };
        render::print_rows(
            &[tr("RESOURCE"), tr("STATUS"), tr("MESSAGE")],
            standings.iter().map(row).collect(),
        );
    }
}

pub async fn wait(context: &mut Context, args: WaitArgs) -> Result<Exit, Errors> {
    let request = Request { target: args.resources, ..Request::default() };
    let plan = context.open(&args.files, Goal::Manifests).await?.plan(&request).await?;
    show(context, &until_ready(&plan, args.timeout).await?);
    Ok(Exit::Done)
}

/// Fails with what is still pending, and why.
pub async fn until_ready(plan: &Plan, patience: Period) -> Result<Vec<(Key, Standing)>, Errors> {
    let deadline = Instant::now() + patience.0;
    let (mut standings, mut pause) = (Standing::of_all(plan).await, Duration::from_millis(50));
    let mut announced = HashSet::new();
    loop {
        let mut unready = standings.iter().filter(|(_, it)| it.state > State::Ready).peekable();
        if unready.peek().is_none() {
            return Ok(standings);
        }
        for (key, it) in unready.clone().take(20).filter(|(key, _)| announced.insert(key.clone())) {
            render::say(&format!(
                "{} {key}: {} {}\n",
                tr("waiting for"),
                it.word(),
                render::clean(&it.message)
            ));
        }
        let again = async {
            sleep(pause).await;
            Standing::of_all(plan).await
        };
        match timeout_at(deadline, again).await {
            Ok(newer) => standings = newer,
            Err(_) => {
                let late = |(key, it): &(Key, Standing)| {
                    let why = if it.state == State::Absent { "it is absent" } else { &it.message };
                    Diagnostic::about(
                        key,
                        Code::NotReady,
                        format!("is not ready after {}: {why}", String::from(patience)),
                    )
                };
                return Err(unready.map(late).collect());
            }
        }
        pause = (pause * 2).min(Duration::from_secs(1));
    }
}

pub async fn drift(context: &mut Context, files: Files) -> Result<Exit, Errors> {
    let request = Request { goal: Goal::Remembered, ..Request::default() };
    let report = context.open(&files, Goal::Remembered).await?.plan(&request).await?.report();
    reconcile::show_plan(context, &report);
    Ok(match reconcile::conclude(context, &report) {
        Exit::Done if report.has_differences() => Exit::Differences,
        exit => exit,
    })
}

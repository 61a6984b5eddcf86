//! `ls`, `wait` and `drift`: how the stack stands.

use std::collections::HashSet;
use std::time::Duration;

use clap::Args;
use delonix_engine::{Assessment, Goal, Report, Request};
use delonix_model::{Code, Diagnostic, Errors, Key, Period, Status};
use serde::Serialize;
use serde_json::json;
use tokio::time::{Instant, sleep, timeout_at};

use super::{Context, Exit};
use crate::args::FileArgs;
use crate::commands::report::{conclude, show_plan};
use crate::render::{self, tr};

#[derive(Args)]
pub struct WaitArgs {
    /// Wait only for these, and what they depend on
    #[arg(value_name = "Kind/name")]
    resources: Vec<Key>,
    #[command(flatten)]
    files: FileArgs,
    /// How long to wait
    #[arg(long, default_value = "5m", value_name = "TIME")]
    timeout: Period,
}

/// From best to worst.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Readiness {
    Declarative,
    Ready,
    Pending,
    Absent,
    #[default]
    Unknown,
}

#[derive(Clone, Default)]
pub struct StatusRow {
    pub state: Readiness,
    pub message: String,
}

impl StatusRow {
    pub async fn of_all(plan: &Assessment) -> Vec<(Key, Self)> {
        let standing = |status: Result<Status, Diagnostic>| match status {
            Ok(Status::Ready(message)) => Self { state: Readiness::Ready, message },
            Ok(Status::Pending(message)) => Self { state: Readiness::Pending, message },
            Ok(Status::Absent) => Self { state: Readiness::Absent, message: String::new() },
            Ok(Status::Declarative) => {
                Self { state: Readiness::Declarative, message: String::new() }
            }
            Err(error) => Self { state: Readiness::Unknown, message: error.message },
        };
        plan.presence().await.into_iter().map(|(key, status)| (key, standing(status))).collect()
    }

    pub fn word(&self) -> &'static str {
        match self.state {
            Readiness::Declarative => tr("declarative"),
            Readiness::Ready => tr("ready"),
            Readiness::Pending => tr("pending"),
            Readiness::Absent => tr("absent"),
            Readiness::Unknown => tr("unknown"),
        }
    }
}

pub async fn ls(context: &mut Context, files: FileArgs) -> Result<Exit, Errors> {
    let request = Request { lenient: true, ..Request::default() };
    let plan = context.open(&files, Goal::Manifests).await?.plan(&request).await?;
    let standings = StatusRow::of_all(&plan).await;
    show(context, &standings);
    render::diagnostics(&Report { warnings: plan.report().warnings, ..Report::default() });
    Ok(if standings.iter().any(|(_, it)| it.state == Readiness::Unknown) {
        Exit::Error
    } else {
        Exit::Done
    })
}

fn show(context: &Context, standings: &[(Key, StatusRow)]) {
    let item = |(key, it): &(Key, StatusRow)| json!({"kind": key.kind, "namespace": key.namespace, "name": key.name, "status": it.state, "message": it.message});
    if !context.print_items(standings.iter().map(item)) {
        let row = |(key, it): &(Key, StatusRow)| {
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
pub async fn until_ready(
    plan: &Assessment,
    patience: Period,
) -> Result<Vec<(Key, StatusRow)>, Errors> {
    let deadline = Instant::now() + patience.0;
    let (mut standings, mut pause) = (StatusRow::of_all(plan).await, Duration::from_millis(50));
    let mut announced = HashSet::new();
    loop {
        let mut unready = standings.iter().filter(|(_, it)| it.state > Readiness::Ready).peekable();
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
            StatusRow::of_all(plan).await
        };
        match timeout_at(deadline, again).await {
            Ok(newer) => standings = newer,
            Err(_) => {
                let late = |(key, it): &(Key, StatusRow)| {
                    let why =
                        if it.state == Readiness::Absent { "it is absent" } else { &it.message };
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

pub async fn drift(context: &mut Context, files: FileArgs) -> Result<Exit, Errors> {
    let request = Request { goal: Goal::Remembered, ..Request::default() };
    let report = context.open(&files, Goal::Remembered).await?.plan(&request).await?.report();
    show_plan(context, &report);
    Ok(match conclude(context, &report) {
        Exit::Done if report.has_differences() => Exit::Differences,
        exit => exit,
    })
}

//! Carrying out a plan, at once or on a few machines at a time.

use std::collections::HashSet;

use delonix_engine::{Event, Execution, Outcome, Plan, Report, Request, Row};
use delonix_model::{Code, Diagnostic, Errors, Period};
use delonix_project::Session;

use super::status;
use crate::args::{ApplyArgs, BatchSize, ParallelArgs};
use crate::render::progress::ProgressDisplay;
use crate::render::{self, tr};

/// `wait` is how long the resources then have to become ready.
pub async fn execute(plan: Plan, pace: &ParallelArgs, wait: Option<Period>) -> Report {
    let progress = ProgressDisplay::new(&plan.report());
    let notify = &|event: Event<'_>| progress.show(event);
    let outcomes =
        plan.apply(Execution { parallel: pace.parallel.into(), notify, stop: None }).await;
    let mut report = outcomes.report();
    drop(progress);
    if let Some(patience) = wait.filter(|_| report.errors.is_empty()) {
        report.errors = status::until_ready(&outcomes, patience).await.err().unwrap_or_default();
        report.errors.extend(outcomes.record_outputs().await.err());
    }
    report
}

/// It is too late to say that nothing was changed.
pub fn too_late(mut report: Report) -> Report {
    report
        .errors
        .iter_mut()
        .filter(|it| it.code.is_refusal())
        .for_each(|it| it.code = Code::Escalated);
    report
}

/// Does as `--batch` says.
pub async fn apply(
    plan: Plan,
    session: &mut Session,
    request: &Request,
    args: &ApplyArgs,
) -> Report {
    match args.batch {
        Some(size) if plan.refusals().is_empty() => {
            roll(plan.report(), plan.machines_due(), size, session, request, args).await
        }
        _ => execute(plan, &args.pace, args.wait.then_some(args.timeout)).await,
    }
}

/// Applies to one batch of machines after another, until one fails, and then to all that is left.
/// A machine comes again if some of its changes had to wait for another's. `whole` is the plan that was shown.
async fn roll(
    whole: Report,
    machines: Vec<String>,
    size: BatchSize,
    session: &mut Session,
    request: &Request,
    args: &ApplyArgs,
) -> Report {
    // With one machine out already, a batch could take the last that serves.
    if !whole.errors.is_empty() {
        let stop = Diagnostic::new(
            Code::Usage,
            "nothing was changed: `--batch` starts only from a plan with no error",
        );
        let stop = stop.help("to go on without a machine, add `--machine '!NAME'`");
        return Report { errors: [whole.errors.clone(), vec![stop]].concat(), ..whole };
    }
    let mut step = async |request: Request, wait: bool, report: &mut Report| {
        let later = match session.plan_again(&request).await {
            Ok(plan) => execute(plan, &args.pace, wait.then_some(args.timeout)).await,
            Err(errors) => Report::failure(None, errors),
        };
        report.append(too_late(Report { warnings: whole.warnings.clone(), ..later }));
        report.errors.is_empty()
    };
    let mut report = Report { rows: Vec::new(), errors: Errors::new(), ..whole.clone() };
    let mut owed = HashSet::<_>::from_iter(
        whole.rows.iter().filter(|it| it.action.is_change()).map(|it| &it.key),
    );
    'rounds: loop {
        let (count, busy) =
            (owed.len(), HashSet::<_>::from_iter(owed.iter().filter_map(|it| it.machine())));
        let due = Vec::from_iter(machines.iter().filter(|it| busy.contains(it.as_str())).cloned());
        for batch in due.chunks(size.of(machines.len())) {
            render::say(&format!("{}: {}\n", tr("Batch"), batch.join(", ")));
            if !step(Request { batch: batch.into(), ..request.clone() }, true, &mut report).await {
                break 'rounds;
            }
            let is_settled = |row: &&Row| row.outcome.is_some() || !row.action.is_change();
            report.rows.iter().filter(is_settled).for_each(|row| _ = owed.remove(&row.key));
        }
        if owed.len() == count {
            step(request.clone(), args.wait, &mut report).await;
            break;
        }
    }
    let seen = HashSet::<_>::from_iter(report.rows.iter().map(|row| row.key.clone()));
    let rest =
        whole.rows.iter().filter(|row| !seen.contains(&row.key) && !report.errors.is_empty());
    let rest = Vec::from_iter(rest.map(|row| Row {
        outcome: row.action.is_change().then_some(Outcome::Skipped),
        ..row.clone()
    }));
    report.rows.extend(rest);
    report
}

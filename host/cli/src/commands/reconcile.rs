//! `plan`, `apply`, `destroy`, `import` and `forget`.

use std::collections::HashSet;
use std::io::{self, IsTerminal};

use delonix_engine::{Event, Execution, Goal, Outcome, Plan, Report, Request, Row, SpecForm, View};
use delonix_model::{Code, Diagnostic, Errors, Period};
use delonix_project::{SavedPlan, Session};
use delonix_state::Store;
use serde_json::json;

use super::{Context, Exit, status};
use crate::args::{
    ApplyArgs, BatchSize, DestroyArgs, ForgetArgs, ImportArgs, ParallelArgs, PlanArgs,
};
use crate::commands::report::{conclude, show_plan};
use crate::render::progress::ProgressDisplay;
use crate::render::{self, tr};

pub async fn plan(context: &mut Context, args: PlanArgs) -> Result<Exit, Errors> {
    if args.fields {
        return super::explain::fields(context, &args.files).await;
    }
    context.global.no_secrets = args.no_secrets;
    let (mut session, request) =
        (context.open(&args.files, Goal::Manifests).await?, args.wishes.request());
    let plan = session.plan(&request).await?;
    let mut report = plan.report();
    report.warnings.extend(plan.refusals().into_iter().chain(plan.holds()).chain(plan.unplanned()));
    if let Some(path) = args.out.filter(|_| report.errors.is_empty()) {
        SavedPlan::of(&plan, &session.project, &request, &args.files.inputs())?
            .write(&session.project.dir.join(path))?;
    }
    // The process ends here, and freeing a large plan piece by piece takes long.
    session.stack.store.unlock();
    std::mem::forget(plan);
    show_plan(context, &report);
    Ok(match conclude(context, &report) {
        Exit::Done if args.detailed_exitcode && report.has_differences() => Exit::Differences,
        exit => exit,
    })
}

pub async fn apply(context: &mut Context, args: ApplyArgs) -> Result<Exit, Errors> {
    let write = !args.dry_run;
    let (plan, mut rest) = match &args.plan {
        Some(path) => {
            let options = context.global.options();
            let saved = SavedPlan::read(&options.argument_path(path))?;
            let mut session =
                context.open_with(saved.options(options), &saved.inputs, Goal::Manifests).await?;
            let plan = session.plan(&Request { write, ..saved.request.clone() }).await?;
            saved.confirm(&plan, &session.project)?;
            (plan, None)
        }
        None => {
            let mut session = context.open(&args.files, Goal::Manifests).await?;
            let request = Request { write, ..args.wishes.request() };
            (session.plan(&request).await?, Some((session, request)))
        }
    };
    if args.dry_run {
        return Ok(dry_run(context, &plan));
    }
    let (wait, mut unplanned) = (args.wait.then_some(args.timeout), plan.unplanned());
    show_plan(context, &plan.report());
    let mut report = match (args.batch, &mut rest) {
        (Some(size), Some((session, request))) if plan.refusals().is_empty() => {
            roll(plan.report(), plan.machines_due(), size, session, request, &args).await
        }
        _ => execute(plan, &args.pace, wait).await,
    };
    let Some((mut session, request)) = rest else {
        let help = "a saved plan goes no further than it showed; plan and apply again for the rest";
        report.warnings.extend(unplanned.into_iter().map(|it| it.help(help)));
        return Ok(finish(context, &report));
    };
    let mut has_advanced = due(&report) > 0;
    while !unplanned.is_empty() && has_advanced && report.errors.is_empty() {
        let later = match session.plan_the_rest(&request).await {
            Ok(mut plan) => {
                // What the flags asked for has been done by now.
                plan.warnings.retain(|it| it.code != Code::Usage);
                let earlier = std::mem::replace(&mut unplanned, plan.unplanned());
                has_advanced = unplanned != earlier;
                show_plan(context, &plan.report());
                execute(plan, &args.pace, wait).await
            }
            Err(errors) => Report::failure(None, errors),
        };
        report.append(too_late(later));
    }
    match report.errors.is_empty() {
        true => report.errors = unplanned,
        false => report.warnings.extend(unplanned),
    }
    Ok(finish(context, &report))
}

/// It is too late to say that nothing was changed.
fn too_late(mut report: Report) -> Report {
    report
        .errors
        .iter_mut()
        .filter(|it| it.code.is_refusal())
        .for_each(|it| it.code = Code::Escalated);
    report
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
        let later = match session.plan_the_rest(&request).await {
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
            if !step(
                Request { machines: batch.into(), is_batch: true, ..request.clone() },
                true,
                &mut report,
            )
            .await
            {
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

/// The documents as they would be applied are the result; the plan goes beside them.
fn dry_run(context: &Context, plan: &Plan) -> Exit {
    let mut report = plan.report();
    report.errors.extend(plan.refusals());
    report.warnings.extend(plan.unplanned());
    let mut views = plan.views(SpecForm::Normal);
    views.retain(|view| plan.declares(&view.key));
    if context.wants_json() {
        let mut object = json!(render::json::report(&report));
        object["documents"] = views.iter().map(View::document).collect();
        render::print_json(&object);
    } else {
        render::print_documents(views.iter().map(View::document));
        render::say(&render::plan::text(&report, false));
    }
    render::diagnostics(&report);
    Exit::of(&report.errors)
}

pub async fn destroy(context: &mut Context, args: DestroyArgs) -> Result<Exit, Errors> {
    let mut session = context.open(&args.files, Goal::Nothing).await?;
    let request = Request { goal: Goal::Nothing, write: true, ..args.scope.request() };
    let plan = session.plan(&request).await?;
    let mut report = plan.report();
    show_plan(context, &report);
    let count = due(&report);
    if !args.yes && count > 0 && plan.refusals().is_empty() && !confirm(session.stack(), count) {
        let refusal = Diagnostic::new(
            Code::NeedsConfirmation,
            "nothing was removed: `destroy` was not confirmed",
        );
        report.errors.push(refusal.help("to go ahead without being asked, add `--yes`"));
        return Ok(conclude(context, &report));
    }
    Ok(carry_out(context, plan, &args.pace).await)
}

pub async fn import(context: &mut Context, args: ImportArgs) -> Result<Exit, Errors> {
    let mut session = context.open(&args.files, Goal::Manifests).await?;
    let request =
        Request { import: Some((args.resource, args.id)), write: true, ..Request::default() };
    let report = session.plan(&request).await?.import().await?;
    if !context.wants_json() {
        report
            .rows
            .iter()
            .for_each(|row| render::print(&format!("{}: {}\n\n", tr("Imported"), row.key)));
    }
    show_plan(context, &report);
    Ok(conclude(context, &report))
}

pub async fn forget(context: &mut Context, args: ForgetArgs) -> Result<Exit, Errors> {
    context.global.no_secrets = true;
    let mut session = context.open(&args.files, Goal::Nothing).await?;
    if args.lost_key {
        session.abandon_key().await?;
        context.print_items(std::iter::empty());
        render::say(&format!(
            "{}\n",
            tr("The sealed values are dropped. The next apply makes new ones.")
        ));
        return Ok(Exit::Done);
    }
    let forgotten = session.forget(&args.resources).await?;
    if !context.print_items(forgotten.iter().map(|key| json!(key))) {
        forgotten.iter().for_each(|key| {
            render::print(&format!("{}: {key}\n", tr("Forgotten, and left as it is")))
        });
    }
    Ok(Exit::Done)
}

fn confirm(stack: &str, count: usize) -> bool {
    if !io::stdin().is_terminal() {
        return false;
    }
    render::say(&format!(
        "{stack}: {count} {} ",
        tr("resources will be removed. Go ahead? [yes/no]")
    ));
    let mut answer = String::new();
    let agrees = |answer: &str| ["y", "yes", "s", "sim"].contains(&&*answer.trim().to_lowercase());
    io::stdin().read_line(&mut answer).is_ok() && agrees(&answer)
}

pub async fn carry_out(context: &Context, plan: Plan, pace: &ParallelArgs) -> Exit {
    finish(context, &execute(plan, pace, None).await)
}

/// `wait` is how long the resources then have to become ready.
async fn execute(plan: Plan, pace: &ParallelArgs, wait: Option<Period>) -> Report {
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

fn finish(context: &Context, report: &Report) -> Exit {
    let exit = conclude(context, report);
    if !context.wants_json() && exit != Exit::Refused {
        render::print(&render::plan::outcome(report));
    }
    exit
}

fn due(report: &Report) -> usize {
    report.rows.iter().filter(|row| row.action.is_change()).count()
}

//! `plan`, `apply`, `destroy`, `import` and `forget`.

use std::io::{self, IsTerminal};

use delonix_engine::{Goal, Plan, Report, Request, SpecForm, View};
use delonix_model::{Code, Diagnostic, Errors};
use delonix_project::{SavedPlan, Session};
use delonix_state::Store;
use serde_json::json;

use super::rollout::{self, execute, too_late};
use super::{Context, Exit};
use crate::args::{ApplyArgs, DestroyArgs, ForgetArgs, ImportArgs, ParallelArgs, PlanArgs};
use crate::commands::report::{conclude, show_plan};
use crate::render::{self, tr};

pub async fn plan(context: &mut Context, args: PlanArgs) -> Result<Exit, Errors> {
    if args.fields {
        return super::explain::fields(context, &args.files).await;
    }
    context.global.no_secrets = args.no_secrets;
    let (mut session, request) =
        (context.open(&args.files, Goal::Manifests).await?, args.flags.request());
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
    let (plan, mut session, request) = match &args.plan {
        Some(path) => {
            let options = context.global.options();
            let saved = SavedPlan::read(&options.argument_path(path))?;
            let mut session =
                context.open_with(saved.options(options), &saved.inputs, Goal::Manifests).await?;
            let request = Request { write, ..saved.request.clone() };
            let plan = session.plan(&request).await?;
            saved.confirm(&plan, &session.project)?;
            (plan, session, request)
        }
        None => {
            let mut session = context.open(&args.files, Goal::Manifests).await?;
            let request = Request { write, ..args.flags.request() };
            (session.plan(&request).await?, session, request)
        }
    };
    if args.dry_run {
        return Ok(dry_run(context, &plan));
    }
    let mut unplanned = plan.unplanned();
    show_plan(context, &plan.report());
    if args.plan.is_some() && !unplanned.is_empty() {
        if args.batch.is_some() {
            let error = Diagnostic::new(
                Code::Usage,
                "`--batch` would go further than the saved plan showed",
            );
            return Err(error.help("apply it with no `--batch`, or with no saved plan").into());
        }
        let mut report = execute(plan, &args.pace, args.wait.then_some(args.timeout)).await;
        let help = "a saved plan goes no further than it showed; plan and apply again for the rest";
        report.warnings.extend(unplanned.into_iter().map(|it| it.help(help)));
        return Ok(finish(context, &report));
    }
    let mut may_undo = plan.may_undo_declared();
    let mut report = rollout::apply(plan, &mut session, &request, &args).await;
    let mut has_advanced = due(&report) > 0;
    while !unplanned.is_empty() && has_advanced && report.errors.is_empty() {
        let later = match session.plan_the_rest(&request).await {
            Ok(mut plan) => {
                // What the flags asked for has been done by now.
                plan.warnings.retain(|it| it.code != Code::Usage);
                let earlier = std::mem::replace(&mut unplanned, plan.unplanned());
                has_advanced = unplanned != earlier;
                may_undo |= plan.may_undo_declared();
                show_plan(context, &plan.report());
                rollout::apply(plan, &mut session, &request, &args).await
            }
            Err(errors) => Report::failure(None, errors),
        };
        report.append(too_late(later));
    }
    if may_undo && request.prune && report.errors.is_empty() {
        let later = mend(context, &mut session, &request, &args).await;
        later.into_iter().for_each(|later| report.append(too_late(later)));
    }
    match report.errors.is_empty() {
        true => report.errors = unplanned,
        false => report.warnings.extend(unplanned),
    }
    if request.prune {
        session.vacate().await;
    }
    Ok(finish(context, &report))
}

/// Makes again what a prune has undone, if anything.
async fn mend(
    context: &Context,
    session: &mut Session,
    request: &Request,
    args: &ApplyArgs,
) -> Option<Report> {
    let mut plan = match session.plan_again(request).await {
        Ok(plan) => plan,
        Err(errors) => return Some(Report::failure(None, errors)),
    };
    plan.warnings.retain(|it| it.code != Code::Usage);
    let report = Some(plan.report()).filter(|it| due(it) > 0 || !it.errors.is_empty())?;
    show_plan(context, &report);
    Some(rollout::apply(plan, session, request, args).await)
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
    let exit = carry_out(context, plan, &args.pace).await;
    session.vacate().await;
    Ok(exit)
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

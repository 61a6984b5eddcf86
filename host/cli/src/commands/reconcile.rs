//! `plan`, `apply`, `destroy`, `import` and `forget`.

use std::io::{self, IsTerminal};

use delonix_engine::{Goal, Plan, Report, Request};
use delonix_plan::{Code, Diagnostic, Errors};

use super::{Context, Exit};
use crate::args::{ApplyArgs, DestroyArgs, ForgetArgs, ImportArgs, Pace, PlanArgs};
use crate::render::{self, progress::Progress};

pub async fn plan(context: &mut Context, args: PlanArgs) -> Result<Exit, Errors> {
    context.global.no_secrets = args.no_secrets;
    let mut session = context.open(&args.files, Goal::Manifests).await?;
    let plan = session.plan(&args.wishes.request()).await?;
    let mut report = plan.report();
    report.warnings.extend(plan.refusals());
    show_plan(context, &report);
    Ok(match conclude(context, &report) {
        Exit::Done if args.detailed_exitcode && report.has_differences() => Exit::Differences,
        exit => exit,
    })
}

pub async fn apply(context: &mut Context, args: ApplyArgs) -> Result<Exit, Errors> {
    let mut session = context.open(&args.files, Goal::Manifests).await?;
    let plan = session.plan(&Request { write: true, ..args.wishes.request() }).await?;
    show_plan(context, &plan.report());
    Ok(carry_out(context, plan, &args.pace).await)
}

pub async fn destroy(context: &mut Context, args: DestroyArgs) -> Result<Exit, Errors> {
    let mut session = context.open(&args.files, Goal::Nothing).await?;
    let request = Request { goal: Goal::Nothing, write: true, ..Request::default() };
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
        report.rows.iter().for_each(|row| render::print(&format!("{} is imported.\n\n", row.key)));
    }
    show_plan(context, &report);
    Ok(conclude(context, &report))
}

pub async fn forget(context: &mut Context, args: ForgetArgs) -> Result<Exit, Errors> {
    context.global.no_secrets = true;
    let mut session = context.open(&args.files, Goal::Nothing).await?;
    if args.lost_key {
        session.abandon_key().await?;
        render::say("The sealed values are dropped. The next apply makes new ones.\n");
        return Ok(Exit::Done);
    }
    let forgotten = session.forget(&args.resources).await?;
    if context.wants_json() {
        render::print_json(&serde_json::json!({ "items": forgotten }));
    } else {
        forgotten
            .iter()
            .for_each(|key| render::print(&format!("{key} is forgotten, and left as it is.\n")));
    }
    Ok(Exit::Done)
}

fn confirm(stack: &str, count: usize) -> bool {
    if !io::stdin().is_terminal() {
        return false;
    }
    render::say(&format!("Remove these {count} resources of the stack {stack}? [yes/no] "));
    let mut answer = String::new();
    io::stdin().read_line(&mut answer).is_ok()
        && ["y", "yes"].contains(&&*answer.trim().to_lowercase())
}

async fn carry_out(context: &Context, mut plan: Plan, pace: &Pace) -> Exit {
    let progress = Progress::new(due(&plan.report()));
    let report = plan.apply(pace.parallel.into(), &|event| progress.show(event)).await;
    drop(progress);
    let exit = conclude(context, &report);
    if !context.wants_json() && exit != Exit::Refused {
        render::print(&render::plan::outcome(&report));
    }
    exit
}

fn due(report: &Report) -> usize {
    report.rows.iter().filter(|row| row.action.is_change()).count()
}

fn show_plan(context: &Context, report: &Report) {
    if !context.wants_json() {
        render::print(&render::plan::text(report, context.global.verbose > 0));
    }
}

fn conclude(context: &Context, report: &Report) -> Exit {
    if context.wants_json() {
        render::print_json(&render::json::report(report));
    }
    render::diagnostics(report);
    Exit::of(&report.errors)
}

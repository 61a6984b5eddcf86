//! `validate` and `render`, which read the manifests and no machine.

use delonix_engine::{Goal, Plan, Report, Request, SpecForm, View};
use delonix_model::{Code, Diagnostic, Errors, Facts};

use super::{Context, Exit};
use crate::args::FileArgs;
use crate::commands::report::conclude;
use crate::render::{self, tr};

/// The documents as their Kinds accept them, with no state and no machine read.
pub async fn check(context: &mut Context, files: &FileArgs) -> Result<Plan, Errors> {
    context.global.no_secrets = true;
    let request = Request { offline: true, ..Request::default() };
    let plan = context.open(files, Goal::Manifests).await?.plan(&request).await?;
    Some(plan.report().errors).filter(|errors| !errors.is_empty()).map_or(Ok(plan), Err)
}

pub async fn validate(context: &mut Context, files: FileArgs) -> Result<Exit, Errors> {
    let plan = check(context, &files).await?;
    let Report { stack, rows, mut warnings, .. } = plan.report();
    warnings.extend(plan.kinds().into_iter().filter_map(sunset));
    let exit = conclude(context, &Report { stack, warnings, ..Report::default() });
    if !context.wants_json() {
        render::print(&format!("{}: {}\n", tr("Valid resources"), rows.len()));
    }
    Ok(exit)
}

fn sunset(facts: &Facts) -> Option<Diagnostic> {
    let delonix_model::Form::Sunset { successor, .. } = &facts.form else { return None };
    Some(Diagnostic::new(
        Code::Sunset,
        format!("{} still works, but {successor} succeeds it", facts.kind),
    ))
}

pub async fn render(context: &mut Context, files: FileArgs) -> Result<Exit, Errors> {
    let plan = check(context, &files).await?;
    let views = plan.views(SpecForm::Written);
    if !context.wants_json() {
        render::print_documents(views.iter().map(View::document));
    } else {
        context.print_items(views.iter().map(View::document));
    }
    render::diagnostics(&plan.report());
    Ok(Exit::Done)
}

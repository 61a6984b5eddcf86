//! `cases` and `release`.

use clap::Args;
use delonix_engine::Goal;
use delonix_engine::cases::{Case, Ending, How};
use delonix_model::{Errors, Key};
use serde_json::json;

use super::{Context, Exit};
use crate::args::FileArgs;
use crate::render::{self, clean, tr};

#[derive(Args)]
pub struct CasesArgs {
    /// Also the closed ones
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    files: FileArgs,
}

#[derive(Args)]
pub struct ReleaseArgs {
    /// The resources to take up again
    #[arg(value_name = "Kind/name", required = true)]
    resources: Vec<Key>,
    #[command(flatten)]
    files: FileArgs,
}

pub async fn list(context: &mut Context, args: CasesArgs) -> Result<Exit, Errors> {
    context.global.no_secrets = true;
    let session = context.open(&args.files, Goal::Remembered).await?;
    let mut cases = if args.all { session.past_cases().await? } else { Vec::new() };
    cases.extend(session.cases().await?);
    if context.print_items(cases.iter().map(|case| json!(case))) {
        return Ok(Exit::Done);
    } else if cases.is_empty() {
        render::say(&format!("{}\n", tr("Nothing needs a person.")));
    }
    let texts = cases.iter().map(|case| text(case, context.global.verbose > 0));
    render::print(&Vec::from_iter(texts).join("\n"));
    Ok(Exit::Done)
}

fn text(case: &Case, verbose: bool) -> String {
    let state = match &case.ending {
        Some(_) => tr("closed"),
        None if case.held => tr("held"),
        None => tr("open"),
    };
    let mut rows = vec![(tr("Opened"), case.opened.clone()), (tr("Failure"), case.failure.clone())];
    rows.extend(case.help.clone().map(|help| (tr("help"), help)));
    rows.extend((case.failures > 0).then(|| (tr("In a row"), case.failures.to_string())));
    rows.extend(case.situation.clone().map(|name| (tr("Situation"), name)));
    rows.extend((!case.review.is_null()).then(|| (tr("Review"), case.review.to_string())));
    for attempt in case.attempts.iter().filter(|_| verbose) {
        let signals = attempt.signals.iter().map(|(name, holds)| format!(" {name}={holds}"));
        rows.push((
            tr("Attempt"),
            format!("{} {}{}", attempt.time, attempt.detail, signals.collect::<String>()),
        ));
    }
    for it in &case.similar {
        let percent = it.similarity * 100.0;
        rows.push((
            tr("Similar"),
            format!("#{} {} ({percent:.0}%): {}", it.id, it.resource, ending(&it.ending)),
        ));
    }
    rows.push(match &case.ending {
        Some(it) => (tr("Ended"), format!("{}: {}", it.time, ending(it))),
        None if !case.held && case.situation.is_none() => {
            (tr("To close"), tr("remove the cause; it then closes by itself").to_owned())
        }
        None => (tr("To close"), format!("delonix-host release {}", case.resource)),
    });
    let rows = rows
        .iter()
        .filter(|row| !row.1.is_empty())
        .map(|(title, text)| format!("  {title:13}{}\n", clean(text)));
    format!("#{} {} ({state})\n{}", case.id, case.resource, rows.collect::<String>())
}

fn ending(ending: &Ending) -> String {
    let how = match ending.how {
        How::SpecChanged => tr("its spec was changed"),
        How::Released => tr("it was released"),
        How::Recovered => tr("it recovered by itself"),
        How::Removed => tr("it was removed"),
    };
    let changes =
        ending.changes.iter().map(|it| format!("; {}: {} → {}", it.field, it.from, it.to));
    how.to_owned() + &changes.collect::<String>()
}

pub async fn release(context: &mut Context, args: ReleaseArgs) -> Result<Exit, Errors> {
    context.global.no_secrets = true;
    let released =
        context.open(&args.files, Goal::Remembered).await?.release(&args.resources).await?;
    if !context.print_items(released.iter().map(|key| json!(key))) {
        released.iter().for_each(|key| render::print(&format!("{}: {key}\n", tr("Released"))));
    }
    Ok(Exit::Done)
}

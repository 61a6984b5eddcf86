//! `history`.

use delonix_engine::{Goal, PastChange, PastRun};
use delonix_model::Errors;
use serde_json::json;

use super::{Context, Exit};
use crate::args::FileArgs;
use crate::render::plan::{look, look_of, result};
use crate::render::{self, fill, tr};

pub async fn run(context: &mut Context, files: FileArgs) -> Result<Exit, Errors> {
    context.global.no_secrets = true;
    let runs = context.open(&files, Goal::Remembered).await?.history().await?;
    if !context.print_items(runs.iter().map(|run| json!(run))) {
        let rows = runs.iter().flat_map(|run| {
            let changes = run.changes.iter().filter(|_| context.global.verbose > 0);
            [run_row(run)].into_iter().chain(changes.map(change_row))
        });
        let heading =
            [tr("RUN"), tr("TIME"), tr("USER"), tr("COMMAND"), tr("RESULT"), tr("CHANGES")];
        render::print_rows(&heading, rows.collect());
    }
    Ok(Exit::Done)
}

fn run_row(run: &PastRun) -> Vec<String> {
    let counts = run.counts.iter().map(|(&action, count)| format!("{count} {}", look(action).1));
    let forgotten = (run.forgotten > 0).then(|| format!("{} {}", run.forgotten, tr("forget")));
    let tries =
        (run.retries > 0).then(|| fill(tr("tried {} times"), run.retries.saturating_add(1)));
    vec![
        run.serial.to_string(),
        run.time.clone(),
        user(&run.user),
        run.command.clone(),
        result(run.result).0.into(),
        Vec::from_iter(counts.chain(forgotten).chain(tries)).join(", "),
    ]
}

fn change_row(change: &PastChange) -> Vec<String> {
    let what = format!("{} {}", look_of(change.action, change.forgets).1, change.key);
    [vec![String::new(); 4], vec![result(change.result).0.into(), what]].concat()
}

/// A run by a user with no name stores a number, which alone would read as a count.
fn user(stored: &str) -> String {
    stored.parse::<u32>().map_or_else(|_| stored.into(), |uid| format!("uid {uid}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_user_with_no_name_is_shown_as_a_uid() {
        assert_eq!([user("0"), user("root")], ["uid 0", "root"]);
    }
}

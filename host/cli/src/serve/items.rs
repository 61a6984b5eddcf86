//! One error, case, drift or run, as HTML.

use delonix_engine::cases::{Case, How, Notice, Precedent};
use delonix_engine::{Outcome, PastChange, PastRun};
use delonix_model::Key;
use delonix_watch::{Drift, Health, ResourceStatus};

use super::diff::{self, DiffBudget};
use super::html::{Html, html, left_out};
use super::page::{badge, facts, moment, name, time};
use super::word;

/// Of a run's changes, and of the fields whose change ended a case.
const MOST_NAMED: usize = 3;

/// The code, the cause and the remedy, as the log has them.
pub fn error(notice: &Notice) -> Html {
    let help = notice.help.iter().flat_map(|help| help.lines().take(12));
    html!(
        r#"<p>{} {}</p>{}"#,
        badge(Health::Failing, notice.code.as_deref().unwrap_or("error")),
        notice.message,
        Html::from_iter(help.map(|line| html!(r#"<p class="help">{}</p>"#, line))),
    )
}

/// When it was tried and will be, and what it waits for.
pub fn attempts(stack: &str, it: &ResourceStatus, how_to_release: &Html) -> Html {
    let text = |text: Option<String>| text.iter().map(|text| html!("{}", text)).collect();
    let next = match it.health {
        Health::Orphan => html!(
            "never, unless it is pruned; <code>delete</code> removes it, and <code>forget</code> leaves it"
        ),
        Health::Held => html!("once its spec changes, or it is released: {}", how_to_release),
        _ if it.is_invalid => html!("once its document changes"),
        _ => {
            text(it.next_try.map(|at| if at.elapsed().is_ok() { "now".into() } else { moment(at) }))
        }
    };
    facts([
        ("Blocked by", it.blocker.iter().map(|key| name(stack, key)).collect()),
        ("Failures", text((it.failures > 0).then(|| format!("{} in a row", it.failures)))),
        ("Last tried", text(it.last_tried.map(moment))),
        ("Next try", next),
    ])
}

/// `advice` takes the place of the command.
pub fn how_to_release(key: &Key, advice: Option<&str>) -> Html {
    advice.map_or_else(|| html!("<code>delonix-host release {}</code>", key), |it| html!("{}", it))
}

pub fn case(stack: &str, case: &Case, advice: Option<&str>) -> Html {
    let review =
        case.review.as_object().into_iter().flatten().take(MOST_NAMED).map(|(name, it)| {
            html!("<p>{}: {}</p>", name, it.as_str().map_or_else(|| it.to_string(), Into::into))
        });
    let release = how_to_release(&case.resource, advice);
    let ending = match (case.held, &case.situation) {
        (true, _) => html!("Remove the cause, then: {}", release),
        (false, Some(_)) => release,
        (false, None) => html!("Remove the cause. It then closes by itself."),
    };
    let opened_by = (case.failures > 0).then(|| html!("{} failures in a row", case.failures));
    html!(
        "<h3>{} {}<small>case {} · {}</small></h3><p>{}</p>{}",
        name(stack, &case.resource),
        Html::from_iter(case.held.then(|| badge(Health::Held, "held"))),
        case.id,
        time(&case.opened),
        case.failure,
        facts([
            ("Remedy", case.help.iter().map(|it| html!(r#"<p class="help">{}</p>"#, it)).collect()),
            ("Opened by", Html::from_iter(opened_by)),
            ("Situation", case.situation.iter().map(|name| html!("{}", name)).collect()),
            ("Review", review.collect()),
            ("Similar", case.similar.iter().map(precedent).collect()),
            ("To close", ending),
        ]),
    )
}

fn precedent(it: &Precedent) -> Html {
    let how = match it.ending.how {
        How::SpecChanged => "its spec was changed",
        How::Released => "it was released",
        How::Recovered => "it recovered by itself",
        How::Removed => "it was removed",
    };
    let changes = it.ending.changes.iter().take(MOST_NAMED);
    let changes =
        changes.map(|it| html!("<p><code>{}: {} → {}</code></p>", it.field, it.from, it.to));
    html!(
        "<p>Case {}, {}, {}% alike: {}</p>{}{}",
        it.id,
        it.resource,
        (it.similarity * 100.0).round(),
        how,
        Html::from_iter(changes),
        left_out(it.ending.changes.len(), MOST_NAMED, "Fields"),
    )
}

pub fn drift(stack: &str, it: &ResourceStatus, drift: &Drift, room: DiffBudget) -> Html {
    let what = match (drift.is_missing, drift.is_mended) {
        (true, true) => "It was missing, and has been made again",
        (true, false) => "It is missing",
        (false, true) => "It differed, and is as declared again",
        (false, false) => "It differs",
    };
    let why = match (&it.blocker, it.health) {
        _ if drift.is_mended => Html::default(),
        (Some(blocker), _) => html!(", and cannot be put right before {} is", name(stack, blocker)),
        (None, Health::Drifted) => html!(", and is left so"),
        _ => Html::default(),
    };
    let details = match (drift.is_missing, &drift.reason) {
        (true, _) => html!(".</p>"),
        (false, Some(reason)) if drift.diffs.is_empty() => html!(": {}.</p>", reason),
        _ => html!(" (− declared, + found).</p>{}", diff::fields(&drift.diffs, room)),
    };
    html!("<p>{}{}{}", what, why, details)
}

/// With `only`, each run is told by what it did to that resource.
pub fn runs<'a>(runs: impl Iterator<Item = &'a PastRun>, only: Option<&Key>) -> Html {
    let narrowed = |run: &PastRun| {
        let Some(key) = only else { return Some(run.clone()) };
        let own = run.changes.iter().find(|change| change.key == *key)?.clone();
        let (counts, result) = (Default::default(), own.result);
        Some(PastRun { changes: vec![own], counts, forgotten: 0, result, ..run.clone() })
    };
    let rows = Html::from_iter(runs.filter_map(narrowed).map(|it| run(&it)));
    if rows.is_empty() {
        return rows;
    }
    html!(
        r#"<table><thead><tr><th>Run</th><th>Time</th><th>Command</th><th>Result</th><th>Changes</th></tr></thead>
<tbody>{}</tbody></table>"#,
        rows,
    )
}

fn run(run: &PastRun) -> Html {
    let mut changes = Vec::from_iter(&run.changes);
    changes.sort_by_key(|it| it.result != Outcome::Failed);
    let undone = changes.iter().filter(|it| it.result != Outcome::Done).count();
    let all = changes.len().max(run.counts.values().sum::<usize>() + run.forgotten + undone);
    let verb = |it: &PastChange| if it.forgets { "forget".into() } else { word(it.action) };
    let named = changes.iter().take(MOST_NAMED).map(|it| match it.result {
        Outcome::Done => format!("{} {}", verb(it), it.key),
        result => format!("{} {} ({})", verb(it), it.key, word(result)),
    });
    let more = (all > MOST_NAMED).then(|| format!("and {} more", all - MOST_NAMED));
    let retries =
        (run.retries > 0).then(|| format!("tried {} times", run.retries.saturating_add(1)));
    let health = if run.result == Outcome::Done { Health::Synced } else { Health::Failing };
    html!(
        "<tr><td>{}</td><td>{}</td><td>{} <small>by user {}</small></td><td>{}</td><td>{}</td></tr>\n",
        run.serial,
        time(&run.time),
        run.command,
        run.user,
        badge(health, &word(run.result)),
        Vec::from_iter(named.chain(more).chain(retries)).join(", "),
    )
}

//! The status page.

use delonix_engine::cases::{Case, How, Precedent};
use delonix_engine::watch::{Health, Notice};
use delonix_engine::{Outcome, PastChange, PastRun, locked, timestamp};
use delonix_plan::Key;

use super::excerpt::{Drift, Excerpt, Listed};
use super::html::{Html, html, left_out};
use super::{Shared, diff, graph, word};

const REFRESH_SECONDS: u32 = 10;
const MOST_STACKS: usize = 10;
/// Of a run's changes, and of the fields whose change ended a case.
const MOST_NAMED: usize = 3;

pub fn render(statuses: &[Shared], refreshes: bool) -> String {
    let mut stacks = Vec::from_iter(statuses.iter().map(|it| Excerpt::of(&locked(it))));
    stacks.sort_by_key(|it| verdict(it).0);
    let title = stacks.first().map_or("Nothing is watched".into(), |it| verdict(it).1);
    let (refresh, switch) = match refreshes {
        true => (
            html!(r#"<meta http-equiv="refresh" content="{}">"#, REFRESH_SECONDS),
            html!(r#"refreshes every {} s · <a href="paused">Pause</a>"#, REFRESH_SECONDS),
        ),
        false => (Html::default(), html!(r#"paused · <a href="./">Resume</a>"#)),
    };
    let nothing = stacks.is_empty().then(|| html!("<h1>{}</h1>", title));
    let page = html!(
        r#"<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">{}
<title>{} · delonix-host</title><link rel="stylesheet" href="page.css"></head>
<body><nav><b>delonix-host</b><span>{} UTC · {}</span></nav>
<main>{}{}</main></body></html>
"#,
        refresh,
        title,
        time(&timestamp()),
        switch,
        Html::from_iter(stacks.iter().take(MOST_STACKS).map(stack).chain(nothing)),
        left_out(stacks.len(), MOST_STACKS, "Stacks"),
    );
    page.into_string()
}

/// How the stack stands as a whole.
fn verdict(it: &Excerpt) -> (Health, String) {
    let (all, unwell) = (it.count(|_| true), it.count(Health::is_unwell));
    let worst = it.counts.first().map_or(Health::Synced, |(health, _)| *health);
    let resources = if all == 1 { "resource" } else { "resources" };
    match worst {
        _ if it.problems.all > 0 => (Health::Failing, "Not everything loads".into()),
        _ if it.stack.is_none() => (Health::Pending, "Loading".into()),
        _ if unwell > 0 => (worst, format!("{unwell} of {all} {resources} not as declared")),
        _ if it.cases.all > 0 => (Health::Waiting, "A case waits for a person".into()),
        Health::Pending => (worst, format!("Looking at {all} {resources}")),
        _ => (worst, format!("{all} {resources} as declared")),
    }
}

fn stack(it: &Excerpt) -> Html {
    let count = |&(health, count): &(Health, usize)| {
        html!(r#"<li class="{0}">{1}<b>{2}</b> {0}</li>"#, word(health), graph::sign(health), count)
    };
    html!(
        r#"<article><header><div><h1>{}</h1><p>{}</p></div><ul class="counts">{}</ul></header>
{}{}{}<div class="pair">{}{}</div>{}</article>"#,
        it.stack.as_deref().unwrap_or("No stack yet"),
        verdict(it).1,
        Html::from_iter(it.counts.iter().map(count)),
        list("Problems", "", &it.problems, problem),
        resources(it),
        list("Resources in trouble", "", &it.unwell, |(key, health, detail)| {
            html!(r#"<li class="brief">{}<p>{}</p></li>"#, heading(key, *health, ""), detail)
        }),
        list("Open cases", "Nothing needs a person.", &it.cases, |open| case(
            open,
            it.how_to_release.as_deref()
        )),
        list("Drift", "Nothing has drifted.", &it.drifts, drift),
        runs(&it.runs),
    )
}

/// With no items and nothing to say of that, there is no section.
fn list<T>(title: &str, if_empty: &str, list: &Listed<T>, item: impl Fn(&T) -> Html) -> Html {
    let body = match (list.all, if_empty) {
        (0, "") => return Html::default(),
        (0, _) => html!(r#"<p class="note">{}</p>"#, if_empty),
        (all, _) => html!(
            r#"<ul class="items">{}</ul>{}"#,
            Html::from_iter(list.items.iter().map(item)),
            left_out(all, list.items.len(), "Entries"),
        ),
    };
    html!("<section><h2>{}</h2>{}</section>\n", title, body)
}

fn resources(it: &Excerpt) -> Html {
    if it.nodes.is_empty() {
        return Html::default();
    }
    let hidden = it.counts.iter().filter_map(|&(health, count)| {
        let drawn = it.nodes.iter().filter(|node| node.health == health).count();
        (count > drawn).then(|| format!("{} {}", count - drawn, word(health)))
    });
    let hidden = match Vec::from_iter(hidden).join(", ") {
        hidden if hidden.is_empty() => Html::default(),
        hidden => html!(
            r#"<p class="note">{} of {} are drawn, the unwell first. Left out: {}.</p>"#,
            it.nodes.len(),
            it.count(|_| true),
            hidden,
        ),
    };
    let entry = |health| html!(r#"<li class="{0}">{1}{0}</li>"#, word(health), graph::sign(health));
    html!(
        r#"<section><h2>Resources <small>an arrow leads to what depends on it</small></h2>{}{}
<ul class="legend" aria-label="Legend">{}</ul></section>"#,
        hidden,
        graph::draw(&it.nodes),
        Html::from_iter(Health::ALL.map(entry)),
    )
}

fn badge(health: Health, text: &str) -> Html {
    html!(r#"<span class="badge {}">{}{}</span>"#, word(health), graph::sign(health), text)
}

fn heading(key: &Key, health: Health, aside: &str) -> Html {
    html!("<h3>{} {}<small>{}</small></h3>", key, badge(health, &word(health)), aside)
}

fn problem(notice: &Notice) -> Html {
    let help = notice.help.iter().flat_map(|help| help.lines().take(12));
    html!(
        r#"<li><p>{} {}</p>{}</li>"#,
        badge(Health::Failing, notice.code.as_deref().unwrap_or("error")),
        notice.message,
        Html::from_iter(help.map(|line| html!(r#"<p class="help">{}</p>"#, line))),
    )
}

fn case(case: &Case, how_to_release: Option<&str>) -> Html {
    let row = |title: &str, text: Html| match text.is_empty() {
        true => text,
        false => html!("<dt>{}</dt><dd>{}</dd>", title, text),
    };
    let review =
        case.review.as_object().into_iter().flatten().take(MOST_NAMED).map(|(name, it)| {
            html!("<p>{}: {}</p>", name, it.as_str().map_or_else(|| it.to_string(), Into::into))
        });
    let in_a_row = (case.failures > 0).then(|| html!("{} in a row", case.failures));
    let command = || html!("<code>delonix-host release {}</code>", case.resource);
    let rows = [
        row("Failures", Html::from_iter(in_a_row)),
        row("Situation", case.situation.iter().map(|name| html!("{}", name)).collect()),
        row("Review", review.collect()),
        row("Similar", case.similar.iter().map(precedent).collect()),
        row("To close", how_to_release.map_or_else(command, |advice| html!("{}", advice))),
    ];
    html!(
        "<li><h3>{} {}<small>case {} · {}</small></h3><p>{}</p><dl>{}</dl></li>",
        case.resource,
        Html::from_iter(case.held.then(|| badge(Health::Held, "held"))),
        case.id,
        time(&case.opened),
        case.failure,
        Html::from_iter(rows),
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

fn drift(it: &Drift) -> Html {
    let story = match it.health {
        Health::Drifted if it.diffs.is_empty() => &it.detail,
        Health::Drifted => "It differs, and is left so (− declared, + found).",
        Health::Synced => "It differed, and is as declared again (− declared, + found).",
        _ => "It differed (− declared, + found).",
    };
    let when = it.time.as_deref().map(time).unwrap_or_default();
    html!(
        "<li>{}<p>{}</p>{}</li>",
        heading(&it.key, it.health, &when),
        story,
        diff::fields(&it.diffs)
    )
}

fn runs(runs: &[PastRun]) -> Html {
    if runs.is_empty() {
        return Html::default();
    }
    html!(
        r#"<section><h2>Recent runs</h2><div class="runs"><table><thead><tr><th>Run</th><th>Time</th>
<th>Command</th><th>User</th><th>Result</th><th>Changes</th></tr></thead>
<tbody>{}</tbody></table></div></section>"#,
        Html::from_iter(runs.iter().map(run)),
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
        "<tr><td>{}</td><td>{}</td><td>{}</td><td>{}</td><td>{}</td><td>{}</td></tr>\n",
        run.serial,
        time(&run.time),
        run.command,
        run.user,
        badge(health, &word(run.result)),
        Vec::from_iter(named.chain(more).chain(retries)).join(", "),
    )
}

/// An RFC 3339 time in UTC, for people.
fn time(stamp: &str) -> String {
    stamp.trim_end_matches('Z').replacen('T', " ", 1)
}

#[cfg(test)]
mod tests {
    use delonix_engine::watch::{Standing, Status};

    use super::*;

    #[test]
    fn of_ten_thousand_the_unwell_are_drawn_and_the_rest_are_counted() {
        let key = |number: usize| Key::new("File", None, &format!("f{number}"));
        let resource = |number: usize| {
            let health = if number >= 9_970 { Health::Failing } else { Health::Synced };
            let (needs, detail) = (vec![key(number / 2), key(number / 3)], "<".repeat(1_000));
            (key(number), Standing { health, needs, detail, ..Standing::default() })
        };
        let resources = (0..10_000).map(resource).collect();
        let status = Status { stack: Some("big".into()), resources, ..Status::default() };
        let page = render(&[Shared::new(status.into())], true);
        assert!(page.len() < 100_000, "{}", page.len());
        assert_eq!(page.matches(r#"class="node failing""#).count(), 30);
        for text in [
            "30 of 10000 resources not as declared",
            "48 of 10000 are drawn, the unwell first. Left out: 9952 synced.",
            "<title>File/f4985: synced</title>",
            "Entries left out: 10.",
        ] {
            assert!(page.contains(text), "{text}");
        }
    }
}

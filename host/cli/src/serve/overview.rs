//! The first page: how each stack stands, with what needs attention at the top.

use axum::http::StatusCode;
use delonix_engine::cases::Notice;
use delonix_model::locked;
use delonix_watch::Health;

use super::diff::DiffBudget;
use super::excerpt::{Excerpt, Listed, StackSummary, Trouble};
use super::html::{Html, html};
use super::page::{Refresh, badge, clock, frame, heading, name, section};
use super::query::Query;
use super::{Answer, Shared, graph, items, word};

/// So many are shown in full. The others have their line in the index.
const MOST_STACKS: usize = 10;

pub fn render(statuses: &[Shared], query: &Query, refreshes: bool) -> Answer {
    let mut stacks = Vec::from_iter(statuses.iter().map(|it| (StackSummary::of(&locked(it)), it)));
    stacks.retain(|(summary, _)| query.takes_stack(summary.stack.as_deref()));
    stacks.sort_by_cached_key(|(summary, _)| (verdict(summary).0, summary.stack.clone()));
    let refresh = match refreshes {
        true => Refresh::On(Some(query.link("paused"))),
        false => Refresh::Off(Some(query.link("./"))),
    };
    let Some((worst, _)) = stacks.first() else { return nothing(query, refresh) };
    let index = (stacks.len() > 1).then(|| index(stacks.iter().map(|(summary, _)| summary)));
    let shown = stacks.iter().take(MOST_STACKS).map(|(_, it)| stack(&Excerpt::of(&locked(it))));
    (StatusCode::OK, frame(&verdict(worst).1, refresh, index.into_iter().chain(shown).collect()))
}

/// At its full size, in a box that scrolls.
pub fn graph_alone(statuses: &[Shared], query: &Query) -> Answer {
    let found = statuses.iter().find(|it| query.takes_stack(locked(it).stack.as_deref()));
    let Some(status) = found else { return nothing(query, Refresh::Off(None)) };
    let it = Excerpt::of(&locked(status));
    let body =
        html!(r#"<h1>{}</h1><div class="whole">{}</div>"#, it.summary.name(), resources(&it));
    (StatusCode::OK, frame("Dependency graph", Refresh::Off(None), body))
}

fn nothing(query: &Query, refresh: Refresh) -> Answer {
    let (status, title) = match query.stack.is_empty() {
        true => (StatusCode::OK, "Nothing is watched".into()),
        false => (StatusCode::NOT_FOUND, format!("No stack is named {}", query.stack)),
    };
    (status, frame(&title, refresh, html!("<h1>{}</h1>", title)))
}

/// How the stack stands as a whole.
fn verdict(it: &StackSummary) -> (Health, String) {
    let (all, unwell) = (it.count(|_| true), it.count(Health::is_unwell));
    let worst = it.counts.first().map_or(Health::Synced, |(health, _)| *health);
    let resources = if all == 1 { "resource" } else { "resources" };
    match worst {
        _ if it.keeps_last_good => (
            Health::Failing,
            "The newest manifests do not load. The last good ones are in force".into(),
        ),
        _ if it.problems > 0 => {
            (Health::Failing, "The manifests or the state have a problem".into())
        }
        _ if it.stack.is_none() => (Health::Pending, "Loading".into()),
        _ if unwell > 0 => (worst, format!("{unwell} of {all} {resources} not as declared")),
        _ if it.cases > 0 => (Health::Waiting, "A case waits for a person".into()),
        Health::Pending => (worst, format!("Looking at {all} {resources}")),
        _ => (worst, format!("{all} {resources} as declared")),
    }
}

fn index<'a>(stacks: impl Iterator<Item = &'a StackSummary>) -> Html {
    let entry = |it: &StackSummary| {
        let (link, (health, text)) = (Query::of_stack(it.name()).link("./"), verdict(it));
        html!(r#"<li><a href="{}">{}</a> {}</li>"#, link, it.name(), badge(health, &text))
    };
    section("Stacks", html!(r#"<ul class="index">{}</ul>"#, Html::from_iter(stacks.map(entry))))
}

fn stack(it: &Excerpt) -> Html {
    let (stack, advice) = (it.summary.name(), it.how_to_release.as_deref());
    let count = |&(health, count): &(Health, usize)| {
        let link = Query { health: word(health), ..Query::of_stack(stack) }.link("resources");
        let sign = graph::sign(health);
        html!(
            r#"<li class="{0}"><a href="{1}">{2}<b>{3}</b> {0}</a></li>"#,
            word(health),
            link,
            sign,
            count
        )
    };
    let drifts = list(stack, "Nothing has drifted.", &it.drifts, |(key, standing)| {
        Html::from_iter(standing.drift.iter().flat_map(|drift| {
            let heading = heading(stack, key, standing.health, &clock(drift.time));
            [heading, items::drift(stack, standing, drift, DiffBudget::EXCERPT)]
        }))
    });
    let cases = list(stack, "No case is open.", &it.cases, |case| items::case(stack, case, advice));
    html!(
        r#"<article><header><div><h1>{}</h1><p>{}</p></div><ul class="counts">{}</ul></header>
{}{}{}<div class="pair">{}{}</div>{}{}</article>"#,
        it.summary.stack.as_deref().unwrap_or("No stack yet"),
        verdict(&it.summary).1,
        Html::from_iter(it.summary.counts.iter().map(count)),
        section("Problems", list(stack, "", &it.problems, |it: &Notice| items::error(it))),
        section("Needs attention", list(stack, "", &it.troubles, |it| trouble(stack, it, advice))),
        section("Machines", list(stack, "", &it.machines, machine)),
        section("Open cases", cases),
        section("Drift", drifts),
        resources(it),
        section("Recent runs", items::runs(it.runs.iter(), None)),
    )
}

fn machine((name, problem): &(String, Option<String>)) -> Html {
    let state = problem
        .as_ref()
        .map_or(badge(Health::Synced, "answers"), |why| badge(Health::Failing, why));
    html!("<b>{}</b> {}", name.as_str(), state)
}

fn list<T>(stack: &str, if_empty: &str, list: &Listed<T>, item: impl Fn(&T) -> Html) -> Html {
    let more = (list.all > list.items.len()).then(|| {
        let (more, link) = (list.all - list.items.len(), Query::of_stack(stack).link("resources"));
        html!(
            r#"<p class="note">{} more are left out. <a href="{}">All resources</a></p>"#,
            more,
            link
        )
    });
    let items = Html::from_iter(list.items.iter().map(|it| html!("<li>{}</li>", item(it))));
    match (list.all, if_empty) {
        (0, "") => Html::default(),
        (0, _) => html!(r#"<p class="note">{}</p>"#, if_empty),
        _ => html!(r#"<ul class="items">{}</ul>{}"#, items, Html::from_iter(more)),
    }
}

fn trouble(stack: &str, it: &Trouble, advice: Option<&str>) -> Html {
    let Trouble { key, standing, error, others } = it;
    let names = others.items.iter().map(|key| html!("{} ", name(stack, key)));
    let link = Query { health: word(standing.health), ..Query::of_stack(stack) }.link("resources");
    let rest = (others.all > others.items.len()).then(|| html!(r#"<a href="{}">…</a>"#, link));
    let likewise = (others.all > 0).then(|| {
        let names = Html::from_iter(names.chain(rest));
        html!(r#"<p class="note">The same goes for {} more: {}</p>"#, others.all, names)
    });
    html!(
        "{}{}{}{}",
        heading(stack, key, standing.health, ""),
        error.as_ref().map_or_else(|| html!("<p>{}</p>", standing.detail), items::error),
        items::attempts(stack, standing, &items::how_to_release(key, advice)),
        Html::from_iter(likewise),
    )
}

fn resources(it: &Excerpt) -> Html {
    if it.nodes.is_empty() {
        return Html::default();
    }
    let (query, all) = (Query::of_stack(it.summary.name()), it.summary.count(|_| true));
    let drawn =
        (all > it.nodes.len()).then(|| html!("{} are drawn, the unwell first. ", it.nodes.len()));
    let entry = |health| html!(r#"<li class="{0}">{1}{0}</li>"#, word(health), graph::sign(health));
    html!(
        r#"<section><h2>Resources <small>an arrow leads to what depends on it</small></h2>
<p class="note">{}<a href="{}">List and search all {}</a><span class="open"> · <a href="{}">Open the graph</a></span></p>
{}<ul class="legend" aria-label="Legend">{}</ul></section>"#,
        Html::from_iter(drawn),
        query.link("resources"),
        all,
        query.link("graph"),
        graph::draw(&query.stack, &it.nodes),
        Html::from_iter(Health::ALL.map(entry)),
    )
}

#[cfg(test)]
mod tests {
    use delonix_model::{Code, Diagnostic, Key};
    use delonix_watch::{ResourceStatus, WatchStatus};

    use super::*;

    #[test]
    fn of_ten_thousand_the_unwell_are_drawn_and_one_cause_is_told_once() {
        let key = |number: usize| Key::new("File", None, &format!("f{number}"));
        let resource = |number: usize| {
            let error = Diagnostic::about(&key(number), Code::ChangeFailed, "<".repeat(1_000));
            let error = (number >= 9_970).then_some(error);
            let health = if error.is_some() { Health::Failing } else { Health::Synced };
            let needs = vec![key(number / 2), key(number / 3)];
            (key(number), ResourceStatus { health, needs, error, ..ResourceStatus::default() })
        };
        let resources = (0..10_000).map(resource).collect();
        let status = WatchStatus { stack: Some("big".into()), resources, ..WatchStatus::default() };
        let (_, page) = render(&[Shared::new(status.into())], &Query::default(), true);
        assert!(page.len() < 100_000, "{}", page.len());
        assert_eq!(page.matches(r#"class="node failing""#).count(), 30);
        for text in [
            "30 of 10000 resources not as declared",
            "48 are drawn, the unwell first.",
            "<title>File/f4985: synced</title>",
            "The same goes for 29 more",
        ] {
            assert!(page.contains(text), "{text}");
        }
    }
}

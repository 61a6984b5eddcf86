//! The page of one resource.

use axum::http::StatusCode;
use delonix_model::{Key, locked};
use delonix_watch::{ResourceStatus, WatchStatus};

use super::diff::DiffBudget;
use super::excerpt::error_notice;
use super::html::{Html, html, left_out};
use super::page::{Refresh, badge, frame, moment, name, section};
use super::query::Query;
use super::{Answer, Shared, items, word};

const MOST_LINKED: usize = 100;

pub fn render(statuses: &[Shared], query: &Query) -> Answer {
    for status in statuses {
        let status = locked(status);
        let mut all =
            status.resources.iter().filter(|_| query.takes_stack(status.stack.as_deref()));
        if let Some((key, standing)) = all.find(|(key, _)| key.to_string() == query.name) {
            // The diff may take a while, and the loop needs the lock.
            let (stack, standing) = (status.stack.clone().unwrap_or_default(), standing.clone());
            let [top, rest] = around_the_drift(&status, &stack, key, &standing);
            drop(status);
            let drift = standing.drift.iter().flat_map(|drift| {
                let found = html!(r#"<p class="note">Found {}</p>"#, moment(drift.time));
                [found, items::drift(&stack, &standing, drift, DiffBudget::PAGE)]
            });
            let body = Html::from_iter([top, section("Drift", drift.collect()), rest]);
            return (StatusCode::OK, frame(&query.name, Refresh::On(None), body));
        }
    }
    let search = Query { search: query.name.clone(), ..Query::default() }.link("resources");
    let body = html!(
        r#"<h1>{} is not watched</h1><p><a href="{}">Search for it</a></p>"#,
        query.name,
        search
    );
    (StatusCode::NOT_FOUND, frame("No such resource", Refresh::Off(None), body))
}

fn around_the_drift(
    status: &WatchStatus,
    stack: &str,
    key: &Key,
    it: &ResourceStatus,
) -> [Html; 2] {
    let advice = status.how_to_release.as_deref();
    let said = match error_notice(status, it) {
        Some(error) => items::error(&error),
        None => html!("<p>{}</p>", it.detail),
    };
    let attempts = items::attempts(stack, it, &items::how_to_release(key, advice));
    let top = html!(
        r#"<header><div><h1>{}</h1><p>in the stack <a href="{}">{}</a></p></div>{}</header>{}"#,
        key,
        Query::of_stack(stack).link("./"),
        stack,
        badge(it.health, &word(it.health)),
        section("Status", Html::from_iter([said, attempts])),
    );
    let cases = status.cases.iter().filter(|case| case.resource == *key);
    let linked = |is_linked: &dyn Fn(&Key, &ResourceStatus) -> bool| {
        let mut found =
            Vec::from_iter(status.resources.iter().filter(|(key, it)| is_linked(key, it)));
        found.sort_by_key(|(_, it)| it.health);
        let entry = |(key, it): &(&Key, &ResourceStatus)| {
            html!("<li>{} {}</li>", name(stack, key), badge(it.health, &word(it.health)))
        };
        let entries = Html::from_iter(found.iter().take(MOST_LINKED).map(entry));
        let rest = left_out(found.len(), MOST_LINKED, "Resources");
        if found.is_empty() {
            entries
        } else {
            html!(r#"<ul class="index">{}</ul>{}"#, entries, rest)
        }
    };
    let named = std::collections::HashSet::<_>::from_iter(&it.needs);
    let rest = [
        section("Open cases", cases.map(|case| items::case(stack, case, advice)).collect()),
        section(
            "Depends on",
            linked(&|other, _| {
                named.contains(other) || it.after_kinds.contains(&other.family().into())
            }),
        ),
        section(
            "Needed by",
            linked(&|_, other| {
                other.needs.contains(key) || other.after_kinds.contains(&key.family().into())
            }),
        ),
        section("Recent runs", items::runs(status.runs.iter(), Some(key))),
    ];
    [top, Html::from_iter(rest)]
}

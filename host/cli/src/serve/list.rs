//! The list of all resources, with search, filters and pages.

use std::collections::BTreeSet;

use axum::http::StatusCode;
use delonix_model::{Key, locked};
use delonix_watch::Health;

use super::html::{Html, html, shorten};
use super::page::{Refresh, badge, frame, name};
use super::query::Query;
use super::{Answer, Shared, word};

const PAGE: usize = 100;

/// In the order of the list: the worst first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct ListRow {
    health: Health,
    stack: String,
    key: Key,
    detail: String,
}

pub fn render(statuses: &[Shared], query: &Query) -> Answer {
    let (mut rows, mut stacks, mut kinds) = (Vec::new(), BTreeSet::new(), BTreeSet::new());
    let search = query.search.to_lowercase();
    let healths =
        Health::ALL.into_iter().filter(|it| query.health.is_empty() || word(it) == query.health);
    let healths = Vec::from_iter(healths);
    for status in statuses {
        let status = locked(status);
        let stack = status.stack.clone().unwrap_or_default();
        for (key, it) in status.resources.iter().filter(|_| query.takes_stack(Some(&stack))) {
            kinds.insert(key.kind.clone());
            let name = key.to_string().to_lowercase();
            if (query.kind.is_empty() || query.kind == key.kind)
                && healths.contains(&it.health)
                && search.split_whitespace().all(|word| name.contains(word))
            {
                let (key, detail) = (key.clone(), shorten(&it.detail, 200));
                rows.push(ListRow { health: it.health, stack: stack.clone(), key, detail });
            }
        }
        stacks.insert(stack);
    }
    rows.sort();
    let has_several = stacks.len() > 1;
    let filters = [
        if has_several { select("Stack", "stack", stacks, &query.stack) } else { Html::default() },
        select("Kind", "kind", kinds, &query.kind),
        select("Health", "health", Health::ALL.map(word), &query.health),
    ];
    let body = html!(
        r#"<h1>Resources</h1><form action="resources" role="search">
<label>Name <input type="search" name="q" value="{}"></label>{}<button>Search</button></form>
<section>{}</section>"#,
        query.search,
        Html::from_iter(filters),
        page_of(&rows, query, has_several),
    );
    (StatusCode::OK, frame("Resources", Refresh::Off(None), body))
}

fn select(label: &str, name: &str, all: impl IntoIterator<Item = String>, chosen: &str) -> Html {
    let option = |it: String| {
        html!("<option{}>{}</option>", (if it == chosen { " selected" } else { "" }), it)
    };
    html!(
        r#"<label>{} <select name="{}"><option value="">any</option>{}</select></label>"#,
        label,
        name,
        Html::from_iter(all.into_iter().map(option)),
    )
}

fn page_of(rows: &[ListRow], query: &Query, shows_stacks: bool) -> Html {
    let Some(last) = rows.len().checked_sub(1).map(|last| last / PAGE) else {
        return html!(r#"<p class="note">No resource fits.</p>"#);
    };
    let page = query.page.min(last);
    let shown = &rows[page * PAGE..rows.len().min((page + 1) * PAGE)];
    let turn = |(label, to): (&str, usize)| {
        let link = Query { page: to, ..query.clone() }.link("resources");
        (to != page).then(|| html!(r#" · <a href="{}">{}</a>"#, link, label))
    };
    let turns = [
        ("First", 0),
        ("Previous", page.saturating_sub(1)),
        ("Next", last.min(page + 1)),
        ("Last", last),
    ];
    let pager = html!(
        r#"<p class="note">{} to {} of {}{}</p>"#,
        (page * PAGE + 1),
        (page * PAGE + shown.len()),
        rows.len(),
        Html::from_iter(turns.into_iter().filter_map(turn)),
    );
    let row = |it: &ListRow| {
        html!(
            r#"<li class="brief"><h3>{} {}<small>{}</small></h3><p>{}</p></li>"#,
            name(&it.stack, &it.key),
            badge(it.health, &word(it.health)),
            (if shows_stacks { &*it.stack } else { "" }),
            it.detail,
        )
    };
    html!(r#"{0}<ul class="items">{1}</ul>{0}"#, pager, Html::from_iter(shown.iter().map(row)))
}

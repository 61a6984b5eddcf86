//! What all pages have around them, and the small parts that they share.

use std::time::{Duration, SystemTime};

use delonix_model::Key;
use delonix_watch::Health;

use super::html::{Html, html};
use super::query::resource_link;
use super::{graph, word};

const REFRESH_SECONDS: u32 = 10;

/// A refresh empties a form, and scrolls a box back to its start, so a page with either has none.
pub enum Refresh {
    /// With the link to the same page without it, if there is one.
    On(Option<String>),
    /// With the link to the same page with it.
    Off(Option<String>),
}

pub fn frame(title: &str, refresh: Refresh, body: Html) -> String {
    let switch = |link: Option<String>, label: &str| {
        Html::from_iter(link.map(|link| html!(r#" · <a href="{}">{}</a>"#, link, label)))
    };
    let (meta, state) = match refresh {
        Refresh::On(link) => (
            html!(r#"<meta http-equiv="refresh" content="{}">"#, REFRESH_SECONDS),
            html!("refreshes every {} s{}", REFRESH_SECONDS, switch(link, "Pause")),
        ),
        Refresh::Off(link) => {
            (Html::default(), html!("does not refresh{}", switch(link, "Resume")))
        }
    };
    let page = html!(
        r#"<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">{}
<title>{} · delonix-host</title><link rel="stylesheet" href="page.css"></head>
<body><nav><span><a href="./"><b>delonix-host</b></a> · <a href="resources">Find a resource</a></span>
<span>{} UTC · {}</span></nav>
<main>{}</main></body></html>
"#,
        meta,
        title,
        clock(SystemTime::now()),
        state,
        body,
    );
    page.into_string()
}

/// With no body, there is no section.
pub fn section(title: &str, body: Html) -> Html {
    if body.is_empty() { body } else { html!("<section><h2>{}</h2>{}</section>\n", title, body) }
}

/// The rows of a description list, less those with nothing to say.
pub fn facts<'a>(rows: impl IntoIterator<Item = (&'a str, Html)>) -> Html {
    let rows = rows.into_iter().filter(|(_, text)| !text.is_empty());
    let rows =
        Html::from_iter(rows.map(|(title, text)| html!("<dt>{}</dt><dd>{}</dd>", title, text)));
    if rows.is_empty() { rows } else { html!("<dl>{}</dl>", rows) }
}

pub fn badge(health: Health, text: &str) -> Html {
    html!(r#"<span class="badge {}">{}{}</span>"#, word(health), graph::sign(health), text)
}

pub fn name(stack: &str, key: &Key) -> Html {
    html!(r#"<a href="{}">{}</a>"#, resource_link(stack, key), key)
}

pub fn heading(stack: &str, key: &Key, health: Health, aside: &str) -> Html {
    html!("<h3>{} {}<small>{}</small></h3>", name(stack, key), badge(health, &word(health)), aside)
}

/// An RFC 3339 time in UTC, for people.
pub fn time(stamp: &str) -> String {
    stamp.trim_end_matches('Z').replacen('T', " ", 1)
}

pub fn clock(at: SystemTime) -> String {
    time(&humantime::format_rfc3339_seconds(at).to_string())
}

/// The time, and how far from now it is.
pub fn moment(at: SystemTime) -> String {
    let rounded = |span: Duration| humantime::format_duration(Duration::from_secs(span.as_secs()));
    match at.elapsed() {
        Ok(past) => format!("{} ({} ago)", clock(at), rounded(past)),
        Err(coming) => format!("{} (in {})", clock(at), rounded(coming.duration())),
    }
}

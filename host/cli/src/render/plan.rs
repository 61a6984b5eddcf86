//! A plan, for people.

use std::collections::BTreeMap;
use std::time::Duration;

use anstyle::Style;
use delonix_engine::{Outcome, Report, Row, Shown, ShownDiff};
use delonix_plan::Action;
use serde_json::Value;
use similar::{ChangeTag, TextDiff};

use super::clean;
use super::style::{ADDED, CHANGED, ERROR, FAINT, NOTED, REMOVED, STRONG, paint};

/// Without `-v`, the most that is shown of one value.
const MOST_LINES: usize = 40;
const MOST_CHARACTERS: usize = 240;

/// An action's sign, word and colour.
pub fn look(action: Action) -> (&'static str, &'static str, Style) {
    match action {
        Action::Create => ("+", "create", ADDED),
        Action::Update => ("~", "update", CHANGED),
        Action::Move => (">", "move", NOTED),
        Action::Adopt => ("<", "adopt", NOTED),
        Action::Replace => ("±", "replace", REMOVED),
        Action::Delete => ("-", "delete", REMOVED),
        Action::Orphan => ("?", "orphan", CHANGED),
        Action::Conflict => ("!", "conflict", ERROR),
        Action::Unknown => ("!", "unknown", ERROR),
        Action::Unconverged => ("≠", "unconverged", CHANGED),
        Action::Noop => ("=", "unchanged", FAINT),
    }
}

pub fn text(report: &Report, verbose: bool) -> String {
    let listed = report.rows.iter().filter(|row| verbose || row.action != Action::Noop);
    let mut lines: Vec<_> = listed.flat_map(|row| entry(row, verbose)).collect();
    if !lines.is_empty() {
        lines.push(String::new());
    }
    lines.push(summary(report));
    lines.join("\n") + "\n"
}

fn summary(report: &Report) -> String {
    let mut counts = BTreeMap::new();
    report.rows.iter().for_each(|row| *counts.entry(row.action).or_insert(0) += 1);
    let count = |(&action, count): (&Action, &usize)| {
        let (_, word, style) = look(action);
        paint(style, format!("{count} {}{word}", if action.is_change() { "to " } else { "" }))
    };
    let is_empty = counts.keys().all(|action| matches!(action, Action::Noop | Action::Orphan));
    let parts = is_empty.then(|| "no changes".into()).into_iter().chain(counts.iter().map(count));
    let title = format!("Plan for stack {}:", report.stack.as_deref().unwrap_or_default());
    format!("{} {}.", paint(STRONG, title), parts.collect::<Vec<_>>().join(", "))
}

/// The last line of an apply.
pub fn outcome(report: &Report) -> String {
    let kinds = [
        (Outcome::Done, "done", ADDED),
        (Outcome::Failed, "failed", ERROR),
        (Outcome::Skipped, "skipped", CHANGED),
    ];
    let count = |(outcome, word, style)| {
        let count = report.rows.iter().filter(|row| row.outcome == Some(outcome)).count();
        (count > 0).then(|| paint(style, format!("{count} {word}")))
    };
    match kinds.into_iter().filter_map(count).collect::<Vec<_>>() {
        parts if parts.is_empty() => String::new(),
        parts => format!("{} {}.\n", paint(STRONG, "Result:"), parts.join(", ")),
    }
}

fn entry(row: &Row, verbose: bool) -> Vec<String> {
    let (sign, word, style) = look(row.action);
    let reason = row.reason.as_ref().map(|reason| paint(FAINT, format!("  ({})", clean(reason))));
    let title = paint(style, format!("{sign} {word}"));
    let mut lines =
        vec![format!("{title} {}{}", paint(STRONG, &row.key), reason.unwrap_or_default())];
    for diff in &row.diffs {
        lines
            .extend(field(row.action, diff, verbose).into_iter().map(|line| format!("    {line}")));
    }
    lines
}

fn field(action: Action, diff: &ShownDiff, verbose: bool) -> Vec<String> {
    let name = clean(&diff.field);
    let forces = action == Action::Replace && !diff.hot;
    let note = if forces { paint(REMOVED, "  # cannot change in place") } else { String::new() };
    if let (Some(from), Some(to)) = (as_text(&diff.from), as_text(&diff.to))
        && [from, to].iter().any(|text| text.trim_end_matches('\n').contains('\n'))
    {
        let mut lines = line_diff(from, to, verbose);
        if !verbose && lines.len() > MOST_LINES {
            let more = lines.drain(MOST_LINES..).len();
            lines.push(paint(FAINT, format!("  … {more} more lines; -v shows them")));
        }
        lines.insert(0, format!("{name}:{note}"));
        return lines;
    }
    let (from, to) = (value(&diff.from, verbose), paint(ADDED, value(&diff.to, verbose)));
    vec![match action {
        Action::Create => format!("{name}: {to}"),
        _ => format!("{name}: {} → {to}{note}", paint(REMOVED, from)),
    }]
}

fn as_text(shown: &Shown) -> Option<&str> {
    match shown {
        Shown::Unset => Some(""),
        Shown::Value(value) => value.as_str(),
        Shown::Sensitive | Shown::Unknown => None,
    }
}

fn value(shown: &Shown, verbose: bool) -> String {
    match shown {
        Shown::Unset => "(unset)".into(),
        Shown::Sensitive => "(sensitive)".into(),
        Shown::Unknown => "(known after apply)".into(),
        Shown::Value(value) => shorten(&Value::to_string(value), verbose),
    }
}

fn shorten(text: &str, verbose: bool) -> String {
    match text.char_indices().nth(MOST_CHARACTERS).filter(|_| !verbose) {
        Some((end, _)) => format!("{}…", clean(&text[..end])),
        None => clean(text).into(),
    }
}

fn line_diff(from: &str, to: &str, verbose: bool) -> Vec<String> {
    // Past the timeout the diff is still right, only not the shortest.
    let diff = TextDiff::configure().timeout(Duration::from_millis(200)).diff_lines(from, to);
    let mut lines = Vec::new();
    for (index, hunk) in diff.grouped_ops(2).iter().enumerate() {
        lines.extend((index > 0).then(|| paint(FAINT, "  ⋮")));
        for change in hunk.iter().flat_map(|operation| diff.iter_changes(operation)) {
            let (sign, style) = match change.tag() {
                ChangeTag::Delete => ('-', REMOVED),
                ChangeTag::Insert => ('+', ADDED),
                ChangeTag::Equal => (' ', FAINT),
            };
            let line = shorten(change.value().trim_end_matches('\n'), verbose);
            let is_unended = change.missing_newline() && sign != ' ' && !from.is_empty();
            let ending =
                if is_unended { paint(FAINT, "  (no newline at the end)") } else { String::new() };
            lines.push(paint(style, format!("  {sign} {line}")) + &ending);
        }
    }
    lines
}

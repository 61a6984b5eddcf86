//! A plan, for people.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;

use anstyle::Style;
use delonix_engine::{Outcome, Report, Row, Shown, ShownDiff};
use delonix_model::{Diagnostic, Key, ThinVec};
use delonix_plan::Action;
use serde_json::Value;
use similar::{ChangeTag, TextDiff};

use super::diagnostic::MOST_ALIKE;
use super::style::{ADDED, CHANGED, ERROR, FAINT, NOTED, REMOVED, STRONG, paint};
use super::{clean, fill, tr};
use crate::language;

/// Without `-v`, the most that is shown of one value.
const MOST_LINES: usize = 40;
const MOST_CHARACTERS: usize = 240;

/// An action's sign, word and colour.
pub fn look(action: Action) -> (&'static str, &'static str, Style) {
    match action {
        Action::Create => ("+", tr("create"), ADDED),
        Action::Update => ("~", tr("update"), CHANGED),
        Action::Move => (">", tr("move"), NOTED),
        Action::Adopt => ("<", tr("adopt"), NOTED),
        Action::Replace => ("±", tr("replace"), REMOVED),
        Action::Delete => ("-", tr("delete"), REMOVED),
        Action::Orphan => ("?", tr("orphan"), CHANGED),
        Action::Conflict => ("!", tr("conflict"), ERROR),
        Action::Unknown => ("!", tr("unknown"), ERROR),
        Action::Held => ("‖", tr("held"), CHANGED),
        Action::Unconverged => ("≠", tr("unconverged"), CHANGED),
        Action::Noop => ("=", tr("unchanged"), FAINT),
    }
}

/// As [`look`], for a row: a delete that leaves the resource be is not called one.
pub fn look_of(action: Action, forgets: bool) -> (&'static str, &'static str, Style) {
    if forgets { (".", tr("forget"), NOTED) } else { look(action) }
}

/// As [`look`], for what has happened to a resource since it was last applied.
pub fn drift_look(action: Action) -> (&'static str, &'static str, Style) {
    match action {
        Action::Create => ("-", tr("missing"), REMOVED),
        Action::Update | Action::Replace => ("~", tr("changed"), CHANGED),
        _ => look(action),
    }
}

pub fn text(report: &Report, verbose: bool) -> String {
    let entry = if report.is_drift { drift_entry } else { entry };
    // A cause that many share is told once, among the errors.
    let common =
        Diagnostic::by_cause(&report.errors).into_iter().filter(|it| it.len() > MOST_ALIKE);
    let told = HashSet::<_>::from_iter(common.flatten().filter_map(|it| it.resource.as_deref()));
    let is_told = |key: &Key| told.contains(key) || key.machine().is_some();
    let lines = |row: &Row| match row.action == Action::Unknown && is_told(&row.key) {
        true => entry(&Row { reasons: ThinVec::new(), ..row.clone() }, verbose),
        false => entry(row, verbose),
    };
    let listed = joined(report.rows.iter().filter(|row| verbose || row.action != Action::Noop));
    // The members of an instance stand together, where its first one does.
    let (mut groups, mut places) = (Vec::<Vec<&Row>>::new(), HashMap::new());
    for row in &listed {
        let place = row
            .instance
            .as_ref()
            .map_or(groups.len(), |it| *places.entry(it).or_insert(groups.len()));
        groups.resize_with(groups.len().max(place + 1), Vec::new);
        groups[place].push(row);
    }
    let mut text = String::new();
    for group in groups {
        let heading = group.first().and_then(|row| row.instance.as_ref());
        text.extend(heading.map(|instance| paint(STRONG, format!("{instance}:")) + "\n"));
        let indent = if heading.is_some() { "  " } else { "" };
        text.extend(group.into_iter().flat_map(lines).map(|line| format!("{indent}{line}\n")));
    }
    if !text.is_empty() {
        text.push('\n');
    }
    text + &summary(report) + "\n"
}

/// One row for the copies of a document that change alike, such as `File/motd@web1,web2`.
fn joined<'a>(rows: impl Iterator<Item = &'a Row>) -> Vec<Cow<'a, Row>> {
    let (mut joined, mut places) = (Vec::<Cow<Row>>::new(), HashMap::new());
    for row in rows {
        let Some(machine) = row.key.machine() else {
            joined.push(Cow::Borrowed(row));
            continue;
        };
        let instance = row.instance.as_ref().map(|it| it.on(None));
        let alike = entry(&Row { key: row.key.on(None), ..row.clone() }, true);
        let place = *places.entry((alike, instance.clone())).or_insert(joined.len());
        match joined.get_mut(place) {
            Some(first) => {
                first.to_mut().key = first.key.with_name(&format!("{},{machine}", first.key.name))
            }
            None => joined.push(Cow::Owned(Row { instance, ..row.clone() })),
        }
    }
    joined
}

/// By action, and whether that only forgets. Drift does not tell a replace from an update.
pub fn counts(report: &Report) -> BTreeMap<(Action, bool), usize> {
    let mut counts = BTreeMap::new();
    for row in &report.rows {
        let is_change = report.is_drift && row.action == Action::Replace;
        let action = if is_change { Action::Update } else { row.action };
        *counts.entry((action, row.forgets)).or_insert(0) += 1;
    }
    counts
}

fn summary(report: &Report) -> String {
    let (title, nothing) = match report.is_drift {
        true => (tr("Drift of stack {}:"), tr("none")),
        false => (tr("Plan for stack {}:"), tr("no changes")),
    };
    let counts = counts(report);
    let count = |(&(action, forgets), count): (&(Action, bool), &usize)| {
        let (_, word, style) =
            if report.is_drift { drift_look(action) } else { look_of(action, forgets) };
        let is_due = action.is_change() && !report.is_drift;
        paint(
            style,
            format!("{count} {}", if is_due { fill(tr("to {}"), word) } else { word.into() }),
        )
    };
    let is_empty = counts.keys().all(|(action, _)| matches!(action, Action::Noop | Action::Orphan));
    let parts = is_empty.then(|| nothing.into()).into_iter().chain(counts.iter().map(count));
    let title = fill(title, clean(report.stack.as_deref().unwrap_or_default()));
    format!("{} {}.", paint(STRONG, title), parts.collect::<Vec<_>>().join(", "))
}

/// The last line of an apply.
pub fn outcome(report: &Report) -> String {
    let count = |outcome| {
        let (word, style) = result(outcome);
        let count = report.rows.iter().filter(|row| row.outcome == Some(outcome)).count();
        (count > 0).then(|| paint(style, format!("{count} {word}")))
    };
    match [Outcome::Done, Outcome::Failed, Outcome::Skipped]
        .into_iter()
        .filter_map(count)
        .collect::<Vec<_>>()
    {
        parts if parts.is_empty() => String::new(),
        parts => format!("{} {}.\n", paint(STRONG, tr("Result:")), parts.join(", ")),
    }
}

pub fn entry(row: &Row, verbose: bool) -> Vec<String> {
    lines(row, look_of(row.action, row.forgets), verbose)
}

/// A plan leads from what is there to what is wanted. Drift went the other way.
pub fn drift_entry(row: &Row, verbose: bool) -> Vec<String> {
    let reversed = |diff: &ShownDiff| ShownDiff {
        from: diff.to.clone(),
        to: diff.from.clone(),
        hot: true,
        field: diff.field.clone(),
    };
    let is_missing = row.action == Action::Create;
    let diffs = row.diffs.iter().filter(|_| !is_missing).map(reversed).collect();
    let reasons = if is_missing { Vec::new() } else { row.reasons.clone().into() };
    lines(
        &Row {
            diffs,
            reasons: reasons.into(),
            id: None,
            sent_along: ThinVec::new(),
            ..row.clone()
        },
        drift_look(row.action),
        verbose,
    )
}

fn lines(row: &Row, (sign, word, style): (&str, &str, Style), verbose: bool) -> Vec<String> {
    let reason = language::reasons(&row.reasons);
    let reason = reason.map(|reason| paint(FAINT, format!("  ({})", clean(&reason))));
    let title = paint(style, format!("{sign} {word}"));
    let mut lines =
        vec![format!("{title} {}{}", paint(STRONG, &row.key), reason.unwrap_or_default())];
    lines.extend(row.id.iter().map(|id| format!("    id: {}", clean(id))));
    for diff in &row.diffs {
        let mut parts = parts(diff.clone());
        let more = if verbose { 0 } else { parts.drain(MOST_LINES.min(parts.len())..).len() };
        let shown = parts.iter().flat_map(|part| field(row.action, part, verbose));
        let rest = (more > 0)
            .then(|| paint(FAINT, format!("… {}", fill(tr("{} more lines; -v shows them"), more))));
        lines.extend(shown.chain(rest).map(|line| format!("    {line}")));
    }
    let unread = paint(FAINT, tr("(sent again, since it cannot be read back)"));
    lines.extend(row.sent_along.iter().map(|field| format!("    {}: {unread}", clean(field))));
    lines
}

/// A list of objects is compared whole, and shown by the parts that differ.
fn parts(diff: ShownDiff) -> Vec<ShownDiff> {
    let (Shown::Value(from), Shown::Value(to)) = (&diff.from, &diff.to) else { return vec![diff] };
    let pairs: Vec<_> = match (from, to) {
        _ if from == to => return vec![diff],
        (Value::Array(from), Value::Array(to)) if from.iter().chain(to).any(Value::is_object) => {
            let places = 0..from.len().max(to.len());
            places.map(|at| (format!("[{at}]"), from.get(at), to.get(at))).collect()
        }
        (Value::Object(from), Value::Object(to)) => {
            let names = from.keys().chain(to.keys().filter(|name| !from.contains_key(*name)));
            names.map(|name| (format!(".{name}"), from.get(name), to.get(name))).collect()
        }
        _ => return vec![diff],
    };
    let shown = |value: Option<&Value>| value.cloned().map_or(Shown::Unset, Shown::Value);
    let differing = pairs.into_iter().filter(|(_, from, to)| from != to);
    differing
        .flat_map(|(step, from, to)| {
            let field = format!("{}{step}", diff.field);
            parts(ShownDiff { field, from: shown(from), to: shown(to), hot: diff.hot })
        })
        .collect()
}

fn field(action: Action, diff: &ShownDiff, verbose: bool) -> Vec<String> {
    let name = clean(&diff.field);
    let forces = action == Action::Replace && !diff.hot;
    let note = if forces {
        paint(REMOVED, format!("  # {}", tr("cannot change in place")))
    } else {
        String::new()
    };
    if let (Some(from), Some(to)) = (as_text(&diff.from), as_text(&diff.to))
        && [from, to].iter().any(|text| text.trim_end_matches('\n').contains('\n'))
    {
        let mut lines = line_diff(from, to, verbose);
        if !verbose && lines.len() > MOST_LINES {
            let more = lines.drain(MOST_LINES..).len();
            lines.push(paint(
                FAINT,
                format!("  … {}", fill(tr("{} more lines; -v shows them"), more)),
            ));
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
        Shown::Unset => tr("(unset)").into(),
        Shown::Sensitive => tr("(sensitive)").into(),
        Shown::Unknown => tr("(known after apply)").into(),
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
            let ending = if is_unended {
                paint(FAINT, format!("  {}", tr("(no newline at the end)")))
            } else {
                String::new()
            };
            lines.push(paint(style, format!("  {sign} {line}")) + &ending);
        }
    }
    lines
}

/// An outcome's word and colour.
pub fn result(outcome: Outcome) -> (&'static str, anstyle::Style) {
    match outcome {
        Outcome::Done => (tr("done"), ADDED),
        Outcome::Failed => (tr("failed"), ERROR),
        Outcome::Skipped => (tr("skipped"), CHANGED),
    }
}

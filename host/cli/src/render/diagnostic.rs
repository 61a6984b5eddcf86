//! Errors and warnings: what, where, and what to do.

use anstyle::Style;
use delonix_engine::Report;
use delonix_model::Diagnostic;

use super::style::{ERROR, MARGIN, STRONG, WARNING, paint};
use super::{clean, fill, say, tr};
use crate::codes::{self, Meaning};
use crate::language::Language;

/// More would only scroll the first ones away.
const MOST_SHOWN: usize = 100;
/// More than this of one cause are shown as one.
pub const MOST_ALIKE: usize = 3;
const MOST_NAMED: usize = 10;

pub fn diagnostics(report: &Report) {
    for (label, style, all) in
        [(tr("warning"), WARNING, &report.warnings), (tr("error"), ERROR, &report.errors)]
    {
        let groups = Diagnostic::by_cause(all);
        let (shown, hidden) = groups.split_at(groups.len().min(MOST_SHOWN));
        for group in shown {
            match group.split_first() {
                Some((first, others)) if group.len() > MOST_ALIKE => {
                    say(&render(label, style, first, others));
                }
                _ => group.iter().for_each(|one| say(&render(label, style, one, &[]))),
            }
        }
        if !hidden.is_empty() {
            let count: usize = hidden.iter().map(Vec::len).sum();
            say(&(fill(tr("… and {} more; `-o json` lists them all."), count) + "\n"));
        }
    }
}

fn likewise(others: &[&Diagnostic]) -> String {
    let keys = others.iter().filter_map(|other| other.resource.as_ref());
    let mut names: Vec<_> = keys.take(MOST_NAMED).map(ToString::to_string).collect();
    names.extend((others.len() > MOST_NAMED).then(|| tr("… (`-o json` lists them all)").into()));
    format!("{}: {}", fill(tr("the same goes for {} more"), others.len()), names.join(", "))
}

fn render(label: &str, style: Style, diagnostic: &Diagnostic, others: &[&Diagnostic]) -> String {
    let Diagnostic { code, message, place, help, .. } = diagnostic;
    let mut lines = vec![format!(
        "{}: {}",
        paint(style, format!("{label}[{code}]")),
        paint(STRONG, clean(message))
    )];
    let number = place.as_ref().map_or(String::new(), |place| place.line.to_string());
    let gap = " ".repeat(number.len());
    if let Some(place) = place {
        let (arrow, bar) = (paint(MARGIN, "-->"), paint(MARGIN, "|"));
        lines.push(format!("{gap}{arrow} {}:{}:{}", clean(&place.file), place.line, place.column));
        if !place.text.is_empty() {
            let text = place.text.replace('\t', " ");
            let before =
                clean(&text.chars().take(place.offset).collect::<String>()).chars().count();
            let marks = paint(style, "^".repeat(place.width.max(1)));
            lines.push(format!("{gap} {bar}"));
            lines.push(format!("{} {bar} {}", paint(MARGIN, &number), clean(&text)));
            lines.push(format!("{gap} {bar} {}{marks}", " ".repeat(before)));
        }
    }
    let mut notes = Vec::from_iter(help.clone().map(|help| (tr("help"), help)));
    notes.extend((!others.is_empty()).then(|| (tr("note"), likewise(others))));
    // The message is English, so its code speaks for it.
    if Language::current() != Language::En {
        let Meaning { title, remedy, .. } = codes::meaning(*code, Language::current());
        notes.extend([(tr("meaning"), title.into()), (tr("remedy"), remedy.into())]);
    }
    for (name, text) in notes {
        let mut lead = format!("{} {name}:", paint(MARGIN, "="));
        for line in text.lines() {
            lines.push(format!("{gap} {lead} {}", clean(line)));
            lead = " ".repeat(name.chars().count() + 3);
        }
    }
    lines.join("\n") + "\n\n"
}

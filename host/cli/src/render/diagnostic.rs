//! Errors and warnings: what, where, and what to do.

use anstyle::Style;
use delonix_engine::Report;
use delonix_plan::Diagnostic;

use super::style::{ERROR, MARGIN, STRONG, WARNING, paint};
use super::{clean, say};

/// More would only scroll the first ones away.
const MOST_SHOWN: usize = 100;

pub fn diagnostics(report: &Report) {
    for (label, style, all) in
        [("warning", WARNING, &report.warnings), ("error", ERROR, &report.errors)]
    {
        all.iter().take(MOST_SHOWN).for_each(|diagnostic| say(&render(label, style, diagnostic)));
        if all.len() > MOST_SHOWN {
            say(&format!("… and {} more; `-o json` lists them all.\n", all.len() - MOST_SHOWN));
        }
    }
}

fn render(label: &str, style: Style, diagnostic: &Diagnostic) -> String {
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
    for (index, line) in help.iter().flat_map(|help| help.lines()).enumerate() {
        let lead = if index == 0 { format!("{} help:", paint(MARGIN, "=")) } else { " ".repeat(7) };
        lines.push(format!("{gap} {lead} {}", clean(line)));
    }
    lines.join("\n") + "\n\n"
}

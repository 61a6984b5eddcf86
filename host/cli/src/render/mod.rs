//! Everything that the binary prints. Results go to standard output, the rest to standard error.

mod diagnostic;
pub mod findings;
pub mod json;
pub mod plan;
pub mod progress;
pub mod style;

use std::borrow::Cow;
use std::io::{BufWriter, Write};

use serde::Serialize;

pub use self::diagnostic::diagnostics;

/// A reader that has gone away, as `head` does, is no reason to stop halfway through an apply.
pub fn print(text: &str) {
    _ = anstream::stdout().lock().write_all(text.as_bytes());
}

pub fn say(text: &str) {
    progress::aside(|| _ = anstream::stderr().lock().write_all(text.as_bytes()));
}

pub fn print_json(value: &impl Serialize) {
    let mut out = BufWriter::new(std::io::stdout().lock());
    _ = serde_json::to_writer_pretty(&mut out, value);
    _ = writeln!(out);
}

/// Makes text from a manifest, a Kind or a server harmless to a terminal, and keeps it on one line.
pub fn clean(text: &str) -> Cow<'_, str> {
    let reorders = |c| matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let is_unsafe = |c: char| c.is_control() && c != '\t' || reorders(c);
    if !text.contains(is_unsafe) {
        return text.into();
    }
    let escape = |c: char| if is_unsafe(c) { c.escape_default().to_string() } else { c.into() };
    text.chars().map(escape).collect::<String>().into()
}

/// Columns as kubectl prints them.
pub fn table(heading: &[&str], rows: Vec<Vec<String>>) -> String {
    let heading = heading.iter().map(|&title| title.to_owned()).collect();
    let cleaned = |row: Vec<String>| row.iter().map(|cell| clean(cell).into_owned()).collect();
    let rows: Vec<Vec<String>> = [heading].into_iter().chain(rows).map(cleaned).collect();
    let mut widths = Vec::new();
    for row in &rows {
        widths.resize(widths.len().max(row.len()), 0);
        for (width, cell) in widths.iter_mut().zip(row) {
            *width = cell.chars().count().clamp(*width, 120.max(*width));
        }
    }
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(&widths).map(|(cell, &width)| format!("{cell:width$}   "));
        format!("{}\n", cells.collect::<String>().trim_end())
    };
    rows.iter().map(line).collect()
}

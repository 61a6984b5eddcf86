//! Everything that the binary prints. Results go to standard output, the rest to standard error.

mod diagnostic;
pub mod fields;
pub mod findings;
pub mod graph;
pub mod json;
pub mod markdown;
pub mod plan;
pub mod progress;
pub mod style;

use std::borrow::Cow;
use std::io::{self, BufWriter, Write};

use serde::Serialize;

pub use self::diagnostic::diagnostics;
pub use crate::language::{fill, tr};

/// A reader that has gone away, as `head` does, is no reason to stop halfway through an apply.
pub fn print(text: &str) {
    _ = anstream::stdout().lock().write_all(text.as_bytes());
}

pub fn say(text: &str) {
    progress::aside(|| _ = anstream::stderr().lock().write_all(text.as_bytes()));
}

pub fn print_json(value: &impl Serialize) {
    let mut out = InertJson(BufWriter::new(io::stdout().lock()));
    _ = serde_json::to_writer_pretty(&mut out, value);
    _ = writeln!(out);
}

pub fn print_documents(documents: impl IntoIterator<Item = serde_json::Value>) {
    documents.into_iter().for_each(|it| print(&format!("---\n{}", delonix_yaml::to_string(&it))));
}

pub fn print_json_line(value: &impl Serialize) {
    let mut out = InertJson(BufWriter::new(io::stdout().lock()));
    _ = serde_json::to_writer(&mut out, value);
    _ = writeln!(out);
}

/// JSON lets a string hold some characters that steer a terminal. This escapes them too.
struct InertJson<W>(W);

impl<W: Write> Write for InertJson<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if bytes.iter().all(|&byte| byte < 0x7f) {
            return self.0.write_all(bytes).map(|()| bytes.len());
        }
        // serde_json writes whole characters.
        for c in String::from_utf8_lossy(bytes).chars() {
            match steers(c) {
                true => write!(self.0, "\\u{:04x}", u32::from(c))?,
                false => write!(self.0, "{c}")?,
            }
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// Whether a terminal would obey the character, or reorder the text around it.
fn steers(c: char) -> bool {
    c.is_control() && c != '\t' || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Makes text from a manifest, a Kind or a server harmless to a terminal, and keeps it on one line.
pub fn clean(text: &str) -> Cow<'_, str> {
    if !text.contains(steers) {
        return text.into();
    }
    let escape = |c: char| if steers(c) { c.escape_default().to_string() } else { c.into() };
    text.chars().map(escape).collect::<String>().into()
}

/// A table, or a word on standard error that there is nothing to list.
pub fn print_rows(heading: &[&str], rows: Vec<Vec<String>>) {
    match rows.is_empty() {
        true => say(&format!("{}\n", tr("There is nothing to list."))),
        false => print(&table(heading, rows)),
    }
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

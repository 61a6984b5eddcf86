//! Colours. `anstream` takes them out again where the output is no terminal, or `NO_COLOR` is set.

use std::fmt::Display;

use anstyle::{AnsiColor, Style};

pub const STRONG: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dimmed();
pub const ADDED: Style = AnsiColor::Green.on_default();
pub const CHANGED: Style = AnsiColor::Yellow.on_default();
pub const REMOVED: Style = AnsiColor::Red.on_default();
pub const NOTED: Style = AnsiColor::Cyan.on_default();
pub const MARGIN: Style = AnsiColor::Blue.on_default().bold();
pub const ERROR: Style = REMOVED.bold();
pub const WARNING: Style = CHANGED.bold();

pub fn paint(style: Style, text: impl Display) -> String {
    format!("{style}{text}{style:#}")
}

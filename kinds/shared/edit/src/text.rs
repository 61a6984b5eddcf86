//! Text with its line ends made regular, so that an edit need not care and they come back as they were.

const BOM: char = '\u{feff}';

pub struct Style {
    has_bom: bool,
    is_crlf: bool,
    lacks_last_newline: bool,
}

impl Style {
    /// Gives text in which every line ends in `\n`. Only a file of mixed ends keeps any `\r`.
    pub fn read(saved: &str) -> (Self, String) {
        let text = saved.strip_prefix(BOM).unwrap_or(saved);
        let is_crlf =
            text.contains('\n') && text.matches('\n').count() == text.matches("\r\n").count();
        let lacks_last_newline = !text.is_empty() && !text.ends_with('\n');
        let mut text = if is_crlf { text.replace("\r\n", "\n") } else { text.into() };
        text.extend(lacks_last_newline.then_some('\n'));
        (Self { has_bom: saved.starts_with(BOM), is_crlf, lacks_last_newline }, text)
    }

    pub fn write(&self, text: &str) -> String {
        let text = text.strip_suffix('\n').filter(|_| self.lacks_last_newline).unwrap_or(text);
        let text = if self.is_crlf { text.replace('\n', "\r\n") } else { text.into() };
        if self.has_bom { format!("{BOM}{text}") } else { text }
    }
}

/// Each without its `\n`, and with any `\r`.
pub fn lines(text: &str) -> Vec<String> {
    text.split_terminator('\n').map(Into::into).collect()
}

pub fn join(lines: &[String]) -> String {
    lines.iter().flat_map(|line| [line, "\n"]).collect()
}

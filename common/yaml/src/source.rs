//! The text of one file, and places in it.

use std::fmt;
use std::sync::{Arc, OnceLock};

use crate::Place;
use crate::{Error, encoding};

/// How much of a long line a place shows, in bytes before its mark and from it.
const WINDOW: (usize, usize) = (100, 160);
const BLOCK: usize = 1024;

pub struct Source {
    name: String,
    text: String,
    /// Where each block starts. Made for the first place, since most runs ask for none.
    index: OnceLock<Vec<Position>>,
}

/// All from 0.
#[derive(Clone, Copy, Default)]
struct Position {
    byte: usize,
    line: usize,
    line_start: usize,
    /// In characters.
    column: usize,
}

impl Source {
    /// Takes UTF-8, or UTF-16 with a byte order mark, and any line ends.
    #[allow(clippy::result_large_err, reason = "called once for each file")]
    pub fn decode(name: &str, bytes: Vec<u8>) -> Result<Arc<Self>, Error> {
        let (text, cause) = encoding::decode(&bytes);
        let source = Self { name: name.into(), text: normalise(text), index: OnceLock::new() };
        match cause {
            None => Ok(Arc::new(source)),
            Some(message) => Err(Error {
                message,
                help: Some("save the file as UTF-8".into()),
                place: source.place(source.text.len(), 0),
                limit: None,
            }),
        }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// With `\n` for each line end, and no byte order marks.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The place of `length` bytes from the byte `start` of [`text`](Self::text).
    pub fn place(&self, start: usize, length: usize) -> Place {
        let text = self.text.as_str();
        let index = self.index.get_or_init(|| index(text));
        let start = text.floor_char_boundary(start);
        let block = index[start / BLOCK];
        let Position { line, line_start, column, .. } =
            block.after(&text.as_bytes()[block.byte..start]);
        let from = text.floor_char_boundary(start.saturating_sub(WINDOW.0)).max(line_start);
        let to = text.floor_char_boundary(start + WINDOW.1);
        let to = text[start..to].find('\n').map_or(to, |length| start + length);
        let end = text.floor_char_boundary(start.saturating_add(length)).min(to);
        Place {
            file: self.name.clone(),
            line: line + 1,
            column: column + 1,
            width: text[start..end].trim_end().chars().count().max(1),
            text: text[from..to].into(),
            text_start: from,
            offset: text[from..start].chars().count(),
        }
    }
}

/// Leaves out the text, which may hold secrets.
impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Source").field("name", &self.name).finish_non_exhaustive()
    }
}

fn normalise(mut text: String) -> String {
    if text.contains('\r') {
        text = text.replace("\r\n", "\n").replace('\r', "\n");
    }
    if text.contains('\u{FEFF}') {
        // Files joined by `cat` keep their marks, each at the start of a line.
        text = text.split_inclusive('\n').map(|line| line.trim_start_matches('\u{FEFF}')).collect();
    }
    text
}

/// By blocks, so that neither a file of one line nor one of empty lines is costly.
fn index(text: &str) -> Vec<Position> {
    let ends = text.as_bytes().chunks(BLOCK).scan(Position::default(), |position, block| {
        *position = position.after(block);
        Some(*position)
    });
    [Position::default()].into_iter().chain(ends).collect()
}

impl Position {
    fn after(self, utf8: &[u8]) -> Self {
        let (byte, is_end) = (self.byte + utf8.len(), |byte: &u8| *byte == b'\n');
        let Some(last) = utf8.iter().rposition(is_end) else {
            return Self { byte, column: self.column + count_chars(utf8), ..self };
        };
        Self {
            byte,
            line: self.line + utf8.iter().filter(|byte| is_end(byte)).count(),
            line_start: self.byte + last + 1,
            column: count_chars(&utf8[last + 1..]),
        }
    }
}

fn count_chars(utf8: &[u8]) -> usize {
    utf8.iter().filter(|&&byte| byte & 0xC0 != 0x80).count()
}

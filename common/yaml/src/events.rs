//! The parser's events, each with its bytes in the document.

use std::borrow::Cow;
use std::ops::Range;

use saphyr_parser::{Event, Marker, Parser, StrInput};

use crate::{SyntaxFault, YamlLimits, split, syntax};

const START: &str = "--- ";

/// What the parser reads.
pub(crate) struct Input<'a> {
    document: &'a str,
    text: Cow<'a, str>,
    /// From these bytes on, `text` and `document` are the same.
    from: (usize, usize),
}

impl<'a> Input<'a> {
    /// The parser holds back all of a `[…]` or `{…}` that may turn out to be a key, at 100 bytes a
    /// token. For JSON that would be the whole document. No key stands on the line of a `---`.
    pub fn new(document: &'a str) -> Self {
        let body = split::body(document).trim_start_matches([' ', '\t']);
        let start = document.len() - body.len();
        let has_directive = document[..start].lines().any(|line| line.starts_with('%'));
        if has_directive || !body.starts_with(['[', '{']) {
            return Self { document, text: document.into(), from: (0, 0) };
        }
        Self { document, text: [START, body].concat().into(), from: (START.len(), start) }
    }
}

pub(crate) struct Events<'a> {
    input: &'a Input<'a>,
    parser: Parser<'a, StrInput<'a>>,
    cursor: Cursor<'a>,
}

impl<'a> Events<'a> {
    pub fn new(input: &'a Input<'a>) -> Self {
        let text: &str = &input.text;
        let cursor = Cursor { text, ascii: text.is_ascii(), chars: 0, bytes: 0 };
        Self { input, parser: Parser::new_from_str(text), cursor }
    }

    pub fn take(&mut self, limits: &YamlLimits) -> Result<(Event<'a>, Range<usize>), SyntaxFault> {
        match self.parser.next_event() {
            Some(Ok((event, span))) => {
                Ok((event, self.offset(&span.start)..self.offset(&span.end)))
            }
            Some(Err(error)) => {
                let at = self.offset(error.marker());
                Err(syntax::explain(self.input.document, at, error.info(), limits))
            }
            None => Ok((Event::StreamEnd, 0..0)),
        }
    }

    fn offset(&mut self, marker: &Marker) -> usize {
        let (in_text, in_document) = self.input.from;
        in_document + self.cursor.offset(marker).saturating_sub(in_text)
    }
}

/// Turns the parser's counts of characters into bytes, by moving from the last one asked for.
struct Cursor<'a> {
    text: &'a str,
    ascii: bool,
    chars: usize,
    bytes: usize,
}

impl Cursor<'_> {
    fn offset(&mut self, marker: &Marker) -> usize {
        let target = marker.index();
        if self.ascii {
            return target.min(self.text.len());
        }
        let (before, after) = self.text.split_at(self.bytes);
        let (back, on) = (self.chars.saturating_sub(target), target.saturating_sub(self.chars));
        for c in before.chars().rev().take(back) {
            (self.chars, self.bytes) = (self.chars - 1, self.bytes - c.len_utf8());
        }
        for c in after.chars().take(on) {
            (self.chars, self.bytes) = (self.chars + 1, self.bytes + c.len_utf8());
        }
        self.bytes
    }
}

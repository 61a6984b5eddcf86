//! Changing Jinja source at the places of its tokens.

use minijinja::machinery::{Span, Token};

pub(super) type Lexemes<'a> = &'a [(Token<'a>, Span)];
/// What takes the place of a span.
pub(super) type Edit = (Span, String);

pub(super) fn before(span: Span, text: &str) -> Edit {
    (Span { end_offset: span.start_offset, ..span }, text.into())
}

pub(super) fn after(span: Span, text: &str) -> Edit {
    (Span { start_offset: span.end_offset, ..span }, text.into())
}

pub(super) fn apply(text: &str, mut edits: Vec<Edit>) -> String {
    edits.sort_by_key(|(span, _)| (span.start_offset, span.end_offset));
    let (mut edited, mut end) = (String::new(), 0);
    for (span, new) in edits {
        edited.extend([text.get(end..span.start_offset as usize).unwrap_or_default(), &new]);
        end = span.end_offset as usize;
    }
    edited + text.get(end..).unwrap_or_default()
}

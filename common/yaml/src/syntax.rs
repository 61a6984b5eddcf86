//! Names the likely cause of a syntax error, where the parser names only what it expected.

use crate::{SyntaxFault, YamlLimits};

/// The parser's words, then ours: what is wrong, and what to do.
const REWORDINGS: [(&str, &str, &str); 9] = [
    (
        "mapping values are not allowed",
        "`: ` cannot stand here",
        "put quotes around text that holds `: `, or line this key up with its neighbours",
    ),
    ("simple key expect", "a key here has no `: ` after it", "write `key: value`, with the space"),
    (
        "did not find expected key",
        "a key was expected here",
        "check the indentation, and that nothing follows a closing quote or bracket",
    ),
    ("expected '-' indicator", "a `- ` was expected here", "check the indentation"),
    ("unexpected end of stream", "this quote is not closed", "add the closing quote"),
    (
        "unknown anchor",
        "this alias has no anchor before it in its document",
        "define it with `&name`, or put quotes around text that starts with `*`",
    ),
    (
        "unknown escape character",
        "this text has a backslash that is not an escape",
        "use single quotes, or write `\\\\`",
    ),
    (
        "invalid Unicode character escape",
        "this text has an escape that is not a character",
        "write the character itself, or `\\U` and eight hexadecimal digits",
    ),
    ("unexpected character", "plain text cannot start with this character", "put quotes around it"),
];

/// The fault for the parser's `complaint` at the byte `at` of `text`.
pub(crate) fn explain(text: &str, at: usize, complaint: &str, limits: &YamlLimits) -> SyntaxFault {
    if complaint.contains("recursion limit") {
        return SyntaxFault::too_deep(at..at, limits);
    }
    let line_start = |at: usize| text[..at].rfind('\n').map_or(0, |end| end + 1);
    let line_at = |start: usize| (start, text[start..].lines().next().unwrap_or_default());
    let here = line_start(at);
    // The parser often notices a line late, or names the start of the scalar before the cause.
    let above = line_start(text[..here].trim_end().len());
    let below = text[at..].find('\n').map_or(text.len(), |end| at + end + 1);
    let is_late = ["simple key", "mapping values"].iter().any(|late| complaint.contains(late));
    let is_tab = complaint.split([' ', ',']).any(|word| word == "tab" || word == "tabs");

    let (_, line) = line_at(here);
    let find = |start: usize, cause: fn(usize, &str) -> Option<SyntaxFault>| {
        let (start, line) = line_at(start);
        cause(start, line)
    };
    let cause = find(here, tab)
        .or_else(|| find(here, fence))
        .or_else(|| is_tab.then(|| find(below, tab).or_else(|| stray_tab(here, line))).flatten())
        .or_else(|| flow_reference(text, here, line, at))
        .or_else(|| find(here, look_alike))
        .or_else(|| is_late.then(|| find(above, look_alike)).flatten());
    cause.unwrap_or_else(|| match REWORDINGS.iter().find(|row| complaint.contains(row.0)) {
        Some(&(_, message, help)) => SyntaxFault::new(at..at, message).help(help),
        None => SyntaxFault::new(at..at, format!("this is not YAML: {complaint}")),
    })
}

/// The parser lets a tab through before the first key of a block, and counts it as one space.
pub(crate) fn check_indentation(text: &str, collection: usize) -> Result<(), SyntaxFault> {
    let (before, rest) = text.split_at(collection);
    let above = before.trim_end_matches([' ', '\t']);
    if rest.starts_with(['{', '[']) || !(above.is_empty() || above.ends_with('\n')) {
        return Ok(());
    }
    tab(above.len(), &before[above.len()..]).map_or(Ok(()), Err)
}

fn tab(start: usize, line: &str) -> Option<SyntaxFault> {
    let at = start + line[..line.len() - line.trim_ascii_start().len()].find('\t')?;
    Some(SyntaxFault::new(at..at, "a tab is used for indentation").help("indent with spaces"))
}

fn fence(start: usize, line: &str) -> Option<SyntaxFault> {
    let fault = || SyntaxFault::new(start..start + 3, "a Markdown code fence is not YAML");
    line.starts_with("```").then(|| fault().help("take out the lines that start with ```"))
}

fn stray_tab(start: usize, line: &str) -> Option<SyntaxFault> {
    let at = start + line.find('\t')?;
    Some(SyntaxFault::new(at..at, "a tab cannot stand here").help("use a space"))
}

/// An unquoted `${` inside brackets: just where the parser stopped, or on its line.
fn flow_reference(text: &str, start: usize, line: &str, at: usize) -> Option<SyntaxFault> {
    let stopped_at = at.checked_sub(1).filter(|&at| text.as_bytes()[at..].starts_with(b"${"));
    let at = stopped_at.or_else(|| {
        let at = line.find("${")?;
        let before = &line[..at];
        let is_open = before.matches(['{', '[']).count() > before.matches(['}', ']']).count();
        let is_quoted = ['"', '\''].iter().any(|&quote| before.matches(quote).count() % 2 == 1);
        (is_open && !is_quoted).then_some(start + at)
    })?;
    let end = text[at..].find('}').map_or(at, |end| at + end + 1);
    let fault = SyntaxFault::new(at..end, "`${…}` needs quotes inside `{ }` or `[ ]`");
    Some(fault.help("put quotes around the whole value, as in [\"${var.name}\"]"))
}

/// What a word processor or a web page puts in the place of a space or a quote.
fn look_alike(start: usize, line: &str) -> Option<SyntaxFault> {
    if let Some(at) = line.find(is_odd_space) {
        return Some(odd_space(start + at));
    }
    let opens_value = |&(at, _): &(usize, &str)| {
        let before = line[..at].trim_end();
        before.is_empty() || before.ends_with([':', '-', ',', '[', '{'])
    };
    let (at, _) = line.match_indices(['“', '”', '„', '‘', '’']).find(opens_value)?;
    let fault =
        SyntaxFault::new(start + at..start + at, "a smart quote does not quote text in YAML");
    Some(fault.help("use straight quotes: \" or '"))
}

pub(crate) fn is_odd_space(c: char) -> bool {
    matches!(c, '\u{A0}' | '\u{2000}'..='\u{200B}' | '\u{202F}' | '\u{3000}')
}

pub(crate) fn odd_space(at: usize) -> SyntaxFault {
    SyntaxFault::new(
        at..at,
        "a non-breaking or other special space does not count as a space in YAML",
    )
    .help("type a plain space in its place")
}

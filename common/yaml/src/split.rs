//! Finds where a document ends, with no parser: `---` and `...` at the start of a line are markers
//! wherever they stand. So an error in one document cannot hide the next.

/// The length in bytes of the first document of `text`: more than 0 unless `text` is empty.
pub(crate) fn document_length(text: &str) -> usize {
    let mut length = 0;
    let mut begun = false;
    for line in text.split_inclusive('\n') {
        if begun && is_marker(line, "---") {
            break;
        }
        length += line.len();
        if is_marker(line, "...") {
            break;
        }
        begun = begun || !is_preamble(line);
    }
    length
}

/// Whether a document has more than markers and comments.
pub(crate) fn has_content(document: &str) -> bool {
    document.split_inclusive('\n').any(|line| {
        let is_marked = is_marker(line, "---") || is_marker(line, "...");
        !is_blank(if is_marked { &line[3..] } else { line })
    })
}

/// A document from its first line of content, or from behind the `---` on that line.
pub(crate) fn body(document: &str) -> &str {
    fn skip_preamble(text: &str) -> &str {
        let preamble = text.split_inclusive('\n').take_while(|line| is_preamble(line));
        &text[preamble.map(str::len).sum::<usize>()..]
    }
    let rest = skip_preamble(document);
    if is_marker(rest, "---") { skip_preamble(&rest[3..]) } else { rest }
}

fn is_marker(line: &str, marker: &str) -> bool {
    line.strip_prefix(marker)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with([' ', '\t', '\n']))
}

fn is_preamble(line: &str) -> bool {
    line.starts_with('%') || is_blank(line)
}

/// A line with only a comment is blank too.
fn is_blank(line: &str) -> bool {
    let content = line.trim_ascii_start();
    content.is_empty() || content.starts_with('#')
}

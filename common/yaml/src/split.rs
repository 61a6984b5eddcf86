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

/// Whether a document has more than markers, directives and comments.
pub(crate) fn has_content(document: &str) -> bool {
    document.split_inclusive('\n').any(|line| {
        let is_marked = is_marker(line, "---") || is_marker(line, "...");
        !is_preamble(if is_marked { &line[3..] } else { line })
    })
}

fn is_marker(line: &str, marker: &str) -> bool {
    line.strip_prefix(marker)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with([' ', '\t', '\n']))
}

/// A directive, a comment or a blank line.
pub(crate) fn is_preamble(line: &str) -> bool {
    let content = line.trim_ascii_start();
    line.starts_with('%') || content.is_empty() || content.starts_with('#')
}

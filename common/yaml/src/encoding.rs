//! From bytes to text.

/// The text, up to the first fault if there is one, and the cause of that fault.
pub(crate) fn decode(bytes: &[u8]) -> (String, Option<String>) {
    let (text, encoding, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    let nul = text.find('\0').map(|at| {
        (at, "the file holds a NUL character: it is not text, or is UTF-32, or UTF-16 with no byte order mark".into())
    });
    let malformed = text.find(char::REPLACEMENT_CHARACTER).filter(|_| is_malformed).map(|at| {
        (
            at,
            format!(
                "the file is not {} here: it may be in an encoding such as Windows-1252",
                encoding.name()
            ),
        )
    });
    match nul.into_iter().chain(malformed).min() {
        Some((at, cause)) => (text[..at].into(), Some(cause)),
        None => (text.into_owned(), None),
    }
}

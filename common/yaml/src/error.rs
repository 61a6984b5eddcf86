use std::fmt;

#[derive(Clone, Debug, PartialEq)]
pub struct Error {
    pub message: String,
    pub help: Option<String>,
    pub place: Place,
    /// The key under `limits` that was passed: `document` or `nesting`.
    pub limit: Option<&'static str>,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Place { file, line, column, .. } = &self.place;
        write!(f, "{file}:{line}:{column}: {}", self.message)
    }
}

impl std::error::Error for Error {}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    pub file: String,
    /// From 1.
    pub line: usize,
    /// From 1, in characters.
    pub column: usize,
    /// How many characters to mark: at least one.
    pub width: usize,
    /// The line, or a window of it if it is very long.
    pub text: String,
    /// How many characters of `text` come before the mark.
    pub offset: usize,
    /// The byte of the source at which `text` starts.
    pub text_start: usize,
}

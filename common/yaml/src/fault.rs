//! An error that has no file yet.

use std::ops::Range;

use crate::{Error, Source, YamlLimits};

/// An error at a range of bytes, counted from the start of its document.
pub(crate) struct SyntaxFault {
    span: Range<usize>,
    message: String,
    help: Option<String>,
    limit: Option<&'static str>,
}

impl SyntaxFault {
    pub fn new(span: Range<usize>, message: impl Into<String>) -> Self {
        Self { span, message: message.into(), help: None, limit: None }
    }

    pub fn too_large(span: Range<usize>, limits: &YamlLimits) -> Self {
        let size = match limits.document_bytes {
            bytes if bytes > 0 && bytes % (1 << 20) == 0 => format!("{} MiB", bytes >> 20),
            bytes => format!("{bytes} bytes"),
        };
        let message = format!("the document is larger than {size}, with its aliases expanded");
        Self { limit: Some("document"), ..Self::new(span, message) }
    }

    pub fn too_many_values(span: Range<usize>, most: usize) -> Self {
        let message = format!("the document has more than {most} values");
        Self { limit: Some("document"), ..Self::new(span, message) }
    }

    pub fn too_deep(span: Range<usize>, limits: &YamlLimits) -> Self {
        let message = format!("lists and maps nest more than {} deep", limits.nesting);
        Self { limit: Some("nesting"), ..Self::new(span, message) }
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    pub fn locate(self, source: &Source, start: usize) -> Error {
        let Self { span, message, help, limit } = self;
        Error { message, help, limit, place: source.place(start + span.start, span.len()) }
    }
}

//! Where a document was written, so that errors can point there.

use std::sync::Arc;

use delonix_yaml::{Place, SourceMap};

#[derive(Clone)]
pub struct Origin {
    map: Arc<SourceMap>,
    /// The manifest file, as the state names it.
    pub file: Option<Arc<str>>,
    /// The pointer to the document, within the YAML document.
    at: Box<str>,
    layout: Layout,
}

#[derive(Clone, Copy)]
enum Layout {
    Whole,
    /// The spec's keys stand beside `metadata`.
    BareSpec,
    /// The metadata's keys stand beside `spec`, as in a Stack.
    BareMetadata,
    /// Made by a Kind: only the document that it came from can be shown.
    Derived,
}

impl Origin {
    pub(super) fn new(map: SourceMap, file: Option<Arc<str>>) -> Self {
        Self { map: Arc::new(map), file, at: "".into(), layout: Layout::Whole }
    }

    pub(super) fn item(&self, pointer: &str) -> Self {
        Self { at: self.translate(pointer).into(), ..self.clone() }
    }

    pub(super) fn with_bare_spec(self) -> Self {
        match self.layout {
            Layout::Whole => Self { layout: Layout::BareSpec, ..self },
            _ => self,
        }
    }

    /// The origin of a document lowered from this one, and perhaps written out in its spec.
    pub(super) fn lowered(&self, written_at: Option<&str>) -> Self {
        let (pointer, layout) = match (written_at, self.layout) {
            (None, _) | (_, Layout::Derived) => ("/metadata/name".into(), Layout::Derived),
            (Some(at), _) => (format!("/spec{at}"), Layout::BareMetadata),
        };
        Self { layout, ..self.item(&pointer) }
    }

    /// `pointer` leads into a document of the usual shape, such as `/spec/path`.
    pub fn value(&self, pointer: &str) -> Place {
        self.map.value(&self.translate(pointer))
    }

    pub fn key(&self, pointer: &str) -> Place {
        self.map.key(&self.translate(pointer))
    }

    pub fn name(&self) -> Place {
        self.value("/metadata/name")
    }

    fn translate(&self, pointer: &str) -> String {
        let rest = match self.layout {
            Layout::Whole => pointer,
            Layout::BareSpec => pointer.strip_prefix("/spec").unwrap_or(pointer),
            Layout::BareMetadata => pointer.strip_prefix("/metadata").unwrap_or(pointer),
            Layout::Derived => "",
        };
        format!("{}{rest}", self.at)
    }
}

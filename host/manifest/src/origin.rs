//! Where a document was written, so that errors can point there.

use std::ops::Range;
use std::sync::{Arc, LazyLock, OnceLock};

use delonix_model::{ArcStr, Packed, Schema, masked_but, open_values};
use delonix_yaml::{Place, Source, SourceMap};

#[derive(Clone)]
pub struct Origin {
    map: Arc<SourceMap>,
    /// The manifest file, as the state names it.
    pub file: Option<ArcStr>,
    /// The pointer to the document, within the YAML document.
    at: Option<Arc<String>>,
    layout: DocumentLayout,
    /// Set if its lines may hold secrets. Only the values that are known to be none are quoted.
    secrecy: Option<Arc<Secrecy>>,
}

#[derive(Default)]
struct Secrecy {
    /// The document as it was written, and its Kind's schema if that tells what is sensitive.
    body: Option<Packed>,
    schema: Option<Arc<Schema>>,
    /// The spans of those values, sorted. Worked out for the first error.
    open: OnceLock<Vec<Range<usize>>>,
}

#[derive(Clone, Copy)]
enum DocumentLayout {
    Whole,
    /// The spec's keys stand beside `metadata`.
    BareSpec,
    /// The metadata's keys stand beside `spec`, as in a Stack.
    BareMetadata,
    /// Made by a Kind: only the document that it came from can be shown.
    Derived,
}

impl Origin {
    pub(crate) fn new(map: Arc<SourceMap>, file: Option<ArcStr>, discreet: bool) -> Self {
        let secrecy = discreet.then(Arc::default);
        Self { map, file, at: None, layout: DocumentLayout::Whole, secrecy }
    }

    /// For a document that only the state has. `file` once declared it.
    pub(crate) fn of_state(file: Option<&str>) -> Option<Self> {
        static MAP: LazyLock<Option<Arc<SourceMap>>> = LazyLock::new(|| {
            let source = Source::decode("(the state)", b"as last applied".into()).ok()?;
            Some(delonix_yaml::parse(&source, &Default::default()).next()?.ok()?.map.into())
        });
        let file = file.map(Into::into);
        Some(Self {
            map: MAP.clone()?,
            file,
            at: None,
            layout: DocumentLayout::Derived,
            secrecy: None,
        })
    }

    /// Takes in the document, and then its Kind's schema, which knows better than the file's words.
    pub(crate) fn learn_secrecy(&mut self, body: &Option<Packed>, schema: Option<&Arc<Schema>>) {
        let may_hold_one = schema.map_or(self.secrecy.is_some(), |it| it.marks().holds_sensitive());
        let secrecy =
            || Secrecy { body: body.clone(), schema: schema.cloned(), ..Secrecy::default() };
        self.secrecy = may_hold_one.then(|| Arc::new(secrecy()));
    }

    pub(crate) fn item(&self, pointer: &str) -> Self {
        Self { at: Some(self.translate(pointer).into()), ..self.clone() }
    }

    /// With the manifest file of another document.
    pub(crate) fn declared_in(self, other: &Self) -> Self {
        Self { file: other.file.clone(), ..self }
    }

    /// For a document in which any value may be a secret.
    pub(crate) fn discreet(self) -> Self {
        Self { secrecy: Some(Arc::default()), ..self }
    }

    pub(crate) fn with_bare_spec(self) -> Self {
        match self.layout {
            DocumentLayout::Whole => Self { layout: DocumentLayout::BareSpec, ..self },
            _ => self,
        }
    }

    /// The origin of a document lowered from this one, and perhaps written out in its spec.
    pub(crate) fn lowered(&self, written_at: Option<&str>) -> Self {
        let (pointer, layout) = match (written_at, self.layout) {
            (None, _) | (_, DocumentLayout::Derived) => {
                ("/metadata/name".into(), DocumentLayout::Derived)
            }
            (Some(at), _) => (format!("/spec{at}"), DocumentLayout::BareMetadata),
        };
        Self { layout, ..self.item(&pointer) }
    }

    /// `pointer` leads into a document of the usual shape, such as `/spec/path`.
    pub fn value(&self, pointer: &str) -> Place {
        self.shown(self.map.value(&self.translate(pointer)))
    }

    pub fn key(&self, pointer: &str) -> Place {
        self.shown(self.map.key(&self.translate(pointer)))
    }

    /// The place of `text` inside the value at `pointer`, or else of that value.
    pub fn part(&self, pointer: &str, text: &str) -> Place {
        let part = self.map.part(&self.translate(pointer), text);
        part.map_or_else(|| self.value(pointer), |place| self.shown(place))
    }

    pub fn name(&self) -> Place {
        self.value("/metadata/name")
    }

    /// Whether the value at `pointer` is written as `text`, with no quotes and no tag.
    pub(crate) fn is_unquoted(&self, pointer: &str, text: &str) -> bool {
        let source = self.map.source().text();
        self.map.span(&self.translate(pointer)).is_some_and(|span| {
            source.get(span.clone()) == Some(text)
                && !source[..span.start].trim_end().ends_with("!!str")
        })
    }

    fn shown(&self, place: Place) -> Place {
        let Some(Secrecy { body, schema, open }) = self.secrecy.as_deref() else { return place };
        let open = open.get_or_init(|| {
            let body = body.as_ref().map(Packed::to_value).unwrap_or_default();
            let pointers = open_values(&body, schema.as_ref().map(|it| it.marks()));
            let is_written = |pointer: &&String| {
                !matches!(self.layout, DocumentLayout::Derived) || *pointer == "/metadata/name"
            };
            let spans = pointers.iter().filter(is_written);
            let mut spans =
                Vec::from_iter(spans.filter_map(|it| self.map.span(&self.translate(it))));
            spans.sort_by_key(|span| span.start);
            spans
        });
        masked_but(place, open)
    }

    fn translate(&self, pointer: &str) -> String {
        let rest = match self.layout {
            DocumentLayout::Whole => pointer,
            DocumentLayout::BareSpec => pointer.strip_prefix("/spec").unwrap_or(pointer),
            DocumentLayout::BareMetadata => pointer.strip_prefix("/metadata").unwrap_or(pointer),
            DocumentLayout::Derived => "",
        };
        format!("{}{rest}", self.at.as_ref().map_or("", |at| at))
    }
}

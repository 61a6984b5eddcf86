//! Where a document was written, so that errors can point there.

use std::sync::{Arc, LazyLock};

use delonix_yaml::{Place, Source, SourceMap};

#[derive(Clone)]
pub struct Origin {
    map: Arc<SourceMap>,
    /// The manifest file, as the state names it.
    pub file: Option<Arc<str>>,
    /// The pointer to the document, within the YAML document.
    at: Box<str>,
    layout: Layout,
    /// Its lines may hold secrets, so their values are not quoted.
    pub(super) discreet: bool,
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
    pub(super) fn new(map: SourceMap, file: Option<Arc<str>>, discreet: bool) -> Self {
        Self { map: Arc::new(map), file, at: "".into(), layout: Layout::Whole, discreet }
    }

    /// For a document that only the state has. `file` once declared it.
    pub(super) fn of_state(file: Option<&str>) -> Option<Self> {
        static MAP: LazyLock<Option<Arc<SourceMap>>> = LazyLock::new(|| {
            let source = Source::decode("(the state)", b"as last applied".into()).ok()?;
            Some(delonix_yaml::parse(&source, &Default::default()).next()?.ok()?.map.into())
        });
        let file = file.map(Into::into);
        Some(Self {
            map: MAP.clone()?,
            file,
            at: "".into(),
            layout: Layout::Derived,
            discreet: false,
        })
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
        self.shown(self.map.value(&self.translate(pointer)))
    }

    pub fn key(&self, pointer: &str) -> Place {
        self.shown(self.map.key(&self.translate(pointer)))
    }

    /// A name is never secret, whatever else its line holds.
    pub fn name(&self) -> Place {
        let plain = self.map.value(&self.translate("/metadata/name"));
        let (shown, name) = (self.shown(plain.clone()), plain.offset..plain.offset + plain.width);
        let marked: String = plain.text.chars().skip(name.start).take(name.len()).collect();
        let is_name = delonix_plan::check_name(&marked).is_ok();
        let pick = |(at, (plain, shown))| if is_name && name.contains(&at) { plain } else { shown };
        Place {
            text: plain.text.chars().zip(shown.text.chars()).enumerate().map(pick).collect(),
            ..shown
        }
    }

    fn shown(&self, place: Place) -> Place {
        if self.discreet { crate::discretion::masked(place) } else { place }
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

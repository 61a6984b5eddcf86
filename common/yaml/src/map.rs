//! Where each value of a document stood.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use crate::Place;
use crate::places::{MapEntry, Mark, Path, Places};
use crate::source::Source;
use crate::{YamlLimits, json, reader, value};

/// Where the values of one document stand. Most runs ask for no place, so the document is read
/// again at the first question.
#[derive(Clone, Debug)]
pub struct SourceMap {
    source: Arc<Source>,
    range: Range<usize>,
    /// Sorted by path.
    entries: OnceLock<Box<[MapEntry]>>,
}

/// From the root down to `pointer`.
fn paths(pointer: &str) -> impl Iterator<Item = Path> {
    let below = pointer.split('/').skip(1).scan(Path::default(), |path, key| {
        *path = path.child(&key.replace("~1", "/").replace("~0", "~"));
        Some(*path)
    });
    [Path::default()].into_iter().chain(below)
}

impl SourceMap {
    pub fn source(&self) -> &Arc<Source> {
        &self.source
    }

    /// The place of the value at `pointer`, else of its nearest ancestor.
    pub fn value(&self, pointer: &str) -> Place {
        self.place(self.nearest(pointer).value)
    }

    /// The place of the key at `pointer`, else of its nearest ancestor's. An item is its own key.
    pub fn key(&self, pointer: &str) -> Place {
        self.place(self.nearest(pointer).key)
    }

    /// The place of `text` inside the value at `pointer`, as on its own line of a `|` block.
    pub fn part(&self, pointer: &str, text: &str) -> Option<Place> {
        let span = self.span(pointer)?;
        let value = self.source.text().get(span.clone()).filter(|_| !text.is_empty())?;
        // After a `$`, a reference is only text.
        let (at, _) = value.match_indices(text).find(|(at, _)| !value[..*at].ends_with('$'))?;
        Some(self.source.place(span.start + at, text.len()))
    }

    /// The bytes of the source that the value at `pointer` takes, with its quotes.
    pub fn span(&self, pointer: &str) -> Option<Range<usize>> {
        let Mark { start, length } = self.find(paths(pointer).last()?)?.value;
        let start = self.range.start + start as usize;
        Some(start..start + length as usize)
    }

    fn find(&self, path: Path) -> Option<MapEntry> {
        let entries = self.entries.get_or_init(|| self.read());
        entries.get(entries.binary_search_by_key(&path, |entry| entry.path).ok()?).copied()
    }

    /// Applies no limits, since the document passed them when it was first read.
    fn read(&self) -> Box<[MapEntry]> {
        let limits = YamlLimits { document_bytes: usize::MAX, nesting: usize::MAX }.feasible();
        let mut places = Places::new(&self.source, self.range.start, true);
        let text = json::as_yaml(&self.source.text()[self.range.clone()]);
        if let Ok(Some((tree, _))) = reader::read(&text, &limits) {
            _ = value::build(tree.root(), &mut places);
        }
        places.finish()
    }

    fn nearest(&self, pointer: &str) -> MapEntry {
        paths(pointer).map_while(|path| self.find(path)).last().unwrap_or_default()
    }

    fn place(&self, mark: Mark) -> Place {
        self.source.place(self.range.start + mark.start as usize, mark.length as usize)
    }

    pub(crate) fn new(source: Arc<Source>, range: Range<usize>) -> Self {
        Self { source, range, entries: OnceLock::new() }
    }
}

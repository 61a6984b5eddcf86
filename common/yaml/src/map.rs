//! Where each value of a document stood.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::sync::Arc;

use crate::{Place, Source};

/// Takes 24 bytes a value: the hash of its path stands for the path.
#[derive(Clone, Debug)]
pub struct SourceMap {
    source: Arc<Source>,
    start: usize,
    /// Sorted by path.
    entries: Vec<Entry>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Entry {
    path: Path,
    key: Mark,
    value: Mark,
}

/// Bytes, counted from the start of the document.
#[derive(Clone, Copy, Debug, Default)]
struct Mark {
    start: u32,
    length: u32,
}

/// The hash of a path. The default is the root's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Path(u64);

impl Path {
    pub fn child(self, key: &str) -> Self {
        let mut hasher = DefaultHasher::new();
        (self.0, key).hash(&mut hasher);
        Self(hasher.finish())
    }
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
        let start = self.start + start as usize;
        Some(start..start + length as usize)
    }

    fn find(&self, path: Path) -> Option<Entry> {
        let at = self.entries.binary_search_by_key(&path, |entry| entry.path).ok()?;
        self.entries.get(at).copied()
    }

    fn nearest(&self, pointer: &str) -> Entry {
        paths(pointer).map_while(|path| self.find(path)).last().unwrap_or_default()
    }

    fn place(&self, mark: Mark) -> Place {
        self.source.place(self.start + mark.start as usize, mark.length as usize)
    }

    pub(crate) fn new(source: Arc<Source>, start: usize) -> Self {
        Self { source, start, entries: Vec::new() }
    }

    pub(crate) fn insert(&mut self, path: Path, key: &Range<usize>, value: &Range<usize>) {
        let mark =
            |span: &Range<usize>| Mark { start: span.start as u32, length: span.len() as u32 };
        self.entries.push(Entry { path, key: mark(key), value: mark(value) });
    }

    pub(crate) fn line(&self, span: &Range<usize>) -> usize {
        self.source.place(self.start + span.start, 0).line
    }

    pub(crate) fn finish(mut self) -> Self {
        self.entries.sort_unstable_by_key(|entry| entry.path);
        self.entries.shrink_to_fit();
        self
    }
}

//! Noting where each value stands, while a document is read.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use crate::source::Source;

/// 24 bytes for each value: the hash of its path stands for the path.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct MapEntry {
    pub path: Path,
    pub key: Mark,
    pub value: Mark,
}

/// Bytes, counted from the start of the document.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Mark {
    pub start: u32,
    pub length: u32,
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

pub(crate) struct Places<'a> {
    source: &'a Source,
    /// Where the document starts.
    start: usize,
    /// `None` if they are not kept.
    entries: Option<Vec<MapEntry>>,
}

impl<'a> Places<'a> {
    pub fn new(source: &'a Source, start: usize, keeps: bool) -> Self {
        Self { source, start, entries: keeps.then(Vec::new) }
    }

    pub fn insert(&mut self, path: Path, key: &Range<usize>, value: &Range<usize>) {
        let mark =
            |span: &Range<usize>| Mark { start: span.start as u32, length: span.len() as u32 };
        if let Some(entries) = &mut self.entries {
            entries.push(MapEntry { path, key: mark(key), value: mark(value) });
        }
    }

    pub fn line(&self, span: &Range<usize>) -> usize {
        self.source.place(self.start + span.start, 0).line
    }

    /// Sorted by path.
    pub fn finish(self) -> Box<[MapEntry]> {
        let mut entries = self.entries.unwrap_or_default();
        entries.sort_unstable_by_key(|entry| entry.path);
        entries.into()
    }
}

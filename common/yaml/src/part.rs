//! One document in its two steps before it is a value: found, and then read. The limits are checked
//! in these, since the value takes many times the memory.

use std::ops::Range;
use std::sync::Arc;

use crate::tree::{Node, Tree};
use crate::{Document, Error, Fault, Limits, Source, SourceMap, json, reader, split, value};

/// Where a document stands. Parts can be read side by side.
pub struct Part {
    source: Arc<Source>,
    range: Range<usize>,
}

/// A document that is within its limits.
pub struct Outline<'p> {
    part: &'p Part,
    tree: Tree,
    /// With its aliases expanded.
    bytes: usize,
}

/// Each document that has more than markers and comments.
pub fn parts(source: &Arc<Source>) -> impl Iterator<Item = Part> + use<> {
    let (source, mut next) = (Arc::clone(source), 0);
    std::iter::from_fn(move || {
        while next < source.text().len() {
            let start = next;
            next += split::document_length(&source.text()[start..]);
            if split::has_content(&source.text()[start..next]) {
                return Some(Part { source: Arc::clone(&source), range: start..next });
            }
        }
        None
    })
}

impl Part {
    /// `None` if it is empty after all.
    pub fn outline(&self, limits: &Limits) -> Option<Result<Outline<'_>, Error>> {
        let (text, limits) = (self.text(), limits.feasible());
        let read = match text.len() > limits.document_bytes {
            true => Err(Fault::too_large(0..text.len(), &limits)),
            false => reader::read(&json::as_yaml(text), &limits),
        };
        Some(match read.transpose()? {
            Ok((tree, bytes)) => Ok(Outline { part: self, tree, bytes }),
            Err(fault) => Err(self.locate(fault)),
        })
    }

    /// The bytes that its aliases add. It is read only if it may have some.
    #[allow(clippy::result_large_err, reason = "small beside the reading")]
    pub fn alias_bytes(&self, limits: &Limits) -> Result<usize, Error> {
        let text = self.text();
        if !text.contains('&') || !text.contains('*') {
            return Ok(0);
        }
        Ok(self.outline(limits).transpose()?.map_or(0, |outline| outline.bytes - text.len()))
    }

    fn text(&self) -> &str {
        &self.source.text()[self.range.clone()]
    }

    fn locate(&self, fault: Fault) -> Error {
        fault.locate(&self.source, self.range.start)
    }
}

impl Outline<'_> {
    pub fn root(&self) -> Node<'_> {
        self.tree.root()
    }

    /// `None` if it is null.
    pub fn expand(self) -> Option<Result<Document, Error>> {
        let mut map = SourceMap::new(Arc::clone(&self.part.source), self.part.range.start);
        match value::build(self.root(), &mut map) {
            Ok(value) if value.is_null() => None,
            Ok(value) => Some(Ok(Document { value, map: map.finish() })),
            Err(fault) => Some(Err(self.part.locate(fault))),
        }
    }
}

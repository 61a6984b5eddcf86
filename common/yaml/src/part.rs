//! One document in its two steps before it is a value: found, and then read. The limits are checked
//! in these, since the value takes many times the memory.

use std::ops::Range;
use std::sync::Arc;

use crate::places::Places;
use crate::tree::{Tree, YamlNode};
use crate::{
    Error, Source, SourceMap, SyntaxFault, YamlDocument, YamlLimits, json, reader, split, value,
};

/// Where a document stands. Parts can be read side by side.
pub struct DocumentText {
    source: Arc<Source>,
    range: Range<usize>,
}

/// A document that is within its limits.
pub struct Outline<'p> {
    part: &'p DocumentText,
    tree: Tree,
    /// With its aliases expanded.
    bytes: usize,
}

/// Each document that has more than markers and comments.
pub fn parts(source: &Arc<Source>) -> impl Iterator<Item = DocumentText> + use<> {
    let (source, mut next) = (Arc::clone(source), 0);
    std::iter::from_fn(move || {
        while next < source.text().len() {
            let start = next;
            next += split::document_length(&source.text()[start..]);
            if split::has_content(&source.text()[start..next]) {
                return Some(DocumentText { source: Arc::clone(&source), range: start..next });
            }
        }
        None
    })
}

impl DocumentText {
    /// `None` if it is empty after all.
    pub fn outline(&self, limits: &YamlLimits) -> Option<Result<Outline<'_>, Error>> {
        let (text, limits) = (self.text(), limits.feasible());
        let read = match text.len() > limits.document_bytes {
            true => Err(SyntaxFault::too_large(0..text.len(), &limits)),
            false => reader::read(&json::as_yaml(text), &limits),
        };
        Some(match read.transpose()? {
            Ok((tree, bytes)) => Ok(Outline { part: self, tree, bytes }),
            Err(fault) => Err(self.locate(fault)),
        })
    }

    /// The bytes that its aliases add. It is read only if it may have some.
    #[allow(clippy::result_large_err, reason = "small beside the reading")]
    pub fn alias_bytes(&self, limits: &YamlLimits) -> Result<usize, Error> {
        let text = self.text();
        if !text.contains('&') || !text.contains('*') {
            return Ok(0);
        }
        Ok(self.outline(limits).transpose()?.map_or(0, |outline| outline.bytes - text.len()))
    }

    fn text(&self) -> &str {
        &self.source.text()[self.range.clone()]
    }

    fn locate(&self, fault: SyntaxFault) -> Error {
        fault.locate(&self.source, self.range.start)
    }
}

impl Outline<'_> {
    pub fn root(&self) -> YamlNode<'_> {
        self.tree.root()
    }

    /// `None` if it is null.
    pub fn expand(self) -> Option<Result<YamlDocument, Error>> {
        let DocumentText { source, range } = self.part;
        let map = SourceMap::new(Arc::clone(source), range.clone());
        match value::build(self.root(), &mut Places::new(source, range.start, false)) {
            Ok(value) if value.is_null() => None,
            Ok(value) => Some(Ok(YamlDocument { value, map })),
            Err(fault) => Some(Err(self.part.locate(fault))),
        }
    }
}

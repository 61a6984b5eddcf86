//! Reads YAML as people save it, and remembers where each value stood.
//!
//! Nothing is reformatted: a plain scalar is a number only if it prints back as typed, and only
//! `true` and `false` are booleans. Whoever knows the wanted type converts the rest.

mod emit;
mod encoding;
mod error;
mod json;
mod map;
mod scalar;
mod source;
mod split;
mod syntax;
mod tree;
mod value;

use std::ops::Range;
use std::sync::Arc;

use serde_json::Value;

pub use emit::to_string;
pub use error::Error;
use error::Fault;
pub use map::SourceMap;
pub use scalar::scalar;
pub use source::{Place, Source};

#[derive(Clone, Debug)]
pub struct Limits {
    /// The size of one document, with its aliases expanded.
    pub document_bytes: usize,
    /// Levels of lists and maps. More than 255 counts as 255.
    pub nesting: usize,
}

impl Limits {
    /// Offsets in a document take 32 bits, and values are walked by recursion.
    fn feasible(&self) -> Self {
        Self {
            document_bytes: self.document_bytes.min(u32::MAX as usize),
            nesting: self.nesting.min(u8::MAX.into()),
        }
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self { document_bytes: 16 << 20, nesting: 64 }
    }
}

#[derive(Clone, Debug)]
pub struct Document {
    pub value: Value,
    pub map: SourceMap,
}

/// The documents of `source`, less the empty ones. An error costs only the document that has it.
pub fn parse(
    source: &Arc<Source>,
    limits: &Limits,
) -> impl Iterator<Item = Result<Document, Error>> + use<> {
    let (source, limits) = (Arc::clone(source), limits.clone());
    parts(&source).filter_map(move |part| parse_part(&source, part, &limits))
}

/// Where each document stands, so that they can be parsed side by side.
pub fn parts(source: &Arc<Source>) -> impl Iterator<Item = Range<usize>> + use<> {
    let (source, mut next) = (Arc::clone(source), 0);
    std::iter::from_fn(move || {
        let start = next;
        next += split::document_length(&source.text()[start..]);
        (next > start).then_some(start..next)
    })
}

/// The document in one of [`parts`], unless it is empty.
pub fn parse_part(
    source: &Arc<Source>,
    part: Range<usize>,
    limits: &Limits,
) -> Option<Result<Document, Error>> {
    let start = part.start;
    read(source, part, &limits.feasible()).map_err(|fault| fault.locate(source, start)).transpose()
}

/// For each document that is not empty, the bytes that its aliases add. No value is built.
pub fn measure(source: &Arc<Source>, limits: &Limits) -> impl Iterator<Item = usize> {
    let limits = limits.feasible();
    let documents = parts(source).map(|part| &source.text()[part]);
    documents.filter(|text| split::has_content(text)).map(move |text| {
        if text.len() > limits.document_bytes || !text.contains('&') || !text.contains('*') {
            return 0;
        }
        let read = tree::read(text, &limits).ok().flatten();
        read.map_or(0, |(_, bytes)| bytes - text.len())
    })
}

fn read(
    source: &Arc<Source>,
    range: Range<usize>,
    limits: &Limits,
) -> Result<Option<Document>, Fault> {
    let text = &source.text()[range.clone()];
    if text.len() > limits.document_bytes {
        return Err(Fault::too_large(0..text.len(), limits));
    }
    let yaml = json::as_yaml(text);
    let Some((root, _)) = tree::read(&yaml, limits)? else { return Ok(None) };
    let mut map = SourceMap::new(Arc::clone(source), range.start);
    let value = value::build(&root, &mut map)?;
    Ok((!value.is_null()).then(|| Document { value, map: map.finish() }))
}

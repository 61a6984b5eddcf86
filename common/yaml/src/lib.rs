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
    let source = Arc::clone(source);
    let limits = Limits {
        // Offsets in a document take 32 bits, and values are walked by recursion.
        document_bytes: limits.document_bytes.min(u32::MAX as usize),
        nesting: limits.nesting.min(u8::MAX.into()),
    };
    let mut next = 0;
    std::iter::from_fn(move || {
        while next < source.text().len() {
            let start = next;
            next += split::document_length(&source.text()[start..]);
            match read(&source, start..next, &limits) {
                Ok(None) => {}
                Ok(Some(document)) => return Some(Ok(document)),
                Err(fault) => return Some(Err(fault.locate(&source, start))),
            }
        }
        None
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
    let Some((root, bytes)) = tree::read(&yaml, limits)? else { return Ok(None) };
    let mut map = SourceMap::new(Arc::clone(source), range.start, bytes);
    let value = value::build(&root, &mut map)?;
    Ok((!value.is_null()).then(|| Document { value, map: map.finish() }))
}

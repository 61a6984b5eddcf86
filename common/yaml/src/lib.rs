//! Reads YAML as people save it, and remembers where each value stood.
//!
//! Nothing is reformatted: a plain scalar is a number only if it prints back as typed, and only
//! `true` and `false` are booleans. Whoever knows the wanted type converts the rest.

mod emit;
mod encoding;
mod error;
mod events;
mod fault;
mod json;
mod map;
mod part;
mod places;
mod reader;
mod scalar;
mod source;
mod split;
mod syntax;
mod tag;
mod tree;
mod value;

use std::sync::Arc;

use serde_json::Value;

pub use emit::to_string;
pub use error::{Error, Place};
use fault::SyntaxFault;
pub use map::SourceMap;
pub use part::{DocumentText, Outline, parts};
pub use scalar::scalar;
pub use source::Source;
pub use tree::YamlNode;

#[derive(Clone, Debug)]
pub struct YamlLimits {
    /// The size of one document, with its aliases expanded. It may have one value for every four bytes.
    pub document_bytes: usize,
    /// Levels of lists and maps. More than 255 counts as 255.
    pub nesting: usize,
}

impl YamlLimits {
    /// Offsets take 32 bits, also in text that its escapes have made longer. Values are walked by
    /// recursion.
    fn feasible(&self) -> Self {
        Self {
            document_bytes: self.document_bytes.min(u32::MAX as usize / 2),
            nesting: self.nesting.min(u8::MAX.into()),
        }
    }
}

impl Default for YamlLimits {
    fn default() -> Self {
        Self { document_bytes: 16 << 20, nesting: 64 }
    }
}

#[derive(Clone, Debug)]
pub struct YamlDocument {
    pub value: Value,
    pub map: SourceMap,
}

/// The documents of `source`, less the empty ones. An error costs only the document that has it.
pub fn parse(
    source: &Arc<Source>,
    limits: &YamlLimits,
) -> impl Iterator<Item = Result<YamlDocument, Error>> + use<> {
    let limits = limits.clone();
    parts(source).filter_map(move |part| {
        part.outline(&limits)?.map_or_else(|error| Some(Err(error)), Outline::expand)
    })
}

//! From events to a tree, checking the limits before anything is expanded.

use std::collections::BTreeMap;
use std::ops::Range;

use saphyr_parser::Event;

use crate::events::{Events, Input};
use crate::tree::Tree;
use crate::{SyntaxFault, YamlLimits, syntax, tag};

/// What a node adds to the size of an alias beside its text, so that empty ones are not free.
const OVERHEAD: usize = 4;

/// What an alias of a node stands for.
#[derive(Clone, Copy)]
struct Extent {
    bytes: usize,
    height: usize,
}

/// The document in `text`, if there is one, and its size with aliases expanded.
pub(crate) fn read(text: &str, limits: &YamlLimits) -> Result<Option<(Tree, usize)>, SyntaxFault> {
    let input = Input::new(text);
    let mut reader = Reader {
        text,
        events: Events::new(&input),
        limits,
        tree: Tree::default(),
        anchors: BTreeMap::new(),
        bytes: text.len(),
    };
    loop {
        let has_root = reader.tree.next_slot() > 0;
        match reader.events.take(limits)? {
            (Event::StreamEnd, _) => return Ok(has_root.then_some((reader.tree, reader.bytes))),
            (Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd, _) => {}
            (_, span) if has_root => {
                return Err(SyntaxFault::new(span, "a second document starts here, with no `---`"));
            }
            (event, span) => _ = reader.node(event, span, 0)?,
        }
    }
}

struct Reader<'a> {
    text: &'a str,
    events: Events<'a>,
    limits: &'a YamlLimits,
    tree: Tree,
    /// The slot and extent of each, by the parser's number for it.
    anchors: BTreeMap<usize, (usize, Extent)>,
    bytes: usize,
}

impl Reader<'_> {
    fn node(
        &mut self,
        event: Event,
        span: Range<usize>,
        depth: usize,
    ) -> Result<Extent, SyntaxFault> {
        let (slot, is_list) = (self.tree.next_slot(), matches!(event, Event::SequenceStart(..)));
        // Reading takes its time by the value, so this is what keeps a refusal quick.
        if slot >= self.limits.document_bytes / OVERHEAD {
            return Err(SyntaxFault::too_many_values(span, slot));
        }
        let (anchor, extent) = match event {
            Event::Alias(anchor) => return self.alias(anchor, span, depth),
            Event::Scalar(text, style, anchor, tag) => {
                let typing = tag::typing(&text, style, tag.as_deref(), &span)?;
                self.tree.push_scalar(&span, &text, typing);
                (anchor, Extent { bytes: OVERHEAD + text.len(), height: 0 })
            }
            Event::SequenceStart(anchor, tag) | Event::MappingStart(anchor, tag) => {
                tag::check_collection(is_list, tag.as_deref(), &span)?;
                (anchor, self.collection(is_list, span, depth)?)
            }
            _ => return Err(SyntaxFault::new(span, "a value is missing")),
        };
        if anchor != 0 {
            self.anchors.insert(anchor, (slot, extent));
        }
        Ok(extent)
    }

    fn collection(
        &mut self,
        is_list: bool,
        start: Range<usize>,
        depth: usize,
    ) -> Result<Extent, SyntaxFault> {
        if depth >= self.limits.nesting {
            return Err(SyntaxFault::too_deep(start, self.limits));
        }
        syntax::check_indentation(self.text, start.start)?;
        let (slot, mut extent) = (self.tree.next_slot(), Extent { bytes: OVERHEAD, height: 1 });
        self.tree.open(&start, is_list);
        loop {
            let (event, span) = self.events.take(self.limits)?;
            if matches!(event, Event::SequenceEnd | Event::MappingEnd) {
                self.tree.close(slot, span.end);
                return Ok(extent);
            }
            let child = self.node(event, span, depth + 1)?;
            extent.bytes = extent.bytes.saturating_add(child.bytes);
            extent.height = extent.height.max(child.height + 1);
        }
    }

    fn alias(
        &mut self,
        anchor: usize,
        span: Range<usize>,
        depth: usize,
    ) -> Result<Extent, SyntaxFault> {
        let Some(&(slot, extent)) = self.anchors.get(&anchor) else {
            return Err(SyntaxFault::new(
                span,
                "this alias is inside the value that it stands for",
            ));
        };
        self.bytes = self.bytes.saturating_add(extent.bytes);
        if self.bytes > self.limits.document_bytes {
            return Err(SyntaxFault::too_large(span, self.limits));
        }
        if depth + extent.height > self.limits.nesting {
            return Err(SyntaxFault::too_deep(span, self.limits));
        }
        self.tree.push_alias(&span, slot);
        Ok(extent)
    }
}

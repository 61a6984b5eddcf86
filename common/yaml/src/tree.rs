//! One document as a tree in which an alias shares its anchor's node, so that the limits are
//! checked before anything is expanded.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use saphyr_parser::{Event, Marker, Parser, ScalarStyle, StrInput, Tag};
use serde_json::Value;

use crate::{Fault, Limits, scalar, syntax};

/// What a node adds to the size of an alias beside its text, so that empty ones are not free.
const OVERHEAD: usize = 4;

#[derive(Clone)]
pub(crate) struct Node<'a> {
    pub span: Range<usize>,
    pub content: Rc<Content<'a>>,
    bytes: usize,
    height: usize,
}

pub(crate) enum Content<'a> {
    Scalar(Cow<'a, str>, Typing),
    List(Vec<Node<'a>>),
    Map(Vec<(Node<'a>, Node<'a>)>),
}

pub(crate) enum Typing {
    Plain,
    Text,
    Tagged(Value),
}

/// The root of the document in `text`, if there is one, and its size with aliases expanded.
pub(crate) fn read<'a>(text: &'a str, limits: &Limits) -> Result<Option<(Node<'a>, usize)>, Fault> {
    let mut reader = Reader {
        parser: Parser::new_from_str(text),
        cursor: Cursor { text, ascii: text.is_ascii(), chars: 0, bytes: 0 },
        limits,
        anchors: BTreeMap::new(),
        bytes: text.len(),
    };
    let mut root = None;
    loop {
        match reader.next()? {
            (Event::StreamEnd, _) => return Ok(root.map(|root| (root, reader.bytes))),
            (Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd, _) => {}
            (_, span) if root.is_some() => {
                return Err(Fault::new(span, "a second document starts here, with no `---`"));
            }
            (event, span) => root = Some(reader.node(event, span, 0)?),
        }
    }
}

struct Reader<'a, 'l> {
    parser: Parser<'a, StrInput<'a>>,
    cursor: Cursor<'a>,
    limits: &'l Limits,
    anchors: BTreeMap<usize, Node<'a>>,
    bytes: usize,
}

impl<'a> Reader<'a, '_> {
    fn next(&mut self) -> Result<(Event<'a>, Range<usize>), Fault> {
        match self.parser.next_event() {
            Some(Ok((event, span))) => {
                Ok((event, self.cursor.offset(&span.start)..self.cursor.offset(&span.end)))
            }
            Some(Err(error)) => {
                let at = self.cursor.offset(error.marker());
                Err(syntax::explain(self.cursor.text, at, error.info(), self.limits))
            }
            None => Ok((Event::StreamEnd, 0..0)),
        }
    }

    fn node(
        &mut self,
        event: Event<'a>,
        span: Range<usize>,
        depth: usize,
    ) -> Result<Node<'a>, Fault> {
        let is_list = matches!(event, Event::SequenceStart(..));
        let (anchor, node) = match event {
            Event::Alias(anchor) => return self.alias(anchor, span, depth),
            Event::Scalar(text, style, anchor, tag) => {
                let typing = typing(&text, style, tag.as_deref(), &span)?;
                let bytes = OVERHEAD + text.len();
                let content = Rc::new(Content::Scalar(text, typing));
                (anchor, Node { span, content, bytes, height: 0 })
            }
            Event::SequenceStart(anchor, tag) | Event::MappingStart(anchor, tag) => {
                let own = if is_list { "seq" } else { "map" };
                if let Some(name) = core_name(tag.as_deref(), own, &span)?
                    && name != own
                {
                    return Err(misfit(name, &span));
                }
                (anchor, self.collection(is_list, span, depth)?)
            }
            _ => return Err(Fault::new(span, "a value is missing")),
        };
        if anchor != 0 {
            self.anchors.insert(anchor, node.clone());
        }
        Ok(node)
    }

    fn collection(
        &mut self,
        is_list: bool,
        start: Range<usize>,
        depth: usize,
    ) -> Result<Node<'a>, Fault> {
        if depth >= self.limits.nesting {
            return Err(Fault::too_deep(start, self.limits));
        }
        syntax::check_indentation(self.cursor.text, start.start)?;
        let mut children = Vec::new();
        let end = loop {
            match self.next()? {
                (Event::SequenceEnd | Event::MappingEnd, span) => break span.end,
                (event, span) => children.push(self.node(event, span, depth + 1)?),
            }
        };
        let bytes = children.iter().fold(OVERHEAD, |sum, child| sum.saturating_add(child.bytes));
        let height = 1 + children.iter().map(|child| child.height).max().unwrap_or(0);
        let content = Rc::new(if is_list {
            Content::List(children)
        } else {
            let mut children = children.into_iter();
            Content::Map(std::iter::from_fn(|| children.next().zip(children.next())).collect())
        });
        Ok(Node { span: start.start..end, content, bytes, height })
    }

    fn alias(
        &mut self,
        anchor: usize,
        span: Range<usize>,
        depth: usize,
    ) -> Result<Node<'a>, Fault> {
        let Some(node) = self.anchors.get(&anchor) else {
            return Err(Fault::new(span, "this alias is inside the value that it stands for"));
        };
        self.bytes = self.bytes.saturating_add(node.bytes);
        if self.bytes > self.limits.document_bytes {
            return Err(Fault::too_large(span, self.limits));
        }
        if depth + node.height > self.limits.nesting {
            return Err(Fault::too_deep(span, self.limits));
        }
        Ok(Node { span, ..node.clone() })
    }
}

fn typing(
    text: &str,
    style: ScalarStyle,
    tag: Option<&Tag>,
    span: &Range<usize>,
) -> Result<Typing, Fault> {
    match core_name(tag, "str", span)? {
        None if style == ScalarStyle::Plain => Ok(Typing::Plain),
        Some("merge") if text == "<<" => Ok(Typing::Plain),
        None | Some("str") => Ok(Typing::Text),
        Some(name) => {
            scalar::tagged(name, text).map(Typing::Tagged).ok_or_else(|| misfit(name, span))
        }
    }
}

/// The name of a core tag. A bare `!` stands for `own`.
fn core_name<'t>(
    tag: Option<&'t Tag>,
    own: &'t str,
    span: &Range<usize>,
) -> Result<Option<&'static str>, Fault> {
    const PREFIX: &str = "tag:yaml.org,2002:";
    const NAMES: [&str; 8] = ["str", "int", "float", "bool", "null", "seq", "map", "merge"];
    let Some(tag) = tag else { return Ok(None) };
    let full = format!("{}{}", tag.handle, tag.suffix);
    let name = if full == "!" { Some(own) } else { full.strip_prefix(PREFIX) };
    NAMES.into_iter().find(|&known| Some(known) == name).map(Some).ok_or_else(|| {
        // The tag is not quoted: it may be a password that starts with `!`.
        Fault::new(span.clone(), "this value has a tag that is not known")
            .help("remove the tag, or put quotes around text that starts with `!`")
    })
}

fn misfit(tag: &str, span: &Range<usize>) -> Fault {
    Fault::new(span.clone(), format!("this value does not fit its tag `!!{tag}`"))
}

/// Turns the parser's counts of characters into bytes, by moving from the last one asked for.
struct Cursor<'a> {
    text: &'a str,
    ascii: bool,
    chars: usize,
    bytes: usize,
}

impl Cursor<'_> {
    fn offset(&mut self, marker: &Marker) -> usize {
        let target = marker.index();
        if self.ascii {
            return target.min(self.text.len());
        }
        let (before, after) = self.text.split_at(self.bytes);
        let (back, on) = (self.chars.saturating_sub(target), target.saturating_sub(self.chars));
        for c in before.chars().rev().take(back) {
            (self.chars, self.bytes) = (self.chars - 1, self.bytes - c.len_utf8());
        }
        for c in after.chars().take(on) {
            (self.chars, self.bytes) = (self.chars + 1, self.bytes + c.len_utf8());
        }
        self.bytes
    }
}

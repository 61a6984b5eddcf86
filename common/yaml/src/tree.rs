//! One document, within its limits and not yet expanded. It is flat, and an alias is only a pointer,
//! so it takes 20 bytes a node beside the text.

use std::collections::BTreeMap;
use std::ops::Range;

use serde_json::Value;

#[derive(Default)]
pub(crate) struct Tree {
    /// Each node, and then all that it holds.
    slots: Vec<Slot>,
    /// The text of every scalar.
    texts: String,
    /// By slot.
    tagged: BTreeMap<usize, Value>,
}

struct Slot {
    span: Range<u32>,
    shape: Shape,
}

enum Shape {
    Scalar { text: Range<u32>, is_plain: bool },
    Collection { next: u32, is_list: bool },
    Alias { anchor: u32 },
}

pub(crate) enum Typing {
    Plain,
    Text,
    Tagged(Value),
}

/// A value of an [`Outline`](crate::Outline).
#[derive(Clone, Copy)]
pub struct YamlNode<'t> {
    tree: &'t Tree,
    at: usize,
}

pub(crate) enum Content<'t> {
    Scalar { text: &'t str, is_plain: bool, tagged: Option<&'t Value> },
    List(Children<'t>),
    Map(Children<'t>),
}

#[derive(Clone)]
pub(crate) struct Children<'t> {
    tree: &'t Tree,
    slots: Range<usize>,
}

impl Tree {
    pub fn root(&self) -> YamlNode<'_> {
        YamlNode { tree: self, at: 0 }
    }

    /// The slot that the next node takes.
    pub fn next_slot(&self) -> usize {
        self.slots.len()
    }

    pub fn push_scalar(&mut self, span: &Range<usize>, text: &str, typing: Typing) {
        let is_plain = matches!(typing, Typing::Plain);
        if let Typing::Tagged(value) = typing {
            self.tagged.insert(self.next_slot(), value);
        }
        let start = self.texts.len();
        self.texts.push_str(text);
        self.push(span, Shape::Scalar { text: narrow(&(start..self.texts.len())), is_plain });
    }

    pub fn push_alias(&mut self, span: &Range<usize>, anchor: usize) {
        self.push(span, Shape::Alias { anchor: anchor as u32 });
    }

    /// It holds all that is pushed until it is closed.
    pub fn open(&mut self, span: &Range<usize>, is_list: bool) {
        self.push(span, Shape::Collection { next: 0, is_list });
    }

    pub fn close(&mut self, slot: usize, end: usize) {
        let after = self.next_slot();
        if let Some(Slot { span, shape: Shape::Collection { next, .. } }) = self.slots.get_mut(slot)
        {
            (span.end, *next) = (end as u32, after as u32);
        }
    }

    fn push(&mut self, span: &Range<usize>, shape: Shape) {
        self.slots.push(Slot { span: narrow(span), shape });
    }
}

impl<'t> YamlNode<'t> {
    /// If it is a scalar.
    pub fn text(self) -> Option<&'t str> {
        match self.content() {
            Content::Scalar { text, .. } => Some(text),
            _ => None,
        }
    }

    /// If it is a list.
    pub fn items(self) -> Option<impl Iterator<Item = Self>> {
        match self.content() {
            Content::List(items) => Some(items),
            _ => None,
        }
    }

    /// The value of a map's own key. What `<<` brings in is not found.
    pub fn get(self, key: &str) -> Option<Self> {
        let Content::Map(children) = self.content() else { return None };
        children.pairs().find(|(name, _)| name.text() == Some(key)).map(|(_, value)| value)
    }

    /// For an alias, the span of the alias itself.
    pub(crate) fn span(self) -> Range<usize> {
        widen(&self.tree.slots[self.at].span)
    }

    /// For an alias, the content of its anchor.
    pub(crate) fn content(self) -> Content<'t> {
        let Self { tree, at } = self;
        match tree.slots[at].shape {
            Shape::Scalar { ref text, is_plain } => Content::Scalar {
                text: &tree.texts[widen(text)],
                is_plain,
                tagged: tree.tagged.get(&at),
            },
            Shape::Collection { next, is_list } => {
                let children = Children { tree, slots: at + 1..next as usize };
                if is_list { Content::List(children) } else { Content::Map(children) }
            }
            Shape::Alias { anchor } => Self { tree, at: anchor as usize }.content(),
        }
    }
}

impl<'t> Children<'t> {
    pub fn pairs(mut self) -> impl Iterator<Item = (YamlNode<'t>, YamlNode<'t>)> {
        std::iter::from_fn(move || self.next().zip(self.next()))
    }
}

impl<'t> Iterator for Children<'t> {
    type Item = YamlNode<'t>;

    fn next(&mut self) -> Option<YamlNode<'t>> {
        let at = self.slots.next()?;
        if let Shape::Collection { next, .. } = self.tree.slots[at].shape {
            self.slots.start = next as usize;
        }
        Some(YamlNode { tree: self.tree, at })
    }
}

fn narrow(range: &Range<usize>) -> Range<u32> {
    range.start as u32..range.end as u32
}

fn widen(range: &Range<u32>) -> Range<usize> {
    range.start as usize..range.end as usize
}

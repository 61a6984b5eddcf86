//! Expands a tree into a value, and notes where each part stood.

use std::collections::BTreeMap;
use std::ops::Range;

use serde_json::Value;

use crate::map::Path;
use crate::tree::{Content, Node, Typing};
use crate::{Fault, SourceMap, scalar, syntax};

type Pairs<'n> = BTreeMap<&'n str, (&'n Node<'n>, &'n Node<'n>)>;

pub(crate) fn build(root: &Node, map: &mut SourceMap) -> Result<Value, Fault> {
    value(root, &root.span, Path::default(), map)
}

fn value(node: &Node, key: &Range<usize>, path: Path, map: &mut SourceMap) -> Result<Value, Fault> {
    let is_omitted =
        matches!(&*node.content, Content::Scalar(text, Typing::Plain) if text.is_empty());
    map.insert(path, key, if is_omitted { key } else { &node.span });
    match &*node.content {
        Content::Scalar(text, Typing::Plain) => Ok(scalar(text)),
        Content::Scalar(text, Typing::Text) => Ok(text.as_ref().into()),
        Content::Scalar(_, Typing::Tagged(value)) => Ok(value.clone()),
        Content::List(items) => items
            .iter()
            .enumerate()
            .map(|(index, item)| value(item, &item.span, path.child(&index.to_string()), map))
            .collect(),
        Content::Map(written) => pairs(written, map)?
            .into_iter()
            .map(|(name, (key, item))| Ok((name, value(item, &key.span, path.child(name), map)?)))
            .collect(),
    }
}

/// A map's own pairs, and those that `<<` brings in under other keys.
fn pairs<'n>(written: &'n [(Node, Node)], map: &SourceMap) -> Result<Pairs<'n>, Fault> {
    let mut own = Pairs::new();
    let mut merge = None;
    for (key, item) in written {
        let Content::Scalar(name, typing) = &*key.content else {
            return Err(Fault::new(key.span.clone(), "a key must be text, not a list or a map")
                .help("put quotes around text that starts with `{` or `[`"));
        };
        let is_plain = matches!(typing, Typing::Plain);
        if is_plain && name.starts_with(syntax::is_odd_space) {
            return Err(syntax::odd_space(key.span.start));
        }
        let (earlier, help) = if is_plain && name == "<<" {
            (merge.replace((key, item)), "to merge several maps, write `<<: [*a, *b]`")
        } else {
            (own.insert(name, (key, item)), "remove one, or put `---` between two documents")
        };
        if let Some((earlier, _)) = earlier {
            let line = map.line(&earlier.span);
            let message = format!("the key `{name}` is repeated: it is also on line {line}");
            return Err(Fault::new(key.span.clone(), message).help(help));
        }
    }
    let sources = merge.map_or(&[][..], |(_, item)| match &*item.content {
        Content::List(items) => items,
        _ => std::slice::from_ref(item),
    });
    for source in sources {
        let Content::Map(merged) = &*source.content else {
            return Err(Fault::new(source.span.clone(), "`<<` takes a map, or a list of maps"));
        };
        for (name, pair) in pairs(merged, map)? {
            own.entry(name).or_insert(pair);
        }
    }
    Ok(own)
}

//! Expands a tree into a value, and notes where each part stood.

use std::collections::BTreeMap;
use std::ops::Range;

use serde_json::Value;

use crate::SyntaxFault;
use crate::places::{Path, Places};
use crate::scalar;
use crate::syntax;
use crate::tree::{Children, Content, YamlNode};

type Pairs<'t> = BTreeMap<&'t str, (YamlNode<'t>, YamlNode<'t>)>;

pub(crate) fn build(root: YamlNode, places: &mut Places) -> Result<Value, SyntaxFault> {
    value(root, root.span(), Path::default(), places)
}

fn value(
    node: YamlNode,
    key: Range<usize>,
    path: Path,
    places: &mut Places,
) -> Result<Value, SyntaxFault> {
    let content = node.content();
    let is_omitted = matches!(content, Content::Scalar { text: "", is_plain: true, .. });
    places.insert(path, &key, &if is_omitted { key.clone() } else { node.span() });
    match content {
        Content::Scalar { tagged: Some(value), .. } => Ok(value.clone()),
        Content::Scalar { text, is_plain: true, .. } => Ok(scalar(text)),
        Content::Scalar { text, .. } => Ok(text.into()),
        Content::List(items) => {
            let mut values = Vec::with_capacity(items.clone().count());
            for (index, item) in items.enumerate() {
                values.push(value(item, item.span(), path.child(&index.to_string()), places)?);
            }
            Ok(Value::Array(values))
        }
        Content::Map(written) => pairs(written, places)?
            .into_iter()
            .map(|(name, (key, item))| {
                Ok((name, value(item, key.span(), path.child(name), places)?))
            })
            .collect(),
    }
}

/// A map's own pairs, and those that `<<` brings in under other keys.
fn pairs<'t>(written: Children<'t>, places: &Places) -> Result<Pairs<'t>, SyntaxFault> {
    let mut own = Pairs::new();
    let mut merge = None;
    for (key, item) in written.pairs() {
        let Content::Scalar { text: name, is_plain, .. } = key.content() else {
            return Err(SyntaxFault::new(key.span(), "a key must be text, not a list or a map")
                .help("put quotes around text that starts with `{` or `[`"));
        };
        if is_plain && name.starts_with(syntax::is_odd_space) {
            return Err(syntax::odd_space(key.span().start));
        }
        let (earlier, help) = if is_plain && name == "<<" {
            (merge.replace((key, item)), "to merge several maps, write `<<: [*a, *b]`")
        } else {
            (own.insert(name, (key, item)), "remove one, or put `---` between two documents")
        };
        if let Some((earlier, _)) = earlier {
            let line = places.line(&earlier.span());
            let message = format!("the key `{name}` is repeated: it is also on line {line}");
            return Err(SyntaxFault::new(key.span(), message).help(help));
        }
    }
    let sources: Vec<YamlNode> = merge.map_or_else(Vec::new, |(_, item)| match item.items() {
        Some(items) => items.collect(),
        None => vec![item],
    });
    for source in sources {
        let Content::Map(merged) = source.content() else {
            return Err(SyntaxFault::new(source.span(), "`<<` takes a map, or a list of maps"));
        };
        for (name, pair) in pairs(merged, places)? {
            own.entry(name).or_insert(pair);
        }
    }
    Ok(own)
}

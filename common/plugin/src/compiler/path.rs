//! Compiling a JSONPath.

use serde_json_path::JsonPath;

use crate::compiler::Compiler;
use crate::expr::{Expr, TextPiece, is_id};
use crate::node::Located;
use crate::path::ValuePath;

const LONGEST: usize = 1024;

/// The parser backtracks, so its time multiplies with each level.
const DEEPEST: usize = 6;

impl<'a> Compiler<'a> {
    pub(crate) fn path(&mut self, node: &Located<'a>) -> Option<ValuePath> {
        node.text()?;
        let pieces = self.expr(node).into_pieces(node.value.as_str().unwrap_or_default());
        let (mut sample, mut scan) = (String::new(), Scan::default());
        for piece in &pieces {
            match piece {
                TextPiece::Written(text) => {
                    text.chars().for_each(|c| scan.read(c));
                    sample += text;
                }
                TextPiece::Value(Expr::Unset, _) if self.excuses_gaps(node) => return None,
                TextPiece::Value(_, shown) if scan.quote.is_some() => {
                    let help = "take the quotes away: a reference stands for a whole literal";
                    return node.refuse(format!("`{shown}` is in quotes"), Some(help.into()));
                }
                TextPiece::Value(..) => sample += "\"\"",
            }
        }
        if sample.len() > LONGEST || scan.deepest > DEEPEST {
            let message = format!("a JSONPath may have {LONGEST} bytes, and nest {DEEPEST} deep");
            return node.refuse(message, None);
        }
        node.charge((8 * sample.len()) << scan.deepest).then_some(())?;
        let parsed = match JsonPath::parse(&sample) {
            Ok(parsed) => parsed,
            Err(why) => {
                let help = "one looks like `$.items[?@.name == ${spec.name}].id`";
                return node.refuse(format!("this is not a JSONPath: {why}"), Some(help.into()));
            }
        };
        let is_fixed = pieces.iter().all(|piece| matches!(piece, TextPiece::Written(_)));
        let needs_id = pieces.iter().flat_map(TextPiece::lookups).any(|it| is_id(&it));
        let searches_root = sample.replace([' ', '('], "").starts_with("$[?@.");
        Some(ValuePath { fixed: is_fixed.then_some(parsed), pieces, needs_id, searches_root })
    }

    /// For a path that several resources share.
    pub(crate) fn fixed_path(&mut self, node: &Located<'a>) -> Option<ValuePath> {
        let path = Some(self.path(node)?).filter(|path| path.fixed.is_some());
        path.or_else(|| node.refuse("this JSONPath cannot hold a reference", None))
    }
}

/// Follows the quotes and brackets of a path.
#[derive(Default)]
struct Scan {
    quote: Option<char>,
    is_escaped: bool,
    depth: usize,
    deepest: usize,
}

impl Scan {
    fn read(&mut self, c: char) {
        match (self.quote, c) {
            _ if self.is_escaped => self.is_escaped = false,
            (Some(_), '\\') => self.is_escaped = true,
            (Some(quote), _) if c == quote => self.quote = None,
            (None, '"' | '\'') => self.quote = Some(c),
            (None, '[' | '(') => self.depth += 1,
            (None, ']' | ')') => self.depth = self.depth.saturating_sub(1),
            _ => {}
        }
        self.deepest = self.deepest.max(self.depth);
    }
}

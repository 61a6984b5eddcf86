//! JSONPath (RFC 9535), in which a reference stands for one literal.

use delonix_expr::{Segment, describe};
use serde_json::Value;
use serde_json_path::JsonPath;

use crate::expr::{Root, TextPiece, Values, is_id};

#[derive(Debug)]
pub struct ValuePath {
    pub(crate) pieces: Vec<TextPiece>,
    /// Parsed once, if it holds no reference.
    pub(crate) fixed: Option<JsonPath>,
    pub needs_id: bool,
    /// It looks for objects among its input's own members.
    pub searches_root: bool,
}

impl ValuePath {
    pub fn select<'v>(
        &self,
        input: &'v Value,
        values: &dyn Values,
    ) -> Result<Vec<&'v Value>, String> {
        if let Some(path) = &self.fixed {
            return Ok(path.query(input).all());
        }
        let found = self.filled(values, false)?.query(input).all();
        // An id is kept as text, whatever type the server gave it.
        if found.is_empty() && self.needs_id {
            return Ok(self.filled(values, true)?.query(input).all());
        }
        Ok(found)
    }

    pub(crate) fn lookups(&self) -> Vec<(Root, &[Segment])> {
        self.pieces.iter().flat_map(TextPiece::lookups).collect()
    }

    fn filled(&self, values: &dyn Values, id_as_number: bool) -> Result<JsonPath, String> {
        let mut text = String::new();
        for piece in &self.pieces {
            let (expr, shown) = match piece {
                TextPiece::Written(written) => {
                    text += written;
                    continue;
                }
                TextPiece::Value(expr, shown) => (expr, shown),
            };
            let value = expr.owned(values)?.unwrap_or_default();
            if value.is_array() || value.is_object() {
                return Err(format!("`{shown}` is {}, which a path cannot hold", describe(&value)));
            }
            let number = value.as_str().and_then(|text| text.parse::<i64>().ok());
            text += &match number.filter(|_| id_as_number && expr.lookups().iter().any(is_id)) {
                Some(number) => number.to_string(),
                None => value.to_string(),
            };
        }
        // The parser's message would quote the values.
        JsonPath::parse(&text).map_err(|_| "a value is of the wrong type for its JSONPath".into())
    }
}

//! One reference: how it is written, and what its path leads to.

use std::fmt;

use serde_json::Value;

use crate::suggest;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Segment {
    Field(String),
    Index(usize),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Reference {
    pub root: String,
    pub path: Vec<Segment>,
}

impl Reference {
    /// Reads the reference that `text` starts with, and gives the text after it.
    pub(crate) fn read(text: &str) -> Result<(Self, &str), String> {
        let malformed = |why: &str| {
            // What follows a reference that was never closed may be a secret.
            let end = text.find(['}', '\n', ':', '@', '=', ',']).map_or(text.len(), |end| end + 1);
            let shown: String = text[..end].trim_end().chars().take(60).collect();
            format!("`{shown}` is not a reference: {why}; to keep it as text, write `$${{`")
        };
        let (root, mut rest) = split_bare(text.strip_prefix("${").unwrap_or(text));
        let mut path = Vec::new();
        loop {
            if let Some(after) = rest.strip_prefix('}') {
                return Ok((Self { root: root.into(), path }, after));
            }
            let (segment, after) = read_segment(rest).map_err(malformed)?;
            path.push(segment);
            rest = after;
        }
    }
}

fn read_segment(text: &str) -> Result<(Segment, &str), &'static str> {
    if let Some(rest) = text.strip_prefix('.') {
        return match split_bare(rest) {
            ("", _) => Err("a name must follow `.`"),
            (field, rest) => Ok((Segment::Field(field.into()), rest)),
        };
    }
    let inside = text.strip_prefix('[').ok_or("expected `.`, `[` or the closing `}`")?;
    let (segment, rest) = if inside.starts_with(['"', '\'']) {
        let (field, rest) = read_quoted(inside).ok_or("a quote is not closed")?;
        (Segment::Field(field), rest)
    } else {
        let (digits, rest) = split_bare(inside);
        let index = digits.parse().map_err(|_| "`[ ]` takes a number from 0, or quoted text")?;
        (Segment::Index(index), rest)
    };
    Ok((segment, rest.strip_prefix(']').ok_or("`[` is not closed")?))
}

/// A backslash escapes only the quote and itself, so that a Windows path reads as typed.
pub(crate) fn read_quoted(text: &str) -> Option<(String, &str)> {
    let mut chars = text.chars();
    let quote = chars.next()?;
    let mut field = String::new();
    loop {
        match chars.next()? {
            '\\' if chars.as_str().starts_with([quote, '\\']) => field.extend(chars.next()),
            c if c == quote => return Some((field, chars.as_str())),
            c => field.push(c),
        }
    }
}

/// Splits off the longest start of `text` that can be written with no quotes.
pub(crate) fn split_bare(text: &str) -> (&str, &str) {
    let is_bare = |c: char| c.is_alphanumeric() || matches!(c, '_' | '-' | '/');
    text.split_at(text.find(|c| !is_bare(c)).unwrap_or(text.len()))
}

impl fmt::Display for Segment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Index(index) => write!(f, "[{index}]"),
            Self::Field(field) if !field.is_empty() && split_bare(field).1.is_empty() => {
                write!(f, ".{field}")
            }
            Self::Field(field) => {
                write!(f, "[\"{}\"]", field.replace('\\', "\\\\").replace('"', "\\\""))
            }
        }
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "${{{}", self.root)?;
        self.path.iter().try_for_each(|segment| segment.fmt(f))?;
        f.write_str("}")
    }
}

/// The value at `path`. An error names keys, and never quotes a value.
pub fn follow<'a>(value: &'a Value, path: &[Segment]) -> Result<&'a Value, String> {
    path.iter().try_fold(value, |value, segment| match (segment, value) {
        (Segment::Field(field), Value::Object(map)) => {
            map.get(field).ok_or_else(|| match suggest(field, map.keys().map(String::as_str)) {
                Some(known) => format!("there is no `{field}`; did you mean `{known}`?"),
                None => format!("there is no `{field}`"),
            })
        }
        (Segment::Index(index), Value::Array(items)) => items.get(*index).ok_or_else(|| {
            format!("there is no item [{index}] in a list of {}, counted from 0", items.len())
        }),
        (Segment::Field(field), _) => Err(format!("there is no `{field}` in {}", describe(value))),
        (Segment::Index(index), _) => {
            Err(format!("there is no item [{index}] in {}", describe(value)))
        }
    })
}

/// What sort of value this is, for a message.
pub fn describe(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "a boolean",
        Value::Number(_) => "a number",
        Value::String(_) => "text",
        Value::Array(_) => "a list",
        Value::Object(_) => "a map",
    }
}

//! One reference: how it is written, and what its path leads to.

use std::fmt;

use serde_json::Value;

use crate::failure::Failure;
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
    pub fn new(root: &str, fields: &[&str]) -> Self {
        let path = fields.iter().map(|&field| Segment::Field(field.into())).collect();
        Self { root: root.into(), path }
    }

    /// Reads the reference that `text` starts with, and gives the text after it. `None` if it is
    /// more than a path.
    pub(crate) fn read(text: &str) -> Option<(Self, &str)> {
        let (root, mut rest) = split_bare(text.strip_prefix("${")?);
        let mut path = Vec::new();
        while let Some((segment, after)) = read_segment(rest) {
            path.push(segment);
            rest = after;
        }
        let rest = rest.strip_prefix('}').filter(|_| !root.is_empty())?;
        Some((Self { root: root.into(), path }, rest))
    }

    /// The fields that its path starts with.
    pub fn fields(&self) -> impl Iterator<Item = &str> {
        self.path.iter().map_while(|segment| match segment {
            Segment::Field(field) => Some(field.as_str()),
            Segment::Index(_) => None,
        })
    }

    /// As it stands inside `${…}`.
    pub(crate) fn bare(&self) -> String {
        self.path.iter().fold(self.root.clone(), |text, segment| text + &segment.to_string())
    }
}

pub(crate) fn read_segment(text: &str) -> Option<(Segment, &str)> {
    if let Some(rest) = text.strip_prefix('.') {
        let (field, rest) = split_bare(rest);
        return (!field.is_empty()).then(|| (Segment::Field(field.into()), rest));
    }
    let inside = text.strip_prefix('[')?;
    let (segment, rest) = if inside.starts_with(['"', '\'']) {
        read_quoted(inside).map(|(field, rest)| (Segment::Field(field), rest))?
    } else {
        let (digits, rest) = split_bare(inside);
        (Segment::Index(digits.parse().ok()?), rest)
    };
    Some((segment, rest.strip_prefix(']')?))
}

/// The text that [`read_quoted`] reads back.
pub(crate) fn quote(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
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
    let is_bare = |c: char| c.is_alphanumeric() || matches!(c, '_' | '-' | '/' | '@');
    text.split_at(text.find(|c| !is_bare(c)).unwrap_or(text.len()))
}

impl fmt::Display for Segment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Index(index) => write!(f, "[{index}]"),
            Self::Field(field) if !field.is_empty() && split_bare(field).1.is_empty() => {
                write!(f, ".{field}")
            }
            Self::Field(field) => write!(f, "[{}]", quote(field)),
        }
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "${{{}}}", self.bare())
    }
}

/// The value at `path`. An error names keys, and never quotes a value.
pub fn follow<'a>(value: &'a Value, path: &[Segment]) -> Result<&'a Value, Failure> {
    let found = path.iter().try_fold(value, |value, segment| match (segment, value) {
        (Segment::Field(field), Value::Object(map)) => {
            map.get(field).ok_or_else(|| match suggest(field, map.keys().map(String::as_str)) {
                Some(known) => format!("there is no `{field}`; did you mean `{known}`?"),
                None => format!("there is no `{field}`"),
            })
        }
        (Segment::Index(index), Value::Array(items)) => items.get(*index).ok_or_else(|| {
            format!("there is no item [{index}] in a list of {}, counted from 0", items.len())
        }),
        // A map's keys are text, even where they were written as numbers.
        (Segment::Index(index), Value::Object(map)) => {
            map.get(&index.to_string()).ok_or_else(|| format!("there is no `{index}`"))
        }
        (Segment::Field(field), _) => Err(format!("there is no `{field}` in {}", describe(value))),
        (Segment::Index(index), _) => {
            Err(format!("there is no item [{index}] in {}", describe(value)))
        }
    });
    found.map_err(Failure::unset)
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

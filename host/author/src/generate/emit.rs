//! YAML as a person would write it: keys in a chosen order, and short things on one line.

use std::fmt;

use delonix_local::yaml_text;
use serde_json::Value;

const WIDTH: usize = 110;
/// These keys of a JSON object come first, and in this order.
const ORDER: [&str; 22] = [
    "apiVersion",
    "kind",
    "metadata",
    "when",
    "for-each",
    "by",
    "method",
    "type",
    "values",
    "item-type",
    "value-type",
    "required",
    "immutable",
    "sensitive",
    "set",
    "normal",
    "refersTo",
    "default",
    "clearWith",
    "url",
    "param",
    "next",
];

#[derive(Clone)]
pub enum Emitted {
    /// Its key is left out.
    Nothing,
    Scalar(Value),
    List(Vec<Emitted>),
    Map(Vec<(String, Emitted)>),
}

/// A map with these entries, in this order.
macro_rules! written {
    ($($key:literal: $value:expr),* $(,)?) => {
        $crate::generate::emit::Emitted::map([$(($key.to_owned(), $value.into())),*])
    };
}
pub(super) use written;

impl From<Value> for Emitted {
    fn from(value: Value) -> Self {
        match value {
            Value::Array(items) => Self::List(items.into_iter().map(Into::into).collect()),
            Value::Object(map) => {
                let mut entries =
                    Vec::from_iter(map.into_iter().map(|(key, value)| (key, value.into())));
                entries.sort_by_key(|(key, _)| {
                    ORDER.iter().position(|it| it == key).unwrap_or(ORDER.len())
                });
                Self::Map(entries)
            }
            scalar => Self::Scalar(scalar),
        }
    }
}

impl From<&str> for Emitted {
    fn from(text: &str) -> Self {
        Self::Scalar(text.into())
    }
}

impl From<String> for Emitted {
    fn from(text: String) -> Self {
        Self::Scalar(text.into())
    }
}

impl<T: Into<Self>> From<Option<T>> for Emitted {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Nothing, Into::into)
    }
}

/// An empty one is left out.
impl<T: Into<Self>> From<Vec<T>> for Emitted {
    fn from(items: Vec<T>) -> Self {
        if items.is_empty() {
            Self::Nothing
        } else {
            Self::List(items.into_iter().map(Into::into).collect())
        }
    }
}

impl Emitted {
    /// An empty one is left out.
    pub fn map(entries: impl IntoIterator<Item = (String, Self)>) -> Self {
        let entries = Vec::from_iter(
            entries.into_iter().filter(|(_, value)| !matches!(value, Self::Nothing)),
        );
        if entries.is_empty() { Self::Nothing } else { Self::Map(entries) }
    }

    fn flow(&self) -> String {
        match self {
            Self::Scalar(Value::String(text)) => yaml_text(text),
            Self::Scalar(other) => other.to_string(),
            Self::List(items) => {
                format!("[{}]", Vec::from_iter(items.iter().map(Self::flow)).join(", "))
            }
            Self::Map(entries) if !entries.is_empty() => {
                let entries = entries
                    .iter()
                    .map(|(key, value)| format!("{}: {}", yaml_text(key), value.flow()));
                format!("{{ {} }}", Vec::from_iter(entries).join(", "))
            }
            Self::Map(_) | Self::Nothing => "{}".into(),
        }
    }

    /// What follows `key:` or `-`, whose parts would stand at `indent`.
    fn after(&self, used: usize, indent: usize) -> String {
        let (flow, pad) = (self.flow(), " ".repeat(indent));
        let has_maps = |items: &[Self]| items.iter().any(|it| matches!(it, Self::Map(_)));
        let is_long = used + flow.len() > WIDTH;
        match self {
            Self::List(items) if has_maps(items) => items
                .iter()
                .map(|item| format!("\n{pad}- {}", item.block(indent + 2).trim_start()))
                .collect(),
            Self::Map(entries)
                if !entries.is_empty()
                    && (is_long || indent <= 4 && !matches!(entries[0].1, Self::Scalar(_))) =>
            {
                format!("\n{}", self.block(indent))
            }
            _ => format!(" {flow}"),
        }
    }

    fn block(&self, indent: usize) -> String {
        match self {
            Self::Map(entries) if !entries.is_empty() => {
                let entry = |(key, value): &(String, Self)| {
                    let lead = format!("{}{}:", " ".repeat(indent), yaml_text(key));
                    format!("{lead}{}", value.after(lead.len(), indent + 2))
                };
                Vec::from_iter(entries.iter().map(entry)).join(if indent == 0 {
                    "\n\n"
                } else {
                    "\n"
                })
            }
            other => other.flow(),
        }
    }
}

impl fmt::Display for Emitted {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(formatter, "{}", self.block(0))
    }
}

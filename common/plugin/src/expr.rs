//! Values and conditions whose references have been checked, and how they are worked out.

use std::borrow::Cow;
use std::collections::BTreeMap;

use delonix_expr::{Condition, Expression, Failure, Reference, Segment, describe, follow};
use serde_json::{Map, Value};

/// Where a reference starts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Root {
    Spec,
    /// `self`
    Own,
    Diff,
    Auth,
    /// A result, or the item of a `for-each`.
    Slot(usize),
}

pub trait Values {
    fn root(&self, root: Root) -> Option<&Value>;
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Expr {
    #[default]
    Unset,
    Literal(Value),
    Lookup(Root, Vec<Segment>),
    Text(Vec<TextPiece>),
    List(Vec<Expr>),
    Map(Vec<(String, Expr)>),
    /// Unset if it needs a value that is.
    Computed(Expression, References),
}

/// What each reference of an expression or a condition stands for.
#[derive(Clone, Debug, PartialEq)]
pub struct References(pub(crate) BTreeMap<Reference, Expr>);

impl References {
    /// A key that was worked out makes a path longer than it is written.
    fn look_up(&self, reference: &Reference, values: &dyn Values) -> Result<Value, Failure> {
        let mut written = reference.clone();
        while !self.0.contains_key(&written) && written.path.pop().is_some() {}
        let found = self.0.get(&written).map(|it| it.evaluate(values)).transpose()?.flatten();
        let found = found.ok_or_else(|| Failure::unset(format!("`{written}` is unset")))?;
        follow(&found, &reference.path[written.path.len()..]).cloned()
    }

    fn lookups(&self) -> Vec<(Root, &[Segment])> {
        self.0.values().flat_map(Expr::lookups).collect()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum TextPiece {
    /// The author's own text.
    Written(String),
    /// Data, with its reference as it was written.
    Value(Expr, String),
}

impl Expr {
    /// `None` is unset.
    pub fn evaluate<'a>(
        &'a self,
        values: &'a dyn Values,
    ) -> Result<Option<Cow<'a, Value>>, String> {
        Ok(match self {
            Self::Unset => None,
            Self::Literal(value) => Some(Cow::Borrowed(value)),
            Self::Lookup(root, path) => {
                let step = |value: &'a Value, segment: &Segment| match segment {
                    Segment::Field(field) => value.get(field),
                    Segment::Index(index) => value.get(index),
                };
                values.root(*root).and_then(|it| path.iter().try_fold(it, step)).map(Cow::Borrowed)
            }
            Self::Text(pieces) => {
                let text = pieces.iter().map(|piece| piece.text(values));
                text.collect::<Result<Option<String>, _>>()?.map(|text| Cow::Owned(text.into()))
            }
            Self::List(items) => {
                let items = items.iter().filter_map(|item| item.owned(values).transpose());
                Some(Cow::Owned(items.collect::<Result<_, _>>()?))
            }
            Self::Map(entries) => {
                let mut map = Map::new();
                for (key, item) in entries {
                    map.extend(item.owned(values)?.map(|value| (key.clone(), value)));
                }
                Some(Cow::Owned(map.into()))
            }
            Self::Computed(expression, references) => {
                match expression.value(&|it| references.look_up(it, values)) {
                    Ok(value) => Some(Cow::Owned(value)),
                    Err(why) if why.is_unset => None,
                    // Its detail may quote a sensitive value.
                    Err(why) => {
                        return Err(format!(
                            "`{expression}` cannot be worked out: {}",
                            why.message
                        ));
                    }
                }
            }
        })
    }

    pub fn owned(&self, values: &dyn Values) -> Result<Option<Value>, String> {
        Ok(self.evaluate(values)?.map(Cow::into_owned))
    }

    /// `None` if it is unset or null. `name` says what it is, in an error.
    pub fn text(&self, name: &str, values: &dyn Values) -> Result<Option<String>, String> {
        self.evaluate(values)?.map_or(Ok(None), |value| as_text(name, &value))
    }

    /// Each reference in it.
    pub fn lookups(&self) -> Vec<(Root, &[Segment])> {
        match self {
            Self::Unset | Self::Literal(_) => Vec::new(),
            Self::Lookup(root, path) => vec![(*root, path)],
            Self::Text(pieces) => pieces.iter().flat_map(TextPiece::lookups).collect(),
            Self::List(items) => items.iter().flat_map(Self::lookups).collect(),
            Self::Map(entries) => entries.iter().flat_map(|(_, item)| item.lookups()).collect(),
            Self::Computed(_, references) => references.lookups(),
        }
    }

    pub(crate) fn into_pieces(self, shown: &str) -> Vec<TextPiece> {
        match self {
            Self::Text(pieces) => pieces,
            Self::Literal(Value::String(text)) => vec![TextPiece::Written(text)],
            other => vec![TextPiece::Value(other, shown.into())],
        }
    }
}

impl TextPiece {
    pub fn text(&self, values: &dyn Values) -> Result<Option<String>, String> {
        match self {
            Self::Written(text) => Ok(Some(text.clone())),
            Self::Value(value, shown) => value.text(shown, values),
        }
    }

    pub(crate) fn lookups(&self) -> Vec<(Root, &[Segment])> {
        match self {
            Self::Written(_) => Vec::new(),
            Self::Value(value, _) => value.lookups(),
        }
    }
}

/// `None` for null. `name` says what the value is, in an error.
pub fn as_text(name: &str, value: &Value) -> Result<Option<String>, String> {
    match value {
        Value::Null => Ok(None),
        Value::String(text) => Ok(Some(text.clone())),
        Value::Bool(_) | Value::Number(_) => Ok(Some(value.to_string())),
        _ => Err(format!("`{name}` is {}, where text is needed", describe(value))),
    }
}

/// Whether a lookup is `${self.id}` or `${self.localId}`.
pub(crate) fn is_id(&(root, path): &(Root, &[Segment])) -> bool {
    root == Root::Own
        && matches!(path, [Segment::Field(field)] if field == "id" || field == "localId")
}

#[derive(Clone, Debug)]
pub struct Test {
    pub written: String,
    pub(crate) condition: Condition,
    pub(crate) operands: References,
}

impl Test {
    pub(crate) fn lookups(&self) -> Vec<(Root, &[Segment])> {
        self.operands.lookups()
    }

    pub fn holds(&self, values: &dyn Values) -> Result<bool, String> {
        let holds = self.condition.holds(&|it| self.operands.look_up(it, values));
        holds.map_err(|why| format!("`{}` cannot be decided: {why}", self.written))
    }
}

pub(crate) fn entries(map: &Expr) -> &[(String, Expr)] {
    match map {
        Expr::Map(entries) => entries,
        _ => &[],
    }
}

pub(crate) fn keys(map: &Expr) -> impl Iterator<Item = &str> {
    entries(map).iter().map(|(key, _)| key.as_str())
}

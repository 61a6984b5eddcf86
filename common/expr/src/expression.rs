//! A `${…}` that is more than a path, such as `${var.hosts | join(",")}`.
//!
//! Its references are lifted out of its text, since their names are not Jinja's, and MiniJinja is
//! given them as variables. So a value is only ever data. An expression that needs something which
//! is not known yet is written out again, with what is known in place.

mod run;
mod scan;

use std::fmt;

use serde_json::Value;

use crate::failure::Failure;
use crate::reference::{Reference, Segment, quote};

#[derive(Clone, Debug, PartialEq)]
pub struct Expression {
    /// With its `${` and `}`.
    text: String,
    pub(crate) tokens: Vec<Token>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Token {
    /// Jinja's.
    Code(String),
    Operand(Operand),
    /// A reference whose path goes on with keys that have to be worked out.
    Computed(Reference, Vec<Vec<Token>>),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Operand {
    Reference(Reference),
    /// Written `"JSON".json`.
    Data(Value),
    /// A value whose strings hold references, written `"JSON".later`.
    Open(Value),
    /// Written `"why".unset`.
    Unset(Failure),
}

/// Gives what is known now of a [`Operand::Reference`] or an [`Operand::Open`].
pub(crate) type Bind<'a> = dyn FnMut(&Operand) -> Result<Operand, Failure> + 'a;

pub(crate) enum Evaluation {
    Known(Value),
    /// What is left to work out.
    Open(Expression),
}

impl Expression {
    pub(crate) fn new(tokens: Vec<Token>) -> Self {
        Self { text: format!("${{{}}}", print(&tokens).trim_end()), tokens }
    }

    /// Each reference, as far as its path is written out.
    pub fn references(&self) -> Vec<&Reference> {
        let mut found = Vec::new();
        visit(&self.tokens, &mut |reference| found.push(reference), &mut |_| {});
        found
    }

    pub(crate) fn open_values(&self) -> Vec<&Value> {
        let mut found = Vec::new();
        visit(&self.tokens, &mut |_| {}, &mut |value| found.push(value));
        found
    }

    /// Finds the mistakes that show without any value.
    pub fn check(&self) -> Result<(), Failure> {
        run::check(&self.tokens)
    }

    /// For where all is known.
    pub fn value(
        &self,
        look_up: &dyn Fn(&Reference) -> Result<Value, Failure>,
    ) -> Result<Value, Failure> {
        let mut bind = |operand: &Operand| match operand {
            Operand::Reference(reference) => look_up(reference).map(Operand::Data),
            other => Ok(other.clone()),
        };
        match self.evaluate(&mut bind)? {
            Evaluation::Known(value) => Ok(value),
            Evaluation::Open(_) => Err("it needs a value that is not known".into()),
        }
    }

    pub(crate) fn evaluate(&self, bind: &mut Bind) -> Result<Evaluation, Failure> {
        let tokens = bind_all(&self.tokens, bind)?;
        Ok(match run::run(&tokens)? {
            Some(value) => Evaluation::Known(value),
            None => run::check(&tokens).map(|()| Evaluation::Open(Self::new(tokens)))?,
        })
    }
}

impl fmt::Display for Expression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl Token {
    pub fn code(text: &str) -> Self {
        Self::Code(text.into())
    }

    pub fn data(value: impl Into<Value>) -> Self {
        Self::Operand(Operand::Data(value.into()))
    }

    pub fn key(segment: &Segment) -> Vec<Self> {
        vec![match segment {
            Segment::Field(field) => Self::data(field.as_str()),
            Segment::Index(index) => Self::data(*index),
        }]
    }

    /// `base[key][key]…`
    pub fn subscripted(base: Operand, keys: impl IntoIterator<Item = Vec<Self>>) -> Vec<Self> {
        let bracketed = |key| [vec![Self::code("[")], key, vec![Self::code("]")]].concat();
        [Self::Operand(base)].into_iter().chain(keys.into_iter().flat_map(bracketed)).collect()
    }
}

fn visit<'a>(
    tokens: &'a [Token],
    reference: &mut dyn FnMut(&'a Reference),
    open: &mut dyn FnMut(&'a Value),
) {
    for token in tokens {
        match token {
            Token::Operand(Operand::Reference(it)) => reference(it),
            Token::Operand(Operand::Open(it)) => open(it),
            Token::Computed(it, keys) => {
                reference(it);
                keys.iter().for_each(|key| visit(key, reference, open));
            }
            Token::Code(_) | Token::Operand(_) => {}
        }
    }
}

fn print(tokens: &[Token]) -> String {
    let goes_on = |at: usize| matches!(tokens.get(at + 1), Some(Token::Code(sign)) if sign == "." || sign == "[");
    let text = |(at, token): (usize, &Token)| match token {
        Token::Code(code) => code.clone(),
        // `${ref .a()}` would read as plain text.
        Token::Operand(Operand::Reference(it)) if it.path.is_empty() && goes_on(at) => it.bare(),
        // The space keeps a `-` that follows from becoming part of a name.
        Token::Operand(Operand::Reference(reference)) => reference.bare() + " ",
        Token::Operand(Operand::Data(value)) => quote(&value.to_string()) + ".json ",
        Token::Operand(Operand::Open(value)) => quote(&value.to_string()) + ".later ",
        Token::Operand(Operand::Unset(why)) => quote(&why.message) + ".unset ",
        Token::Computed(reference, keys) => {
            keys.iter().fold(reference.bare(), |text, key| format!("{text}[{}]", print(key))) + " "
        }
    };
    tokens.iter().enumerate().map(text).collect()
}

/// What is not there fails only where it is used.
fn lazily(bound: Result<Operand, Failure>) -> Result<Operand, Failure> {
    bound.or_else(|why| if why.is_unset { Ok(Operand::Unset(why)) } else { Err(why) })
}

fn bind_all(tokens: &[Token], bind: &mut Bind) -> Result<Vec<Token>, Failure> {
    let mut bound = Vec::with_capacity(tokens.len());
    for token in tokens {
        match token {
            Token::Operand(operand @ (Operand::Reference(_) | Operand::Open(_))) => {
                bound.push(Token::Operand(lazily(bind(operand))?));
            }
            Token::Computed(start, keys) => bound.extend(bind_computed(start, keys, bind)?),
            other => bound.push(other.clone()),
        }
    }
    Ok(bound)
}

/// Takes the path as far as its keys are known, so that no more of a value is copied than is used.
fn bind_computed(
    start: &Reference,
    keys: &[Vec<Token>],
    bind: &mut Bind,
) -> Result<Vec<Token>, Failure> {
    let (mut reference, mut rest) = (start.clone(), Vec::new());
    for key in keys {
        let key = bind_all(key, bind)?;
        let value = match run::run(&key) {
            Ok(value) => value.filter(|_| rest.is_empty()),
            Err(why) => return Ok(vec![Token::Operand(lazily(Err(why))?)]),
        };
        let index = value.as_ref().and_then(|it| it.as_u64()?.try_into().ok());
        match (value, index) {
            (Some(Value::String(field)), _) => reference.path.push(Segment::Field(field)),
            (_, Some(index)) => reference.path.push(Segment::Index(index)),
            _ => rest.push(key),
        }
    }
    // A key may be sensitive, and a failure would name it.
    let discreet = |why: Failure| match reference == *start {
        true => why,
        false => {
            let message = format!("`{}[…]` leads nowhere", start.bare());
            Failure { message, detail: Some(why.to_string()), ..why }
        }
    };
    Ok(match lazily(bind(&Operand::Reference(reference.clone())).map_err(discreet))? {
        Operand::Reference(later) if !rest.is_empty() => vec![Token::Computed(later, rest)],
        unset @ Operand::Unset(_) => vec![Token::Operand(unset)],
        base => Token::subscripted(base, rest),
    })
}

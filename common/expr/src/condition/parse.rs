//! `or` binds loosest, then `and`, `not` and the comparisons.

use serde_json::{Number, Value};

use super::{Comparator, ConditionExpr, Operand};
use crate::reference::{Reference, read_quoted};
use crate::{Template, suggest};

const DEEPEST: usize = 32;
const SIGNS: [(&str, Comparator); 6] = [
    ("==", Comparator::Equal),
    ("!=", Comparator::Unequal),
    ("<=", Comparator::AtMost),
    (">=", Comparator::AtLeast),
    ("<", Comparator::Less),
    (">", Comparator::Greater),
];
const KEYWORDS: [&str; 5] = ["and", "or", "not", "in", "contains"];
const CONSTANTS: [&str; 3] = ["true", "false", "null"];

type Parsed<T> = Result<T, String>;

pub(super) fn condition(text: &str, roots: &[&str]) -> Parsed<ConditionExpr> {
    let mut parser = Parser { rest: text, roots, depth: 0 };
    let node = parser.any()?;
    match parser.rest.trim_start() {
        "" => Ok(node),
        _ => Err(parser.expected("an operator or the end")),
    }
}

struct Parser<'a> {
    rest: &'a str,
    roots: &'a [&'a str],
    depth: usize,
}

impl<'a> Parser<'a> {
    fn any(&mut self) -> Parsed<ConditionExpr> {
        self.chain("or", Self::all, ConditionExpr::Any)
    }

    fn all(&mut self) -> Parsed<ConditionExpr> {
        self.chain("and", Self::term, ConditionExpr::All)
    }

    fn chain(
        &mut self,
        joint: &str,
        part: fn(&mut Self) -> Parsed<ConditionExpr>,
        join: fn(Vec<ConditionExpr>) -> ConditionExpr,
    ) -> Parsed<ConditionExpr> {
        let mut parts = vec![part(self)?];
        while self.keyword(joint) {
            parts.push(part(self)?);
        }
        Ok(<[ConditionExpr; 1]>::try_from(parts).map_or_else(join, |[only]| only))
    }

    fn term(&mut self) -> Parsed<ConditionExpr> {
        if self.keyword("not") {
            return Ok(ConditionExpr::Not(Box::new(self.nested(Self::term)?)));
        }
        if self.sign("(") {
            let inner = self.nested(Self::any)?;
            return if self.sign(")") { Ok(inner) } else { Err(self.expected("`)`")) };
        }
        let left = self.operand()?;
        match (self.operator(), left) {
            (Some(operator), left) => Ok(ConditionExpr::Compare(left, operator, self.operand()?)),
            (None, left @ (Operand::Reference(_) | Operand::Literal(Value::Bool(_)))) => {
                Ok(ConditionExpr::Holds(left))
            }
            (None, _) => Err(self.expected("an operator")),
        }
    }

    fn operator(&mut self) -> Option<Comparator> {
        let words = [("in", Comparator::In), ("contains", Comparator::Contains)];
        let found = SIGNS.into_iter().find(|(sign, _)| self.sign(sign));
        found.or_else(|| words.into_iter().find(|(word, _)| self.keyword(word))).map(|it| it.1)
    }

    fn operand(&mut self) -> Parsed<Operand> {
        if self.sign("[") {
            return self.nested(Self::list);
        }
        if self.rest.starts_with("${") {
            return self.reference();
        }
        if self.rest.starts_with(['"', '\'']) {
            let (text, rest) = read_quoted(self.rest).ok_or("a quote is not closed")?;
            self.rest = rest;
            return Template::parse(&text, self.roots).map(Operand::Text);
        }
        let (word, rest) = self.word();
        let value = match (word, word.parse::<Number>()) {
            ("true" | "True" | "TRUE", _) => Value::Bool(true),
            ("false" | "False" | "FALSE", _) => Value::Bool(false),
            ("null", _) => Value::Null,
            (_, Ok(_)) if super::is_version(word) => word.into(),
            (_, Ok(number)) => number.into(),
            _ if !word.starts_with(char::is_alphabetic) || KEYWORDS.contains(&word) => {
                return Err(self.expected("a value"));
            }
            _ => self.bare_text(word)?,
        };
        self.rest = rest;
        Ok(Operand::Literal(value))
    }

    /// A word is text, unless it looks like a slip.
    fn bare_text(&self, word: &str) -> Parsed<Value> {
        let is_reference = word.split_once('.').is_some_and(|(root, _)| self.roots.contains(&root));
        let meant = match is_reference {
            true => Some(format!("${{{word}}}")),
            false => suggest(word, CONSTANTS).map(Into::into),
        };
        match meant {
            Some(meant) => Err(format!("put `{word}` in quotes; or did you mean `{meant}`?")),
            None => Ok(word.into()),
        }
    }

    fn reference(&mut self) -> Parsed<Operand> {
        let (reference, rest) = Reference::read(self.rest)?;
        if !self.roots.contains(&reference.root.as_str()) {
            let hint = suggest(&reference.root, self.roots.iter().copied());
            let hint = hint.map(|root| format!("; did you mean `{root}`?")).unwrap_or_default();
            return Err(format!("`{reference}` has an unknown prefix{hint}"));
        }
        self.rest = rest;
        Ok(Operand::Reference(reference))
    }

    fn list(&mut self) -> Parsed<Operand> {
        let mut items = Vec::new();
        while !self.sign("]") {
            if !items.is_empty() && !self.sign(",") {
                return Err(self.expected("`,` or `]`"));
            }
            items.push(self.operand()?);
        }
        Ok(Operand::List(items))
    }

    fn nested<T>(&mut self, inner: fn(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth == DEEPEST {
            return Err(format!("it nests more than {DEEPEST} deep"));
        }
        self.depth += 1;
        let parsed = inner(self);
        self.depth -= 1;
        parsed
    }

    fn sign(&mut self, sign: &str) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.strip_prefix(sign).map(|rest| self.rest = rest).is_some()
    }

    fn keyword(&mut self, keyword: &str) -> bool {
        self.word().0 == keyword && self.sign(keyword)
    }

    fn word(&self) -> (&'a str, &'a str) {
        let text = self.rest.trim_start();
        let is_part = |c: char| c.is_alphanumeric() || matches!(c, '_' | '-' | '+' | '.');
        text.split_at(text.find(|c| !is_part(c)).unwrap_or(text.len()))
    }

    fn expected(&self, what: &str) -> String {
        let Some(next) = self.rest.split_whitespace().next() else {
            return format!("expected {what} at the end");
        };
        let meant = match next {
            "=" => Some("=="),
            "&&" => Some("and"),
            "||" => Some("or"),
            _ if next.starts_with('!') => Some("not"),
            _ => suggest(next, KEYWORDS).filter(|meant| *meant != next),
        };
        let hint = meant.map(|meant| format!("; did you mean `{meant}`?")).unwrap_or_default();
        format!("expected {what} at `{next:.30}`{hint}")
    }
}

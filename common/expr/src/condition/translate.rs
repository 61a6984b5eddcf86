//! From a condition to the tokens of an expression. `or` binds loosest, then `and`, `not` and the
//! comparisons.

use serde_json::{Number, Value};

use crate::expression::{Operand, Token};
use crate::jinja::is_version;
use crate::reference::{Reference, Segment, read_quoted};
use crate::{Part, Template, suggest};

const DEEPEST: usize = 32;
const SIGNS: [&str; 6] = ["==", "!=", "<=", ">=", "<", ">"];
const KEYWORDS: [&str; 5] = ["and", "or", "not", "in", "contains"];
const CONSTANTS: [&str; 3] = ["true", "false", "null"];

type Parsed<T> = Result<T, String>;

type Tokens = Vec<Token>;

/// One side of a comparison.
#[derive(Default)]
struct Side {
    tokens: Tokens,
    literal: Option<Value>,
    /// It can be true or false by itself.
    may_hold: bool,
    /// A server may have given it, in any type that it likes.
    is_foreign: bool,
}

pub(super) fn condition(text: &str, roots: &[&str]) -> Parsed<Tokens> {
    let mut parser = Parser { rest: text, roots, depth: 0 };
    let tokens = parser.any()?;
    match parser.rest.trim_start() {
        // Only what starts with a quote or a root can be read back as an expression.
        "" => Ok(wrap(r#""" or ("#, tokens, ")")),
        _ => Err(parser.expected("an operator or the end")),
    }
}

fn wrap(before: &str, tokens: Tokens, after: &str) -> Tokens {
    [Token::code(before)].into_iter().chain(tokens).chain([Token::code(after)]).collect()
}

fn listed(items: impl IntoIterator<Item = Tokens>) -> Tokens {
    wrap("[", items.into_iter().flat_map(|item| wrap("", item, ",")).collect(), "]")
}

/// In halves, since MiniJinja would walk one long chain by recursion.
fn joined(mut parts: Vec<Tokens>, joint: &str) -> Tokens {
    if parts.len() < 2 {
        return parts.concat();
    }
    let right = joined(parts.split_off(parts.len() / 2), joint);
    [wrap("(", joined(parts, joint), &format!(" {joint} ")), right, vec![Token::code(")")]].concat()
}

fn side(part: Part) -> Parsed<Side> {
    let (tokens, is_foreign) = match part {
        Part::Text(text) => (vec![Token::data(text)], false),
        Part::Reference(reference) => {
            let (is_foreign, may_lack) = (is_foreign(&reference), may_be_unset(&reference));
            let after = if may_lack { "|default(none))" } else { ")" };
            (wrap("(", vec![Token::Operand(Operand::Reference(reference))], after), is_foreign)
        }
        Part::Expression(expression) => {
            expression.check().map_err(|why| why.message)?;
            let is_foreign = expression.references().into_iter().any(is_foreign);
            (wrap("(", expression.tokens, ")"), is_foreign)
        }
    };
    Ok(Side { tokens, literal: None, may_hold: true, is_foreign })
}

fn is_foreign(Reference { root, path }: &Reference) -> bool {
    let is_status = matches!(&path[..], [_, Segment::Field(last)] if last == "status");
    match root.as_str() {
        "result" => !is_status,
        root => ["item", "param", "self"].contains(&root),
    }
}

/// Whether it counts as null where it leads nowhere. A variable or an output must exist.
fn may_be_unset(reference: &Reference) -> bool {
    match reference.root.as_str() {
        "each" => reference.fields().next() == Some("value"),
        root => !["var", "ref", "secret", "stack"].contains(&root),
    }
}

struct Parser<'a> {
    rest: &'a str,
    roots: &'a [&'a str],
    depth: usize,
}

impl<'a> Parser<'a> {
    fn any(&mut self) -> Parsed<Tokens> {
        self.chain("or", Self::all)
    }

    fn all(&mut self) -> Parsed<Tokens> {
        self.chain("and", Self::term)
    }

    fn chain(&mut self, joint: &str, part: fn(&mut Self) -> Parsed<Tokens>) -> Parsed<Tokens> {
        let mut parts = vec![part(self)?];
        while self.keyword(joint) {
            parts.push(part(self)?);
        }
        Ok(joined(parts, joint))
    }

    fn term(&mut self) -> Parsed<Tokens> {
        if self.keyword("not") {
            return Ok(wrap("(not ", self.nested(Self::term)?, ")"));
        }
        if self.sign("(") {
            let inner = self.nested(Self::any)?;
            return if self.sign(")") { Ok(inner) } else { Err(self.expected("`)`")) };
        }
        let left = self.operand()?;
        let sign = SIGNS.into_iter().find(|sign| self.sign(sign));
        let Some(sign) =
            sign.or_else(|| ["in", "contains"].into_iter().find(|it| self.keyword(it)))
        else {
            let holds = left.may_hold.then(|| wrap("_holds(", left.tokens, ")"));
            return holds.ok_or_else(|| self.expected("an operator"));
        };
        let right = self.operand()?;
        let is_strict = !left.is_foreign && !right.is_foreign;
        Ok(match (sign, left, right) {
            ("!=", set, Side { literal: Some(Value::Null), .. })
            | ("!=", Side { literal: Some(Value::Null), .. }, set) => {
                wrap("(", set.tokens, " is not none)")
            }
            (_, left, right) => {
                let left = wrap("_compare(", left.tokens, &format!(", '{sign}', "));
                [left, wrap("", right.tokens, &format!(", {is_strict})"))].concat()
            }
        })
    }

    fn operand(&mut self) -> Parsed<Side> {
        if self.sign("[") {
            return self.nested(Self::list);
        }
        if self.rest.starts_with("${") {
            return self.reference();
        }
        if self.rest.starts_with(['"', '\'']) {
            let (text, rest) = read_quoted(self.rest).ok_or("a quote is not closed")?;
            self.rest = rest;
            let parts = Template::parse(&text, self.roots)?.parts.into_iter();
            let parts: Vec<_> =
                parts.map(|it| side(it).map(|it| it.tokens)).collect::<Parsed<_>>()?;
            return Ok(Side { tokens: wrap("_text(", listed(parts), ")"), ..Side::default() });
        }
        let (word, rest) = self.word();
        let value = match (word, word.parse::<Number>()) {
            ("true" | "True" | "TRUE", _) => Value::Bool(true),
            ("false" | "False" | "FALSE", _) => Value::Bool(false),
            ("null", _) => Value::Null,
            (_, Ok(_)) if is_version(word) => word.into(),
            (_, Ok(number)) => number.into(),
            _ if !word.starts_with(char::is_alphabetic) || KEYWORDS.contains(&word) => {
                return Err(self.expected("a value"));
            }
            _ => self.bare_text(word)?,
        };
        self.rest = rest;
        let (tokens, may_hold) = (vec![Token::data(value.clone())], value.is_boolean());
        Ok(Side { tokens, may_hold, literal: Some(value), is_foreign: false })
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

    fn reference(&mut self) -> Parsed<Side> {
        let (part, rest) = Part::read(self.rest, self.roots)?;
        if let Part::Reference(reference) = &part
            && !self.roots.contains(&reference.root.as_str())
        {
            let hint = suggest(&reference.root, self.roots.iter().copied());
            let hint = hint.map(|root| format!("; did you mean `{root}`?")).unwrap_or_default();
            return Err(format!("`{reference}` has an unknown prefix{hint}"));
        }
        self.rest = rest;
        side(part)
    }

    fn list(&mut self) -> Parsed<Side> {
        let mut items = Vec::new();
        while !self.sign("]") {
            if !items.is_empty() && !self.sign(",") {
                return Err(self.expected("`,` or `]`"));
            }
            items.push(self.operand()?.tokens);
        }
        Ok(Side { tokens: listed(items), ..Side::default() })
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

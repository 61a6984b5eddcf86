//! Fills in the references and expressions in every string of a value.
//!
//! That can take several stages. Between them a value is in *template form*: its strings hold what
//! is still to be filled in, and any other `${` that would be misread is escaped.

use serde_json::Value;

use crate::expression::{Evaluation, Expression, Operand, Token};
use crate::failure::Failure;
use crate::pointer::Trail;
use crate::reference::{Reference, Segment, describe, follow};
use crate::template::{Part, Template, escape};

const DEEPEST_TEMPLATE: usize = 16;
/// What a value or a reference costs beside its text, so that empty ones are not free.
const OVERHEAD: usize = 4;

#[derive(Clone, Debug, PartialEq)]
pub enum Resolved {
    /// Data, which is never expanded.
    Value(Value),
    /// Not known yet: the reference is kept.
    Later,
    /// Spliced in, and its references resolved in turn.
    Template(Template),
    /// A value in template form, whose references are for the next stage.
    Deferred(Value),
}

/// Is given each reference, with the pointer of the string that holds it.
pub type Resolve<'a> = dyn FnMut(&Reference, &str) -> Result<Resolved, Failure> + 'a;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Output {
    /// Strings stay escaped, for another stage with the same roots.
    Template,
    /// Strings are final.
    Text,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Problem {
    pub pointer: String,
    pub failure: Failure,
    /// The `${…}` in the string that it is about, if it is about one.
    pub culprit: Option<String>,
    /// The cause is `max_bytes`, or the fuel. Nothing after this string was expanded.
    pub too_large: bool,
}

/// Expands each string of `value`, but not its keys. A string with a problem is left as it was.
pub fn expand(
    value: &mut Value,
    roots: &[&str],
    output: Output,
    max_bytes: usize,
    resolve: &mut Resolve,
) -> Vec<Problem> {
    let problems = Vec::new();
    let mut expansion =
        Expansion { roots, output, max_bytes, spent: 0, depth: 0, resolve, problems };
    expansion.walk(value, &Trail::Root);
    expansion.problems
}

/// What a value in template form comes to, as [`Resolved::Value`], or as [`Resolved::Deferred`] if
/// some of it is still not known.
pub fn settle(
    mut value: Value,
    roots: &[&str],
    max_bytes: usize,
    resolve: &mut Resolve,
) -> Result<Resolved, Failure> {
    match expand(&mut value, roots, Output::Template, max_bytes, resolve).into_iter().next() {
        Some(problem) => Err(problem.failure),
        None => Ok(resolved(value, roots)),
    }
}

/// The same for one expression.
pub fn evaluate(
    expression: &Expression,
    roots: &[&str],
    max_bytes: usize,
    resolve: &mut Resolve,
) -> Result<Resolved, Failure> {
    let (output, problems) = (Output::Template, Vec::new());
    Expansion { roots, output, max_bytes, spent: 0, depth: 0, resolve, problems }
        .evaluate(expression, "")
}

/// The part of a value in template form that `path` leads to.
pub fn descend(mut value: &Value, path: &[Segment], roots: &[&str]) -> Result<Resolved, Failure> {
    for (at, segment) in path.iter().enumerate() {
        if value.is_string() && is_open(value, roots) {
            let tokens =
                Token::subscripted(Operand::Open(value.clone()), path[at..].iter().map(Token::key));
            return Ok(Resolved::Deferred(Expression::new(tokens).to_string().into()));
        }
        value = follow(value, std::slice::from_ref(segment))?;
    }
    Ok(resolved(value.clone(), roots))
}

/// Data in template form, whatever the roots.
pub fn escaped(mut value: Value) -> Value {
    escape_strings(&mut value, &|_| true);
    value
}

fn resolved(mut value: Value, roots: &[&str]) -> Resolved {
    if is_open(&value, roots) {
        return Resolved::Deferred(value);
    }
    expand(&mut value, roots, Output::Text, usize::MAX, &mut |_, _| Ok(Resolved::Later));
    Resolved::Value(value)
}

/// Whether a value in template form has anything left to fill in.
pub fn is_open(value: &Value, roots: &[&str]) -> bool {
    let mut is_open = false;
    references(value, roots, &mut |_, _| is_open = true);
    is_open
}

/// Visits each reference, with the pointer of its string. Skips strings that do not parse.
pub fn references(value: &Value, roots: &[&str], visit: &mut dyn FnMut(&Reference, &str)) {
    visit_templates(value, &Trail::Root, &mut |text, trail| {
        let pointer = trail.pointer();
        for part in Template::parse(text, roots).unwrap_or_default().parts {
            match part {
                Part::Text(_) => {}
                Part::Reference(reference) => visit(&reference, &pointer),
                Part::Expression(expression) => {
                    expression.references().into_iter().for_each(|it| visit(it, &pointer));
                    for open in expression.open_values() {
                        references(open, roots, &mut |it, _| visit(it, &pointer));
                    }
                }
            }
        }
    });
}

fn visit_templates(value: &Value, trail: &Trail, visit: &mut dyn FnMut(&str, &Trail)) {
    match value {
        Value::String(text) if text.contains("${") => visit(text, trail),
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                visit_templates(item, &Trail::Index(trail, index), visit);
            }
        }
        Value::Object(map) => {
            for (key, item) in map {
                visit_templates(item, &Trail::Key(trail, key), visit);
            }
        }
        _ => {}
    }
}

struct Expansion<'a, 'r> {
    roots: &'a [&'a str],
    output: Output,
    max_bytes: usize,
    spent: usize,
    /// In how many templates it is.
    depth: usize,
    resolve: &'a mut Resolve<'r>,
    problems: Vec<Problem>,
}

/// A part of a string, once resolved. A value comes with the `${…}` that gave it.
enum Piece {
    Kept(Part),
    Value(Part, Value),
    /// A list or a map in template form.
    Deferred(Part, Value),
}

impl Expansion<'_, '_> {
    fn walk(&mut self, value: &mut Value, trail: &Trail) {
        match value {
            Value::String(text) if text.contains("${") && !self.has_ended() => {
                if let Some(expanded) = self.string(text, &trail.pointer()) {
                    *value = expanded;
                }
            }
            Value::Array(items) => {
                for (index, item) in items.iter_mut().enumerate() {
                    self.walk(item, &Trail::Index(trail, index));
                }
            }
            Value::Object(map) => {
                for (key, item) in map {
                    self.walk(item, &Trail::Key(trail, key));
                }
            }
            _ => {}
        }
    }

    fn string(&mut self, text: &str, pointer: &str) -> Option<Value> {
        let earlier = self.problems.len();
        let mut pieces = Vec::new();
        let template = Template::read(text, self.roots).map_err(|(message, culprit)| {
            self.report(pointer, message.into(), Some(culprit.into()))
        });
        let template = template.ok()?;
        for part in template.parts {
            let written = part.to_string();
            if let Err(why) = self.take(part, pointer, &mut pieces) {
                self.report(pointer, why, Some(written));
            }
            if self.has_ended() {
                return None;
            }
        }
        let value =
            self.join(pieces).map_err(|(why, part)| self.report(pointer, why.into(), Some(part)));
        value.ok().filter(|_| self.problems.len() == earlier)
    }

    fn take(&mut self, part: Part, pointer: &str, pieces: &mut Vec<Piece>) -> Result<(), Failure> {
        let resolved = match &part {
            Part::Text(_) => Resolved::Later,
            Part::Reference(reference) => (self.resolve)(reference, pointer)?,
            Part::Expression(expression) => self.evaluate(expression, pointer)?,
        };
        match resolved {
            Resolved::Later => pieces.push(Piece::Kept(part)),
            Resolved::Value(value) => {
                self.spend(size(&value))?;
                pieces.push(Piece::Value(part, value));
            }
            Resolved::Deferred(value) => {
                self.spend(size(&value))?;
                match value.as_str() {
                    Some(text) => pieces.extend(
                        Template::parse(text, self.roots)?.parts.into_iter().map(Piece::Kept),
                    ),
                    None => pieces.push(Piece::Deferred(part, value)),
                }
            }
            Resolved::Template(inner) => {
                self.spend(inner.parts.iter().map(|it| OVERHEAD + it.to_string().len()).sum())?;
                pieces
                    .extend(inner.parts.is_empty().then(|| Piece::Kept(Part::Text(String::new()))));
                self.deeper(&part, |this| {
                    inner.parts.into_iter().try_for_each(|it| this.take(it, pointer, pieces))
                })?;
            }
        }
        Ok(())
    }

    fn evaluate(&mut self, expression: &Expression, pointer: &str) -> Result<Resolved, Failure> {
        Ok(match expression.evaluate(&mut |operand| self.bind(operand, pointer))? {
            Evaluation::Known(value) => Resolved::Value(value),
            Evaluation::Open(_) if self.output == Output::Text => Resolved::Later,
            Evaluation::Open(rest) => Resolved::Deferred(rest.to_string().into()),
        })
    }

    fn deeper<T>(
        &mut self,
        cause: &dyn std::fmt::Display,
        work: impl FnOnce(&mut Self) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        if self.depth == DEEPEST_TEMPLATE {
            return Err(format!(
                "`{cause}` includes itself, or is more than {DEEPEST_TEMPLATE} templates deep"
            )
            .into());
        }
        self.depth += 1;
        let done = work(self);
        self.depth -= 1;
        done
    }

    /// What is known now of an expression's operand.
    fn bind(&mut self, operand: &Operand, pointer: &str) -> Result<Operand, Failure> {
        let resolved = match operand {
            Operand::Reference(reference) => match (self.resolve)(reference, pointer)? {
                Resolved::Template(inner) => {
                    self.deeper(reference, |this| this.nested(inner.to_string().into(), pointer))?
                }
                resolved => resolved,
            },
            Operand::Open(value) => {
                self.deeper(&"a value", |this| this.nested(value.clone(), pointer))?
            }
            Operand::Data(_) | Operand::Unset(_) => Resolved::Later,
        };
        Ok(match resolved {
            Resolved::Value(value) => self.spend(size(&value)).map(|()| Operand::Data(value))?,
            Resolved::Deferred(value) => match value.as_str().and_then(Reference::read) {
                Some((reference, ""))
                    if self.roots.contains(&&*reference.root) && is_open(&value, self.roots) =>
                {
                    Operand::Reference(reference)
                }
                _ => self.spend(size(&value)).map(|()| Operand::Open(value))?,
            },
            Resolved::Later | Resolved::Template(_) => operand.clone(),
        })
    }

    /// Expands a value that stands inside the string at `pointer`.
    fn nested(&mut self, mut value: Value, pointer: &str) -> Result<Resolved, Failure> {
        // Paid first, or a failure would be free.
        self.spend(size(&value))?;
        let Self { roots, max_bytes, spent, depth, .. } = *self;
        let resolve = &mut |reference: &Reference, _: &str| (self.resolve)(reference, pointer);
        let (output, problems) = (Output::Template, Vec::new());
        let mut inner = Expansion { roots, output, max_bytes, spent, depth, resolve, problems };
        inner.walk(&mut value, &Trail::Root);
        let Expansion { spent, mut problems, .. } = inner;
        self.spent = spent;
        problems.pop().map_or(Ok(()), |problem| Err(problem.failure))?;
        self.spend(size(&value)).map(|()| resolved(value, roots))
    }

    /// An error comes with the `${…}` that it is about.
    fn join(&self, mut pieces: Vec<Piece>) -> Result<Value, (String, String)> {
        let is_root = |root: &str| self.roots.contains(&root);
        if let [Piece::Value(_, value)] = pieces.as_mut_slice() {
            if self.output == Output::Template {
                escape_strings(value, &is_root);
            }
            return Ok(value.take());
        }
        if let [Piece::Deferred(_, value)] = pieces.as_mut_slice() {
            return Ok(value.take());
        }
        let alone = pieces.len() == 1;
        let mut joined = Template::default();
        for piece in pieces {
            match piece {
                Piece::Kept(Part::Text(text)) | Piece::Value(_, Value::String(text)) => {
                    if !text.is_empty() {
                        joined.push_text(&text);
                    }
                }
                Piece::Kept(reference) => joined.parts.push(reference),
                Piece::Value(_, value @ (Value::Bool(_) | Value::Number(_))) => {
                    joined.push_text(&value.to_string());
                }
                Piece::Value(part, value) | Piece::Deferred(part, value) => {
                    let why =
                        format!("`{part}` is {}, which cannot be part of a text", describe(&value));
                    return Err((why, part.to_string()));
                }
            }
        }
        // Its neighbours came to nothing, but the next stage must still make text of it.
        if !alone && matches!(joined.parts.as_slice(), [Part::Reference(_) | Part::Expression(_)]) {
            joined.push_text("");
        }
        Ok(Value::String(match self.output {
            Output::Template => joined.escaped(&is_root),
            Output::Text => joined.unescaped(),
        }))
    }

    fn spend(&mut self, bytes: usize) -> Result<(), Failure> {
        self.spent = self.spent.saturating_add(bytes);
        if self.is_spent() {
            return Err(format!("references expand to more than {} bytes", self.max_bytes).into());
        }
        Ok(())
    }

    fn is_spent(&self) -> bool {
        self.spent > self.max_bytes
    }

    /// Inside another value, only one problem can be told.
    fn has_ended(&self) -> bool {
        self.is_spent() || self.depth > 0 && !self.problems.is_empty()
    }

    fn report(&mut self, pointer: &str, failure: Failure, culprit: Option<String>) {
        if failure.is_runaway {
            self.spent = usize::MAX;
        }
        let problem =
            Problem { pointer: pointer.into(), failure, culprit, too_large: self.is_spent() };
        if self.problems.last() != Some(&problem) {
            self.problems.push(problem);
        }
    }
}

fn escape_strings(value: &mut Value, is_root: &dyn Fn(&str) -> bool) {
    match value {
        Value::String(text) if text.contains("${") => *text = escape(text, is_root),
        Value::Array(items) => items.iter_mut().for_each(|item| escape_strings(item, is_root)),
        Value::Object(map) => map.values_mut().for_each(|item| escape_strings(item, is_root)),
        _ => {}
    }
}

fn size(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len(),
        Value::Array(items) => items.iter().map(|item| OVERHEAD + size(item)).sum(),
        Value::Object(map) => map.iter().map(|(key, item)| OVERHEAD + key.len() + size(item)).sum(),
        _ => OVERHEAD,
    }
}

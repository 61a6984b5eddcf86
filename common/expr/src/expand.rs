//! Fills in the references in every string of a value.

use serde_json::Value;

use crate::pointer::Trail;
use crate::reference::{Reference, describe};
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
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Output {
    /// Strings stay escaped, for another stage with the same roots.
    Template,
    /// Strings are final.
    Text,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub pointer: String,
    pub message: String,
    /// The `${…}` in the string that it is about, if it is about one.
    pub culprit: Option<String>,
    /// The cause is `max_bytes`. Nothing after this string was expanded.
    pub too_large: bool,
}

/// Expands each string of `value`, but not its keys. A string with a problem is left as it was.
///
/// `resolve` is given each reference, with the pointer of the string that holds it.
pub fn expand(
    value: &mut Value,
    roots: &[&str],
    output: Output,
    max_bytes: usize,
    resolve: &mut dyn FnMut(&Reference, &str) -> Result<Resolved, String>,
) -> Vec<Problem> {
    let problems = Vec::new();
    let mut expansion = Expansion { roots, output, max_bytes, spent: 0, resolve, problems };
    expansion.walk(value, &Trail::Root);
    expansion.problems
}

/// Visits each reference, with the pointer of its string. Skips strings that do not parse.
pub fn references(value: &Value, roots: &[&str], visit: &mut dyn FnMut(&Reference, &str)) {
    visit_templates(value, &Trail::Root, &mut |text, trail| {
        let pointer = trail.pointer();
        for part in Template::parse(text, roots).unwrap_or_default().parts {
            if let Part::Reference(reference) = part {
                visit(&reference, &pointer);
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

struct Expansion<'a> {
    roots: &'a [&'a str],
    output: Output,
    max_bytes: usize,
    spent: usize,
    resolve: &'a mut dyn FnMut(&Reference, &str) -> Result<Resolved, String>,
    problems: Vec<Problem>,
}

/// A part of a string, once resolved.
enum Piece {
    Kept(Part),
    Value(Reference, Value),
}

impl Expansion<'_> {
    fn walk(&mut self, value: &mut Value, trail: &Trail) {
        match value {
            Value::String(text) if text.contains("${") && !self.is_spent() => {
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
        let template = Template::read(text, self.roots)
            .map_err(|(message, culprit)| self.report(pointer, message, Some(culprit.into())));
        let value = (self.splice(template.ok()?, pointer, 0, &mut pieces))
            .and_then(|()| self.join(pieces))
            .map_err(|message| {
                // These messages begin with their reference.
                let culprit = message.split('`').nth(1).map(Into::into);
                self.report(pointer, message, culprit);
            });
        value.ok().filter(|_| self.problems.len() == earlier)
    }

    fn splice(
        &mut self,
        template: Template,
        pointer: &str,
        depth: usize,
        pieces: &mut Vec<Piece>,
    ) -> Result<(), String> {
        if template.parts.is_empty() {
            pieces.push(Piece::Kept(Part::Text(String::new())));
        }
        for part in template.parts {
            let Part::Reference(reference) = part else {
                pieces.push(Piece::Kept(part));
                continue;
            };
            match (self.resolve)(&reference, pointer) {
                Ok(Resolved::Later) => pieces.push(Piece::Kept(Part::Reference(reference))),
                Ok(Resolved::Value(value)) => {
                    self.spend(size(&value))?;
                    pieces.push(Piece::Value(reference, value));
                }
                Ok(Resolved::Template(_)) if depth == DEEPEST_TEMPLATE => {
                    return Err(format!(
                        "`{reference}` includes itself, or is more than {depth} templates deep"
                    ));
                }
                Ok(Resolved::Template(inner)) => {
                    self.spend(inner.parts.iter().map(part_size).sum())?;
                    self.splice(inner, pointer, depth + 1, pieces)?;
                }
                // A template may be spliced in many times over: its first fault is enough.
                Err(message) if depth > 0 => return Err(message),
                Err(message) => self.report(pointer, message, Some(reference.to_string())),
            }
        }
        Ok(())
    }

    fn join(&self, mut pieces: Vec<Piece>) -> Result<Value, String> {
        let is_root = |root: &str| self.roots.contains(&root);
        if let [Piece::Value(_, value)] = pieces.as_mut_slice() {
            if self.output == Output::Template {
                escape_strings(value, &is_root);
            }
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
                Piece::Value(reference, value) => {
                    let what = describe(&value);
                    return Err(format!("`{reference}` is {what}, which cannot be part of a text"));
                }
            }
        }
        // Its neighbours came to nothing, but the next stage must still make text of it.
        if !alone && matches!(joined.parts.as_slice(), [Part::Reference(_)]) {
            joined.push_text("");
        }
        Ok(Value::String(match self.output {
            Output::Template => joined.escaped(&is_root),
            Output::Text => joined.unescaped(),
        }))
    }

    fn spend(&mut self, bytes: usize) -> Result<(), String> {
        self.spent = self.spent.saturating_add(bytes);
        if self.is_spent() {
            return Err(format!("references expand to more than {} bytes", self.max_bytes));
        }
        Ok(())
    }

    fn is_spent(&self) -> bool {
        self.spent > self.max_bytes
    }

    fn report(&mut self, pointer: &str, message: String, culprit: Option<String>) {
        let problem =
            Problem { pointer: pointer.into(), message, culprit, too_large: self.is_spent() };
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

fn part_size(part: &Part) -> usize {
    match part {
        Part::Text(text) => text.len(),
        Part::Reference(reference) => OVERHEAD + reference.to_string().len(),
    }
}

//! Text with references in it.

use std::fmt;

use crate::expression::Expression;
use crate::reference::{Reference, split_bare};

const DOLLAR: &str = r#"${"$"}"#;
const NOTHING: &str = r#"${""}"#;
/// Each escape, with the text that it stands for.
const ESCAPES: [(&str, &str); 3] = [("$${", "${"), (DOLLAR, "$"), (NOTHING, "")];
/// The one root that needs no path.
const WHOLE_ROOT: &str = "item";

#[derive(Clone, Debug, PartialEq)]
pub enum Part {
    Text(String),
    Reference(Reference),
    Expression(Expression),
}

impl Part {
    /// Reads the `${…}` that `text` starts with, and gives the text after it.
    pub(crate) fn read<'a>(text: &'a str, roots: &[&str]) -> Result<(Self, &'a str), String> {
        match Reference::read(text) {
            Some((reference, rest)) => Ok((Self::Reference(reference), rest)),
            None => Expression::read(text, roots).map(|(it, rest)| (Self::Expression(it), rest)),
        }
    }
}

/// Text is not escaped.
impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => f.write_str(text),
            Self::Reference(reference) => reference.fmt(f),
            Self::Expression(expression) => expression.fmt(f),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Template {
    pub parts: Vec<Part>,
}

impl Template {
    /// Only `${"`, and with one of `roots` `${ROOT.`, `${ROOT[` and `${item`, start a `${…}` of ours.
    pub fn parse(text: &str, roots: &[&str]) -> Result<Self, String> {
        Self::read(text, roots).map_err(|(message, _)| message)
    }

    /// The same, where an error comes with the `${…}` that it is about.
    pub(crate) fn read<'a>(text: &'a str, roots: &[&str]) -> Result<Self, (String, &'a str)> {
        let mut template = Self::default();
        let mut rest = text;
        while !rest.is_empty() {
            let escape = |&(escape, text)| Some((text, rest.strip_prefix::<&str>(escape)?));
            rest = if let Some((text, after)) = ESCAPES.iter().find_map(escape) {
                template.push_text(text);
                after
            } else if is_ours(rest, &|root| roots.contains(&root)) {
                let (part, after) = Part::read(rest, roots).map_err(|why| (why, opening(rest)))?;
                template.parts.push(part);
                after
            } else if let Some(meant) = near_miss(rest).filter(|meant| roots.contains(meant)) {
                let written: String =
                    rest.split_inclusive('}').take(1).flat_map(str::chars).take(60).collect();
                let message = format!(
                    "`{written}` is not a reference; did you mean `${{{meant}.…}}`, with no spaces? \
                     To keep it as text, write `$${{`"
                );
                return Err((message, opening(rest)));
            } else {
                let next = rest.match_indices('$').map(|(at, _)| at).find(|&at| at > 0);
                let (text, after) = rest.split_at(next.unwrap_or(rest.len()));
                template.push_text(text);
                after
            };
        }
        Ok(template)
    }

    pub(crate) fn push_text(&mut self, text: &str) {
        match self.parts.last_mut() {
            Some(Part::Text(last)) => last.push_str(text),
            _ => self.parts.push(Part::Text(text.into())),
        }
    }

    /// The text that parses back to this, for a reader whose roots are those of `is_root`.
    pub(crate) fn escaped(&self, is_root: &dyn Fn(&str) -> bool) -> String {
        let mut out = String::new();
        let mut text: Option<String> = None;
        let mut flush = |text: Option<String>, next: Option<&Part>| {
            match text.as_deref() {
                None => {}
                Some("") => out.push_str(NOTHING),
                Some(text) => {
                    // Joined to the reference, a last `$` would read as its escape.
                    let body = if next.is_some() { text.trim_end_matches('$') } else { text };
                    out.push_str(&escape(body, is_root));
                    out.push_str(&DOLLAR.repeat(text.len() - body.len()));
                }
            }
            out.extend(next.map(Part::to_string));
        };
        for part in &self.parts {
            match part {
                Part::Text(more) => text.get_or_insert_default().push_str(more),
                other => flush(text.take(), Some(other)),
            }
        }
        flush(text, None);
        out
    }

    /// The text with no escapes, for a reader that expands nothing.
    pub(crate) fn unescaped(self) -> String {
        self.parts.iter().map(Part::to_string).collect()
    }
}

/// Parses back the same with any roots that include those of its references.
impl fmt::Display for Template {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.escaped(&|_| true))
    }
}

/// Up to the first `}` or the end of the line.
fn opening(text: &str) -> &str {
    text.split_inclusive(['}', '\n']).next().unwrap_or_default().trim_end()
}

fn is_ours(text: &str, is_root: &dyn Fn(&str) -> bool) -> bool {
    let Some(inside) = text.strip_prefix("${") else { return false };
    let (root, rest) = split_bare(inside);
    let has_path = match root {
        "" => return rest.starts_with('"'),
        WHOLE_ROOT | "machine" | "machines" => rest.starts_with(['.', '[', '}', ' ', '|']),
        // Scripts have variables of these names, as in `${stack[0]}` and `${stack.length}`.
        "jinja" => ["[\"", "['", "[var.", "[each.", "[spec."].iter().any(|it| rest.starts_with(it)),
        "stack" => {
            let is_named =
                || rest.chars().take(600).take_while(|&it| it != '}').any(|it| it == '/');
            (rest.starts_with('.') || rest.starts_with("[\"")) && is_named()
        }
        _ => rest.starts_with(['.', '[']) || root == "ref" && rest.starts_with("(\""),
    };
    has_path && is_root(root)
}

/// The root that a `${…}` was surely meant to have. Only slips that no other language's text has
/// count, so `${res.body}` and `${{ secrets.X }}` stay text.
fn near_miss(text: &str) -> Option<&'static str> {
    let (written, rest) = split_bare(text.strip_prefix("${")?.trim_start_matches([' ', '\t']));
    if written.len() > 512 || !rest.starts_with(['.', '[']) {
        return None;
    }
    let is_resource = written.split_once('/').is_some_and(|(kind, name)| {
        kind.starts_with(char::is_uppercase)
            && kind.contains(char::is_lowercase)
            && !name.is_empty()
    });
    // `${VAR[0]}` and `${secrets[@]}` are a shell's.
    let is_shell = rest.starts_with('[') && !rest.starts_with("[\"") && !rest.starts_with("['");
    match written.to_lowercase().as_str() {
        _ if is_shell => None,
        _ if is_resource => Some("ref"),
        "var" | "vars" | "vra" | "avr" | "variable" | "variables" => Some("var"),
        "ref" | "refs" | "rfe" => Some("ref"),
        "each" | "eahc" | "ecah" | "aech" | "foreach" => Some("each"),
        word => {
            ["secret", "template"].into_iter().find(|root| strsim::osa_distance(word, root) <= 1)
        }
    }
}

/// Escapes each `${` that would be misread, and no other.
pub(crate) fn escape(text: &str, is_root: &dyn Fn(&str) -> bool) -> String {
    let mut out = String::with_capacity(text.len());
    let mut copied = 0;
    for (at, _) in text.match_indices("${") {
        let (before, rest) = text.split_at(at);
        if before.ends_with('$') || is_ours(rest, is_root) || near_miss(rest).is_some_and(is_root) {
            out.push_str(&before[copied..]);
            out.push('$');
            copied = at;
        }
    }
    out + &text[copied..]
}

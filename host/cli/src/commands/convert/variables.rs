//! Compose's `${NAME:-default}`, from the environment and `.env`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use delonix_model::{Code, Diagnostic};
use delonix_yaml::YamlDocument;
use serde_json::Value;

/// The Secret that reads `.env`.
pub const SECRET: &str = "dotenv";
/// Stand for the two ends of a reference of our own, until the rest of the text has been escaped.
const ENDS: [char; 2] = ['\u{E000}', '\u{E001}'];
const DEEPEST: usize = 16;

pub struct ComposeVariables {
    file: BTreeMap<String, String>,
    pub unset: BTreeSet<String>,
    /// A container's variable refers to `SECRET`.
    pub has_secrets: bool,
}

impl ComposeVariables {
    pub fn beside(folder: &Path) -> Result<Self, Diagnostic> {
        let file = read(folder, ".env").map_err(|it| Diagnostic::new(Code::Unreadable, it))?;
        Ok(Self { file, unset: BTreeSet::new(), has_secrets: false })
    }

    /// Every scalar but a boolean becomes text, as it is written, in which `${` is no reference of ours.
    pub fn fill(&mut self, document: &YamlDocument) -> Result<Value, Diagnostic> {
        self.walk(&document.value, "", document)
    }

    fn walk(
        &mut self,
        value: &Value,
        pointer: &str,
        document: &YamlDocument,
    ) -> Result<Value, Diagnostic> {
        let steps = Vec::from_iter(pointer.split('/').skip(1));
        let is_variable = matches!(steps[..], ["services", _, "environment", _]);
        let child = |name: &str| delonix_expr::child_pointer(pointer, name);
        let text = match value {
            Value::Array(items) => {
                return items
                    .iter()
                    .enumerate()
                    .map(|(at, it)| self.walk(it, &child(&at.to_string()), document))
                    .collect();
            }
            Value::Object(fields) => {
                // An extension counts only where an alias has copied it.
                let kept = fields.iter().filter(|(name, _)| {
                    !(name.starts_with("x-") && matches!(steps[..], [] | [_, _]))
                });
                return kept
                    .map(|(name, it)| Ok((name.clone(), self.walk(it, &child(name), document)?)))
                    .collect();
            }
            // A variable with no value takes that of its name, if there is one.
            Value::Null if is_variable => {
                match steps.last().filter(|name| self.get(name).is_some()) {
                    Some(name) => format!("${{{name}}}"),
                    None => return Ok(Value::Null),
                }
            }
            Value::String(name)
                if is_variable
                    && steps.last().is_some_and(|it| it.parse::<usize>().is_ok())
                    && !name.contains('=')
                    && self.get(name).is_some() =>
            {
                format!("{name}=${{{name}}}")
            }
            Value::String(text) => text.clone(),
            Value::Number(number) => {
                let written = document
                    .map
                    .span(pointer)
                    .and_then(|span| document.map.source().text().get(span));
                written
                    .filter(|it| delonix_yaml::scalar(it) == *value)
                    .map_or(number.to_string(), Into::into)
            }
            other => return Ok(other.clone()),
        };
        let may_refer = is_variable
            || matches!(
                steps[..],
                ["services", _, "command" | "entrypoint", ..]
                    | ["services", _, "healthcheck", "test", ..]
            );
        let filled = self
            .text(&text, may_refer, DEEPEST)
            .map_err(|it| Diagnostic::new(Code::BadDocument, it).at(document.map.value(pointer)))?;
        let [open, close] = ENDS.map(String::from);
        Ok(filled
            .replace("${", "$${")
            .replace(&format!("${open}"), &format!("${{\"$\"}}{open}"))
            .replace(&open, "${")
            .replace(&close, "}")
            .into())
    }

    fn get(&self, name: &str) -> Option<String> {
        std::env::var(name).ok().or_else(|| self.file.get(name).cloned())
    }

    /// With `may_refer`, a value of `.env` is not copied, since it may be a password.
    fn text(&mut self, mut rest: &str, may_refer: bool, depth: usize) -> Result<String, String> {
        let depth = depth.checked_sub(1).ok_or("its variables are nested too deeply")?;
        let name_ends = |text: &str| {
            text.find(|it: char| !it.is_ascii_alphanumeric() && it != '_').unwrap_or(text.len())
        };
        let mut text = String::new();
        while let Some((before, after)) = rest.split_once('$') {
            text += before;
            let (inside, after) = match after.strip_prefix('{') {
                Some(inner) => closed(inner).ok_or("a `${` is never closed")?,
                None if after.starts_with(|it: char| it.is_ascii_alphabetic() || it == '_') => {
                    after.split_at(name_ends(after))
                }
                None => {
                    text.push('$');
                    rest = after.strip_prefix('$').unwrap_or(after);
                    continue;
                }
            };
            let (name, modifier) = inside.split_at(name_ends(inside));
            let value = self.get(name).filter(|it| !(modifier.starts_with(':') && it.is_empty()));
            let (sign, word) = modifier
                .strip_prefix(':')
                .unwrap_or(modifier)
                .split_at_checked(1)
                .unwrap_or_default();
            text += &match (sign, value) {
                _ if name.is_empty()
                    || !matches!(sign, "-" | "+" | "?") && !modifier.is_empty() =>
                {
                    return Err(format!("`${{{inside}}}` is not a variable"));
                }
                ("-", None) | ("+", Some(_)) => self.text(word, may_refer, depth)?,
                ("?", None) => return Err(format!("the variable {name} is not set: {word}")),
                (_, None) => {
                    self.unset.extend(sign.is_empty().then(|| name.into()));
                    String::new()
                }
                (_, Some(value)) if std::env::var_os(name).is_some() => value,
                (_, Some(value)) if may_refer && !value.is_empty() => {
                    self.has_secrets = true;
                    format!("{}secret.{SECRET}.{name}{}", ENDS[0], ENDS[1])
                }
                (_, Some(value)) => value,
            };
            rest = after;
            if text.len() > 1 << 20 {
                return Err("it grows past 1 MiB".into());
            }
        }
        Ok(text + rest)
    }
}

/// Empty if there is no such file.
fn read(folder: &Path, name: &str) -> Result<BTreeMap<String, String>, String> {
    let path = folder.join(name);
    let bytes = if path.is_file() { std::fs::read(path) } else { Ok(Vec::new()) };
    delonix_env_file::parse(name, bytes.map_err(|error| format!("cannot read {name}: {error}"))?)
}

/// A line for each value of a file in which compose may see a variable. Here none is expanded.
pub fn unexpanded(folder: &Path, name: &str) -> Vec<String> {
    let values = read(folder, name).unwrap_or_default().into_iter().filter(|it| it.1.contains('$'));
    values.map(|(key, _)| format!("any variable inside the value of {key} in {name}")).collect()
}

/// What is before the brace that closes an open one, and what is after it.
fn closed(text: &str) -> Option<(&str, &str)> {
    let mut open = 1;
    let end = text.find(|letter| {
        open += i64::from(letter == '{') - i64::from(letter == '}');
        open == 0
    })?;
    Some((text.get(..end)?, text.get(end + 1..)?))
}

//! INI: `[section]` and `key = value`. A comment starts with `#` or `;`, after a space or first on its line.

use std::ops::Range;

use delonix_sdk::prelude::*;
use delonix_shared_edit::{join, lines};
use delonix_shared_machine::check_line;

use crate::format::{Format, Setting};

pub struct Ini;

/// Gives the value as text.
pub fn check(key: &[&str], value: &Value) -> Result<String> {
    if key.len() > 2
        || key.iter().any(|name| name.contains(['=', '[', ']']) || name.starts_with(['#', ';']))
    {
        return Err(Error::invalid(
            "in INI, `key` is a key or a section and a key, with no `=`, `[` or `]`",
        )
        .field("key")
        .help("if a name has a dot, write `key: [SECTION, KEY]`"));
    }
    match value {
        Value::String(text) => check_line("value", text).map(|()| text.clone()),
        Value::Bool(_) | Value::Number(_) => Ok(value.to_string()),
        _ => Err(Error::invalid("in INI, `value` is text, a number or a boolean").field("value")),
    }
}

fn header(line: &str) -> Option<&str> {
    Some(line.trim().strip_prefix('[')?.split_once(']')?.0.trim())
}

fn name_of(line: &str) -> Option<&str> {
    line.split_once('=').map(|it| it.0.trim()).filter(|name| !name.starts_with(['#', ';']))
}

fn value_span(line: &str) -> Range<usize> {
    let after = line.split_once('=').map_or("", |it| it.1);
    let start = line.len() - after.trim_start_matches([' ', '\t']).len();
    let rest = &line[start..];
    let quoted = rest.strip_prefix('"').and_then(|it| it.find('"')).map_or(0, |end| end + 2);
    let comments =
        [" #", " ;", "\t#", "\t;"].into_iter().filter_map(|mark| rest[quoted..].find(mark));
    start..start + rest[..comments.min().map_or(rest.len(), |at| quoted + at)].trim_end().len()
}

/// The places of the lines of a section, with its header; or of those above the first.
fn section(lines: &[String], wanted: Option<&str>) -> Vec<usize> {
    let mut current = None;
    let is_in = |&at: &usize| {
        current = header(&lines[at]).or(current);
        current == wanted
    };
    (0..lines.len()).filter(is_in).collect()
}

/// A value may go on in lines that are indented further.
fn continues(line: &str, next: &str) -> bool {
    let indent = |line: &str| line.len() - line.trim_start().len();
    indent(next) > indent(line) && !next.trim().is_empty() && !next.trim().starts_with(['#', ';'])
}

fn split<'a>(key: &[&'a str]) -> (Option<&'a str>, &'a str) {
    (key.first().copied().filter(|_| key.len() > 1), key.last().copied().unwrap_or_default())
}

fn find(lines: &[String], key: &[&str]) -> Result<Option<usize>> {
    let (wanted, name) = split(key);
    for at in section(lines, wanted) {
        let has_colon = lines[at]
            .trim_start()
            .strip_prefix(name)
            .is_some_and(|it| it.trim_start().starts_with(':'));
        let goes_on = name_of(&lines[at]) == Some(name)
            && lines.get(at + 1).is_some_and(|next| continues(&lines[at], next));
        if has_colon || goes_on {
            return Err(Error::failed(format!(
                "line {} sets `{name}` by a colon, or over several lines",
                at + 1
            )));
        }
    }
    match Vec::from_iter(
        section(lines, wanted).into_iter().filter(|&at| name_of(&lines[at]) == Some(name)),
    )[..]
    {
        [] => Ok(None),
        [only] => Ok(Some(only)),
        [first, second, ..] => Err(Error::failed(format!(
            "the lines {} and {} both set `{name}`",
            first + 1,
            second + 1
        ))),
    }
}

impl Format for Ini {
    fn get(&self, text: &str, key: &[&str]) -> Result<Option<Setting>> {
        let lines = lines(text);
        if let Some(line) = find(&lines, key)?.map(|at| &lines[at]) {
            return Ok(Some(Setting {
                value: line[value_span(line)].into(),
                written: Some(line.clone()),
            }));
        }
        let own = if let [name] = key { section(&lines, Some(name)) } else { Vec::new() };
        let rest = own.iter().skip(1).map(|&at| lines[at].trim()).filter(|line| !line.is_empty());
        Ok((!own.is_empty())
            .then(|| Setting { value: rest.map(|line| (line, "")).collect(), written: None }))
    }

    fn set(&self, text: &str, key: &[&str], setting: &Setting) -> Result<String> {
        let (mut lines, (wanted, name)) = (lines(text), split(key));
        let value = setting.value.as_str().unwrap_or_default();
        if let Some(at) = find(&lines, key)? {
            let (line, span) = (lines[at].clone(), value_span(&lines[at]));
            lines[at] = setting
                .written
                .clone()
                .unwrap_or([&line[..span.start], value, &line[span.end..]].concat());
            return Ok(join(&lines));
        }
        let is_tight = lines
            .iter()
            .find(|line| name_of(line).is_some())
            .is_some_and(|line| !line.contains(" ="));
        let line = if is_tight { format!("{name}={value}") } else { format!("{name} = {value}") };
        let is_used = |at: &usize| name_of(&lines[*at]).or(header(&lines[*at])).is_some();
        match (section(&lines, wanted).into_iter().rfind(is_used), wanted) {
            (Some(mut last), _) => {
                last += lines[last + 1..]
                    .iter()
                    .take_while(|it| header(&lines[last]).is_none() && continues(&lines[last], it))
                    .count();
                lines.insert(last + 1, line);
            }
            (None, Some(wanted)) => lines.extend([format!("[{wanted}]"), line]),
            (None, None) => lines.insert(0, line),
        }
        Ok(join(&lines))
    }

    fn remove(&self, text: &str, key: &[&str]) -> Result<String> {
        let mut lines = lines(text);
        let own_header =
            || lines.iter().position(|line| key.len() == 1 && header(line) == key.first().copied());
        if let Some(at) = find(&lines, key)?.or_else(own_header) {
            lines.remove(at);
        }
        Ok(join(&lines))
    }
}

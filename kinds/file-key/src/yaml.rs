//! YAML. An entry of a block map is found by its indentation, and the parser then verifies that an
//! edit has changed that entry alone.

use std::ops::Range;

use delonix_sdk::prelude::*;
use delonix_shared_edit::{join, lines};

use crate::format::{Format, Setting, look_up};

pub struct Yaml;

fn parse(text: &str) -> Result<Value> {
    let unreadable = |error: delonix_yaml::Error| {
        Error::failed(format!("it is not YAML that can be edited: {}", error.message))
    };
    let source = delonix_yaml::Source::decode("", text.into()).map_err(unreadable)?;
    let mut documents = delonix_yaml::parse(&source, &Default::default());
    match (documents.next().transpose().map_err(unreadable)?, documents.next()) {
        (first, None) => Ok(first.map(|it| it.value).unwrap_or_default()),
        _ => Err(Error::failed("it has more than one document")),
    }
}

fn flow(value: &Value) -> String {
    let plain = delonix_yaml::to_string(value);
    let is_one_word = value.is_string() && !plain.trim_end().contains('\n');
    if is_one_word { plain.trim_end().into() } else { value.to_string() }
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start_matches(' ').len()
}

fn has_content(line: &str) -> bool {
    !(line.trim().is_empty()
        || line.trim_start().starts_with('#')
        || line.starts_with("---")
        || line.starts_with("..."))
}

struct BlockEntry {
    lines: Range<usize>,
    /// Where the value starts on the first of them, just after the colon.
    value: usize,
}

/// The entries on the way to the key, as far as they are there.
fn walk(lines: &[String], key: &[&str]) -> Vec<BlockEntry> {
    let (mut entries, mut within) = (Vec::new(), 0..lines.len());
    for name in key {
        let used = Vec::from_iter(within.clone().filter(|&at| has_content(&lines[at])));
        let Some(depth) = used.first().map(|&at| indent(&lines[at])) else { break };
        let colon = |line: &str| {
            let spellings = [name.to_string(), format!("'{name}'"), json!(name).to_string()];
            let rest = spellings.iter().find_map(|it| {
                line.get(depth..)?.strip_prefix(it)?.trim_start().strip_prefix(':')
            })?;
            (indent(line) == depth && rest.chars().next().is_none_or(char::is_whitespace))
                .then_some(line.len() - rest.len())
        };
        let Some((first, value)) = used.iter().find_map(|&at| Some((at, colon(&lines[at])?)))
        else {
            break;
        };
        let is_part =
            |&&at: &&usize| indent(&lines[at]) > depth || lines[at].trim_start().starts_with("- ");
        let last =
            used.iter().filter(|&&at| at > first).take_while(is_part).last().unwrap_or(&first);
        within = first + 1..last + 1;
        entries.push(BlockEntry { lines: first..last + 1, value });
    }
    entries
}

/// The comment at the end of an entry's first line, with the spaces before it.
fn comment_of(line: &str) -> &str {
    let mut starts = line.match_indices(" #").map(|(at, _)| line[..at].trim_end().len());
    let whole = parse(line).ok();
    starts
        .find(|&at| whole.is_some() && parse(&line[..at]).ok() == whole)
        .map_or("", |at| &line[at..])
}

/// Fails unless `edited` is `text` with just the key changed. No value removes it.
fn verified(text: &str, edited: String, key: &[&str], value: Option<&Value>) -> Result<String> {
    let (mut expected, mut found) = (parse(text)?, parse(&edited).unwrap_or(Value::Bool(false)));
    let is_as_asked = look_up(&found, key).is_ok_and(|it| it == value);
    if is_as_asked && look_up(&expected, key).is_ok() {
        for root in [&mut expected, &mut found] {
            *key.iter().fold(root, |parent, name| &mut parent[name]) = Value::Null;
        }
    }
    match is_as_asked && expected == found {
        true => Ok(edited),
        false => Err(Error::failed(
            "the key is inside `{…}` or has an anchor, and cannot be edited alone",
        )),
    }
}

impl Format for Yaml {
    fn get(&self, text: &str, key: &[&str]) -> Result<Option<Setting>> {
        let (root, lines) = (parse(text)?, lines(text));
        let written = walk(&lines, key)
            .get(key.len() - 1)
            .map(|it| lines[it.lines.clone()].join("\n").split_off(it.value));
        Ok(look_up(&root, key)?.map(|value| Setting { value: value.clone(), written }))
    }

    fn set(&self, text: &str, key: &[&str], setting: &Setting) -> Result<String> {
        let mut lines = lines(text);
        let (entries, value) = (walk(&lines, key), flow(&setting.value));
        if let Some(entry) = entries.get(key.len() - 1) {
            let first = &lines[entry.lines.start];
            let written =
                setting.written.clone().unwrap_or_else(|| format!(" {value}{}", comment_of(first)));
            let line = format!("{}{written}", &first[..entry.value]);
            lines.splice(entry.lines.clone(), [line]);
        } else {
            let parent = entries.last().map(|it| it.lines.clone());
            let mut siblings = parent
                .clone()
                .map_or(0..lines.len(), |it| it.start + 1..it.end)
                .filter(|&at| has_content(&lines[at]));
            let below = parent.as_ref().map_or(0, |it| indent(&lines[it.start]) + 2);
            let depth = siblings.next().map_or(below, |at| indent(&lines[at]));
            let names = key[entries.len()..].iter().enumerate();
            let new = names.map(|(level, name)| {
                format!("{}{}:", " ".repeat(depth + 2 * level), flow(&json!(name)))
            });
            let new = format!("{} {value}", Vec::from_iter(new).join("\n"));
            let end = lines.iter().rposition(|it| it.starts_with("...")).unwrap_or(lines.len());
            lines.insert(parent.map_or(end, |it| it.end), new);
        }
        verified(text, join(&lines), key, Some(&setting.value))
    }

    fn remove(&self, text: &str, key: &[&str]) -> Result<String> {
        let mut lines = lines(text);
        if let Some(entry) = walk(&lines, key).get(key.len() - 1) {
            lines.drain(entry.lines.clone());
        }
        verified(text, join(&lines), key, None)
    }
}

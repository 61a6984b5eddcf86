//! `.env` files. Nothing in one is expanded, and no message quotes it.

use std::collections::BTreeMap;

use delonix_sdk::prelude::*;
use delonix_yaml::Source;

/// A missing file is transient: `validate` may run where it is not kept.
pub fn read(path: &str) -> Result<BTreeMap<String, String>> {
    let bytes =
        files::read(path)?.ok_or_else(|| Error::transient(format!("{path} does not exist")))?;
    let at = |line: usize, problem: &str| Error::invalid(format!("{path}:{line}: {problem}"));
    let source =
        Source::decode(path, bytes).map_err(|error| at(error.place.line, &error.message))?;
    let (mut values, mut lines) = (BTreeMap::new(), source.text().lines().zip(1..));
    while let Some((line, number)) = lines.next() {
        let line = line.trim_start();
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        let assignment = line.strip_prefix("export ").unwrap_or(line);
        let (key, rest) =
            assignment.split_once('=').ok_or_else(|| at(number, "the line is not KEY=value"))?;
        let key = key.trim();
        if key.is_empty() || !key.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c)) {
            return Err(at(number, "a key is made of letters, digits, `.`, `_` and `-`"));
        }
        let value = value(rest, &mut lines.by_ref().map(|(line, _)| line))
            .map_err(|problem| at(number, problem))?;
        if values.insert(key.into(), value).is_some() {
            return Err(at(number, &format!("`{key}` is set a second time")));
        }
    }
    Ok(values)
}

/// A quoted value may go on over the `following` lines.
fn value<'a>(
    rest: &'a str,
    following: &mut impl Iterator<Item = &'a str>,
) -> Result<String, &'static str> {
    let mut characters = rest.trim_start().chars();
    let quote = match characters.next() {
        Some(quote @ ('"' | '\'')) => quote,
        Some('“' | '‘') => {
            return Err("the value starts with a curly quote; use a straight one");
        }
        _ => {
            let comment = [" #", "\t#"].iter().filter_map(|mark| rest.find(mark)).min();
            return Ok(rest.split_at(comment.unwrap_or(rest.len())).0.trim().into());
        }
    };
    let mut value = String::new();
    loop {
        match characters.next() {
            None => {
                characters = following.next().ok_or("the quote is never closed")?.chars();
                value.push('\n');
            }
            Some('\\') if quote == '"' => match characters.next() {
                Some('n') => value.push('\n'),
                Some('r') => value.push('\r'),
                Some('t') => value.push('\t'),
                Some(escaped @ ('"' | '\\' | '$')) => value.push(escaped),
                other => value.extend(['\\'].into_iter().chain(other)),
            },
            Some(character) if character != quote => value.push(character),
            Some(_) => break,
        }
    }
    match characters.as_str().trim_start().chars().next() {
        None | Some('#') => Ok(value),
        Some(_) => Err("there is text after the closing quote"),
    }
}

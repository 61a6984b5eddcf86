//! `.env` files. Nothing in one is expanded, and no message quotes it.

use std::collections::BTreeMap;

/// An error starts with the file's `path`.
pub fn parse(path: &str, bytes: Vec<u8>) -> Result<BTreeMap<String, String>, String> {
    let at = |line: usize, problem: &str| format!("{path}:{line}: {problem}");
    let unreadable = || format!("{path} is not UTF-8 text; save it as UTF-8");
    let text = decode(bytes).filter(|text| !text.contains('\0')).ok_or_else(unreadable)?;
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    // Files joined by `cat` keep their marks, each at the start of a line.
    let lines = text.lines().map(|line| line.trim_start_matches('\u{FEFF}'));
    let (mut values, mut lines) = (BTreeMap::new(), lines.zip(1..));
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

/// `encoding_rs` would add 150 kB of tables to each component that reads such a file.
fn decode(bytes: Vec<u8>) -> Option<String> {
    let unit = match bytes[..] {
        [0xFF, 0xFE, ..] => u16::from_le_bytes,
        [0xFE, 0xFF, ..] => u16::from_be_bytes,
        _ => return String::from_utf8(bytes).ok(),
    };
    let (units, []) = bytes.as_chunks() else { return None };
    String::from_utf16(&Vec::from_iter(units.iter().copied().map(unit))).ok()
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

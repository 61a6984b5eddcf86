//! Keeping secrets out of errors, which quote manifests and pass on what Kinds and servers say.

use std::ops::Range;
use std::sync::LazyLock;

use delonix_expr::{Part, Template, child_pointer};
use delonix_yaml::Place;
use regex::Regex;
use serde_json::Value;

use crate::diagnostic::{Diagnostic, Errors};
use crate::schema::Marks;
use crate::scrubber::Scrubber;

/// The first words of the references in a manifest.
pub const ROOTS: &[&str] = &["var", "ref", "secret", "each", "template", "jinja", "stack"];
const BLANK: char = '•';

/// Before a document is understood, only its words can tell that it may hold a secret.
pub fn speaks_of_secrets(text: &str) -> bool {
    static WORDS: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new("(?i-u)secret|sensitive|password|token|bearer|stateKey").ok());
    WORDS.as_ref().is_none_or(|words| words.is_match(text))
}

/// Pointers to the values of a document that are known to be no secrets. `marks` are its spec's.
pub fn open_values(document: &Value, marks: Option<&Marks>) -> Vec<String> {
    let mut open = Vec::from(["/apiVersion", "/kind"].map(String::from));
    for key in ["name", "namespace", "when", "movedFrom", "dependsOn"] {
        let items = 0..document["metadata"][key].as_array().map_or(0, Vec::len);
        open.extend(items.map(|index| format!("/metadata/{key}/{index}")));
        open.extend(document["metadata"][key].is_string().then(|| format!("/metadata/{key}")));
    }
    let spec = if document["spec"].is_object() { &document["spec"] } else { document };
    marks.into_iter().for_each(|marks| leaves(spec, "/spec", marks, &mut open));
    open
}

/// Only a field that the schema lists, and that holds no free text such as a variable or an argument.
fn leaves(value: &Value, pointer: &str, marks: &Marks, open: &mut Vec<String>) {
    match value {
        _ if marks.sensitive => {}
        Value::Object(map) => {
            for (key, value) in map.iter().filter(|(key, _)| *key != "value") {
                let Some(marks) = marks.fields.get(key) else { continue };
                leaves(value, &child_pointer(pointer, key), marks, open);
            }
        }
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate().filter(|(_, it)| !it.is_string()) {
                leaves(item, &format!("{pointer}/{index}"), marks.child("0"), open);
            }
        }
        Value::String(text) if text.contains(['=', ' ']) || text.contains("://") => {}
        _ => open.push(pointer.into()),
    }
}

/// The place with its line's values blanked out. Keys, references and columns stay.
pub fn masked(place: Place) -> Place {
    masked_but(place, &[])
}

/// The same, but for these spans of the source, which are sorted.
pub fn masked_but(place: Place, open: &[Range<usize>]) -> Place {
    let references = references(&place.text);
    let is_open = |at: usize| {
        let byte = place.text_start + at;
        let before = &open[..open.partition_point(|span| span.start <= byte)];
        before.last().is_some_and(|span| span.contains(&byte))
            || references.iter().any(|span| span.contains(&at))
    };
    let blanked = blank_values(&place.text);
    let pick = |((at, plain), blanked)| if is_open(at) { plain } else { blanked };
    Place { text: place.text.char_indices().zip(blanked.chars()).map(pick).collect(), ..place }
}

fn blank_values(line: &str) -> String {
    let is_mark = |c: char| " \t{}[],".contains(c);
    let mut is_quoted = false;
    let mut mask = |word: &str| {
        let name = word.trim_end_matches(is_mark).strip_suffix(':').map(|it| it.trim_matches('"'));
        let is_key = !is_quoted && name.is_some_and(|it| it.chars().all(is_name_char));
        is_quoted ^= word.matches(['"', '\'']).count() % 2 == 1;
        let shown = |c| if is_key || word == "- " || is_mark(c) && !is_quoted { c } else { BLANK };
        word.chars().map(shown).collect::<String>()
    };
    line.split_inclusive(is_mark).map(&mut mask).collect()
}

/// Each `${…}` that is a reference, or a misspelt one.
fn references(line: &str) -> Vec<Range<usize>> {
    let span = |(start, _)| {
        let end = start + line.get(start..)?.find('}')? + 1;
        match Template::parse(&line[start..end], ROOTS).as_ref().map(|it| &it.parts[..]) {
            Ok([Part::Reference(_)]) => Some(start..end),
            Err(_) if line[start + 2..end - 1].trim().chars().all(is_name_char) => Some(start..end),
            _ => None,
        }
    };
    line.match_indices("${").filter_map(span).collect()
}

fn is_name_char(letter: char) -> bool {
    letter.is_alphanumeric() || "._-/".contains(letter)
}

pub fn mask(error: Diagnostic) -> Diagnostic {
    let place = error.place.clone().map(|place| masked(*place));
    error.at(place)
}

pub fn scrub(errors: Errors, scrubber: &Scrubber) -> Errors {
    let scrub = |mut error: Diagnostic| {
        error.message = scrubber.scrub(&error.message).into();
        error.help = error.help.map(|help| scrubber.scrub(&help).into());
        if let Some(place) = &mut error.place {
            let secrets = scrubber.spans(&place.text);
            let pick = |(at, c)| if secrets.iter().any(|it| it.contains(&at)) { BLANK } else { c };
            place.text = place.text.char_indices().map(pick).collect();
        }
        error
    };
    errors.into_iter().map(scrub).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_and_references_stay_and_values_go() {
        let text = |text: &str| {
            masked(Place {
                file: String::new(),
                line: 1,
                column: 1,
                width: 1,
                text: text.into(),
                offset: 0,
                text_start: 0,
            })
            .text
        };
        assert_eq!(
            text("  - data: { user: a:b, pin: 1234 }"),
            "  - data: { user: •••, pin: •••• }"
        );
        assert_eq!(text("a: 'x${var.b}${HOME}'"), "a: ••${var.b}••••••••");
        assert_eq!(text("pass: 'one two: three'"), "pass: ••••••••••••••••");
    }
}

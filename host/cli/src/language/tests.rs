use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use delonix_plan::Reason;

use super::*;

/// Written alike in both languages.
const ALIKE: &[&str] = &["ID", "Id", "KIND", "Kind", "APIVERSION", "NAMESPACE"];

fn sources(dir: &Path) -> String {
    let read = |path: &Path| match path.is_dir() {
        true => sources(path),
        false if path.ends_with("tests.rs") => String::new(),
        false => fs::read_to_string(path).unwrap(),
    };
    fs::read_dir(dir).unwrap().map(|entry| read(&entry.unwrap().path())).collect()
}

/// The string literal at the start of `code`.
fn literal(code: &str) -> Option<String> {
    serde_json::Deserializer::from_str(code).into_iter().next()?.ok()
}

#[track_caller]
fn assert_translates(table: &'static str, used: &BTreeSet<String>) {
    let known: BTreeSet<_> = pairs(table).map(|(english, _)| english.to_owned()).collect();
    let [missing, unused] = [used - &known, &known - used];
    assert!(missing.is_empty() && unused.is_empty(), "missing {missing:#?}, unused {unused:#?}");
    assert_eq!(known.len(), table.lines().count(), "a line is repeated, or has no ` => `");
    for (english, portuguese) in pairs(table) {
        assert!(!portuguese.trim().is_empty(), "{english}");
        assert_eq!(english == portuguese, ALIKE.contains(&english), "{english}");
        assert_eq!(english.matches("{}").count(), portuguese.matches("{}").count(), "{english}");
    }
}

#[test]
fn every_phrase_is_translated_and_every_translation_is_used() {
    let code = sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"));
    let calls = code.match_indices("tr(").filter(|&(at, _)| {
        let before = &code[..at];
        !before.ends_with(|c: char| c.is_alphanumeric() || c == '_') && !before.ends_with("fn ")
    });
    let phrase = |(at, call): (usize, &str)| {
        let rest = &code[at + call.len()..];
        literal(rest).unwrap_or_else(|| panic!("no one-line literal: {:?}", rest.lines().next()))
    };
    assert_translates(WORDS, &calls.map(phrase).collect());
}

#[test]
fn a_reason_keeps_its_names_and_other_prose_is_left_alone() {
    assert_eq!(in_portuguese(&Reason::MovedFrom("File/a".into())), "era File/a");
    assert_eq!(in_portuguese(&Reason::Other("it was File/a".into())), "it was File/a");
}

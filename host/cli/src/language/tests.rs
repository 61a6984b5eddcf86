use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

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
fn every_reason_of_the_planner_is_translated() {
    let planner = include_str!("../../../plan/src/decide.rs");
    let unnamed = |text: &str| match (text.split_once('{'), text.rsplit_once('}')) {
        (Some((before, _)), Some((_, after))) => format!("{before}{{}}{after}"),
        _ => text.into(),
    };
    let literals = planner.split('"').skip(1).step_by(2);
    // A changed id becomes part of an error's message, and those stay English.
    let is_reason = |text: &&str| text.split(' ').count() > 2 && !text.starts_with("its id was");
    let loss = include_str!("../../../../kinds/volume/src/lib.rs").split('"');
    let loss = loss.filter(|text| text.ends_with("will be deleted"));
    assert_translates(REASONS, &literals.filter(is_reason).chain(loss).map(unnamed).collect());
}

#[test]
fn a_reason_keeps_its_names_and_other_prose_is_left_alone() {
    assert_eq!(portuguese_reason("it was File/a").unwrap(), "era File/a");
    assert_eq!(
        portuguese_reason("`a`, `b` cannot change in place").unwrap(),
        "não é possível mudar `a`, `b` no lugar"
    );
    assert_eq!(portuguese_reason("it was made a moment ago"), None);
}

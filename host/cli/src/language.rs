//! The language of what people read. In `language/`, a line is `English => translation`.

use std::collections::HashMap;
use std::fmt::Display;
use std::sync::{LazyLock, OnceLock};

use clap::ValueEnum;

const WORDS: &str = include_str!("language/words.pt.txt");
const REASONS: &str = include_str!("language/reasons.pt.txt");

static CHOSEN: OnceLock<Language> = OnceLock::new();

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
pub enum Language {
    #[default]
    En,
    Pt,
}

impl Language {
    /// The locale has no say, since scripts read the output.
    pub fn choose(flag: Option<&str>) {
        let inherited = || {
            let tag = std::env::var("DELONIX_LANG").ok()?;
            Self::from_str(tag.split(['_', '-', '.']).next()?, true).ok()
        };
        let named = flag.and_then(|flag| Self::from_str(flag, true).ok());
        _ = CHOSEN.set(named.or_else(inherited).unwrap_or_default());
    }

    pub fn current() -> Self {
        CHOSEN.get().copied().unwrap_or_default()
    }
}

fn pairs(table: &'static str) -> impl Iterator<Item = (&'static str, &'static str)> {
    table.lines().filter_map(|line| line.split_once(" => "))
}

/// Takes a literal, so that a test can find it and ask for its translation.
pub fn tr(english: &'static str) -> &'static str {
    static PORTUGUESE: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| pairs(WORDS).collect());
    match Language::current() {
        Language::En => english,
        Language::Pt => PORTUGUESE.get(english).copied().unwrap_or(english),
    }
}

/// Puts a value in the place of a phrase's `{}`.
pub fn fill(phrase: &str, value: impl Display) -> String {
    phrase.replacen("{}", &value.to_string(), 1)
}

/// The planner writes English, which JSON keeps. Its reasons are recognised here; a Kind's stay.
pub fn reason(english: &str) -> String {
    let translated = (Language::current() == Language::Pt).then(|| portuguese_reason(english));
    translated.flatten().unwrap_or_else(|| english.into())
}

fn portuguese_reason(reason: &str) -> Option<String> {
    pairs(REASONS).find_map(|(english, portuguese)| {
        let Some((before, after)) = english.split_once("{}") else {
            return (english == reason).then(|| portuguese.into());
        };
        let names = reason.strip_prefix(before)?.strip_suffix(after)?;
        let is_prose = names.split(", ").any(|name| name.contains(' '));
        (!is_prose).then(|| fill(portuguese, names))
    })
}

#[cfg(test)]
mod tests;

//! Keeping secrets out of errors, which quote manifests and pass on what Kinds and servers say.

use delonix_plan::{Diagnostic, Errors};
use delonix_sandbox::Scrubber;
use delonix_yaml::Place;

/// Before a document is understood, only its words can tell that it may hold a secret.
pub fn speaks_of_secrets(text: &str) -> bool {
    static WORDS: std::sync::LazyLock<Option<aho_corasick::AhoCorasick>> =
        std::sync::LazyLock::new(|| {
            let words = ["secret", "sensitive", "password", "token", "bearer", "stateKey"];
            aho_corasick::AhoCorasick::builder().ascii_case_insensitive(true).build(words).ok()
        });
    WORDS.as_ref().is_none_or(|words| words.is_match(text))
}

/// The place with its line's values blanked out. Keys and columns stay.
pub fn masked(place: Place) -> Place {
    let is_mark = |c: char| " \t{}[],".contains(c);
    let mut is_quoted = false;
    let mut mask = |word: &str| {
        let name = word.trim_end_matches(is_mark).strip_suffix(':').map(|it| it.trim_matches('"'));
        let is_key = !is_quoted
            && name.is_some_and(|it| it.chars().all(|c| c.is_alphanumeric() || "._-".contains(c)));
        is_quoted ^= word.matches(['"', '\'']).count() % 2 == 1;
        let shown = |c| if is_key || word == "- " || is_mark(c) && !is_quoted { c } else { '•' };
        word.chars().map(shown).collect::<String>()
    };
    Place { text: place.text.split_inclusive(is_mark).map(&mut mask).collect(), ..place }
}

pub fn mask(error: Diagnostic) -> Diagnostic {
    let place = error.place.clone().map(|place| masked(*place));
    error.at(place)
}

pub fn scrub(errors: Errors, scrubber: &Scrubber) -> Errors {
    let scrub = |mut error: Diagnostic| {
        error.message = scrubber.scrub(&error.message).into();
        error.help = error.help.map(|help| scrubber.scrub(&help).into());
        if error.place.as_ref().is_some_and(|place| scrubber.finds(&place.text)) {
            mask(error)
        } else {
            error
        }
    };
    errors.into_iter().map(scrub).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_stay_and_values_go() {
        let text = |text: &str| {
            masked(Place {
                file: String::new(),
                line: 1,
                column: 1,
                width: 1,
                text: text.into(),
                offset: 0,
            })
            .text
        };
        assert_eq!(
            text("  - data: { user: a:b, pin: 1234 }"),
            "  - data: { user: •••, pin: •••• }"
        );
        assert_eq!(text("pass: 'one two: three'"), "pass: ••••••••••••••••");
    }
}

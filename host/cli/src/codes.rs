//! The dictionary of codes. In `codes/`, an entry is three lines: code and title, cause, remedy.

use delonix_model::Code;
use serde::Serialize;

use crate::language::Language;

#[derive(Default, Serialize)]
pub struct Meaning {
    pub title: &'static str,
    pub cause: &'static str,
    pub remedy: &'static str,
}

fn entries(language: Language) -> impl Iterator<Item = &'static str> {
    match language {
        Language::En => include_str!("codes/en.txt").split("\n\n"),
        Language::Pt => include_str!("codes/pt.txt").split("\n\n"),
    }
}

pub fn meaning(code: Code, language: Language) -> Meaning {
    let start = format!("{code} ");
    let entry = entries(language).find_map(|entry| entry.strip_prefix(&start));
    let mut lines = entry.unwrap_or_default().lines();
    let mut next = || lines.next().unwrap_or_default();
    Meaning { title: next(), cause: next(), remedy: next() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_code_has_a_title_a_cause_and_a_remedy_in_each_language() {
        for &code in Code::ALL {
            let [en, pt] = [Language::En, Language::Pt].map(|language| meaning(code, language));
            for (en, pt) in [(en.title, pt.title), (en.cause, pt.cause), (en.remedy, pt.remedy)] {
                assert!(
                    !en.is_empty() && !pt.is_empty() && en != pt,
                    "{code} needs an entry in codes/"
                );
            }
        }
    }

    #[test]
    fn the_dictionary_holds_nothing_else() {
        for language in [Language::En, Language::Pt] {
            assert_eq!(entries(language).count(), Code::ALL.len());
            entries(language).for_each(|entry| assert_eq!(entry.lines().count(), 3, "{entry}"));
        }
    }
}

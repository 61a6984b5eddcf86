//! The spellings of a new Kind's name.

use delonix_model::{Code, Diagnostic};
use delonix_plugin::plural;
use delonix_project::Entry;
use heck::ToKebabCase;

/// Leaves room for the plural's ending in the contract's 63.
const LONGEST: usize = 60;

#[derive(Debug)]
pub struct KindName {
    /// `StatusCheck`
    pub kind: String,
    /// `statuschecks`
    pub plural: String,
    /// `status-check`
    pub kebab: String,
}

impl KindName {
    pub fn new(typed: &str) -> Result<Self, Diagnostic> {
        let words = || typed.split(['-', '_']);
        let is_word =
            |word: &str| !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric());
        let starts_well = typed.starts_with(|c: char| c.is_ascii_alphabetic());
        if !starts_well || !words().all(is_word) || typed.len() > LONGEST {
            return Err(Diagnostic::new(Code::Usage, format!("{typed:?} cannot name a Kind")).help(format!(
                "use up to {LONGEST} letters and digits, starting with a letter, such as `status-check` or `StatusCheck`"
            )));
        }
        let kind: String = words().flat_map(capitalised).collect();
        Ok(Self { plural: plural(&kind.to_lowercase()), kebab: kind.to_kebab_case(), kind })
    }
}

/// What a Kind's file is called, by `kind build` and in `kinds/`.
pub fn file_name(entry: &Entry) -> String {
    let extension = if entry.is_yaml() { "yaml" } else { "wasm" };
    format!("{}.{extension}", entry.facts().kind.to_kebab_case())
}

fn capitalised(word: &str) -> impl Iterator<Item = char> {
    word.char_indices().map(|(at, c)| if at == 0 { c.to_ascii_uppercase() } else { c })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_name_gives_its_kind_plural_and_folder() {
        for (typed, expected) in [
            ("banner", "Banner banners banner"),
            ("status-check", "StatusCheck statuschecks status-check"),
            ("StatusCheck", "StatusCheck statuschecks status-check"),
            ("DNSPolicy", "DNSPolicy dnspolicies dns-policy"),
            ("api_key", "ApiKey apikeys api-key"),
            ("ingress", "Ingress ingresses ingress"),
        ] {
            let KindName { kind, plural, kebab } = KindName::new(typed).unwrap();
            assert_eq!(format!("{kind} {plural} {kebab}"), expected);
        }
    }

    #[test]
    fn a_name_that_the_contract_would_refuse_is_refused() {
        for typed in ["", "9lives", "a b", "a--b", "a-", "../a", "café", "a\"", &"a".repeat(61)] {
            assert!(KindName::new(typed).is_err(), "{typed}");
        }
    }
}

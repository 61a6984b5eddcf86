//! Grants that list names, and the checks that keep a name or a value from being read as more.

use delonix_linux::node::invalid;
use delonix_model::{Fault, clip};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wildmatch::WildMatch;

use crate::grantee::Grantee;

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct NamesGrant {
    /// In each, `*` stands for any text.
    pub names: Vec<String>,
}

impl NamesGrant {
    pub fn example() -> Self {
        Self { names: vec!["NAME".into()] }
    }
}

/// A [`NamesGrant`], and who holds it.
pub struct GrantedNames {
    pub grantee: Grantee,
    pub interface: &'static str,
    pub grant: NamesGrant,
}

impl GrantedNames {
    /// `attempt` is such as "manage the unit".
    pub fn check(&self, attempt: &str, name: &str) -> Result<(), Fault> {
        if allows(&self.grant.names, name) {
            return Ok(());
        }
        let enough = NamesGrant { names: [&self.grant.names[..], &[name.into()]].concat() };
        Err(self.grantee.denial(format_args!("{attempt} {name}"), self.interface, &enough))
    }
}

pub fn allows(patterns: &[String], name: &str) -> bool {
    patterns.iter().any(|pattern| pattern == name || WildMatch::new(pattern).matches(name))
}

/// Letters, digits and `marks`, with no `-` or `.` first. `what` is such as "a package's name".
pub fn check_word(what: &str, word: &str, marks: &str) -> Result<(), Fault> {
    let is_plain = word.chars().all(|it| it.is_ascii_alphanumeric() || marks.contains(it));
    match is_plain && (1..=200).contains(&word.len()) && !word.starts_with(['-', '.']) {
        true => Ok(()),
        false => Err(invalid(format!(
            "{:?} is not {what}, which has letters, digits and `{marks}`, and starts with neither `-` nor `.`",
            clip(word)
        ))),
    }
}

pub fn check_line(what: &str, text: &str) -> Result<(), Fault> {
    match text.contains(|it: char| it.is_control() && it != '\t') {
        true => Err(invalid(format!("{what} must be one line, with no control character"))),
        false => Ok(()),
    }
}

//! Why a reference or an expression has no value.

use std::fmt;

use delonix_yaml::Place;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Failure {
    /// It quotes no value.
    pub message: String,
    /// It may quote one, and so is left out where an input is sensitive.
    pub detail: Option<String>,
    /// Something is merely not there, which `default` and `is defined` can ask about.
    pub is_unset: bool,
    /// It has used up its fuel. Nothing more should be tried, since the next may take as long.
    pub is_runaway: bool,
    /// Where in a template's own file.
    pub place: Option<Box<Place>>,
}

impl Failure {
    pub fn unset(message: impl Into<String>) -> Self {
        Self { is_unset: true, ..message.into().into() }
    }
}

impl From<String> for Failure {
    fn from(message: String) -> Self {
        Self { message, ..Self::default() }
    }
}

impl From<&str> for Failure {
    fn from(message: &str) -> Self {
        message.to_owned().into()
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        self.detail.iter().try_for_each(|detail| write!(f, ": {detail}"))
    }
}

impl std::error::Error for Failure {}

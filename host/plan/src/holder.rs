//! Who else has an id.

use delonix_model::Key;

/// Who else the state says holds an id.
#[derive(Clone, Debug, PartialEq)]
pub enum Holder {
    Stack(String),
    Resource(Key),
}

impl std::fmt::Display for Holder {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Stack(stack) => write!(f, "the stack `{stack}`"),
            Self::Resource(key) => key.fmt(f),
        }
    }
}

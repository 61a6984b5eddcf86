//! Why a verdict is what it is.

use std::fmt;

/// A part of a verdict's explanation. It displays in English, and front ends may translate it.
#[derive(Clone, Debug, PartialEq)]
pub enum Reason {
    /// These fields cannot change in place.
    ColdFields(String),
    /// The same, if their unknown values turn out to differ.
    UnknownColdFields(String),
    ServerRefuses,
    /// The change gives it this id.
    NewId(String),
    ListShifted,
    MovedFrom(String),
    Interrupted,
    Missing,
    Undeclared,
    AlreadyGone,
    Kept,
    NotWhatWeMade,
    MadeFirst,
    Deposed,
    LookedUp,
    LookedUpLater,
    NoLongerOwned,
    OwnedByStack(String),
    /// What would be destroyed, in its Kind's words.
    Loss(String),
    /// Text from a Kind, or from an error.
    Other(String),
}

impl Reason {
    /// Several as one sentence. `None` for none.
    pub fn join(reasons: &[Self]) -> Option<String> {
        let parts = Vec::from_iter(reasons.iter().map(Self::to_string));
        (!parts.is_empty()).then(|| parts.join("; "))
    }

    /// The same reason, with any text from outside passed through `change`.
    pub fn map_text(&self, change: impl Fn(&str) -> String) -> Self {
        use Reason::*;
        let mut reason = self.clone();
        if let ColdFields(text)
        | UnknownColdFields(text)
        | NewId(text)
        | MovedFrom(text)
        | OwnedByStack(text)
        | Loss(text)
        | Other(text) = &mut reason
        {
            *text = change(text);
        }
        reason
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ColdFields(fields) => write!(f, "{fields} cannot change in place"),
            Self::UnknownColdFields(fields) => {
                write!(f, "a replace, if {fields} turns out to differ")
            }
            Self::ServerRefuses => f.write_str("its server cannot change it in place"),
            Self::NewId(id) => write!(f, "the change makes it another resource, {id}"),
            Self::ListShifted => f.write_str("one entry has left the list, and another has come"),
            Self::MovedFrom(old) => write!(f, "it was {old}"),
            Self::Interrupted => f.write_str("an earlier change was interrupted"),
            Self::Missing => f.write_str("it has gone missing"),
            Self::Undeclared => f.write_str("it is no longer declared"),
            Self::AlreadyGone => f.write_str("it is gone already"),
            Self::Kept => f.write_str("it is only forgotten, because of `lifecycle.keep`"),
            Self::NotWhatWeMade => {
                f.write_str("it is only forgotten: what is there is not what we made")
            }
            Self::MadeFirst => f.write_str("the new one is made first"),
            Self::Deposed => f.write_str("a new one takes its place"),
            Self::LookedUp => f.write_str("it is only read"),
            Self::LookedUpLater => f.write_str("it is only read, during the apply"),
            Self::NoLongerOwned => f.write_str("it is forgotten, and from now on only read"),
            Self::OwnedByStack(stack) => write!(f, "the stack `{stack}` owns it"),
            Self::Loss(text) | Self::Other(text) => f.write_str(text),
        }
    }
}

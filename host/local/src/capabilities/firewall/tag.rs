//! The mark by which a set's rules are known in the kernel.

use sha2::{Digest, Sha256};

const STACK: usize = 12;
const WHOLE: usize = 32;
/// nft's limit.
const LONGEST_COMMENT: usize = 128;

/// A digest of the stack, then one of the stack, Kind and name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Tag(String);

impl Tag {
    pub fn new(stack: &str, kind: &str, name: &str) -> Self {
        let digest = |text: &str, length| {
            hex::encode(Sha256::digest(text)).chars().take(length).collect::<String>()
        };
        Self(digest(stack, STACK) + &digest(&format!("{stack}\0{kind}\0{name}"), WHOLE - STACK))
    }

    /// The tag that a comment starts with.
    pub fn of(comment: &str) -> Option<Self> {
        let word = comment.split(' ').next()?;
        let is_tag = word.len() == WHOLE && word.bytes().all(|it| it.is_ascii_hexdigit());
        is_tag.then(|| Self(word.into()))
    }

    pub fn shares_stack_with(&self, other: &Self) -> bool {
        self.0.get(..STACK) == other.0.get(..STACK)
    }

    /// The tag, and a label for people. `nft list` does not escape a comment, so that it holds
    /// only characters that need none.
    pub fn comment(&self, label: &str) -> String {
        let plain =
            |it: char| if it.is_ascii_alphanumeric() || " ./:-".contains(it) { it } else { '_' };
        format!("{self} {label}").chars().take(LONGEST_COMMENT).map(plain).collect()
    }
}

impl std::fmt::Display for Tag {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.0)
    }
}

//! Why an exchange with a registry failed.

use std::io;
use std::time::Duration;

use reqwest::StatusCode;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// It wants a login, or another one. `said` is its own reason, after a colon, if it gave one.
    #[error("the registry {}{said}", if *had_login { "refused the login" } else { "wants a login" })]
    Refused { had_login: bool, said: String },
    /// Any other answer but a success. `who` is the registry, its token server or its blob store.
    #[error("{who} answered {status}{said}")]
    Answer { who: String, status: StatusCode, said: String, retry_after: Option<Duration> },
    #[error("{}", causes(.0))]
    Connection(#[from] reqwest::Error),
    /// What came is not what was asked for.
    #[error("{0}")]
    Damaged(String),
    #[error("{0}")]
    Protocol(String),
    #[error("cannot store a blob: {0}")]
    Disk(#[from] io::Error),
}

impl Error {
    /// Whether asking again later may work.
    pub fn may_pass(&self) -> bool {
        match self {
            Self::Answer { status, .. } => matches!(status.as_u16(), 408 | 429 | 500 | 502..=504),
            Self::Connection(error) => !error.is_redirect() && !crate::tls::is_failure(error),
            _ => false,
        }
    }
}

/// The libraries keep the telling part of an error in its causes.
pub fn causes(error: &dyn std::error::Error) -> String {
    let causes = std::iter::successors(Some(error), |&error| error.source());
    let causes: Vec<_> = causes.map(ToString::to_string).collect();
    // A blob store's URL is signed, and so is a credential.
    let unsigned = |word: &str| match word.split_once('?').filter(|(url, _)| url.contains("://")) {
        Some((url, _)) => format!("{url}{}", if url.starts_with('(') { ")" } else { "" }),
        None => word.to_owned(),
    };
    let words = Vec::from_iter(causes.join(": ").split(' ').map(unsigned));
    words.join(" ").trim().chars().take(500).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_signed_url_loses_its_query() {
        let error = std::io::Error::other("503 for url (https://store.test/x?Signature=abc), why?");
        assert_eq!(super::causes(&error), "503 for url (https://store.test/x) why?");
    }
}

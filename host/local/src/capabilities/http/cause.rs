//! The errors of the HTTP client, in words.

use std::error::Error;

use delonix_model::clip;

/// The libraries keep the telling part of an error in its last causes.
pub fn causes(error: &dyn Error) -> String {
    let causes = std::iter::successors(Some(error), |&error| error.source());
    let causes: Vec<_> = causes.map(ToString::to_string).collect();
    let telling = causes.get(causes.len().saturating_sub(2)..).unwrap_or_default();
    clip(&telling.join(": "))
}

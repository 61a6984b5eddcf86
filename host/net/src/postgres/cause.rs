//! The client's errors, in words.

use std::error::Error;
use std::iter;

/// The server's own message, or else the whole chain of causes.
pub fn explain(error: &(dyn Error + 'static)) -> String {
    if let Some(told) = error.downcast_ref().and_then(tokio_postgres::Error::as_db_error) {
        return told.message().into();
    }
    let causes = iter::successors(Some(error), |error| (*error).source());
    Vec::from_iter(causes.map(ToString::to_string)).join(": ")
}

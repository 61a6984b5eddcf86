//! Fetching a file, which must fit the host's limit on one answer.

use delonix_sdk::prelude::*;
use delonix_shared_machine::{Note, digest_of};

/// Into `path`, in the private directory.
pub fn fetch(endpoint: &str, url: &str, sha256: &str, path: &str) -> Result<()> {
    let body = http::get(endpoint, url).send()?.success()?.body;
    match digest_of(&body).trim_start_matches("sha256:") {
        found if found == sha256 => files::write_with(path, body, Note::PRIVATE),
        found => {
            Err(Error::invalid(format!("{url} has the digest {found}, so nothing was written"))
                .field("sha256"))
        }
    }
}

//! Fetching a file of any size, in parts that fit the sandbox.

use delonix_sdk::prelude::*;
use delonix_shared_machine::Note;

const PART: u64 = 32 << 20;
const LARGEST: u64 = 16 << 30;

/// Into `path`, in the private directory.
pub fn fetch(endpoint: &str, url: &str, sha256: &str, path: &str) -> Result<()> {
    files::write_with(path, [], Note::PRIVATE)?;
    let mut size = 0;
    loop {
        let request = http::get(endpoint, url);
        let response =
            request.header("range", format!("bytes={size}-{}", size + PART - 1)).send()?;
        // There is no range of an empty file, nor past the end of one.
        if response.status == 416 {
            break;
        }
        let response = response.success()?;
        files::append(path, &response.body)?;
        size += response.body.len() as u64;
        let total =
            response.header("content-range").and_then(|it| it.rsplit('/').next()?.parse().ok());
        if total.unwrap_or(size) > LARGEST {
            return Err(Error::invalid("it is larger than 16 GiB").field("from"));
        } else if response.status != 206
            || response.body.is_empty()
            || total.is_some_and(|total: u64| size >= total)
        {
            break;
        }
    }
    match files::digest(path)?.unwrap_or_default().trim_start_matches("sha256:") {
        found if found == sha256 => Ok(()),
        found => {
            Err(Error::invalid(format!("{url} has the digest {found}, so nothing was written"))
                .field("sha256"))
        }
    }
}

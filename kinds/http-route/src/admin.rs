//! Caddy's admin API: reading its config, and changing it unless someone else just has.

use std::time::Duration;

use delonix_sdk::ErrorClass;
use delonix_sdk::prelude::*;

const ENDPOINT: &str = "caddy";
const TRIES: u32 = 40;

pub struct Snapshot {
    pub config: Value,
    etag: String,
}

pub fn read() -> Result<Snapshot> {
    http::base_url(ENDPOINT).map_err(|error| {
        error.help(
            "start Caddy, and add its admin API to delonix.yaml\n\
             endpoints:\n  caddy:\n    url: http://127.0.0.1:2019\n\
             a grant of your own for HTTPRoute needs `http: [caddy]` too",
        )
    })?;
    let response = http::get(ENDPOINT, "/config/").send()?.success()?;
    let etag = response.header("etag").map_or_else(|| etag_of(&response.body), Into::into);
    Ok(Snapshot { config: response.json()?, etag })
}

/// Caddy 2.6 sends its ETag in a trailer, which we never see. It is the FNV-1a of the body.
fn etag_of(body: &[u8]) -> String {
    let mix = |hash: u32, byte: &u8| (hash ^ u32::from(*byte)).wrapping_mul(0x0100_0193);
    format!("\"/config/ {:08x}\"", body.iter().fold(0x811c_9dc5, mix))
}

/// One request makes the whole change, so Caddy has all of it or none.
pub fn update(rewrite: impl Fn(&Value) -> Result<Value>) -> Result<()> {
    let mut tries = 0;
    loop {
        let Snapshot { config, etag } = read()?;
        let wanted = rewrite(&config)?;
        if wanted == config {
            return Ok(());
        }
        tries += 1;
        match write("/config/", &config, &wanted)?.header("if-match", etag).send() {
            Ok(response) if is_untimely(&response) && tries < TRIES => {}
            // Each change restarts the admin API, which breaks the connections of other writers.
            Err(error) if error.class() == ErrorClass::Transient && tries < TRIES => {}
            outcome => return outcome?.success().map(drop),
        }
        let jitter = context::random(1).first().copied().unwrap_or_default() / 8;
        context::sleep(Duration::from_millis(jitter.into()) * tries.min(8));
    }
}

/// Someone else has changed the config, or Caddy met a certificate that it was still writing, for
/// an earlier change. It has kept its old config.
fn is_untimely(response: &http::Response) -> bool {
    response.status == 412
        || response.status == 500 && response.text().contains("caching certificate")
}

/// The request that replaces the smallest object that holds every difference.
fn write(url: &str, old: &Value, new: &Value) -> Result<http::Request> {
    let (Some(before), Some(after)) = (old.as_object(), new.as_object()) else {
        return replace(url, new);
    };
    let added = after.keys().filter(|key| !before.contains_key(*key));
    let differs = |key: &&String| before.get(*key) != after.get(*key);
    let keys: Vec<_> = before.keys().chain(added).filter(differs).collect();
    let is_plain =
        |key: &str| key.bytes().all(|it| it.is_ascii_alphanumeric() || b"-_".contains(&it));
    match keys[..] {
        [key] if !key.is_empty() && is_plain(key) => {
            let url = format!("{}/{key}", url.trim_end_matches('/'));
            match (before.get(key), after.get(key)) {
                (Some(old), Some(new)) => write(&url, old, new),
                (None, Some(new)) => Ok(http::put(ENDPOINT, url).json(new)),
                (_, None) => Ok(http::delete(ENDPOINT, url)),
            }
        }
        _ => replace(url, new),
    }
}

fn replace(url: &str, value: &Value) -> Result<http::Request> {
    // The host has put this word in place of the endpoint's credential.
    if value.to_string().contains("(sensitive)") {
        return Err(Error::failed("Caddy's config holds the credential of its endpoint").help(
            "it cannot be written back; in the config, use a hash or an {env.NAME} instead",
        ));
    }
    // A POST would append to a list, and a PATCH needs something to replace.
    let method = if url == "/config/" { "POST" } else { "PATCH" };
    Ok(http::request(ENDPOINT, method, url).json(value))
}

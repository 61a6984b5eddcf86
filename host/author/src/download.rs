//! Fetching over HTTP.

use std::error::Error;
use std::pin::pin;

use delonix_model::{Code, Diagnostic};
use delonix_net::registry::{PATIENCE, causes, is_loopback};
use delonix_net::tls::Tls;
use delonix_project::too_large;
use futures::{Stream, StreamExt};
use reqwest::Url;
use reqwest::redirect::Policy;

const MOST_REDIRECTS: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Transport {
    /// Plain HTTP only to loopback.
    Secure,
    PlainHttp,
}

impl Transport {
    fn allows(self, url: &Url) -> bool {
        url.scheme() == "https" || self == Self::PlainHttp || is_loopback(url)
    }
}

pub fn url(text: &str) -> Result<Url, Diagnostic> {
    let url = Url::parse(text)
        .map_err(|error| Diagnostic::new(Code::Usage, format!("the URL is not valid: {error}")))?;
    if !url.username().is_empty() || url.password().is_some() {
        let message = "the URL holds a credential, which would be written to delonix.lock";
        return Err(Diagnostic::new(Code::Usage, message).help("download the file, and name that"));
    }
    Ok(url)
}

pub async fn get(url: &Url, transport: Transport, limit: u64) -> Result<Vec<u8>, Diagnostic> {
    if !transport.allows(url) {
        let error = Diagnostic::new(Code::Usage, format!("{url} is not encrypted"));
        return Err(error.help("use https://, or allow it with --plain-http"));
    }
    let redirects = Policy::custom(move |next| match transport.allows(next.url()) {
        true => Policy::limited(MOST_REDIRECTS).redirect(next),
        false => next.error("it leads to plain HTTP, which needs --plain-http"),
    });
    let client = Tls::default().http_client().map_err(|it| failed("fetch", url.as_str(), &it))?;
    let client = client.redirect(redirects).connect_timeout(PATIENCE).read_timeout(PATIENCE);
    let client = if is_loopback(url) { client.no_proxy() } else { client };
    let response = async { client.build()?.get(url.clone()).send().await?.error_for_status() };
    let response =
        response.await.map_err(|error| failed("fetch", url.as_str(), &error.without_url()))?;
    collect(url.as_str(), response.content_length(), response.bytes_stream(), limit).await
}

/// Stops at the limit, whatever size the server announced.
async fn collect(
    name: &str,
    announced: Option<u64>,
    chunks: impl Stream<Item = Result<impl AsRef<[u8]>, impl Error>>,
    limit: u64,
) -> Result<Vec<u8>, Diagnostic> {
    let (mut chunks, mut bytes) = (pin!(chunks), Vec::new());
    while announced.unwrap_or(0).max(bytes.len() as u64) <= limit {
        let Some(chunk) = chunks.next().await else { return Ok(bytes) };
        bytes.extend_from_slice(chunk.map_err(|error| failed("fetch", name, &error))?.as_ref());
    }
    Err(too_large(name, limit))
}

pub fn failed(verb: &str, name: &str, error: &dyn Error) -> Diagnostic {
    Diagnostic::new(Code::TransferFailed, format!("cannot {verb} {name}: {}", causes(error)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_http_is_for_loopback_unless_asked_for() {
        for (text, allowed) in [
            ("https://example.org/a", true),
            ("http://localhost:5000/a", true),
            ("http://127.0.0.2/a", true),
            ("http://[::1]:80/a", true),
            ("http://example.org/a", false),
            ("http://localhost.example.org/a", false),
            ("http://127.0.0.1.example.org/a", false),
        ] {
            let url = url(text).unwrap();
            assert_eq!(Transport::Secure.allows(&url), allowed, "{text}");
            assert!(Transport::PlainHttp.allows(&url));
        }
    }

    #[test]
    fn a_body_of_no_announced_size_is_read_up_to_the_limit_and_no_further() {
        let read = |chunks| {
            let body = futures::stream::repeat(Ok::<_, std::fmt::Error>([0; 10])).take(chunks);
            futures::FutureExt::now_or_never(collect("body", None, body, 100)).unwrap()
        };
        assert_eq!(read(10).unwrap().len(), 100);
        assert_eq!(read(usize::MAX).unwrap_err().code, Code::ComponentTooLarge);
    }
}

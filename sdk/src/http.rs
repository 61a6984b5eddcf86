//! Requests to the endpoints of the `http` grant. The host adds the credential, tries reads again
//! and honours `Retry-After`.
//!
//! ```
//! # use delonix_sdk::prelude::*;
//! fn find(name: &str) -> Result<Option<Value>> {
//!     let path = format!("/repos/{}", http::segment(name));
//!     http::get("api", path).send()?.found()?.map(|response| response.json()).transpose()
//! }
//!
//! fn create(name: &str) -> Result<Value> {
//!     http::post("api", "/repos").json(&json!({ "name": name })).send()?.success()?.json()
//! }
//! ```

use std::borrow::Cow;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::bindings::http as host;
use crate::{Error, Result};

/// How much of a body an error quotes, in characters.
const QUOTED: usize = 300;

/// The endpoint's URL, with no `/` at the end. Sends nothing: call it in `desired`, so that a
/// missing grant is found before anything is applied.
pub fn base_url(endpoint: &str) -> Result<String> {
    host::base_url(endpoint).map_err(Error)
}

/// Percent-encodes text as one segment of a path, or as a name or value in a query.
pub fn segment(text: &str) -> String {
    let encode = |byte: u8| match byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02X}"),
    };
    text.bytes().map(encode).collect()
}

/// A request with any method. `url` is a path below the endpoint, or a full URL that lies below it.
pub fn request(endpoint: &str, method: &str, url: impl Into<String>) -> Request {
    let request = host::Request {
        endpoint: endpoint.into(),
        method: method.to_ascii_uppercase(),
        url: url.into(),
        headers: Vec::new(),
        body: Vec::new(),
        extras: String::new(),
    };
    Request { request, flaw: None }
}

/// A GET.
pub fn get(endpoint: &str, url: impl Into<String>) -> Request {
    request(endpoint, "GET", url)
}

/// A POST.
pub fn post(endpoint: &str, url: impl Into<String>) -> Request {
    request(endpoint, "POST", url)
}

/// A PUT.
pub fn put(endpoint: &str, url: impl Into<String>) -> Request {
    request(endpoint, "PUT", url)
}

/// A PATCH.
pub fn patch(endpoint: &str, url: impl Into<String>) -> Request {
    request(endpoint, "PATCH", url)
}

/// A DELETE.
pub fn delete(endpoint: &str, url: impl Into<String>) -> Request {
    request(endpoint, "DELETE", url)
}

/// Sends the requests concurrently. One answer each, in order.
pub fn send_all(requests: impl IntoIterator<Item = Request>) -> Vec<Result<Response>> {
    let (mut sound, mut labels) = (Vec::new(), Vec::new());
    for Request { request, flaw } in requests {
        labels.push(flaw.map_or_else(|| Ok(request.label()), Err).inspect(|_| sound.push(request)));
    }
    let mut answers = host::send(&sound).into_iter();
    let answer = |label: Result<String>| {
        let request = label?;
        let answer = answers.next().ok_or_else(unanswered)?;
        let host::Response { status, headers, body } = answer.map_err(Error)?;
        Ok(Response { status, headers, body, request })
    };
    labels.into_iter().map(answer).collect()
}

fn unanswered() -> Error {
    Error::failed("the host left a request unanswered")
}

impl host::Request {
    /// The query is left out, since it may hold a secret.
    fn label(&self) -> String {
        format!("{} {}", self.method, self.url.split('?').next().unwrap_or_default())
    }
}

/// A request that is yet to be sent.
#[derive(Clone, Debug)]
#[must_use = "a request does nothing until it is sent"]
pub struct Request {
    request: host::Request,
    /// Why it could not be built, which sending reports.
    flaw: Option<Error>,
}

impl Request {
    /// Adds a parameter to the query, encoded.
    pub fn query(mut self, name: &str, value: impl ToString) -> Self {
        let joint = if self.request.url.contains('?') { '&' } else { '?' };
        self.request.url += &format!("{joint}{}={}", segment(name), segment(&value.to_string()));
        self
    }

    /// Sets a header, in place of any of the same name.
    pub fn header(mut self, name: &str, value: impl Into<String>) -> Self {
        self.request.headers.retain(|(old, _)| !old.eq_ignore_ascii_case(name));
        self.request.headers.push((name.into(), value.into()));
        self
    }

    /// Sets the body.
    pub fn body(mut self, body: impl Into<Vec<u8>>) -> Self {
        self.request.body = body.into();
        self
    }

    /// Sets a JSON body, and `content-type` unless it is set already.
    pub fn json(mut self, value: &impl Serialize) -> Self {
        match serde_json::to_vec(value) {
            Ok(body) => self.request.body = body,
            Err(error) => self.flaw = Some(error.into()),
        }
        match find(&self.request.headers, "content-type") {
            Some(_) => self,
            None => self.header("content-type", "application/json"),
        }
    }

    /// Sends it. Every status is a response; see [`Response::success`].
    pub fn send(self) -> Result<Response> {
        send_all([self]).pop().ok_or_else(unanswered)?
    }
}

/// A server's answer.
#[derive(Clone, Debug)]
pub struct Response {
    /// Such as 200.
    pub status: u16,
    /// With names in lower case.
    pub headers: Vec<(String, String)>,
    /// Decompressed.
    pub body: Vec<u8>,
    request: String,
}

impl Response {
    /// The first header of this name.
    pub fn header(&self, name: &str) -> Option<&str> {
        find(&self.headers, name)
    }

    /// The body as text.
    pub fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.body)
    }

    /// The body, parsed.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_slice(&self.body).map_err(|error| {
            Error::failed(format!(
                "the answer to {} is not the JSON expected: {error}",
                self.request
            ))
        })
    }

    /// Whether the status is 2xx.
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    /// Itself for a 2xx, else its [`error`](Self::error).
    pub fn success(self) -> Result<Self> {
        if self.is_success() { Ok(self) } else { Err(self.error()) }
    }

    /// As [`success`](Self::success), but `None` for a 404 or a 410.
    pub fn found(self) -> Result<Option<Self>> {
        if matches!(self.status, 404 | 410) { Ok(None) } else { self.success().map(Some) }
    }

    /// This answer as an error, of the class that its status calls for.
    pub fn error(&self) -> Error {
        let text = self.text();
        let mut words =
            text.split_whitespace().flat_map(|word| std::iter::once(' ').chain(word.chars()));
        let mut said: String = words.by_ref().take(QUOTED).collect();
        // By this mark the host knows to look for half a secret.
        said.extend(words.next().map(|_| '…'));
        let colon = if said.is_empty() { "" } else { ":" };
        let message = format!("{} answered {}{colon}{said}", self.request, self.status);
        match self.status {
            400 | 422 => Error::invalid(message),
            401 => Error::failed(message).help("check the endpoint's credential"),
            409 | 412 => Error::conflict(message),
            408 | 425 | 429 | 502..=504 => Error::transient(message),
            _ => Error::failed(message),
        }
    }
}

fn find<'a>(headers: &'a [(String, String)], name: &str) -> Option<&'a str> {
    headers.iter().find(|(it, _)| it.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
}

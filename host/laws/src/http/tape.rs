//! Recording a real server's answers, and playing them back.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use delonix_local::capabilities::http::{BaseUrl, HttpOutcome, HttpPolicy, HttpRequest, Response};
use delonix_model::{Fault, FaultClass, Scrubber};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use serde_json::Value;

const FILE_NAME: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b' ');

/// The file of one law or one case.
#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Recording {
    /// The tokens of creates are made from it.
    pub seed: u64,
    pub endpoints: BTreeMap<String, TapeAddress>,
    pub worlds: Vec<Vec<Exchange>>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct TapeAddress {
    url: String,
    read_posts: Vec<String>,
    methods: Option<Vec<String>>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Exchange {
    /// The method and the URL, then any body.
    request: String,
    read: bool,
    changed: bool,
    /// `None` where there was no response. The body then says why.
    status: Option<u16>,
    headers: Vec<(String, String)>,
    body: Body,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(untagged)]
enum Body {
    Text(String),
    Bytes(Vec<u8>),
}

impl TapeAddress {
    pub fn of(policy: &HttpPolicy) -> Self {
        let HttpPolicy { base, read_posts, methods, .. } = policy.clone();
        Self { url: base.to_string(), read_posts, methods }
    }

    pub fn policy(&self, name: &str) -> Result<HttpPolicy, String> {
        let base = BaseUrl::parse(&self.url).map_err(|why| format!("the recorded URL {why}"))?;
        let (read_posts, methods) = (self.read_posts.clone(), self.methods.clone());
        Ok(HttpPolicy { read_posts, methods, ..HttpPolicy::open(name, base) })
    }
}

impl Recording {
    pub fn fresh() -> Result<Self, String> {
        // 53 bits, which any tool that rewrites JSON keeps.
        let seed = getrandom::u64().map_err(|error| format!("no randomness: {error}"))? >> 11;
        Ok(Self { seed, ..Self::default() })
    }

    /// A trial that sent nothing has no file.
    pub fn load(dir: &Path, name: &str) -> Result<Self, String> {
        let path = path(dir, name);
        if !path.exists() {
            return Ok(Self::default());
        }
        let bytes = delonix_linux::read_bytes(&path, 256 << 20).map_err(|error| error.message)?;
        serde_json::from_slice(&bytes)
            .map_err(|error| format!("cannot read the recording {}: {error}", path.display()))
    }

    pub fn save(&self, dir: &Path, name: &str) -> Result<(), String> {
        let path = path(dir, name);
        let write = || {
            fs::create_dir_all(dir)?;
            match self.endpoints.is_empty() {
                true => Ok(()),
                false => fs::write(&path, serde_json::to_string_pretty(self)? + "\n"),
            }
        };
        write().map_err(|error| format!("cannot write the recording {}: {error}", path.display()))
    }
}

fn path(dir: &Path, name: &str) -> PathBuf {
    let name = utf8_percent_encode(name, FILE_NAME).to_string().replace(' ', "_");
    dir.join(format!("{name}.json"))
}

/// One world's exchanges.
#[derive(Default)]
pub struct Tape {
    /// Each with whether it has been played.
    exchanges: Vec<(Exchange, bool)>,
    /// Where the reads since the last write that was played begin.
    position: usize,
    /// The specs' sensitive values. They are stored by number, so that a replay can put them back.
    concealed: Vec<String>,
    /// Those of all the world's runs: a secret may be known as one only after it was received.
    scrubbers: Vec<Arc<Scrubber>>,
    /// The first request that could not be played.
    pub missed: Option<String>,
}

impl Tape {
    pub fn holding(exchanges: Vec<Exchange>) -> Self {
        Self { exchanges: exchanges.into_iter().map(|it| (it, false)).collect(), ..Self::default() }
    }

    pub fn conceal(&mut self, secret: &str) {
        let json = Value::from(secret).to_string();
        for form in [secret, json.get(1..json.len() - 1).unwrap_or(secret)] {
            if !self.concealed.iter().any(|known| known == form) {
                self.concealed.push(form.into());
            }
        }
    }

    pub fn scrub_with(&mut self, scrubber: &Arc<Scrubber>) {
        if !self.scrubbers.last().is_some_and(|last| Arc::ptr_eq(last, scrubber)) {
            self.scrubbers.push(scrubber.clone());
        }
    }

    pub fn record(&mut self, request: &HttpRequest, outcome: &HttpOutcome) {
        let (status, mut headers, body) = match outcome.result.clone() {
            Ok(Response { status, headers, body }) => (Some(status), headers, body),
            Err(fault) => (None, Vec::new(), fault.message.into()),
        };
        headers.retain(|(name, _)| !matches!(name.as_str(), "date" | "content-length"));
        let body = match String::from_utf8(body) {
            Ok(text) => Body::Text(self.numbered(&text)),
            Err(error) => Body::Bytes(error.into_bytes()),
        };
        let (read, changed, request) = (request.is_read, outcome.changed, self.written(request));
        self.exchanges.push((Exchange { request, read, changed, status, headers, body }, false));
    }

    pub fn scrubbed(&self) -> Vec<Exchange> {
        let scrub = |(exchange, _): &(Exchange, bool)| {
            let body = match &exchange.body {
                Body::Text(text) => Body::Text(self.scrub(text)),
                Body::Bytes(bytes) => {
                    let text = String::from_utf8_lossy(bytes);
                    let scrubbed = self.scrub(&text);
                    if scrubbed == text { exchange.body.clone() } else { Body::Text(scrubbed) }
                }
            };
            let headers = exchange.headers.iter().map(|(name, it)| (name.clone(), self.scrub(it)));
            Exchange {
                request: self.scrub(&exchange.request),
                headers: headers.collect(),
                body,
                ..*exchange
            }
        };
        self.exchanges.iter().map(scrub).collect()
    }

    /// Writes must come in their recorded order. Between two, reads may come in any order or number.
    pub fn play(&mut self, request: &HttpRequest) -> HttpOutcome {
        let asked = self.scrub(&self.written(request));
        let ahead = self.exchanges.get_mut(self.position..).unwrap_or_default();
        let reads = ahead.iter().take_while(|(it, _)| it.read).count();
        let fitting = ahead.iter_mut().take(reads + 1).filter(|(it, _)| it.request == asked);
        let Some((found, played)) =
            fitting.reduce(|first, later| if first.1 { later } else { first })
        else {
            let label = self.scrub(&request.label());
            let message = format!("the recording has no answer to {label}");
            self.missed.get_or_insert(label);
            return HttpOutcome::unsent(Fault::new(FaultClass::Failed, message));
        };
        *played = true;
        let Exchange { read, changed, status, headers, body, .. } = found.clone();
        if !read {
            self.position += reads + 1;
        }
        let body = match body {
            Body::Text(text) => self.restored(text).into(),
            Body::Bytes(bytes) => bytes,
        };
        let result = match status {
            Some(status) => Ok(Response { status, headers, body }),
            None => Err(Fault::new(FaultClass::Transient, String::from_utf8_lossy(&body))),
        };
        HttpOutcome { result, changed }
    }

    fn written(&self, request: &HttpRequest) -> String {
        let body = String::from_utf8_lossy(&request.body);
        self.numbered(format!("{} {} {body}", request.method, request.url).trim_end())
    }

    fn numbered(&self, text: &str) -> String {
        let mut secrets = Vec::from_iter(self.concealed.iter().enumerate());
        // One may be a part of another.
        secrets.sort_by_key(|(_, secret)| std::cmp::Reverse(secret.len()));
        secrets.into_iter().fold(text.into(), |text, (at, secret)| text.replace(secret, &mark(at)))
    }

    fn restored(&self, text: String) -> String {
        let secrets = self.concealed.iter().enumerate();
        secrets.fold(text, |text, (at, secret)| text.replace(&mark(at), secret))
    }

    fn scrub(&self, text: &str) -> String {
        self.scrubbers.iter().fold(text.into(), |text, scrubber| scrubber.scrub(&text).into())
    }
}

fn mark(number: usize) -> String {
    format!("<<{number}>>")
}

//! The answers that a case has written down.

use std::collections::BTreeMap;

use delonix_local::capabilities::http::{HttpRequest, Response};
use delonix_model::Fields;
use percent_encoding::percent_decode_str;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::memory::{Memory, respond};

const FIRST_STATE: &str = "Started";

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct Stub {
    request: Pattern,
    response: Answer,
    /// The name of a state that several stubs share. It begins as `Started`.
    #[serde(default)]
    scenario: String,
    when_state: Option<String>,
    set_state: Option<String>,
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Pattern {
    method: String,
    /// Below the endpoint. The query must hold any parameters that are given here.
    path: String,
    /// Text that the body must be, or JSON that it must hold.
    body: Option<Value>,
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Answer {
    #[schemars(range(min = 200, max = 599))]
    status: u16,
    #[serde(default)]
    headers: BTreeMap<String, String>,
    /// Text is sent as it is, and anything else as JSON.
    body: Option<Value>,
}

/// Requests that get no answer.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct Injection {
    /// For `actual-state` the reads fail; for any other, the writes.
    action: String,
    fail_count: u32,
    error: String,
}

impl Stub {
    pub fn is_write(&self) -> bool {
        !["GET", "HEAD", "OPTIONS"]
            .iter()
            .any(|read| self.request.method.eq_ignore_ascii_case(read))
    }
}

impl Pattern {
    fn fits(&self, request: &HttpRequest) -> bool {
        let plain = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let (path, query) = self.path.split_once('?').unwrap_or((&self.path, ""));
        let sent: Vec<_> = request.url.query().unwrap_or_default().split('&').map(plain).collect();
        let body_fits = match &self.body {
            None => true,
            Some(Value::String(text)) => request.body == *text,
            Some(part) => serde_json::from_slice(&request.body).is_ok_and(|it| holds(&it, part)),
        };
        self.method.eq_ignore_ascii_case(request.method.as_str())
            && plain(path.trim_start_matches('/'))
                == plain(request.url.path().trim_start_matches('/'))
            && query.split_terminator('&').all(|pair| sent.contains(&plain(pair)))
            && body_fits
    }
}

fn holds(whole: &Value, part: &Value) -> bool {
    match part {
        Value::Object(part) => {
            part.iter().all(|(key, part)| whole.get(key).is_some_and(|it| holds(it, part)))
        }
        _ => whole == part,
    }
}

impl Answer {
    fn response(&self) -> Response {
        let mut response = match &self.body {
            None => Response { status: self.status, headers: Vec::new(), body: Vec::new() },
            Some(Value::String(text)) => {
                Response { status: self.status, headers: Vec::new(), body: text.clone().into() }
            }
            Some(body) => respond(self.status, body),
        };
        let own = self.headers.iter().map(|(name, value)| (name.to_lowercase(), value.clone()));
        response.headers.splice(0..0, own);
        response
    }
}

#[derive(Default)]
pub struct Script {
    /// Each with whether it has answered.
    stubs: Vec<(Stub, bool)>,
    states: BTreeMap<String, String>,
    injection: Option<Injection>,
    /// What unscripted reads find until the first write.
    presumed: Option<Fields>,
    /// While what is given is made, the script answers no read, and needs to answer no write.
    has_begun: bool,
    was_written_to: bool,
    unscripted: Option<String>,
}

impl Script {
    pub fn new(stubs: Vec<Stub>) -> Self {
        Self { stubs: stubs.into_iter().map(|stub| (stub, false)).collect(), ..Self::default() }
    }

    /// For a removal that scripts no read. The resource's id ends the path of the write.
    pub fn presuming(self, mut spec: Fields) -> Self {
        let write = self.stubs.iter().find(|(stub, _)| stub.is_write());
        let id =
            write.and_then(|(stub, _)| stub.request.path.split('?').next()?.rsplit('/').next());
        spec.entry("id").or_insert(id.map(delonix_yaml::scalar).unwrap_or_default());
        Self { presumed: Some(spec), ..self }
    }

    /// Starts from the top.
    pub fn begin_action(&mut self, injection: Option<Injection>) {
        let stubs = self.stubs.drain(..).map(|(stub, _)| stub).collect();
        *self =
            Self { injection, presumed: self.presumed.take(), has_begun: true, ..Self::new(stubs) };
    }

    pub fn check(&self, expects_write: bool) -> Result<(), String> {
        match &self.unscripted {
            Some(request) => Err(format!("no scripted answer fits {request}")),
            None if expects_write && !self.was_written_to => {
                Err("it made none of the writes that it expects".into())
            }
            None => Ok(()),
        }
    }

    pub fn answer(
        &mut self,
        request: &HttpRequest,
        memory: &mut Memory,
    ) -> Result<Response, String> {
        if let Some(injection) = &mut self.injection
            && injection.fail_count > 0
            && request.is_read == (injection.action == "actual-state")
        {
            injection.fail_count -= 1;
            return Err(injection.error.clone());
        }
        let is_given = !self.has_begun && !request.is_read;
        let Some(stub) = self.next(request).filter(|_| self.has_begun || is_given) else {
            if request.is_read || is_given {
                return Ok(self.presume(memory.answer(request)));
            }
            let body = if request.body.is_empty() { "" } else { ", with its body" };
            let request = format!("{} {}{body}", request.method, request.url.path());
            return Err(format!("no scripted answer fits {}", self.unscripted.insert(request)));
        };
        self.states.extend(stub.set_state.clone().map(|state| (stub.scenario.clone(), state)));
        self.was_written_to |= stub.is_write();
        let response = stub.response.response();
        if !request.is_read && response.is_success() {
            memory.mirror(request, &response);
        }
        Ok(response)
    }

    fn presume(&self, response: Response) -> Response {
        match self.presumed.as_ref().filter(|_| self.has_begun && !self.was_written_to) {
            Some(item) if response.status == 404 => respond(200, &json!(item)),
            Some(item) if response.body == b"[]" => respond(200, &json!([item])),
            _ => response,
        }
    }

    /// Those that fit answer in turn, and the last of them from then on.
    fn next(&mut self, request: &HttpRequest) -> Option<Stub> {
        let is_due = |stub: &Stub| {
            let state = self.states.get(&stub.scenario).map_or(FIRST_STATE, String::as_str);
            stub.when_state.as_ref().is_none_or(|when| when == state)
        };
        let fitting =
            self.stubs.iter_mut().filter(|(it, _)| is_due(it) && it.request.fits(request));
        let (stub, used) = fitting.reduce(|first, later| if first.1 { later } else { first })?;
        *used = true;
        Some(stub.clone())
    }
}

//! The requests of a Kind on another machine. The controller sends them, so no credential leaves it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use base64::prelude::*;
use delonix_linux::node::invalid;
use delonix_model::{Awaited, Code, Fault, FaultClass, locked};
use serde::{Deserialize, Serialize};

use super::body::BodyBudget;
use super::connection::Connection;
use super::{
    BaseUrl, Endpoint, EndpointSettings, Http, HttpOutcome, HttpPolicy, HttpRequest, Network,
    Response, StandIn,
};
use crate::endpoints::AwaitedResources;
use crate::run_context::RunContext;

/// All that a machine is told of an endpoint.
#[derive(Serialize, Deserialize)]
pub struct RelayedEndpoint {
    base: String,
    read_posts: Vec<String>,
}

/// Bodies are in base64, here and in the answer.
#[derive(Serialize, Deserialize)]
pub struct RelayedRequest {
    /// The Kind's name for it.
    endpoint: String,
    method: String,
    url: String,
    headers: Vec<(String, String)>,
    body: String,
}

#[derive(Serialize, Deserialize)]
pub struct RelayedAnswer {
    result: Result<RelayedResponse, Fault>,
    changed: bool,
}

#[derive(Serialize, Deserialize)]
struct RelayedResponse {
    status: u16,
    headers: Vec<(String, String)>,
    body: String,
}

fn decode(body: &str) -> Result<Vec<u8>, Fault> {
    BASE64_STANDARD.decode(body).map_err(|_| invalid("sent a body that is not base64"))
}

/// The controller's side.
impl Http {
    pub fn describe(&self, endpoint: &str) -> Result<RelayedEndpoint, Fault> {
        let policy = &self.endpoint(endpoint)?.policy;
        Ok(RelayedEndpoint { base: policy.base.to_string(), read_posts: policy.read_posts.clone() })
    }

    /// Takes in what its endpoints need of other resources.
    pub fn learn(&self, awaited: &[Awaited]) {
        self.run.settings.get_or_default::<AwaitedResources>().learn(awaited);
    }

    /// Checks it as if the machine had not. It blocks.
    pub fn forward(
        &self,
        asked: RelayedRequest,
        is_changing: bool,
    ) -> Result<RelayedAnswer, Fault> {
        let RelayedRequest { endpoint, method, url, headers, body } = asked;
        let (endpoint, request) =
            self.admit(&endpoint, &method, &url, &headers, decode(&body)?, is_changing)?;
        if !is_changing && !request.is_read {
            let message = format!("may not send {} during a plan", request.label());
            return Err(Fault {
                class: FaultClass::Denied,
                ..Fault::failed(Code::Denied, message)
            });
        }
        let (connection, budget) = (Connection::open(&endpoint, &self.run)?, BodyBudget::default());
        let HttpOutcome { result, changed } =
            tokio::runtime::Handle::current().block_on(connection.send(request, &budget));
        let relayed = |Response { status, headers, body }| RelayedResponse {
            status,
            headers,
            body: BASE64_STANDARD.encode(body),
        };
        Ok(RelayedAnswer { result: result.map(relayed), changed })
    }
}

/// The way from a machine to those two. Its calls block.
pub trait Upstream: Send + Sync {
    fn describe(&self, endpoint: &str) -> Result<RelayedEndpoint, Fault>;
    fn forward(&self, request: RelayedRequest) -> Result<RelayedAnswer, Fault>;
}

/// The machine's side, for one Kind.
pub struct Relay<U> {
    upstream: U,
    known: Mutex<HashMap<String, Arc<Endpoint>>>,
}

impl<U> Relay<U> {
    pub fn new(upstream: U) -> Self {
        Self { upstream, known: Mutex::default() }
    }
}

impl<U: Upstream> StandIn for Relay<U> {
    fn endpoint(&self, name: &str) -> Result<Arc<Endpoint>, Fault> {
        let mut known = locked(&self.known);
        if let Some(endpoint) = known.get(name) {
            return Ok(endpoint.clone());
        }
        let RelayedEndpoint { base, read_posts } = self.upstream.describe(name)?;
        let base = BaseUrl::parse(&base).map_err(invalid)?;
        let policy = HttpPolicy { read_posts, ..HttpPolicy::open(name, base) };
        let endpoint = Arc::new(Endpoint::new(policy, EndpointSettings::default()));
        known.insert(name.into(), endpoint.clone());
        Ok(endpoint)
    }

    fn exchange(
        &self,
        _: &RunContext,
        policy: &HttpPolicy,
        request: &HttpRequest,
        _: Network,
    ) -> HttpOutcome {
        let headers = request.headers.iter().map(|(name, value)| {
            (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into())
        });
        let asked = RelayedRequest {
            endpoint: policy.name.clone(),
            method: request.method.to_string(),
            url: request.url.to_string(),
            headers: headers.collect(),
            body: BASE64_STANDARD.encode(&request.body),
        };
        let plain = |RelayedResponse { status, headers, body }| {
            Ok(Response { status, headers, body: decode(&body)? })
        };
        match self.upstream.forward(asked) {
            Ok(answer) => {
                HttpOutcome { result: answer.result.and_then(plain), changed: answer.changed }
            }
            Err(fault) => HttpOutcome::unsent(fault),
        }
    }
}

//! The `http` capability: requests to named endpoints, with a credential that the Kind never sees.

mod address;
mod backoff;
mod body;
mod calls;
mod cause;
mod connection;
mod credential;
mod endpoint;
mod policy;
mod relay;
mod session;
mod sign_in;
mod sigv4;

use std::sync::Arc;
use std::sync::atomic::Ordering;

use bytes::Bytes;
use delonix_model::{Effects, Fault, Observed};
use delonix_runtime::{CallState, Component};
use reqwest::header::HeaderMap;
pub use reqwest::header::HeaderName;
pub use reqwest::{Method, Url};
use wasmtime::component::Linker;

pub use self::address::BaseUrl;
use self::connection::Connection;
pub use self::credential::Auth;
pub use self::endpoint::{Endpoint, EndpointSettings};
pub use self::policy::{HttpPolicy, METHODS};
pub use self::relay::{Relay, RelayedAnswer, RelayedEndpoint, RelayedRequest, Upstream};
pub use self::sign_in::{ClientCredentials, LoginAnswer, LoginRequest, SignIn, TokenCommand};
pub use self::sigv4::SigV4;
use crate::capability::{Binding, Calls, Capability};
use crate::endpoints::{EndpointGrant, EndpointSet, Granted};
use crate::run_context::RunContext;

/// The endpoints of one run.
#[derive(Default)]
pub struct Endpoints {
    pub all: EndpointSet<Endpoint>,
    pub stand_in: Option<Arc<dyn StandIn>>,
}

impl Endpoints {
    /// Whether a Kind has been given `(sensitive)` in place of a credential.
    pub(crate) fn has_hidden(&self) -> bool {
        self.all.granted.values().any(|endpoint| endpoint.has_hidden.load(Ordering::Relaxed))
    }

    /// The placeholder is for people. It is no value to compare, store or pass on.
    pub(crate) fn check(&self, found: Observed) -> Result<Observed, Fault> {
        let texts = [found.fields.text(), found.outputs.text(), found.id.as_deref().unwrap_or("")];
        if self.has_hidden() && texts.iter().any(|text| text.contains(delonix_model::HIDDEN)) {
            return Err(credential::echoed("the Kind needs that value"));
        }
        Ok(found)
    }
}

/// Takes the place of the grants and of the network, in a throwaway world or on another machine.
pub trait StandIn: Send + Sync {
    /// By a Kind's name for it.
    fn endpoint(&self, name: &str) -> Result<Arc<Endpoint>, Fault>;

    /// Nothing leaves the process, unless it is given to `network`.
    fn exchange(
        &self,
        run: &RunContext,
        policy: &HttpPolicy,
        request: &HttpRequest,
        network: Network,
    ) -> HttpOutcome;
}

pub type Network<'a> = &'a dyn Fn(&HttpRequest) -> HttpOutcome;

/// A request that a [`HttpPolicy`] has admitted.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct HttpRequest {
    pub method: Method,
    pub url: Url,
    pub headers: HeaderMap,
    pub body: Bytes,
    /// The endpoint counts it as a read.
    pub is_read: bool,
    /// It surely changes nothing.
    pub is_repeatable: bool,
}

impl HttpRequest {
    fn holds(&self, text: &str) -> bool {
        let parts = [self.url.as_str().as_bytes(), &self.body];
        let mut parts = parts.into_iter().chain(self.headers.values().map(|it| it.as_bytes()));
        parts.any(|part| percent_encoding::percent_decode(part).decode_utf8_lossy().contains(text))
    }

    /// The query is left out, since it may hold a secret.
    pub fn label(&self) -> String {
        format!("{} {}", self.method, self.url.as_str().split('?').next().unwrap_or_default())
    }
}

#[derive(Clone, Debug)]
pub struct Response {
    pub status: u16,
    /// With names in lower case.
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Response {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(it, _)| it == name).map(|(_, value)| value.as_str())
    }

    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }
}

pub struct HttpOutcome {
    pub result: Result<Response, Fault>,
    /// The server changed something, or may have.
    pub changed: bool,
}

impl HttpOutcome {
    pub fn answered(request: &HttpRequest, response: Response) -> Self {
        let is_declined = matches!(response.status, 307 | 308 | 400..500);
        Self { changed: !request.is_repeatable && !is_declined, result: Ok(response) }
    }

    pub fn unsent(fault: Fault) -> Self {
        Self { result: Err(fault), changed: false }
    }
}

/// A request of the host's own. Any status but a success is an error.
pub async fn request(
    run: &Arc<RunContext>,
    endpoint: &Arc<Endpoint>,
    method: &str,
    path: &str,
    json: Vec<u8>,
) -> Result<Vec<u8>, Fault> {
    let header = if json.is_empty() { "accept" } else { "content-type" };
    let request =
        endpoint.policy.admit(method, path, &[(header.into(), "application/json".into())], json)?;
    match Connection::open(endpoint, run)?.send(request, &Default::default()).await.result? {
        response if response.is_success() => Ok(response.body),
        response => Err(failed(format!("the server answered {}", response.status))),
    }
}

/// The same, to an endpoint that is in use.
pub async fn post_json(
    run: &Arc<RunContext>,
    endpoint: &str,
    path: &str,
    body: Vec<u8>,
) -> Result<(), Fault> {
    let found = run.settings.get_or_default::<Endpoints>().all.granted.get(endpoint).cloned();
    let endpoint = found.ok_or_else(|| failed(format!("there is no endpoint `{endpoint}`")))?;
    request(run, &endpoint, "POST", path, body).await.map(drop)
}

fn failed(message: String) -> Fault {
    Fault::new(delonix_model::FaultClass::Failed, message)
}

/// One Kind's endpoints.
pub struct Http {
    granted: Granted<Endpoint>,
    pub(crate) endpoints: Arc<Endpoints>,
    run: Arc<RunContext>,
}

impl Capability for Http {
    const INTERFACE: &'static str = "http";
    const EFFECTS: Effects = Effects::OUTSIDE_STATE.union(Effects::REMOTE);
    const GRANT_ABOUT: Option<&'static str> =
        Some("The endpoints that it may send requests to; or a map from its own names for them.");
    type Grant = EndpointGrant;

    fn bind(grant: EndpointGrant, binding: &Binding) -> Result<Self, Fault> {
        let run = binding.run.clone();
        let endpoints = run.settings.get_or_default::<Endpoints>();
        Ok(Self { granted: binding.granted::<Self, _>(grant, &endpoints.all), endpoints, run })
    }

    fn link(linker: &mut Linker<CallState>) -> wasmtime::Result<()> {
        delonix_runtime::wit::http::add_to_linker::<_, Calls<Self>>(linker, |state| {
            Calls::new(state)
        })
    }

    fn example_grant(component: &Component) -> EndpointGrant {
        EndpointGrant::example(component)
    }
}

impl Http {
    fn endpoint(&self, name: &str) -> Result<Arc<Endpoint>, Fault> {
        match &self.endpoints.stand_in {
            Some(stand_in) => stand_in.endpoint(name),
            None => self.granted.get(name),
        }
    }
}

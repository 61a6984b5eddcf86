//! Carrying a request to its server and back: turns, retries and redirects.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant, SystemTime};

use delonix_model::{Code, Fault, FaultClass, clip, locked};
use delonix_net::retry_after;
use reqwest::Method;
use reqwest::header::{ACCEPT_ENCODING, CONTENT_TYPE};

use super::body::{self, BodyBudget, Unread};
use super::cause::causes;
use super::credential::echoed;
use super::endpoint::Opened;
use super::session::SessionToken;
use super::{Endpoint, HttpOutcome, HttpRequest, Response};
use crate::endpoints::AwaitedResources;
use crate::run_context::RunContext;

const MOST_REDIRECTS: usize = 10;
/// Between tries of a server that is starting.
const POLL: Duration = Duration::from_millis(200);
/// A session is a credential, and the others describe the body as it travelled.
const DROPPED_HEADERS: [&str; 3] = ["set-cookie", "content-encoding", "transfer-encoding"];

/// An endpoint with its credential at hand.
#[derive(Clone)]
pub struct Connection {
    endpoint: Arc<Endpoint>,
    opened: Arc<Opened>,
    run: Arc<RunContext>,
}

/// Why one try gave no response.
struct FailedTry {
    fault: Fault,
    may_have_arrived: bool,
    is_transient: bool,
}

impl Connection {
    /// May block.
    pub fn open(endpoint: &Arc<Endpoint>, run: &Arc<RunContext>) -> Result<Self, Fault> {
        Ok(Self { endpoint: endpoint.clone(), opened: endpoint.open(run)?, run: run.clone() })
    }

    pub async fn send(&self, mut request: HttpRequest, budget: &BodyBudget) -> HttpOutcome {
        let _slot = self.endpoint.slots.acquire().await;
        let mut changed = false;
        for _ in 0..=MOST_REDIRECTS {
            let outcome = self.send_with_retries(&request, budget).await;
            changed |= outcome.changed;
            match outcome.result.as_ref().ok().and_then(|it| self.redirect(&request, it)) {
                Some(Ok(next)) => request = next,
                Some(Err(fault)) => return HttpOutcome { result: Err(fault), changed },
                None => return HttpOutcome { result: outcome.result, changed },
            }
        }
        let message =
            format!("{} was redirected more than {MOST_REDIRECTS} times", request.label());
        HttpOutcome { result: Err(Fault::failed(Code::BadResponse, message)), changed }
    }

    /// A write is never sent again, nor turned into a GET, on the word of a 301 or a 302.
    fn redirect(
        &self,
        request: &HttpRequest,
        response: &Response,
    ) -> Option<Result<HttpRequest, Fault>> {
        let keeps_method = match response.status {
            301 | 302 if request.is_repeatable => true,
            303 => request.method == Method::HEAD,
            307 | 308 => true,
            _ => return None,
        };
        let location = response.header("location")?;
        let refuse = |why: &str| {
            let place = clip(location.split('?').next().unwrap_or_default());
            let message = format!("{} was redirected to {place}: {why}", request.label());
            Fault::failed(Code::RedirectRefused, message)
                .with_help("if the server has moved, change the endpoint's `url` in delonix.yaml")
        };
        let follow = || {
            let mut url =
                request.url.join(location).map_err(|_| refuse("it is not a valid URL"))?;
            url.set_fragment(None);
            let policy = &self.endpoint.policy;
            policy.base.resolve(url.as_str()).map_err(refuse)?;
            let mut headers = request.headers.clone();
            let (method, body) = if keeps_method {
                (request.method.as_str(), request.body.to_vec())
            } else {
                headers.remove(CONTENT_TYPE);
                ("GET", Vec::new())
            };
            let next = policy.admit(method, url.as_str(), &[], body);
            match next.map_err(|fault| refuse(&format!("the Kind {}", fault.message)))? {
                next if request.is_read && !next.is_read => {
                    Err(refuse("there it would be a write"))
                }
                next => {
                    let is_repeatable =
                        next.is_repeatable && (request.is_repeatable || !keeps_method);
                    Ok(HttpRequest { headers, is_repeatable, ..next })
                }
            }
        };
        Some(follow())
    }

    /// Tries for as long as that is safe, and worth it.
    async fn send_with_retries(&self, request: &HttpRequest, budget: &BodyBudget) -> HttpOutcome {
        let (backoff, timeout) = (&self.endpoint.backoff, self.endpoint.settings.timeout);
        let (began, mut retries) = (Instant::now(), 0);
        loop {
            let wait = locked(backoff).wait(began, Instant::now(), timeout);
            match wait {
                Ok(wait) if wait.is_zero() => {}
                Ok(wait) => {
                    // The pause may have grown by then.
                    tokio::time::sleep(wait).await;
                    continue;
                }
                Err(why) => {
                    let fault = transient(format!("{} was not sent: {why}", request.label()));
                    return HttpOutcome::unsent(fault);
                }
            }
            let (outcome, is_transient, pause) =
                match self.try_while_starting(request, budget).await {
                    Ok(response) => {
                        let pause = (response.header("retry-after"))
                            .filter(|_| matches!(response.status, 429 | 503))
                            .and_then(|text| retry_after(text, SystemTime::now()));
                        let is_transient = matches!(response.status, 429 | 502..=504);
                        if !is_transient {
                            locked(backoff).answered();
                        }
                        (HttpOutcome::answered(request, response), is_transient, pause)
                    }
                    Err(FailedTry { fault, may_have_arrived, is_transient }) => {
                        let changed = may_have_arrived && !request.is_repeatable;
                        (HttpOutcome { result: Err(fault), changed }, is_transient, None)
                    }
                };
            let times = (began, Instant::now());
            let wait = is_transient.then(|| locked(backoff).failed(pause, retries, times, timeout));
            match wait.flatten() {
                Some(wait) if !outcome.changed => tokio::time::sleep(wait).await,
                _ => return outcome,
            }
            retries += 1;
        }
    }

    /// Waits for a server that this run has just started.
    async fn try_while_starting(
        &self,
        request: &HttpRequest,
        budget: &BodyBudget,
    ) -> Result<Response, FailedTry> {
        let awaited = self.run.settings.get_or_default::<AwaitedResources>();
        let until = awaited.patience(&self.endpoint.info.awaits, self.endpoint.settings.timeout);
        loop {
            let tried = self.try_signed_in(request, budget).await;
            let is_early = match &tried {
                Ok(response) => request.is_repeatable && matches!(response.status, 502..=504),
                Err(failed) => {
                    failed.is_transient && (request.is_repeatable || !failed.may_have_arrived)
                }
            };
            if !is_early || until.is_none_or(|until| Instant::now() > until) {
                return tried;
            }
            tokio::time::sleep(POLL).await;
        }
    }

    /// A server that answers 401 has done nothing, so even a write is sent again with a new token.
    async fn try_signed_in(
        &self,
        request: &HttpRequest,
        budget: &BodyBudget,
    ) -> Result<Response, FailedTry> {
        let Some(session) = &self.opened.session else {
            return self.try_once(request, None, budget).await;
        };
        let token = async |refused| {
            let token =
                session.token(refused, [&self.run.scrubber, &self.opened.credential.echoes]).await;
            token.map_err(|fault| FailedTry {
                is_transient: fault.class == FaultClass::Transient,
                fault,
                may_have_arrived: false,
            })
        };
        let send = async |token: &SessionToken| {
            let response = self.try_once(request, Some(token), budget).await?;
            if response.status != 401 {
                token.accepted();
            }
            Ok(response)
        };
        let first = token(None).await?;
        let response = send(&first).await?;
        if response.status != 401 {
            return Ok(response);
        }
        let second = token(Some(&first)).await?;
        if Arc::ptr_eq(&first, &second) { Ok(response) } else { send(&second).await }
    }

    async fn try_once(
        &self,
        request: &HttpRequest,
        token: Option<&SessionToken>,
        budget: &BodyBudget,
    ) -> Result<Response, FailedTry> {
        let (settings, Opened { client, credential, signer, .. }) =
            (&self.endpoint.settings, &*self.opened);
        let mut sending = (client.request(request.method.clone(), request.url.clone()))
            .headers(request.headers.clone())
            .headers(credential.headers.clone())
            .headers(token.iter().map(|it| it.header.clone()).collect())
            .header(ACCEPT_ENCODING, "gzip")
            .timeout(settings.timeout);
        if !request.body.is_empty() {
            sending = sending.body(request.body.clone());
        } else if matches!(request.method, Method::POST | Method::PUT | Method::PATCH) {
            // Some servers answer 411 without it.
            sending = sending.header("content-length", "0");
        }
        let mut sending = sending.build().map_err(|error| self.failure(request, error))?;
        if let Some(Err(why)) =
            signer.as_ref().map(|signer| signer.sign(&mut sending).map_err(|it| it.to_string()))
        {
            let fault = Fault::failed(
                Code::SignInFailed,
                format!("{} could not be signed: {why}", request.label()),
            );
            return Err(FailedTry { fault, may_have_arrived: false, is_transient: false });
        }
        let response =
            client.execute(sending).await.map_err(|error| self.failure(request, error))?;
        let status = response.status().as_u16();
        tracing::debug!("{} answered {status}", request.label());

        let hide = |bytes: &[u8]| String::from_utf8_lossy(&self.hide(bytes)).into();
        let headers = (response.headers().iter())
            .filter(|(name, _)| !DROPPED_HEADERS.contains(&name.as_str()))
            .map(|(name, value)| (hide(name.as_ref()), hide(value.as_bytes())))
            .collect();
        match body::read(response, settings.response_bytes, budget).await {
            Ok(body) => {
                let response = Response { status, headers, body: self.hide(&body) };
                let may_be_a_word =
                    credential.may_be_a_word || token.is_some_and(|it| it.may_be_a_word);
                if response.is_success() && response.body != body && may_be_a_word {
                    let fault = echoed("it is short enough to be a word of the answer's own");
                    return Err(FailedTry { fault, may_have_arrived: true, is_transient: false });
                }
                Ok(response)
            }
            Err(Unread::Broken(error)) => Err(self.failure(request, error)),
            Err(Unread::Refused(fault)) => {
                let message = format!("the answer to {} {}", request.label(), fault.message);
                Err(FailedTry {
                    fault: Fault { message, ..fault },
                    may_have_arrived: true,
                    is_transient: false,
                })
            }
        }
    }

    fn hide(&self, bytes: &[u8]) -> Vec<u8> {
        let hidden = self.opened.credential.hide(bytes);
        self.endpoint.has_hidden.fetch_or(hidden != bytes, Ordering::Relaxed);
        hidden
    }

    fn failure(&self, request: &HttpRequest, error: reqwest::Error) -> FailedTry {
        let (label, timeout) = (request.label(), self.endpoint.settings.timeout);
        let may_have_arrived = !error.is_connect() && !error.is_builder();
        if error.is_timeout() {
            locked(&self.endpoint.backoff).timed_out(Instant::now(), timeout);
            let what = if may_have_arrived {
                format!("no answer within {timeout:?}")
            } else {
                "no connection in time".into()
            };
            let fault = transient(format!("{label} timed out: {what}")).with_help(
                "to allow more, raise the endpoint's `timeout` or `limits.request` in delonix.yaml",
            );
            return FailedTry { fault, may_have_arrived, is_transient: false };
        }
        let is_tls = delonix_net::tls::is_failure(&error);
        let why = causes(&error.without_url());
        let fault = transient(format!("{label} failed: {why}"));
        if is_tls {
            let help = "in delonix.yaml, the endpoint's `ca` must be the server's certificate or its \
                        issuer's, and its `url` must have a name that the certificate is for; the \
                        server may also want an `auth.clientCert`";
            let fault = Fault { class: FaultClass::Failed, ..fault.with_help(help) };
            return FailedTry { fault, may_have_arrived, is_transient: false };
        }
        FailedTry { fault, may_have_arrived, is_transient: true }
    }
}

fn transient(message: String) -> Fault {
    Fault { class: FaultClass::Transient, ..Fault::failed(Code::NoResponse, message) }
}

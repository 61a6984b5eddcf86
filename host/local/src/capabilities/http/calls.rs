//! The host calls of `http`. Each request passes the gate as a call of its own.

use std::collections::HashMap;
use std::sync::Arc;

use delonix_model::{Code, Fault, HIDDEN, Progress};
use delonix_runtime::wit::{Reply, http as wit, types};
use delonix_runtime::{Cancel, Export, Gate, HostCall, Phase, stop, wit_error};
use futures::future::join_all;

use super::body::BodyBudget;
use super::connection::Connection;
use super::credential::echoed;
use super::{Endpoint, Http, HttpOutcome, HttpRequest, Method, Response};
use crate::capability::Calls;

const MOST_REQUESTS: usize = 100_000;

type Answers = Vec<Result<Response, Fault>>;

/// A request as the gate sees it, and what the grant and the policy made of it.
struct Outgoing {
    name: &'static str,
    subject: String,
    is_read: bool,
    admitted: Result<(Arc<Endpoint>, HttpRequest), Fault>,
}

impl Outgoing {
    fn new(http: &Http, asked: wit::Request, is_changing: bool) -> Self {
        let wit::Request { endpoint, method, url, headers, body, .. } = asked;
        let method = method.to_ascii_uppercase();
        let admitted = http.admit(&endpoint, &method, &url, &headers, body, is_changing);
        let name = match method.as_str() {
            "GET" => "http.get",
            "HEAD" => "http.head",
            "OPTIONS" => "http.options",
            "POST" => "http.post",
            "PUT" => "http.put",
            "PATCH" => "http.patch",
            "DELETE" => "http.delete",
            _ => "http.send",
        };
        // One that is refused goes nowhere, and its refusal says more than a wrong phase would.
        let (subject, is_read) = match &admitted {
            Ok((_, request)) => (request.url.to_string(), request.is_repeatable),
            Err(_) => (url, true),
        };
        Self { name, subject, is_read, admitted }
    }

    /// Whether sending it again could make a second resource.
    fn may_duplicate(&self) -> bool {
        self.admitted.as_ref().is_ok_and(|(_, request)| {
            request.method == Method::POST && !request.headers.contains_key("idempotency-key")
        })
    }

    fn call(&self) -> HostCall<'_> {
        match self.is_read {
            true => HostCall::observe(self.name, &self.subject),
            false => {
                let is_post = self.admitted.as_ref().is_ok_and(|(_, it)| it.method == Method::POST);
                let remedy = "if this POST only reads, add its path, as it is below the endpoint's \
                              `url`, to that endpoint's `readPosts` in delonix.yaml";
                HostCall {
                    remedy: is_post.then_some(remedy),
                    ..HostCall::write(self.name, &self.subject)
                }
            }
        }
    }
}

impl Http {
    pub(super) fn admit(
        &self,
        endpoint: &str,
        method: &str,
        url: &str,
        headers: &[(String, String)],
        body: Vec<u8>,
        is_changing: bool,
    ) -> Result<(Arc<Endpoint>, HttpRequest), Fault> {
        let endpoint = self.endpoint(endpoint)?;
        let mut request = endpoint.policy.admit(method, url, headers, body)?;
        // Where one path takes queries and mutations, as in GraphQL, it may be either.
        request.is_repeatable &= !(is_changing && request.method == Method::POST);
        if !request.is_repeatable && self.endpoints.has_hidden() && request.holds(HIDDEN) {
            return Err(echoed(&format!("{} would write it back", request.label())));
        }
        Ok((endpoint, request))
    }

    fn send_together(&self, gate: &mut Gate, requests: &[Outgoing]) -> wasmtime::Result<Answers> {
        let (calls, cancel) = (Vec::from_iter(requests.iter().map(Outgoing::call)), gate.cancel());
        gate.attempt_together(&calls, || {
            let (mut connections, budget) = (HashMap::new(), &BodyBudget::default());
            let sendings = requests.iter().map(|outgoing| {
                let ready = outgoing.admitted.clone().and_then(|(endpoint, request)| {
                    let connection = connections.entry(Arc::as_ptr(&endpoint));
                    Ok((
                        connection
                            .or_insert_with(|| Connection::open(&endpoint, &self.run))
                            .clone()?,
                        request,
                    ))
                });
                async move {
                    match ready {
                        Ok((connection, request)) => connection.send(request, budget).await,
                        Err(fault) => HttpOutcome::unsent(fault),
                    }
                }
            });
            let outcomes = cancel.block_on(join_all(Vec::from_iter(sendings)))?;
            Ok(outcomes.into_iter().map(|it| (it.result, it.changed)).collect())
        })
    }

    /// One at a time, so that a probe finds the same order in every trial.
    fn send_in_turn(&self, gate: &mut Gate, requests: &[Outgoing]) -> wasmtime::Result<Answers> {
        let (cancel, budget) = (gate.cancel(), BodyBudget::default());
        let send = |outgoing: &Outgoing| {
            gate.attempt_telling(outgoing.call(), || {
                let outcome = match &outgoing.admitted {
                    Ok((endpoint, request)) => self.exchange(endpoint, request, &cancel, &budget),
                    Err(fault) => HttpOutcome::unsent(fault.clone()),
                };
                (outcome.result, outcome.changed)
            })
        };
        requests.iter().map(send).collect()
    }

    fn exchange(
        &self,
        endpoint: &Arc<Endpoint>,
        request: &HttpRequest,
        cancel: &Cancel,
        budget: &BodyBudget,
    ) -> HttpOutcome {
        let network = |request: &HttpRequest| match Connection::open(endpoint, &self.run) {
            Ok(connection) => (cancel.clone().block_on(connection.send(request.clone(), budget)))
                .unwrap_or_else(|fault| HttpOutcome { result: Err(fault), changed: true }),
            Err(fault) => HttpOutcome::unsent(fault),
        };
        match &self.endpoints.stand_in {
            Some(stand_in) => stand_in.exchange(&self.run, &endpoint.policy, request, &network),
            None => network(request),
        }
    }
}

impl wit::Host for Calls<'_, Http> {
    fn base_url(&mut self, endpoint: String) -> Reply<String> {
        let call = HostCall::read("http.base-url", &endpoint, Phase::Load);
        self.call(call, |http| Ok(http.endpoint(&endpoint)?.policy.base.to_string()))
    }

    fn send(
        &mut self,
        requests: Vec<wit::Request>,
    ) -> wasmtime::Result<Vec<Result<wit::Response, types::Error>>> {
        let outside = HostCall::observe("http.send", "");
        let http = &*self.bound(outside)?;
        if requests.len() > MOST_REQUESTS {
            let message =
                format!("sent more requests in one list than the limit of {MOST_REQUESTS}");
            return Err(stop(Fault::failed(Code::AnswerTooLarge, message)));
        }
        for name in requests.iter().filter_map(|asked| http.granted.name(&asked.endpoint)) {
            self.note(Progress::Endpoint(name))?;
        }
        let is_changing = matches!(self.gate.export(), Export::Converge | Export::Remove);
        let requests = requests.into_iter().map(|asked| Outgoing::new(http, asked, is_changing));
        let requests = Vec::from_iter(requests);
        let answers = match http.run.probe.is_some() || http.endpoints.stand_in.is_some() {
            true => http.send_in_turn(&mut self.gate, &requests)?,
            false => http.send_together(&mut self.gate, &requests)?,
        };
        let is_accepted = |(outgoing, answer): (&Outgoing, &Result<Response, Fault>)| {
            outgoing.may_duplicate() && answer.as_ref().is_ok_and(|answer| answer.status == 202)
        };
        if requests.iter().zip(&answers).any(is_accepted) {
            self.note(Progress::Accepted)?;
        }
        let sent = |Response { status, headers, body }| wit::Response { status, headers, body };
        Ok(answers.into_iter().map(|answer| answer.map(sent).map_err(wit_error)).collect())
    }
}

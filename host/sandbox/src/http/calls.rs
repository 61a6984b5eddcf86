//! The host calls of `http`. Each request passes the gate as a call of its own.

use std::collections::HashMap;
use std::sync::Arc;

use delonix_plan::{Code, Fault};
use futures::future::join_all;

use super::body::Room;
use super::credential::echoed;
use super::{Endpoint, Http, Method, Outcome, Request, Response};
use crate::Progress;
use crate::gate::{Call, Cancel, Export, Gate, Phase, stop};
use crate::question;
use crate::scrubber::HIDDEN;
use crate::store::State;
use crate::wit::{Reply, http as wit, types};

const MOST_REQUESTS: usize = 100_000;

type Answers = Vec<Result<Response, Fault>>;

/// A request as the gate sees it, and what the grant and the policy made of it.
struct Errand {
    name: &'static str,
    subject: String,
    is_read: bool,
    admitted: Result<(Arc<Endpoint>, Request), Fault>,
}

impl Errand {
    fn new(http: &Http, asked: wit::Request, is_changing: bool) -> Self {
        let wit::Request { endpoint, method, url, headers, body, .. } = asked;
        let method = method.to_ascii_uppercase();
        let admitted = http.endpoint(&endpoint).and_then(|endpoint| {
            let mut request = endpoint.policy.admit(&method, &url, &headers, body)?;
            // Where one path takes queries and mutations, as in GraphQL, it may be either.
            request.is_repeatable &= !(is_changing && request.method == Method::POST);
            if !request.is_repeatable && http.world.endpoints.has_hidden() && request.holds(HIDDEN)
            {
                return Err(echoed(&format!("{} would write it back", request.label())));
            }
            Ok((endpoint, request))
        });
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

    fn call(&self) -> Call<'_> {
        match self.is_read {
            true => Call::read(self.name, &self.subject, Phase::Observe),
            false => {
                let is_post = self.admitted.as_ref().is_ok_and(|(_, it)| it.method == Method::POST);
                let remedy = "if this POST only reads, add its path, as it is below the endpoint's \
                              `url`, to that endpoint's `readPosts` in delonix.yaml";
                Call { remedy: is_post.then_some(remedy), ..Call::write(self.name, &self.subject) }
            }
        }
    }
}

impl Http {
    fn send_together(&self, gate: &mut Gate, errands: &[Errand]) -> wasmtime::Result<Answers> {
        let (calls, cancel) = (Vec::from_iter(errands.iter().map(Errand::call)), gate.cancel());
        gate.attempt_together(&calls, || {
            let (mut lines, room) = (HashMap::new(), &Room::default());
            let sendings = errands.iter().map(|errand| {
                let ready = errand.admitted.clone().and_then(|(endpoint, request)| {
                    let line = lines.entry(Arc::as_ptr(&endpoint));
                    Ok((line.or_insert_with(|| endpoint.open(&self.world)).clone()?, request))
                });
                async move {
                    match ready {
                        Ok((line, request)) => line.send(request, room).await,
                        Err(fault) => Outcome::unsent(fault),
                    }
                }
            });
            let outcomes = cancel.block_on(join_all(Vec::from_iter(sendings)))?;
            Ok(outcomes.into_iter().map(|it| (it.result, it.changed)).collect())
        })
    }

    /// One at a time, so that a probe finds the same order in every trial.
    fn send_in_turn(&self, gate: &mut Gate, errands: &[Errand]) -> wasmtime::Result<Answers> {
        let (cancel, room) = (gate.cancel(), Room::default());
        let send = |errand: &Errand| {
            gate.attempt_telling(errand.call(), || {
                let outcome = match &errand.admitted {
                    Ok((endpoint, request)) => self.exchange(endpoint, request, &cancel, &room),
                    Err(fault) => Outcome::unsent(fault.clone()),
                };
                (outcome.result, outcome.changed)
            })
        };
        errands.iter().map(send).collect()
    }

    fn exchange(
        &self,
        endpoint: &Arc<Endpoint>,
        request: &Request,
        cancel: &Cancel,
        room: &Room,
    ) -> Outcome {
        let network = |request: &Request| match endpoint.open(&self.world) {
            Ok(line) => (cancel.clone().block_on(line.send(request.clone(), room)))
                .unwrap_or_else(|fault| Outcome { result: Err(fault), changed: true }),
            Err(fault) => Outcome::unsent(fault),
        };
        match &self.world.endpoints.stand_in {
            Some(stand_in) => stand_in.exchange(&self.world, &endpoint.policy, request, &network),
            None => network(request),
        }
    }
}

impl wit::Host for State {
    fn base_url(&mut self, endpoint: String) -> Reply<String> {
        let call = Call::read("http.base-url", &endpoint, Phase::Load);
        self.call(call, |kind| Ok(kind.http.endpoint(&endpoint)?.policy.base.to_string()))
    }

    fn send(
        &mut self,
        requests: Vec<wit::Request>,
    ) -> wasmtime::Result<Vec<Result<wit::Response, types::Error>>> {
        let outside = Call::read("http.send", "", Phase::Observe);
        let http = &self.powers.as_deref().ok_or_else(|| self.gate.wrong_phase(outside))?.http;
        if requests.len() > MOST_REQUESTS {
            let message =
                format!("sent more requests in one list than the limit of {MOST_REQUESTS}");
            return Err(stop(Fault::failed(Code::AnswerTooLarge, message)));
        }
        if let Some(used) = &self.context.used_endpoints {
            let names = requests.iter().map(|asked| &asked.endpoint);
            crate::lock(used).extend(names.filter(|it| http.granted.contains_key(*it)).cloned());
        }
        let is_changing = matches!(self.gate.export(), Export::Converge | Export::Remove);
        let errands = requests.into_iter().map(|asked| Errand::new(http, asked, is_changing));
        let errands = Vec::from_iter(errands);
        let answers = match http.world.probe.is_some() || http.world.endpoints.stand_in.is_some() {
            true => http.send_in_turn(&mut self.gate, &errands)?,
            false => http.send_together(&mut self.gate, &errands)?,
        };
        let is_accepted = |(errand, answer): (&Errand, &Result<Response, Fault>)| {
            errand.may_duplicate() && answer.as_ref().is_ok_and(|answer| answer.status == 202)
        };
        if let Some(checkpoint) = &self.context.checkpoint
            && errands.iter().zip(&answers).any(is_accepted)
        {
            checkpoint(Progress::Accepted)
                .map_err(|why| stop(Fault::failed(Code::StateUnusable, why)))?;
        }
        let sent = |Response { status, headers, body }| wit::Response { status, headers, body };
        Ok(answers.into_iter().map(|answer| answer.map(sent).map_err(question::error)).collect())
    }
}

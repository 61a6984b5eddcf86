//! `rest-call`, for many runs at once.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use delonix_plugin::{Call, Until};
use delonix_sdk::prelude::*;

use crate::answer::{Answer, error_in_body, is_not_found};
use crate::execute::{Mode, Runs, guard};
use crate::request::Request;
use crate::run::Run;
use crate::{paging, unanswered};

/// The host limits the size of the answers to one list of requests.
const AT_ONCE: usize = 500;

pub fn call(call: &Call, runs: Runs, mode: Mode) {
    let mut waiting = Vec::new();
    for run in runs {
        if mode == Mode::Read && call.needs_id && run.id().is_none() {
            guard(run, |run| run.conclude_absent(None));
            continue;
        }
        let build = |run: &mut Run| Request::new(call, run).map_err(|why| run.failure(&why));
        waiting.extend(guard(run, build).map(|request| (run, request)));
    }
    let began = call.until.as_ref().map(|_| context::now()).unwrap_or_default();
    while !waiting.is_empty() {
        let answers = send_once_each(call, waiting.iter().map(|(_, request)| request), mode);
        let waited = call.until.as_ref().map(|_| context::now().saturating_sub(began));
        waiting.retain_mut(|(run, request)| {
            let answer = answers.get(request).cloned().unwrap_or(Answer::failed(unanswered()));
            guard(run, |run| take(call, answer, waited.unwrap_or_default(), run, mode))
                == Some(false)
        });
        if let (Some(until), false) = (&call.until, waiting.is_empty()) {
            context::sleep(until.interval);
        }
    }
}

/// Only reads come in numbers, so a request that several runs make can be sent for all.
pub fn send_once_each<'r>(
    call: &Call,
    requests: impl Iterator<Item = &'r Request>,
    mode: Mode,
) -> BTreeMap<Request, Answer> {
    let mut requests: Vec<_> = requests.collect();
    requests.sort();
    requests.dedup();
    let send = |requests: &[&Request]| match &call.paging {
        Some(paging) => paging::read_all(call, paging, requests.iter().map(|&it| (it, usize::MAX))),
        None => {
            let responses = http::send_all(requests.iter().map(|it| it.to(&it.url, call)));
            let answer =
                |it: Result<_>| it.map_or_else(Answer::failed, |it| Answer::of(&it, call, mode));
            responses.into_iter().map(answer).collect()
        }
    };
    let answers = Vec::from_iter(requests.chunks(AT_ONCE).flat_map(send));
    requests.into_iter().cloned().zip(answers).collect()
}

/// False if the run must ask again.
pub fn take(
    call: &Call,
    answer: Answer,
    waited: Duration,
    run: &mut Run,
    mode: Mode,
) -> Result<bool> {
    let was_refused = answer.status.is_some_and(|status| (400..500).contains(&status));
    if mode != Mode::Read && matches!(call.method.as_str(), "POST" | "PATCH") && !was_refused {
        run.responses.unrepeatable += 1;
    }
    run.responses.requests += 1;
    run.responses.refusal.clone_from(&answer.refusal);
    run.latest = answer.status.map(|status| Rc::new(json!({ "status": status })));
    let result = answer.result.map_err(|error| match (answer.status, &run.target.applied) {
        (Some(403), Some(_)) => {
            let Key { kind, name, .. } = &run.target.key;
            error.help(format!("if it is gone for good, run `forget {kind}/{name}`"))
        }
        _ => error,
    })?;
    if let Some(Until { condition, slot, timeout, .. }) = &call.until {
        run.set(*slot, Some(result.clone()));
        if !run.holds(condition)? {
            let late = || format!("`{}` does not hold after {timeout:?}", condition.written);
            return if waited < *timeout { Ok(false) } else { Err(run.failure(&late())) };
        }
    }
    if answer.refusal.is_none() {
        run.responses.error_in_body =
            error_in_body(&result["body"]).or(run.responses.error_in_body.take());
        run.responses.was_null |= result["body"].is_null();
    }
    let unexpected = answer.status.filter(|&status| !is_not_found(status)).zip(answer.refusal);
    run.responses.unexpected.extend(unexpected);
    if answer.lacks_body {
        run.responses.empty_body =
            Some(Error::failed(format!("the answer to a {} is empty", call.method)));
    }
    run.latest = Some(result);
    Ok(true)
}

//! The servers as one world sees them.

use std::sync::{Arc, Mutex};

use delonix_local::RunContext;
use delonix_local::capabilities::http::{
    Endpoint, HttpOutcome, HttpPolicy, HttpRequest, Network, StandIn,
};
use delonix_local::capabilities::sql::SqlStandIn;
use delonix_model::{Fault, FaultClass, Marks, locked};
use serde_json::Value;

use super::ledger::CreatedObjects;
use super::memory::Memory;
use super::tape::{Exchange, Tape};
use super::{Injection, Script, Servers, TestBackend};
use crate::samples::gather_secrets;

pub struct Site {
    servers: Arc<Servers>,
    seed: u64,
    /// Among the worlds of its law.
    number: usize,
    state: Mutex<SiteState>,
}

#[derive(Default)]
struct SiteState {
    runs: u16,
    was_called: bool,
    script: Option<Script>,
    memory: Memory,
    ledger: CreatedObjects,
    tape: Tape,
    is_over: bool,
    /// The bodies that reads have given, once someone has asked for them.
    answers: Option<Vec<Value>>,
}

impl Site {
    pub(super) fn new(
        servers: Arc<Servers>,
        seed: u64,
        number: usize,
        tape: Vec<Exchange>,
    ) -> Self {
        let state = Mutex::new(SiteState { tape: Tape::holding(tape), ..SiteState::default() });
        Self { servers, seed, number, state }
    }

    /// Has a script answer, whatever the other worlds talk to.
    pub fn follow(&self, script: Script) {
        locked(&self.state).script = Some(script);
    }

    pub fn begin_action(&self, injection: Option<Injection>) {
        locked(&self.state).script.iter_mut().for_each(|it| it.begin_action(injection.clone()));
    }

    pub fn check_script(&self, expects_write: bool) -> Result<(), String> {
        locked(&self.state).script.as_ref().map_or(Ok(()), |script| script.check(expects_write))
    }

    /// Told of each spec before it is planned.
    pub fn learn(&self, spec: &Value, marks: &Marks) {
        let (mut state, mut secrets) = (locked(&self.state), Vec::new());
        gather_secrets(spec, marks, &mut secrets);
        secrets.iter().for_each(|secret| state.tape.conceal(secret));
        state.memory.learn(spec);
    }

    /// Unique to each run of a recording, and the same when that is replayed.
    pub fn next_nonce(&self) -> Option<[u8; 12]> {
        let mut state = locked(&self.state);
        state.runs = state.runs.wrapping_add(1);
        let number = (self.number as u16).to_be_bytes();
        let parts = [&self.seed.to_be_bytes()[..], &number, &state.runs.to_be_bytes()];
        parts.concat().try_into().ok()
    }

    /// What this world has on the servers, as far as that can be seen.
    pub fn inventory(&self) -> Vec<String> {
        let state = locked(&self.state);
        state.memory.urls().chain(state.ledger.urls()).collect()
    }

    /// Those since it was last asked.
    pub fn take_answers(&self) -> Vec<Value> {
        locked(&self.state).answers.replace(Vec::new()).unwrap_or_default()
    }

    pub fn sql_stand_in(self: Arc<Self>) -> SqlStandIn {
        Arc::new(move |name| {
            locked(&self.state).was_called = true;
            self.servers.database(name)
        })
    }

    pub(super) fn is_scripted(&self) -> bool {
        locked(&self.state).script.is_some()
    }

    pub(super) fn was_called(&self) -> bool {
        locked(&self.state).was_called
    }

    pub(super) fn misfit(&self) -> Option<String> {
        locked(&self.state).memory.misfit.clone()
    }

    pub(super) fn missed(&self) -> Option<String> {
        locked(&self.state).tape.missed.clone()
    }

    pub(super) fn stop_recording(&self) {
        locked(&self.state).is_over = true;
    }

    pub(super) fn recorded(&self) -> Vec<Exchange> {
        locked(&self.state).tape.scrubbed()
    }
}

impl StandIn for Site {
    fn endpoint(&self, name: &str) -> Result<Arc<Endpoint>, Fault> {
        if self.is_scripted() { self.servers.pretend(name) } else { self.servers.endpoint(name) }
    }

    fn exchange(
        &self,
        world: &RunContext,
        policy: &HttpPolicy,
        request: &HttpRequest,
        network: Network,
    ) -> HttpOutcome {
        let SiteState { was_called, script, memory, ledger, tape, is_over, answers, .. } =
            &mut *locked(&self.state);
        *was_called = true;
        tape.scrub_with(&world.scrubber);
        match (script, &self.servers.backend) {
            (Some(script), _) => match script.answer(request, memory) {
                Ok(response) => HttpOutcome::answered(request, response),
                Err(problem) => HttpOutcome::unsent(Fault::new(FaultClass::Failed, problem)),
            },
            (None, TestBackend::BuiltIn) => HttpOutcome::answered(request, memory.answer(request)),
            (None, TestBackend::Replay(_)) => ledger.watch(policy, request, |it| tape.play(it)),
            (None, TestBackend::Live { record, .. }) => ledger.watch(policy, request, |request| {
                let outcome = network(request);
                if let (Some(answers), Ok(response), true) =
                    (answers.as_mut(), &outcome.result, request.is_read)
                {
                    answers.extend(serde_json::from_slice(&response.body).ok());
                }
                if record.is_some() && !*is_over {
                    tape.record(request, &outcome);
                }
                outcome
            }),
        }
    }
}

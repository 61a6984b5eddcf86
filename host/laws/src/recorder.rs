//! Traces one world's host calls, and injects the fault that a trial has armed.

use std::sync::{Arc, Mutex};

use delonix_model::{Fault, locked};
use delonix_runtime::{Effect, Export, HostCall, Interference, Probe};

use crate::machine::CallGuard;

/// The most calls that a failure shows.
const TRACE: usize = 60;

/// What laws 5 and 9 judge, gathered over all trials.
#[derive(Default)]
pub struct Evidence {
    /// The calls that led to the first write in `actual` or `presence`.
    pub stray_write: Option<Vec<String>>,
    /// A text that held a sensitive value, with the calls that led to it.
    pub leak: Option<(String, Vec<String>)>,
    /// Why the law or case that is running cannot be tried on this machine.
    pub hindrance: Option<String>,
}

/// A fault at the call with this number, counted from 0 over some exports.
#[derive(Clone, Copy)]
pub struct Trap {
    pub exports: &'static [Export],
    pub number: usize,
    pub interference: Interference,
}

pub struct Recorder {
    log: Mutex<CallLog>,
    secrets: Vec<String>,
    evidence: Arc<Mutex<Evidence>>,
    guard: CallGuard,
}

#[derive(Default)]
struct CallLog {
    lines: Vec<String>,
    trap: Option<Trap>,
    counted: usize,
    /// The call at which the trap went off.
    hit: Option<String>,
    /// The run has been stopped, as if its process had died.
    stopped: bool,
    dies_after_this_call: bool,
}

impl Recorder {
    pub fn new(secrets: Vec<String>, evidence: Arc<Mutex<Evidence>>, guard: CallGuard) -> Self {
        Self { log: Mutex::default(), secrets, evidence, guard }
    }

    /// Marks the start of a run in the trace.
    pub fn note(&self, run: &str) {
        let lines = &mut locked(&self.log).lines;
        // A run that made no call is not worth a line.
        lines.pop_if(|last| last.starts_with('#'));
        lines.push(format!("# {run}"));
    }

    pub fn arm(&self, trap: Trap) {
        let mut log = locked(&self.log);
        (log.trap, log.counted, log.hit) = (Some(trap), 0, None);
    }

    /// Gives the call that the trap hit, if the run got that far.
    pub fn disarm(&self) -> Option<String> {
        let mut log = locked(&self.log);
        (log.trap, log.stopped, log.dies_after_this_call) = (None, false, false);
        log.hit.take()
    }

    /// Their names, less what they were about.
    pub fn calls_of_last_change(&self) -> Vec<String> {
        let log = locked(&self.log);
        let is_start = |line: &&String| *line == "# apply" || *line == "# destroy";
        let run = log.lines.iter().rev().take_while(|line| !is_start(line));
        let calls = run
            .filter_map(|line| line.strip_prefix("converge: ").or(line.strip_prefix("remove: ")));
        calls.filter_map(|call| call.split(' ').next()).map(Into::into).collect()
    }

    pub fn is_stopped(&self) -> bool {
        locked(&self.log).stopped
    }

    /// The latest calls. Of the reads that runs make while they plan, the older ones are left out.
    pub fn trace(&self) -> Vec<String> {
        let log = locked(&self.log);
        let recent = log.lines.len().saturating_sub(TRACE / 3);
        let matters = |(at, line): &(usize, &String)| {
            *at >= recent
                || line.contains("injected")
                || !(line.starts_with("desired") || line.starts_with("actual"))
        };
        let lines: Vec<_> = log.lines.iter().enumerate().filter(matters).collect();
        let masked = |line: &String| {
            self.secrets.iter().fold(line.clone(), |l, s| l.replace(s, "(sensitive)"))
        };
        lines.iter().skip(lines.len().saturating_sub(TRACE)).map(|(_, line)| masked(line)).collect()
    }
}

impl Probe for Recorder {
    fn before(&self, export: Export, call: HostCall) -> Interference {
        let mut log = locked(&self.log);
        if log.stopped {
            return Interference::Stop;
        }
        let what = format!("{} {}", call.name, call.subject).trim_end().to_owned();
        let trap = log.trap.filter(|trap| trap.exports.contains(&export));
        let interference = trap
            .filter(|trap| trap.number == log.counted)
            .map_or(Interference::None, |it| it.interference);
        log.counted += usize::from(trap.is_some());
        let injected = match interference {
            Interference::None => "",
            Interference::Fail => "  <- injected: it fails",
            Interference::Stop | Interference::StopAfter => "  <- injected: the run stops after it",
        };
        log.lines.push(format!("{}: {what}{injected}", export.name()));
        if interference != Interference::None {
            (log.hit, log.dies_after_this_call) =
                (Some(what), interference == Interference::StopAfter);
        }
        drop(log);
        if call.effect == Effect::Write && matches!(export, Export::Actual | Export::Presence) {
            locked(&self.evidence).stray_write.get_or_insert_with(|| self.trace());
        }
        if matches!(interference, Interference::None | Interference::StopAfter)
            && let Err(reason) = self.guard.prepare(call)
        {
            locked(&self.evidence).hindrance.get_or_insert(reason);
            return Interference::Stop;
        }
        interference
    }

    fn after(&self, fault: Option<&Fault>) {
        if let Some(reason) = fault.and_then(|fault| self.guard.excuse(fault)) {
            locked(&self.evidence).hindrance.get_or_insert(reason);
        }
        let mut log = locked(&self.log);
        log.stopped |= log.dies_after_this_call;
        if let (Some(fault), Some(line)) = (fault, log.lines.last_mut()) {
            line.push_str(&format!("  -> {}", fault.message));
        }
    }

    fn heard(&self, text: &str) {
        if self.secrets.iter().any(|secret| text.contains(secret)) {
            locked(&self.evidence).leak.get_or_insert_with(|| (text.into(), self.trace()));
        }
    }
}

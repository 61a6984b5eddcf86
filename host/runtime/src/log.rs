//! What a Kind says while it runs.

use std::sync::Arc;

use delonix_model::{Fault, Scrubber, clip};

use crate::answer;
use crate::probe::Probe;
use crate::wit::context::Level;
use crate::wit::types;

const LINES_PER_CALL: usize = 1000;
/// The SDK logs a panic so, just before it traps.
const PANIC_PREFIX: &str = "panicked: ";

pub struct GuestLog {
    kind: String,
    lines: usize,
    panic: Option<String>,
    probe: Option<Arc<dyn Probe>>,
    scrubber: Arc<Scrubber>,
}

impl GuestLog {
    pub fn new(kind: &str, probe: Option<Arc<dyn Probe>>, scrubber: Arc<Scrubber>) -> Self {
        Self { kind: kind.into(), lines: 0, panic: None, probe, scrubber }
    }

    /// Lets a probe hear something that the Kind said.
    pub fn overhear(&self, text: &str) {
        self.probe.iter().for_each(|probe| probe.heard(text));
    }

    /// Passes on a Kind's reply. Its error is scrubbed before it is cut short, which could leave
    /// half a secret.
    pub fn reply<T>(&self, reply: Result<T, types::Error>) -> Result<T, Fault> {
        reply.map_err(|mut error| {
            for text in [&mut error.message].into_iter().chain(&mut error.help) {
                self.overhear(text);
                *text = self.scrubber.scrub_words(text);
            }
            answer::fault(error)
        })
    }

    pub fn write(&mut self, level: Level, message: &str) {
        if level == Level::Warn && message.starts_with(PANIC_PREFIX) {
            self.flush();
            self.panic = Some(clip(message));
        } else {
            self.emit(level, message);
        }
    }

    /// The message of the panic that explains a trap.
    pub fn take_panic(&mut self) -> Option<String> {
        self.panic.take()
    }

    /// Logs what read like a panic, if no trap has claimed it.
    pub fn flush(&mut self) {
        if let Some(message) = self.panic.take() {
            self.emit(Level::Warn, &message);
        }
    }

    fn emit(&mut self, level: Level, message: &str) {
        self.overhear(message);
        let (kind, message) = (self.kind.as_str(), &self.scrubber.scrub_words(message));
        self.lines = self.lines.saturating_add(1);
        if self.lines == LINES_PER_CALL + 1 {
            tracing::info!(
                kind,
                "logged over {LINES_PER_CALL} lines in one call; dropping the rest"
            );
        } else if self.lines <= LINES_PER_CALL {
            match level {
                Level::Debug => tracing::debug!(kind, "{}", clip(message)),
                Level::Info => tracing::info!(kind, "{}", clip(message)),
                Level::Warn => tracing::warn!(kind, "{}", clip(message)),
            }
        }
    }
}

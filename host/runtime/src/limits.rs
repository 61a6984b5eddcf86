//! How much a Kind may use, and what it is told when it uses more.

use std::time::Duration;

use delonix_model::{Code, Fault};
use wasmtime::ResourceLimiter;

use crate::trap::stop;

pub const MIB: u64 = 1 << 20;
/// The most that passes between host and Kind at once.
pub const TRANSFER_BYTES: u64 = 64 * MIB;
pub const RANDOM_BYTES: u64 = 64 * 1024;
const TABLE_ELEMENTS: usize = 1_000_000;
/// An interpreter with its native modules takes a few dozen.
const INSTANCES: usize = 256;
const MEMORIES: usize = 16;

/// The `limits` of `delonix.yaml` that concern Kinds.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct RuntimeLimits {
    pub component_bytes: u64,
    /// Time by the clock for compiling one component.
    pub compile: Duration,
    /// All the memories of one instance together.
    pub memory_bytes: u64,
    /// Processor time in one call, less that of host calls.
    pub compute: Duration,
    /// Time by the clock for one call.
    pub change: Duration,
}

impl Default for RuntimeLimits {
    fn default() -> Self {
        Self {
            component_bytes: 64 * MIB,
            compile: Duration::from_secs(300),
            memory_bytes: 256 * MIB,
            compute: Duration::from_secs(10),
            change: Duration::from_secs(300),
        }
    }
}

/// The limits of one call.
#[derive(Clone, Copy)]
pub struct Budget {
    pub memory: u64,
    pub compute: Duration,
    pub time: Duration,
    pub answer: u64,
}

impl Budget {
    pub fn new(limits: &RuntimeLimits) -> Self {
        Self {
            memory: limits.memory_bytes,
            compute: limits.compute,
            time: limits.change,
            answer: TRANSFER_BYTES,
        }
    }

    /// For a call that does the work of so many.
    pub fn times(self, calls: u32) -> Self {
        let room = u64::from(calls.min(4));
        Self {
            memory: self.memory.saturating_mul(room),
            compute: self.compute.saturating_mul(calls),
            time: self.time.saturating_mul(calls),
            answer: self.answer.saturating_mul(room),
        }
    }

    /// For a call that cannot be split, and so must hold all its input, parsed, and its answer.
    pub fn grown_for(self, input_bytes: u64) -> Self {
        let mibs = input_bytes / MIB;
        let longer = Duration::from_secs(mibs);
        Self {
            memory: self.memory.saturating_add(mibs.saturating_mul(64 * MIB)),
            compute: self.compute.saturating_add(longer),
            time: self.time.saturating_add(longer),
            answer: self.answer.saturating_add(mibs.saturating_mul(16 * MIB)),
        }
    }
}

pub fn component_too_large(limit: u64) -> Fault {
    let message = format!("is larger than the limit of {} for a component", size(limit));
    past(Code::ComponentTooLarge, message, "component")
}

pub fn compiled_too_long(limit: Duration) -> Fault {
    past(Code::TimedOut, format!("did not compile within the time limit of {limit:?}"), "compile")
}

pub fn out_of_compute(limit: Duration) -> Fault {
    past(Code::OutOfCompute, format!("computed for longer than the limit of {limit:?}"), "compute")
}

pub fn timed_out(limit: Duration) -> Fault {
    Fault::failed(Code::TimedOut, format!("did not finish within the time limit of {limit:?}"))
        .with_help(
            "to allow more, raise `limits.change` in delonix.yaml, or for one resource's change \
             its `lifecycle.timeout`",
        )
}

/// For a limit that `delonix.yaml` cannot change.
pub fn too_large(what: &str, limit: u64) -> Fault {
    Fault::failed(Code::AnswerTooLarge, format!("{what} larger than the limit of {}", size(limit)))
}

fn past(code: Code, message: String, key: &str) -> Fault {
    Fault::failed(code, message)
        .with_help(format!("to allow more, raise `limits.{key}` in delonix.yaml"))
}

pub fn size(bytes: u64) -> String {
    match bytes {
        MIB.. if bytes.is_multiple_of(MIB) => format!("{} MiB", bytes / MIB),
        1024.. if bytes.is_multiple_of(1024) => format!("{} KiB", bytes / 1024),
        _ => format!("{bytes} bytes"),
    }
}

/// Sums memories and tables over a store. It traps where WebAssembly would let a growth fail
/// quietly, so that the fault names the limit.
pub struct Meter {
    limit: u64,
    bytes: u64,
    elements: usize,
}

impl Meter {
    pub fn new(limit: u64) -> Self {
        Self { limit, bytes: 0, elements: 0 }
    }
}

impl ResourceLimiter for Meter {
    fn memory_growing(
        &mut self,
        from: usize,
        to: usize,
        most: Option<usize>,
    ) -> wasmtime::Result<bool> {
        let bytes = self.bytes.saturating_add(to.saturating_sub(from) as u64);
        if bytes > self.limit {
            let message = format!("used more memory than the limit of {}", size(self.limit));
            return Err(stop(past(Code::OutOfMemory, message, "memory")));
        }
        if fits(to, most) {
            self.bytes = bytes;
        }
        Ok(fits(to, most))
    }

    fn table_growing(
        &mut self,
        from: usize,
        to: usize,
        most: Option<usize>,
    ) -> wasmtime::Result<bool> {
        let elements = self.elements.saturating_add(to.saturating_sub(from));
        if elements > TABLE_ELEMENTS {
            let message = format!("used more table elements than the limit of {TABLE_ELEMENTS}");
            return Err(stop(Fault::failed(Code::OutOfMemory, message)));
        }
        if fits(to, most) {
            self.elements = elements;
        }
        Ok(fits(to, most))
    }

    fn instances(&self) -> usize {
        INSTANCES
    }

    fn tables(&self) -> usize {
        INSTANCES
    }

    fn memories(&self) -> usize {
        MEMORIES
    }
}

/// Wasmtime asks also about a growth past the guest's own maximum, which fails and takes nothing.
fn fits(to: usize, most: Option<usize>) -> bool {
    most.is_none_or(|most| to <= most)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_growth_that_fails_is_not_counted() {
        let mut meter = Meter::new(100);
        for _ in 0..2 {
            assert!(!meter.memory_growing(0, 90, Some(50)).unwrap());
            assert!(!meter.table_growing(0, TABLE_ELEMENTS, Some(50)).unwrap());
        }
        assert!(meter.memory_growing(0, 50, Some(50)).unwrap());
        assert!(meter.table_growing(0, 50, Some(50)).unwrap());
    }

    #[test]
    fn memories_count_together() {
        let mut meter = Meter::new(100);
        assert!(meter.memory_growing(0, 40, None).unwrap());
        assert!(meter.memory_growing(40, 60, None).unwrap());
        assert!(meter.memory_growing(0, 40, None).unwrap());
        assert!(meter.memory_growing(0, 1, None).is_err());
    }
}

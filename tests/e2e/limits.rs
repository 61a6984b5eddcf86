//! Each limit, from both sides and under a cap on memory. `bench/rows/limits` times the refusals.

mod kinds;
mod manifests;

use crate::support::guests::variant;
use crate::support::{Project, Run, document};

const MIB: usize = 1 << 20;

/// The cap leaves out the address space that wasmtime and mimalloc only reserve. It takes in each thread's
/// stack, so the threads are as many on every machine.
fn capped_at(mib: usize) -> Project {
    Project::new()
        .through(&["prlimit", &format!("--data={}", mib * MIB), "--core=0"])
        .with_variable("MIMALLOC_ARENA_EAGER_COMMIT", "0")
        .with_variable("RAYON_NUM_THREADS", "2")
        .with_variable("TOKIO_WORKER_THREADS", "2")
}

fn capped() -> Project {
    capped_at(768)
}

/// With `limits` and the rest of the settings, each the inside of a flow map.
fn configure(project: &Project, limits: &str, more: &str) {
    project.configure(format!("{{ limits: {{ {limits} }}, {more} }}"));
}

const ONION_GRANT: &str = "grants: { Onion: { lowersTo: [Onion, File] } }";

fn with_onions() -> Project {
    let project = capped();
    project.write("kinds/onion.wasm", variant("rogue", "onion"));
    configure(&project, "", ONION_GRANT);
    project
}

fn onion(spec: &str) -> String {
    document("Onion", "o", spec)
}

impl Run {
    #[track_caller]
    fn refused_by(self, limit: &str) -> Self {
        self.exits(1).says(&format!("`limits.{limit}`"))
    }
}

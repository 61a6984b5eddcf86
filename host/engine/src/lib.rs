//! The pipeline of delonix-host: manifests, Kinds, state and the executor.
//!
//! ```text
//! read ─► lower ─► desired ─► actual ─► plan ─► execute ─► record
//! └ manifests ┘    └──────── survey ────────┘   execute    state
//! ```
//!
//! A [`Session`] drives it. The engine names no Kind.

pub mod cases;
mod catalogue;
mod data;
mod discretion;
pub mod editors;
mod execute;
pub mod export;
mod history;
mod kinds;
mod lockfile;
mod manifests;
mod plan;
mod project;
mod redaction;
mod report;
mod saved;
mod session;
pub mod state;
mod survey;
mod view;
pub mod watch;

use delonix_plan::{Code, Diagnostic};

pub use delonix_sandbox::lock as locked;
pub use delonix_sandbox::tls;

pub use self::catalogue::{Catalogue, Entry, Listing, is_definition, read_component, too_large};
pub use self::history::{PastChange, PastRun, timestamp};
pub use self::lockfile::{Lockfile, Pin, digest_of, is_digest};
pub use self::manifests::{Inputs, is_yaml};
pub use self::plan::{Plan, Resource};
pub use self::project::{Options, Project, read_bytes, unreadable};
pub use self::report::{Event, Outcome, Report, Row, Shown, ShownDiff};
pub use self::saved::SavedPlan;
pub use self::session::{Goal, Request, Rig, Session};
pub use self::view::{Form, View};

/// Runs a call to the state off the async threads.
async fn blocking<T: Send + 'static>(
    call: impl FnOnce() -> Result<T, Diagnostic> + Send + 'static,
) -> Result<T, Diagnostic> {
    let joined = tokio::task::spawn_blocking(call).await;
    joined.map_err(|error| Diagnostic::new(Code::StateUnusable, error.to_string()))?
}

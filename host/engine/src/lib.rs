//! The stages of a run. Each takes the value that the one before it made, and changes no other.
//!
//! ```text
//! Manifests ─┐ link          assess             check       approve           apply
//! Snapshot  ─┴─────► Linked ───────► Assessment ─────► Plan ───────► Approved ─────► Outcomes
//! ```
//!
//! [`plan`] puts the first three in order, and [`Plan::apply`] the last two. The engine names no
//! Kind and no capability, and calls Kinds only through [`delonix_model::KindHandle`].

mod assess;
mod basis;
pub mod cases;
mod check;
mod execute;
mod history;
mod inspect;
mod link;
mod outcome;
mod pipeline;
mod redaction;
mod report;
mod request;
mod stack;
mod stored_outputs;
#[cfg(test)]
mod tests;
mod view;

pub use self::assess::{Assessment, Item, Turn, Whereabouts};
pub use self::basis::Basis;
pub use self::check::{DataFolder, Plan};
pub use self::execute::{Execution, Outcomes};
pub use self::history::{History, PastChange, PastRun};
pub use self::outcome::{Event, Outcome};
pub use self::pipeline::{Materials, Mode, foresee, full_names, plan};
pub use self::redaction::{Shown, ShownDiff};
pub use self::report::{Report, Row};
pub use self::request::{Goal, Request};
pub use self::stack::{Stack, blocking};
pub use self::stored_outputs::StoredOutputs;
pub use self::view::{SpecForm, View};

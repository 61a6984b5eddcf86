//! The pure planner: the three-way diff, the verdict on one resource, and the order of changes.
//!
//! Nothing here does I/O or waits.

mod decide;
mod diff;
mod equality;
mod holder;
mod order;
mod reason;
mod served;
#[cfg(test)]
#[path = "../../model/src/testing.rs"]
mod testing;
mod verdict;

// The shared file takes these from the root of its crate.
#[cfg(test)]
use delonix_model::{Fields, Marks, Schema};

pub use self::decide::*;
pub use self::diff::*;
pub use self::holder::Holder;
pub use self::order::*;
pub use self::reason::*;
pub use self::verdict::*;

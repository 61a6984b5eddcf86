//! The pure planner of delonix-host: documents, facts, three-way diff and ordering.
//!
//! Nothing here does I/O or waits.

mod code;
mod contract;
mod facts;
mod key;

pub use code::*;
pub use contract::*;
pub use facts::*;
pub use key::*;

//! The pure planner of delonix-host: documents, facts, three-way diff and ordering.
//!
//! Nothing here does I/O or waits.

mod code;
mod contract;
mod decide;
mod diagnostic;
mod diff;
mod facts;
mod fields;
mod holder;
mod key;
mod metadata;
mod order;
mod packed;
mod policy;
mod range;
mod record;
mod schema;
mod served;
#[cfg(test)]
mod testing;
mod verdict;

pub use code::*;
pub use contract::*;
pub use decide::*;
pub use diagnostic::*;
pub use diff::*;
pub use facts::*;
pub use fields::*;
pub use holder::Holder;
pub use key::*;
pub use metadata::*;
pub use order::*;
pub use packed::*;
pub use policy::*;
pub use range::*;
pub use record::*;
pub use schema::*;
pub use served::Addition;
pub use verdict::*;

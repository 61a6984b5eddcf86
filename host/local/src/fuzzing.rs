//! The pure parts that `fuzz/` reaches. They are no part of this crate's API.

pub use delonix_runtime::wit::files::Access;

pub use crate::capabilities::files::PathPolicy;

//! The finalizer, the label and the annotations of an object.

pub const FINALIZER: &str = "delonix.io/remove";
pub const NODE: &str = "delonix.io/node";
pub const ADOPT: &str = "delonix.io/adopt";
pub const REPLACE: &str = "delonix.io/replace";
pub const RELEASE: &str = "delonix.io/release";

/// These two hold what a manifest has in `metadata`: a list with commas, and JSON.
pub const DEPENDS_ON: &str = "delonix.io/depends-on";
pub const LIFECYCLE: &str = "delonix.io/lifecycle";

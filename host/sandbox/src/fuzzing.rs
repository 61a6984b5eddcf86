//! The pure parts that `fuzz/` reaches. They are no part of this crate's API.

pub use crate::files::path::{is_within, normalise};
pub use crate::files::policy::Policy;
pub use crate::files::yaml_text;
pub use crate::firewall::frame::Line;
pub use crate::firewall::rule::{
    Backend, Filter, Gate, Port, Protocol, Purpose, Rule, Verdict, validate,
};
pub use crate::firewall::tag::Tag;
pub use crate::firewall::translate::lines;
pub use crate::wit::files::Access;

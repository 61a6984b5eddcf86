//! The pure parts that `fuzz/` reaches. They are no part of this crate's API.

pub use delonix_linux::path::{is_within, normalise};
pub use delonix_runtime::wit::files::Access;

pub use crate::capabilities::files::PathPolicy;
pub use crate::capabilities::firewall::frame::NftRule;
pub use crate::capabilities::firewall::rule::{
    Backend, Filter, FilterStage, Port, Protocol, Purpose, Rule, RuleVerdict, validate,
};
pub use crate::capabilities::firewall::tag::Tag;
pub use crate::capabilities::firewall::translate::lines;
pub use crate::grantee::yaml_text;

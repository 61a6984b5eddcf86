//! The local machine: the capabilities that Kinds reach it through, and the grants that limit them.
//!
//! What a call may do is what the component imports, the grant allows and the phase permits.

mod bind;
pub mod capabilities;
mod capability;
pub mod endpoints;
mod grant;
mod grantee;
mod path_watch;
mod run_context;
mod system;
#[cfg(test)]
mod tests;

pub use self::bind::{Authority, bind, can_be_away, effects_of, runtime};
pub use self::capabilities::files::GrantedPaths;
pub use self::grant::Grant;
pub use self::grantee::{Grantee, Offers, flow_yaml, yaml_text};
pub use self::path_watch::{PathChange, PathWatch};
pub use self::run_context::RunContext;

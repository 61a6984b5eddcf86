//! Starts, builds, ships and pins the Kinds of delonix-host.

mod add;
mod build;
mod cargo;
mod compiler;
mod credentials;
mod disk;
mod download;
mod embedded;
mod grant;
mod js;
mod name;
mod oci;
mod python;
mod rust;
mod scaffold;
mod source;

pub use self::add::{Added, Restored, add, restore};
pub use self::build::{Built, Language, build};
pub use self::download::Transport;
pub use self::grant::{grant_lines, needed_grant};
pub use self::name::Name;
pub use self::oci::{Pushed, push};
pub use self::scaffold::scaffold;
pub use self::source::{Fetched, Source};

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
mod push;
mod python;
mod rust;
mod scaffold;
mod source;

pub use self::add::{Added, Restored, add, restore};
pub use self::build::{Built, GuestLanguage, build};
pub use self::download::{Fetched, Transport};
pub use self::grant::{grant_lines, needed_grant};
pub use self::name::KindName;
pub use self::push::{Pushed, push};
pub use self::scaffold::scaffold;
pub use self::source::KindSource;

//! Starts, builds, ships and pins the Kinds of delonix-host.

mod add;
mod build;
mod cargo;
mod compiler;
mod contents;
mod cosign;
mod credentials;
mod disk;
mod download;
mod embedded;
pub mod generate;
mod grant;
mod js;
mod name;
mod oci;
mod push;
mod python;
mod rust;
mod scaffold;
mod source;

pub use self::add::{AddOptions, Added, Restored, add, pinned, remove, restore};
pub use self::build::{Built, GuestLanguage, build};
pub use self::contents::{Contents, Fetched};
pub use self::cosign::SigningKey;
pub use self::disk::replace_all;
pub use self::download::Transport;
pub use self::grant::{grant_lines, needed_grant};
pub use self::name::KindName;
pub use self::push::{PushOptions, Pushed, push};
pub use self::scaffold::scaffold;
pub use self::source::KindSource;

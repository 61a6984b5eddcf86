//! A project: its settings, its Kinds and its state, wired to the engine by a [`Session`].

mod catalogue;
pub mod discovery;
pub mod editors;
pub mod export;
mod fetch;
mod files;
mod fleet;
mod inputs;
mod kinds;
mod lockfile;
mod package;
mod project;
mod saved;
mod session;
pub mod signature;

pub use self::catalogue::{Catalogue, Entry, is_definition};
pub use self::fetch::fetch;
pub use self::files::{is_yaml, read_component, too_large};
pub use self::fleet::Fleet;
pub use self::inputs::Inputs;
pub use self::lockfile::{Lockfile, Pin};
pub use self::package::{PACKAGE_FILE, Package};
pub use self::project::{
    CONFIG_FILE, LOCK_FILE, Options, Project, WebhookConfig, is_database_url, own_directories,
};
pub use self::saved::SavedPlan;
pub use self::session::{Dependencies, Session};

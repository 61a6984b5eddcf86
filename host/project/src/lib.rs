//! A project: its settings, its Kinds and its state, wired to the engine by a [`Session`].

mod catalogue;
pub mod editors;
pub mod export;
mod files;
mod inputs;
mod kinds;
mod lockfile;
mod project;
mod saved;
mod session;

pub use self::catalogue::{Catalogue, Entry, is_definition, read_component, too_large};
pub use self::files::is_yaml;
pub use self::inputs::Inputs;
pub use self::lockfile::{Lockfile, Pin, digest_of, is_digest};
pub use self::project::{CONFIG_FILE, LOCK_FILE, Options, Project, WebhookConfig};
pub use self::saved::SavedPlan;
pub use self::session::{Dependencies, Session};

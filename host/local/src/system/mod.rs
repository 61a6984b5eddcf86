//! What the capabilities that change the system itself have in common.

mod batch;
pub mod config_file;
mod names;
pub mod tool;

use std::path::{Path, PathBuf};

use delonix_model::Effects;

pub use self::batch::{Batcher, SystemCache, Underway};
pub use self::names::{GrantedNames, NamesGrant, allows, check_line, check_word};
use crate::run_context::RunContext;

pub const SYSTEM: Effects =
    Effects::OUTSIDE_STATE.union(Effects::KERNEL).union(Effects::CHANGES_SYSTEM);

/// The directory that stands for `/`, by a grant's `root`.
pub fn root_of(run: &RunContext, root: Option<&str>) -> PathBuf {
    root.map_or("/".into(), |root| delonix_linux::path::normalise(&run.project, Path::new(root)))
}

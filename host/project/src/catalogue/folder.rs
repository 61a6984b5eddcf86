//! The files of a folder of Kinds.

use std::fs;
use std::path::{Path, PathBuf};

use delonix_linux::unreadable;
use delonix_model::Diagnostic;

/// The files in `dir` that have one of the extensions, sorted.
pub(super) fn list(dir: &Path, extensions: &[&str]) -> Result<Vec<PathBuf>, Diagnostic> {
    let paths = match fs::read_dir(dir) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(Vec::new()),
        listing => listing.and_then(|all| all.map(|entry| Ok(entry?.path())).collect()),
    };
    let mut paths: Vec<PathBuf> = paths.map_err(|error| unreadable(dir, &error))?;
    paths.retain(|path| crate::files::has_extension(path, extensions));
    paths.sort();
    Ok(paths)
}

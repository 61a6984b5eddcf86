//! The folder that a local state and its key lie in.

use std::os::unix::fs::DirBuilderExt;
use std::path::Path;
use std::{fs, io};

/// The folder of a project that the host keeps its own things in.
pub const HIDDEN_DIR: &str = ".delonix";

/// Makes a private folder for the state or its key. The project's own ignores itself in git.
pub fn make_folder(folder: &Path) -> io::Result<()> {
    let missing = Vec::from_iter(folder.ancestors().take_while(|it| !it.exists()));
    fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    // SQLite syncs the folder, but not the folder's own name.
    for parent in missing.iter().filter_map(|it| it.parent()) {
        fs::File::open(parent)?.sync_all()?;
    }
    let ignore = folder.join(".gitignore");
    let is_own = folder.ends_with(HIDDEN_DIR);
    if is_own && fs::metadata(&ignore).map_or(true, |it| it.len() == 0) {
        fs::write(ignore, "*\n")?;
    }
    Ok(())
}

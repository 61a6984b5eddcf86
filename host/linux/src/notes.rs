//! The files in which the host notes what it has made on the machine.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use delonix_model::Fault;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::node::failed;

/// `None` only if nothing is there.
pub fn unless_absent<T>(
    verb: &str,
    path: &Path,
    result: io::Result<T>,
) -> Result<Option<T>, Fault> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(failed(format_args!("{verb} {}", path.display()), error)),
    }
}

pub fn list(folder: &Path) -> Result<Vec<PathBuf>, Fault> {
    let paths = fs::read_dir(folder).and_then(|all| all.map(|it| Ok(it?.path())).collect());
    Ok(unless_absent("list", folder, paths)?.unwrap_or_default())
}

pub fn read<T: DeserializeOwned>(path: &Path) -> Result<Option<T>, Fault> {
    let parsed = fs::read(path).and_then(|bytes| Ok(serde_json::from_slice(&bytes)?));
    unless_absent("read", path, parsed)
}

pub fn write(path: &Path, note: &impl Serialize) -> Result<(), Fault> {
    store(path, &serde_json::to_vec(note).map_err(|error| failed("write a record", error))?)
}

/// Removes a file durably, with the draft that a killed `store` may have left.
pub fn erase(path: &Path) -> Result<(), Fault> {
    unless_absent("remove", path, fs::remove_file(path.with_added_extension("new")))?;
    let sync = |()| File::open(path.parent().unwrap_or(path))?.sync_all();
    unless_absent("remove", path, fs::remove_file(path).and_then(sync)).map(drop)
}

/// Removes a folder and all inside it, if it is there.
pub fn remove_tree(path: &Path) -> Result<(), Fault> {
    unless_absent("remove", path, fs::remove_dir_all(path)).map(drop)
}

/// Replaces a private file, atomically and durably. Its writers must take turns.
pub fn store(path: &Path, contents: &[u8]) -> Result<(), Fault> {
    let draft = path.with_added_extension("new");
    let write = || {
        let mut file =
            File::options().write(true).create(true).truncate(true).mode(0o600).open(&draft)?;
        file.write_all(contents)?;
        file.sync_data()?;
        fs::rename(&draft, path)?;
        File::open(path.parent().unwrap_or(path))?.sync_all()
    };
    write().map_err(|error| failed(format_args!("write {}", path.display()), error))
}

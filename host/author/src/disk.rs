//! Writing files.

use std::collections::BTreeMap;
use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use delonix_model::{Code, Diagnostic};

/// Replaces a file in one durable step, and makes its missing parents.
pub fn replace(path: &Path, bytes: &[u8]) -> Result<(), Diagnostic> {
    let write = || {
        let dir = path.parent().ok_or(io::ErrorKind::IsADirectory)?;
        fs::create_dir_all(dir)?;
        let usual = Permissions::from_mode(0o666);
        let mut file = tempfile::Builder::new().permissions(usual).tempfile_in(dir)?;
        file.write_all(bytes)?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        File::open(dir)?.sync_all()
    };
    write().map_err(|error| unwritable(path, &error))
}

/// Writes those of the files below `dir` that differ.
pub fn replace_all(dir: &Path, files: &BTreeMap<String, Vec<u8>>) -> Result<(), Diagnostic> {
    let differs =
        |(name, bytes): &(&String, &Vec<u8>)| fs::read(dir.join(name)).ok().as_ref() != Some(bytes);
    files.iter().filter(differs).try_for_each(|(name, bytes)| replace(&dir.join(name), bytes))
}

/// Deletes files below `dir`, and the folders that this leaves empty.
pub fn remove(dir: &Path, files: impl IntoIterator<Item = String>) -> Result<(), Diagnostic> {
    for path in
        files.into_iter().map(|name| dir.join(name)).filter(|path| path.symlink_metadata().is_ok())
    {
        fs::remove_file(&path).map_err(|error| unwritable(&path, &error))?;
        path.ancestors()
            .skip(1)
            .take_while(|it| it.starts_with(dir))
            .for_each(|it| _ = fs::remove_dir(it));
    }
    Ok(())
}

pub fn unwritable(path: &Path, error: &io::Error) -> Diagnostic {
    Diagnostic::new(Code::Unwritable, format!("cannot write {}: {error}", path.display()))
}

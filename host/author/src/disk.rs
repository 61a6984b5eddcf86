//! Writing files.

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

pub fn unwritable(path: &Path, error: &io::Error) -> Diagnostic {
    Diagnostic::new(Code::Unwritable, format!("cannot write {}: {error}", path.display()))
}

//! The files under /etc that the host writes for the system's own programs.

use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

use delonix_linux::TEMPORARY_PREFIX;
use delonix_linux::node::{failed, lacks};
use delonix_linux::notes::unless_absent;
use delonix_model::Fault;

pub const HEADER: &str = "# Written by delonix-host, which undoes any edit.\n";
pub const PUBLIC: u32 = 0o644;
pub const PRIVATE: u32 = 0o600;

pub fn read(path: &Path) -> Result<Option<String>, Fault> {
    unless_absent("read", path, fs::read_to_string(path))
}

/// The lines that are neither blank nor comments.
pub fn settings(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with(['#', ';']))
}

/// Replaces or removes the file, atomically and durably. One that is there keeps its mode, within `mode`.
pub fn put(path: &Path, text: Option<&str>, mode: u32) -> Result<(), Fault> {
    let (folder, name) = (path.parent().unwrap_or(path), path.file_name().unwrap_or_default());
    let draft = folder.join(format!("{TEMPORARY_PREFIX}{}~", name.display()));
    let write = |text: &str| {
        DirBuilder::new().recursive(true).mode(0o755).create(folder)?;
        let old = path.symlink_metadata().ok().filter(|it| it.is_file());
        let mut file =
            File::options().write(true).create(true).truncate(true).mode(PRIVATE).open(&draft)?;
        file.write_all(text.as_bytes())?;
        file.set_permissions(Permissions::from_mode(
            old.map_or(mode, |it| it.permissions().mode() & mode),
        ))?;
        file.sync_all()?;
        fs::rename(&draft, path)
    };
    let changed = match text {
        Some(text) => write(text),
        None if path.symlink_metadata().is_ok() => fs::remove_file(path),
        None => return Ok(()),
    };
    changed.and_then(|()| File::open(folder)?.sync_all()).map_err(|error| unwritable(path, &error))
}

pub fn unwritable(path: &Path, error: &io::Error) -> Fault {
    match error.kind() {
        io::ErrorKind::PermissionDenied if !rustix::process::geteuid().is_root() => {
            lacks(format!("needs root to write {}", path.display()), "run delonix-host with sudo")
        }
        _ => failed(format_args!("write {}", path.display()), error),
    }
}

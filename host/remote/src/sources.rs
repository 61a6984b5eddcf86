//! The project's files that a machine's documents name, in the fields marked `x-delonix-source`.

use std::fs;
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use delonix_linux::node::{failed, invalid};
use delonix_linux::path::{is_private, normalise};
use delonix_local::capabilities::files::Files;
use delonix_model::{Document, Fault, Schema};
use delonix_runtime::too_large;

use crate::connection::AgentConnection;
use crate::wire::{LARGEST_PART, SourceEntry, ToAgent};

/// Each field that holds a relative path, with that path. An absolute one means the machine's own file.
pub fn named_by(document: &Document, schema: &Schema) -> Vec<(String, String)> {
    let is_source = |field: &String| {
        schema.json()["properties"][field]["x-delonix-source"] == true
            && !document.unknown.contains(&format!("/{field}"))
    };
    let fields = document.spec.open().into_iter().filter(|it| is_source(&it.0));
    fields
        .filter_map(|(field, it)| {
            Some((field, it.as_str().filter(|it| !it.starts_with('/'))?.into()))
        })
        .collect()
}

/// Sends a file or a whole directory, as far as `files` lets the Kind read it.
pub async fn send(
    connection: &AgentConnection,
    binding: u64,
    files: &Files,
    project: &Path,
    written: &str,
) -> Result<(), Fault> {
    let outside =
        |_| invalid(format!("{written} lies outside the project, so it is sent to no machine"));
    let top =
        normalise(project, written.as_ref()).strip_prefix(project).map_err(outside)?.to_owned();
    let mut pending = vec![(top, files.readable(written, true)?, true)];
    while let Some((name, real, is_top)) = pending.pop() {
        let unreadable = |error| failed(format_args!("read {}", name.display()), error);
        let found = match real.symlink_metadata() {
            // The Kind says what that means.
            Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
            found => found.map_err(unreadable)?,
        };
        let (entry, contents) = if found.is_symlink() {
            (
                SourceEntry::Link(real.read_link().map_err(unreadable)?.to_string_lossy().into()),
                Vec::new(),
            )
        } else if found.is_dir() {
            for child in real.read_dir().map_err(unreadable)? {
                let child = child.map_err(unreadable)?;
                pending.push((
                    name.join(child.file_name()),
                    files.readable(&child.path().to_string_lossy(), false)?,
                    false,
                ));
            }
            (SourceEntry::Directory, Vec::new())
        } else if !found.is_file() {
            return Err(invalid(format!("{} is a device, a pipe or a socket", name.display())));
        } else if found.len() > LARGEST_PART.into() {
            return Err(too_large("has a source file", LARGEST_PART.into()));
        } else {
            (SourceEntry::File, tokio::fs::read(&real).await.map_err(unreadable)?)
        };
        // The directories that close it here do not go along.
        let mode = found.mode()
            & if is_top && found.is_file() && is_private(&real, project) { 0o700 } else { 0o7777 };
        let path = name
            .to_str()
            .ok_or_else(|| invalid(format!("the name {} is not UTF-8", name.display())))?
            .into();
        connection.send(&ToAgent::Source { binding, path, mode, entry }, &contents).await;
    }
    Ok(())
}

/// The agent's side of [`send`].
pub fn store(
    project: &Path,
    path: &str,
    mode: u32,
    entry: &SourceEntry,
    contents: &[u8],
) -> io::Result<()> {
    let (path, mut parent) = (Path::new(path), PathBuf::from(project));
    for folder in path.parent().into_iter().flatten() {
        parent.push(folder);
        if fs::create_dir(&parent).is_ok() {
            fs::set_permissions(&parent, fs::Permissions::from_mode(0o755))?;
        }
    }
    let path = project.join(path);
    // Two sources may overlap.
    _ = fs::remove_file(&path);
    match entry {
        SourceEntry::Link(target) => return symlink(target, path),
        SourceEntry::Directory => fs::create_dir_all(&path)?,
        SourceEntry::File => fs::write(&path, contents)?,
    }
    let own = if matches!(entry, SourceEntry::Directory) { 0o700 } else { 0 };
    fs::set_permissions(path, fs::Permissions::from_mode(mode | own))
}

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
    let (spec, mut found) = (document.spec.to_value(), Vec::new());
    let mut pending = vec![(String::new(), &spec, schema.json())];
    while let Some((pointer, value, schema)) = pending.pop() {
        for (name, inner) in value.as_object().into_iter().flatten() {
            pending.push((format!("{pointer}/{name}"), inner, &schema["properties"][name]));
        }
        let is_source = schema["x-delonix-source"] == true && !document.unknown.contains(&pointer);
        if let Some(path) = value.as_str().filter(|it| is_source && !it.starts_with('/')) {
            found.push((pointer.trim_start_matches('/').replace('/', "."), path.into()));
        }
    }
    found
}

/// A file or a whole directory, as far as a Kind may read it. It differs after any change there.
#[derive(PartialEq)]
pub struct SourceTree {
    /// Its name inside the project.
    pub top: String,
    entries: Vec<ListedSource>,
}

#[derive(PartialEq)]
struct ListedSource {
    name: String,
    real: PathBuf,
    mode: u32,
    entry: SourceEntry,
    /// Its inode, size and time of change.
    stamp: (u64, u64, i64, i64),
}

fn name_of(project: &Path, written: &str) -> Result<String, Fault> {
    let outside =
        |_| invalid(format!("{written} lies outside the project, so it is sent to no machine"));
    Ok(normalise(project, written.as_ref())
        .strip_prefix(project)
        .map_err(outside)?
        .to_string_lossy()
        .into())
}

impl SourceTree {
    pub fn list(files: &Files, project: &Path, written: &str) -> Result<Self, Fault> {
        let (top, mut entries) = (name_of(project, written)?, Vec::new());
        let mut pending = vec![(top.clone(), files.readable(written, true)?)];
        while let Some((name, real)) = pending.pop() {
            let unreadable = |error| failed(format_args!("read {name}"), error);
            let found = match real.symlink_metadata() {
                // The Kind says what that means.
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                found => found.map_err(unreadable)?,
            };
            let entry = if found.is_symlink() {
                SourceEntry::Link(real.read_link().map_err(unreadable)?.to_string_lossy().into())
            } else if found.is_dir() {
                for child in real.read_dir().map_err(unreadable)? {
                    let path = Path::new(&name).join(child.map_err(unreadable)?.file_name());
                    let text = path.to_str().ok_or_else(|| {
                        invalid(format!("the name {} is not UTF-8", path.display()))
                    })?;
                    pending.push((text.into(), files.readable(text, false)?));
                }
                SourceEntry::Directory
            } else if !found.is_file() {
                return Err(invalid(format!("{name} is a device, a pipe or a socket")));
            } else if found.len() > LARGEST_PART.into() {
                return Err(too_large("has a source file", LARGEST_PART.into()));
            } else {
                SourceEntry::File
            };
            // The directories that keep it private here are not sent, so its own mode must do that.
            let is_closed = name == top && found.is_file() && is_private(&real, project);
            let mode = found.mode() & if is_closed { 0o700 } else { 0o7777 };
            let stamp = (found.ino(), found.len(), found.ctime(), found.ctime_nsec());
            entries.push(ListedSource { name, real, mode, entry, stamp });
        }
        Ok(Self { top, entries })
    }

    /// With `replaces`, the copy that the agent has goes first.
    pub async fn send(
        &self,
        connection: &AgentConnection,
        binding: u64,
        replaces: bool,
    ) -> Result<(), Fault> {
        if replaces {
            let path = self.top.clone();
            let message = ToAgent::Source { binding, path, mode: 0, entry: SourceEntry::Gone };
            connection.send(&message, &[]).await;
        }
        for ListedSource { name, real, mode, entry, .. } in &self.entries {
            let contents = if *entry == SourceEntry::File {
                tokio::fs::read(real).await
            } else {
                Ok(Vec::new())
            };
            let contents = contents.map_err(|error| failed(format_args!("read {name}"), error))?;
            let message =
                ToAgent::Source { binding, path: name.clone(), mode: *mode, entry: entry.clone() };
            connection.send(&message, &contents).await;
        }
        Ok(())
    }
}

/// The agent's side of [`SourceTree::send`].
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
        SourceEntry::Gone if path.is_dir() => return fs::remove_dir_all(path),
        SourceEntry::Gone => return Ok(()),
        SourceEntry::Link(target) => return symlink(target, path),
        SourceEntry::Directory => fs::create_dir_all(&path)?,
        SourceEntry::File => fs::write(&path, contents)?,
    }
    // The agent must be able to write the entries that follow.
    let own = if *entry == SourceEntry::Directory && !rustix::process::geteuid().is_root() {
        0o700
    } else {
        0
    };
    fs::set_permissions(path, fs::Permissions::from_mode(mode | own))
}

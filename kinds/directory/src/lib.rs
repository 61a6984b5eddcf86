//! The Kind `Directory`.

use delonix_sdk::files::{Access, Entry, EntryType, Permissions};
use delonix_sdk::prelude::*;

const DEFAULT_MODE: u32 = 0o755;

/// A directory. It is removed only when it is empty.
#[derive(Serialize, Deserialize, JsonSchema, Spec)]
#[schemars(extend("x-delonix-reads-outputs" = [], "examples" = [
    { "path": "out/public", "mode": "0755" },
    { "path": "out/private/keys", "mode": "0700" },
    { "path": "out/cache" },
]))]
struct Directory {
    /// Where it is. A relative path starts at the project. Missing parents are made.
    #[schemars(length(min = 1))]
    path: String,
    #[serde(flatten)]
    permissions: Permissions,
}

impl Kind for Directory {
    const FACTS: Facts = Facts::primary("Directory", "directories", "storage.delonix.io/v1alpha1")
        .also_accepts(&["delonix.io/v1"])
        .domain("storage")
        .outputs(&[("path", "Its absolute path.")]);

    fn desired(mut document: Document<Self>) -> Result<Wanted<Self>> {
        document.spec.permissions = document.spec.permissions.normalised(&document)?;
        if !document.is_known("path") {
            return Ok(Wanted::new(&document.spec));
        }
        let access = if document.is_lookup() { Access::Read } else { Access::Write };
        let location = files::resolve(&document.spec.path, access);
        let location = location.map_err(|error| error.field("path"))?;
        document.spec.path.clone_from(&location.name);
        let wanted = Wanted::new(&document.spec).id(location.id()).after(location.parents());
        Ok(wanted.output("path", location.absolute))
    }

    fn actual(target: &Target<Self>) -> Result<Option<Observed<Self>>> {
        let Some(entry) = target.spec.entry()? else { return Ok(None) };
        let path = target.spec.path.clone();
        if entry.entry_type == EntryType::Symlink {
            let found = Self { path, permissions: Permissions::default() };
            return Ok(Some(Observed::new(found).drift("a symbolic link is in its place")));
        }
        let location = files::resolve(&path, Access::Read)?;
        let permissions = target.spec.permissions.observed(target, &entry);
        let found = Observed::new(Self { path, permissions }).id(location.id());
        Ok(Some(found.output("path", location.absolute)))
    }

    fn converge(change: &Change<Self>) -> Result<Observed<Self>> {
        let directory = change.spec();
        let attributes = if directory.clear_link()? {
            directory.permissions.changes(change, DEFAULT_MODE)?
        } else {
            directory.permissions.attributes()?
        };
        files::make_directory(&directory.path, attributes)?;
        Ok(change.applied())
    }

    fn remove(target: &Target<Self>) -> Result<()> {
        let path = &target.spec.path;
        target.spec.clear_link()?;
        if !files::remove_directory(path)? {
            context::warn(format!("{path} is not empty, so it is left in place"));
        }
        Ok(())
    }
}

impl Directory {
    /// The directory or link at `path`. Anything else is not ours to replace.
    fn entry(&self) -> Result<Option<Entry>> {
        let entry = files::stat(&self.path)?;
        match entry.as_ref().map(|entry| entry.entry_type) {
            Some(EntryType::File | EntryType::Other) => {
                Err(Error::failed(format!("{} is a file, not a directory", self.path))
                    .field("path")
                    .help("move it away, or pick another path"))
            }
            _ => Ok(entry),
        }
    }

    /// Removes a link at `path`, and says whether a directory is there.
    fn clear_link(&self) -> Result<bool> {
        let found = self.entry()?.map(|entry| entry.entry_type);
        if found == Some(EntryType::Symlink) {
            files::remove(&self.path)?;
        }
        Ok(found == Some(EntryType::Directory))
    }
}

export_kind!(Directory);

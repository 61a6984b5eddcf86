//! The Kind `Directory`.

use delonix_sdk::files::{Access, Entry, EntryType, Permissions};
use delonix_sdk::prelude::*;
use delonix_shared_machine::{Kept, is_false, order};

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
    /// No directory is to be there. One that is not empty fails the apply.
    #[spec(hot)]
    #[serde(default, skip_serializing_if = "is_false")]
    absent: bool,
    #[serde(flatten)]
    permissions: Permissions,
}

impl Kind for Directory {
    const FACTS: Facts = Facts::primary("Directory", "directories", "storage.delonix.io/v1alpha1")
        .also_accepts(&["delonix.io/v1"])
        .domain("storage")
        .outputs(&[("path", "Its absolute path.")]);

    fn desired(mut document: Document<Self>) -> Result<Wanted<Self>> {
        let Permissions { mode, owner, group } = &document.spec.permissions;
        if document.spec.absent && [mode, owner, group].iter().any(|it| it.is_some()) {
            return Err(Error::invalid("an absent directory has no mode or owner").field("absent"));
        }
        let permissions = document.spec.permissions.normalised(&document);
        let access = if document.is_lookup() { Access::Read } else { Access::Write };
        let location =
            document.is_known("path").then(|| files::resolve(&document.spec.path, access));
        let location = location.transpose().map_err(|error| error.field("path"));
        let (location, permissions) = Error::both(location, permissions)?;
        document.spec.permissions = permissions;
        let Some(location) = location else { return Ok(Wanted::new(&document.spec)) };
        document.spec.path.clone_from(&location.name);
        let accounts = document.spec.permissions.accounts(&document);
        let wanted = order::at(Wanted::new(&document.spec).id(location.id()), &location, accounts);
        Ok(wanted.output("path", location.absolute))
    }

    fn actual(target: &Target<Self>) -> Result<Option<Observed<Self>>> {
        let (wanted, entry) = (&target.spec, target.spec.entry()?);
        let mut found = Self {
            path: wanted.path.clone(),
            absent: entry.is_none(),
            permissions: Permissions::default(),
        };
        let found = match entry {
            None if wanted.absent && target.applied.is_some() => Observed::new(found),
            None => return Ok(None),
            Some(entry) if entry.entry_type == EntryType::Symlink => {
                Observed::new(found).drift("a symbolic link is in its place")
            }
            Some(entry) => {
                let location = files::resolve(&wanted.path, Access::Read)?;
                if !wanted.absent {
                    found.permissions = wanted.permissions.observed(target, &entry);
                }
                Observed::new(found).id(location.id()).output("path", location.absolute)
            }
        };
        Kept::remark(&wanted.path, target, found).map(Some)
    }

    fn converge(change: &Change<Self>) -> Result<Observed<Self>> {
        let Self { path, absent, permissions } = change.spec();
        if *absent && files::list(path)?.is_some_and(|names| !names.is_empty()) {
            return Err(
                Error::conflict(format!("{path} is not empty")).help("move away what is in it")
            );
        }
        Kept::around(path, change, permissions.attributes()?, *absent, || {
            match (absent, change.spec().clear_link()?) {
                (true, _) => files::remove_directory(path).map(drop),
                (false, true) => {
                    files::make_directory(path, permissions.changes(change, DEFAULT_MODE)?)
                }
                (false, false) => files::make_directory(path, permissions.attributes()?),
            }
        })?;
        Ok(change.applied())
    }

    fn remove(target: &Target<Self>) -> Result<()> {
        let (path, kept) = (&target.spec.path, Kept::of(&target.spec.path)?);
        if target.adopted && !kept.is_link()? {
            return kept.restore();
        } else if target.spec.absent && !target.adopted {
            return Ok(());
        }
        target.spec.clear_link()?;
        if !files::remove_directory(path)? {
            context::warn(format!("{path} is not empty, so it is left in place"));
            return Ok(());
        }
        if target.adopted { kept.restore() } else { Ok(()) }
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

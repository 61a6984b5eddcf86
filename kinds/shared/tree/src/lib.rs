//! A directory that holds a copy of another, perhaps among files that are not ours.

use std::collections::BTreeMap;

use delonix_sdk::files::{Access, Attributes, Entry, EntryType};
use delonix_sdk::prelude::*;
use delonix_shared_machine::{Kept, Note, starts_afresh};

/// By path below the root: `0755 directory`, `0644 sha256:…`, or `link to TARGET`. A directory sorts before what it holds.
pub type Listing = BTreeMap<String, String>;

const LINK: &str = "link to ";
const DIRECTORY: &str = " directory";

fn describe(path: &str, entry: &Entry, mask: u32) -> Result<String> {
    let mode = entry.mode & mask;
    Ok(match entry.entry_type {
        EntryType::Directory => format!("{mode:04o}{DIRECTORY}"),
        EntryType::File => format!("{mode:04o} {}", files::digest(path)?.unwrap_or_default()),
        EntryType::Symlink => format!("{LINK}{}", files::read_link(path)?.unwrap_or_default()),
        EntryType::Other => {
            return Err(Error::invalid(format!("{path} is a device, a pipe or a socket")));
        }
    })
}

fn is_directory(description: &str) -> bool {
    description.ends_with(DIRECTORY) && !description.starts_with(LINK)
}

/// A description without its owner and mode. A link has neither, and its target may hold spaces.
fn contents(description: &str) -> &str {
    match description.rsplit_once(' ') {
        Some((_, last)) if !description.starts_with(LINK) => last,
        _ => description,
    }
}

/// All that is below `root`, as a copy is to have it: only its owner may write, and nothing is setuid.
pub fn scan(root: &str) -> Result<Listing> {
    walk(root, |path, entry| describe(path, entry, 0o755))
}

/// The ids of the files and links of a copy at `root`. Its directories may hold others' too.
pub fn ids(root: &files::Location, listing: &Listing) -> Vec<String> {
    let files = listing.iter().filter(|(_, it)| !it.is_empty() && !is_directory(it));
    files.map(|(name, _)| format!("{}/{name}", root.id())).collect()
}

fn walk(root: &str, label: fn(&str, &Entry) -> Result<String>) -> Result<Listing> {
    let (mut listing, mut pending) = (Listing::new(), vec![String::new()]);
    while let Some(folder) = pending.pop() {
        for name in files::list(&format!("{root}/{folder}"))?.unwrap_or_default() {
            let path = format!("{root}/{folder}{name}");
            let entry = files::stat(&path)?.ok_or_else(|| {
                Error::failed(format!("{path} has gone, or its name is not UTF-8"))
            })?;
            pending.extend(
                (entry.entry_type == EntryType::Directory).then(|| format!("{folder}{name}/")),
            );
            listing.insert(format!("{folder}{name}"), label(&path, &entry)?);
        }
    }
    Ok(listing)
}

/// The directory that a copy goes into.
pub struct Destination {
    root: String,
    /// Holds the listing of what we have put there, or were about to.
    pub note: Note,
    owner: Attributes,
}

impl Destination {
    /// Only the owner and the group of `owner` count.
    pub fn new(root: &str, owner: Attributes) -> Result<Self> {
        let root = files::resolve(root, Access::Write)?;
        Ok(Self {
            note: Note::on(&root, "tree"),
            root: root.absolute,
            owner: Attributes { mode: None, ..owner },
        })
    }

    /// Whether it is there. Anything but a directory is not ours to replace.
    pub fn exists(&self) -> Result<bool> {
        match files::stat(&self.root)?.map(|entry| entry.entry_type) {
            None => Ok(false),
            Some(EntryType::Directory) => Ok(true),
            Some(_) => Err(Error::failed(format!("{} is not a directory", self.root))
                .field("path")
                .help("move it away, or pick another path")),
        }
    }

    pub fn placed(&self) -> Result<Listing> {
        Ok(self.note.read()?.unwrap_or_default())
    }

    fn path(&self, name: &str) -> String {
        format!("{}/{name}", self.root)
    }

    /// What is there of `listing`. It does not look through a link that stands for a directory.
    pub fn look(&self, listing: &Listing) -> Result<Listing> {
        let mut found = Listing::new();
        for name in listing.keys() {
            let is_reached = name
                .rsplit_once('/')
                .is_none_or(|it| found.get(it.0).is_some_and(|it| is_directory(it)));
            let Some(entry) =
                is_reached.then(|| files::stat(&self.path(name))).transpose()?.flatten()
            else {
                continue;
            };
            let is_owned = self.owner.uid.is_none_or(|it| it == entry.uid)
                && self.owner.gid.is_none_or(|it| it == entry.gid);
            let owner =
                if is_owned || entry.entry_type == EntryType::Symlink { "" } else { "another's " };
            // A directory inherits setgid from its parent.
            let mask = if entry.entry_type == EntryType::Directory { 0o777 } else { 0o7777 };
            found.insert(
                name.clone(),
                format!("{owner}{}", describe(&self.path(name), &entry, mask)?),
            );
        }
        Ok(found)
    }

    /// The paths that are there, and are neither in `listing` nor placed by us. A device, a pipe or
    /// a socket could not be put back, so it is left out, with the directories that lead to it.
    pub fn strangers(&self, listing: &Listing) -> Result<Vec<String>> {
        const SPECIAL: &str = "special";
        let placed = self.placed()?;
        let found = walk(&self.root, |_, entry| {
            Ok(String::from(if entry.entry_type == EntryType::Other { SPECIAL } else { "" }))
        })?;
        let special = found.iter().filter(|(_, label)| *label == SPECIAL);
        let special = Vec::from_iter(special.map(|(name, _)| name));
        let leads_to_one = |inside: String| {
            let first = special.get(special.partition_point(|path| **path < inside));
            first.is_some_and(|path| path.starts_with(&inside))
        };
        let is_stranger = |name: &&String| {
            let stays = special.binary_search(name).is_ok() || leads_to_one(format!("{name}/"));
            !stays && !listing.contains_key(*name) && !placed.contains_key(*name)
        };
        Ok(found.keys().filter(is_stranger).cloned().collect())
    }

    /// Makes it hold `listing`, from `source`, and with `prune` nothing else. What it replaces of others' is kept.
    pub fn fill<S>(
        &self,
        change: &Change<S>,
        source: &str,
        listing: &Listing,
        prune: bool,
    ) -> Result<()> {
        let unwanted = if prune { self.strangers(listing)? } else { Vec::new() };
        let mut placed = if starts_afresh(change) { Listing::new() } else { self.placed()? };
        let mut all = placed.clone();
        all.extend(listing.clone());
        let found = self.look(&all)?;
        for (name, there) in found.iter().filter(|(name, _)| listing.contains_key(*name)) {
            let (kept, differs) = (Kept::of(&self.path(name))?, listing.get(name) != Some(there));
            if !placed.contains_key(name) || differs && kept.exists()? {
                kept.keep(Attributes::KEEP, differs)?;
            }
        }
        // What is pruned from a directory that we made is not put back.
        for name in unwanted.iter().filter(|_| change.target.adopted) {
            Kept::of(&self.path(name))?.keep(Attributes::KEEP, true)?;
            all.insert(name.clone(), String::new());
        }
        self.note.write(&all)?;

        let mode = files::stat(source)?.map(|entry| entry.mode & 0o755);
        let own = Attributes { mode, ..self.owner };
        files::make_directory(
            &self.root,
            if change.target.adopted { Attributes::KEEP } else { own },
        )?;
        let dropped = found.iter().filter(|(name, there)| {
            !listing.contains_key(*name) && (prune || !self.spares(&placed, name, there))
        });
        let mut leaving = Vec::from_iter(dropped.map(|(name, _)| name).chain(&unwanted));
        leaving.sort();
        leaving.into_iter().rev().try_for_each(|name| self.take_away(name))?;
        for (name, description) in listing.iter().filter(|(name, it)| found.get(*name) != Some(it))
        {
            self.put(&format!("{source}/{name}"), name, description)?;
        }

        placed = listing.clone();
        for name in all.into_keys().filter(|name| !listing.contains_key(name)) {
            placed.extend(Kept::of(&self.path(&name))?.exists()?.then_some((name, String::new())));
        }
        self.note.write(&placed)
    }

    /// Whether a file that is to go stays, since others have edited it. If so, it warns.
    fn spares(&self, placed: &Listing, name: &str, there: &str) -> bool {
        let is_edited = !is_directory(there)
            && placed.get(name).map(|it| contents(it)) != Some(contents(there));
        if is_edited {
            context::warn(format!("{} was edited, so it is left in place", self.path(name)));
        }
        is_edited
    }

    /// A directory goes only if it is empty.
    fn take_away(&self, name: &str) -> Result<()> {
        let path = self.path(name);
        match files::stat(&path)?.map(|entry| entry.entry_type) {
            Some(EntryType::Directory) => files::remove_directory(&path).map(drop),
            _ => files::remove(&path),
        }
    }

    fn put(&self, source: &str, name: &str, description: &str) -> Result<()> {
        let path = self.path(name);
        let was_directory =
            files::stat(&path)?.map(|entry| entry.entry_type == EntryType::Directory);
        if was_directory.is_some_and(|was| was != is_directory(description)) {
            self.take_away(name)?;
        }
        let attributes = Attributes {
            mode: description.get(..4).and_then(|it| u32::from_str_radix(it, 8).ok()),
            ..self.owner
        };
        match description.strip_prefix(LINK) {
            Some(target) => files::link(&path, target),
            None if is_directory(description) => files::make_directory(&path, attributes),
            None => files::copy(source, &path, attributes),
        }
    }

    /// Takes away what we put there, and puts back what that replaced.
    pub fn clear(&self, adopted: bool) -> Result<()> {
        let placed = self.placed()?;
        let (found, mut edited) = (self.look(&placed)?, Vec::new());
        for (name, there) in found.iter().rev() {
            let kept = Kept::of(&self.path(name))?;
            if self.spares(&placed, name, there) {
                edited.push(name);
            } else if !kept.exists()? || kept.has_copy()? || kept.is_link()? {
                self.take_away(name)?;
            }
        }
        for name in placed.keys().filter(|name| !edited.contains(name)) {
            Kept::of(&self.path(name))?.put_back()?;
        }
        // Without their notes, the files that are back would pass for ours.
        self.note.erase()?;
        placed.keys().try_for_each(|name| Kept::of(&self.path(name))?.erase())?;
        if adopted { Ok(()) } else { files::remove_directory(&self.root).map(drop) }
    }
}

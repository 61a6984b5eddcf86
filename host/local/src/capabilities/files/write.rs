//! The calls that make or change something. Each is atomic, and durable when it returns.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, Write};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use cap_std::fs::Dir;
use delonix_linux::path::is_private;
use delonix_model::{Fault, FaultClass, UNMISTAKABLE, locked};
use delonix_runtime::wit::files::{Access, Attributes};
use delonix_runtime::wit::programs::Candidate;
use rustix::fs::{AtFlags, FileType, OFlags, StatxAttributes, StatxFlags, statx};
use rustix::io::Errno;

use super::modes::{self, Extended};
use super::place::{CheckedPath, LastPath, has_other_names, leaf, open_leaf, sync, type_of};
use super::temporary::WriteClaim;
use super::{Files, attributes, parents, temporary};

/// The files that an edit has made, until one brings a secret: which edit comes first is chance.
static MADE_OPEN: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

impl Files {
    pub(super) fn write(&self, path: &str, contents: &[u8], set: Attributes) -> Result<(), Fault> {
        let holds_secret =
            || self.run.scrubber.longest_in(&String::from_utf8_lossy(contents)) >= UNMISTAKABLE;
        let is_exposed =
            |it: CheckedPath| it.found.is_none() && !it.path.starts_with(&self.policy().data_root);
        let is_private =
            set.mode.is_none() && holds_secret() && is_exposed(self.place(path, Access::Write)?);
        let allowed = if is_private { 0o7700 } else { 0o7777 };
        self.replace(path, set, allowed, |file| file.write_all(contents))
    }

    pub(super) fn swap(
        &self,
        path: &str,
        expected: Option<&str>,
        contents: &[u8],
    ) -> Result<bool, Fault> {
        // Other stacks may edit the same file.
        let _turn = self.run.node.lock("swap")?;
        if self.digest(path, &LastPath::default())?.as_deref() != expected {
            return Ok(false);
        }
        let (file, text) =
            (self.place(path, Access::Write)?.path, String::from_utf8_lossy(contents));
        let (scrubber, mut made) = (&self.run.scrubber, locked(&MADE_OPEN));
        made.extend(expected.is_none().then(|| file.clone()));
        let closes = scrubber.finds(&text) && made.remove(&file);
        self.write(
            path,
            contents,
            Attributes { mode: closes.then_some(0o600), uid: None, gid: None },
        )?;
        if scrubber.longest_in(&text) >= UNMISTAKABLE && !is_private(&file, &self.run.project) {
            tracing::warn!(
                "{path} holds a secret, and everyone may read it; give it a `mode` with a File"
            );
        }
        Ok(true)
    }

    pub(super) fn append(&self, path: &str, contents: &[u8]) -> Result<(), Fault> {
        let place = self.place(path, Access::Write)?;
        if !place.path.starts_with(self.private_directory()) {
            return Err(self.in_the_way(
                "add to",
                &place.path,
                "it is not in the private directory",
            ));
        }
        self.expect("add to", &place, &[FileType::RegularFile])?;
        let file = self.open(&place, OFlags::WRONLY | OFlags::APPEND);
        (file.and_then(|file| File::from(file.ok_or(ErrorKind::NotFound)?).write_all(contents)))
            .map_err(|error| self.failed("add to", &place.path, error))
    }

    /// Shows `check` a private file of these contents beside `path`, which stays as it is.
    pub fn with_draft<T>(
        &self,
        path: &str,
        candidate: &Candidate,
        check: impl FnOnce(&Path) -> T,
    ) -> Result<T, Fault> {
        let CheckedPath { path, parent, .. } = self.place(path, Access::Write)?;
        let mut contents: Box<dyn Read> = match candidate {
            Candidate::Contents(bytes) => Box::new(&bytes[..]),
            Candidate::Copy(source) => {
                let source = self.place_to_read(source, &LastPath::default())?;
                let missing = || self.in_the_way("copy", &source.path, "it does not exist");
                Box::new(self.open_file(&source)?.ok_or_else(missing)?)
            }
        };
        let _claim = WriteClaim::new(&path);
        let (parent, mut file) = self.begin(&path, parent)?;
        let draft = path.with_file_name(temporary::name_for(&path));
        let checked = io::copy(&mut contents, &mut file).map(|_| check(&draft));
        temporary::clear(&parent, &path).map_err(|error| self.failed("remove", &draft, error))?;
        self.layout().prune(&path)?;
        checked.map_err(|error| self.failed("write", &draft, error))
    }

    pub(super) fn copy(&self, source: &str, path: &str, set: Attributes) -> Result<(), Fault> {
        let source = self.place_to_read(source, &LastPath::default())?;
        let mut contents = self.open_file(&source)?.ok_or_else(|| Fault {
            class: FaultClass::Invalid,
            ..self.failed("copy", &source.path, "it does not exist")
        })?;
        let stat = rustix::fs::fstat(&contents)
            .map_err(|error| self.failed("copy", &source.path, error))?;
        let is_new = || self.place(path, Access::Write).map(|it| it.found.is_none());
        let allowed = match modes::is_shut_in(&source.path, &self.run.project) && is_new()? {
            true => 0o7700,
            false => modes::bits_for_copy(&contents, &stat),
        };
        self.replace(path, set, allowed, |file| io::copy(&mut contents, file).map(drop))
    }

    pub(super) fn make_directory(&self, path: &str, set: Attributes) -> Result<(), Fault> {
        let layout = self.layout();
        let place = self.place(path, Access::Write)?;
        // Nobody else can pass through its private directory, so what is inside gives nothing away.
        match place.path.parent().is_some_and(|it| it.starts_with(self.private_directory())) {
            true => attributes::check_range(set)?,
            false => self.check_attributes(set)?,
        }
        self.expect("make the directory", &place, &[FileType::Directory])?;
        if place.found.is_some() {
            layout.forget(&place.path)?;
            drop(layout);
            return self.change_attributes(&place, set);
        }
        let parent = layout.make_parents(&place.path)?;
        layout.forget(&place.path)?;
        let usual = self.default_mode(&place.path, 0o755);
        let set = Attributes { mode: set.mode.or(Some(usual)), ..set };
        parents::make_directory(&parent, &place.path, set).map(drop).map_err(|error| {
            layout.prune(&place.path).ok();
            self.failed("make", &place.path, error)
        })
    }

    pub(super) fn set_attributes(&self, path: &str, mut set: Attributes) -> Result<(), Fault> {
        self.check_attributes(set)?;
        let place = self.place(path, Access::Write)?;
        self.expect("change", &place, &[FileType::RegularFile, FileType::Directory])?;
        if let Some(file) = regular_file(&place) {
            set = self.keeping(set, file)?;
        }
        self.change_attributes(&place, set)
    }

    fn change_attributes(&self, place: &CheckedPath, set: Attributes) -> Result<(), Fault> {
        let failed = |error: io::Error| self.failed("change", &place.path, error);
        let opened = match self.open(place, OFlags::RDONLY) {
            // Its owner may change the mode of what that mode lets nobody read.
            Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                self.open(place, OFlags::PATH)
            }
            other => other,
        };
        let (Some(handle), Some(parent)) = (opened.map_err(failed)?, &place.parent) else {
            return Err(self.in_the_way("change", &place.path, "it does not exist"));
        };
        let durable = || match rustix::fs::fsync(&handle) {
            Err(Errno::BADF) => sync(parent),
            other => other,
        };
        let changed = attributes::apply(handle.as_fd(), set).and_then(|()| durable());
        changed.map_err(|error| failed(error.into()))
    }

    /// `allowed` bounds the mode, where none is given.
    fn replace(
        &self,
        path: &str,
        given: Attributes,
        allowed: u32,
        fill: impl FnOnce(&mut File) -> io::Result<()>,
    ) -> Result<(), Fault> {
        self.check_attributes(given)?;
        let place = self.place(path, Access::Write)?;
        self.expect("write", &place, &[FileType::RegularFile, FileType::Symlink])?;
        let (kept, extended) = match regular_file(&place) {
            Some(file) if is_mount_point(&place) => {
                let kept = self.keeping(given, file)?;
                let mode = given.mode.or(kept.mode.map(|mode| mode & allowed));
                return (self.overwrite(&place, Attributes { mode, ..kept }, fill))
                    .map_err(|error| self.failed("write", &place.path, error));
            }
            Some(file) if has_other_names(file) => {
                let cause = "it has other hard links, which would keep the old contents";
                let fault = self.in_the_way("write", &place.path, cause);
                return Err(fault.with_help("remove the other names, or make them symbolic links"));
            }
            Some(file) => {
                let extended = match Extended::of(&place.path) {
                    // It has been removed meanwhile.
                    Err(error) if error.kind() == ErrorKind::NotFound => None,
                    found => Some(found.map_err(|error| self.failed("write", &place.path, error))?),
                };
                (self.keeping(given, file)?, extended)
            }
            None => {
                (Attributes { mode: Some(self.default_mode(&place.path, 0o644)), ..given }, None)
            }
        };
        let set = Attributes { mode: given.mode.or(kept.mode.map(|mode| mode & allowed)), ..kept };
        let CheckedPath { path, parent, .. } = place;
        let _claim = WriteClaim::new(&path);
        let (parent, mut file) = self.begin(&path, parent)?;
        let finish = || {
            fill(&mut file)?;
            // After the contents, since writing clears setuid. Until now only we could open it.
            if let Some(extended) = &extended {
                attributes::apply(file.as_fd(), Attributes { mode: None, ..set })?;
                extended.give_to(&file)?;
            }
            attributes::apply(file.as_fd(), set)?;
            file.sync_all()?;
            parent.rename(temporary::name_for(&path), &parent, leaf(&path))?;
            io::Result::Ok(sync(&parent)?)
        };
        finish().map_err(|error| {
            temporary::clear(&parent, &path).ok();
            self.layout().prune(&path).ok();
            self.failed("write", &path, error)
        })
    }

    /// Nothing can be renamed over a mount point, so this alone is not atomic.
    fn overwrite(
        &self,
        place: &CheckedPath,
        set: Attributes,
        fill: impl FnOnce(&mut File) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut file = File::from(self.open(place, OFlags::WRONLY)?.ok_or(ErrorKind::NotFound)?);
        // Before the contents, which may be secret, and after them, since writing clears setuid.
        attributes::apply(file.as_fd(), set)?;
        fill(&mut file)?;
        let length = file.stream_position()?;
        file.set_len(length)?;
        attributes::apply(file.as_fd(), set)?;
        file.sync_all()
    }

    /// Creates the temporary file, which from then on keeps its directory from being pruned.
    fn begin(&self, path: &Path, parent: Option<Arc<Dir>>) -> Result<(Arc<Dir>, File), Fault> {
        let create = |parent: Arc<Dir>| {
            temporary::clear(&parent, path)?;
            let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL;
            let file = open_leaf(&parent, &temporary::name_for(path), flags)?;
            Ok((parent, file.into()))
        };
        let created = match parent.map(create) {
            None | Some(Err(Errno::NOENT)) => {
                let layout = self.layout();
                create(layout.make_parents(path)?.into())
            }
            Some(other) => other,
        };
        created.map_err(|error| self.failed("write", path, error))
    }
}

fn is_mount_point(place: &CheckedPath) -> bool {
    let look =
        |parent| statx(parent, leaf(&place.path), AtFlags::SYMLINK_NOFOLLOW, StatxFlags::empty());
    let found = place.parent.as_ref().and_then(|parent| look(parent).ok());
    found.is_some_and(|found| found.stx_attributes.contains(StatxAttributes::MOUNT_ROOT))
}

fn regular_file(place: &CheckedPath) -> Option<&rustix::fs::Stat> {
    place.found.as_ref().filter(|found| type_of(found) == FileType::RegularFile)
}

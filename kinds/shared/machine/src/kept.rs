use delonix_sdk::files::{Access, Attributes, Entry, EntryType};
use delonix_sdk::prelude::*;

use crate::{Note, starts_afresh};

/// What stood at a path before we changed it.
pub struct Kept {
    path: String,
    note: Note,
    copy: Note,
}

/// An attribute is here only once we are to change it.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Original {
    mode: Option<u32>,
    uid: Option<u32>,
    gid: Option<u32>,
    link: Option<String>,
    is_directory: bool,
    /// Its contents are kept, or there were none to keep.
    is_saved: bool,
}

impl Kept {
    pub fn of(path: &str) -> Result<Self> {
        let at = files::resolve(path, Access::Read)?;
        Ok(Self { note: Note::on(&at, "original"), copy: Note::on(&at, "copy"), path: at.absolute })
    }

    /// For `actual`: says what a removal would do.
    pub fn remark<S: Serialize>(
        path: &str,
        target: &Target<S>,
        found: Observed<S>,
    ) -> Result<Observed<S>> {
        crate::stays(target, found, || Self::of(path)?.exists())
    }

    pub fn exists(&self) -> Result<bool> {
        self.note.exists()
    }

    pub fn is_link(&self) -> Result<bool> {
        Ok(self.note.read::<Original>()?.is_some_and(|it| it.link.is_some()))
    }

    /// For a file that has to be made again, and must then be open to no more than it was.
    pub fn mode(&self) -> Result<Option<u32>> {
        Ok(self.note.read::<Original>()?.and_then(|it| it.mode).map(|mode| mode & 0o777))
    }

    pub fn has_copy(&self) -> Result<bool> {
        self.copy.exists()
    }

    /// Runs `make`, and first keeps what it changes of an adopted resource: the attributes in `set`,
    /// and the contents if it `replaces` them.
    pub fn around<S>(
        path: &str,
        change: &Change<S>,
        set: Attributes,
        replaces: bool,
        make: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        if !change.target.adopted {
            return make();
        }
        let kept = Self::of(path)?;
        if starts_afresh(change) && replaces {
            kept.erase()?;
        }
        let is_first = !kept.exists()?;
        kept.keep(set, replaces)?;
        let made = make();
        // The file is then still its owner's to edit, and the copy would go stale.
        if made.is_err() && is_first && kept.has_copy()? && kept.is_untouched()? {
            kept.erase()?;
        }
        made
    }

    fn is_untouched(&self) -> Result<bool> {
        let (Some(was), Some(now)) = (self.note.read::<Original>()?, files::stat(&self.path)?)
        else {
            return Ok(false);
        };
        Ok(now.entry_type == EntryType::File
            && [was.mode, was.uid, was.gid] == [now.mode, now.uid, now.gid].map(Some)
            && files::digest(&self.path)? == files::digest(&self.copy.path)?)
    }

    pub fn keep(&self, set: Attributes, replaces: bool) -> Result<()> {
        let Some(entry) = files::stat(&self.path)? else { return Ok(()) };
        let noted = self.note.read::<Original>()?;
        let mut original = match noted.clone() {
            Some(original) => original,
            None if entry.entry_type == EntryType::Symlink => Original {
                link: files::read_link(&self.path)?,
                is_saved: true,
                ..Original::default()
            },
            None => Original {
                is_directory: entry.entry_type == EntryType::Directory,
                ..Original::default()
            },
        };
        if original.link.is_none() {
            let keep = |kept: Option<u32>, set: Option<u32>, now| {
                kept.or((replaces || set.is_some()).then_some(now))
            };
            original.mode = keep(original.mode, set.mode, entry.mode);
            original.uid = keep(original.uid, set.uid, entry.uid);
            original.gid = keep(original.gid, set.gid, entry.gid);
        }
        if replaces
            && !std::mem::replace(&mut original.is_saved, true)
            && entry.entry_type == EntryType::File
        {
            files::copy(&self.path, &self.copy.path, Note::PRIVATE)?;
        }
        if noted.as_ref() == Some(&original) { Ok(()) } else { self.note.write(&original) }
    }

    pub fn restore(&self) -> Result<()> {
        if !self.exists()? {
            context::warn(format!(
                "nothing was kept of what {} was before, so it stays as it is",
                self.path
            ));
        }
        self.put_back()?;
        self.erase()
    }

    /// Where we only set attributes, what has since been removed stays so.
    pub fn put_back(&self) -> Result<()> {
        let Some(original) = self.note.read::<Original>()? else { return Ok(()) };
        let now = files::stat(&self.path)?.filter(|it| it.entry_type != EntryType::Symlink);
        let differing = |was: Option<u32>, is: fn(&Entry) -> u32| {
            was.filter(|&it| now.as_ref().map(is) != Some(it))
        };
        let (uid, gid) =
            (differing(original.uid, |it| it.uid), differing(original.gid, |it| it.gid));
        let mut attributes = Attributes { mode: original.mode, uid, gid };
        if now.is_none() && files::check_attributes(attributes).is_err() {
            context::warn(format!(
                "{} is put back without its owner, for want of `privileged`",
                self.path
            ));
            attributes =
                Attributes { mode: original.mode.map(|mode| mode & 0o777), ..Attributes::KEEP };
        }
        match &original.link {
            Some(target) => files::link(&self.path, target)?,
            None if self.has_copy()? => files::copy(&self.copy.path, &self.path, attributes)?,
            None if now.is_some() => files::set_attributes(&self.path, attributes)?,
            None if original.is_directory && original.is_saved => {
                files::make_directory(&self.path, attributes)?
            }
            None => {}
        }
        Ok(())
    }

    pub fn erase(&self) -> Result<()> {
        self.note.erase()?;
        self.copy.erase()
    }
}

//! `~/.ssh/authorized_keys`. Its user controls the directory, so no link in it is followed.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::Path;

use delonix_linux::TEMPORARY_PREFIX;
use rustix::fs::{
    AtFlags, Mode, OFlags, ResolveFlags, fchmod, fsync, mkdirat, openat, openat2, renameat,
    unlinkat,
};
use rustix::io::Errno;

const FILE: &str = "authorized_keys";
const LARGEST: u64 = 4 << 20;
const OTHERS_WRITE: u32 = 0o022;
const OPEN_FLAGS: OFlags = OFlags::NOFOLLOW.union(OFlags::NONBLOCK).union(OFlags::CLOEXEC);

pub struct KeyFile<'a> {
    pub root: &'a Path,
    pub home: &'a str,
    pub uid: u32,
    pub gid: u32,
}

impl KeyFile<'_> {
    fn open_home(&self) -> io::Result<OwnedFd> {
        let flags = OFlags::DIRECTORY | OFlags::CLOEXEC;
        Ok(openat2(File::open(self.root)?, self.home, flags, Mode::empty(), ResolveFlags::IN_ROOT)?)
    }

    fn open_folder(&self) -> io::Result<File> {
        let folder =
            openat(self.open_home()?, ".ssh", OPEN_FLAGS | OFlags::DIRECTORY, Mode::empty())?;
        self.if_its_own(folder.into())
    }

    /// Several users may share a home, and a hard link may be to anyone's file.
    fn if_its_own(&self, file: File) -> io::Result<File> {
        let found = file.metadata()?;
        let is_plain = found.is_dir() || found.is_file() && found.nlink() == 1;
        let is_roots_in_its_home =
            found.uid() == 0 && File::from(self.open_home()?).metadata()?.uid() == self.uid;
        match is_plain && (found.uid() == self.uid || is_roots_in_its_home) {
            true => Ok(file),
            false => Err(io::Error::other("it is another user's, or not a plain file")),
        }
    }

    fn open(&self) -> io::Result<Option<File>> {
        let opened = self
            .open_folder()
            .and_then(|folder| Ok(openat(folder, FILE, OPEN_FLAGS, Mode::empty())?));
        match opened {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            opened => self.if_its_own(opened?.into()).map(Some),
        }
    }

    pub fn read(&self) -> io::Result<String> {
        match self.open()? {
            Some(file) if file.metadata()?.len() > LARGEST => Err(ErrorKind::FileTooLarge.into()),
            Some(file) => io::read_to_string(file.take(LARGEST)),
            None => Ok(String::new()),
        }
    }

    pub fn is_exposed(&self) -> io::Result<bool> {
        let Some(file) = self.open()? else { return Ok(false) };
        Ok((file.metadata()?.mode() | self.open_folder()?.metadata()?.mode()) & OTHERS_WRITE != 0)
    }

    /// With no text the file goes, and the directory too if it is then empty.
    pub fn write(&self, text: &str) -> io::Result<()> {
        let old = self.open()?.map(|it| it.metadata()).transpose()?;
        if text.is_empty() && old.is_none() {
            return Ok(());
        }
        let home = self.open_home()?;
        if text.is_empty() {
            unlinkat(self.open_folder()?, FILE, AtFlags::empty())?;
            _ = unlinkat(&home, ".ssh", AtFlags::REMOVEDIR);
            return Ok(());
        }
        if File::from(home.try_clone()?).metadata()?.uid() != self.uid && old.is_none() {
            return Err(io::Error::other("the home is not the user's own"));
        }
        match mkdirat(&home, ".ssh", Mode::RWXU) {
            Err(Errno::EXIST) => {}
            made => made
                .map_err(Into::into)
                .and_then(|()| fchown(self.open_folder()?, Some(self.uid), Some(self.gid)))?,
        }
        let (folder, draft) = (self.open_folder()?, format!("{TEMPORARY_PREFIX}{FILE}"));
        _ = unlinkat(&folder, &draft, AtFlags::empty());
        let flags = OPEN_FLAGS | OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL;
        let mut file = File::from(openat(&folder, &draft, flags, Mode::RUSR | Mode::WUSR)?);
        file.write_all(text.as_bytes())?;
        let (uid, gid, mode) =
            old.map_or((self.uid, self.gid, 0o600), |it| (it.uid(), it.gid(), it.mode()));
        fchown(&file, Some(uid), Some(gid))?;
        fchmod(&file, Mode::from_raw_mode(mode & 0o644))?;
        fchmod(&folder, Mode::from_raw_mode(folder.metadata()?.mode() & !OTHERS_WRITE))?;
        file.sync_all()?;
        renameat(&folder, &draft, &folder, FILE)?;
        Ok(fsync(&folder)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn removing_keys_that_are_not_there_succeeds() {
        let root = tempfile::tempdir().unwrap();
        let owner = root.path().metadata().unwrap();
        let file = KeyFile { root: root.path(), home: "/ann", uid: owner.uid(), gid: owner.gid() };
        file.write("").unwrap();
        for folder in ["ann", "ann/.ssh"] {
            std::fs::create_dir(root.path().join(folder)).unwrap();
            file.write("").unwrap();
        }
    }
}

//! The calls that change nothing.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::PathBuf;

use cap_std::fs::Dir;
use delonix_model::{Fault, FaultClass};
use delonix_runtime::wit::files::{Access, Entry, EntryType, Location};
use delonix_runtime::{TRANSFER_BYTES, too_large};
use rustix::fs::{FileType, OFlags};
use sha2::{Digest, Sha256};

use super::place::{CheckedPath, LastPath, type_of};
use super::{Files, temporary};

impl Files {
    pub fn resolve(&self, path: &str, access: Access) -> Result<Location, Fault> {
        self.location(self.place(path, access)?.path)
    }

    pub(super) fn resolve_after(
        &self,
        path: &str,
        access: Access,
        last: &LastPath,
    ) -> Result<Location, Fault> {
        self.location(self.locate(path, access, last)?)
    }

    fn location(&self, path: PathBuf) -> Result<Location, Fault> {
        let Some(absolute) = path.to_str() else {
            let message = format!("uses the path {}, which is not UTF-8", path.display());
            return Err(Fault::new(FaultClass::Invalid, message));
        };
        Ok(Location { name: self.name(&path), absolute: absolute.into() })
    }

    pub(super) fn stat(&self, path: &str, last: &LastPath) -> Result<Option<Entry>, Fault> {
        Ok(self.place_after(path, Access::Read, last)?.found.map(|found| Entry {
            entry_type: match type_of(&found) {
                FileType::RegularFile => EntryType::File,
                FileType::Directory => EntryType::Directory,
                FileType::Symlink => EntryType::Symlink,
                _ => EntryType::Other,
            },
            size: found.st_size.try_into().unwrap_or_default(),
            mode: found.st_mode & 0o7777,
            uid: found.st_uid,
            gid: found.st_gid,
            extras: String::new(),
        }))
    }

    pub(super) fn read(&self, path: &str, last: &LastPath) -> Result<Option<Vec<u8>>, Fault> {
        let place = self.place_to_read(path, last)?;
        let Some(file) = self.open_file(&place)? else { return Ok(None) };
        let size = place.found.map_or(0, |found| found.st_size.unsigned_abs());
        if size <= TRANSFER_BYTES {
            let failed = |error: io::Error| self.failed("read", &place.path, error);
            // One read that stops at the known size has found the end. It may have grown since.
            let mut contents = vec![0; size as usize + 1];
            let count = rustix::io::retry_on_intr(|| rustix::io::read(&file, &mut contents[..]));
            let count = count.map_err(|error| failed(error.into()))?;
            contents.truncate(count);
            if count as u64 != size {
                file.take(TRANSFER_BYTES + 1).read_to_end(&mut contents).map_err(failed)?;
            }
            if contents.len() as u64 <= TRANSFER_BYTES {
                return Ok(Some(contents));
            }
        }
        let what = format!("could not read {} whole: it is", self.name(&place.path));
        Err(too_large(&what, TRANSFER_BYTES))
    }

    pub(super) fn read_part(
        &self,
        path: &str,
        offset: u64,
        length: u32,
    ) -> Result<Option<Vec<u8>>, Fault> {
        let place = self.place_to_read(path, &LastPath::default())?;
        let Some(mut file) = self.open_file(&place)? else { return Ok(None) };
        let (length, mut part) = (TRANSFER_BYTES.min(length.into()), Vec::new());
        (file.seek(SeekFrom::Start(offset)).and_then(|_| file.take(length).read_to_end(&mut part)))
            .map_err(|error| self.failed("read", &place.path, error))?;
        Ok(Some(part))
    }

    pub(super) fn digest(&self, path: &str, last: &LastPath) -> Result<Option<String>, Fault> {
        let place = self.place_to_read(path, last)?;
        let Some(mut file) = self.open_file(&place)? else { return Ok(None) };
        let mut hasher = Sha256::new();
        io::copy(&mut file, &mut hasher)
            .map_err(|error| self.failed("read", &place.path, error))?;
        Ok(Some(format!("sha256:{}", hex::encode(hasher.finalize()))))
    }

    pub(super) fn list(&self, path: &str) -> Result<Option<Vec<String>>, Fault> {
        let place = self.place_to_read(path, &LastPath::default())?;
        self.expect("list", &place, &[FileType::Directory])?;
        self.needs_polling();
        let failed = |error| self.failed("list", &place.path, error);
        let Some(directory) = self.open(&place, OFlags::RDONLY).map_err(failed)? else {
            return Ok(None);
        };
        let (mut names, mut bytes) = (Vec::new(), 0);
        for entry in Dir::from(directory).entries().map_err(failed)? {
            let name = entry.map_err(failed)?.file_name();
            bytes += (name.len() + size_of::<String>()) as u64;
            if bytes > TRANSFER_BYTES {
                let what = format!("could not list {}: the list is", self.name(&place.path));
                return Err(too_large(&what, TRANSFER_BYTES));
            }
            if !temporary::is_one(&name) {
                names.push(name.to_string_lossy().into_owned());
            }
        }
        names.sort_unstable();
        Ok(Some(names))
    }

    pub(super) fn open_file(&self, place: &CheckedPath) -> Result<Option<File>, Fault> {
        self.expect("read", place, &[FileType::RegularFile])?;
        let opened = self.open(place, OFlags::RDONLY);
        Ok(opened.map_err(|error| self.failed("read", &place.path, error))?.map(File::from))
    }
}

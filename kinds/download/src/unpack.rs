//! Unpacking an archive in the private directory, so that a bad entry is found before any is in place.

use std::collections::BTreeSet;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};

use delonix_sdk::files::Attributes;
use delonix_sdk::prelude::*;
use delonix_zstd::Frames;
use tar::EntryType;

const PART: u32 = 8 << 20;
const LARGEST: u64 = 16 << 30;

/// A file that is read by host calls.
struct HostFile<'a> {
    path: &'a str,
    size: u64,
    offset: u64,
}

impl Read for HostFile<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = buffer.len().try_into().unwrap_or(PART).min(PART);
        let part = files::read_part(self.path, self.offset, length)
            .map_err(io::Error::other)?
            .unwrap_or_default();
        self.offset += part.len() as u64;
        part.as_slice().read(buffer)
    }
}

impl Seek for HostFile<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let offset = match to {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::End(by) => self.size.checked_add_signed(by),
            SeekFrom::Current(by) => self.offset.checked_add_signed(by),
        };
        self.offset = offset.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.offset)
    }
}

fn unreadable(error: impl std::fmt::Display) -> Error {
    Error::invalid(format!(
        "it is not a zip, or a tar that is plain or packed by gzip or zstd: {error}"
    ))
    .field("unpack")
}

fn escapes(name: &str) -> Error {
    Error::invalid(format!(
        "the archive's entry {name:?} leads out of `path`, so nothing was written"
    ))
}

struct Staging<'a> {
    root: &'a str,
    strip: usize,
    links: BTreeSet<String>,
    size: u64,
}

impl Staging<'_> {
    /// Where an entry goes. `None` if nothing is left of its name.
    fn place(&self, name: &str) -> Result<Option<String>> {
        let parts = Vec::from_iter(name.split('/').filter(|part| !matches!(*part, "" | ".")));
        let path = |count| format!("{}/{}", self.root, parts[self.strip..count].join("/"));
        if name.starts_with('/')
            || parts.contains(&"..")
            || (self.strip + 1..=parts.len()).any(|it| self.links.contains(&path(it)))
        {
            return Err(escapes(name));
        }
        Ok((parts.len() > self.strip).then(|| path(parts.len())))
    }

    fn add_size(&mut self, bytes: u64) -> Result<()> {
        self.size += bytes;
        if self.size > LARGEST {
            return Err(Error::invalid("the archive holds more than 16 GiB"));
        }
        Ok(())
    }

    fn directory(&self, name: &str, mode: u32) -> Result<()> {
        self.place(name)?
            .map_or(Ok(()), |path| files::make_directory(&path, with_mode(mode | 0o700)))
    }

    fn file(&mut self, name: &str, mode: u32, mut contents: impl Read) -> Result<()> {
        let Some(path) = self.place(name)? else { return Ok(()) };
        for count in 0.. {
            let mut part = Vec::new();
            contents.by_ref().take(PART.into()).read_to_end(&mut part).map_err(unreadable)?;
            self.add_size(part.len() as u64)?;
            match count {
                0 => files::write_with(&path, &part, with_mode(mode | 0o600))?,
                _ => files::append(&path, &part)?,
            }
            if part.len() < PART as usize {
                break;
            }
        }
        Ok(())
    }

    /// A `..` may only lead the target, since after a name it could climb out of another link.
    fn link(&mut self, name: &str, target: &str) -> Result<()> {
        let Some(path) = self.place(name)? else { return Ok(()) };
        let parts = Vec::from_iter(target.split('/').filter(|part| !matches!(*part, "" | ".")));
        let climbs = parts.iter().take_while(|part| **part == "..").count();
        if target.starts_with('/')
            || parts[climbs..].contains(&"..")
            || climbs >= path[self.root.len()..].matches('/').count()
        {
            return Err(escapes(name));
        }
        files::link(&path, target)?;
        self.links.insert(path);
        Ok(())
    }

    fn untar(&mut self, archive: impl Read) -> Result<()> {
        for entry in tar::Archive::new(archive).entries().map_err(unreadable)? {
            let entry = entry.map_err(unreadable)?;
            let name = String::from_utf8(entry.path_bytes().into()).map_err(unreadable)?;
            let target = String::from_utf8(entry.link_name_bytes().unwrap_or_default().into())
                .map_err(unreadable)?;
            let mode = entry.header().mode().map_err(unreadable)?;
            match entry.header().entry_type() {
                EntryType::Directory => self.directory(&name, mode)?,
                EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => {
                    self.file(&name, mode, entry)?
                }
                EntryType::Symlink => self.link(&name, &target)?,
                EntryType::Link => {
                    if let Some(path) = self.place(&name)? {
                        let source = self.place(&target)?.ok_or_else(|| escapes(&name))?;
                        self.add_size(files::stat(&source)?.map_or(0, |it| it.size))?;
                        files::copy(&source, &path, with_mode(mode | 0o600))?;
                    }
                }
                EntryType::XGlobalHeader => {}
                _ => {
                    return Err(Error::invalid(format!(
                        "the archive's entry {name:?} is a device or a pipe"
                    )));
                }
            }
        }
        Ok(())
    }

    fn unzip(&mut self, archive: impl Read + Seek) -> Result<()> {
        let mut archive = zip::ZipArchive::new(archive).map_err(unreadable)?;
        for index in 0..archive.len() {
            let entry = archive.by_index(index).map_err(unreadable)?;
            let (name, mode) = (entry.name().to_owned(), entry.unix_mode());
            if entry.is_dir() {
                self.directory(&name, mode.unwrap_or(0o755))?;
            } else if entry.is_symlink() {
                self.link(&name, &io::read_to_string(entry.take(4096)).map_err(unreadable)?)?;
            } else {
                self.file(&name, mode.unwrap_or(0o644), entry)?;
            }
        }
        Ok(())
    }
}

fn with_mode(mode: u32) -> Attributes {
    Attributes { mode: Some(mode & 0o755), ..Attributes::KEEP }
}

/// Into `root`, which is made.
pub fn unpack(path: &str, root: &str, strip: usize) -> Result<()> {
    let size = files::stat(path)?.map_or(0, |entry| entry.size);
    let mut archive = BufReader::with_capacity(256 << 10, HostFile { path, size, offset: 0 });
    let mut staging = Staging { root, strip, links: BTreeSet::new(), size: 0 };
    match archive.fill_buf().map_err(unreadable)? {
        [b'P', b'K', 3, 4, ..] => staging.unzip(archive),
        [0x1f, 0x8b, ..] => staging.untar(flate2::bufread::MultiGzDecoder::new(archive)),
        // pzstd starts with a skippable frame.
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
            staging.untar(Frames::new(archive))
        }
        _ => staging.untar(archive),
    }?;
    match files::list(root)? {
        Some(_) => Ok(()),
        None => Err(Error::invalid("the archive has no entry, or `strip` leaves none")),
    }
}

//! Applying layers, which are tar archives of changes, to an image's root.

use std::cell::Cell;
use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::File;
use std::hash::BuildHasher;
use std::io::{self, BufRead, BufReader, Read};
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use cap_std::fs::Dir;
use delonix_model::clip;
use delonix_zstd::Frames;
use flate2::bufread::MultiGzDecoder;
use rustix::fs::{self, AtFlags, FileType, Gid, Mode, OFlags, Uid, XattrFlags};
use rustix::io::Errno;
use tar::{Archive, Entry, EntryType, Header};

use super::tree;
use super::tree::{RootFs, keeping_time};

pub const LIMITS: LayerLimits = LayerLimits { bytes: 64 << 30, entries: 2_000_000 };
/// The tar crate holds an entry's long names and extensions in memory.
const LARGEST_HEADER: u64 = 1 << 20;
const LONGEST_PATH: usize = 4095;
/// The one extended attribute that is kept. Others could steer the overlay that this lies under.
const CAPABILITIES: &str = "security.capability";

/// For all the layers of an image together.
#[derive(Clone, Copy)]
pub struct LayerLimits {
    pub bytes: u64,
    pub entries: u64,
}

pub struct Unpacker {
    tree: RootFs,
    limits: LayerLimits,
    used: LayerLimits,
    /// Hashes of the paths that this layer has written, and of their parents.
    written: HashSet<u64>,
}

impl Unpacker {
    pub fn new(root: &Path, limits: LayerLimits) -> io::Result<Self> {
        let used = LayerLimits { bytes: 0, entries: 0 };
        Ok(Self { tree: RootFs::create(root)?, limits, used, written: HashSet::new() })
    }

    pub fn apply(
        &mut self,
        layer: impl BufRead,
        is_cancelled: &dyn Fn() -> bool,
    ) -> io::Result<()> {
        self.written.clear();
        let allowance = Cell::new(LARGEST_HEADER);
        let (length, mut data_end) = (Cell::new(None), 0_u64);
        let source = decompressed(layer)?;
        let source = CancellableReader {
            source,
            allowance: &allowance,
            is_cancelled,
            read: 0,
            length: &length,
        };
        for entry in Archive::new(BufReader::with_capacity(1 << 16, source)).entries()? {
            // Some builders end a layer with its last file's data, and Go's reader takes that.
            let padding = data_end..data_end.next_multiple_of(512);
            if entry.is_err() && length.get().is_some_and(|length| padding.contains(&length)) {
                break;
            }
            let mut entry = entry?;
            self.spend(entry.size(), 1)?;
            data_end = entry.raw_file_position() + entry.size();
            allowance.set(u64::MAX);
            self.take(&mut entry).map_err(|error| {
                let path = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
                io::Error::other(format!("{:?}: {error}", clip(&path)))
            })?;
            allowance.set(LARGEST_HEADER);
        }
        Ok(())
    }

    fn spend(&mut self, bytes: u64, entries: u64) -> io::Result<()> {
        let Self { used, limits, .. } = self;
        *used = LayerLimits {
            bytes: used.bytes.saturating_add(bytes),
            entries: used.entries + entries,
        };
        if used.bytes > limits.bytes {
            Err(io::Error::other(format!(
                "the image unpacks to more than {} GiB",
                limits.bytes >> 30
            )))
        } else if used.entries > limits.entries {
            Err(io::Error::other(format!("the image has more than {} entries", limits.entries)))
        } else {
            Ok(())
        }
    }

    fn take(&mut self, entry: &mut Entry<impl Read>) -> io::Result<()> {
        if entry.header().entry_type() == EntryType::XGlobalHeader {
            return Ok(());
        }
        let path = self.locate(&entry.path()?)?;
        let (Some(parent), Some(name)) = (path.parent(), path.file_name()) else {
            return match is_directory(entry) {
                true => set_attributes(&self.tree.make(&path)?, ".".as_ref(), entry.header()),
                false => Err(io::Error::other("the root must be a directory")),
            };
        };
        match name.as_bytes().strip_prefix(b".wh.") {
            Some(b".wh..opq") => self.hide_children(parent),
            Some(b"" | b"." | b"..") => Err(io::Error::other("it is a whiteout of no name")),
            Some(hidden) => self.hide(parent, OsStr::from_bytes(hidden)),
            None => {
                self.note(&path)?;
                keeping_time(&self.tree.make(parent)?, |parent| self.write(parent, name, entry))
            }
        }
    }

    /// Follows the links among the parents, and not one at the end.
    fn locate(&self, path: &Path) -> io::Result<PathBuf> {
        if path.as_os_str().len() > LONGEST_PATH {
            return Err(Errno::NAMETOOLONG.into());
        }
        if path.components().any(|part| part == Component::ParentDir) {
            return Err(io::Error::other("a path in a layer may not hold `..`"));
        }
        match path.parent().zip(path.file_name()) {
            Some((parent, name)) => Ok(self.tree.resolve(parent)?.join(name)),
            None => Ok(PathBuf::new()),
        }
    }

    /// A parent that has no entry of its own counts as one.
    fn note(&mut self, path: &Path) -> io::Result<()> {
        for above in path.ancestors().take_while(|above| above.file_name().is_some()) {
            if !self.written.insert(self.written.hasher().hash_one(above)) {
                break;
            }
            self.spend(0, (above != path).into())?;
        }
        Ok(())
    }

    /// A whiteout hides what earlier layers wrote, wherever it stands in its own.
    fn hide(&self, parent: &Path, name: &OsStr) -> io::Result<()> {
        let Some(directory) = self.tree.open(parent)? else { return Ok(()) };
        let path = parent.join(name);
        if !self.written.contains(&self.written.hasher().hash_one(&path)) {
            keeping_time(&directory, |directory| tree::remove(directory, name))
        } else if tree::type_of(&directory, name)? == Some(FileType::Directory) {
            self.hide_children(&path)
        } else {
            Ok(())
        }
    }

    fn hide_children(&self, path: &Path) -> io::Result<()> {
        let Some(directory) = self.tree.open(path)? else { return Ok(()) };
        let names = directory.entries()?.map(|entry| Ok(entry?.file_name()));
        names.collect::<io::Result<Vec<_>>>()?.iter().try_for_each(|name| self.hide(path, name))
    }

    fn write(&self, parent: &Dir, name: &OsStr, entry: &mut Entry<impl Read>) -> io::Result<()> {
        if is_directory(entry) {
            if tree::type_of(parent, name)? != Some(FileType::Directory) {
                tree::remove(parent, name)?;
                fs::mkdirat(parent, name, Mode::RWXU)?;
            }
            return set_attributes(parent, name, entry.header());
        }
        // Never into what is there, which may be a link.
        tree::remove(parent, name)?;
        let target = entry.link_name()?.unwrap_or_default().into_owned();
        match entry.header().entry_type() {
            EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => {
                return write_file(parent, name, entry);
            }
            EntryType::Link => {
                let target = self.locate(&target)?;
                let (from, old) = target.parent().zip(target.file_name()).ok_or(Errno::PERM)?;
                let from = self.tree.open(from)?.ok_or(Errno::NOENT)?;
                return Ok(fs::linkat(from, old, parent, name, AtFlags::empty())?);
            }
            EntryType::Symlink => fs::symlinkat(&target, parent, name)?,
            EntryType::Fifo => fs::mknodat(parent, name, FileType::Fifo, Mode::empty(), 0)?,
            EntryType::Char | EntryType::Block => return Ok(()),
            _ => return Err(io::Error::other("it is of an unknown type")),
        }
        set_attributes(parent, name, entry.header())
    }
}

/// Old archives mark one by a slash alone.
fn is_directory(entry: &Entry<impl Read>) -> bool {
    let of_type = entry.header().entry_type();
    of_type.is_dir() || of_type.is_file() && entry.path_bytes().ends_with(b"/")
}

fn write_file(parent: &Dir, name: &OsStr, entry: &mut Entry<impl Read>) -> io::Result<()> {
    let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
    let mut file = File::from(fs::openat(parent, name, flags, Mode::RUSR)?);
    if io::copy(entry, &mut file)? != entry.size() {
        return Err(io::Error::other("the layer ends in the middle of it"));
    }
    set_attributes(parent, name, entry.header())?;
    for extension in entry.pax_extensions()?.into_iter().flatten().flatten() {
        if extension.key_bytes().strip_prefix(b"SCHILY.xattr.") == Some(CAPABILITIES.as_bytes()) {
            fs::fsetxattr(&file, CAPABILITIES, extension.value_bytes(), XattrFlags::empty())?;
        }
    }
    Ok(())
}

fn set_attributes(parent: &Dir, name: &OsStr, header: &Header) -> io::Result<()> {
    let id = |id: u64| {
        let valid = u32::try_from(id).ok().filter(|id| *id != u32::MAX);
        valid.ok_or_else(|| io::Error::other(format!("{id} is no user's or group's number")))
    };
    let raw = header.as_old();
    let owner = Uid::from_raw(id(or_zero(&raw.uid, header.uid())?)?);
    let group = Gid::from_raw(id(or_zero(&raw.gid, header.gid())?)?);
    // The owner first, since changing it clears setuid.
    fs::chownat(parent, name, Some(owner), Some(group), AtFlags::SYMLINK_NOFOLLOW)?;
    // This call would follow a link.
    if !header.entry_type().is_symlink() {
        fs::chmodat(parent, name, Mode::from_raw_mode(header.mode()? & 0o7777), AtFlags::empty())?;
    }
    let time = or_zero(&raw.mtime, header.mtime())?;
    tree::set_time(parent.as_fd(), name, time.try_into().unwrap_or_default())
}

/// Other unpackers take a blank number for 0, so some builders write one. The tar crate refuses it.
fn or_zero(field: &[u8], number: io::Result<u64>) -> io::Result<u64> {
    if field.iter().all(|byte| matches!(byte, 0 | b' ')) { Ok(0) } else { number }
}

/// By the first bytes, since builders mislabel layers.
fn decompressed<'a>(mut layer: impl BufRead + 'a) -> io::Result<Box<dyn Read + 'a>> {
    Ok(match layer.fill_buf()? {
        [0x1f, 0x8b, ..] => Box::new(MultiGzDecoder::new(layer)),
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
            Box::new(Frames::new(layer))
        }
        _ => Box::new(layer),
    })
}

struct CancellableReader<'a, R> {
    source: R,
    allowance: &'a Cell<u64>,
    is_cancelled: &'a dyn Fn() -> bool,
    read: u64,
    /// Set at the end.
    length: &'a Cell<Option<u64>>,
}

impl<R: Read> Read for CancellableReader<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if (self.is_cancelled)() {
            return Err(io::Error::other("the pull was cancelled"));
        }
        let count = self.source.read(buffer)?;
        self.read += count as u64;
        self.length.set((count == 0).then_some(self.read));
        let left = self.allowance.get().checked_sub(count as u64);
        let too_large =
            || io::Error::other(format!("a header is larger than {} MiB", LARGEST_HEADER >> 20));
        self.allowance.set(left.ok_or_else(too_large)?);
        Ok(count)
    }
}

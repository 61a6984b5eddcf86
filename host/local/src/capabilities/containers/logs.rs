//! A container's output, in two files: when the newer is full it takes the older's place.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use delonix_linux::node::failed;
use delonix_linux::notes::{erase, unless_absent};
use delonix_model::Fault;

const FILE_BYTES: u64 = 512 << 10;

/// Reads `output` to its end. What cannot be written is dropped, or a full disk would stop the
/// container.
pub fn keep(mut output: impl Read, folder: &Path) {
    let mut buffer = [0; 16 << 10];
    let mut open = None;
    loop {
        match output.read(&mut buffer) {
            Ok(0) => return,
            Ok(length) => {
                open = append(open, folder, buffer.get(..length).unwrap_or_default()).ok()
            }
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(_) => return,
        }
    }
}

fn append(open: Option<File>, folder: &Path, bytes: &[u8]) -> io::Result<File> {
    let reopen = || File::options().append(true).create(true).open(folder.join("log"));
    let mut file = open.map_or_else(reopen, Ok)?;
    if file.metadata()?.len() + bytes.len() as u64 > FILE_BYTES {
        fs::rename(folder.join("log"), folder.join("log.old"))?;
        file = reopen()?;
    }
    file.write_all(bytes).map(|()| file)
}

pub fn clear(folder: &Path) -> Result<(), Fault> {
    ["log.old", "log"].iter().try_for_each(|name| erase(&folder.join(name)))
}

pub fn tail(folder: &Path, lines: Option<u32>) -> Result<String, Fault> {
    Ok(last(&Kept::read(folder)?.bytes, lines))
}

/// The whole lines since `cursor`, or else the last `lines`; and the next cursor, which is a file's inode and a place in it.
pub fn after(
    folder: &Path,
    cursor: Option<&str>,
    lines: Option<u32>,
) -> Result<(String, String), Fault> {
    let Kept { bytes, files } = Kept::read(folder)?;
    let place = |cursor: &str| {
        let (inode, offset) = cursor.split_once(':')?;
        let (_, start) = files.iter().find(|it| inode.parse() == Ok(it.0))?;
        start.checked_add(offset.parse().ok()?)
    };
    let fresh = cursor.and_then(place).and_then(|start| bytes.get(start..)).unwrap_or(&bytes);
    let begun = fresh.iter().rev().take_while(|&&byte| byte != b'\n').count();
    let end = bytes.len() - begun;
    let next = files
        .iter()
        .rfind(|it| it.1 <= end)
        .map(|(inode, start)| format!("{inode}:{}", end - start));
    let whole = fresh.get(..fresh.len() - begun).unwrap_or_default();
    Ok((last(whole, lines.filter(|_| cursor.is_none())), next.unwrap_or_default()))
}

#[derive(Default)]
struct Kept {
    bytes: Vec<u8>,
    /// The inode of each file, and where it starts in `bytes`.
    files: Vec<(u64, usize)>,
}

impl Kept {
    fn read(folder: &Path) -> Result<Self, Fault> {
        let open = |name| {
            let path = folder.join(name);
            unless_absent("read", &path, File::open(&path))
        };
        // The newer first: if it takes the older's place meanwhile, it is then seen twice, and never missed.
        let (newer, mut kept) = (open("log")?, Self::default());
        for file in [open("log.old")?, newer].into_iter().flatten() {
            kept.add(file).map_err(|error| failed("read a container's log", error))?;
        }
        Ok(kept)
    }

    fn add(&mut self, mut file: File) -> io::Result<()> {
        let inode = file.metadata()?.ino();
        if self.files.iter().all(|it| it.0 != inode) {
            self.files.push((inode, self.bytes.len()));
            file.read_to_end(&mut self.bytes)?;
        }
        Ok(())
    }
}

fn last(bytes: &[u8], lines: Option<u32>) -> String {
    let text = String::from_utf8_lossy(bytes);
    let last = text.split_inclusive('\n').rev().take(lines.map_or(usize::MAX, |it| it as usize));
    let start = text.len() - last.map(str::len).sum::<usize>();
    text.get(start..).unwrap_or_default().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_keeps_its_end_in_a_bounded_space() {
        let folder = tempfile::tempdir().unwrap();
        let flood: String = (0..500_000).map(|number| format!("{number}\n")).collect();
        keep(flood.as_bytes(), folder.path());
        keep(&b"again \xff"[..], folder.path());
        assert_eq!(tail(folder.path(), Some(2)).unwrap(), "499999\nagain \u{fffd}");
        assert_eq!(tail(folder.path(), Some(0)).unwrap(), "");
        let kept = tail(folder.path(), None).unwrap().len() as u64;
        assert!((FILE_BYTES - (16 << 10)..=2 * FILE_BYTES).contains(&kept), "{kept}");
    }

    #[test]
    fn a_follower_gets_each_line_once_and_whole_while_the_files_change_places() {
        let folder = tempfile::tempdir().unwrap();
        let printed: String = (0..400_000).map(|number| format!("é{number}\n")).collect();
        let (mut seen, mut cursor) = after(folder.path(), None, Some(0)).unwrap();
        for piece in printed.as_bytes().chunks(100_003) {
            keep(piece, folder.path());
            let (lines, next) = after(folder.path(), Some(&cursor), Some(0)).unwrap();
            assert!(lines.ends_with('\n'));
            (seen, cursor) = (seen + &lines, next);
        }
        assert!(seen == printed);
    }
}

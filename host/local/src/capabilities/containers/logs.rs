//! A container's output, in two files: when the newer is full it takes the older's place.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

use delonix_linux::notes::unless_absent;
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
    let remove =
        |path: std::path::PathBuf| unless_absent("remove", &path, fs::remove_file(&path)).map(drop);
    ["log.old", "log"].map(|name| folder.join(name)).into_iter().try_for_each(remove)
}

pub fn tail(folder: &Path, lines: Option<u32>) -> Result<String, Fault> {
    let mut bytes = Vec::new();
    for path in ["log.old", "log"].map(|name| folder.join(name)) {
        bytes.extend(unless_absent("read", &path, fs::read(&path))?.unwrap_or_default());
    }
    let text = String::from_utf8_lossy(&bytes);
    let last = text.split_inclusive('\n').rev().take(lines.map_or(usize::MAX, |it| it as usize));
    let start = text.len() - last.map(str::len).sum::<usize>();
    Ok(text.get(start..).unwrap_or_default().into())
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
}

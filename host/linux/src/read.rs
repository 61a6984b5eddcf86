//! Reading a file that a person has named, within a limit.

use std::io::Read;
use std::path::Path;
use std::{fs, io};

use delonix_model::{Code, Diagnostic};

/// Reads a file of at most `limit` bytes. A larger one is refused unread.
pub fn read_bytes(path: &Path, limit: usize) -> Result<Vec<u8>, Diagnostic> {
    let file = fs::File::open(path).map_err(|error| unreadable(path, &error))?;
    let size = file.metadata().map_or(0, |metadata| metadata.len());
    read_capped(&path.to_string_lossy(), file, size, limit)
}

/// `size` is what is known beforehand.
pub fn read_capped(
    name: &str,
    input: impl Read,
    size: u64,
    limit: usize,
) -> Result<Vec<u8>, Diagnostic> {
    let mut bytes = Vec::new();
    if size <= limit as u64 {
        bytes.reserve_exact(size as usize);
        let mut capped = input.take((limit as u64).saturating_add(1));
        capped.read_to_end(&mut bytes).map_err(|error| unreadable(name.as_ref(), &error))?;
    }
    if size.max(bytes.len() as u64) > limit as u64 {
        let room = bytesize::ByteSize(limit as u64);
        let message = format!("{name} is too large: the limit leaves room for {room}");
        return Err(Diagnostic::new(Code::InputTooLarge, message));
    }
    Ok(bytes)
}

pub fn unreadable(path: &Path, error: &io::Error) -> Diagnostic {
    Diagnostic::new(Code::Unreadable, format!("cannot read {}: {error}", path.display()))
}
